"""Random orders of the vertices, and the keys from which a run draws them.

Both orders here sort random 32-bit words. `cut` needs one that scales to millions of vertices, and
a study needs one that runs inside a native loop, which cannot sort. They draw different words from
one key, and seeds and saved studies depend on each.
"""

import math

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int, PRNGKeyArray

from ..runtime import loops


def run_keys(key: PRNGKeyArray, start: Int[Array, ""] | int) -> tuple[PRNGKeyArray, PRNGKeyArray]:
    """Return the keys of one start of `cut`: that of its coins, and that of its shuffle."""
    coins, order = jax.random.split(jax.random.fold_in(key, start))
    return coins, order


def permutation(key: PRNGKeyArray, n: int) -> Int[Array, " n"]:
    """Return the ranks of n random words, found by comparing every two of them."""
    words = jax.random.bits(key, (n,), jnp.uint32)
    positions = jnp.arange(n, dtype=jnp.int32)
    earlier_tie = (words[None] == words[:, None]) & (positions[None] < positions[:, None])
    comes_before = (words[None] < words[:, None]) | earlier_tie
    return comes_before.astype(jnp.int32).sum(axis=1, dtype=jnp.int32)


def padded_permutation(
    key: PRNGKeyArray, size: int, n: Int[Array, ""], rounds: int
) -> tuple[Int[Array, " size"], Int[Array, " size"]]:
    """Return `jax.random.permutation(key, n)` followed by the padding, and the inverse of that.

    `rounds` must be `sorting_rounds(n)`. Like `n`, it may be traced.
    """
    positions = jnp.arange(size, dtype=jnp.int32)

    def sort(state: tuple[PRNGKeyArray, Array], turn: Array) -> tuple[tuple[Array, Array], None]:
        key, order = state
        key, subkey = jax.random.split(key)
        words = jax.random.bits(subkey, (size,), jnp.uint32).astype(jnp.uint64)
        words = jnp.where((positions < n) & (turn < rounds), words, 2**32 - 1)
        # With its position in the low bits, one array sorts stably, and far faster than two.
        tagged = words << 32 | positions.astype(jnp.uint64)
        return (key, order[lax.sort(tagged, is_stable=False).astype(jnp.int32)]), None

    (_, order), _ = loops.scan(sort, (key, positions), sorting_rounds(size), jnp.int32(rounds))
    return order, positions.at[order].set(positions, unique_indices=True)


def sorting_rounds(n: int) -> int:
    """Count the sorts by 32 random bits that JAX makes to shuffle n items with next to no ties."""
    return math.ceil(3 * math.log(n) / math.log(2**32 - 1))
