"""Finding the least or largest element quickly.

XLA's CPU `argmin` and float reductions do not vectorise inside fused code. Integer reductions do,
so floats are compared by their bits, and a position is found by another such reduction.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int


def ordered(values: Float[Array, "..."]) -> Int[Array, "..."]:
    """Map floats to integers in the same order, except that -0.0 comes before 0.0.

    Read as integers, positive floats are in order already, and negative ones are in reverse.
    """
    return _flip_negatives(lax.bitcast_convert_type(values, f"i{values.dtype.itemsize}"))


def unordered(keys: Int[Array, "..."]) -> Float[Array, "..."]:
    """Recover the floats from which `ordered` made these integers."""
    return lax.bitcast_convert_type(_flip_negatives(keys), f"f{keys.dtype.itemsize}")


def _flip_negatives(bits: Array) -> Array:
    return jnp.where(bits < 0, bits ^ jnp.iinfo(bits.dtype).max, bits)


def first(mask: Bool[Array, " n"]) -> Int[Array, ""]:
    """Return the first true position, or the last position if there is none."""
    return jnp.where(mask, jnp.arange(len(mask), dtype=jnp.int32), len(mask) - 1).min()


def least(keys: Int[Array, " n"]) -> tuple[Int[Array, ""], Int[Array, ""]]:
    """Return the least key and its first position."""
    if keys.dtype.itemsize > 4 or not jax.enable_x64.value:
        return keys.min(), first(keys == keys.min())
    # A short key has room for its position in the low half of 64 bits, so one pass finds both.
    tagged = (keys.astype(jnp.int64) << 32 | jnp.arange(len(keys))).min()
    return (tagged >> 32).astype(keys.dtype), tagged.astype(jnp.int32)


def argmin(values: Float[Array, " n"]) -> Int[Array, ""]:
    """Return the first position of the least value."""
    return least(ordered(values))[1]


class _Search(NamedTuple):
    """The state of `lazy_argmin` after it has read a row."""

    floors: Array
    rival: Array  # Of the other rows, this has the lowest floor.
    in_doubt: Array  # Whether the rival may hold a lesser entry, or an equal and earlier one.
    row: Array
    column: Array


def lazy_argmin(
    floors: Int[Array, " rows"], row: Callable[[Array], Float[Array, " columns"]]
) -> tuple[Int[Array, " rows"], Int[Array, ""], Int[Array, ""]]:
    """Find the first least entry of a matrix, reading only the rows that could hold it.

    Args:
        floors: a lower bound on each row's least entry, as `ordered` gives it.
        row: computes the row that has a given number.

    Returns:
        The floors, made exact for the rows that were read, and the entry's row and column.
    """

    def read_row(floors: Array, i: Array) -> _Search:
        # Neither of these waits for the other, so the processor overlaps them.
        low, j = least(ordered(row(i)))
        rival_floor, rival = least(replace(floors, i, jnp.iinfo(floors.dtype).max))
        in_doubt = (rival_floor < low) | ((rival_floor == low) & (rival < i))
        return _Search(replace(floors, i, low), rival, in_doubt, i, j)

    _, lowest = least(floors)
    found = lax.while_loop(
        lambda search: search.in_doubt,
        lambda search: read_row(search.floors, search.rival),
        read_row(floors, lowest),
    )
    return found.floors, found.row, found.column


def get(array: Array, index: Array) -> Array:
    """Return `array[index]`, without the care for negative indices."""
    return lax.dynamic_index_in_dim(array, index, keepdims=False, allow_negative_indices=False)


def gather(array: Array, indices: Array) -> Array:
    """Return `array[indices]`, for indices known to be in range."""
    return array.at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)


def put(array: Array, index: Array | int, value: Array | float, axis: int = 0) -> Array:
    """Return `array.at[index].set(value)` without a scatter, which a native loop cannot run."""
    value = jnp.asarray(value, array.dtype)
    return lax.dynamic_update_index_in_dim(array, value, index, axis, allow_negative_indices=False)


def replace(vector: Array, index: Array, value: Array | float) -> Array:
    """Do as `put` does, for a vector that is next read whole. The write fuses with that read."""
    positions = jnp.arange(len(vector), dtype=jnp.int32)
    return jnp.where(positions == index, jnp.asarray(value, vector.dtype), vector)
