"""The RBF kernel on one axis of a grid, which is measured in the kernel's length."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from ...runtime.compiled import rounded

_EPS = np.finfo(float).eps


class Axis(NamedTuple):
    values: np.ndarray  # the eigenvalues that are above rounding, the largest first
    basis: np.ndarray  # their eigenvectors
    node_basis: np.ndarray  # the rows of `basis` at the nodes
    spread: np.ndarray | None  # values at the nodes, times this, give those at every row


def solve(axis: np.ndarray, size: int, least: int, noise: float, fine: bool) -> Axis:
    """Padded with zeros to `size` rows and `least` columns. `noise` is a share of the variance."""
    # What is dropped is rounding, or moves no gain by more than about 1e-12 nats.
    values, basis = _eigenpairs(axis, np.clip(1e-12 * noise, 4 * _EPS, 1e-12))
    width = min(rounded(len(values), least, steps=4), size)
    values, basis = np.pad(values, (0, width - len(values))), _padded(basis, size, width)
    if not fine or 2.5 * rank(axis) > len(axis):
        return Axis(values, basis, basis, None)
    nodes, spread = _nodes(axis, noise)
    count = rounded(len(nodes), 16, steps=8)
    return Axis(values, basis, _padded(basis[nodes], count, width), _padded(spread, count, size))


def rank(axis: np.ndarray) -> int:
    """About how many eigenvectors an axis keeps: exp(-(pi j / extent)^2 / 2) decays."""
    return min(len(axis), int(2.8 * np.ptp(axis)) + 12)


def _bells(axis: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.exp(-np.minimum(np.subtract.outer(centres, axis) ** 2, 400) / 2)


def _eigenpairs(axis: np.ndarray, cutoff: float) -> tuple[np.ndarray, np.ndarray]:
    if len(axis) > 3 * rank(axis):
        # A bell is the convolution of two that are narrower by the root of 2, and a sum over
        # centres a quarter apart gives that integral to rounding.
        centres = np.arange(axis.min() - 4.5, axis.max() + 4.6, 0.25)
        factor = _bells(axis * 2**0.5, centres * 2**0.5) * (0.25 * (2 / np.pi) ** 0.5) ** 0.5
        vectors, singular, _ = linalg.svd(factor.T, full_matrices=False)
        values = singular**2
    else:
        values, vectors = (x[..., ::-1] for x in linalg.eigh(_bells(axis, axis), driver="evd"))
    keep = values > cutoff * values[0]
    return values[keep], vectors[:, keep]


def _nodes(axis: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Rows whose values give those of any product of two columns, and the matrix that does so.

    The product of two bells is a bell that is narrower by the root of 2. With little noise, bells
    cancel and leave finer detail, so these are narrower still.
    """
    narrow = np.sqrt(2 + np.log(1 + 1 / noise) / 8)
    centres = np.arange(axis.min() * narrow - 1, axis.max() * narrow + 1, 0.25)
    upper, order = linalg.qr(_bells(axis * narrow, centres), mode="r", pivoting=True)
    count = np.count_nonzero(abs(upper.diagonal()) > 20 * _EPS * abs(upper[0, 0]))
    spread = np.empty((count, len(axis)))
    spread[:, order] = linalg.solve_triangular(upper[:count, :count], upper[:count])
    return order[:count], spread


def _padded(matrix: np.ndarray, rows: int, columns: int) -> np.ndarray:
    return np.pad(matrix, ((0, rows - len(matrix)), (0, columns - matrix.shape[1])))
