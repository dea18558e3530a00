"""The certificate: what no choice of sensors can beat."""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from ...selection import ordered, unordered
from ..criteria.criterion import Criterion, Relaxation
from ..search.rules import Rules

_BLOCK = 32


def best_case(
    criterion: Criterion, rules: Rules, relaxation: Relaxation, eligible: Bool[Array, " n"], k: int
) -> Float[Array, " k"]:
    """A bound on the value with 1, 2 .. k more sensors. Spacing is left out, which is safe."""
    merits = jnp.where(eligible, jnp.maximum(relaxation.merits, 1), 1)
    totals = criterion.gain(_largest(merits, k)).cumsum()
    if rules.costs is not None:
        totals = jnp.minimum(totals, _knapsack(criterion.gain(merits), rules, k))
    return relaxation.base + totals


def _largest(values: Float[Array, " n"], k: int) -> Float[Array, " k"]:
    """The k largest values. Of many, each is rounded up to float32, whose `top_k` is far faster."""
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


def _knapsack(gains: Float[Array, " n"], rules: Rules, k: int) -> Float[Array, ""]:
    """The most that the budget buys if sensors may be split, by the dual of that problem.

    Any price gives a true bound. The tightest is the gain per cost at which the money runs out.
    """
    assert rules.costs is not None and rules.budget is not None
    rates = rules.per_unit_cost(gains)
    _, best = lax.top_k((rates * rules.budget).astype(jnp.float32), min(k + 1, len(gains)))
    over = rules.costs[best].cumsum() > rules.budget
    price = jnp.where(over, rates[best], 0).max()
    return price * rules.budget + jnp.maximum(gains - price * rules.costs, 0).sum()


def spectral(eigenvalues: Float[Array, " r"], noise: float, k: int) -> Float[Array, " k"]:
    """A bound on the total variance that 1, 2 .. k sensors explain.

    No k linear measurements explain more than the k leading eigenvectors do.
    """
    leading = jnp.sort(jnp.maximum(eigenvalues, jnp.finfo(float).tiny), descending=True)[:k]
    return (leading**2 / (leading + noise)).cumsum()
