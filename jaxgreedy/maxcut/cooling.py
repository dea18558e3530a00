"""Annealing a user's graph, in rounds.

A round cools a group of replicas, now and then replacing the worst by the best, and recombines
them. The first starts hot and at random. Later ones warm the best cut a little, so that the
replicas differ only in patches. With effort to spare, all that is done again afresh.
"""

from contextlib import closing
from functools import reduce
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Int, Int8

from ..runtime import backend, loops
from ..runtime.compiled import jit
from ..runtime.parallel import checkpoint, in_parallel
from .anneal import COLD, HOT, LANES, Schedule, cool
from .blocks import Blocks
from .colouring import Laid
from .effort import MOST_SWEEPS, Effort, Seconds, Sweeps
from .recombine import Recombiner

_WARM = 0.25
_ROUND, _MOST_ROUNDS = 1500, 6  # there is a later round for each so many sweeps
_CULLED = 6  # replicas
_GPU_SWEEPS = 8  # in one call
_TABLE = 2**15  # draws


class Cooling:
    def __init__(self, laid: Laid, replicas: int | None, seed: int) -> None:
        self.laid, self.seed, self.recombine = laid, seed, Recombiner(laid.matrix)
        self.asked = replicas is not None
        replicas = replicas or (2 if laid.size > 2**17 else 2 * LANES)  # a huge graph wants sweeps
        self.lanes = LANES if replicas > 4 else 1
        self.groups = -(-replicas // self.lanes)
        norms = laid.norms[laid.norms > 0] if laid.norms.any() else np.ones(1)
        # Hubs and the heaviest edges freeze early, and the rest must not wait for them.
        low, high = np.quantile(norms, [0.25, 0.9])
        self.high = np.sqrt(np.mean(norms.clip(max=high) ** 2))
        self.low = min(low, self.high)

    def run(self, effort: Effort, start: np.ndarray | None, parallel: bool) -> np.ndarray:
        """The spins of the best cut found. The groups share the cores if `parallel`."""
        lanes, groups = len(backend.lanes()) if parallel else 1, self.groups
        if isinstance(effort, Seconds):
            groups = groups if self.asked else lanes
            effort = Seconds(effort.length / -(-groups // lanes))

        def group(number: int) -> np.ndarray:
            if isinstance(effort, Seconds):  # compile for this device before the clock starts
                self._cooled(Sweeps(1), None, np.random.default_rng(0))
            return self._course(effort, start, np.random.default_rng([self.seed, number]))

        if not parallel:
            return reduce(self.recombine, map(group, range(groups)))
        size = 20 * self.laid.size * self.lanes + 30 * self.laid.matrix.nnz
        with closing(in_parallel(group, range(groups), size)) as found:
            return reduce(self.recombine, found)

    def _course(
        self, effort: Effort, start: np.ndarray | None, random: np.random.Generator
    ) -> np.ndarray:
        sweeps = effort.sweeps(self.laid.work)
        found: Any = None
        afresh = int(np.clip(sweeps // max(2000, 2 * len(self.laid.rows)), 1, 10_000))
        later = int(min(sweeps / afresh // _ROUND, _MOST_ROUNDS))
        for whole in effort.parts(np.ones(afresh)):
            best: Any = start
            for part in whole.parts(np.array([max(later, 1), *[1] * later])):
                best = self._merged(self._cooled(part, best, random), best, part)
            found, start = best if found is None else self.recombine(found, best), None
        return found

    def _cooled(
        self, effort: Effort, start: np.ndarray | None, random: np.random.Generator
    ) -> np.ndarray:
        """The spins of each replica, a column each."""
        laid, table = self.laid, _TABLE // self.lanes
        spins = 2 * random.integers(0, 2, (1, laid.size, self.lanes), np.int8) - 1
        if start is not None:
            spins[0, laid.rows] = start[:, None]
        shape = table + laid.blocks.ends.shape[-1], self.lanes
        draws = jax.device_put(random.standard_exponential(shape, np.float32))
        hot, cold, since = (HOT if start is None else _WARM) * self.high, COLD * self.low, 0
        length = MOST_SWEEPS if laid.on_cpu else _GPU_SWEEPS
        for progress in effort.calls(laid.work, self.lanes):
            # No flip passes at minus infinity, so a GPU's padding changes nothing.
            temperatures, count = np.full(MOST_SWEEPS, -np.inf, np.float32), len(progress)
            temperatures[:count] = hot + (cold - hot) * progress
            temperatures[max(count - 2, 0) : count] *= progress[-1] < 1
            offsets = random.integers(0, table, MOST_SWEEPS, np.int32)
            for at in range(0, count, length):
                parts: Any = temperatures[at : at + length], offsets[at : at + length], draws
                used = np.array([min(count - at, length)], np.int32)
                spins = _cool(spins, used, laid.blocks, Schedule(*parts))
            checkpoint(spins)
            since += count
            if self.lanes > 1 and start is None and since >= 100 and 0.2 < progress[-1] < 0.9:
                spins, since = np.array(spins), 0
                order = self._ranked(spins[0, laid.rows])
                spins[0][:, order[-_CULLED:]] = spins[0][:, order[:_CULLED]]
        return np.asarray(spins)[0, laid.rows]

    def _merged(self, spins: np.ndarray, start: np.ndarray | None, effort: Effort) -> np.ndarray:
        best, *others = np.ascontiguousarray(spins.T[self._ranked(spins)])
        if start is not None:
            best = self.recombine(best, start)
        for done, other in enumerate(others):
            if not effort.allows_merge(done):
                break
            best = self.recombine(best, other)
        return best

    def _ranked(self, spins: np.ndarray) -> np.ndarray:
        if self.lanes == 1:
            return np.zeros(1, int)
        return np.argsort(-self.laid.scores(spins.astype(float)), kind="stable")


@jit(compiler_options=loops.WIDE)
def _cool(
    spins: Int8[Array, "1 n lanes"], count: Int[Array, " 1"], blocks: Blocks, schedule: Schedule
) -> Int8[Array, "1 n lanes"]:
    return loops.each(cool, spins, count, shared=(blocks, schedule))
