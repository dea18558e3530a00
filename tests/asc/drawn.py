"""The pairs that a study draws."""

import numpy as np

from jaxgreedy.asc.pairs.sources import NoisyPairs
from jaxgreedy.runtime.precision import with_x64


@with_x64
def copies(master, noise, level, keep_missing=False, count=40, chance=False):
    source = NoisyPairs(master, noise, [level], 0, keep_missing)
    return np.asarray(next(source.batches(np.arange(count, dtype=np.uint32))).graphs(chance), float)
