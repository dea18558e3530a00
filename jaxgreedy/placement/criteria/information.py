"""Mutual information: Algorithm 1 of Krause, Singh and Guestrin (2008)."""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ..covariance.covariance import Covariance
from ..covariance.elimination import Live
from ..covariance.posterior import precisions_given
from ..covariance.structure import Cell, Eliminated, Part, Slot
from ..problem import Problem
from .criterion import Criterion, Determinant, Relaxation, prepared


class MutualInformation(Criterion):
    """gain(y | A) = 1/2 log(s[y] p[y]).

    s[y] is the variance of y given A, and 1 / p[y] its variance given all else. They are the
    diagonals of the covariance S and of its inverse P, once A is eliminated from each.
    """

    name, quantity, unit = "mi", "Mutual information", "nats"
    uses = "inverse"
    diminishing = determinantal = True

    precision: Any = prepared()
    ceiling: Float[Array, " n"] = prepared()  # the diagonal of P, or an upper bound on it

    def prepare(self, covariance: Covariance, problem: Problem) -> Criterion:
        precision, ceiling = covariance.precision, covariance.precision_ceiling
        return replace(self, matrix=covariance.matrix, precision=precision, ceiling=ceiling)

    def is_exact(self, covariance: Covariance) -> bool:
        return covariance.exact_inverse

    def gains(self, covariance: Covariance, problem: Problem, places: np.ndarray) -> np.ndarray:
        return np.log(covariance.pivots(places) * covariance.precision_pivots(places)) / 2

    def determinant(self, covariance: Covariance, problem: Problem) -> Determinant:
        built = problem.existing
        if not covariance.exact_inverse:
            logs = np.log(covariance.layout.gather(covariance.precision_ceiling))
            return Determinant(
                float(np.log(covariance.pivots(built)).sum() + logs[built].sum()) / 2, logs
            )
        logs = np.log(np.where(problem.allowed, precisions_given(covariance, built), 1))
        return Determinant(
            float(self.gains(covariance, problem, built).sum()), logs, covariance.precision
        )

    def notes(self, covariance: Covariance, problem: Problem) -> tuple[str, ...]:
        """As a mesh gets finer, p tends to 1 / noise everywhere and stops favouring the centre."""
        model, step = problem.model, len(problem.allowed) // 1000 + 1
        noise = np.broadcast_to(model.sensor_noise + model.nugget, problem.allowed.shape)[::step]
        flat = np.asarray(covariance.precision.diagonal)[covariance.layout.cells[::step]] * noise
        if len(problem.allowed) < 100 or np.mean(flat > 0.8) < 0.9:
            return ()
        return (
            "On sites this dense MI has become entropy, which favours edges. For the least error, "
            "use the variance criterion, refined.",
        )

    def start(self, slots: int) -> Any:
        return self.matrix.start(slots), self.precision.start(slots)

    def merits(self, state: Any, part: Part) -> Array:
        return self.matrix.left(state[0], part) * self.precision.left(state[1], part)

    def gain(self, merit: Array) -> Array:
        return jnp.log(merit) / 2

    def add(self, state: Any, slot: Slot, cell: Cell, live: Live) -> tuple[Any, Array]:
        s, in_s = self.matrix.add(state[0], slot, cell, live)
        p, in_p = self.precision.add(state[1], slot, cell, live)
        return (s, p), self.gain(in_s.pivot * in_p.pivot)

    def release(self, state: Any, slot: Slot) -> Any:
        return self.matrix.release(state[0], slot)[0], self.precision.release(state[1], slot)[0]

    def relaxations(self, state: Any, cells: Array) -> list[Relaxation]:
        """Hadamard's inequality on either determinant leaves a monotone submodular function."""
        sides = zip(
            (self.matrix, self.precision), state, (self.ceiling, self.matrix.diagonal), strict=True
        )
        return [
            Relaxation(
                (kept.logdet + jnp.log(other.at[cells].get(mode="fill", fill_value=1)).sum()) / 2,
                matrix.left(kept, Part(rough=True)) * other,
            )
            for matrix, kept, other in sides
            if isinstance(kept, Eliminated)
        ]
