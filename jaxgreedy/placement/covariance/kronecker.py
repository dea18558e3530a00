"""An RBF kernel on a full grid: a product over the axes, so each is diagonalised on its own.

An axis keeps the eigenvectors that are above rounding. A step is then one thin matrix product an
axis, and memory is O(n + k^2).
"""

from collections.abc import Sequence
from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ..models.kernels import RBF
from .elimination import Shifted, Site, Structure
from .pivoted import pivoted_cholesky

_SHORT_AXIS = 1200  # up to here a full eigendecomposition is quicker than compiling another way


class Kronecker(Structure):
    """Q diag(values) Q', where Q is the Kronecker product of orthonormal bases.

    A column is kept as one row of each basis.
    """

    bases: tuple[Float[Array, "m r"], ...]
    values: Float[Array, "*r"]

    def diagonal(self) -> Array:
        return _expand(self.values, [basis**2 for basis in self.bases])

    def column(self, site: Site) -> tuple[Array, ...]:
        cell = jnp.unravel_index(site, tuple(map(len, self.bases)))
        return tuple(basis[i] for basis, i in zip(self.bases, cell, strict=True))

    def combine(self, columns: Sequence[Array], weights: Array) -> Array:
        core = _rows_product([weights[:, None], *columns[:-1]]).T @ columns[-1]
        return _expand(self.values * core.reshape(self.values.shape), self.bases)

    def entries(self, columns: Sequence[Array], site: Site) -> Array:
        *rest, last = (a * b[None] for a, b in zip(columns, self.column(site), strict=True))
        values = self.values.reshape(-1, last.shape[1])
        return jnp.sum(_rows_product([jnp.ones_like(last[:, :1]), *rest]) @ values * last, axis=1)

    def times(self, vector: Array) -> Array:
        field = vector.reshape(tuple(map(len, self.bases)))
        core = _expand(field, [basis.T for basis in self.bases])
        return _expand(self.values * core.reshape(self.values.shape), self.bases)

    def row_squares(self, share: Array) -> Array:
        """For equal shares, as a full grid's are."""
        return Kronecker(self.bases, self.values**2).diagonal() * share

    def spectrum(self) -> Array:
        return self.values.ravel()


def _expand(core: Array, bases: Sequence[Array]) -> Array:
    """Multiply each axis of `core` by its basis. Last axis first: nothing large is transposed."""
    core = core @ bases[-1].T
    for axis in reversed(range(len(bases) - 1)):
        before = core.shape[:axis]
        core = core.reshape(*before, core.shape[axis], -1)
        core = jnp.broadcast_to(bases[axis], (*before, *bases[axis].shape)) @ core
    return core.ravel()


def _rows_product(matrices: Sequence[Array]) -> Array:
    """The Kronecker product of the matrices, row by row."""
    return reduce(lambda a, b: (a[:, :, None] * b[:, None, :]).reshape(len(a), -1), matrices)


def diagonalise(kernel: RBF, noise: float, axes: Sequence[np.ndarray]) -> Kronecker:
    lengths = np.broadcast_to(kernel.length, len(axes))
    scaled = [(axis - axis[0]) / length for axis, length in zip(axes, lengths, strict=True)]
    known = {axis.tobytes(): axis for axis in scaled}  # square grids repeat an axis
    # What is dropped is rounding, or moves no gain by more than about 1e-12 nats.
    cutoff = np.clip(1e-12 * noise / kernel.variance, 4 * np.finfo(float).eps, 1e-12)
    solved = {name: _eigenpairs(axis, cutoff) for name, axis in known.items()}
    values, bases = zip(*(solved[axis.tobytes()] for axis in scaled), strict=True)
    return jax.device_put(Kronecker(bases, kernel.variance * reduce(np.multiply.outer, values)))


def rank(axis: np.ndarray, length: float) -> int:
    """About how many eigenvectors an axis keeps: exp(-(pi j length / extent)^2 / 2) decays."""
    return min(len(axis), int(2.8 * np.ptp(axis) / length) + 12)


def _eigenpairs(axis: np.ndarray, cutoff: float) -> tuple[np.ndarray, np.ndarray]:
    thin = None
    if len(axis) > _SHORT_AXIS and 3 * rank(axis, 1.0) < len(axis):
        thin = pivoted_cholesky(RBF(), axis[None], limit=len(axis) // 2)
    if thin is None:
        values, vectors = np.linalg.eigh(np.exp(-(np.subtract.outer(axis, axis) ** 2) / 2))
    else:
        vectors, singular, _ = np.linalg.svd(np.asarray(thin).T, full_matrices=False)
        values = singular**2
    keep = values > cutoff * values.max()
    return values[keep], np.ascontiguousarray(vectors[:, keep])


def invert(matrix: Kronecker, noise: float) -> Shifted:
    """The inverse of `matrix + noise I`, which is 1 / noise along every dropped eigenvector."""
    values = np.asarray(matrix.values)
    if all(basis.shape[0] == basis.shape[1] for basis in matrix.bases):
        values, shift = 1 / (values + noise), 0.0
    else:
        values, shift = -values / (noise * (values + noise)), 1 / noise
    return Shifted(
        Kronecker(matrix.bases, jax.device_put(values)), jax.device_put(np.array([shift]))
    )
