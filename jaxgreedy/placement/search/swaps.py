"""Swaps: take each sensor out in turn, and put it back wherever it is now worth most."""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int

from ..criteria.criterion import Criterion
from .greedy import TIE, Search, pick
from .rules import Rules


def sweep(criterion: Criterion, rules: Rules, search: Search, slots: Int[Array, " k"]) -> Search:
    """Try all n swaps of each slot's sensor, and keep the best if it helps.

    The search's gains and distances are not kept up.
    """

    def swap(search: Search, slot: Array) -> tuple[Search, None]:
        old = search.sites[slot]
        state = criterion.release(search.state, slot, old)
        crowded = rules.crowd(search.crowded, old, jnp.array(-1))
        spent = search.spent - rules.cost(old)
        merits = criterion.merits(state)
        best, found = pick(merits, rules.open(crowded, spent), None)
        new = jnp.where(found & (merits[best] > merits[old] * (1 + 5 * TIE)), best, old)
        return search._replace(
            state=criterion.add(state, slot, new, jnp.array(True)),
            sites=search.sites.at[slot].set(new),
            spent=spent + rules.cost(new),
            crowded=rules.crowd(crowded, new, jnp.array(1)),
        ), None

    return lax.scan(swap, search, slots)[0]
