"""From positions in space to the nearest sites at which the constraints permit a sensor."""

import numpy as np

from ..problem import SLACK, Problem
from ..sites.lookup import build_tree

_WIDENING = 8  # The factor by which a search takes in more candidates when none is permitted.
_MOST_PASSES = 8  # Sensors block each other only at a tight spacing, and few move after these.


class NearestSites:
    """A search tree of a problem's candidates.

    Attributes:
        points: the position of each row of the model, as (rows, axes).
        candidates: the rows at which a new sensor may go.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.points = problem.model.sites.positions(problem.model.support).T
        self.candidates = np.flatnonzero(problem.allowed)
        self.tree = build_tree(np.take(self.points.T, self.candidates, axis=1))

    def ranked(self, positions: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """Return each position's candidates of these ranks in nearness, where 1 is the nearest."""
        ranks = np.unique(np.minimum(ranks, len(self.candidates)))
        return self.candidates[self.tree.query(positions, ranks)[1]]

    def around(self, rows: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """Return a network's rows, and the candidates of these ranks from each new sensor."""
        new = rows[len(self.problem.existing) :]
        return np.union1d(rows, self.ranked(self.points[new], ranks))

    def permitted(
        self, position: np.ndarray, others: np.ndarray, funds: float = np.inf
    ) -> int | None:
        """Return the nearest free candidate that `funds` can buy at the spacing from `others`."""
        costs, spacing = self.problem.costs, (self.problem.spacing or 0) * (1 - SLACK)
        sensors = build_tree(self.points[others].T) if spacing and len(others) else None
        count = 1
        while count <= _WIDENING * len(self.candidates):
            found = self.tree.query(position, min(count, len(self.candidates)))[1]
            near = np.atleast_1d(self.candidates[found])
            near = near[~np.isin(near, others)]
            if costs is not None:
                near = near[costs[near] <= funds]
            if sensors is not None:
                near = near[sensors.query(self.points[near])[0] >= spacing]
            if len(near):
                return int(near[0])
            count *= _WIDENING
        return None

    def move_towards(self, rows: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """Move each new sensor of a feasible network as near to its goal as the constraints allow.

        The sensors move one at a time, so the network is feasible throughout. One that is blocked
        tries again once the others have moved.
        """
        problem, rows = self.problem, rows.copy()
        slots = np.arange(len(problem.existing), len(rows))
        wanted = self.ranked(goals, np.array([1]))[:, 0]
        for _ in range(_MOST_PASSES):
            before, astray = rows.copy(), rows[slots] != wanted
            for slot, goal in zip(slots[astray], goals[astray], strict=True):
                others = np.delete(rows, slot)
                if (row := self.permitted(goal, others, self.funds_left(others))) is not None:
                    rows[slot] = row
            if np.array_equal(before, rows):
                break
        return rows

    def funds_left(self, rows: np.ndarray) -> float:
        """Return what sensors at these rows leave of the budget, or infinity if there is none."""
        costs, budget = self.problem.costs, self.problem.budget
        if costs is None or budget is None:
            return np.inf
        return float(budget * (1 + SLACK) - costs[rows].sum())
