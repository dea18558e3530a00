"""`cut`: from the user's graphs to their cuts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import runtime
from ..errors import whole
from ..results import Result, Table
from .algorithms import Algorithm, named
from .inputs import as_graphs
from .solve import solve_all

MAX_RESTARTS = 1_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Cut(Result):
    """`side` is true for the vertices in S: an array, or a dict if the vertices have names.

    For a batch, `side` and `value` hold one entry a graph, and `cut[i]` is that graph's cut.
    """

    side: Any
    value: Any
    algorithm: str
    device: str

    exported = ("side", "value", "algorithm", "device")

    @property
    def partition(self) -> tuple[set[Any], set[Any]]:
        """The vertices in S and those opposite, for one graph."""
        table = self.table()
        pairs = list(zip(table["vertex"], table["side"], strict=True))
        return {v for v, side in pairs if side}, {v for v, side in pairs if not side}

    def __getitem__(self, graph: int) -> "Cut":
        return replace(self, value=self.value[graph], side=self.side[graph])

    def __iter__(self) -> Iterator["Cut"]:
        return (self[graph] for graph in range(len(self)))

    def __len__(self) -> int:
        return len(self.value)

    def __bool__(self) -> bool:
        return True

    def table(self) -> Table:
        if np.ndim(self.value):
            sizes = [len(side) for side in self.side]
            return {"graph": range(len(self)), "vertices": sizes, "value": self.value}
        if isinstance(self.side, dict):
            return {"vertex": list(self.side), "side": list(self.side.values())}
        return {"vertex": range(len(self.side)), "side": self.side}

    def summary(self) -> list[str]:
        found = f"{len(self)} cuts" if np.ndim(self.value) else f"A cut of weight {self.value}"
        return [f"{found} by {self.algorithm} on {self.device}."]


@runtime.precise
def cut(
    weights: Any,
    algorithm: str | Algorithm = "sg3",
    restarts: int = 1,
    refine: bool = False,
    *,
    shuffle: bool = False,
    seed: int = 0,
) -> Cut:
    """A heavy cut of each graph, found greedily.

    Args:
        weights: an (n, n) or (batch, n, n) array, a SciPy sparse matrix, a networkx graph or a list
            of graphs. A missing edge weighs 0 and self-loops are never cut.
        algorithm: `d2greedy`, `rdgreedy`, `sg`, `sg3`, `ec`, or a function like them.
        restarts: keep the best of so many runs. All but the first take the vertices in a random
            order and start from a random pair.
        refine: after each run, flip single vertices until none helps.
        shuffle: take the vertices in a random order in the first run too.

    >>> cut([[0, 1, 3], [1, 0, 2], [3, 2, 0]]).value
    5
    """
    name, function = named(algorithm)
    restarts, key = whole("restarts", restarts, 1, MAX_RESTARTS), runtime.random_key(seed)
    graphs, batch = as_graphs(weights)
    sides = solve_all(graphs, function, restarts, bool(refine), bool(shuffle), key)
    values = [graph.value(side) for graph, side in zip(graphs, sides, strict=True)]
    answers: Any = [
        dict(zip(graph.nodes or (), side.tolist(), strict=True)) if graph.named else side
        for graph, side in zip(graphs, sides, strict=True)
    ]
    if not batch:
        return Cut(answers[0], values[0], name, runtime.device_name())
    if all(not graph.named and graph.size == graphs[0].size for graph in graphs):
        answers = np.stack(answers)
    alike = len({type(value) for value in values}) == 1 and max(map(abs, values)) < 2**63
    return Cut(answers, np.array(values, None if alike else object), name, runtime.device_name())
