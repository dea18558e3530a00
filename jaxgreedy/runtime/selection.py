"""Finding the least or largest element quickly.

XLA's CPU `argmin` and float reductions do not vectorise inside fused code. Integer reductions do,
so floats are compared by their bits, and a position is found by another such reduction.
"""

from collections.abc import Callable

import jax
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


def least(keys: Int[Array, " n"]) -> tuple[Int[Array, ""], Int[Array, ""]]:
    """The least key and its first position. A short key carries that along, in one pass."""
    if keys.dtype.itemsize > 4 or not jax.enable_x64.value:
        return keys.min(), first(keys == keys.min())
    tagged = (keys.astype(jnp.int64) << 32 | jnp.arange(len(keys))).min()
    return (tagged >> 32).astype(keys.dtype), tagged.astype(jnp.int32)


def argmin(values: Float[Array, " n"]) -> Int[Array, ""]:
    return least(ordered(values))[1]


def lazy_argmin(
    floors: Int[Array, " rows"], row: Callable[[Array], Float[Array, " columns"]]
) -> tuple[Int[Array, " rows"], Int[Array, ""], Int[Array, ""]]:
    """The first least entry of a matrix, given `ordered` lower bounds on each row's least.

    Only rows whose floor is lowest are read. Returns the raised floors, the row and the column.
    """

    def look(state: tuple[Array, ...]) -> tuple[Array, ...]:
        floors, i = state[:2]
        # Neither of these waits for the other, so the processor overlaps them.
        low, j = least(ordered(row(i)))
        floor, rival = least(replace(floors, i, jnp.iinfo(floors.dtype).max))
        beaten = (floor < low) | (floor == low) & (rival < i)
        return replace(floors, i, low), rival, beaten, i, j

    state = lax.while_loop(lambda state: state[2], look, look((floors, least(floors)[1])))
    return state[0], state[3], state[4]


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


def replace(vector: Array, index: Array, value: Array | float) -> Array:
    """`put` for a vector that is read whole at the next step anyway. It fuses with that read."""
    places = jnp.arange(len(vector), dtype=jnp.int32)
    return jnp.where(places == index, jnp.asarray(value, vector.dtype), vector)
