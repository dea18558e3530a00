"""Where a field can be measured, and how what users give site by site is aligned with that."""
