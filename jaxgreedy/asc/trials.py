"""The one driver: it draws pairs, has an estimator count them, and sums what that gives.

The trials are spread over cores, devices and hosts, a chunk at a time.
"""

from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from itertools import islice
from typing import NamedTuple

import jax
import numpy as np

from ..progress import progress
from ..runtime import backend, memory
from ..runtime.hosts import from_all_hosts
from ..runtime.parallel import checkpoint, in_parallel
from .pairs.batch import Batch
from .pairs.sources import Pairs
from .statistics.tally import Tally, add_up, group_count, group_of

_CHUNKS_A_GATHER = 16  # Each host runs so many chunks before the hosts add up their sums.


class Estimator(NamedTuple):
    """What to count on each pair, and how to run that.

    Attributes:
        measure: returns an array in fixed point for each pair of a batch.
        size: the pairs in a chunk.
        memory: the bytes that each of them takes.
        serial: whether only one chunk may run at a time.
    """

    measure: Callable[[Batch], jax.Array | np.ndarray]
    size: int
    memory: float
    serial: bool = False


def chunk_size(entries: int) -> int:
    """Return the pairs in a chunk, for so many numbers a pair.

    A chunk fills a CPU's cache, or a GPU's cores. Its size does not depend on the number of trials,
    so that every study of one design runs the same compiled code.
    """
    sizes = backend.current()
    return int(np.clip(sizes.pair_entries // entries, 1, sizes.most_pairs))


def estimate(source: Pairs, estimator: Estimator, pairs: int, keep: bool = False) -> Tally:
    """Sum over so many pairs at each level, and `keep` each pair's values if that is wanted."""
    start = Tally(masters=source.masters)
    return deque(running_tallies(source, estimator, pairs, start, keep), maxlen=1)[0]


def running_tallies(
    source: Pairs, estimator: Estimator, pairs: int, tally: Tally, keep: bool = False
) -> Generator[Tally, None, None]:
    """Bring a tally up to `pairs`. Each tally that it yields covers exactly the first so many."""
    hosts, size = jax.process_count(), estimator.size

    def run_chunk(start: int) -> list[np.ndarray]:
        trials = (start + jax.process_index() * size + np.arange(size)).astype(np.uint32)
        groups = group_of(trials, source.masters), group_count(source.masters)
        levels = []
        for batch in source.batches(trials):
            values = estimator.measure(batch)
            sums = add_up(values, trials < pairs, *groups)
            levels.append(checkpoint([*sums, values] if keep else [*sums]))
        return [np.stack(part, axis=1) for part in zip(*levels, strict=True)]

    needed, job = size * estimator.memory, f"a chunk of {size:,} pairs on {source.n:,} vertices"
    if needed > 2**26:  # Asking takes time, so small chunks do not.
        remedy = "take fewer vertices, samples or pairs a chunk"
        memory.require(needed, job, remedy, backend.free_memory())
    starts = range(tally.pairs, pairs, size * hosts)
    results = in_parallel(run_chunk, starts, needed, estimator.serial)
    with closing(results), progress("pairs", pairs) as report:
        while some := list(islice(results, _CHUNKS_A_GATHER if hosts > 1 else 1)):
            done = min(len(some) * size * hosts, pairs - tally.pairs)
            moments, groups, *kept = some[0] if hosts == 1 else _gather(some)
            tally = tally.plus(done, moments, groups, *(values[:done] for values in kept))
            report(tally.pairs)
            yield tally


def _gather(chunks: list[list[np.ndarray]]) -> list[np.ndarray]:
    """Combine these chunks and every other host's into one, in the order of their trials."""
    moments, groups, *kept = zip(*chunks, strict=True)
    moments = from_all_hosts(sum(moments)).astype(object)  # Their sum may pass 64 bits.
    values = [from_all_hosts(np.stack(part)).swapaxes(0, 1) for part in kept]
    values = [part.reshape(-1, *part.shape[3:]) for part in values]
    return [moments.sum(axis=0), from_all_hosts(sum(groups)).sum(axis=0), *values]
