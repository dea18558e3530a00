"""Finding the least or largest element quickly.

XLA's CPU `argmin` and float reductions do not vectorise inside fused code. Integer reductions do,
so floats are compared by their bits, and a position is found by a second pass.
"""

from collections.abc import Callable

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int


def ordered(values: Float[Array, "..."]) -> Int[Array, "..."]:
    """Integers in the same order as the floats, but for -0.0 coming before 0.0."""
    return _flip_negatives(lax.bitcast_convert_type(values, f"i{values.dtype.itemsize}"))


def unordered(keys: Int[Array, "..."]) -> Float[Array, "..."]:
    return lax.bitcast_convert_type(_flip_negatives(keys), f"f{keys.dtype.itemsize}")


def _flip_negatives(bits: Array) -> Array:
    return jnp.where(bits < 0, bits ^ jnp.iinfo(bits.dtype).max, bits)


def first(mask: Bool[Array, " n"]) -> Int[Array, ""]:
    """The first true position, or the last position if there is none."""
    return jnp.where(mask, jnp.arange(len(mask), dtype=jnp.int32), len(mask) - 1).min()


def argmin(values: Float[Array, " n"]) -> Int[Array, ""]:
    keys = ordered(values)
    return first(keys == keys.min())


def lazy_argmin(
    floors: Int[Array, " rows"], row: Callable[[Array], Float[Array, " columns"]]
) -> tuple[Int[Array, " rows"], Int[Array, ""], Int[Array, ""]]:
    """The first least entry of a matrix, given `ordered` lower bounds on each row's least.

    Only rows whose floor is lowest are read. Returns the raised floors, the row and the column.
    """

    def look(state: tuple[Array, ...]) -> tuple[Array, ...]:
        floors, i, least, _ = state
        floors = put(floors, i, least)
        floor = floors.min()
        i = first(floors == floor)
        return floors, i, ordered(row(i)).min(), floor

    unread = floors, jnp.int32(0), floors[0], floors[0]
    floors, i, least, _ = lax.while_loop(lambda state: state[2] > state[3], look, look(unread))
    return floors, i, first(ordered(row(i)) == least)


def get(array: Array, index: Array) -> Array:
    """`array[index]`, without the care for negative indices."""
    return lax.dynamic_index_in_dim(array, index, keepdims=False, allow_negative_indices=False)


def gather(array: Array, indices: Array) -> Array:
    """`array[indices]`, for indices known to be in range."""
    return array.at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)


def put(array: Array, index: Array | int, value: Array | float, axis: int = 0) -> Array:
    """`array.at[index].set(value)`, but never a scatter, which a native loop cannot run."""
    value = jnp.asarray(value, array.dtype)
    return lax.dynamic_update_index_in_dim(array, value, index, axis, allow_negative_indices=False)
