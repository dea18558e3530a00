"""The sensors' joint entropy."""

import math
from dataclasses import replace

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from ..bounds.prefix import Relaxation
from ..bounds.working_set import Determinant
from ..covariance.covariance import Covariance
from ..covariance.elimination import Live
from ..covariance.structure import Cell, Eliminated, Part, Slot
from ..covariance.traced import Traced
from ..problem import Problem
from .criterion import Criterion, prepared

_UNIT_ENTROPY = math.log(2 * math.pi * math.e) / 2  # Of a Gaussian with a variance of 1.


class Entropy(Criterion):
    """gain(y | A) = 1/2 log(s[y] / floor): the entropy that y adds, less that of noise alone.

    No s[y] falls below `floor`, so these gains are never negative and have no units. The entropy
    itself is a constant more for each sensor, which depends on the units. A budget leaves the
    number of sensors open, so there the constant is left out.
    """

    name, quantity, unit = "entropy", "Entropy", "nats"
    diminishing = True

    floor: Float[ArrayLike, ""] = prepared()

    def prepare(self, covariance: Covariance, problem: Problem) -> Criterion:
        return replace(self, matrix=covariance.matrix, floor=_least_variance(covariance))

    def prepare_traced(self, covariance: Traced, site_weights: Array) -> Criterion:
        """Do as `prepare` does, inside a kernel."""
        return replace(self, matrix=covariance.matrix, floor=covariance.least_variance)

    def merits(self, state: Eliminated, part: Part) -> Array:
        return self.matrix.left(state, part) / self.floor

    def gain(self, merit: Array) -> Array:
        return jnp.log(merit) / 2

    def add(
        self, state: Eliminated, slot: Slot, cell: Cell, live: Live
    ) -> tuple[Eliminated, Array]:
        state, change = self.matrix.add(state, slot, cell, live)
        return state, self.gain(change.pivot / self.floor)

    # The rest is optional.

    def gains(self, covariance: Covariance, problem: Problem, rows: np.ndarray) -> np.ndarray:
        above_noise = np.log(covariance.pivots(rows) / _least_variance(covariance)) / 2
        return above_noise + self.offset(covariance, problem)

    def relaxations(self, state: Eliminated, cells: Array) -> list[Relaxation]:
        """Entropy above that of noise is itself monotone and submodular."""
        floors = jnp.where(cells < len(self.matrix.diagonal), jnp.log(self.floor), 0).sum()
        return [Relaxation((state.logdet - floors) / 2, self.merits(state, Part(rough=True)))]

    def determinant(self, covariance: Covariance, problem: Problem) -> Determinant:
        each = 2 * self.offset(covariance, problem) - math.log(_least_variance(covariance))
        return Determinant(float(self.gains(covariance, problem, problem.existing).sum()), each)

    def offset(self, covariance: Covariance, problem: Problem) -> float:
        if problem.budget is not None:
            return 0.0
        return _UNIT_ENTROPY + math.log(_least_variance(covariance)) / 2


def gaussian_entropy(variance: Float[ArrayLike, ""]) -> Float[Array, ""]:
    """Return the entropy of one Gaussian variable."""
    return _UNIT_ENTROPY + jnp.log(variance) / 2


def _least_variance(covariance: Covariance) -> float:
    """Return the least noise, or failing that the least variance of a site given all others."""
    noise = float(np.min(covariance.model.noise))
    return noise or float(1 / covariance.layout.to_rows(covariance.precision_ceiling).max())
