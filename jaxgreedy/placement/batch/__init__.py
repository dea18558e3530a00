"""Many placements in one call: the members of a batch, how they are grouped, and their plans."""
