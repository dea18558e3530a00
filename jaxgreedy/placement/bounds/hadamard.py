"""The bound from a prefix of the greedy plan: its relaxed value plus the k largest gains."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from ...runtime import backend
from ...runtime.selection import ordered, unordered
from ..covariance.structure import Part
from ..criteria.criterion import Criterion, Relaxation
from ..search.network import Network
from ..search.rules import Rules
from .knapsack import knapsack

_BLOCK = 32


def tighten(
    criterion: Criterion,
    rules: Rules,
    network: Network,
    bounds: Float[Array, " k"],
    online: bool = False,
) -> Float[Array, " k"]:
    """Lower the bounds on the value with 1, 2 .. k new sensors. Spacing is left out, which is safe.

    `online` adds the bound from the true gains. It holds only for sensors that every plan has.
    """

    def gain(merits: Array) -> Array:
        return jnp.maximum(criterion.gain(jnp.maximum(merits, 0)), 0)

    relaxations = criterion.relaxations(network.state, network.cells)
    if online:
        merits = criterion.merits(network.state, Part(rough=True))
        relaxations.append(Relaxation(network.gains.sum(), merits))
    eligible = rules.allowed.at[network.cells].set(False, mode="drop")
    for base, merits in relaxations:
        merits = jnp.where(eligible, merits, 0)
        bounds = _by_largest(gain, merits, base, bounds)
        if rules.costs is not None:
            bounds = jnp.minimum(bounds, base + knapsack(gain(merits), rules, len(bounds)))
    return bounds


def _by_largest(gain: Callable[[Array], Array], merits: Array, base: Array, bounds: Array) -> Array:
    k = len(bounds)

    def lowered() -> Array:
        return jnp.minimum(bounds, base + gain(_largest(merits, k)).cumsum())

    if len(merits) % k or len(merits) < 2 * k or not backend.current().dynamic_loops:
        return lowered()
    # Most prefixes lower nothing, which k values that are quick to find can often show.
    least = gain(
        unordered(ordered(merits.reshape(-1, k)[:: len(merits) // k // 128 | 1]).max(axis=0).min())
    )
    return lax.cond((base + least * jnp.arange(1.0, k + 1) < bounds).any(), lowered, lambda: bounds)


def _largest(values: Float[Array, " n"], k: int) -> Float[Array, " k"]:
    """The k largest values. Of many, each is rounded up to float32, whose `top_k` is far faster."""
    values = jnp.pad(jnp.maximum(values, 0), (0, max(k - len(values), 0)))
    if len(values) <= 512:
        return lax.top_k(values, k)[0]
    if len(values) > 4 * _BLOCK * k:  # they lie in the k blocks with the largest maxima
        blocks = jnp.pad(values, (0, -len(values) % _BLOCK)).reshape(-1, _BLOCK)
        maxima = unordered(ordered(blocks).max(axis=1))
        top, values = maxima.max(), blocks[lax.top_k(maxima.astype(jnp.float32), k)[1]].ravel()
    else:
        top = values.max()
    rounded = lax.top_k(values.astype(jnp.float32), k)[0].astype(values.dtype)
    return jnp.minimum(rounded * (1 + 2.0**-24), top)
