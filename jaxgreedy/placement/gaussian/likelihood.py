"""The likelihood of a record with gaps, and its slope in the covariance.

One factorisation of the whole covariance S serves every time. With P its inverse, a time that
misses the sites m has logdet S + logdet P[m,m] for its own determinant, so it costs only |m|^3.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

BLOCK = 256  # sites, where a record is too large to take whole
_WHOLE, _SPLIT = 2e9, 6e8  # the work allowed for one evaluation: matrices' sizes cubed
_OVERHEAD = 2e5  # of a pattern of gaps, in the same unit


class Pattern(NamedTuple):
    """The times that share their gaps."""

    times: int
    rows: slice  # of the block's data
    sites: np.ndarray  # those missing, or those seen if they are fewer
    missing: bool


class Block:
    """Some sites and their record."""

    def __init__(self, sites: np.ndarray, anomalies: np.ndarray) -> None:
        self.sites, self.readings = sites, np.count_nonzero(~np.isnan(anomalies))
        self.patterns: list[Pattern] = []
        data, start = [], 0
        gaps, kind = gap_patterns(anomalies)
        runs = np.split(np.argsort(kind, kind="stable"), np.bincount(kind).cumsum()[:-1])
        for missing, times in zip(gaps, runs, strict=True):
            rows = np.nan_to_num(anomalies[times])
            if len(rows) > len(sites):  # only the sum of their outer squares matters
                rows = np.asarray(np.linalg.qr(rows, "r"))
            few = 2 * missing.sum() < len(sites)
            span = slice(start, start := start + len(rows))
            self.patterns.append(Pattern(len(times), span, np.flatnonzero(missing == few), few))
            data.append(rows)
        self.data = np.concatenate(data)

    def loss(self, matrix: np.ndarray) -> tuple[float, np.ndarray]:
        """Twice the negative log likelihood, less a constant, and its slope in each entry."""
        precision, logdet = _inverse(matrix)
        solved, filled = blas.dgemm(1, self.data, precision), self.data.copy()
        guessed, slope, own = np.zeros_like(matrix), np.zeros_like(matrix), np.zeros_like(filled)
        loss = 0.0
        for times, rows, sites, missing in self.patterns:
            part, some = (sites[:, None], sites), (rows, sites)
            inverse, more = _inverse((precision if missing else matrix)[part])
            loss += times * (more + missing * logdet)
            if missing:  # the gaps take their expected values, as in the EM algorithm
                filled[some] = -solved[some] @ inverse
                guessed[part] += times * inverse
            else:
                own[some], filled[rows] = self.data[some] @ inverse, 0
                slope[part] += times * inverse
        weights = blas.dgemm(1, filled, precision) + own
        slope += sum(p.times for p in self.patterns if p.missing) * precision
        if guessed.any():
            slope -= blas.dgemm(1, blas.dgemm(1, precision, guessed), precision)
        slope -= blas.dgemm(1, weights, weights, trans_a=True)
        return loss + (self.data * weights).sum(), slope


def _inverse(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """The inverse of a positive definite matrix, and the logarithm of its determinant."""
    if not len(matrix):
        return matrix, 0.0
    factor, failed = lapack.dpotrf(matrix)
    if failed:
        raise np.linalg.LinAlgError("not positive definite")
    upper = lapack.dpotri(factor)[0]
    inverse = upper + upper.T
    inverse.flat[:: len(matrix) + 1] /= 2
    return inverse, 2 * np.log(factor.diagonal()).sum()


def gap_patterns(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different rows of gaps, and which of them each time has."""
    gaps = np.isnan(values)
    packed = np.ascontiguousarray(np.packbits(np.pad(gaps, ((0, 0), (0, 1))), axis=1))
    _, first, kind = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    return gaps[first], kind


def blocks(points: np.ndarray, anomalies: np.ndarray) -> list[Block]:
    """The whole record if that is quick enough, else a sample that takes no notice of the gaps."""
    random, n = np.random.default_rng(0), points.shape[1]
    if n <= BLOCK or (n**3 <= _SPLIT and n**3 + _work(anomalies) <= _WHOLE):
        groups, allowed = [np.arange(n)], _WHOLE
    else:
        # Near neighbours tell the noise and short lengths, and thinned ones the long lengths.
        count = min(int(_SPLIT / BLOCK**3), 4 * n // BLOCK)
        groups, allowed = [], _WHOLE / count
        for size in np.geomspace(BLOCK, n * n / BLOCK, count).clip(max=n).astype(int):
            pool = random.permutation(n)[:size]
            distance = ((points[:, pool] - points[:, pool[:1]]) ** 2).sum(axis=0)
            groups.append(pool[np.argpartition(distance, BLOCK - 1)[:BLOCK]])

    found = []
    for group in groups:
        values = anomalies[:, group]
        if (stride := _work(values) / allowed) > 1:
            # One time at random from each run of `stride`, scaled to the whole record's size.
            runs = np.arange(max(int(len(values) / stride), 1))
            times = ((runs + random.random(len(runs))) * len(values) / len(runs)).astype(int)
            if (size := np.nansum(values[times] ** 2)) > 0:
                size /= np.count_nonzero(~np.isnan(values[times]))
                values = values[times] * np.sqrt(np.nanmean(values**2) / size)
        found.append(Block(group, values))
    return found


def _work(values: np.ndarray) -> float:
    missing = gap_patterns(values)[0].sum(axis=1).astype(float)
    return float((np.minimum(missing, values.shape[1] - missing) ** 3 + _OVERHEAD).sum())
