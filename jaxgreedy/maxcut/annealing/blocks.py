"""Sweeps over a graph, a block of vertices at a time, with a row of lanes at each vertex.

No two vertices of a block are neighbours, so they can change together. The lanes are the replicas
of annealing, or the coordinates of the relaxation's vectors.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, Shaped

from ...runtime import backend, loops
from ...runtime.selection import gather, get

_UNROLLED = 8  # Up to so many edges of a vertex are added one by one.

# An update takes a block's first row, its rows of the state and their local fields.
# It returns the block's new rows.
Update = Callable[[Array, Array, Array], Array]


class Blocks(NamedTuple):
    """A graph's edges in slices, each with `depth` edges for each of a block's `width` vertices.

    Attributes:
        ends: the row of the state at each edge's far end.
        weights: each edge's weight, which is 0 for padding.
        offsets: block b has the slices from `offsets[b]` to `offsets[b + 1]`.
        used: the number of blocks that are not padding.
    """

    ends: Int[Array, "slices depth width"]
    weights: Float[Array, "slices depth width"]
    offsets: Int[Array, " blocks_and_one"]
    used: Int[Array, ""]


def matrix_blocks(matrix: Float[Array, "n n"]) -> Blocks:
    """Make each vertex of a dense graph a block of its own."""
    n = len(matrix)
    depth = _UNROLLED if backend.current().dynamic_loops else n
    weights = jnp.pad(matrix.astype(jnp.float32), ((0, 0), (0, -n % depth)))
    ends = jnp.broadcast_to(jnp.arange(len(weights.T), dtype=jnp.int32)[None] % n, weights.shape)
    offsets = jnp.arange(n + 1, dtype=jnp.int32) * -(-n // depth)
    return Blocks(ends.reshape(-1, depth, 1), weights.reshape(-1, depth, 1), offsets, jnp.int32(n))


def sweep(blocks: Blocks, state: Shaped[Array, "n lanes"], update: Update) -> Array:
    """Update each block in turn from its local fields, which are its rows of W @ state."""
    slices, depth, width = blocks.ends.shape

    def add_slice(state: Array, number: Array, field: Array) -> Array:
        ends, weights = get(blocks.ends, number), get(blocks.weights, number)[..., None]
        if depth > _UNROLLED:
            return field + (weights * gather(state, ends).astype(field.dtype)).sum(axis=0)
        for d in range(depth):  # Written out, a CPU keeps the sum in its registers.
            field += weights[d] * gather(state, ends[d]).astype(field.dtype)
        return field

    def update_block(state: Array, block: Array, field: Array, complete: Array | bool) -> Array:
        first = block * width
        old = lax.dynamic_slice_in_dim(state, first, width, allow_negative_indices=False)
        new = jnp.where(complete, update(first, old, field), old)
        return lax.dynamic_update_slice_in_dim(state, new, first, 0, allow_negative_indices=False)

    zero = jnp.zeros((width, state.shape[1]), jnp.float32)
    return loops.fold_segments(
        add_slice,
        update_block,
        state,
        zero,
        offsets=blocks.offsets,
        used=blocks.used,
        length=slices,
    )
