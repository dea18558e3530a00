"""Tables of sites and of readings, as text or as workbooks."""
