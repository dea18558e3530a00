"""The driver of greedy cuts: it plans chunks, runs them, and keeps each graph's best run."""

from collections.abc import Generator
from contextlib import closing
from typing import Any

import numpy as np
from jaxtyping import PRNGKeyArray

from ...progress import progress
from ...runtime import backend, memory
from ...runtime.parallel import checkpoint, in_parallel
from ..algorithms import Algorithm
from ..best import BestCut
from ..inputs import UserGraph
from ..shuffles import sorting_rounds
from .chunks import Chunk, plan_chunks
from .runs import Outcome, Run, refine_once, run_chunk


def cut_greedily(
    graphs: list[UserGraph],
    algorithm: Algorithm,
    restarts: int,
    refine: bool,
    shuffle: bool,
    key: PRNGKeyArray,
) -> list[np.ndarray]:
    """Return the sides of each graph's best run. Start 0 is the plain algorithm, and wins ties."""

    def run(chunk: Chunk) -> Outcome:
        restart = chunk.starts[0] > 0
        rounds = sorting_rounds(graphs[chunk.members[0]].size)
        job = shuffle or restart, restart, chunk.pack(graphs), key, rounds
        if refine and chunk.slow_to_refine:
            return _refine_by_passes(checkpoint(run_chunk(algorithm, "later", *job)))
        return run_chunk(algorithm, "now" if refine else "never", *job)

    chunks = plan_chunks(graphs, algorithm, restarts, shuffle)
    size = max(chunk.memory for chunk in chunks)
    if not backend.current().on_host:
        memory.require(size, "a chunk of graphs", "cut them on the CPU", backend.free_memory())

    best = [BestCut(graph, refine, compared=restarts > 1) for graph in graphs]
    outcomes: Generator[Any, None, None] = in_parallel(run, chunks, size)
    with closing(outcomes), progress("cutting", len(chunks)) as report:
        for done, (sides, scores) in enumerate(outcomes):
            for i, runs in chunks[done].runs_by_graph():
                best[i].offer(sides[runs, : graphs[i].size], scores[runs])
            report(done + 1)
    return [one.side for one in best]


def _refine_by_passes(runs: Run) -> Outcome:
    """Make one call for each pass, so that Ctrl-C can end a long refinement."""
    while True:
        cuts, outcome, helped = checkpoint(refine_once(runs))
        if not np.any(helped):
            return outcome
        runs = runs._replace(cut=cuts)
