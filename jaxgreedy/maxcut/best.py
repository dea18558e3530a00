"""Choosing the heaviest of a graph's cuts, whichever methods found them."""

from functools import cached_property

import numpy as np

from .exact import ExactGraph, score_tolerance
from .inputs import UserGraph


class BestCut:
    """Keeps the first of the heaviest cuts that it is offered.

    Where the weights are so uneven that float64 could hide an edge, cuts with close scores are
    `compared` exactly, and those that were `refined` in float64 are first finished exactly.
    """

    side: np.ndarray

    def __init__(self, graph: UserGraph, refined: bool, compared: bool) -> None:
        self.graph, self.refined, self.compared = graph, refined, compared
        self.score = -np.inf

    @cached_property
    def tolerance(self) -> float:
        """The rounding in a score. It is found late, while other runs keep the cores busy."""
        return score_tolerance(self.graph) if self.refined or self.compared else 0

    def offer(self, sides: np.ndarray, scores: np.ndarray) -> None:
        """Consider some cuts, one in each row of `sides`."""
        if self.tolerance:
            self._offer_exactly(sides, scores)
        elif scores[top := scores.argmax()] > self.score:
            self.side, self.score = sides[top].copy(), scores[top]

    def _offer_exactly(self, sides: np.ndarray, scores: np.ndarray) -> None:
        exact = None
        for side, score in zip(sides, scores, strict=True):
            if score < self.score - self.tolerance:
                continue
            exact = exact or ExactGraph(self.graph)
            side = exact.refine(side) if self.refined else side.copy()
            if self.score == -np.inf or exact.is_heavier(side, self.side):
                self.side = side
            self.score = max(self.score, score)
