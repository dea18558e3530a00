"""Information against one parameter of the exact problem: gamma, or beta."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ..checks import check_numbers
from ..errors import InputError
from ..results import Result, Table
from .statistics.curves import Curve, verdict
from .statistics.record import CHANCE, PAIR
from .statistics.tally import Tally


@dataclass(frozen=True, repr=False, eq=False)
class Profile(Result):
    """Information at each value of a parameter.

    Attributes:
        values: the parameter's values, in rising order.
        bits: the mean over the pairs at each value.
        stderr: its standard error.
        chance_bits: the same mean with the second graph's vertices shuffled.
        excess: the most by which `bits` passes `chance_bits`. This is the figure to report.
        excess_stderr: its error, which allows for the choice of value.
        trials: the pairs of each master.
        pairs: the pairs in all.
    """

    values: np.ndarray
    bits: np.ndarray
    stderr: np.ndarray
    chance_bits: np.ndarray
    excess: float
    excess_stderr: float
    trials: int
    pairs: int

    parameter: ClassVar[str]
    exported: ClassVar[tuple[str, ...]] = (
        *("excess", "excess_stderr", "bits", "stderr", "chance_bits"),
        *("content", "chance", "trials", "pairs"),
    )

    @classmethod
    def from_tally(
        cls, values: np.ndarray, tally: Tally, unit: float | np.ndarray = 1, **more: Any
    ) -> Self:
        """Summarise a tally that has one level, and counts in units of so many bits."""
        mean = tally.mean()
        pair, chance = (Curve.from_tally(tally, mean, 0, row).times(unit) for row in (PAIR, CHANCE))
        excess, stderr = pair.excess_over(chance), unit * tally.stderr()[0, PAIR]
        counts = tally.trials, tally.pairs
        return cls(
            values, pair.mean, stderr, chance.mean, excess.peak, excess.stderr(), *counts, **more
        )

    @property
    def content(self) -> float:
        """The largest of `bits`."""
        return float(self.bits.max())

    @property
    def best(self) -> float:
        """The parameter's value at which `bits` is largest."""
        return float(self.values[self.bits.argmax()])

    @property
    def chance(self) -> float:
        """The largest of `chance_bits`."""
        return float(self.chance_bits.max())

    def table(self) -> Table:
        return {
            self.parameter: self.values,
            "excess": self.bits - self.chance_bits.clip(0),
            "bits": self.bits,
            "stderr": self.stderr,
            "chance": self.chance_bits,
        }

    def summary(self) -> list[str]:
        return [
            f"Excess is {self.excess:z.2f} +- {self.excess_stderr:.2f} bits, from {self.pairs:,} "
            f"pairs: {verdict(self.excess, self.excess_stderr, self.pairs)}.",
            f"Content is {self.content:.3g} bits at {self.parameter}={self.best:.4g}, and chance "
            f"is {self.chance:.3g}.",
        ]


def check_parameter(name: str, values: ArrayLike) -> np.ndarray:
    """Return a parameter's distinct values in rising order, if none is negative."""
    values = np.unique(check_numbers(name, values))
    if not values.size or values[0] < 0:
        raise InputError(f"{name} must be one number or more, none negative")
    return values
