"""An even spread: the centres of k-means, which need no model. It is the baseline to beat."""

from bisect import bisect_left

import numpy as np

from ..covariance.strata import stratified_sample
from ..problem import Problem
from ..sites.lookup import build_tree
from .nearest import NearestSites

# The sites that stand for the field, and the most rounds of Lloyd's algorithm. With these, one
# spread takes under a second.
_SAMPLE, _ROUNDS = 2**15, 100
_QUICK_SAMPLE, _QUICK_ROUNDS = 2**11, 10


class EvenSpread:
    """Weighted k-means on a problem's sites, with the existing sensors as centres that stay.

    Each call starts from the centres that the last one found. `quick` suits many values of k.
    """

    def __init__(self, problem: Problem, quick: bool = False) -> None:
        size, rounds = (_QUICK_SAMPLE, _QUICK_ROUNDS) if quick else (_SAMPLE, _ROUNDS)
        self.problem, self.nearest = problem, NearestSites(problem)
        coordinates = problem.model.sites.coordinates(problem.model.support)
        size = max(size, 16 * problem.sensors)
        sample, weights = stratified_sample(coordinates, problem.site_weights, size)
        points = self.nearest.points
        self.k_means = KMeans(points[sample], weights, points[problem.existing], rounds)

    def best(self) -> np.ndarray | None:
        """Return the rows of a spread that keeps the constraints, if there is one.

        With a budget, it uses the most centres whose sites the budget can pay for.
        """
        if self.problem.budget is None:
            return self.rows(self.problem.k)
        counts = range(1, self.problem.k + 1)
        affordable = bisect_left(counts, True, key=lambda k: self.rows(k) is None)
        spreads = (self.rows(k) for k in range(affordable, 0, -1))
        return next((rows for rows in spreads if rows is not None), None)

    def rows(self, k: int) -> np.ndarray | None:
        """Return the existing sensors and k more, or None if those would break the constraints."""
        rows = self.problem.existing.astype(int)
        for centre in self.k_means.fit(k):
            if (row := self.nearest.permitted(centre, rows)) is None:
                return None
            rows = np.append(rows, row)
        return rows if self.nearest.funds_left(rows) >= 0 else None


class KMeans:
    """Lloyd's algorithm on weighted (n, axes) points, with some centres that are `fixed`."""

    def __init__(
        self, points: np.ndarray, weights: np.ndarray, fixed: np.ndarray, rounds: int
    ) -> None:
        self.points, self.weights, self.rounds = points, weights, rounds
        self.centres, self.fixed = fixed, len(fixed)

    def fit(self, k: int) -> np.ndarray:
        """Return k centres beside the fixed ones, starting from those of the last call."""
        count = self.fixed + k
        centres = self._seed(self.centres[:count], count, np.random.default_rng(k))
        for _ in range(self.rounds if k else 0):
            owners = build_tree(centres.T).query(self.points)[1]
            mass = np.bincount(owners, self.weights, count)[:, None]
            sums = [np.bincount(owners, self.weights * x, count) for x in self.points.T]
            moves = (mass > 0) & (np.arange(count) >= self.fixed)[:, None]
            before = centres
            centres = np.divide(np.transpose(sums), mass, centres.copy(), where=moves)
            if np.array_equal(before, centres):
                break
        self.centres = centres
        return centres[self.fixed :]

    def _seed(self, centres: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        """Add centres by k-means++ until there are `count`."""
        squares = build_tree(centres.T).query(self.points)[0] ** 2 if len(centres) else 1.0
        while len(centres) < count:
            odds = self.weights * squares + np.finfo(float).tiny
            new = self.points[random.choice(len(odds), p=odds / odds.sum())]
            to_new = ((self.points - new) ** 2).sum(axis=1)
            squares = np.minimum(squares, to_new) if len(centres) else to_new
            centres = np.vstack([centres, new])
        return centres
