"""The result of an ASC study."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any, ClassVar

import numpy as np

from ..checks import check_choice
from ..errors import InputError
from ..results import Result, Table
from .contrast import Contrast, contrast
from .curves import Curve, verdict
from .layout import CHANCE, DISJOINT, PAIR, PEAK, QUALITY, STEPS, TEST_QUALITY
from .pairs import Pairs
from .per_pair import PerPair
from .tally import Tally

ByAlgorithm = dict[str, np.ndarray]
_COLUMNS = {
    "content": STEPS,
    "mean_peak": slice(PEAK, QUALITY),
    "quality": slice(QUALITY, TEST_QUALITY),
    "test_quality": slice(TEST_QUALITY, None),
}


def settings_of(source: Pairs, algorithms: Iterable[str], chance: bool) -> dict[str, Any]:
    return {
        "vertices": source.n,
        "masters": source.masters,
        "noise": source.name,
        "levels": source.levels.tolist(),
        "algorithms": list(algorithms),
        "seed": int(source.seed),
        "chance": bool(chance),
    }


@dataclass(frozen=True, repr=False, eq=False)
class Study(Result):
    """Information in bits. Each dict has an array for each algorithm, with one row a level.

    What needs chance is None in a study without it. With several masters, errors cover them too.
    """

    tally: Tally
    settings: Mapping[str, Any]
    device: str

    exported: ClassVar[tuple[str, ...]] = (
        *("levels", "trials", "pairs", "excess", "excess_stderr", "excess_step", "verdict"),
        *("content", "content_stderr", "best_step", "chance", "disjoint", "mean_peak"),
        *("mean_peak_chance", "quality", "test_quality", "bits", "stderr", "chance_bits"),
        *("settings", "device"),
    )

    @property
    def levels(self) -> np.ndarray:
        return np.array(self.settings["levels"], float)

    @property
    def pairs(self) -> int:
        return self.tally.pairs

    @property
    def trials(self) -> int:
        """The pairs of each master."""
        return self.tally.trials

    @property
    def excess(self) -> ByAlgorithm | None:
        """The most by which `bits` passes `chance_bits` at any step."""
        return self._of_excess(lambda curve: curve.peak)

    @property
    def excess_step(self) -> ByAlgorithm | None:
        return self._of_excess(lambda curve: curve.mean.argmax())

    @cached_property
    def excess_stderr(self) -> ByAlgorithm | None:
        """It is widened to allow for the choice of step."""
        return self._rough_stderr if self.tally.groups is None else self._of_excess(Curve.stderr)

    @property
    def excess_bits(self) -> ByAlgorithm | None:
        """The excess at each step."""
        return self._of_excess(lambda curve: curve.mean)

    @property
    def excess_bits_stderr(self) -> ByAlgorithm | None:
        if self.tally.groups is None and self.settings["chance"]:
            return self._split(self._unpaired[..., STEPS])
        return self._of_excess(
            lambda c: np.max([np.linalg.norm(d, axis=0) for d in c.deviations], axis=0)
        )

    @property
    def verdict(self) -> ByAlgorithm | None:
        """`above chance` if the excess is over three errors, else `level with chance`.

        Masters that differ widely do not hide an excess: were there none, they would not differ.
        """
        excess, errors = self.excess, self.excess_stderr
        if excess is None or errors is None:
            return None
        if self.tally.masters > 1 and (rough := self._rough_stderr):
            errors = {name: np.minimum(errors[name], rough[name]) for name in errors}
        judge = np.vectorize(verdict, "O")
        return {name: judge(excess[name], errors[name], self.pairs) for name in excess}

    @property
    def bits(self) -> ByAlgorithm:
        """The mean over pairs at steps 0 .. n-1."""
        return self._split(self._mean[:, :, PAIR, STEPS])

    @property
    def stderr(self) -> ByAlgorithm:
        return self._split(self._stderr[:, :, PAIR, STEPS])

    @property
    def chance_bits(self) -> ByAlgorithm | None:
        """`bits` with the second graph's vertices shuffled."""
        return self._split(self._mean[:, :, CHANCE, STEPS]) if self.settings["chance"] else None

    @property
    def content(self) -> ByAlgorithm:
        """The largest of `bits` over the steps, as on the slides."""
        return {name: bits.max(axis=1) for name, bits in self.bits.items()}

    @property
    def best_step(self) -> ByAlgorithm:
        return {name: bits.argmax(axis=1) for name, bits in self.bits.items()}

    @property
    def content_stderr(self) -> ByAlgorithm:
        return self._at(self._stderr[:, :, PAIR], self.best_step)

    @property
    def chance(self) -> ByAlgorithm | None:
        """The content that owes nothing to the graph."""
        return self.chance_bits and {name: b.max(axis=1) for name, b in self.chance_bits.items()}

    @property
    def disjoint(self) -> ByAlgorithm:
        """The share of pairs with no cut in common at `best_step`. They count as 0 bits."""
        return self._at(self._mean[:, :, DISJOINT], self.best_step)

    @property
    def mean_peak(self) -> ByAlgorithm:
        """The mean of each pair's own largest value."""
        return self._split(self._mean[:, :, PAIR, PEAK])

    @property
    def mean_peak_chance(self) -> ByAlgorithm | None:
        return self._split(self._mean[:, :, CHANCE, PEAK]) if self.settings["chance"] else None

    @property
    def quality(self) -> ByAlgorithm:
        """The final cut's mean share of its graph's absolute weight."""
        return self._split(self._mean[:, :, PAIR, QUALITY])

    @property
    def test_quality(self) -> ByAlgorithm:
        """The same cut's share of the other graph, whose noise it has not seen."""
        return self._split(self._mean[:, :, PAIR, TEST_QUALITY])

    @cached_property
    def per_pair(self) -> PerPair | None:
        """Each pair's own values, if they were kept."""
        return PerPair.of(self) if self.tally.values else None

    def compare(self, first: str, second: str, by: str | None = None) -> Contrast:
        """A paired test of the first algorithm's lead, over the masters if there are several.

        `by` is `excess`, `content`, `mean_peak`, `quality` or `test_quality`. By default it is the
        first of these that the study has.
        """
        names, choices = self.settings["algorithms"], ["excess"] * self.settings["chance"]
        choices += _COLUMNS
        by = choices[0] if by is None else check_choice("statistic", by, choices)
        self.require(first, second)
        if self.tally.groups is None or self.pairs < 2:
            raise InputError("a paired test needs two pairs or more, in a study begun after 0.1")
        ours, theirs = (self._curves(names.index(name), by) for name in (first, second))
        return contrast(first, second, by, self.levels, ours, theirs)

    def require(self, *algorithms: str) -> None:
        if unknown := [name for name in algorithms if name not in self.bits]:
            raise InputError(f"the study has no {unknown[0]!r}: it has {', '.join(self.bits)}")

    def table(self) -> Table:
        names = ["excess", "excess_stderr", "content", "content_stderr", "chance", "best_step"]
        names += ["disjoint", "mean_peak", "quality", "test_quality", "verdict"]
        columns = {name.removeprefix("content_"): getattr(self, name) for name in names}
        return {
            "level": self.levels.repeat(len(self.bits)),
            "algorithm": list(self.bits) * len(self.levels),
            **{
                name: np.stack([*by.values()], axis=1).ravel() for name, by in columns.items() if by
            },
        }

    def shown(self) -> Table:
        table = self.table()
        for name, error in (("excess", "excess_stderr"), ("content", "stderr")):
            if name in table:
                both = zip(table[name], table.pop(error), strict=True)
                table[name] = [f"{value:z.2f} +- {stderr:.2f}" for value, stderr in both]
        forms = {"chance": "z.2f", "disjoint": ".0%", "quality": ".4f", "test_quality": ".4f"}
        for name in forms.keys() & table.keys():
            table[name] = ["?" if np.isnan(x) else format(x, forms[name]) for x in table[name]]
        table.pop("mean_peak", None)
        return table

    def summary(self) -> list[str]:
        settings, masters = self.settings, self.tally.masters
        return [
            f"Bits, from {self.pairs:,} pairs of graphs on {settings['vertices']} vertices "
            f"({settings['noise']} noise), on {self.device}."
            + f" Errors cover the {masters:,} masters."
            * (masters > 1),
            *["Excess is the most bits beyond chance, which has one graph's vertices shuffled."]
            * settings["chance"],
            "Disjoint pairs share no cut, and count as 0 bits. Quality is the cut's share of the "
            "weight, and test quality its share of the other graph's.",
        ]

    @cached_property
    def _mean(self) -> np.ndarray:
        mean = self.tally.mean()
        if self.tally.groups is None:  # begun before these were summed
            mean[:, :, DISJOINT] = mean[..., TEST_QUALITY] = np.nan
        return mean

    @cached_property
    def _stderr(self) -> np.ndarray:
        return self.tally.stderr()

    @cached_property
    def _unpaired(self) -> np.ndarray:
        stderr = self.tally.stderr_of_pairs()
        return np.hypot(stderr[:, :, PAIR], stderr[:, :, CHANCE])

    @property
    def _rough_stderr(self) -> ByAlgorithm | None:
        """Of the excess, with no pairing, and as if any step could be the peak (Bonferroni)."""
        wider = NormalDist().inv_cdf(1 - 0.025 / self.settings["vertices"]) / 1.96
        return self.excess_step and self._at(wider * self._unpaired, self.excess_step)

    @cached_property
    def _excess(self) -> dict[str, list[Curve]]:
        return {
            name: self._curves(i, "excess") for i, name in enumerate(self.settings["algorithms"])
        }

    def _curves(self, algorithm: int, statistic: str) -> list[Curve]:
        def row(level: int, row: int) -> Curve:
            columns = _COLUMNS.get(statistic, STEPS)
            return Curve.of(self.tally, self._mean, level, algorithm, row, columns)

        levels = range(len(self.levels))
        if statistic == "excess":
            return [row(level, PAIR).beyond(row(level, CHANCE)) for level in levels]
        return [row(level, PAIR) for level in levels]

    def _of_excess(self, read: Callable[[Curve], Any]) -> ByAlgorithm | None:
        if not self.settings["chance"]:
            return None
        return {name: np.array([*map(read, curves)]) for name, curves in self._excess.items()}

    def _split(self, array: np.ndarray) -> ByAlgorithm:
        return dict(zip(self.settings["algorithms"], array.swapaxes(0, 1), strict=True))

    def _at(self, array: np.ndarray, steps: ByAlgorithm) -> ByAlgorithm:
        levels = np.arange(len(array))
        return {name: rows[levels, steps[name]] for name, rows in self._split(array).items()}
