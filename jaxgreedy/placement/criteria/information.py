"""Mutual information: Algorithm 1 of Krause, Singh and Guestrin (2008)."""

from dataclasses import replace

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ..bounds.prefix import Relaxation
from ..bounds.working_set import Determinant
from ..covariance.covariance import Covariance
from ..covariance.elimination import Eliminable, Live, Shifted
from ..covariance.posterior import diagonal_given
from ..covariance.structure import Cell, Eliminated, Part, Slot
from ..covariance.traced import Traced
from ..problem import Problem
from .criterion import Criterion, State, prepared


class MutualInformation(Criterion):
    """gain(y | A) = 1/2 log(s[y] p[y]).

    s[y] is the variance of y given A, and 1 / p[y] its variance given all else. They are the
    diagonals of the covariance S and of its inverse P, once A is eliminated from each. So the state
    is two incremental Cholesky factorisations that share their pivots.
    """

    name, quantity, unit = "mi", "Mutual information", "nats"
    uses = "inverse"
    diminishing = True

    precision: Eliminable = prepared()
    ceiling: Float[Array, " n"] = prepared()  # The diagonal of P, or an upper bound on it.

    def prepare(self, covariance: Covariance, problem: Problem) -> Criterion:
        precision, ceiling = covariance.precision, covariance.precision_ceiling
        return replace(self, matrix=covariance.matrix, precision=precision, ceiling=ceiling)

    def prepare_traced(self, covariance: Traced, site_weights: Array) -> Criterion:
        """Do as `prepare` does, inside a kernel."""
        matrix, precision = covariance.matrix, covariance.precision
        return replace(self, matrix=matrix, precision=precision, ceiling=precision.diagonal)

    def start(self, slots: int) -> State:
        return self.matrix.start(slots), self.precision.start(slots)

    def merits(self, state: State, part: Part) -> Array:
        s, p = state
        return self.matrix.left(s, part) * self.precision.left(p, part)

    def gain(self, merit: Array) -> Array:
        return jnp.log(merit) / 2

    def add(self, state: State, slot: Slot, cell: Cell, live: Live) -> tuple[State, Array]:
        s, change_in_s = self.matrix.add(state[0], slot, cell, live)
        p, change_in_p = self.precision.add(state[1], slot, cell, live)
        return (s, p), self.gain(change_in_s.pivot * change_in_p.pivot)

    def release(self, state: State, slot: Slot) -> State:
        s, p = state
        return self.matrix.release(s, slot)[0], self.precision.release(p, slot)[0]

    # The rest is optional.

    def gains(self, covariance: Covariance, problem: Problem, rows: np.ndarray) -> np.ndarray:
        return np.log(covariance.pivots(rows) * covariance.precision_pivots(rows)) / 2

    def relaxations(self, state: State, cells: Array) -> list[Relaxation]:
        """Hadamard's inequality on either determinant leaves a monotone submodular function."""

        def keeping(matrix: Eliminable, kept: Eliminated, other_diagonal: Array) -> Relaxation:
            bounded = jnp.log(other_diagonal.at[cells].get(mode="fill", fill_value=1)).sum()
            merits = matrix.left(kept, Part(rough=True)) * other_diagonal
            return Relaxation((kept.logdet + bounded) / 2, merits)

        s, p = state
        relaxations = [keeping(self.matrix, s, self.ceiling)]
        if isinstance(p, Eliminated):  # The local solver does not know P's determinant.
            relaxations.append(keeping(self.precision, p, self.matrix.diagonal))
        return relaxations

    def determinant(self, covariance: Covariance, problem: Problem) -> Determinant:
        existing = problem.existing
        if not covariance.exact_inverse:
            logs = np.log(covariance.layout.to_rows(covariance.precision_ceiling))
            base = np.log(covariance.pivots(existing)).sum() + logs[existing].sum()
            return Determinant(float(base) / 2, logs)
        precision = covariance.precision
        assert isinstance(precision, Shifted)
        logs = np.log(np.where(problem.allowed, diagonal_given(covariance, precision, existing), 1))
        return Determinant(float(self.gains(covariance, problem, existing).sum()), logs, precision)

    def offset(self, covariance: Covariance, problem: Problem) -> float:
        return 0.0


def has_become_entropy(covariance: Covariance) -> bool:
    """Tell whether p is near 1 / noise at nine sites in ten, as it is on a fine mesh.

    MI then stops favouring the centre. About a thousand sites are looked at.
    """
    model, n = covariance.model, covariance.layout.count
    some = slice(None, None, n // 1000 + 1)
    noise = np.broadcast_to(model.sensor_noise + model.nugget, n)[some]
    precisions = np.asarray(covariance.precision.diagonal)[covariance.layout.cells[some]]
    return bool(is_like_entropy(precisions * noise, np.ones(len(noise), bool)))


def is_like_entropy(shares: np.ndarray | Array, real: np.ndarray | Array) -> np.bool_ | Array:
    """Tell the same from p times the noise at some cells, of which the `real` ones are sites."""
    return (real.sum() >= 100) & (10 * (real & (shares > 0.8)).sum() >= 9 * real.sum())
