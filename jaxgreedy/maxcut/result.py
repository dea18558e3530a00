"""`Cut`: what `cut` returns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..results import Result, Table


@dataclass(frozen=True, repr=False, eq=False)
class Cut(Result):
    """`side` is true for the vertices in S: an array, or a dict if the vertices have names.

    For a batch, `side` and `value` hold one entry a graph, and `cut[i]` is that graph's cut.
    """

    side: Any
    value: Any
    algorithm: str
    device: str
    upper_bound: Any = None  # on the weight of any cut, if it was asked for

    exported = ("side", "value", "algorithm", "device", "upper_bound", "fraction")

    @property
    def fraction(self) -> Any:
        """The cut is sure to have this share of the heaviest one's weight."""
        if self.upper_bound is None:
            return None
        value, most = np.asarray(self.value, float), np.asarray(self.upper_bound)
        return np.divide(value, most, np.array(value >= 0, float), where=most > 0).clip(0, 1)[()]

    @property
    def partition(self) -> tuple[set[Any], set[Any]]:
        """The vertices in S and those opposite, for one graph."""
        table = self.table()
        pairs = list(zip(table["vertex"], table["side"], strict=True))
        return {v for v, side in pairs if side}, {v for v, side in pairs if not side}

    def __getitem__(self, graph: int) -> "Cut":
        bound = None if self.upper_bound is None else self.upper_bound[graph]
        return replace(self, value=self.value[graph], side=self.side[graph], upper_bound=bound)

    def __iter__(self) -> Iterator["Cut"]:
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
        """What is proved, and how to get `more`."""
        lines = []
        if self.upper_bound is not None:
            percent = math.floor(1000 * np.min(self.fraction) + 1e-6) / 10
            subject = "Each" if np.size(self.value) > 1 else "That"
            lines.append(f"{subject} is at least {percent:g}% of the best possible.")
        if self.algorithm != "anneal" and not np.all(self.fraction == 1):
            lines.append(f"For a heavier cut, anneal with {more}.")
        return lines
