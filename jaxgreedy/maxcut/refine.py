"""Local search by single flips, until none helps.

Flips come in passes, as in Kernighan and Lin's method. A pass flips the best vertex that it has not
yet flipped, goes on for a while through flips that do not help, and keeps its best prefix.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from ..runtime import loops
from ..runtime.selection import get, put
from . import queue
from .graphs import Graph, Size, add_row, isolated, product, zeros


class Sides(NamedTuple):
    spins: Float[Array, " n"]  # 1 for S and -1 for the other side
    field: Float[Array, " n"]  # W @ spins: flipping v raises the cut by spins[v] * field[v]
    score: Float[Array, ""]  # four times the cut's weight, less a constant
    rest: Float[Array, ""]  # what rounding took from the score: beside a huge edge, all the others

    def beats(self, other: "Sides") -> Bool[Array, ""]:
        return (self.score > other.score) | (self.score == other.score) & (self.rest > other.rest)


def measure(graph: Graph, spins: Float[Array, " n"], n: Size = None) -> Sides:
    field = product(graph, spins, n)

    def add(sums: tuple[Array, Array], v: Array) -> tuple[tuple[Array, Array], None]:
        score, lost = _two_sum(sums[0], -get(spins, v) * get(field, v))
        return (score, sums[1] + lost), None

    zero = jnp.zeros((), field.dtype)
    return Sides(spins, field, *_two_sum(*loops.scan(add, (zero, zero), len(spins), n)[0]))


def _two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded sum and its exact error (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def climb(graph: Graph, sides: Sides, n: Size = None) -> Sides:
    """Make passes for as long as they help."""
    idle = _idle(graph)

    def again(state: tuple[Sides, Sides]) -> tuple[Sides, Sides]:
        return state[1], measure(graph, _one_pass(graph, state[1], idle), n)

    before = sides._replace(score=jnp.full_like(sides.score, -jnp.inf))
    return lax.while_loop(lambda state: state[1].beats(state[0]), again, (before, sides))[0]


def step(graph: Graph, sides: Sides, n: Size = None) -> tuple[Sides, Bool[Array, ""]]:
    """One pass of `climb`, and whether it helped."""
    after = measure(graph, _one_pass(graph, sides, _idle(graph)), n)
    helped = after.beats(sides)
    return Sides(*(jnp.where(helped, *pair) for pair in zip(after, sides, strict=True))), helped


def _idle(graph: Graph) -> Float[Array, " n"]:
    """A vertex with no edges would use up a pass's patience, so it counts as flipped already."""
    return jnp.where(isolated(graph), jnp.inf, zeros(graph))


class Pass(NamedTuple):
    field: Float[Array, " n"]
    turn: Float[Array, " n"]  # when each vertex was flipped, from 1, or 0
    floors: Any
    vertex: Array  # the next to flip
    flips: Array
    gain: Array  # once it is flipped
    best_flips: Array
    best_gain: Array


def _one_pass(graph: Graph, sides: Sides, idle: Float[Array, " n"]) -> Float[Array, " n"]:
    spins, n = sides.spins, (idle == 0).astype(idle.dtype).sum()
    patience = 16 + n // 16

    def choose(now: Pass) -> Pass:
        def losses(part: Callable[[Array], Array]) -> Array:
            return jnp.where(part(now.turn) > 0, jnp.inf, -part(spins) * part(now.field))

        floors, v = queue.cheapest(graph, now.floors, now.vertex, losses)
        flips, gain = now.flips + 1, now.gain + get(spins, v) * get(now.field, v)
        best_flips = jnp.where(gain > now.best_gain, flips, now.best_flips)
        return Pass(
            now.field,
            now.turn,
            floors,
            v,
            flips,
            gain,
            best_flips,
            jnp.maximum(gain, now.best_gain),
        )

    def flip(now: Pass) -> Pass:
        field = add_row(graph, now.field, now.vertex, -2 * get(spins, now.vertex))
        return choose(now._replace(field=field, turn=put(now.turn, now.vertex, now.flips)))

    def hopeful(now: Pass) -> Array:
        return (now.flips < n - 1) & (now.flips - now.best_flips < patience)

    zero = jnp.zeros((), spins.dtype)
    start = Pass(sides.field, idle, queue.start(graph), jnp.int32(0), zero, zero, zero, zero)
    end = lax.while_loop(hopeful, flip, choose(start))
    turn = put(end.turn, end.vertex, end.flips)
    return jnp.where((turn > 0) & (turn <= end.best_flips), -spins, spins)
