"""Metropolis sweeps and their cooling schedule, which both annealers share."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int, Int8

from ...runtime import loops
from ...runtime.selection import get
from .blocks import Blocks, sweep

LANES = 32  # So many replicas share the cost of reading each edge.
# The first and last temperatures, as shares of the root mean square of the local fields. They are
# empirical, and `benchmarks/annealing.py` measures them.
HOT, COLD = 0.5, 0.08
QUENCH = 2  # The last sweeps are at zero temperature, so that a run ends near a local optimum.


class Schedule(NamedTuple):
    """The temperatures and the random numbers of some sweeps.

    Attributes:
        temperatures: a flip is accepted if it loses less than this times an exponential draw.
        offsets: the row at which each sweep starts to read the draws.
        draws: one table for all the sweeps. Its rows are a power of two, and one block more.
    """

    temperatures: Float[Array | np.ndarray, " sweeps"]
    offsets: Int[Array | np.ndarray, " sweeps"]
    draws: Float[Array, "table lanes"]


def linear_cooling(hot: float, cold: float, progress: np.ndarray, quench: bool) -> np.ndarray:
    """Return the temperatures of sweeps that are so far, from 0 to 1, through the cooling."""
    temperatures = (hot + (cold - hot) * progress).astype(np.float32)
    if quench:
        temperatures[-QUENCH:] = 0
    return temperatures


def cool(
    spins: Int8[Array, "n lanes"], count: Int[Array, ""] | None, blocks: Blocks, schedule: Schedule
) -> Int8[Array, "n lanes"]:
    """Make a schedule's sweeps, or the first `count` of them, and return the new spins."""
    width = blocks.ends.shape[-1]
    table_mask = len(schedule.draws) - width - 1
    temperatures, offsets = jnp.asarray(schedule.temperatures), jnp.asarray(schedule.offsets)

    def one_sweep(spins: Array, number: Array) -> tuple[Array, None]:
        def flip(first: Array, own: Array, field: Array) -> Array:
            row = (get(offsets, number) + first) & table_mask
            draws = lax.dynamic_slice_in_dim(
                schedule.draws, row, width, allow_negative_indices=False
            )
            gains = own.astype(field.dtype) * field
            return jnp.where(gains > -get(temperatures, number) * draws, -own, own)

        return sweep(blocks, spins, flip), None

    return loops.scan(one_sweep, spins, len(offsets), count, small=False)[0]
