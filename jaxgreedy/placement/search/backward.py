"""Backward greedy on the variance: take out the sensor that is missed least.

With Q the inverse of S[A,A] and G = K W K there, the sensors explain trace(Q G). Taking out the
sensor a is a rank-one downdate of Q, and loses (Q G Q)[a,a] / Q[a,a].
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from ..covariance.elimination import Live
from ..problem import SLACK
from .network import Network, Search, Strategy


class Downdates(NamedTuple):
    """Q, Q G Q, the slots that were closed in order, their losses, and their number."""

    inverse: Float[Array, "slots slots"]
    sandwich: Float[Array, "slots slots"]
    closed: Int[Array, " slots"]
    losses: Float[Array, " slots"]
    done: Int[Array, ""]


class Backward(Strategy):
    """Only its memory changes, so a step costs k^2 whatever the field. Slot i holds cell i."""

    inverse: Float[Array, "slots slots"]  # Q, with every sensor in.
    gram: Float[Array, "slots slots"]  # G.
    closable: Bool[Array, " slots"]

    def start(self, search: Search, network: Network) -> Downdates:
        inverse, zeros = self.inverse.copy(), jnp.zeros(len(self.inverse))
        sandwich = inverse @ self.gram @ inverse
        return Downdates(inverse, sandwich, zeros.astype(int), zeros, jnp.zeros((), int))

    def step(
        self, search: Search, network: Network, old: Downdates, live: Live
    ) -> tuple[Network, Downdates]:
        pivots, rules = old.inverse.diagonal(), search.rules
        candidates = self.closable & (pivots > 0)
        keys = losses = old.sandwich.diagonal() / jnp.where(candidates, pivots, 1)
        if rules.costs is not None:
            saved = rules.costs.at[jnp.arange(len(pivots))].get(mode="clip")
            per_cost = losses / jnp.maximum(saved, SLACK * saved.max())
            keys = jnp.where(rules.per_cost, per_cost, losses)
        slot = jnp.where(candidates, keys, jnp.inf).argmin()

        # The others take over the slot's kriging weights in these proportions.
        proportions = jnp.where(live, (old.inverse[slot] / pivots[slot]).at[slot].set(1), 0)
        inverse = old.inverse - jnp.outer(proportions, old.inverse[slot])
        inverse = inverse.at[slot, slot].multiply(jnp.where(live, 0, 1))
        sandwich = old.sandwich - jnp.outer(proportions, old.sandwich[slot])
        sandwich -= jnp.outer(sandwich[:, slot], proportions)
        return network, Downdates(
            inverse,
            sandwich,
            old.closed.at[old.done].set(slot),
            old.losses.at[old.done].set(losses[slot]),
            old.done + jnp.asarray(live).astype(int),
        )
