"""Sweeps over a graph, a block of vertices at a time, with a row of lanes at each vertex.

No two vertices of a block are neighbours, so they can change together. The lanes are the replicas
of annealing, or the coordinates of the relaxation's vectors.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, Shaped

from ..runtime import backend
from ..runtime.selection import gather, get

_UNROLLED = 8  # edges of a vertex

# From a block's first vertex, its rows of the state and their fields: its new rows.
Update = Callable[[Array, Array, Array], Array]


class Blocks(NamedTuple):
    """Block b is `width` vertices in a row, with its edges in `slices[b]` to `slices[b + 1]`."""

    ends: Int[Array, "slices depth width"]
    weights: Float[Array, "slices depth width"]  # 0 for padding
    slices: Int[Array, " blocks_and_one"]
    used: Int[Array, ""]  # blocks that are not padding


def of_matrix(matrix: Float[Array, "n n"]) -> Blocks:
    """Each vertex is a block of its own."""
    n = len(matrix)
    depth = _UNROLLED if backend.current().dynamic_loops else n
    weights = jnp.pad(matrix.astype(jnp.float32), ((0, 0), (0, -n % depth)))
    ends = jnp.broadcast_to(jnp.arange(len(weights.T), dtype=jnp.int32)[None] % n, weights.shape)
    slices = jnp.arange(n + 1, dtype=jnp.int32) * -(-n // depth)
    return Blocks(ends.reshape(-1, depth, 1), weights.reshape(-1, depth, 1), slices, jnp.int32(n))


def sweep(blocks: Blocks, state: Shaped[Array, "n lanes"], update: Update) -> Array:
    """Update each block in turn from its field, which is W @ state there."""
    depth, width = blocks.ends.shape[1:]
    none = jnp.zeros((width, state.shape[1]), jnp.float32)

    def pull(state: Array, at: Array, field: Array) -> Array:
        ends, weights = get(blocks.ends, at), get(blocks.weights, at)[..., None]
        if depth > _UNROLLED:
            return field + (weights * gather(state, ends).astype(field.dtype)).sum(axis=0)
        for d in range(depth):  # written out, a CPU keeps the sum in its registers
            field += weights[d] * gather(state, ends[d]).astype(field.dtype)
        return field

    def change(state: Array, block: Array, field: Array, ready: Array | bool = True) -> Array:
        first = block * width
        old = lax.dynamic_slice_in_dim(state, first, width, allow_negative_indices=False)
        new = jnp.where(ready, update(first, old, field), old)
        return lax.dynamic_update_slice_in_dim(state, new, first, 0, allow_negative_indices=False)

    if backend.current().dynamic_loops:

        def by_block(block: Array, state: Array) -> Array:
            start, stop = get(blocks.slices, block), get(blocks.slices, block + 1)
            field = lax.fori_loop(start, stop, lambda at, field: pull(state, at, field), none)
            return change(state, block, field)

        return lax.fori_loop(jnp.int32(0), blocks.used, by_block, state)

    def by_slice(carried: Any, at: Array) -> tuple[Any, None]:
        """A loop of unknown length would wait for the host."""
        state, block, field = carried
        field = pull(state, at, field)
        ready = (block < blocks.used) & (at + 1 == get(blocks.slices, block + 1))
        state = change(state, block, field, ready)
        return (state, block + ready.astype(jnp.int32), jnp.where(ready, 0, field)), None

    slices = jnp.arange(len(blocks.ends), dtype=jnp.int32)
    return lax.scan(by_slice, (state, jnp.int32(0), none), slices)[0][0]
