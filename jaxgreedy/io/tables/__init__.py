"""Tables of sites and of readings, as text or as workbooks.

A file passes through these modules in order:

- `sheet` and `workbooks` split it into rows of text, and `table` finds the header and the columns.
- `cells` turns text into numbers, angles and flags, and `dates` puts times in order.
- `columns` says which column holds what. `site_table` and `records` read sites and readings.
- `stations` is the front door, and joins the two.
"""
