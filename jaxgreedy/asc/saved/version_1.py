"""Migrating a study that format version 1 began.

Its settings are completed with that version's fixed choices, and its sums are padded to the present
shape. What it never summed cannot be recovered: the groups, the disjoint pairs and the test
quality. So it loads as a subclass that does without them, however many pairs are added later.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...errors import InputError
from ...results import Table
from ..statistics.contrast import Contrast
from ..statistics.record import DISJOINT, STEPS, TEST_QUALITY
from ..statistics.tally import Tally, split_halves
from ..study import ByAlgorithm, Study

_FIXED_SETTINGS = {"masters": 1, "coins": "shared", "ties": "shared", "per_pair": False}


def migrate(document: dict[str, Any], sums: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
    """Return a document of version 1 and its sums as version 2 holds them."""
    padded = np.zeros((*sums.shape[:3], sums.shape[3] + 1, sums.shape[4] + 1), object)
    padded[..., :-1, :-1] = sums
    added = {
        "pairs": document["trials"],
        "settings": document["settings"] | _FIXED_SETTINGS,
        "groups": None,
        "per_pair": None,
    }
    return document | added, padded


class UngroupedTally(Tally):
    """A tally whose `groups` are None, and stay so."""

    def plus(
        self, pairs: int, moments: np.ndarray, groups: np.ndarray, *values: np.ndarray
    ) -> Tally:
        return replace(self, pairs=self.pairs + pairs, halves=self.halves + split_halves(moments))

    def mean(self) -> np.ndarray:
        mean = super().mean()
        mean[:, :, DISJOINT] = mean[..., TEST_QUALITY] = np.nan
        return mean

    def deviations(self, *where: int | slice) -> list[np.ndarray]:
        return []


@dataclass(frozen=True, repr=False, eq=False)
class UngroupedStudy(Study):
    """A study of an `UngroupedTally`. Its errors are looser bounds, and it has no paired test."""

    @cached_property
    def excess_stderr(self) -> ByAlgorithm | None:
        return self._bonferroni_stderr

    @property
    def excess_bits_stderr(self) -> ByAlgorithm | None:
        if not self.settings["chance"]:
            return None
        return self._by_algorithm(self._unpaired_stderr[..., STEPS])

    def compare(self, first: str, second: str, by: str | None = None) -> Contrast:
        raise InputError("a paired test needs a study that was begun after release 0.1")

    def shown(self) -> Table:
        table = super().shown()
        return table | dict.fromkeys(("disjoint", "test_quality"), ["?"] * len(table["level"]))
