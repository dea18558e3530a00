"""The lowrank solver: a factor of r rows, inverted by Woodbury's identity in O(n r^2)."""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float

from ...runtime.compiled import jit
from ...runtime.loops import sum_of_squares
from .covariance import Covariance, shifted
from .elimination import Shifted
from .structure import Cell, Eliminated, Structure

ENTRY_BYTES = 32  # The solver's peak memory, for each entry of the factor.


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
        return jnp.einsum(
            "rn,rn->n", weighted_gram(self.factor, quadrature) @ self.factor, self.factor
        )


class LowRankCovariance(Covariance):
    """A sample covariance, or a smooth kernel, plus noise."""

    name = "lowrank"
    structure: LowRank

    def invert(self) -> Shifted:
        return shifted(LowRank(_woodbury(self.structure.factor, self.shift), -1.0), 1 / self.shift)

    def spectrum(self, site_weights: np.ndarray) -> np.ndarray:
        return np.linalg.eigvalsh(
            weighted_gram(self.structure.factor, self.layout.to_cells(site_weights))
        )


@jit
def weighted_gram(factor: Float[Array, "r n"], weights: Float[Array, " n"]) -> Float[Array, "r r"]:
    """Return `factor @ diag(weights) @ factor.T`."""
    return (factor * weights[None]) @ factor.T


@jit
def _woodbury(factor: Float[Array, "r n"], shift: Float[Array, " n"]) -> Float[Array, "r n"]:
    """Return G = L^-1 F D^-1, for L L' = I + F D^-1 F'. Then (D + F'F)^-1 = D^-1 - G'G."""
    scaled = factor / shift[None]
    lower = jnp.linalg.cholesky(jnp.eye(len(factor)) + scaled @ factor.T)
    # Solving from the right on the transpose is LAPACK's own layout, and saves two copies.
    return lax.linalg.triangular_solve(lower, scaled.T, lower=True, transpose_a=True).T
