"""Closing stations: backward greedy, then swaps between the closed and the kept."""

from dataclasses import replace

import jax
import numpy as np

from ..covariance.sampled import Sampled
from ..criteria.variance import VarianceReduction
from ..problem import SLACK, Problem
from .backward import Backward
from .driver import Driver
from .greedy import Greedy
from .network import Network
from .settle import settle
from .steps import Run, start, take_steps


class Closing:
    """Stations are numbered as they are in `problem.existing`, and so are cells and slots."""

    def __init__(
        self,
        stations: Sampled,
        problem: Problem,
        closable: np.ndarray,
        prices: np.ndarray | None,
        savings: float | None,
    ) -> None:
        self.stations, self.places, self.closable = stations, problem.existing, closable
        self.prices, self.savings = prices, savings
        allowed, costs = np.zeros_like(problem.allowed), np.zeros(len(problem.allowed))
        allowed[self.places[closable]] = True
        problem = replace(problem, allowed=allowed)
        if prices is not None and savings is not None:
            costs[self.places] = prices
            problem = replace(
                problem, costs=costs, budget=max(prices.sum() - savings, SLACK * savings)
            )
        self.driver = Driver(VarianceReduction(), stations, problem)
        self.whole = self.driver.built(self.places)
        self.explained = float(np.asarray(self.whole.gains).sum())  # by all the stations

    def close(self, count: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The stations to close, in order, and the mean variance that each closure adds."""
        if self.prices is None or self.savings is None:
            starts = [self._backward(self.closable, count or 0)[0]]
        else:  # as with a budget, either the plain order or that by cost may be the better
            enough, starts = self.savings * (1 - SLACK), []
            for per_cost in (False, True):
                order = self._backward(self.closable, int(self.closable.sum()), per_cost)[0]
                starts.append(order[: np.searchsorted(self.prices[order].cumsum(), enough) + 1])
        found = (self._backward(closed, int(closed.sum())) for closed in map(self._swapped, starts))
        return min(found, key=lambda closures: closures[1].sum())

    def _backward(
        self, closable: np.ndarray, count: int, per_cost: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        search = self.driver.search
        search = replace(search, rules=replace(search.rules, per_cost=per_cost))
        slots = jax.device_put(np.pad(closable, (0, self.stations.slots - len(closable))))
        strategy = Backward(self.stations.structure.weighed, slots)
        run = take_steps(
            strategy, search, Run(self.whole, start(strategy, search, self.whole)), count
        )
        self.whole, closures = run.network, jax.device_get(run.memory)
        return closures.closed[:count], closures.losses[:count]

    def _swapped(self, closed: np.ndarray) -> np.ndarray:
        """A mask of those closed, once no swap helps and the savings leave room for no more."""
        search, kept = self.driver.search, np.delete(np.arange(len(self.places)), closed)
        network: Network = self.driver.built(self.places[kept])
        while True:
            kept = np.asarray(network.cells)[: int(network.filled)].copy()
            if (slots := np.flatnonzero(self.closable[kept])).size:
                network = settle(search, self.stations, network, slots)
            if self.savings is not None:
                run = Run(network, start(Greedy(), search, network))
                network = take_steps(Greedy(), search, run, len(self.places) - len(kept)).network
            if int(network.filled) == len(kept):
                return ~np.isin(self.places, self.driver.places(network))
