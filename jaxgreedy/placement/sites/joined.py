"""The sites of a model that was extended to new ones."""

from collections.abc import Hashable, Iterator

import numpy as np

from .base import Sites, axis_order
from .names import axis_kind
from .points import Points
from .twins import join_twins


class Joined(Points):
    """The unmasked sites of several parts, one after another, in one coordinate system.

    A site that has no id gets one such as "site-3" or "new-3", from its index in its own part.

    Args:
        old: a model's sites, which may be joined already.
        new: the sites to add, in the same coordinate system.

    Attributes:
        parts: the sites that were joined, in order.
    """

    def __init__(self, old: Sites, new: Sites) -> None:
        self.parts: list[Sites] = [*old.parts, new] if isinstance(old, Joined) else [old, new]
        names = ["lon", "lat"] if old.lon_lat else list(old.axis_names)
        prefix = "new" if len(self.parts) == 2 else f"new{len(self.parts) - 1}"
        super().__init__(
            np.vstack([_unmasked_coordinates(old, names), _unmasked_coordinates(new, names)]),
            _unmasked_ids(old, "site") + _unmasked_ids(new, prefix),
            axis_names=names,
        )
        self.crs = old.crs or new.crs
        self.order = old.order
        self.rows = old.rows if old.mask is None else None
        self.twins = join_twins(
            old.twins.renumbered(old.unmasked),
            new.twins.renumbered(new.unmasked),
            self.coincident,
            start=len(old.unmasked),
        )

    def pieces(self) -> Iterator[tuple[Sites, slice]]:
        """Yield each part, and the indices that its unmasked sites have among the joined ones."""
        start = 0
        for part in self.parts:
            stop = start + len(part.unmasked)
            yield part, slice(start, stop)
            start = stop


def _unmasked_coordinates(sites: Sites, axis_names: list[str]) -> np.ndarray:
    order = axis_order(sites.axis_kinds, [axis_kind(name) for name in axis_names])
    return sites.coordinates(sites.unmasked)[order].T


def _unmasked_ids(sites: Sites, prefix: str) -> list[Hashable]:
    indices = sites.unmasked.tolist()
    return [sites.ids[index] if sites.ids else f"{prefix}-{index}" for index in indices]
