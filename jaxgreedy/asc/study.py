"""The result of an ASC study."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..results import Result, Table
from .measure import PEAK, QUALITY
from .tally import Tally

ByAlgorithm = dict[str, np.ndarray]


@dataclass(frozen=True, repr=False, eq=False)
class Study(Result):
    """Information in bits. Each dict has an array for each algorithm, with one row a level."""

    levels: np.ndarray
    trials: int
    bits: ByAlgorithm  # the mean over pairs at steps 0 .. n-1
    stderr: ByAlgorithm
    chance_bits: ByAlgorithm | None  # `bits` with the second graph's vertices shuffled
    mean_peak: ByAlgorithm  # the mean of each pair's own largest value
    mean_peak_chance: ByAlgorithm | None
    quality: ByAlgorithm  # the final cut's mean share of the graph's weight
    settings: Mapping[str, Any]
    device: str

    exported = (
        *("levels", "trials", "content", "best_step", "chance", "mean_peak", "mean_peak_chance"),
        *("quality", "bits", "stderr", "chance_bits", "settings", "device"),
    )

    @classmethod
    def of(cls, tally: Tally, settings: Mapping[str, Any], device: str) -> "Study":
        mean, stderr, chance = tally.mean(), tally.stderr(), settings["chance"]

        def split(array: np.ndarray) -> ByAlgorithm:
            return dict(zip(settings["algorithms"], array.swapaxes(0, 1), strict=True))

        return cls(
            levels=np.array(settings["levels"], float),
            trials=tally.trials,
            bits=split(mean[:, :, 0, :PEAK]),
            stderr=split(stderr[:, :, 0, :PEAK]),
            chance_bits=split(mean[:, :, 1, :PEAK]) if chance else None,
            mean_peak=split(mean[:, :, 0, PEAK]),
            mean_peak_chance=split(mean[:, :, 1, PEAK]) if chance else None,
            quality=split(mean[:, :, 0, QUALITY]),
            settings=settings,
            device=device,
        )

    @property
    def content(self) -> ByAlgorithm:
        """The largest of `bits` over the steps."""
        return {name: bits.max(axis=1) for name, bits in self.bits.items()}

    @property
    def best_step(self) -> ByAlgorithm:
        return {name: bits.argmax(axis=1) for name, bits in self.bits.items()}

    @property
    def content_stderr(self) -> ByAlgorithm:
        rows = np.arange(len(self.levels))
        return {name: self.stderr[name][rows, steps] for name, steps in self.best_step.items()}

    @property
    def chance(self) -> ByAlgorithm | None:
        """The content that owes nothing to the graph."""
        return self.chance_bits and {name: b.max(axis=1) for name, b in self.chance_bits.items()}

    def table(self) -> Table:
        names = ("content", "content_stderr", "chance", "best_step", "mean_peak", "quality")
        columns = {name.removeprefix("content_"): getattr(self, name) for name in names}
        return {
            "level": self.levels.repeat(len(self.bits)),
            "algorithm": list(self.bits) * len(self.levels),
            **{
                name: np.stack([*by.values()], axis=1).ravel() for name, by in columns.items() if by
            },
        }

    def summary(self) -> list[str]:
        settings = self.settings
        return [
            f"Bits, from {self.trials:,} pairs of graphs on {settings['vertices']} vertices "
            f"({settings['noise']} noise), on {self.device}.",
            "Chance is the content with one graph's vertices shuffled. " * settings["chance"]
            + "Quality is the cut's share of the weight.",
        ]
