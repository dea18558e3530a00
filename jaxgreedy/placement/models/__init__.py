"""Where a field can be measured, and what is known of it there."""
