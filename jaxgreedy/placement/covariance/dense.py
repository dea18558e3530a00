"""Any matrix that fits: a Cholesky factor and that triangle's inverse, 2n^3/3 operations in all."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from .elimination import Shifted, Site, Structure
from .lowrank import Lowrank

_LEAF = 1024


class Dense(Structure):
    matrix: Float[Array, "n n"]

    def diagonal(self) -> Array:
        return self.matrix.diagonal()

    def column(self, site: Site) -> Array:
        return self.matrix[site]

    def times(self, vector: Array) -> Array:
        return self.matrix @ vector

    def row_squares(self, share: Array) -> Array:
        return self.matrix**2 @ share

    def spectrum(self) -> Array | None:
        return jnp.linalg.eigvalsh(self.matrix) if len(self.matrix) <= 2500 else None


@jax.jit(static_argnames="whole")
def invert(matrix: Float[Array, "n n"], shift: Float[Array, "#n"], whole: bool = True) -> Shifted:
    """The inverse of `matrix + diag(shift)`, which is NaN unless that is positive definite.

    Unless `whole`, it stays a product of two triangles, and each column costs a pass over one.
    """
    n = len(matrix)
    shifted = matrix + jnp.diag(jnp.broadcast_to(shift, (n,)))
    # LAPACK stores columns. Handing it the transpose, which is the same matrix, saves a copy.
    root = _invert_triangle(lax.linalg.cholesky(shifted.T, symmetrize_input=False))
    return Shifted(Dense(root.T @ root) if whole else Lowrank(root, 1.0), jnp.zeros(1))


def _invert_triangle(lower: Float[Array, "n n"]) -> Float[Array, "n n"]:
    """By halves, in n^3/3 operations. JAX has no `trtri`, and solving for the identity takes n^3."""
    n, half = len(lower), len(lower) // 2
    solve = partial(lax.linalg.triangular_solve, lower=True)
    if n <= _LEAF:
        return solve(lower, jnp.eye(n), left_side=True)
    top, corner, bottom = lower[:half, :half], lower[half:, :half], lower[half:, half:]
    corner = solve(bottom, solve(top, -corner, left_side=False), left_side=True)
    return jnp.block(
        [[_invert_triangle(top), jnp.zeros_like(corner.T)], [corner, _invert_triangle(bottom)]]
    )
