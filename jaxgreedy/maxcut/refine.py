"""Local search by single flips, until none helps.

Flips come in passes, as in Kernighan and Lin's method. A pass flips the best vertex that it has not
yet flipped, goes on for a while through flips that do not help, and keeps its best prefix.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from ..selection import get, put
from . import queue
from .graphs import Graph, add_row, isolated, zeros


class Sides(NamedTuple):
    spins: Float[Array, " n"]  # 1 for S and -1 for the other side
    field: Float[Array, " n"]  # W @ spins: flipping v raises the cut by spins[v] * field[v]
    score: Float[Array, ""]  # four times the cut's weight, less a constant


def measure(graph: Graph, spins: Float[Array, " n"]) -> Sides:
    def add(total: Array, v: Array) -> tuple[Array, None]:
        return add_row(graph, total, v, get(spins, v)), None

    field, _ = lax.scan(add, zeros(graph), jnp.arange(len(spins), dtype=jnp.int32))
    return Sides(spins, field, -jnp.sum(spins * field))


def climb(graph: Graph, sides: Sides) -> Sides:
    # A vertex with no edges would use up a pass's patience, so it counts as flipped from the start.
    idle = jnp.where(isolated(graph), jnp.inf, zeros(graph))

    def again(state: tuple[Sides, Sides]) -> tuple[Sides, Sides]:
        return state[1], measure(graph, _one_pass(graph, state[1], idle))

    before = sides._replace(score=jnp.full_like(sides.score, -jnp.inf))
    return lax.while_loop(lambda state: state[1].score > state[0].score, again, (before, sides))[0]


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
