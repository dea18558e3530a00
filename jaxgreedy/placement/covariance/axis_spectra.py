"""The eigenvectors of the RBF kernel on one axis of a grid, measured in the kernel's length."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from ...runtime.compiled import rounded
from ...runtime.threads import single_threaded_blas

_EPS = np.finfo(float).eps
_DROPPED_NATS = 1e-12  # The most by which the dropped eigenvectors move a gain.
_QUADRATURE_STEP = 0.25  # Lengths. At this step, a sum integrates a Gaussian to rounding.
_LONG_AXIS = 200  # On a shorter one, limiting BLAS's threads takes longer than it saves.
_THIN_RANK = 500  # Above it, a second thread pays.


class AxisSpectrum(NamedTuple):
    """The kernel on one axis, padded with zeros.

    Attributes:
        values: the eigenvalues that are above rounding, the largest first.
        basis: their eigenvectors.
        node_basis: the rows of `basis` at the nodes.
        interpolation: a matrix that takes values at the nodes to those at every row, or None if
            every row is a node.
    """

    values: np.ndarray
    basis: np.ndarray
    node_basis: np.ndarray
    interpolation: np.ndarray | None


def diagonalise(
    axis: np.ndarray, size: int, least_rank: int, noise: float, fine: bool
) -> AxisSpectrum:
    """Diagonalise the kernel on an axis.

    Args:
        axis: the coordinates, in lengths.
        size: the rows to pad to.
        least_rank: the fewest columns to pad to.
        noise: the noise, as a share of the kernel's variance.
        fine: whether to look for nodes, which repays only on a large grid.
    """
    # On a thin factor BLAS's threads mostly wait for each other, and then take cores from the loop.
    thin = len(axis) > _LONG_AXIS and expected_rank(axis) < _THIN_RANK
    with single_threaded_blas(thin):
        values, basis = _eigenpairs(axis, np.clip(_DROPPED_NATS * noise, 4 * _EPS, _DROPPED_NATS))
    width = min(rounded(len(values), least_rank, steps=4), size)
    values, basis = np.pad(values, (0, width - len(values))), _padded(basis, size, width)
    if not fine or 2.5 * expected_rank(axis) > len(axis):  # Most rows would be nodes.
        return AxisSpectrum(values, basis, basis, None)
    with single_threaded_blas(thin):
        nodes, interpolation = _nodes(axis, noise)
    count = rounded(len(nodes), 16, steps=8)
    node_basis = _padded(basis[nodes], count, width)
    return AxisSpectrum(values, basis, node_basis, _padded(interpolation, count, size))


def expected_rank(axis: np.ndarray) -> int:
    """Estimate how many eigenvalues are kept. The j-th is near exp(-(pi j / extent)^2 / 2)."""
    return min(len(axis), int(2.8 * np.ptp(axis)) + 12)


def _gaussians(axis: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return a row for each centre. The cap keeps the tails clear of slow subnormal numbers."""
    return np.exp(-np.minimum(np.subtract.outer(centres, axis) ** 2, 400) / 2)


def _eigenpairs(axis: np.ndarray, cutoff: float) -> tuple[np.ndarray, np.ndarray]:
    if len(axis) > 3 * expected_rank(axis):
        # A Gaussian is the convolution of two that are narrower by the root of 2, and a sum over
        # their centres gives that integral. So the matrix has a thin factor.
        centres = np.arange(axis.min() - 4.5, axis.max() + 4.6, _QUADRATURE_STEP)
        scale = (_QUADRATURE_STEP * (2 / np.pi) ** 0.5) ** 0.5
        factor = _gaussians(axis * 2**0.5, centres * 2**0.5) * scale
        vectors, singular, _ = linalg.svd(factor.T, full_matrices=False)
        values = singular**2
    else:
        values, vectors = linalg.eigh(_gaussians(axis, axis), driver="evd")
        values, vectors = values[::-1], vectors[:, ::-1]
    keep = values > cutoff * values[0]
    return values[keep], vectors[:, keep]


def _nodes(axis: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Return rows whose values give those of any product of two columns, and the matrix that does.

    This is an interpolative decomposition. The product of two Gaussians is one that is narrower by
    the root of 2. With little noise they cancel and leave finer detail, so these are narrower yet.
    """
    narrowing = np.sqrt(2 + np.log(1 + 1 / noise) / 8)
    centres = np.arange(axis.min() * narrowing - 1, axis.max() * narrowing + 1, _QUADRATURE_STEP)
    upper, order = linalg.qr(_gaussians(axis * narrowing, centres), mode="r", pivoting=True)
    count = np.count_nonzero(abs(upper.diagonal()) > 20 * _EPS * abs(upper[0, 0]))
    interpolation = np.empty((count, len(axis)))
    interpolation[:, order] = linalg.solve_triangular(upper[:count, :count], upper[:count])
    return order[:count], interpolation


def _padded(matrix: np.ndarray, rows: int, columns: int) -> np.ndarray:
    return np.pad(matrix, ((0, rows - len(matrix)), (0, columns - matrix.shape[1])))
