"""The dense solver: a Cholesky factor and that triangle's inverse, in 2n^3/3 operations."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float
from scipy.linalg import eigvalsh, lapack

from ...progress import progress
from ...runtime import backend
from ...runtime.compiled import jit
from ..gaussian.kernels import Pairwise
from ..sites.lookup import ABSENT
from .covariance import Covariance, shifted
from .elimination import Shifted
from .layout import Layout
from .lowrank import LowRank
from .structure import Cell, Eliminated, Structure

_SMALL = 1500  # Sites, up to which operations cost less than the calls that would save some.
_SPECTRUM_SITES = 2500  # Up to here, all the eigenvalues take under a second.


class Stored(Structure):
    """A matrix that is held whole."""

    matrix: Float[Array, "n n"]

    def diagonal(self) -> Array:
        return self.matrix.diagonal()

    def column(self, cell: Cell) -> Array:
        return self.matrix[cell]

    def times(self, state: Eliminated, weights: Array, vector: Array) -> tuple[Array, Array]:
        product = self.matrix @ vector
        return product, product[state.cells]

    def row_squares(self, quadrature: Array) -> Array:
        return self.matrix**2 @ quadrature


class Dense(Covariance):
    """Any covariance that fits in memory."""

    name = "dense"
    structure: Stored

    def invert(self) -> Shifted:
        """Return P = W'W, for the inverse Cholesky factor W. It is NaN unless S is definite."""
        n, matrix = self.layout.count, self.structure.matrix
        # A column of W'W costs one pass over memory, and the whole product about n / 30 of them.
        multiply_out = n <= _SMALL or n < 30 * self.need.sensors
        with progress(f"factorising {n:,} sites", None, slow=n > 5000):
            if backend.current().on_host:
                found = _invert_on_host(np.asarray(matrix), self.shift[:n], multiply_out)
                inverse = jax.device_put(found)
            else:
                inverse = inverse_factor(matrix, self.shift)
                inverse = gram(inverse) if multiply_out else inverse
        return shifted(Stored(inverse) if multiply_out else LowRank(inverse, 1.0), np.zeros(1))

    def floor(self) -> np.ndarray:
        """A bare matrix does not say how much of it is noise, so this is its least eigenvalue."""
        if (known := super().floor()).all():
            return known
        least = eigvalsh(self._unpadded() + np.diag(known), subset_by_index=(0, 0))[0]
        return np.full(self.layout.count, least * (1 - 1e-9))

    def spectrum(self, site_weights: np.ndarray) -> np.ndarray | None:
        if self.layout.count > _SPECTRUM_SITES:
            return None
        scales = np.sqrt(site_weights)
        return np.linalg.eigvalsh(self._unpadded() * np.outer(scales, scales))

    def _unpadded(self) -> np.ndarray:
        return np.asarray(self.structure.matrix)[: self.layout.count, : self.layout.count]


def of_matrix(matrix: np.ndarray | Array, layout: Layout) -> Array:
    """Return a matrix on a layout's cells, which keep its order."""
    if isinstance(matrix, jax.Array):
        return matrix
    return jax.device_put(_zero_padded(matrix, len(layout.rows)))


def of_kernel(kernel: Pairwise, features: np.ndarray, layout: Layout) -> Array:
    """Return a kernel's matrix on a layout's cells."""
    return kernel_matrix(kernel, layout.to_cells(features), layout.rows != ABSENT)


@jit
def kernel_matrix(kernel: Pairwise, points: Float[Array, "d n"], real: Bool[Array, " n"]) -> Array:
    """Return a kernel's matrix, with 0 in the rows and columns of padding."""
    return jnp.where(real[:, None] & real[None], kernel.matrix(points, points), 0)


@jit
def gram(factor: Float[Array, "r n"]) -> Float[Array, "n n"]:
    """Return `factor.T @ factor`."""
    return factor.T @ factor


@jit
def inverse_factor(matrix: Float[Array, "n n"], shift: Float[Array, "#n"]) -> Float[Array, "n n"]:
    """Return the inverse of the lower Cholesky factor of `matrix + diag(shift)`."""
    matrix = jnp.where(jnp.eye(len(matrix), dtype=bool), matrix + shift[None], matrix)
    return _invert_triangle(lax.linalg.cholesky(matrix.T, symmetrize_input=False))


def _invert_triangle(lower: Float[Array, "n n"]) -> Float[Array, "n n"]:
    """Invert by halves. To solve for a whole identity would be three times the work."""
    n, solve = len(lower), partial(lax.linalg.triangular_solve, lower=True)
    if n <= _SMALL:
        return solve(lower, jnp.eye(n), left_side=True)
    half = n // 2
    a, b, c = lower[:half, :half], lower[half:, :half], lower[half:, half:]
    corner = solve(c, solve(a, -b), left_side=True)
    return jnp.block([[_invert_triangle(a), jnp.zeros_like(b.T)], [corner, _invert_triangle(c)]])


def _invert_on_host(matrix: np.ndarray, shift: np.ndarray, multiply_out: bool) -> np.ndarray:
    """Return `inverse_factor`, or the whole inverse, working in place and without the padding.

    JAX lacks LAPACK's `trtri`, which halves the time on 9000 sites.
    """
    n = len(shift)
    work = backend.aligned((n, n))
    work[:] = matrix[:n, :n]
    work.flat[:: n + 1] += shift
    invert = lapack.dpotri if multiply_out else lapack.dtrtri
    if lapack.dpotrf(work.T, overwrite_a=True)[1] or invert(work.T, overwrite_c=True)[1]:
        work[:] = np.nan
    if multiply_out:
        work += np.tril(work, -1).T
    return _zero_padded(work, len(matrix))


def _zero_padded(matrix: np.ndarray, size: int) -> np.ndarray:
    if len(matrix) == size:
        return matrix
    larger = backend.aligned((size, size))
    larger[: len(matrix), : len(matrix)] = matrix
    return larger
