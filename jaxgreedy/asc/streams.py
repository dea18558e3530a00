"""A trial's random numbers. They depend only on the seed and on the trial's number."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray, UInt64

from ..checks import check_choice

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))


class Keys(NamedTuple):
    """Saved studies depend on this order. A new key goes last, where it changes no other."""

    noise: PRNGKeyArray
    coins: PRNGKeyArray  # the first run's
    order: PRNGKeyArray  # both runs share this
    scramble: PRNGKeyArray
    other_coins: PRNGKeyArray
    ties: PRNGKeyArray


def own(name: str, choice: str) -> bool:
    """Whether each run of a pair has its own coins, or its own way with ties."""
    return check_choice(name, choice, ("own", "shared")) == "own"


def trial_keys(key: PRNGKeyArray, trial: Int[Array, ""]) -> Keys:
    return Keys(*jax.random.split(jax.random.fold_in(key, trial), len(Keys._fields)))


def words(key: PRNGKeyArray, count: int) -> UInt64[Array, " count"]:
    """`jax.random.bits(key, count, uint64)`, which is Threefry-2x32.

    On the CPU, JAX runs the rounds as a loop over memory. Unrolled, they take a third of the time.
    """
    k0, k1 = jax.random.key_data(key)
    schedule = k0, k1, k0 ^ k1 ^ 0x1BD11BDA
    a, b = jnp.full(count, k0), jnp.arange(count, dtype=jnp.uint32) + k1
    for group in range(1, 6):
        for shift in _ROTATIONS[(group - 1) % 2]:
            a = a + b
            b = (b << shift | b >> 32 - shift) ^ a
        a, b = a + schedule[group % 3], b + schedule[(group + 1) % 3] + group
    return a.astype(jnp.uint64) << 32 | b.astype(jnp.uint64)


def permutation(key: PRNGKeyArray, n: int) -> Int[Array, " n"]:
    """The ranks of n random numbers. Counting them is less work than a graph, and needs no sort."""
    draws, index = jax.random.bits(key, (n,), jnp.uint32), jnp.arange(n, dtype=jnp.int32)
    tie = (draws[None] == draws[:, None]) & (index[None] < index[:, None])
    return ((draws[None] < draws[:, None]) | tie).astype(jnp.int32).sum(axis=1, dtype=jnp.int32)
