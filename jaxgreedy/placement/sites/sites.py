"""The kinds of sites, gathered from the modules that define them."""

from .base import Sites
from .grid import Grid
from .grid import require_grid_memory as require_room
from .points import Points, SitesLike, as_sites
from .points import unlocated_sites as unplaced
from .sphere import western_edge

__all__ = [
    "Grid",
    "Points",
    "Sites",
    "SitesLike",
    "as_sites",
    "require_room",
    "unplaced",
    "western_edge",
]
