"""What `cut` does beyond the greedy algorithms: annealing, Goemans-Williamson and the bound."""

import math
import time
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..progress import progress
from ..runtime import backend, memory
from ..runtime.parallel import in_parallel
from . import relaxation
from .best import Best, Edges
from .colouring import Laid, lay, too_small
from .cooling import Cooling
from .effort import Effort, Seconds
from .inputs import UserGraph

_LAYING = 2e-7  # seconds an edge, at most: the rest of a layout's time is compiling


@dataclass
class Work:
    """On one graph. The layout and the vectors are made once, whatever asks for them."""

    graph: UserGraph
    seed: int

    @cached_property
    def laid(self) -> Laid:
        graph = self.graph
        edges = graph.matrix.nnz if graph.sparse else graph.size**2
        job = f"annealing or bounding a graph of {graph.size:,} vertices and {edges // 2:,} edges"
        if edges > 2**17:  # small ones come in thousands, and asking takes time
            memory.require(100 * edges + 700 * graph.size, job, "cut it greedily")
        return lay(graph)

    @property
    def on_cpu(self) -> bool:
        """Whether the CPU sweeps this graph. Beside a GPU, only its layout may tell."""
        return backend.current().on_host or too_small(self.graph) or self.laid.on_cpu

    @cached_property
    def vectors(self) -> np.ndarray:
        return relaxation.vectors(self.laid, self.seed)

    def rounded(self, count: int) -> np.ndarray:
        return relaxation.hyperplanes(self.laid, self.vectors, count, self.seed) > 0

    def upper_bound(self) -> float:
        bound = relaxation.upper_bound(self.laid, self.vectors, self.seed)
        weights = self.laid.matrix.data
        return float(math.floor(bound)) if (weights == weights.round()).all() else bound

    def best(self, sides: list[np.ndarray], refine: bool) -> np.ndarray:
        stacked = np.array([*map(Edges(self.graph).climb, sides)] if refine else sides)
        best = Best(self.graph, refine=False, compared=True)
        best.offer(stacked, self.laid.scores(np.where(stacked.T, 1.0, -1.0)))
        return best.side


def anneal_all(
    works: list[Work], starts: list[Any], effort: Effort, replicas: int | None
) -> list[np.ndarray]:
    """Return the annealed side of each graph. Those that suit the CPU share all of its cores."""
    sides: dict[int, np.ndarray] = {}
    for on_cpu in (True, False):
        if numbers := [i for i, work in enumerate(works) if work.on_cpu == on_cpu]:
            share = len(numbers) / len(works)
            own = Seconds(share * effort.length) if isinstance(effort, Seconds) else effort
            with backend.using_cpu(on_cpu):
                found = _anneal_on_one_device(
                    [works[i] for i in numbers], [starts[i] for i in numbers], own, replicas
                )
            sides.update(zip(numbers, found, strict=True))
    return [sides[i] for i in range(len(works))]


def _anneal_on_one_device(
    works: list[Work], starts: list[Any], effort: Effort, replicas: int | None
) -> list[np.ndarray]:
    lanes = len(backend.lanes())
    apart = len(works) >= lanes > 1  # each graph gets a core, and not each group of replicas
    turns = -(-len(works) // lanes) if apart else len(works)

    def one(number: int) -> np.ndarray:
        began, work, own = time.monotonic(), works[number], effort
        cooling = Cooling(work.laid, replicas, work.seed)
        if isinstance(own, Seconds):  # compiling is the one thing that they do not count
            spent = min(time.monotonic() - began, _LAYING * work.laid.work)
            own = Seconds(max(own.length / turns - spent, own.length / turns / 4))
        start = None if starts[number] is None else np.where(starts[number], 1, -1).astype(np.int8)
        with work.laid.at_home(4 * cooling.lanes):
            return cooling.run(own, start, parallel=not apart) > 0

    numbers, sides = range(len(works)), []
    size = max(100 * work.graph.matrix.size for work in works)
    found = in_parallel(one, numbers, size) if apart else (one(i) for i in numbers)
    with closing(found), progress("annealing", len(works)) as report:
        for side in found:
            sides.append(side)
            report(len(sides))
    return sides
