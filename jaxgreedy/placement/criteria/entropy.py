"""The sensors' joint entropy."""

import math
from dataclasses import replace

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from ..covariance.covariance import Covariance
from ..covariance.elimination import Live
from ..covariance.structure import Cell, Eliminated, Part, Slot
from ..problem import Problem
from .criterion import Criterion, Determinant, Relaxation, prepared


class Entropy(Criterion):
    """gain(y | A) = 1/2 log(s[y] / floor): the entropy that y adds, less that of noise alone.

    No s[y] falls below `floor`, so these gains are never negative and have no units. The entropy
    itself is a constant more for each sensor, which depends on the units. A budget leaves the
    number of sensors open, so there the constant is left out.
    """

    name, quantity, unit = "entropy", "Entropy", "nats"
    diminishing = determinantal = True

    floor: Float[ArrayLike, ""] = prepared()

    def prepare(self, covariance: Covariance, problem: Problem) -> Criterion:
        return replace(self, matrix=covariance.matrix, floor=_floor(covariance))

    def offset(self, covariance: Covariance, problem: Problem) -> float:
        if problem.budget is not None:
            return 0.0
        return math.log(2 * math.pi * math.e * _floor(covariance)) / 2

    def described(self, problem: Problem) -> str:
        return self.quantity if problem.budget is None else "Entropy above that of noise"

    def gains(self, covariance: Covariance, problem: Problem, places: np.ndarray) -> np.ndarray:
        above = np.log(covariance.pivots(places) / _floor(covariance)) / 2
        return above + self.offset(covariance, problem)

    def determinant(self, covariance: Covariance, problem: Problem) -> Determinant:
        each = 2 * self.offset(covariance, problem) - math.log(_floor(covariance))
        return Determinant(float(self.gains(covariance, problem, problem.existing).sum()), each)

    def merits(self, state: Eliminated, part: Part) -> Array:
        return self.matrix.left(state, part) / self.floor

    def gain(self, merit: Array) -> Array:
        return jnp.log(merit) / 2

    def add(
        self, state: Eliminated, slot: Slot, cell: Cell, live: Live
    ) -> tuple[Eliminated, Array]:
        state, change = self.matrix.add(state, slot, cell, live)
        return state, self.gain(change.pivot / self.floor)

    def relaxations(self, state: Eliminated, cells: Array) -> list[Relaxation]:
        floors = jnp.where(cells < len(self.matrix.diagonal), jnp.log(self.floor), 0).sum()
        return [Relaxation((state.logdet - floors) / 2, self.merits(state, Part(rough=True)))]


def _floor(covariance: Covariance) -> float:
    noise = float(np.min(covariance.model.noise))
    return noise or float(1 / covariance.layout.gather(covariance.precision_ceiling).max())
