"""Snapshots or a smooth kernel: a thin factor, inverted by Woodbury's identity in O(n r^2)."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float

from ...runtime.compiled import jit
from ...runtime.loops import sum_of_squares
from ..models.model import Model
from .covariance import Covariance, Need, Offer, shifted
from .elimination import Shifted
from .layout import Layout, listed
from .structure import Cell, Eliminated, Structure

BYTES = 32  # for each entry of the factor


class LowRank(Structure):
    """`sign * factor.T @ factor`. A column is kept as its r coefficients."""

    factor: Float[Array, "r n"]
    sign: Float[ArrayLike, ""]

    def diagonal(self) -> Array:
        return sum_of_squares(self.factor) * self.sign

    def column(self, cell: Cell) -> Array:
        return self.factor[:, cell]

    def entries(self, columns: Array, cell: Cell) -> Array:
        return self.sign * columns @ self.column(cell)

    def expand(self, mixed: Array) -> Array:
        return (self.sign * mixed) @ self.factor

    def block(self, cells: Array) -> Array:
        columns = self.factor[:, cells]
        return self.sign * columns.T @ columns

    def times(self, state: Eliminated, weights: Array, vector: Array) -> tuple[Array, Array]:
        product = self.expand(self.factor @ vector)
        return product, product[state.cells]

    def row_squares(self, quadrature: Array) -> Array:
        return jnp.einsum("rn,rn->n", inner(self.factor, quadrature) @ self.factor, self.factor)


class LowRankCovariance(Covariance):
    name = "lowrank"
    structure: LowRank

    def invert(self) -> Shifted:
        return shifted(LowRank(_woodbury(self.structure.factor, self.shift), -1.0), 1 / self.shift)

    def spectrum(self, share: np.ndarray) -> np.ndarray:
        return np.linalg.eigvalsh(inner(self.structure.factor, self.layout.lay(share)))


def offer(
    model: Model, need: Need, rank: int, factor: Callable[[Layout], Array | None], quick: bool
) -> Offer:
    """`factor` gives one of at most `rank` rows on a layout's cells, if there is one."""
    n = len(model.support)

    def build() -> LowRankCovariance | None:
        found = factor(layout := listed(np.arange(n), n))
        return (
            None if found is None else LowRankCovariance(model, need, layout, LowRank(found, 1.0))
        )

    remedy = "use fewer times or sites, or with a kernel the local solver"
    return Offer("lowrank", quick, BYTES * n * rank, lambda _: remedy, build)


@jit
def inner(factor: Float[Array, "r n"], weights: Float[Array, " n"]) -> Float[Array, "r r"]:
    return (factor * weights[None]) @ factor.T


@jit
def _woodbury(factor: Float[Array, "r n"], shift: Float[Array, " n"]) -> Float[Array, "r n"]:
    """(D + F'F)^-1 = D^-1 - G'G, where G = L^-1 F D^-1 and L L' = I + F D^-1 F'."""
    scaled = factor / shift[None]
    lower = jnp.linalg.cholesky(jnp.eye(len(factor)) + scaled @ factor.T)
    # Solving from the right on the transpose is LAPACK's own layout, and saves two copies.
    return lax.linalg.triangular_solve(lower, scaled.T, lower=True, transpose_a=True).T
