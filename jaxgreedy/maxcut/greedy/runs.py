"""The kernels that make a chunk's runs: shuffle the graph, cut it greedily, and refine the cut."""

from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from ...runtime import loops
from ...runtime.compiled import jit
from ..algorithms import Algorithm, is_built_in, run_algorithm, without_checks
from ..graphs import Graph, Size, Sparse, isolated, relabel
from ..shuffles import padded_permutation, run_keys
from .chunks import PackedChunk
from .kernighan_lin import ScoredCut, refine, score_cut, try_pass

# A run's side for each vertex, in the user's order, and its score.
Outcome = tuple[Bool[Array, "*runs n"], Float[Array, "*runs"]]


class Run(NamedTuple):
    """One start on one graph, in that start's order of the vertices."""

    graph: Graph
    n: Size
    rank: Int[Array, " n"] | None  # Each vertex's position in that order, if it is shuffled.
    cut: ScoredCut

    def outcome(self) -> Outcome:
        """Undo the shuffle, and return the sides and the score."""
        spins = self.cut.spins if self.rank is None else self.cut.spins[self.rank]
        return spins > 0, self.cut.score


@jit(static_argnums=(0, 1, 2, 3), compiler_options=loops.NATIVE)
def run_chunk(
    algorithm: Algorithm,
    refining: Literal["never", "now", "later"],
    shuffle: bool,
    restart: bool,
    chunk: PackedChunk,
    key: PRNGKeyArray,
    sorting_rounds: int,
) -> Any:
    """Return each run's `Outcome`, or the whole `Run` if it is to be refined later."""
    size = (chunk.graphs.start if isinstance(chunk.graphs, Sparse) else chunk.graphs).shape[1]
    coins, order_keys = jax.vmap(run_keys, (None, 0))(key, chunk.starts)

    def draw_order(key: PRNGKeyArray) -> tuple[Array, Array]:
        return padded_permutation(key, size, chunk.sizes[0], sorting_rounds)

    def run(
        slot: Array, start: Array, graphs: Graph, sizes: Array, coins: Array, orders: Any
    ) -> Any:
        graph, n = jax.tree.map(lambda stack: stack[slot], (graphs, sizes))
        rank = None
        if shuffle:
            order, rank = (stack[start] for stack in orders)
            graph = relabel(graph, order, rank)
        if is_built_in(algorithm):
            trace = without_checks(algorithm)(graph, coins[start], restart, n)
        else:
            trace = run_algorithm(algorithm, graph, coins[start])
            n = None  # A user's algorithm never gets padding.
        cut = score_cut(graph, jnp.where(trace.side, 1.0, -1.0), n)
        found = Run(graph, n, rank, refine(graph, cut, n) if refining == "now" else cut)
        return found if refining == "later" else found.outcome()

    orders = jax.vmap(draw_order)(order_keys) if shuffle else None
    shared = chunk.graphs, chunk.sizes, coins, orders
    native = is_built_in(algorithm)
    return loops.each(run, *chunk.runs, shared=shared, native=native, used=chunk.used)


@jit(compiler_options=loops.NATIVE)
def refine_once(runs: Run) -> tuple[ScoredCut, Outcome, Bool[Array, " runs"]]:
    """Give each run one pass of local search, and say which ones it helped."""

    def one_pass(run: Run) -> tuple[ScoredCut, Outcome, Array]:
        cut, helped = try_pass(run.graph, run.cut, isolated(run.graph), run.n)
        return cut, run._replace(cut=cut).outcome(), helped

    return loops.each(one_pass, runs)
