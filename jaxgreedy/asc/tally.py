"""Means and standard errors from integer sums, which are the same in any order of adding."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from .counting import BIT

_LIMB = 23  # a value has 46 bits, so its square is summed in three parts
MAX_CHUNK = 4096


def moments(values: Int[Array, "pairs ..."], counted: Bool[Array, " pairs"]) -> Int[Array, "4 ..."]:
    values = jnp.where(counted.reshape(-1, *[1] * (values.ndim - 1)), values, 0)
    high, low = values >> _LIMB, values & (2**_LIMB - 1)
    return jnp.stack([part.sum(axis=0) for part in (values, high * high, high * low, low * low)])


class Tally(NamedTuple):
    """Sums over `trials`, as Python integers. The first axis is that of `moments`."""

    trials: int
    sums: np.ndarray

    def plus(self, trials: int, sums: np.ndarray) -> "Tally":
        return Tally(self.trials + trials, self.sums + sums.astype(object))

    def mean(self) -> np.ndarray:
        return (self.sums[0] / (self.trials * BIT)).astype(float)

    def stderr(self) -> np.ndarray:
        """Of the mean. One trial has no spread to measure, and gives 0."""
        total, high, mixed, low = self.sums
        squares = (high << 2 * _LIMB) + (mixed << _LIMB + 1) + low
        spread = self.trials * squares - total * total
        return np.sqrt((spread / max(self.trials - 1, 1)).astype(float)) / (self.trials * BIT)


NOTHING = Tally(0, np.zeros((), object))
