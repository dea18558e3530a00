"""Sums of floats whose rounding no compiler can change.

XLA adds the terms of a reduction in whatever order it finds fastest, and on a GPU it finds that by
timing, anew in each process. A study that is resumed must give the numbers of an unbroken one, so
its sums are written out as single additions, which XLA keeps in order.
"""

import jax.numpy as jnp
from jaxtyping import Array, Float


def pairwise_sum(rows: Float[Array, "n *rest"]) -> Float[Array, "*rest"]:
    """Sum over the first axis, by adding its two halves until one row is left.

    >>> pairwise_sum(jnp.arange(10.0).reshape(5, 2)).tolist()
    [20.0, 25.0]
    """
    odd_rows = jnp.zeros_like(rows[0])
    while len(rows) > 1:
        half, odd = divmod(len(rows), 2)
        if odd:
            odd_rows += rows[-1]
        rows = rows[:half] + rows[half : 2 * half]
    return rows[0] + odd_rows
