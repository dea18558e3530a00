"""`cut`: from the user's graphs to their cuts."""

from typing import Any

import jax
import numpy as np

from ..checks import check_integer, check_positive
from ..errors import InputError
from ..runtime import backend
from ..runtime.parallel import run_in_background
from ..runtime.precision import MAX_SEED, random_key, with_x64
from .algorithms import Algorithm, named
from .chunks import suits_cpu
from .effort import Effort, Seconds, Sweeps
from .inputs import UserGraph, as_graphs
from .result import Cut
from .solve import solve_all

MAX_RESTARTS = 1_000_000
_HYPERPLANES = 100


@with_x64
def cut(
    weights: Any,
    algorithm: str | Algorithm = "sg3",
    restarts: int | None = None,
    refine: bool = False,
    *,
    shuffle: bool = False,
    seed: int = 0,
    sweeps: int | None = None,
    seconds: float | None = None,
    start: Any = None,
    bound: bool = False,
) -> Cut:
    """A heavy cut of each graph: greedy, or annealed given `sweeps` or `seconds`.

    Args:
        weights: an (n, n) or (batch, n, n) array, a SciPy sparse matrix, a networkx graph or a list
            of graphs. A missing edge weighs 0 and self-loops are never cut.
        algorithm: `d2greedy`, `rdgreedy`, `sg`, `sg3`, `ec`, a function like them, or `gw`.
        restarts: keep the best of so many runs. All but the first take the vertices in a random
            order and start from a random pair. They are annealing's replicas, and the hyperplanes
            of `gw`. By default there is one greedy run, and those choose their own number.
        refine: after each run, flip single vertices until none helps.
        shuffle: take the vertices in a random order in the first run too.
        sweeps: anneal for so many. The result is never lighter than the algorithm's or `start`.
        seconds: anneal for so long in all, compiling aside. The result may differ between runs.
        start: a `Cut`, or a side as it holds one, to anneal or refine.
        bound: also prove how heavy a cut can be.

    >>> cut([[0, 1, 3], [1, 0, 2], [3, 2, 0]]).value
    5
    """
    if any(isinstance(leaf, jax.core.Tracer) for leaf in (weights, seed)):
        raise InputError(
            "cut checks its input and returns NumPy, so it cannot run under jit or vmap. Pass it a "
            "batch, or use the pure kernels in jaxgreedy.maxcut: anneal.anneal, contraction.ec, "
            "and d2greedy, rdgreedy, sg and sg3 in double_greedy"
        )
    effort, seed = _effort(sweeps, seconds), check_integer("seed", seed, 0, MAX_SEED)
    name, function = named(algorithm, ("gw",))
    restarts = None if restarts is None else check_integer("restarts", restarts, 1, MAX_RESTARTS)
    if start is not None and effort is None and not refine:
        raise InputError("a start is for annealing or refining: give sweeps, seconds or refine")
    graphs, batch = as_graphs(weights)
    starts = _starts(start, graphs, batch)
    beyond = effort is not None or start is not None or function is None
    if beyond or bound:
        from .beyond import Work, anneal_all  # SciPy's graphs are slow to import

        works = [Work(graph, seed) for graph in graphs]

    runs = 1 if effort else restarts or 1
    on_cpu = suits_cpu(graphs, runs, bool(refine))

    def plain() -> list[np.ndarray]:
        if function is None:
            return [work.rounded(restarts or _HYPERPLANES) for work in works]
        with backend.using_cpu(on_cpu):
            key = random_key(seed)
            return solve_all(graphs, function, runs, bool(refine), bool(shuffle), key)

    # On a huge graph the greedy cut takes as long as laying it out and annealing it.
    early = run_in_background(plain) if effort and function and len(graphs) == 1 else None
    others: list[Any] = anneal_all(works, starts, effort, restarts) if effort else starts
    sides = early.result() if early else plain()
    if beyond:
        for i, (work, *found) in enumerate(zip(works, sides, starts, others, strict=True)):
            sides[i] = work.best([side for side in found if side is not None], bool(refine))

    values = [graph.value(side) for graph, side in zip(graphs, sides, strict=True)]
    bounds: Any = np.array([work.upper_bound() for work in works]) if bound else None
    answers: Any = [
        dict(zip(graph.nodes or (), side.tolist(), strict=True)) if graph.named else side
        for graph, side in zip(graphs, sides, strict=True)
    ]
    if batch and all(not graph.named and graph.size == graphs[0].size for graph in graphs):
        answers = np.stack(answers)
    alike = len({type(value) for value in values}) == 1 and max(map(abs, values)) < 2**63
    numbers = np.array(values, None if alike and batch else object)
    swept = effort is not None or function is None
    with backend.using_cpu(all(work.laid.on_cpu for work in works) if swept else on_cpu):
        cuts = Cut(answers, numbers, "anneal" if effort else name, backend.device_name(), bounds)
    return cuts if batch else cuts[0]


def _effort(sweeps: int | None, seconds: float | None) -> Effort | None:
    if sweeps is not None and seconds is not None:
        raise InputError("give sweeps or seconds, not both")
    if seconds is not None:
        return Seconds(check_positive("seconds", seconds))
    return None if sweeps is None else Sweeps(check_integer("sweeps", sweeps, 1))


def _starts(start: Any, graphs: list[UserGraph], batch: bool) -> list[np.ndarray | None]:
    if start is None:
        return [None] * len(graphs)
    start = start.side if isinstance(start, Cut) else start
    if batch and len(start) != len(graphs):
        raise InputError(f"there are {len(start)} starts for {len(graphs)} graphs")
    return [
        graph.side(side) for graph, side in zip(graphs, start if batch else [start], strict=True)
    ]
