"""Annealing one coloured graph, in rounds.

A round cools a group of replicas, now and then replacing the worst by the best, and recombines
them. The first round starts hot and at random. Later ones reheat the best cut a little, so that the
replicas differ only in patches. With effort to spare, that whole cycle is repeated afresh.
"""

from contextlib import closing
from functools import reduce
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Int, Int8

from ...runtime import backend, loops
from ...runtime.compiled import jit
from ...runtime.parallel import checkpoint, in_parallel
from .blocks import Blocks
from .coloured import ColouredGraph
from .effort import STAGE_SWEEPS, Effort, Seconds, Sweeps
from .metropolis import COLD, HOT, LANES, Schedule, cool, linear_cooling
from .recombine import Recombiner

# These change a seed's answer. They are empirical, and `benchmarks/annealing.py` measures them.
_REHEAT = 0.25  # A later round starts at this temperature, in the units of HOT.
_FIELD_QUANTILES = 0.25, 0.9  # These set the last and first temperatures, leaving out hubs.
_SWEEPS_A_ROUND = 1500  # A cycle has one later round for each so many sweeps.
_MOST_ROUNDS = 6
_SWEEPS_A_CYCLE = 2000  # A cycle has at least so many sweeps, and two for each vertex.
_MOST_CYCLES = 10_000
_RESAMPLED = 6  # So many of the worst replicas are replaced by copies of the best.
_RESAMPLING_GAP = 100  # At least so many sweeps pass between two such replacements.
_RESAMPLING_SPAN = 0.2, 0.9  # They happen in this part of the first round.
_HUGE = 2**17  # A graph with more rows gains more from sweeps than from replicas.
_FEW_REPLICAS = 4  # Up to so many run singly, and more in groups of LANES.
_TABLE = 2**15  # The exponential draws of a group. So few stay in the cache.

Spins = np.ndarray  # 1 for a vertex in S, and -1 for one on the other side.


