"""Refining a greedy plan: swaps, and for the variance a second start from an even spread."""

from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from ...runtime.parallel import run_in_background
from ..covariance.covariance import Covariance
from ..criteria.criterion import Criterion
from ..criteria.optional import gains_in_turn
from ..criteria.variance import VarianceReduction
from ..problem import Problem
from .driver import Driver
from .even_spread import EvenSpread
from .network import Network


class Placement(NamedTuple):
    """The rows of some sensors, the existing ones first, and the true gain of each in turn."""

    rows: np.ndarray
    gains: np.ndarray


class Refinement:
    """It is made before the greedy plan, so that the even spread is found in the meantime."""

    def __init__(self, criterion: Criterion, covariance: Covariance, problem: Problem) -> None:
        self.criterion, self.covariance, self.problem = criterion, covariance, problem
        self.spread: Future[np.ndarray | None] | None = None
        if isinstance(criterion, VarianceReduction) and problem.model.sites.axis_names:
            self.spread = run_in_background(lambda: EvenSpread(problem).best())

    def improve(self, greedy: Placement, network: Network, driver: Driver) -> Placement:
        """Return a placement that is no worse than `greedy`, whose `network` is used up."""
        best = self._better(greedy, driver.rows(driver.refine(network)))
        # Swaps move one sensor at a time, and so may stop short of a plain even spread.
        start = self._better(best, self.spread.result() if self.spread else None)
        if driver.exact:
            return best if start is best else self._swapped(start, driver)
        if driver.covariance is not self.covariance:
            for fineness in (1, 2):  # The sample of candidates closes in on the sensors.
                sample = self.covariance.for_products(self.problem, start.rows, fineness)
                start = self._swapped(start, Driver(self.criterion, sample, self.problem))
        return start

    def _swapped(self, start: Placement, driver: Driver) -> Placement:
        return self._better(start, driver.rows(driver.refine(driver.build(start.rows))))

    def _better(self, best: Placement, rows: np.ndarray | None) -> Placement:
        if rows is None:
            return best
        gains = gains_in_turn(self.criterion, self.covariance, self.problem, rows)
        return Placement(rows, gains) if gains.sum() > best.gains.sum() else best
