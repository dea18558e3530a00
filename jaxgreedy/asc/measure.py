"""Solving and counting one chunk of pairs, on the device."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from .. import runtime
from ..maxcut.algorithms import Algorithm, built_in, traced
from ..maxcut.graphs import relabel
from ..maxcut.traces import Contraction, Trace
from . import counting
from .pairs import Luck
from .tally import moments

# Each row of results holds the bits at every step, then these two.
PEAK, QUALITY = -2, -1


class Measured(NamedTuple):
    sums: Int[Array, "4 algorithms rows n+2"]  # row 0 is for the pair, and row 1 for chance
    finite: Bool[Array, ""]
    valid: Bool[Array, " algorithms"]


@jax.jit(static_argnums=0, compiler_options=runtime.NATIVE)
def measure(
    algorithms: tuple[Algorithm, ...],
    pairs: Float[Array, "pairs 2 n n"],
    luck: Luck,
    counted: Bool[Array, " pairs"],
) -> Measured:
    graphs = [pairs[:, 0], pairs[:, 1]]
    if luck.order is not None:
        graphs = [runtime.each(relabel, graph, luck.order) for graph in graphs]
    if luck.scramble is not None:
        graphs.append(runtime.each(relabel, graphs[1], luck.scramble))
    stack, coins = jnp.concatenate(graphs), jnp.concatenate([luck.coins] * len(graphs))

    rows, sides, valid = [], [], []
    for algorithm in algorithms:
        traces = solve_each(algorithm, stack, coins)
        valid.append(built_in(algorithm) or jax.vmap(counting.is_valid)(traces).all())
        first = jax.tree.map(lambda x: x[: len(pairs)], traces)
        firsts = jax.tree.map(lambda x: jnp.concatenate([x] * (len(graphs) - 1)), first)
        others = jax.tree.map(lambda x: x[len(pairs) :], traces)
        native = isinstance(traces, Contraction)
        bits = runtime.each(counting.bits, firsts, others, native=native)
        rows.append(bits.reshape(len(graphs) - 1, len(pairs), -1).swapaxes(0, 1))
        sides.append(runtime.each(lambda trace: trace.side, first, native=native))

    bits = jnp.stack(rows, axis=1)
    peak = bits.max(axis=-1, keepdims=True)
    quality = jnp.broadcast_to(_quality(graphs[0], jnp.stack(sides, axis=1))[..., None, None], peak.shape)
    sums = moments(jnp.concatenate([bits, peak, quality], axis=-1), counted)
    return Measured(sums, jnp.isfinite(pairs).all(), jnp.array(valid))


def solve_each(algorithm: Algorithm, graphs: Float[Array, "b n n"], coins: PRNGKeyArray) -> Trace:
    def solve(graph: Array, key: PRNGKeyArray) -> Trace:
        return traced(algorithm, graph, key)

    return runtime.each(solve, graphs, coins, native=built_in(algorithm))


def _quality(graphs: Float[Array, "b n n"], sides: Bool[Array, "b cuts n"]) -> Int[Array, "b cuts"]:
    """Each cut's share of its graph's absolute weight, in fixed point."""
    toward = jnp.matmul(sides.astype(graphs.dtype), graphs, precision=lax.Precision.HIGHEST)
    cut = jnp.where(sides, 0, toward).astype(float).sum(axis=-1)
    total = abs(graphs).sum(axis=1).astype(float).sum(axis=1, keepdims=True) / 2
    return jnp.round(jnp.where(total > 0, cut / total, 0) * counting.BIT).astype(jnp.int64)
