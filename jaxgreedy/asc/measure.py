"""Solving and counting one chunk of pairs, on the device."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from .. import runtime
from ..compiled import jit
from ..maxcut.algorithms import Algorithm, built_in, traced
from ..maxcut.graphs import relabel
from ..selection import put
from . import counting
from .noise import Noise
from .streams import Keys, permutation, trial_keys
from .tally import moments

# Each row of results holds the bits at every step, then these two.
PEAK, QUALITY = -2, -1


class Measured(NamedTuple):
    sums: Int[Array, "4 algorithms rows n+2"]  # row 0 is for the pair, and row 1 for chance
    finite: Bool[Array, ""]
    valid: Bool[Array, " algorithms"]


class Design(NamedTuple):
    algorithms: tuple[Algorithm, ...]
    shuffle: bool
    chance: bool


@jit(static_argnums=(0, 1), compiler_options=runtime.NATIVE)
def measure(
    design: Design,
    noise: Noise | None,
    draws: Any,
    context: tuple[Any, ...],
    key: PRNGKeyArray,
    trials: Int[Array, " pairs"],
    counted: Bool[Array, " pairs"],
) -> Measured:
    """Each pair is `noise.pair(draw, *context)`, or the draw itself if there is no noise.

    A pair is made, solved and counted in one go, while it is in the cache.
    """

    def one(draw: Any, trial: Array, key: PRNGKeyArray, *context: Any) -> tuple[Array, ...]:
        pair = draw if noise is None else noise.pair(draw, *context)
        return _one_pair(design, pair, trial_keys(key, trial))

    native = all(map(built_in, design.algorithms))
    rows, finite, valid = runtime.each(one, draws, trials, shared=(key, *context), native=native)
    return Measured(moments(rows, counted), finite.all(), valid.all(axis=0))


def _one_pair(
    design: Design, pair: Float[Array, "2 n n"], keys: Keys
) -> tuple[Int[Array, "algorithms rows n+2"], Array, Array]:
    graphs, n = pair, pair.shape[-1]
    if design.shuffle:
        graphs = runtime.over(partial(relabel, order=permutation(keys.order, n)), graphs)
    if design.chance:
        scrambled = relabel(graphs[1], permutation(keys.scramble, n))
        graphs = put(jnp.pad(graphs, ((0, 1), (0, 0), (0, 0))), 2, scrambled)
    totals = abs(pair).sum(axis=2).astype(float).sum(axis=1) / 2
    results = [_run(algorithm, graphs, keys.coins, totals[0]) for algorithm in design.algorithms]
    rows, valid = map(jnp.stack, zip(*results, strict=True))
    return rows, jnp.isfinite(totals).all(), valid


def _run(
    algorithm: Algorithm, graphs: Float[Array, "copies n n"], coins: PRNGKeyArray, total: Array
) -> tuple[Int[Array, "rows n+2"], Bool[Array, ""]]:
    """Solve each graph, and set the first run against each of the others."""
    traces = runtime.over(lambda graph: traced(algorithm, graph, coins), graphs)
    first, others = jax.tree.map(lambda x: x[0], traces), jax.tree.map(lambda x: x[1:], traces)
    bits = runtime.over(partial(counting.bits, first), others)

    side = first.side.astype(graphs.dtype)
    cut = ((graphs[0] * side[None]).sum(axis=1) * (1 - side)).astype(float).sum()
    quality = jnp.round(jnp.where(total > 0, cut / total, 0) * counting.BIT).astype(jnp.int64)
    peak = bits.max(axis=1, keepdims=True)
    valid = built_in(algorithm) or jax.vmap(counting.is_valid)(traces).all()
    return jnp.hstack([bits, peak, jnp.full_like(peak, quality)]), jnp.asarray(valid)
