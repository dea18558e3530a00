"""`cut`: from the user's graphs to their cuts."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import jax
import numpy as np
from numpy.typing import ArrayLike

from ..checks import check_integer, check_positive
from ..errors import InputError
from ..runtime import backend
from ..runtime.parallel import run_in_background
from ..runtime.precision import MAX_SEED, random_key, with_x64
from .algorithms import Algorithm, resolve_algorithm
from .annealing.effort import Effort, Seconds, Sweeps
from .greedy.chunks import suits_cpu
from .greedy.solve import cut_greedily
from .inputs import Graphs, UserGraph, as_graphs
from .result import Cut

Start: TypeAlias = "Cut | ArrayLike | Mapping[Hashable, bool] | Sequence[Mapping[Hashable, bool]]"

MAX_RESTARTS = 1_000_000
_HYPERPLANES = 100  # The default number of roundings in `gw`, as the manual gives it.


@with_x64
def cut(
    weights: Graphs,
    algorithm: str | Algorithm = "sg3",
    restarts: int | None = None,
    refine: bool = False,
    *,
    shuffle: bool = False,
    seed: int = 0,
    sweeps: int | None = None,
    seconds: float | None = None,
    start: Start | None = None,
    bound: bool = False,
) -> Cut:
    """Find a heavy cut of each graph: greedily, and by annealing if given `sweeps` or `seconds`.

    Args:
        weights: an (n, n) or (batch, n, n) array, a SciPy sparse matrix, a networkx graph or a list
            of graphs. A missing edge weighs 0 and self-loops are never cut.
        algorithm: `d2greedy`, `rdgreedy`, `sg`, `sg3`, `ec`, a function like them, or `gw` for
            Goemans and Williamson's rounding.
        restarts: keep the best of so many runs. All but the first take the vertices in a random
            order and start from a random pair. They are annealing's replicas, and the hyperplanes
            of `gw`. By default there is one greedy run, and those choose their own number.
        refine: after each run, flip single vertices until none helps.
        shuffle: take the vertices in a random order in the first run too.
        seed: fixes every random draw. A graph's cut does not depend on the rest of its batch.
        sweeps: anneal for so many. The result is never lighter than the algorithm's or `start`.
        seconds: anneal for so long in all, compiling aside. The result may differ between runs.
        start: a `Cut`, or a side as it holds one, to anneal or refine.
        bound: also prove how heavy a cut can be, by the semidefinite relaxation.

    Returns:
        The cut, or for a batch one `Cut` that is indexed by graph.

    Raises:
        InputError: if a graph is directed, not symmetric or not finite, if the options conflict,
            or if it is called under `jit` or `vmap`.
        TooLarge: if the work does not fit in memory.

    Example:
        >>> found = cut([[0, 1, 3], [1, 0, 2], [3, 2, 0]])
        >>> found.value, found.partition
        (5, ({0, 1}, {2}))
    """
    _refuse_tracers(weights, seed)
    effort = _check_effort(sweeps, seconds)
    seed = check_integer("seed", seed, 0, MAX_SEED)
    name, greedy = resolve_algorithm(algorithm, others=("gw",))
    restarts = None if restarts is None else check_integer("restarts", restarts, 1, MAX_RESTARTS)
    refine, shuffle = bool(refine), bool(shuffle)
    if start is not None and effort is None and not refine:
        raise InputError("a start is for annealing or refining: give sweeps, seconds or refine")
    graphs, is_batch = as_graphs(weights)
    starts = _check_starts(start, graphs, is_batch)

    swept = effort is not None or greedy is None
    choosing = swept or start is not None
    if choosing or bound:
        # These import SciPy, which is slow, and which a dense greedy cut does without.
        from .annealing.prepared import PreparedGraph
        from .annealing.solve import anneal_graphs

        prepared = [PreparedGraph(graph, seed) for graph in graphs]
    runs = 1 if effort else restarts or 1
    greedy_on_cpu = suits_cpu(graphs, runs, refine)

    def cut_by_algorithm() -> list[np.ndarray]:
        if greedy is None:
            return [graph.goemans_williamson(restarts or _HYPERPLANES) for graph in prepared]
        with backend.using_cpu(greedy_on_cpu):
            return cut_greedily(graphs, greedy, runs, refine, shuffle, random_key(seed))

    # On a huge graph the greedy cut takes as long as colouring and annealing, so both run at once.
    overlap = effort and greedy and len(graphs) == 1
    background = run_in_background(cut_by_algorithm) if overlap else None
    annealed = anneal_graphs(prepared, starts, effort, restarts) if effort else starts
    sides = background.result() if background else cut_by_algorithm()
    if choosing:
        for i, graph in enumerate(prepared):
            candidates = [side for side in (sides[i], starts[i], annealed[i]) if side is not None]
            sides[i] = graph.heaviest(candidates, refine)

    bounds = np.array([graph.upper_bound() for graph in prepared]) if bound else None
    on_cpu = all(graph.coloured.on_cpu for graph in prepared) if swept else greedy_on_cpu
    with backend.using_cpu(on_cpu):
        device = backend.device_name()
    return Cut.from_sides(graphs, sides, "anneal" if effort else name, device, bounds, is_batch)


def _refuse_tracers(*arguments: object) -> None:
    if any(isinstance(argument, jax.core.Tracer) for argument in arguments):
        raise InputError(
            "cut checks its input and returns NumPy, so it cannot run under jit or vmap. Pass it a "
            "batch, or use the pure kernels in jaxgreedy.maxcut: anneal.anneal, contraction.ec, "
            "and d2greedy, rdgreedy, sg and sg3 in double_greedy"
        )


def _check_effort(sweeps: int | None, seconds: float | None) -> Effort | None:
    if sweeps is not None and seconds is not None:
        raise InputError("give sweeps or seconds, not both")
    if seconds is not None:
        return Seconds(check_positive("seconds", seconds))
    return None if sweeps is None else Sweeps(check_integer("sweeps", sweeps, 1))


def _check_starts(start: Any, graphs: list[UserGraph], is_batch: bool) -> list[np.ndarray | None]:
    if start is None:
        return [None] * len(graphs)
    side = start.side if isinstance(start, Cut) else start
    sides = side if is_batch else [side]
    if len(sides) != len(graphs):
        raise InputError(f"there are {len(sides)} starts for {len(graphs)} graphs")
    return [graph.check_side(side) for graph, side in zip(graphs, sides, strict=True)]
