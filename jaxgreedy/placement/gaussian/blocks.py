"""A record made ready for its likelihood: cut into blocks that are quick enough, and padded.

Work is counted as the sum of the cubes of the sizes of the matrices that one evaluation factorises.
"""

from typing import NamedTuple

import jax
import numpy as np

from ...runtime.compiled import rounded
from .likelihood import Patterns, Record, gap_patterns

# These four hold an evaluation to about a tenth of a second on one core, and were set by timing it.
BLOCK_SITES = 256  # The sites in a block, where a record is too large to take whole.
MOST_WORK = 2e9  # For all the blocks and their patterns of gaps.
MOST_WORK_WITHOUT_GAPS = 6e8  # For the blocks' own covariances.
PATTERN_OVERHEAD = 2e5  # The work that a pattern of gaps takes, however small it is.

_WORTH_A_LOOP = 1.5e8  # The work that one more size of pattern must save, to repay compiling it.


class Block(NamedTuple):
    """Some sites, by their columns in the whole record, and their (time, site) anomalies."""

    sites: np.ndarray
    anomalies: np.ndarray

    @property
    def work(self) -> float:
        """The work of one evaluation of its likelihood."""
        return len(self.sites) ** 3 + _work_of_gaps(self.anomalies)


def split_record(points: np.ndarray, anomalies: np.ndarray) -> list[Block]:
    """Return the whole record if that is quick enough, else a sample that ignores where gaps are.

    Args:
        points: a column for each site, in units in which all the axes count alike.
        anomalies: (time, site), with NaN for gaps.
    """
    random, n = np.random.default_rng(0), points.shape[1]
    quick = n**3 <= MOST_WORK_WITHOUT_GAPS and n**3 + _work_of_gaps(anomalies) <= MOST_WORK
    groups = [np.arange(n)] if n <= BLOCK_SITES or quick else _sample_sites(random, points)
    allowed = MOST_WORK / len(groups)
    return [Block(sites, _sample_times(random, anomalies[:, sites], allowed)) for sites in groups]


