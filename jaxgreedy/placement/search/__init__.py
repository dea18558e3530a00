"""Ways of choosing sensors, one strategy a file. `driver` runs them."""
