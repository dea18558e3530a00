"""An even spread: the centres of k-means, which need no model. It is the baseline to beat."""

from bisect import bisect_left

import numpy as np

from ..covariance.strata import stratified_sample
from ..problem import SLACK, Problem
from ..sites.lookup import tree

_SAMPLE, _ROUNDS = 2**15, 100


class Spread:
    """Existing sensors are centres that stay where they are. `quick` suits many values of k."""

    def __init__(self, problem: Problem, quick: bool = False) -> None:
        sites, support = problem.model.sites, problem.model.support
        self.problem, self.points = problem, sites.positions(support).T
        most = max(_SAMPLE // (16 if quick else 1), 16 * problem.sensors)
        sample, self.weights = stratified_sample(
            sites.coordinates(support), problem.site_weights, most
        )
        self.sample, self.rounds = self.points[sample], _ROUNDS // (10 if quick else 1)
        self.offered = np.flatnonzero(problem.allowed)
        self.candidates = tree(self.points[self.offered].T)
        self.centres = self.points[problem.existing]  # the last found, from which the next start

    def best(self) -> np.ndarray | None:
        """As many sensors as were asked for, or under a budget as many as it is found to buy."""
        k = self.problem.k
        if self.problem.budget is not None:
            k = bisect_left(range(1, k + 1), True, key=lambda k: self.places(k) is None)
        while k and (places := self.places(k)) is None and self.problem.budget is not None:
            k -= 1
        return places if k else None

    def places(self, k: int) -> np.ndarray | None:
        """The existing sensors and k more, or None if those would break the constraints."""
        problem, chosen = self.problem, list(self.problem.existing)
        least = ((problem.spacing or 0) * (1 - SLACK)) ** 2
        for centre in self._centres(k):
            count, place = 1, None
            while place is None:  # the nearest candidate that is still open
                if count > 8 * len(self.offered):
                    return None
                found = self.candidates.query(centre, min(count, len(self.offered)))[1]
                near = np.atleast_1d(self.offered[found])
                near = near[~np.isin(near, chosen)]
                if least and chosen:
                    near = near[
                        tree(self.points[chosen].T).query(self.points[near])[0] ** 2 >= least
                    ]
                count, place = 8 * count, near[0] if len(near) else None
            chosen.append(place)
        spent = 0 if problem.costs is None else problem.costs[chosen].sum()
        return np.array(chosen, int) if spent <= (problem.budget or 0) * (1 + SLACK) else None

    def _centres(self, k: int) -> np.ndarray:
        """By k-means++ and Lloyd's rounds."""
        fixed, random = len(self.problem.existing), np.random.default_rng(k)
        centres = self.centres[: fixed + k]
        apart = tree(centres.T).query(self.sample)[0] ** 2 if len(centres) else 1.0
        while len(centres) < fixed + k:
            odds = self.weights * apart + np.finfo(float).tiny
            new = self.sample[random.choice(len(odds), p=odds / odds.sum())]
            own = ((self.sample - new) ** 2).sum(axis=1)
            centres, apart = (
                np.vstack([centres, new]),
                np.minimum(apart, own) if len(centres) else own,
            )
        for _ in range(self.rounds if k else 0):
            owners = tree(centres.T).query(self.sample)[1]
            mass = np.bincount(owners, self.weights, len(centres))[:, None]
            sums = [np.bincount(owners, self.weights * x, len(centres)) for x in self.sample.T]
            moves = (mass > 0) & (np.arange(len(centres)) >= fixed)[:, None]
            before = centres
            centres = np.divide(np.transpose(sums), mass, centres.copy(), where=moves)
            if np.array_equal(before, centres):
                break
        self.centres = centres
        return centres[fixed:]
