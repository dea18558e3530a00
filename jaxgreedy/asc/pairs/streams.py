"""A trial's random numbers. They depend only on the seed and on the trial's number."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray, UInt64

from ...checks import check_choice

# These are the constants of Threefry-2x32.
_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_PARITY = 0x1BD11BDA


class Keys(NamedTuple):
    """A trial's keys. Saved studies depend on their order, so a new one must go last."""

    noise: PRNGKeyArray
    coins: PRNGKeyArray  # The first run tosses these.
    order: PRNGKeyArray  # Both runs take the vertices in this order.
    scramble: PRNGKeyArray  # This shuffles the second graph, for chance.
    other_coins: PRNGKeyArray
    ties: PRNGKeyArray


def is_own(name: str, choice: str) -> bool:
    """Check the option `coins` or `ties`, and tell whether each run of a pair has its own."""
    return check_choice(name, choice, ("own", "shared")) == "own"


def trial_keys(key: PRNGKeyArray, trial: Int[Array, ""]) -> Keys:
    """Derive a trial's keys from the study's key and the trial's number."""
    return Keys(*jax.random.split(jax.random.fold_in(key, trial), len(Keys._fields)))


def random_words(key: PRNGKeyArray, count: int) -> UInt64[Array, " count"]:
    """Return `jax.random.bits(key, count, uint64)`, which is Threefry-2x32.

    On the CPU, JAX runs the rounds as a loop over memory. Unrolled, they take a third of the time.
    """
    k0, k1 = jax.random.key_data(key)
    schedule = k0, k1, k0 ^ k1 ^ _PARITY
    a, b = jnp.full(count, k0), jnp.arange(count, dtype=jnp.uint32) + k1
    for group in range(1, 6):
        for shift in _ROTATIONS[(group - 1) % 2]:
            a = a + b
            b = (b << shift | b >> 32 - shift) ^ a
        a, b = a + schedule[group % 3], b + schedule[(group + 1) % 3] + group
    return a.astype(jnp.uint64) << 32 | b.astype(jnp.uint64)
