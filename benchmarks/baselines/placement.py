"""Greedy mutual information on the CPU: as published, lazily, and on LAPACK."""

import heapq

import numpy as np
from scipy.linalg import blas, cho_factor, cho_solve, lapack
from scipy.spatial.distance import cdist


def rbf_covariance(points: np.ndarray, length: float, noise: float) -> np.ndarray:
    matrix = cdist(points, points, "sqeuclidean")
    matrix *= -0.5 / length**2
    np.exp(matrix, out=matrix)
    matrix.flat[:: len(matrix) + 1] += noise
    return matrix


def _variance(matrix: np.ndarray, y: int, given: list[int]) -> float:
    cross = matrix[given, y]
    return matrix[y, y] - cross @ cho_solve(cho_factor(matrix[np.ix_(given, given)]), cross)


def _ratio(matrix: np.ndarray, y: int, chosen: list[int]) -> float:
    rest = [z for z in range(len(matrix)) if z != y and z not in chosen]
    return _variance(matrix, y, chosen) / _variance(matrix, y, rest)


def published(matrix: np.ndarray, k: int) -> list[int]:
    """Algorithm 1 of Krause et al. (2008), in O(k n^4)."""
    chosen: list[int] = []
    for _ in range(k):
        free = (y for y in range(len(matrix)) if y not in chosen)
        chosen.append(max(free, key=lambda y: _ratio(matrix, y, chosen)))
    return chosen


def lazy(matrix: np.ndarray, k: int) -> list[int]:
    """The same, computing a gain again only when its stale value leads the queue."""
    chosen: list[int] = []
    queue = [(-np.inf, y, -1) for y in range(len(matrix))]
    while len(chosen) < k:
        _, y, when = heapq.heappop(queue)
        if when == len(chosen):
            chosen.append(y)
        else:
            heapq.heappush(queue, (-_ratio(matrix, y, chosen), y, len(chosen)))
    return chosen


def on_lapack(matrix: np.ndarray, k: int) -> tuple[list[int], float]:
    """`potrf`, `trtri` and two incremental Cholesky factorisations. Returns the picks and MI."""
    factor = lapack.dpotrf(matrix.T, lower=True)[0]
    root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    diagonals = [matrix.diagonal().copy(), np.einsum("ij,ij->j", root, root)]
    factors = np.zeros((2, k, len(matrix)))
    chosen, value = [], 0.0
    for t in range(k):
        ratios = diagonals[0] * diagonals[1]
        ratios[chosen] = -1
        y = int(ratios.argmax())
        chosen.append(y)
        value += np.log(ratios[y]) / 2
        columns = matrix[y], blas.dtrmv(root, root[:, y], lower=True, trans=1)
        for diagonal, rows, column in zip(diagonals, factors, columns, strict=True):
            rows[t] = (column - rows[:t, y] @ rows[:t]) / np.sqrt(diagonal[y])
            diagonal -= rows[t] ** 2
    return chosen, value
