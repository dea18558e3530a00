"""Integer sums of what the pairs measure, which are the same in any order of adding.

Besides the totals, the pairs are summed in a few groups. Each has its own masters, so the spread
between groups gives the error of any function of the means, in memory that does not grow.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from ...runtime import loops
from ...runtime.compiled import jit
from .fixed_point import BIT

MAX_CHUNK = 4096  # The moments of so many pairs still fit in 64 bits.
# Saved studies depend on these.
_LIMB = 23  # A value has 46 bits, so its square is summed in three parts.
_COARSE = 16  # The groups round away so many bits, so that their sums fit in 64.
_GROUP_UNIT = 2.0**_COARSE / BIT
_GROUPS = 32  # There are at least so many, and at most twice as many.


def split_halves(moments: np.ndarray) -> np.ndarray:
    """Split integers into upper and lower halves, of which billions can be added in 64 bits."""
    return np.stack([moments >> 32, moments & 2**32 - 1]).astype(np.int64, copy=False)


def group_count(masters: int) -> int:
    """Return the number of groups in a study of so many masters."""
    return min(_period(masters), 2 * _GROUPS)


def group_of(trials: np.ndarray, masters: int) -> np.ndarray:
    """Return each trial's group. Groups whose numbers differ modulo `masters` share no master."""
    return trials % _period(masters) % (2 * _GROUPS)


def _period(masters: int) -> int:
    return masters * -(-_GROUPS // masters)


@jit(static_argnums=3, compiler_options=loops.SERIAL)
def add_up(
    values: Int[Array, "pairs ..."], counted: Bool[Array, " pairs"], groups: Array, count: int
) -> tuple[Int[Array, "4 ..."], Int[Array, "groups ..."]]:
    """Sum the counted pairs' values and the three parts of their squares, and also each group."""
    values = jnp.where(counted.reshape(-1, *[1] * (values.ndim - 1)), values, 0)
    high, low = values >> _LIMB, values & (2**_LIMB - 1)
    moments = [part.sum(axis=0) for part in (values, high * high, high * low, low * low)]
    return jnp.stack(moments), jax.ops.segment_sum(values >> _COARSE, groups, count)


@dataclass(frozen=True, eq=False)
class Tally:
    """Sums over the first so many pairs. Its arrays are 0 until some pairs are added.

    Attributes:
        pairs: the number of pairs, over all masters.
        masters: the number of master graphs.
        halves: the moments that `add_up` gives, as `split_halves` holds them.
        groups: the sum of the values in each group.
        values: each pair's own values, a chunk at a time, if they are kept.
    """

    pairs: int = 0
    masters: int = 1
    halves: Any = 0
    groups: Any = 0
    values: tuple[np.ndarray, ...] = ()

    @property
    def trials(self) -> int:
        """The pairs of each master."""
        return self.pairs // self.masters

    def plus(
        self, pairs: int, moments: np.ndarray, groups: np.ndarray, *values: np.ndarray
    ) -> "Tally":
        """Return the tally with so many more pairs, given their sums and any values to keep."""
        halves = self.halves + split_halves(moments)
        return Tally(
            self.pairs + pairs, self.masters, halves, self.groups + groups, self.values + values
        )

    def moments(self) -> np.ndarray:
        """Return the summed moments as Python's integers, which cannot overflow."""
        upper, lower = self.halves.astype(object)
        return (upper << 32) + lower

    def mean(self) -> np.ndarray:
        """Return the mean over the pairs."""
        upper, lower = self.halves[:, 0]
        return (upper * 2.0**32 + lower) / self.pairs / BIT

    def mean_of_groups(self) -> np.ndarray:
        """Return the same mean from the groups' sums, which are rounded to 2^-16 bits."""
        return self.groups.sum(axis=0, dtype=float) * _GROUP_UNIT / self.pairs

    def stderr(self) -> np.ndarray:
        """Return the mean's standard error, over the pairs and the masters."""
        if self.masters == 1:
            return self.stderr_of_pairs()
        return np.maximum(self.stderr_of_pairs(), np.linalg.norm(self.deviations()[0], axis=0))

    def stderr_of_pairs(self) -> np.ndarray:
        """Return the standard error as if all pairs were independent. One pair gives 0."""
        total, high, mixed, low = self.moments()
        squares = (high << 2 * _LIMB) + (mixed << _LIMB + 1) + low
        spread = self.pairs * squares - total * total
        return np.sqrt((spread / max(self.pairs - 1, 1)).astype(float)) / self.pairs / BIT

    def deviations(self, *where: int | slice) -> list[np.ndarray]:
        """Split some means' errors into independent parts, whose squares add up to the variance.

        There is one such split by master, if there are several, and one by group. A few masters may
        agree by luck, so the larger error counts.
        """
        period = _period(self.masters)
        residues = np.arange(period)
        trials_of_residue = (self.pairs - residues - 1) // period + 1
        counts = np.bincount(group_of(residues, self.masters), trials_of_residue)
        sums = self.groups[:, *where] * _GROUP_UNIT
        by_group = self._deviations(counts, sums)
        if not 1 < self.masters < len(counts):
            return [by_group]

        def by_master(array: np.ndarray) -> np.ndarray:
            return array.reshape(-1, self.masters, *array.shape[1:]).sum(axis=0)

        return [self._deviations(by_master(counts), by_master(sums)), by_group]

    def _deviations(self, counts: np.ndarray, sums: np.ndarray) -> np.ndarray:
        counts, sums = counts[counts > 0], sums[counts > 0]
        expected = np.multiply.outer(counts / self.pairs, sums.sum(axis=0))
        bessel = len(counts) / max(len(counts) - 1, 1)
        return (sums - expected) / self.pairs * bessel**0.5
