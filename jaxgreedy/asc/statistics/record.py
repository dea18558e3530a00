"""The record of one algorithm on one pair: a few rows, with a column for each step."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from .fixed_point import BIT, to_fixed_point

# Rows of bits, then of flags. CHANCE is there only if it is measured, and UNSEEN only for samples.
PAIR, CHANCE, UNSEEN, DISJOINT = 0, 1, -2, -1
PEAK, QUALITY, TEST_QUALITY = -3, -2, -1  # These columns follow the steps.
STEPS = slice(PEAK)


def record(
    bits: Int[Array, "runs steps"], flags: Bool[Array, "kinds steps"], quality: Float[Array, " 2"]
) -> Int[Array, "rows columns"]:
    """Lay out a record. `quality` is the first run's, on its own graph and on the other."""
    rows = jnp.vstack([bits, BIT * flags.astype(bits.dtype)])
    qualities = jnp.broadcast_to(to_fixed_point(quality), (len(rows), 2))
    return jnp.hstack([rows, rows.max(axis=1, keepdims=True), qualities])
