"""An even spread: the centres of k-means, which need no model. It is the baseline to beat."""

from bisect import bisect_left

import numpy as np

from ..covariance.strata import stratified_sample
from ..problem import SLACK, Problem
from ..sites.lookup import build_tree

# The sites that stand for the field, and the most rounds of Lloyd's algorithm. With these, one
# spread takes under a second.
_SAMPLE, _ROUNDS = 2**15, 100
_QUICK_SAMPLE, _QUICK_ROUNDS = 2**11, 10


class EvenSpread:
    """Weighted k-means on a problem's sites, with the existing sensors as centres that stay.

    Each call starts from the centres that the last one found. `quick` suits many values of k.
    """

    def __init__(self, problem: Problem, quick: bool = False) -> None:
        sites, support = problem.model.sites, problem.model.support
        size, self.rounds = (_QUICK_SAMPLE, _QUICK_ROUNDS) if quick else (_SAMPLE, _ROUNDS)
        self.problem, self.points = problem, sites.positions(support).T
        sample, self.weights = stratified_sample(
            sites.coordinates(support), problem.site_weights, max(size, 16 * problem.sensors)
        )
        self.sample = self.points[sample]
        self.candidates = np.flatnonzero(problem.allowed)
        self.candidate_tree = build_tree(self.points[self.candidates].T)
        self.centres = self.points[problem.existing]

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
        problem, chosen = self.problem, self.problem.existing.tolist()
        for centre in self._centres(k):
            if (row := self._nearest_permitted(centre, chosen)) is None:
                return None
            chosen.append(row)
        spent = 0 if problem.costs is None else problem.costs[chosen].sum()
        return np.array(chosen, int) if spent <= (problem.budget or 0) * (1 + SLACK) else None

    def _nearest_permitted(self, centre: np.ndarray, chosen: list[int]) -> int | None:
        """Look among ever more of the nearest candidates for one that is free and far enough."""
        spacing, count = (self.problem.spacing or 0) * (1 - SLACK), 1
        while count <= 8 * len(self.candidates):
            found = self.candidate_tree.query(centre, min(count, len(self.candidates)))[1]
            near = np.atleast_1d(self.candidates[found])
            near = near[~np.isin(near, chosen)]
            if spacing and chosen:
                near = near[
                    build_tree(self.points[chosen].T).query(self.points[near])[0] >= spacing
                ]
            if len(near):
                return int(near[0])
            count *= 8
        return None

    def _centres(self, k: int) -> np.ndarray:
        """Return k new centres, by Lloyd's algorithm."""
        fixed = len(self.problem.existing)
        centres = self._seeded(self.centres[: fixed + k], fixed + k, np.random.default_rng(k))
        for _ in range(self.rounds if k else 0):
            owners = build_tree(centres.T).query(self.sample)[1]
            mass = np.bincount(owners, self.weights, len(centres))[:, None]
            sums = [np.bincount(owners, self.weights * x, len(centres)) for x in self.sample.T]
            moves = (mass > 0) & (np.arange(len(centres)) >= fixed)[:, None]
            before = centres
            centres = np.divide(np.transpose(sums), mass, centres.copy(), where=moves)
            if np.array_equal(before, centres):
                break
        self.centres = centres
        return centres[fixed:]

    def _seeded(self, centres: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        """Add centres by k-means++ until there are `count`."""
        squares = build_tree(centres.T).query(self.sample)[0] ** 2 if len(centres) else 1.0
        while len(centres) < count:
            odds = self.weights * squares + np.finfo(float).tiny
            new = self.sample[random.choice(len(odds), p=odds / odds.sum())]
            to_new = ((self.sample - new) ** 2).sum(axis=1)
            squares = np.minimum(squares, to_new) if len(centres) else to_new
            centres = np.vstack([centres, new])
        return centres
