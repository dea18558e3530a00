"""Any matrix that fits: a Cholesky factor and that triangle's inverse, 2n^3/3 operations in all."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float
from scipy.linalg import lapack

from ... import runtime
from ...progress import progress
from .elimination import Shifted, Site, Structure
from .lowrank import Lowrank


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


def invert(matrix: Float[Array, "n n"], shift: Float[Array, "#n"], columns: int) -> Shifted:
    """The inverse of `matrix + diag(shift)`, of which so many columns will be asked for.

    It is NaN unless the sum is positive definite.
    """
    on_lapack = runtime.on_cpu() and len(matrix) > 1000
    with progress(f"factorising {len(matrix):,} sites", None, slow=len(matrix) > 5000):
        root = (_root_on_lapack if on_lapack else inverse_root)(matrix, shift)
    # A column of root.T @ root costs one pass over memory, and the whole product about n / 30.
    whole = len(matrix) < 30 * columns
    return Shifted(gram(root) if whole else Lowrank(root, 1.0), jax.device_put(np.zeros(1)))


@jax.jit
def gram(factor: Float[Array, "r n"]) -> Dense:
    return Dense(factor.T @ factor)


@jax.jit
def inverse_root(matrix: Float[Array, "n n"], shift: Float[Array, "#n"]) -> Float[Array, "n n"]:
    """The inverse of the lower Cholesky factor."""
    identity = jnp.eye(len(matrix))
    factor = lax.linalg.cholesky(matrix + identity * shift[None], symmetrize_input=False)
    return lax.linalg.triangular_solve(factor, identity, left_side=True, lower=True)


def _root_on_lapack(matrix: Array, shift: Array) -> Array:
    """The same in place, with `trtri`, which JAX lacks. On 9000 sites that halves the time."""
    spare = np.empty(matrix.size + 8)
    skip = -spare.ctypes.data % 64 // 8  # JAX adopts an aligned buffer without copying it
    root = spare[skip : skip + matrix.size].reshape(matrix.shape)
    root[:] = matrix
    root.flat[:: len(root) + 1] += np.asarray(shift)
    if lapack.dpotrf(root.T, overwrite_a=True)[1] or lapack.dtrtri(root.T, overwrite_c=True)[1]:
        root[:] = np.nan
    return jax.device_put(root)
