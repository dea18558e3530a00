"""Spreading trials over cores, devices and hosts, a chunk at a time."""

from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from itertools import islice
from typing import Any

import jax
import numpy as np

from .. import runtime
from ..progress import progress
from .noise import COPIES
from .tally import MAX_CHUNK, NOTHING, Tally

_BETWEEN_MEETINGS = 16  # chunks that each host runs before the hosts add up their sums

# From trial numbers, and which of them count: integer sums. A chunk always has the same length.
Work = Callable[[np.ndarray, np.ndarray], Any]


def chunk_size(entries: int) -> int:
    """Trials a chunk, for so many numbers a trial: a cacheful on a CPU, and far more on a GPU."""
    if runtime.on_cpu():
        return int(np.clip(500_000 // entries, 1, 256))
    return int(np.clip(2**25 // entries, 1, MAX_CHUNK // 2))


def run_trials(
    work: Work, tally: Tally, trials: int, size: int, n: int
) -> Generator[Tally, None, None]:
    """Bring the tally up to `trials`, `size` at a time, on graphs of n vertices.

    Each tally yielded covers exactly the first so many trials.
    """
    hosts, host = jax.process_count(), jax.process_index()
    stride = size * hosts
    rounds = range(tally.trials, trials, stride)

    def chunk(start: int) -> Any:
        numbers = start + host * size + np.arange(size)
        return work(numbers.astype(np.uint32), numbers < trials)

    results = runtime.in_parallel(chunk, rounds, 8 * COPIES * size * n * n)
    with closing(results), progress("trials", trials) as report:
        while some := list(islice(results, _BETWEEN_MEETINGS if hosts > 1 else 1)):
            done = min(len(some) * stride, trials - tally.trials)
            tally = tally.plus(done, from_all_hosts(sum(some)).astype(object).sum(axis=0))
            report(tally.trials)
            yield tally


def from_all_hosts(value: Any) -> np.ndarray:
    """Each host's value, along a new first axis."""
    if jax.process_count() == 1:
        return np.asarray(value)[None]
    from jax.experimental.multihost_utils import process_allgather

    return process_allgather(np.asarray(value))


def all_trials(work: Work, trials: int, size: int, n: int) -> Tally:
    return deque(run_trials(work, NOTHING, trials, size, n), maxlen=1)[0]
