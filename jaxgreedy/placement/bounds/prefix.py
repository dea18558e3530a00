"""The bound from a prefix of the greedy plan: its relaxed value plus the k largest gains.

That holds for any monotone submodular function, and a criterion supplies such functions that lie
above it.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float

from ...runtime import loops
from ...runtime.selection import ordered, unordered
from ..problem import SLACK

_EXACT = 512  # Values, up to which the largest are selected in float64.
_BLOCK = 32


class Relaxation(NamedTuple):
    """No k more sensors are worth more than `base` plus the k largest gains of these merits."""

    base: Float[Array, ""]
    merits: Float[Array, " n"]


def by_largest_gains(
    gain: Callable[[Array], Array], relaxation: Relaxation, bounds: Float[Array, " k"]
) -> Float[Array, " k"]:
    """Lower the bounds on the value with 1, 2 and so on up to k new sensors."""
    (base, merits), k = relaxation, len(bounds)

    def lowered() -> Array:
        return jnp.minimum(bounds, base + gain(_largest(merits, k)).cumsum())

    def may_lower() -> Array:
        """Most prefixes lower nothing, which k merits that are quick to find can often show."""
        sample = merits.reshape(-1, k)[:: len(merits) // k // 128 | 1]
        least = gain(unordered(ordered(sample).max(axis=0).min()))
        return (base + least * jnp.arange(1.0, k + 1) < bounds).any()

    if len(merits) % k or len(merits) < 2 * k:
        return lowered()
    return loops.only_if(may_lower, lowered, bounds)


def _largest(values: Float[Array, " n"], k: int) -> Float[Array, " k"]:
    """Return the k largest values. Of many, each is rounded up to float32, which is far faster."""
    values = jnp.pad(jnp.maximum(values, 0), (0, max(k - len(values), 0)))
    if len(values) <= _EXACT:
        return lax.top_k(values, k)[0]
    if len(values) > 4 * _BLOCK * k:  # They lie in the k blocks with the largest maxima.
        blocks = jnp.pad(values, (0, -len(values) % _BLOCK)).reshape(-1, _BLOCK)
        maxima = unordered(ordered(blocks).max(axis=1))
        top, values = maxima.max(), blocks[lax.top_k(maxima.astype(jnp.float32), k)[1]].ravel()
    else:
        top = values.max()
    rounded = lax.top_k(values.astype(jnp.float32), k)[0].astype(values.dtype)
    return jnp.minimum(rounded * (1 + 2.0**-24), top)


def fractional_knapsack(
    gains: Float[Array, " n"], costs: Float[Array, " n"], budget: Float[ArrayLike, ""], k: int
) -> Float[Array, ""]:
    """Return a bound on the gains that a budget buys, even if sensors may be split.

    In the dual of that problem any price gives a true bound. The tightest is the gain per cost at
    which the money runs out, and it is sought among the k + 1 best.
    """
    rates = gains / jnp.maximum(costs, SLACK * budget)
    _, best = lax.top_k((rates * budget).astype(jnp.float32), min(k + 1, len(gains)))
    price = jnp.where(costs[best].cumsum() > budget, rates[best], 0).max()
    return price * budget + jnp.maximum(gains - price * costs, 0).sum()
