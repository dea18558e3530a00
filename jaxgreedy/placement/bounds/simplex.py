"""The weights that relax a set of k sites, and mirror ascent of a concave function over them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# From weights: the value of a concave function, and its gradient.
Concave = Callable[[np.ndarray], tuple[float, np.ndarray]]

_GAP = 1e-4  # For each sensor: the duality gap at which ascent stops, far below a printed digit.
_BISECTIONS = 40


class Simplex(NamedTuple):
    """Weights from 0 to 1 that sum to k. Under a budget they sum to at most k, and keep it."""

    k: int
    costs: np.ndarray | None = None
    budget: float = np.inf

    def on(self, sites: np.ndarray) -> "Simplex":
        """Return the simplex of some of the sites."""
        return self if self.costs is None else self._replace(costs=self.costs[sites])

    def most(self, gradient: np.ndarray) -> float:
        """Return an upper bound on `gradient @ x`. Any price for the budget gives one."""
        if self.costs is None:
            return self._sum_of_largest(gradient)
        return min(
            price * self.budget + self._sum_of_largest((gradient - price * self.costs).clip(0))
            for price in (0, self.price(gradient))
        )

    def price(self, gradient: np.ndarray) -> float:
        """Return the price at which the best k sites that are worth their cost keep the budget."""
        costs = self.costs
        if costs is None or not costs.any():
            return 0.0

        def overspends(price: float) -> bool:
            net = gradient - price * costs
            best = np.argpartition(net, -self.k)[-self.k :]
            return bool(costs[best] @ (net[best] > 0) > self.budget)

        return _least_price(overspends, abs(gradient).max() / costs[costs > 0].min())

    def project(self, logs: np.ndarray) -> np.ndarray:
        """Return the weights that are nearest to exp(logs), in relative entropy."""
        costs = self.costs
        if costs is None or costs @ self._within_k(logs) <= self.budget:
            return self._within_k(logs)

        def overspends(price: float) -> bool:
            return bool(costs @ self._within_k(logs - price * costs) > self.budget)

        price = _least_price(overspends, (abs(logs).max() + 40) / costs[costs > 0].min())
        return self._within_k(logs - price * costs)

    def _within_k(self, logs: np.ndarray) -> np.ndarray:
        descending = np.sort(logs)[::-1]
        last = descending[self.k - 1]
        from_last = last + np.log(np.exp(descending[self.k - 1 :] - last).sum())
        tails = np.logaddexp.accumulate(np.append(descending[: self.k - 1], from_last)[::-1])[::-1]
        shifts = tails - np.log(np.arange(self.k, 0, -1))  # With 0, 1, 2 ... weights capped at 1.
        shift = shifts[np.argmax(descending[: self.k] <= shifts + 1e-12)]
        return np.exp(np.minimum(logs - (shift if self.costs is None else max(shift, 0)), 0))

    def _sum_of_largest(self, values: np.ndarray) -> float:
        return float(np.partition(values, -self.k)[-self.k :].sum())


def _least_price(overspends: Callable[[float], bool], high: float) -> float:
    low = 0.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if overspends(middle) else (low, middle)
    return high


def ascend(function: Concave, x: np.ndarray, simplex: Simplex, steps: int) -> np.ndarray:
    """Climb by exponentiated gradient, and return the weights whose tangent gave the least bound.

    The rate grows after a step that rises, and is halved after one that does not.
    """
    least, best, rate, accepted = np.inf, x, 2.0, None
    for _ in range(steps):
        value, gradient = function(x)
        gap = simplex.most(gradient) - gradient @ x
        if value + gap < least:
            least, best = value + gap, x
        if gap < _GAP * simplex.k:
            break
        if accepted is not None and value < accepted[0]:
            (value, gradient, x), rate = accepted, rate / 2
        else:
            accepted, rate = (value, gradient, x), rate * 1.2
        x = simplex.project(np.log(x.clip(1e-12)) + rate * gradient)
    return best
