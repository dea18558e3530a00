"""Information against one parameter of the exact problem: gamma, or beta."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ..checks import check_numbers
from ..errors import InputError
from ..results import Result, Table
from .curves import Curve, verdict
from .layout import CHANCE, PAIR
from .tally import Tally


@dataclass(frozen=True, repr=False, eq=False)
class Profile(Result):
    values: np.ndarray  # of the parameter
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
    def of(cls, values: np.ndarray, tally: Tally, unit: Any = 1, **more: Any) -> Self:
        """The tally has one level, and is in units of so many bits."""
        mean = tally.mean()
        pair, chance = (Curve.of(tally, mean, 0, row).times(unit) for row in (PAIR, CHANCE))
        excess, stderr = pair.beyond(chance), unit * tally.stderr()[0, PAIR]
        counts = tally.trials, tally.pairs
        return cls(
            values, pair.mean, stderr, chance.mean, excess.peak, excess.stderr(), *counts, **more
        )

    @property
    def content(self) -> float:
        return float(self.bits.max())

    @property
    def best(self) -> float:
        return float(self.values[self.bits.argmax()])

    @property
    def chance(self) -> float:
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


def parameter_values(name: str, values: Any) -> np.ndarray:
    values = np.unique(check_numbers(name, values))
    if not values.size or values[0] < 0:
        raise InputError(f"{name} must be one number or more, none negative")
    return values
