"""Fixed point, in which sums do not depend on the order of adding."""

from typing import TypeVar

import jax
import numpy as np

Values = TypeVar("Values", np.ndarray, jax.Array)

BIT = 2**32  # This integer stands for one bit. Saved studies depend on it.


def to_fixed_point(values: Values) -> Values:
    """Round floats to 64-bit integers in units of 1 / BIT."""
    return (values * BIT).round().astype(np.int64)
