"""Each pair's own values, for an analysis of your own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...results import Result, Table
from .fixed_point import BIT
from .record import CHANCE, DISJOINT, PAIR, QUALITY, STEPS, TEST_QUALITY
from .tally import Tally


@dataclass(frozen=True, repr=False, eq=False)
class PerPair(Result):
    """Each pair's own values, as `Study.per_pair` holds them. Every dict is by algorithm.

    Attributes:
        levels: the levels of the noise.
        master: the number of each pair's master graph.
        best_step: (levels,): the step at which the mean is largest, and which the table shows.
        bits: (levels, pairs, steps): the pair's information.
        chance_bits: the same with the second graph scrambled, or None without chance.
        disjoint: (levels, pairs, steps): whether the two runs share no cut.
        quality: (levels, pairs): the final cut's share of its graph's absolute weight.
        test_quality: the same cut's share of the other graph's.

    Example:
        >>> import jaxgreedy as jg
        >>> study = jg.information(jg.gaussian_graph(7), algorithms="sg", trials=20, per_pair=True)
        >>> study.per_pair.bits["sg"].shape
        (1, 20, 7)
    """

    levels: np.ndarray
    master: np.ndarray
    best_step: dict[str, np.ndarray]
    bits: dict[str, np.ndarray]
    chance_bits: dict[str, np.ndarray] | None
    disjoint: dict[str, np.ndarray]
    quality: dict[str, np.ndarray]
    test_quality: dict[str, np.ndarray]

    exported = (
        *("levels", "master", "best_step", "bits", "chance_bits"),
        *("disjoint", "quality", "test_quality"),
    )

    @classmethod
    def from_tally(
        cls, tally: Tally, settings: Mapping[str, Any], best_step: dict[str, np.ndarray]
    ) -> "PerPair":
        """Unpack the records that a study's tally has kept."""
        # The axes become (rows, algorithms, levels, pairs, columns).
        values = np.concatenate(tally.values).transpose(3, 2, 1, 0, 4) / BIT

        def by_algorithm(array: np.ndarray) -> dict[str, np.ndarray]:
            return dict(zip(settings["algorithms"], array, strict=True))

        return cls(
            np.array(settings["levels"], float),
            np.arange(tally.pairs) % tally.masters,
            best_step,
            by_algorithm(values[PAIR, ..., STEPS]),
            by_algorithm(values[CHANCE, ..., STEPS]) if settings["chance"] else None,
            by_algorithm(values[DISJOINT, ..., STEPS] > 0),
            by_algorithm(values[PAIR, ..., QUALITY]),
            by_algorithm(values[PAIR, ..., TEST_QUALITY]),
        )

    def table(self) -> Table:
        def rows(level: int, name: str) -> Table:
            step = self.best_step[name][level]
            at = level, slice(None), step
            return {
                "level": self.levels[level],
                "algorithm": name,
                "master": self.master,
                "pair": np.arange(len(self.master)),
                "step": step,
                "bits": self.bits[name][at],
                **({"chance": self.chance_bits[name][at]} if self.chance_bits else {}),
                "disjoint": self.disjoint[name][at],
                "peak": self.bits[name][level].max(axis=1),
                "quality": self.quality[name][level],
                "test_quality": self.test_quality[name][level],
            }

        parts = [rows(level, name) for level in range(len(self.levels)) for name in self.bits]
        return {
            column: np.concatenate([np.broadcast_to(p[column], self.master.shape) for p in parts])
            for column in parts[0]
        }

    def summary(self) -> list[str]:
        return [f"Each of {len(self.master):,} pairs, at its algorithm's best step."]
