"""Closing stations: backward greedy, then swaps between the closed and the kept."""

from dataclasses import replace

import jax
import numpy as np

from ..covariance.posterior import Posterior
from ..covariance.sampled import Sampled
from ..criteria.variance import VarianceReduction
from ..problem import SLACK, Problem
from .backward import Backward
from .driver import Driver
from .greedy import Greedy
from .local_search import swap_until_stable
from .network import Network
from .steps import Run, start, take_steps

_NEARLY = 0.999  # A swap that seems to regain this share of a loss is tried, in case of rounding.


class Closing:
    """The search for stations to close. They are numbered as in `problem.existing`, as are cells.

    Args:
        stations: the covariance among the stations.
        problem: the problem, whose existing sensors are the stations.
        closable: true for the stations that may close.
        costs: what closing each saves, if that is known.
        savings: what must be saved, if the number to close is not given.

    Attributes:
        explained: the mean variance that all the stations explain.
    """

    def __init__(
        self,
        stations: Sampled,
        problem: Problem,
        closable: np.ndarray,
        costs: np.ndarray | None,
        savings: float | None,
    ) -> None:
        self.stations, self.rows, self.closable = stations, problem.existing, closable
        self.costs, self.savings = costs, savings
        allowed = np.zeros_like(problem.allowed)
        allowed[self.rows[closable]] = True
        problem = replace(problem, allowed=allowed)
        if costs is not None and savings is not None:
            costs_by_row = np.bincount(self.rows, costs, len(allowed))
            budget = max(costs.sum() - savings, SLACK * savings)
            problem = replace(problem, costs=costs_by_row, budget=budget)
        self.driver = Driver(VarianceReduction(), stations, problem)
        k, posterior = len(self.rows), Posterior(stations, self.rows)
        whitening = posterior.whitening()
        self.matrix, self.inverse = np.asarray(posterior.block)[:k, :k], whitening.T @ whitening
        self.gram = np.asarray(stations.structure.gram)[:k, :k]
        self.explained = float(np.vdot(self.inverse, self.gram))

    def close(self, count: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the stations to close, in order, and the mean variance that each closure adds."""
        if self.costs is None or self.savings is None:
            starts = [self._backward(self.closable, count or 0)[0]]
        else:  # As with a budget, either the plain order or that by cost may be the better.
            enough, starts = self.savings * (1 - SLACK), []
            for per_cost in (False, True):
                order = self._backward(self.closable, int(self.closable.sum()), per_cost)[0]
                starts.append(order[: np.searchsorted(self.costs[order].cumsum(), enough) + 1])
        found = (self._backward(closed, int(closed.sum())) for closed in map(self._swapped, starts))
        return min(found, key=lambda closures: closures[1].sum())

    def _backward(
        self, closable: np.ndarray, count: int, per_cost: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        search = self.driver.search
        search = replace(search, rules=replace(search.rules, per_cost=per_cost))
        padding, empty = (0, self.stations.slots - len(closable)), self.driver.build(self.rows[:0])
        parts = self.inverse, self.gram, closable
        strategy = Backward(*(jax.device_put(np.pad(part, padding)) for part in parts))
        run = take_steps(strategy, search, Run(empty, start(strategy, search, empty)), count)
        return np.asarray(run.memory.closed)[:count], np.asarray(run.memory.losses)[:count]

    def _swapped(self, closed: np.ndarray) -> np.ndarray:
        """Return a mask of those closed, once no swap helps and the savings allow no reopening."""
        search, network = self.driver.search, self.driver.build(np.delete(self.rows, closed))
        seen: set[bytes] = set()
        # The network most often repeats the last one, but rounding could make it go in circles.
        while (now := self.driver.rows(network)).tobytes() not in seen:
            seen.add(now.tobytes())
            if (slots := self._promising_slots(network)).size:
                network = swap_until_stable(search, self.stations, network, slots)
            if self.savings is not None:
                run = Run(network, start(Greedy(), search, network))
                room = len(self.rows) - int(network.filled)
                network = take_steps(Greedy(), search, run, room).network
        return ~np.isin(self.rows, now)

    def _promising_slots(self, network: Network) -> np.ndarray:
        """Return the slots with a swap that may help, costs aside.

        Trying one in the loop is a pass over k^2 numbers. Here all are judged by a few matrix
        products, with Q and G as in `backward`. Taking a station a out moves a closed station's
        kriging weights by a multiple of Q[a].
        """
        filled, gram = int(network.filled), self.gram
        kept = np.asarray(network.cells)[:filled]
        closed = np.delete(np.arange(len(self.rows)), kept)
        whitening = np.asarray(network.state.s.whitening)[:filled, :filled]
        inverse, cross = whitening.T @ whitening, self.matrix[np.ix_(kept, closed)]
        gram_kept, gram_cross = gram[np.ix_(kept, kept)], gram[np.ix_(kept, closed)]

        weights, pivots = inverse @ cross, inverse.diagonal()[:, None]
        residual, shifts = gram_cross - gram_kept @ weights, weights / pivots
        sandwich = np.einsum("ab,ab->a", inverse @ gram_kept, inverse)[:, None]
        variances = self.matrix.diagonal()[closed] - (cross * weights).sum(axis=0)
        mean_squares = gram.diagonal()[closed] - (weights * (gram_cross + residual)).sum(axis=0)
        gains = mean_squares + shifts * (2 * inverse @ residual + shifts * sandwich)
        gains /= variances + shifts * weights
        regained = abs(gains) > _NEARLY * sandwich / pivots
        return np.flatnonzero(regained.any(axis=1) & self.closable[kept])
