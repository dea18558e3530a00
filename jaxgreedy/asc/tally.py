"""Integer sums of what the pairs measure, which are the same in any order of adding.

Besides the totals, the pairs are summed in a few groups. Each has its own masters, so the spread
between groups gives the error of any function of the means, in memory that does not grow.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from ..runtime import loops
from ..runtime.compiled import jit
from .counting import BIT

MAX_CHUNK = 4096
_LIMB = 23  # a value has 46 bits, so its square is summed in three parts
_COARSE = 16  # bits that the groups round away, so that their sums fit in 64
_GROUPS = 32  # at least, and at most twice as many


def fixed(values: Any) -> Any:
    return (values * BIT).round().astype(np.int64)


def in_halves(moments: np.ndarray) -> np.ndarray:
    """Upper and lower halves, of which billions can be added in 64 bits."""
    return np.stack([moments >> 32, moments & 2**32 - 1]).astype(np.int64, copy=False)


def group_count(masters: int) -> int:
    return min(_period(masters), 2 * _GROUPS)


def group_of(trials: np.ndarray, masters: int) -> np.ndarray:
    """Groups whose numbers differ modulo `masters` share no master."""
    return trials % _period(masters) % (2 * _GROUPS)


def _period(masters: int) -> int:
    return masters * -(-_GROUPS // masters)


@jit(static_argnums=3, compiler_options=loops.SERIAL)
def add_up(
    values: Int[Array, "pairs ..."], counted: Bool[Array, " pairs"], groups: Array, count: int
) -> tuple[Int[Array, "4 ..."], Int[Array, "groups ..."]]:
    values = jnp.where(counted.reshape(-1, *[1] * (values.ndim - 1)), values, 0)
    high, low = values >> _LIMB, values & (2**_LIMB - 1)
    moments = [part.sum(axis=0) for part in (values, high * high, high * low, low * low)]
    return jnp.stack(moments), jax.ops.segment_sum(values >> _COARSE, groups, count)


class Tally(NamedTuple):
    """Sums over the first so many pairs."""

    pairs: int = 0
    masters: int = 1
    halves: Any = 0  # of `add_up`'s moments
    groups: Any = 0  # None in a study that was begun without them
    values: tuple[np.ndarray, ...] = ()  # each pair's own, where they are kept

    @property
    def trials(self) -> int:
        """The pairs of each master."""
        return self.pairs // self.masters

    def plus(self, pairs: int, moments: np.ndarray, groups: np.ndarray, *values: Any) -> "Tally":
        halves = self.halves + in_halves(moments)
        grouped = None if self.groups is None else self.groups + groups
        return Tally(self.pairs + pairs, self.masters, halves, grouped, self.values + values)

    def moments(self) -> np.ndarray:
        """As Python's integers."""
        return (self.halves[0].astype(object) << 32) + self.halves[1].astype(object)

    def mean(self) -> np.ndarray:
        return (self.halves[0, 0] * 2.0**32 + self.halves[1, 0]) / self.pairs / BIT

    def mean_of_groups(self) -> np.ndarray:
        """The same mean from the groups' sums, which are rounded to 2^-16 bits."""
        return self.groups.sum(axis=0, dtype=float) * (2.0**_COARSE / BIT) / self.pairs

    def stderr(self) -> np.ndarray:
        """Of the mean, over the pairs and the masters."""
        if self.masters == 1:
            return self.stderr_of_pairs()
        return np.maximum(self.stderr_of_pairs(), np.linalg.norm(self.deviations()[0], axis=0))

    def stderr_of_pairs(self) -> np.ndarray:
        """As if all were independent. One pair has no spread, and gives 0."""
        total, high, mixed, low = self.moments()
        squares = (high << 2 * _LIMB) + (mixed << _LIMB + 1) + low
        spread = self.pairs * squares - total * total
        return np.sqrt((spread / max(self.pairs - 1, 1)).astype(float)) / self.pairs / BIT

    def deviations(self, *where: Any) -> list[np.ndarray]:
        """Independent parts of some means' errors, whose squares add up to the variance.

        There is a set by master, if there are several, and one by group. A few masters may agree by
        luck, so the larger error counts.
        """
        period = _period(self.masters)
        turns = np.arange(period)
        counts = np.bincount(group_of(turns, self.masters), (self.pairs - turns - 1) // period + 1)
        sums, sets = self.groups[:, *where] * (2.0**_COARSE / BIT), []
        if 1 < self.masters < len(counts):
            sets.append([x.reshape(-1, self.masters, *x.shape[1:]).sum(0) for x in (counts, sums)])
        return [self._deviations(*one) for one in [*sets, [counts, sums]]]

    def _deviations(self, counts: np.ndarray, sums: np.ndarray) -> np.ndarray:
        counts, sums = counts[counts > 0], sums[counts > 0]
        expected = np.multiply.outer(counts / self.pairs, sums.sum(axis=0))
        return (sums - expected) / self.pairs * (len(counts) / max(len(counts) - 1, 1)) ** 0.5
