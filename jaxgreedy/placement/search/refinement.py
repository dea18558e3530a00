"""Refining a greedy plan, by gradient where there is one and by swaps, and ranking it again."""

import math
from concurrent.futures import Future
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...runtime.parallel import run_in_background
from ...runtime.threads import single_threaded_blas
from ..covariance.covariance import Covariance
from ..covariance.local import Local
from ..criteria.criterion import Criterion
from ..criteria.optional import gains_in_turn
from ..criteria.variance import VarianceReduction
from ..models.process import GaussianProcess
from ..problem import Problem
from .descent import Descent, is_differentiable
from .driver import Driver
from .even_spread import EvenSpread
from .nearest import NearestSites
from .network import Network

_FEW_CANDIDATES = 256  # Among so few, a gradient finds nothing that swaps do not.
_FEW_SITES = 1024  # On so few, trying every swap takes less time than the descent.
# If taking the nearest sites gives up more than this share of what the descent gained, then the
# constraints bind, and swaps do better.
_MOST_ROUNDING_LOSS = 0.2
_MOST_LOSS_UNSWAPPED = 0.6  # With many sensors no swaps win any back, and full ones take minutes.
_MOST_SWAPPED = 256  # With more sensors, swaps after a descent take far longer than it does.
# A shortlist takes about half a second, and a fourth gains under 0.01% in the benchmarks.
_SHORTLIST, _MOST_SHORTLISTS = 2048, 3
_LEAST_NEARBY, _MOST_NEARBY = 3, 64  # The candidates on it for each sensor.
_FARTHEST_RANK = 1000  # To look further would take the search tree longer than the swaps.


class Placement(NamedTuple):
    """The rows of some sensors, the existing ones first, and the true gain of each in turn."""

    rows: np.ndarray
    gains: np.ndarray

    @property
    def value(self) -> float:
        """The criterion's value for the whole network."""
        return float(self.gains.sum())


