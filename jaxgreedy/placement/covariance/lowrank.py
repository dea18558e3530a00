"""Snapshots or a smooth kernel: a thin factor, inverted by Woodbury's identity in O(n r^2)."""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from .elimination import Shifted, Site, Structure


class Lowrank(Structure):
    """`sign * factor.T @ factor`. A column is kept as its r coefficients."""

    factor: Float[Array, "r n"]
    sign: float

    def diagonal(self) -> Array:
        return self.sign * column_squares(self.factor)

    def column(self, site: Site) -> Array:
        return self.factor[:, site]

    def combine(self, columns: Array, weights: Array) -> Array:
        return (self.sign * weights @ columns) @ self.factor

    def entries(self, columns: Array, site: Site) -> Array:
        return self.sign * columns @ self.column(site)

    def times(self, vector: Array) -> Array:
        return (self.sign * (self.factor @ vector)) @ self.factor

    def row_squares(self, share: Array) -> Array:
        inner = (self.factor * share[None]) @ self.factor.T
        return jnp.einsum("rn,rn->n", inner @ self.factor, self.factor)

    def spectrum(self) -> Array:
        return self.sign * jnp.linalg.eigvalsh(self.factor @ self.factor.T)


def column_squares(factor: Float[Array, "r n"]) -> Float[Array, " n"]:
    """Row by row: XLA's own sum over the first axis copies the matrix, at ten times the cost."""
    zero = jnp.zeros(factor.shape[1])
    return lax.scan(lambda total, row: (total + row**2, None), zero, factor, unroll=8)[0]


@jax.jit
def invert(factor: Float[Array, "r n"], shift: Float[Array, "#n"]) -> Shifted:
    """(D + F'F)^-1 = D^-1 - G'G, where G = L^-1 F D^-1 and L L' = I + F D^-1 F'."""
    scaled = factor / shift[None]
    inner = jnp.linalg.cholesky(jnp.eye(len(factor)) + scaled @ factor.T)
    # Solving from the right on the transpose is LAPACK's own layout, and saves two copies.
    solved = lax.linalg.triangular_solve(inner, scaled.T, lower=True, transpose_a=True)
    return Shifted(Lowrank(solved.T, -1.0), 1 / shift)
