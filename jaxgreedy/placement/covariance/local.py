"""Any kernel on any sites: Krause's local kernels.

Columns of the covariance come straight from the kernel, so s is exact. For p[y], the precision of
y given every site not yet chosen, only the nearest such sites are used. Conditioning on fewer sites
can only lower a precision, so a value computed this way is a true lower bound.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from ...runtime import Pytree
from ..models.kernels import Kernel
from .elimination import Site, Structure


class OnTheFly(Structure):
    kernel: Kernel
    points: Float[Array, "d n"]

    def diagonal(self) -> Array:
        return jnp.full(self.points.shape[1], self.kernel.variance, float)

    def column(self, site: Site) -> Array:
        return self.kernel(self.points, self.points[:, site])

    def block(self, sites: Array) -> Array:
        return self.kernel.matrix(self.points[:, sites], self.points[:, sites])


def last_precision(
    kernel: Kernel, noise: float, points: Float[Array, "d m"], usable: Bool[Array, " m"]
) -> Float[Array, ""]:
    """One over the variance of the last point's reading, given those at the other usable points."""
    usable = usable.at[-1].set(True)
    matrix = jnp.where(usable[:, None] & usable[None], kernel.matrix(points, points), 0)
    matrix = matrix + noise * jnp.eye(len(usable))
    return lax.linalg.cholesky(matrix.T, symmetrize_input=False)[-1, -1] ** -2


class Revised(NamedTuple):
    diagonal: Float[Array, " n"]
    free: Bool[Array, " n"]


class LocalPrecision(Pytree):
    """Stands in for the eliminated inverse. A pick is felt only by its own neighbours."""

    kernel: Kernel
    noise: float
    points: Float[Array, "d n"]
    neighbours: Int[Array, "n m"]  # each row ends with its own site
    initial: Float[Array, " n"]

    def start(self, slots: int) -> Revised:
        return Revised(self.initial.copy(), jnp.ones(self.initial.shape, bool))

    def add(
        self, state: Revised, slot: Site, site: Site, live: Bool[Array, ""]
    ) -> tuple[Revised, None]:
        return self._revise(state.diagonal, state.free.at[site].set(state.free[site] & ~live), site)

    def release(self, state: Revised, slot: Site, site: Site) -> tuple[Revised, None]:
        return self._revise(state.diagonal, state.free.at[site].set(True), site)

    def _revise(self, diagonal: Array, free: Array, site: Site) -> tuple[Revised, None]:
        def precision(around: Array) -> Array:
            return last_precision(self.kernel, self.noise, self.points[:, around], free[around])

        near = self.neighbours[site]
        return Revised(
            diagonal.at[near].set(jax.vmap(precision)(self.neighbours[near])), free
        ), None