class Refinement:
    """It is made before the greedy plan, so that what needs no plan is prepared in the meantime."""

    def __init__(self, criterion: Criterion, covariance: Covariance, problem: Problem) -> None:
        self.criterion, self.covariance, self.problem = criterion, covariance, problem
        model = problem.model
        self.is_spatial = isinstance(criterion, VarianceReduction) and bool(model.sites.axis_names)
        self.descent: Future[Descent] | None = None
        if (
            self.is_spatial
            and isinstance(model, GaussianProcess)
            and np.count_nonzero(problem.allowed) > _FEW_CANDIDATES
            and is_differentiable(model.kernel, len(model.sites.positions(model.support[:1])))
        ):
            self.descent = run_in_background(lambda: Descent(model, problem))

    def improve(self, greedy: Placement, network: Network, driver: Driver) -> Placement:
        """Return a placement that is no worse than `greedy`, whose `network` is used up."""
        descent = self.descent.result() if self.descent else None
        moved = greedy
        if descent and self.problem.budget is None:
            moved, is_tight = self._by_gradient(greedy, descent)
            if is_tight and len(self.problem.allowed) > _FEW_SITES:
                return moved
        best = self._by_swaps(greedy, network, driver)
        # Under a budget the number of sensors is open, so the descent waits until that is settled.
        if descent and self.problem.budget is not None:
            moved, _ = self._by_gradient(best, descent)
        return self._settle(moved, driver) if moved.value > best.value else best

    def _by_gradient(self, start: Placement, descent: Descent) -> tuple[Placement, bool]:
        """Descend, take the nearest sites and swap. Tell too whether that left little to gain."""
        with single_threaded_blas():  # Its idle threads would spin on the cores that XLA needs.
            before = descent.variance_left(start.rows)
            goals, relaxed = descent.best_minimum(start.rows)
        moved = descent.nearest.move_towards(start.rows, goals)
        may_swap = len(moved) <= _MOST_SWAPPED
        listed = descent.shortlist(moved) if may_swap else np.sort(moved)
        driver = Driver(self.criterion, descent.among(listed, self.covariance.need), self.problem)
        if may_swap:
            best = self._swap(start, moved, driver)
        else:
            best = self._better(start, self._rank(moved, driver))
        after = descent.variance_left(best.rows)
        most_loss = _MOST_ROUNDING_LOSS if may_swap else _MOST_LOSS_UNSWAPPED
        return best, after - relaxed < most_loss * (before - relaxed)

    def _by_swaps(self, greedy: Placement, network: Network, driver: Driver) -> Placement:
        """Swap from the greedy plan, and again from the even spread if that beats the outcome."""
        spread = None
        if self.is_spatial:
            spread = run_in_background(lambda: EvenSpread(self.problem).best())
        swapped = self._accept(greedy, driver.refine(network), driver)
        # Swaps move one sensor at a time, and so may stop short of a plain even spread.
        start = self._better(swapped, spread.result() if spread else None)
        if start is swapped and (driver.exact or not self.is_spatial):
            return swapped
        return self._settle(start, driver)

    def _settle(self, start: Placement, driver: Driver) -> Placement:
        """Swap among all candidates, or among those nearby if `driver` has only a sample."""
        if driver.exact or not isinstance(self.covariance, Local):
            return self._swap(start, start.rows, driver)
        nearest, fixed = NearestSites(self.problem), len(self.problem.existing)
        best, ranks = start, _ranks_at_all_scales(len(nearest.candidates), len(start.rows) - fixed)
        for turn in range(_MOST_SHORTLISTS):
            shortlist = nearest.around(best.rows, ranks + turn)
            among = Driver(
                self.criterion, self.covariance.among(self.problem, shortlist), self.problem
            )
            if turn == 0:  # The even spread comes in no order, and may stay as it is.
                best = self._better(best, self._rank(best.rows, among))
            before, best = best, self._swap(best, best.rows, among)
            if best is before:
                break
        return best

    def _swap(self, best: Placement, start: np.ndarray, driver: Driver) -> Placement:
        """Return the better of `best` and what swaps make of the sensors at the rows `start`."""
        return self._accept(best, driver.refine(driver.build(start)), driver)

    def _accept(self, best: Placement, network: Network, driver: Driver) -> Placement:
        """Return the better of `best` and a network, which is put in greedy order."""
        return self._better(best, self._rank(driver.rows(network), driver))

    def _rank(self, rows: np.ndarray, driver: Driver) -> np.ndarray:
        """Order the new sensors as greedy would if they were the only candidates, and free."""
        new = rows[len(self.problem.existing) :]
        allowed = np.zeros_like(self.problem.allowed)
        allowed[new] = True
        rules = driver.search.rules
        rules = replace(rules, allowed=driver.layout.put(allowed), costs=None, budget=None)
        narrowed = copy(driver)
        narrowed.search = replace(driver.search, rules=rules)
        narrowed.problem = replace(self.problem, k=len(new), costs=None, budget=None)
        narrowed.bounds = np.full_like(driver.bounds, -np.inf)  # Nothing is to be certified.
        with suppress(InputError):  # With next to no noise, rounding can swamp the last gains.
            rows = narrowed.rows(narrowed.greedy())
        return rows

    def _better(self, best: Placement, rows: np.ndarray | None) -> Placement:
        """Return `best`, unless sensors at these rows are worth more, or are the same reordered."""
        if rows is None or np.array_equal(rows, best.rows):
            return best
        other = Placement(rows, gains_in_turn(self.criterion, self.covariance, self.problem, rows))
        reordered = set(rows) == set(best.rows) and math.isclose(other.value, best.value)
        return other if reordered or other.value > best.value else best


def _ranks_at_all_scales(candidates: int, sensors: int) -> np.ndarray:
    """Return ranks in nearness that reach from a sensor's next site to about its next sensor."""
    count = np.clip(_SHORTLIST // sensors - 1, _LEAST_NEARBY, _MOST_NEARBY)
    farthest = np.clip(candidates // sensors, count, _FARTHEST_RANK)
    return np.arange(count) + np.geomspace(2, farthest, count).astype(int)
