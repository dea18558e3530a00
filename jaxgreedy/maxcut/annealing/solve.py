"""The driver of annealing: it shares the devices, the cores and the time among some graphs."""

import time
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from ...progress import progress
from ...runtime import backend
from ...runtime.parallel import in_parallel
from .annealer import Annealer
from .effort import Effort, Seconds
from .prepared import PreparedGraph

_COLOURING_TIME = 2e-7  # Colouring takes at most so many seconds an edge. The rest is compiling.
_LEAST_TIME = 1 / 4  # However long colouring took, annealing gets this share of a graph's seconds.


def anneal_graphs(
    graphs: Sequence[PreparedGraph],
    starts: Sequence[np.ndarray | None],
    effort: Effort,
    replicas: int | None,
) -> list[np.ndarray]:
    """Return the annealed sides of each graph. Those that suit the CPU share all of its cores."""
    sides: dict[int, np.ndarray] = {}
    for on_cpu in (True, False):
        numbers = [i for i, graph in enumerate(graphs) if graph.on_cpu == on_cpu]
        if not numbers:
            continue
        share = len(numbers) / len(graphs)
        own_effort = Seconds(share * effort.length) if isinstance(effort, Seconds) else effort
        jobs = [(graphs[i], starts[i]) for i in numbers]
        with backend.using_cpu(on_cpu):
            found = _anneal_on_one_device(jobs, own_effort, replicas)
        sides.update(zip(numbers, found, strict=True))
    return [sides[i] for i in range(len(graphs))]


def _anneal_on_one_device(
    jobs: list[tuple[PreparedGraph, np.ndarray | None]], effort: Effort, replicas: int | None
) -> list[np.ndarray]:
    workers = len(backend.lanes())
    # With enough graphs each gets a worker. Otherwise each graph's groups of replicas share them.
    by_graph = len(jobs) >= workers > 1
    turns = -(-len(jobs) // workers) if by_graph else len(jobs)

    def anneal_one(job: tuple[PreparedGraph, np.ndarray | None]) -> np.ndarray:
        (graph, start), began = job, time.monotonic()
        annealer, own_effort = Annealer(graph.coloured, replicas, graph.seed), effort
        if isinstance(effort, Seconds):
            # The seconds count everything but compiling.
            spent = min(time.monotonic() - began, _COLOURING_TIME * graph.coloured.sweep_cost)
            allowed = effort.length / turns
            own_effort = Seconds(max(allowed - spent, _LEAST_TIME * allowed))
        spins = None if start is None else np.where(start, 1, -1).astype(np.int8)
        with graph.coloured.using_device(row_bytes=4 * annealer.lanes):
            return annealer.run(own_effort, spins, parallel=not by_graph) > 0

    size = max(100 * graph.graph.matrix.size for graph, _ in jobs)
    found = in_parallel(anneal_one, jobs, size) if by_graph else (anneal_one(job) for job in jobs)
    sides = []
    with closing(found), progress("annealing", len(jobs)) as report:
        for side in found:
            sides.append(side)
            report(len(sides))
    return sides
