"""Local search by single flips, in passes as in Kernighan and Lin's method.

A pass flips the best vertex that it has not yet flipped, goes on for a while through flips that do
not help, and keeps its best prefix. It works in float64, and `maxcut.exact` finishes a search in
which that precision could hide an edge.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from ...runtime import loops
from ...runtime.selection import get, put
from .. import queue
from ..graphs import Graph, Size, Vertex, add_row, isolated, product, zeros

# A pass ends after PATIENCE + n / PATIENCE flips with no new best. It trades quality for time.
PATIENCE = 16


class ScoredCut(NamedTuple):
    """A cut, with all that local search needs to know of it.

    Attributes:
        spins: 1 for a vertex in S, and -1 for one on the other side.
        field: W @ spins. Flipping v raises the cut's weight by spins[v] * field[v].
        score: four times the cut's weight, less a constant.
        residual: what rounding took from the score. Beside a huge edge, that is all the others.
    """

    spins: Float[Array, " n"]
    field: Float[Array, " n"]
    score: Float[Array, ""]
    residual: Float[Array, ""]

    def beats(self, other: "ScoredCut") -> Bool[Array, ""]:
        """Tell whether this cut is strictly heavier."""
        wins_tie = (self.score == other.score) & (self.residual > other.residual)
        return (self.score > other.score) | wins_tie


def score_cut(graph: Graph, spins: Float[Array, " n"], n: Size = None) -> ScoredCut:
    """Compute a cut's local fields, and its score by compensated summation."""
    field = product(graph, spins, n)

    def add(sums: tuple[Array, Array], v: Vertex) -> tuple[tuple[Array, Array], None]:
        score, residual = sums
        score, lost = _two_sum(score, -get(spins, v) * get(field, v))
        return (score, residual + lost), None

    zero = jnp.zeros((), field.dtype)
    (score, residual), _ = loops.scan(add, (zero, zero), len(spins), n)
    return ScoredCut(spins, field, *_two_sum(score, residual))


def refine(graph: Graph, cut: ScoredCut, n: Size = None) -> ScoredCut:
    """Make passes for as long as they help."""
    idle = isolated(graph)

    def again(state: tuple[ScoredCut, Array]) -> tuple[ScoredCut, Array]:
        return try_pass(graph, state[0], idle, n)

    return lax.while_loop(lambda state: state[1], again, (cut, jnp.array(True)))[0]


def try_pass(
    graph: Graph, cut: ScoredCut, idle: Bool[Array, " n"], n: Size = None
) -> tuple[ScoredCut, Bool[Array, ""]]:
    """Make one pass. Return the heavier of the cuts before and after, and whether it helped.

    `idle` marks the isolated vertices, whose flips would only use up the pass's patience.
    """
    after = score_cut(graph, _best_prefix(graph, cut, idle), n)
    helped = after.beats(cut)
    return jax.tree.map(lambda new, old: jnp.where(helped, new, old), after, cut), helped


class _Pass(NamedTuple):
    field: Float[Array, " n"]
    flipped_at: Float[Array, " n"]  # Flips count from 1, so this is 0 until a vertex is flipped.
    floors: queue.Floors
    vertex: Vertex  # This flip is in `flips` and `gain`, but not yet in the arrays.
    flips: Float[Array, ""]
    gain: Float[Array, ""]
    best_flips: Float[Array, ""]
    best_gain: Float[Array, ""]


def _best_prefix(graph: Graph, cut: ScoredCut, idle: Bool[Array, " n"]) -> Float[Array, " n"]:
    """Return the spins after the best prefix of one pass."""
    spins = cut.spins
    n = (~idle).astype(spins.dtype).sum()
    patience = PATIENCE + n // PATIENCE

    def choose(now: _Pass) -> _Pass:
        def losses(part: Callable[[Array], Array]) -> Array:
            return jnp.where(part(now.flipped_at) > 0, jnp.inf, -part(spins) * part(now.field))

        floors, v = queue.cheapest(graph, now.floors, now.vertex, losses)
        flips = now.flips + 1
        gain = now.gain + get(spins, v) * get(now.field, v)
        return now._replace(
            floors=floors,
            vertex=v,
            flips=flips,
            gain=gain,
            best_flips=jnp.where(gain > now.best_gain, flips, now.best_flips),
            best_gain=jnp.maximum(gain, now.best_gain),
        )

    def flip(now: _Pass) -> _Pass:
        field = add_row(graph, now.field, now.vertex, -2 * get(spins, now.vertex))
        flipped_at = put(now.flipped_at, now.vertex, now.flips)
        return choose(now._replace(field=field, flipped_at=flipped_at))

    def goes_on(now: _Pass) -> Array:
        return (now.flips < n - 1) & (now.flips - now.best_flips < patience)

    zero, barred = jnp.zeros((), spins.dtype), jnp.where(idle, jnp.inf, zeros(graph))
    floors = queue.initial_floors(graph)
    start = _Pass(cut.field, barred, floors, jnp.int32(0), zero, zero, zero, zero)
    end = lax.while_loop(goes_on, flip, choose(start))
    flipped_at = put(end.flipped_at, end.vertex, end.flips)
    return jnp.where((flipped_at > 0) & (flipped_at <= end.best_flips), -spins, spins)


def _two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """Return the rounded sum and its exact error (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)
