"""A graph's colouring and relaxation, made once for annealing, rounding and the bound."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...runtime import backend
from ..best import BestCut
from ..exact import ExactGraph
from ..inputs import UserGraph
from . import relaxation
from .coloured import ColouredGraph, colour_graph


@dataclass
class PreparedGraph:
    """A user's graph, with the forms of it that are computed when they are first needed."""

    graph: UserGraph
    seed: int

    @cached_property
    def coloured(self) -> ColouredGraph:
        """The graph in blocks, ready to be swept."""
        return colour_graph(self.graph)

    @cached_property
    def vectors(self) -> np.ndarray:
        """The relaxation's unit vector for each vertex."""
        return relaxation.solve(self.coloured, self.seed)

    @property
    def on_cpu(self) -> bool:
        """Whether the CPU sweeps this graph. Beside a GPU, that may take colouring it."""
        graph, device = self.graph, backend.current()
        entries = graph.size + (graph.matrix.nnz if graph.sparse else 0)
        return device.on_host or entries < device.least_edges or self.coloured.on_cpu

    def goemans_williamson(self, hyperplanes: int) -> np.ndarray:
        """Return the sides of the best cut that so many random hyperplanes make."""
        return relaxation.best_rounding(self.coloured, self.vectors, hyperplanes, self.seed)

    def upper_bound(self) -> float:
        """Bound the weight of every cut. With whole weights, the bound is rounded down."""
        bound = relaxation.upper_bound(self.coloured, self.vectors, self.seed)
        weights = self.coloured.matrix.data
        return float(math.floor(bound)) if (weights == weights.round()).all() else bound

    def heaviest(self, sides: list[np.ndarray], refine: bool) -> np.ndarray:
        """Return the first of the heaviest of some cuts, after refining each if that is wanted."""
        if refine:
            exact = ExactGraph(self.graph)
            sides = [exact.refine(side) for side in sides]
        stacked = np.array(sides)
        best = BestCut(self.graph, refined=False, compared=True)
        best.offer(stacked, self.coloured.scores(np.where(stacked.T, 1.0, -1.0)))
        return best.side
