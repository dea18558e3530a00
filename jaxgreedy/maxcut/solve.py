"""Running an algorithm over many graphs and many starts, in chunks."""

import math
from collections.abc import Callable
from contextlib import closing
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from ..progress import progress
from ..runtime import backend, loops, memory
from ..runtime.compiled import jit
from ..runtime.parallel import checkpoint, in_parallel
from .algorithms import Algorithm, bare, built_in, traced
from .best import Best
from .chunks import Chunk, Runs, plan
from .graphs import Graph, Size, Sparse, relabel
from .inputs import UserGraph
from .refine import Sides, climb, measure, step


class Attempt(NamedTuple):
    """One start on one graph, in that start's order of the vertices."""

    graph: Graph
    n: Size
    rank: Int[Array, " n"] | None  # each vertex's place in that order
    sides: Sides

    def result(self) -> tuple[Bool[Array, " n"], Float[Array, ""]]:
        spins = self.sides.spins
        return (spins if self.rank is None else spins[self.rank]) > 0, self.sides.score

    def refined(self) -> tuple[Bool[Array, " n"], Float[Array, ""]]:
        return self._replace(sides=climb(self.graph, self.sides, self.n)).result()

    def unfinished(self) -> "Attempt":
        return self


def solve_all(
    graphs: list[UserGraph],
    algorithm: Algorithm,
    restarts: int,
    refine: bool,
    shuffle: bool,
    key: Array,
) -> list[np.ndarray]:
    """The best side found for each graph. Start 0 is the algorithm itself, and ties go to it."""
    chunks = plan(graphs, algorithm, restarts, shuffle)

    def run(chunk: Chunk) -> Any:
        restart, rounds = bool(chunk.starts[0]), _rounds(graphs[chunk.members[0]].size)
        job = shuffle or restart, restart, chunk.runs(graphs), key, rounds
        if not (refine and chunk.long):
            return _run(algorithm, Attempt.refined if refine else Attempt.result, *job)
        runs = checkpoint(_run(algorithm, Attempt.unfinished, *job))
        while True:
            sides, result, helped = checkpoint(_step(runs))
            if not np.any(helped):
                return result
            runs = runs._replace(sides=sides)

    best = [Best(graph, refine, compared=restarts > 1) for graph in graphs]
    size = max(chunk.memory for chunk in chunks)
    if not backend.current().on_host:
        memory.require(size, "a chunk of graphs", "cut them on the CPU", backend.free_memory())
    results = in_parallel(run, chunks, size)
    with closing(results), progress("cutting", len(chunks)) as report:
        for done, (sides, scores) in enumerate(results):
            members, count = chunks[done].members, len(chunks[done].starts)
            for slot, i in enumerate(members):
                own = slice(slot * count, (slot + 1) * count)
                best[i].offer(sides[own, : graphs[i].size], scores[own])
            report(done + 1)
    return [one.side for one in best]


@jit(static_argnums=(0, 1, 2, 3), compiler_options=loops.NATIVE)
def _run(
    algorithm: Algorithm,
    finish: Callable[[Attempt], Any],
    shuffle: bool,
    restart: bool,
    runs: Runs,
    key: PRNGKeyArray,
    rounds: int,
) -> Any:
    size = (runs.graphs.start if isinstance(runs.graphs, Sparse) else runs.graphs).shape[1]
    keys = jax.vmap(lambda start: jax.random.split(jax.random.fold_in(key, start)))(runs.starts)
    shuffles = None
    if shuffle:
        shuffles = jax.vmap(lambda key: _shuffle(key, size, runs.sizes[0], rounds))(keys[:, 1])

    def one(which: Array, start: Array, graphs: Any, sizes: Any, coins: Any, shuffles: Any) -> Any:
        graph, n = jax.tree.map(lambda part: part[which], (graphs, sizes))
        rank = None
        if shuffle:
            order, rank = (part[start] for part in shuffles)
            graph = relabel(graph, order, rank)
        if built_in(algorithm):
            trace = bare(algorithm)(graph, coins[start], restart, n)
        else:
            trace, n = traced(algorithm, graph, coins[start]), None  # it is never padded
        return finish(Attempt(graph, n, rank, measure(graph, jnp.where(trace.side, 1.0, -1.0), n)))

    shared = runs.graphs, runs.sizes, keys[:, 0], shuffles
    return loops.each(one, *runs.pairs, shared=shared, native=built_in(algorithm), used=runs.used)


@jit(compiler_options=loops.NATIVE)
def _step(runs: Attempt) -> tuple[Sides, Any, Bool[Array, " runs"]]:
    """A pass at a time, so that a long refinement can be interrupted."""

    def one(run: Attempt) -> tuple[Sides, Any, Array]:
        sides, helped = step(run.graph, run.sides, run.n)
        return sides, run._replace(sides=sides).result(), helped

    return loops.each(one, runs)


def _shuffle(
    key: PRNGKeyArray, size: int, n: Int[Array, ""], rounds: int
) -> tuple[Int[Array, " size"], Int[Array, " size"]]:
    """`jax.random.permutation(key, n)` with the padding left in place after it, and its inverse."""
    places = jnp.arange(size, dtype=jnp.int32)

    def sort(state: tuple[PRNGKeyArray, Array], turn: Array) -> tuple[Any, None]:
        key, subkey = jax.random.split(state[0])
        draws = jax.random.bits(subkey, (size,), jnp.uint32).astype(jnp.uint64)
        draws = jnp.where((places < n) & (turn < rounds), draws, 2**32 - 1)
        # With its place in the low bits, one array sorts stably, and far faster than two.
        tagged = draws << 32 | places.astype(jnp.uint64)
        return (key, state[1][lax.sort(tagged, is_stable=False).astype(jnp.int32)]), None

    order = loops.scan(sort, (key, places), _rounds(size), jnp.int32(rounds))[0][1]
    return order, places.at[order].set(places, unique_indices=True)


def _rounds(n: int) -> int:
    """Sorts by 32 random bits that it takes to shuffle n items with next to no ties."""
    return math.ceil(3 * math.log(n) / math.log(2**32 - 1))
