"""The most that a budget buys if sensors may be split."""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from ..search.rules import Rules


def knapsack(gains: Float[Array, " n"], rules: Rules, k: int) -> Float[Array, ""]:
    """By the dual of that problem, in which any price gives a true bound.

    The tightest is the gain per cost at which the money runs out.
    """
    assert rules.costs is not None and rules.budget is not None
    rates = rules.per_unit_cost(gains)
    _, best = lax.top_k((rates * rules.budget).astype(jnp.float32), min(k + 1, len(gains)))
    over = rules.costs[best].cumsum() > rules.budget
    price = jnp.where(over, rates[best], 0).max()
    return price * rules.budget + jnp.maximum(gains - price * rules.costs, 0).sum()