class Annealer:
    """Anneals so many replicas of a graph, or a number that suits it if `replicas` is None."""

    def __init__(self, graph: ColouredGraph, replicas: int | None, seed: int) -> None:
        self.graph, self.seed = graph, seed
        self.recombine = Recombiner(graph.matrix)
        self.replicas_given = replicas is not None
        replicas = replicas or (2 if graph.size > _HUGE else 2 * LANES)
        self.lanes = LANES if replicas > _FEW_REPLICAS else 1
        self.groups = -(-replicas // self.lanes)

        scales = graph.field_scales
        scales = scales[scales > 0] if scales.any() else np.ones(1)
        # Hubs and the heaviest edges freeze early, and the rest must not wait for them.
        low, high = np.quantile(scales, _FIELD_QUANTILES)
        self.hot_scale = np.sqrt(np.mean(scales.clip(max=high) ** 2))
        self.cold_scale = min(low, self.hot_scale)

    def run(self, effort: Effort, start: Spins | None, parallel: bool) -> Spins:
        """Return the best cut found. The groups of replicas share the cores if `parallel`."""
        workers = len(backend.lanes()) if parallel else 1
        groups = self.groups
        if isinstance(effort, Seconds):
            groups = groups if self.replicas_given else workers
            effort = Seconds(effort.length / -(-groups // workers))

        def run_group(number: int) -> Spins:
            if isinstance(effort, Seconds):  # Compile for this device before the clock starts.
                self._cool_replicas(Sweeps(1), None, np.random.default_rng(0))
            return self._run_cycles(effort, start, np.random.default_rng([self.seed, number]))

        if not parallel:
            return reduce(self.recombine, map(run_group, range(groups)))
        size = 20 * self.graph.size * self.lanes + 30 * self.graph.matrix.nnz
        with closing(in_parallel(run_group, range(groups), size)) as cuts:
            return reduce(self.recombine, cuts)

    def _run_cycles(
        self, effort: Effort, start: Spins | None, random: np.random.Generator
    ) -> Spins:
        """Anneal one group of replicas. Only its first cycle goes on from `start`."""
        sweeps = effort.sweeps(self.graph.sweep_cost)
        cycle_sweeps = max(_SWEEPS_A_CYCLE, 2 * len(self.graph.rows))
        cycles = int(np.clip(sweeps // cycle_sweeps, 1, _MOST_CYCLES))
        later_rounds = int(min(sweeps / cycles // _SWEEPS_A_ROUND, _MOST_ROUNDS))
        # The first round gets as much effort as all the later ones together.
        shares = np.array([max(later_rounds, 1), *[1] * later_rounds])

        def run_cycle(number: int, effort: Effort) -> Spins:
            rounds = effort.split(shares)
            best = self._run_round(next(rounds), None if number else start, random)
            for later in rounds:
                best = self._run_round(later, best, random)
            return best

        cuts = (run_cycle(*cycle) for cycle in enumerate(effort.split(np.ones(cycles))))
        return reduce(self.recombine, cuts)

    def _run_round(self, effort: Effort, start: Spins | None, random: np.random.Generator) -> Spins:
        """Cool the replicas, and recombine the best with `start` and then with the others."""
        spins = self._cool_replicas(effort, start, random)
        best, *others = np.ascontiguousarray(spins.T[self._best_first(spins)])
        if start is not None:
            best = self.recombine(best, start)
        for done, other in enumerate(others):
            if not effort.allows_recombining(done):
                break
            best = self.recombine(best, other)
        return best

    def _cool_replicas(
        self, effort: Effort, start: Spins | None, random: np.random.Generator
    ) -> Spins:
        """Return the final spins of each replica, as a column."""
        graph, table_rows = self.graph, _TABLE // self.lanes
        spins = 2 * random.integers(0, 2, (1, graph.size, self.lanes), np.int8) - 1
        if start is not None:
            spins[0, graph.rows] = start[:, None]
        table_shape = table_rows + graph.blocks.ends.shape[-1], self.lanes
        draws = jax.device_put(random.standard_exponential(table_shape, np.float32))
        hot = (HOT if start is None else _REHEAT) * self.hot_scale
        cold = COLD * self.cold_scale

        resampling, (early, late) = self.lanes > 1 and start is None, _RESAMPLING_SPAN
        since_resampling = 0
        for progress in effort.stages(graph.sweep_cost, self.lanes):
            temperatures = linear_cooling(hot, cold, progress, quench=progress[-1] >= 1)
            offsets = random.integers(0, table_rows, STAGE_SWEEPS, np.int32)
            spins = checkpoint(self._sweep(spins, temperatures, offsets, draws))
            since_resampling += len(progress)
            if resampling and since_resampling >= _RESAMPLING_GAP and early < progress[-1] < late:
                spins, since_resampling = self._resample(spins), 0
        return np.asarray(spins)[0, graph.rows]

    def _sweep(
        self, spins: Spins, temperatures: np.ndarray, offsets: np.ndarray, draws: Array
    ) -> Spins:
        """Make one stage's sweeps, in calls of the length that suits the device."""
        count, call_length = len(temperatures), backend.current().sweeps
        # No flip passes at minus infinity, so the padding that a GPU runs changes nothing.
        padded = np.full(STAGE_SWEEPS, -np.inf, np.float32)
        padded[:count] = temperatures
        for first in range(0, count, call_length):
            call = slice(first, first + call_length)
            used = np.array([min(count - first, call_length)], np.int32)
            schedule = Schedule(padded[call], offsets[call], draws)
            spins = _cool(spins, used, self.graph.blocks, schedule)
        return spins

    def _resample(self, state: Spins) -> Spins:
        """Replace the worst replicas by copies of the best."""
        state = np.array(state)
        order = self._best_first(state[0, self.graph.rows])
        state[0][:, order[-_RESAMPLED:]] = state[0][:, order[:_RESAMPLED]]
        return state

    def _best_first(self, spins: Spins) -> np.ndarray:
        if self.lanes == 1:
            return np.zeros(1, int)
        return np.argsort(-self.graph.scores(spins.astype(float)), kind="stable")


@jit(compiler_options=loops.WIDE)
def _cool(
    spins: Int8[Array, "1 n lanes"], count: Int[Array, " 1"], blocks: Blocks, schedule: Schedule
) -> Any:
    """Run `cool` as a batch of one, since that is how a loop becomes native."""
    return loops.each(cool, spins, count, shared=(blocks, schedule))
