"""The sites of a model that was extended to new ones."""

from collections.abc import Iterable

import numpy as np

from . import twins
from .names import kind_of
from .sites import Points, Sites


class Joined(Points):
    """The unmasked sites of several `parts`, one after another, in one coordinate system."""

    def __init__(self, old: Sites, new: Sites) -> None:
        kinds, new_kinds = ([kind_of(name) for name in s.axis_names] for s in (old, new))
        names = ["lon", "lat"] if old.lon_lat else list(old.axis_names)
        self.parts: list[Sites] = [*getattr(old, "parts", [old]), new]
        later = "new" if len(self.parts) == 2 else f"new{len(self.parts) - 1}"
        blocks, ids = [], []
        for sites, own, prefix in ((old, kinds, "site"), (new, new_kinds, later)):
            kept, wanted = sites.unmasked, [kind_of(name) for name in names]
            order = [*map(own.index, wanted)] if set(own) == set(wanted) else slice(None)
            blocks.append(sites.coordinates(kept)[order].T)
            ids += [sites.ids[i] if sites.ids else f"{prefix}-{i}" for i in kept.tolist()]
        super().__init__(np.vstack(blocks), ids, axis_names=names)
        self.crs = old.crs or new.crs
        self.rows, self.order = old.rows if old.mask is None else None, old.order
        own_twins = [part.twins.within(part.unmasked) for part in (old, new)]
        self.twins = twins.across(own_twins[0], own_twins[1], self.coincident, len(blocks[0]))

    def pieces(self) -> Iterable[tuple[Sites, slice]]:
        """Each part, and where its unmasked sites lie among these."""
        start = 0
        for part in self.parts:
            yield part, slice(start, start := start + len(part.unmasked))
