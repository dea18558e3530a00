"""`Cut`: what `cut` returns."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..results import Result, Table
from .inputs import UserGraph


@dataclass(frozen=True, repr=False, eq=False)
class Cut(Result):
    """A cut of a graph, or the cuts of a batch.

    For a batch, `side`, `value` and `upper_bound` have an entry for each graph. `len`, indexing and
    iteration then give the graphs' own cuts.

    Attributes:
        side: whether each vertex is in S: an array, or a dict if the vertices have names.
        value: the weight of the edges that are cut. It is an exact integer if they are integers.
        algorithm: the name of the algorithm, or `anneal`.
        device: the kind of device that did the work.
        upper_bound: a weight that no cut passes, or None unless `bound=True` was given.

    Example:
        >>> from jaxgreedy import cut
        >>> cuts = cut([[[0, 2], [2, 0]], [[0, 7], [7, 0]]])
        >>> cuts.value.tolist(), cuts[1].side.tolist()
        ([2, 7], [True, False])
    """

    side: Any
    value: Any
    algorithm: str
    device: str
    upper_bound: Any = None

    exported = ("side", "value", "algorithm", "device", "upper_bound", "fraction")

    @classmethod
    def from_sides(
        cls,
        graphs: list[UserGraph],
        sides: list[np.ndarray],
        algorithm: str,
        device: str,
        bounds: np.ndarray | None,
        is_batch: bool,
    ) -> Cut:
        """Weigh each graph's cut, and give its sides in the user's own terms."""
        values = [graph.cut_weight(side) for graph, side in zip(graphs, sides, strict=True)]
        # Python's own numbers stay exact where one NumPy type could not hold them all.
        one_type = len({type(value) for value in values}) == 1 and max(map(abs, values)) < 2**63
        value = np.array(values, None if one_type and is_batch else object)
        side: Any = [graph.by_name(side) for graph, side in zip(graphs, sides, strict=True)]
        if is_batch and all(not graph.named and graph.size == graphs[0].size for graph in graphs):
            side = np.stack(side)
        cuts = cls(side, value, algorithm, device, bounds)
        return cuts if is_batch else cuts[0]

    @property
    def fraction(self) -> Any:
        """The share of the heaviest cut's weight that this one is sure to have, given a bound."""
        if self.upper_bound is None:
            return None
        value, most = np.asarray(self.value, float), np.asarray(self.upper_bound)
        # Under a bound of 0, any cut that is not negative is the heaviest.
        share = np.divide(value, most, out=np.array(value >= 0, float), where=most > 0)
        return share.clip(0, 1)[()]

    @property
    def partition(self) -> tuple[set[Any], set[Any]]:
        """The vertices in S and those opposite, for one graph."""
        table = self.table()
        pairs = list(zip(table["vertex"], table["side"], strict=True))
        return {v for v, side in pairs if side}, {v for v, side in pairs if not side}

    def __getitem__(self, graph: int) -> Cut:
        bound = None if self.upper_bound is None else self.upper_bound[graph]
        return replace(self, value=self.value[graph], side=self.side[graph], upper_bound=bound)

    def __iter__(self) -> Iterator[Cut]:
        return (self[graph] for graph in range(len(self)))

    def __len__(self) -> int:
        return len(self.value)

    def __bool__(self) -> bool:
        return True

    def table(self) -> Table:
        if np.ndim(self.value):
            sizes = [len(side) for side in self.side]
            bounds = {} if self.upper_bound is None else {"upper_bound": self.upper_bound}
            return {"graph": range(len(self)), "vertices": sizes, "value": self.value, **bounds}
        if isinstance(self.side, dict):
            return {"vertex": list(self.side), "side": list(self.side.values())}
        return {"vertex": range(len(self.side)), "side": self.side}

    def summary(self) -> list[str]:
        found = f"{len(self)} cuts" if np.ndim(self.value) else f"A cut of weight {self.value}"
        return [f"{found} by {self.algorithm} on {self.device}.", *self.remarks("sweeps=1000")]

    def remarks(self, more: str) -> list[str]:
        """Say what is proved, and that the option spelled `more` may give a heavier cut."""
        lines = []
        if self.upper_bound is not None:
            percent = math.floor(1000 * np.min(self.fraction) + 1e-6) / 10
            subject = "Each" if np.size(self.value) > 1 else "That"
            lines.append(f"{subject} is at least {percent:g}% of the best possible.")
        if self.algorithm != "anneal" and not np.all(self.fraction == 1):
            lines.append(f"For a heavier cut, anneal with {more}.")
        return lines