def _sample_sites(random: np.random.Generator, points: np.ndarray) -> list[np.ndarray]:
    """Take the nearest neighbours of a random site within pools of every size.

    Large pools tell of the noise and of short lengths, and small ones of long lengths.
    """
    n = points.shape[1]
    count = min(int(MOST_WORK_WITHOUT_GAPS / BLOCK_SITES**3), 4 * n // BLOCK_SITES)
    groups = []
    for size in np.geomspace(BLOCK_SITES, n * n / BLOCK_SITES, count).clip(max=n).astype(int):
        pool = random.permutation(n)[:size]
        distances = ((points[:, pool] - points[:, pool[:1]]) ** 2).sum(axis=0)
        groups.append(pool[np.argpartition(distances, BLOCK_SITES - 1)[:BLOCK_SITES]])
    return groups


def _sample_times(random: np.random.Generator, anomalies: np.ndarray, allowed: float) -> np.ndarray:
    """If the gaps take more work than is allowed, take one time at random from each run of times.

    The sample is scaled to the mean square of the whole record.
    """
    stride = _work_of_gaps(anomalies) / allowed
    if stride <= 1:
        return anomalies
    runs = max(int(len(anomalies) / stride), 1)
    times = (np.arange(runs) + random.random(runs)) * len(anomalies) / runs
    sample = anomalies[times.astype(int)]
    if not np.nansum(sample**2) > 0:
        return anomalies
    return sample * np.sqrt(np.nanmean(anomalies**2) / np.nanmean(sample**2))


def _work_of_gaps(anomalies: np.ndarray) -> float:
    missing = gap_patterns(anomalies)[0].sum(axis=1).astype(float)
    sizes = np.minimum(missing, anomalies.shape[1] - missing)
    return float((sizes**3 + PATTERN_OVERHEAD).sum())


class _Pattern(NamedTuple):
    """The times that share their gaps."""

    times: int
    columns: range
    sites: np.ndarray  # Those that are missing, or those that are seen if they are fewer.
    by_missing: bool


def pack_records(records: list[np.ndarray]) -> list[Record]:
    """Lay out (time, site) anomalies of equally many sites in one shape, which compiles once."""
    readings, patterns = zip(*map(_sort_by_pattern, records), strict=True)
    n = len(readings[0])
    height = padded_sites(n)
    width = rounded(max(one.shape[1] for one in readings), 64, steps=4)
    missing = _pack_patterns([[p for p in own if p.by_missing] for own in patterns], width)
    seen = _pack_patterns([[p for p in own if not p.by_missing] for own in patterns], width)
    packed = []
    for b, (values, own) in enumerate(zip(readings, patterns, strict=True)):
        padded = np.pad(values, ((0, height - n), (0, width - values.shape[1])))
        times = np.float64(sum(p.times for p in own if p.by_missing))
        padded, present, total = jax.device_put((padded, np.arange(height) < n, times))
        groups = tuple(group[b] for group in missing), tuple(group[b] for group in seen)
        packed.append(Record(padded, present, total, *groups))
    return packed


def padded_sites(n: int) -> int:
    """Round up the size of a matrix to be factorised. Small ones take the most padding."""
    size = rounded(n, 32, steps=2 if n <= 96 else 8)
    # Rows whose length is a multiple of 128 fall on the same lines of the cache.
    return size + 8 if size % 128 == 0 else size


def _sort_by_pattern(anomalies: np.ndarray) -> tuple[np.ndarray, list[_Pattern]]:
    """Return a (site, column) matrix with 0 in the gaps, and the patterns that share it out."""
    n = anomalies.shape[1]
    gaps, pattern_of_time = gap_patterns(anomalies)
    ends = np.bincount(pattern_of_time).cumsum()
    runs = np.split(np.argsort(pattern_of_time, kind="stable"), ends[:-1])
    filled = np.where(np.isnan(anomalies), 0, anomalies)
    parts, patterns, start = [], [], 0
    for missing, times in zip(gaps, runs, strict=True):
        part = filled[times]
        if len(part) > n:  # Only the sum of the outer products matters, and n rows can hold it.
            part = np.asarray(np.linalg.qr(part, "r"))
        by_missing = 2 * missing.sum() < n
        sites = np.flatnonzero(missing if by_missing else ~missing)
        patterns.append(_Pattern(len(times), range(start, start + len(part)), sites, by_missing))
        parts.append(part)
        start += len(part)
    return np.concatenate(parts).T, patterns


def _pack_patterns(by_record: list[list[_Pattern]], absent: int) -> list[list[Patterns]]:
    """Group patterns by size. Each group has arrays of the same shape for every record."""
    sizes = np.sort([len(p.sites) for own in by_record for p in own if len(p.sites)])
    groups, smaller = [], 0
    for size in _padded_sizes(sizes):
        members = [[p for p in own if smaller < len(p.sites) <= size] for own in by_record]
        width = rounded(int(np.mean([len(p.columns) for own in members for p in own])))
        pieces = [_cut_to_width(own, width) for own in members]
        count = rounded(max(map(len, pieces)), 64)
        groups.append([_stack(own, count, size, width, absent) for own in pieces])
        smaller = size
    return groups


def _padded_sizes(sizes: np.ndarray) -> list[int]:
    """Choose a few sizes to pad rising sizes to, by cutting where that saves the most work."""
    if not len(sizes):
        return []
    padded = np.maximum(16, 8 * np.ceil(sizes / 8))
    saved = np.searchsorted(padded, padded, side="right") * (padded[-1] ** 3 - padded**3)
    if saved.max() < _WORTH_A_LOOP:
        return [int(padded[-1])]
    small = padded <= padded[saved.argmax()]
    return _padded_sizes(sizes[small]) + _padded_sizes(sizes[~small])


def _cut_to_width(patterns: list[_Pattern], width: int) -> list[_Pattern]:
    """List a pattern again for each `width` of its columns. The first entry has all its times."""
    return [
        p._replace(times=0 if start else p.times, columns=p.columns[start : start + width])
        for p in patterns
        for start in range(0, len(p.columns), width)
    ]


def _stack(patterns: list[_Pattern], count: int, size: int, width: int, absent: int) -> Patterns:
    sites, present = np.zeros((count, size), np.int32), np.zeros((count, size), bool)
    columns, times = np.full((count, width), absent, np.int32), np.zeros(count)
    for p, pattern in enumerate(patterns):
        sites[p, : len(pattern.sites)] = pattern.sites
        present[p, : len(pattern.sites)] = True
        columns[p, : len(pattern.columns)] = pattern.columns
        times[p] = pattern.times
    return Patterns(*jax.device_put((sites, present, columns, times, np.int32(len(patterns)))))
