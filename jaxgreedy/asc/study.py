"""`Study`: the figures that follow from a study's sums."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any, ClassVar

import numpy as np

from ..checks import check_choice
from ..errors import InputError
from ..results import Result, Table
from .pairs.sources import Pairs
from .statistics.contrast import Contrast, paired_test
from .statistics.curves import TAIL, Z_95, Curve, verdict
from .statistics.per_pair import PerPair
from .statistics.record import CHANCE, DISJOINT, PAIR, PEAK, QUALITY, STEPS, TEST_QUALITY
from .statistics.tally import Tally

ByAlgorithm = dict[str, np.ndarray]
# The columns of a record that each statistic is the peak of.
_COLUMNS = {
    "content": STEPS,
    "mean_peak": slice(PEAK, QUALITY),
    "quality": slice(QUALITY, TEST_QUALITY),
    "test_quality": slice(TEST_QUALITY, None),
}
_TABULATED = (
    *("excess", "excess_stderr", "content", "content_stderr", "chance", "best_step"),
    *("disjoint", "mean_peak", "quality", "test_quality", "verdict"),
)


def common_settings(source: Pairs, algorithms: Iterable[str], chance: bool) -> dict[str, Any]:
    """Return the settings that every kind of study records."""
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
    """The information content of some algorithms, in bits.

    Each figure is a property. It is a dict by algorithm, of arrays with one row for each level.
    `excess` is the figure to report, and `content` is that of the slides. Figures that need chance
    are None in a study without it. With several masters, every error covers the masters too.

    Attributes:
        tally: the exact sums behind every figure.
        settings: what was run, as plain values.
        device: the kind of device that ran it.

    Example:
        >>> import jaxgreedy as jg
        >>> study = jg.information(jg.gaussian_graph(7), levels=[0], algorithms="sg", trials=20)
        >>> study.bits["sg"].shape, study.verdict["sg"].tolist()
        ((1, 7), ['above chance'])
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
        """The levels of the noise."""
        return np.array(self.settings["levels"], float)

    @property
    def pairs(self) -> int:
        """The number of pairs, over all masters."""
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
        """The step at which the excess is largest."""
        return self._of_excess(lambda curve: curve.mean.argmax())

    @cached_property
    def excess_stderr(self) -> ByAlgorithm | None:
        """The error of `excess`, widened to allow for the choice of step."""
        return self._of_excess(Curve.stderr)

    @property
    def excess_bits(self) -> ByAlgorithm | None:
        """The excess at each step."""
        return self._of_excess(lambda curve: curve.mean)

    @property
    def excess_bits_stderr(self) -> ByAlgorithm | None:
        """The standard error of `excess_bits`."""
        return self._of_excess(Curve.stderr_by_step)

    @property
    def verdict(self) -> ByAlgorithm | None:
        """`above chance` if the excess is over three errors, else `level with chance`.

        Masters that differ widely do not hide an excess: were there none, they would not differ.
        """
        excess, errors = self.excess, self.excess_stderr
        if excess is None or errors is None:
            return None
        if self.tally.masters > 1 and (unpaired := self._bonferroni_stderr):
            errors = {name: np.minimum(errors[name], unpaired[name]) for name in errors}
        judge = np.vectorize(verdict, "O")
        return {name: judge(excess[name], errors[name], self.pairs) for name in excess}

    @property
    def bits(self) -> ByAlgorithm:
        """The mean over pairs at steps 0 .. n-1."""
        return self._by_algorithm(self._mean[:, :, PAIR, STEPS])

    @property
    def stderr(self) -> ByAlgorithm:
        """The standard error of `bits`."""
        return self._by_algorithm(self._stderr[:, :, PAIR, STEPS])

    @property
    def chance_bits(self) -> ByAlgorithm | None:
        """`bits` with the second graph's vertices shuffled."""
        return self._of_chance(STEPS)

    @property
    def content(self) -> ByAlgorithm:
        """The largest of `bits` over the steps, as on the slides."""
        return {name: bits.max(axis=1) for name, bits in self.bits.items()}

    @property
    def best_step(self) -> ByAlgorithm:
        """The step at which `bits` is largest."""
        return {name: bits.argmax(axis=1) for name, bits in self.bits.items()}

    @property
    def content_stderr(self) -> ByAlgorithm:
        """The standard error of `bits` at `best_step`."""
        return self._at_steps(self._stderr[:, :, PAIR], self.best_step)

    @property
    def chance(self) -> ByAlgorithm | None:
        """The content that owes nothing to the graph."""
        return self.chance_bits and {name: b.max(axis=1) for name, b in self.chance_bits.items()}

    @property
    def disjoint(self) -> ByAlgorithm:
        """The share of pairs with no cut in common at `best_step`. They count as 0 bits."""
        return self._at_steps(self._mean[:, :, DISJOINT], self.best_step)

    @property
    def mean_peak(self) -> ByAlgorithm:
        """The mean of each pair's own largest value."""
        return self._by_algorithm(self._mean[:, :, PAIR, PEAK])

    @property
    def mean_peak_chance(self) -> ByAlgorithm | None:
        """`mean_peak` with the second graph's vertices shuffled."""
        return self._of_chance(PEAK)

    @property
    def quality(self) -> ByAlgorithm:
        """The final cut's mean share of its graph's absolute weight."""
        return self._by_algorithm(self._mean[:, :, PAIR, QUALITY])

    @property
    def test_quality(self) -> ByAlgorithm:
        """The same cut's share of the other graph, whose noise it has not seen."""
        return self._by_algorithm(self._mean[:, :, PAIR, TEST_QUALITY])

    @cached_property
    def per_pair(self) -> PerPair | None:
        """Each pair's own values, if they were kept."""
        if not self.tally.values:
            return None
        return PerPair.from_tally(self.tally, self.settings, self.best_step)

    def compare(self, first: str, second: str, by: str | None = None) -> Contrast:
        """Test one algorithm's lead over another, on the same pairs and over any masters.

        Args:
            first: the name of one of the study's algorithms.
            second: the name of another.
            by: `excess`, `content`, `mean_peak`, `quality` or `test_quality`. By default it is the
                first of these that the study has.

        Returns:
            The first one's lead at each level, with its error and its p-value.

        Raises:
            InputError: if a name is unknown, or the study has only one pair.
        """
        names = self.settings["algorithms"]
        choices = ["excess", *_COLUMNS] if self.settings["chance"] else [*_COLUMNS]
        by = choices[0] if by is None else check_choice("statistic", by, choices)
        self.require(first, second)
        if self.pairs < 2:
            raise InputError("a paired test needs two pairs or more")
        ours, theirs = (self._curves(names.index(name), by) for name in (first, second))
        return paired_test(first, second, by, self.levels, ours, theirs)

    def require(self, *algorithms: str) -> None:
        """Refuse any name that is not among the study's algorithms."""
        if unknown := [name for name in algorithms if name not in self.bits]:
            raise InputError(f"the study has no {unknown[0]!r}: it has {', '.join(self.bits)}")

    def table(self) -> Table:
        table: Table = {
            "level": self.levels.repeat(len(self.bits)),
            "algorithm": list(self.bits) * len(self.levels),
        }
        for name in _TABULATED:
            if by_algorithm := getattr(self, name):
                column = np.stack([*by_algorithm.values()], axis=1).ravel()
                table[name.removeprefix("content_")] = column
        return table

    def shown(self) -> Table:
        table = self.table()
        for name, error in (("excess", "excess_stderr"), ("content", "stderr")):
            if name in table:
                both = zip(table[name], table.pop(error), strict=True)
                table[name] = [f"{value:z.2f} +- {stderr:.2f}" for value, stderr in both]
        forms = {"chance": "z.2f", "disjoint": ".0%", "quality": ".4f", "test_quality": ".4f"}
        for name in forms.keys() & table.keys():
            table[name] = [format(value, forms[name]) for value in table[name]]
        table.pop("mean_peak", None)
        return table

    def summary(self) -> list[str]:
        settings, masters = self.settings, self.tally.masters
        lines = [
            f"Bits, from {self.pairs:,} pairs of graphs on {settings['vertices']} vertices "
            f"({settings['noise']} noise), on {self.device}."
        ]
        if masters > 1:
            lines[0] += f" Errors cover the {masters:,} masters."
        if settings["chance"]:
            lines.append(
                "Excess is the most bits beyond chance, which has one graph's vertices shuffled."
            )
        lines.append(
            "Disjoint pairs share no cut, and count as 0 bits. Quality is the cut's share of the "
            "weight, and test quality its share of the other graph's."
        )
        return lines

    @cached_property
    def _mean(self) -> np.ndarray:
        return self.tally.mean()

    @cached_property
    def _stderr(self) -> np.ndarray:
        return self.tally.stderr()

    @cached_property
    def _unpaired_stderr(self) -> np.ndarray:
        stderr = self.tally.stderr_of_pairs()
        return np.hypot(stderr[:, :, PAIR], stderr[:, :, CHANCE])

    @property
    def _bonferroni_stderr(self) -> ByAlgorithm | None:
        """The error of the excess with no pairing, and as if any step could be the peak."""
        wider = NormalDist().inv_cdf(1 - TAIL / self.settings["vertices"]) / Z_95
        return self.excess_step and self._at_steps(wider * self._unpaired_stderr, self.excess_step)

    @cached_property
    def _excess(self) -> dict[str, list[Curve]]:
        return {
            name: self._curves(i, "excess") for i, name in enumerate(self.settings["algorithms"])
        }

    def _curves(self, algorithm: int, statistic: str) -> list[Curve]:
        def curve(level: int, row: int) -> Curve:
            columns = _COLUMNS.get(statistic, STEPS)
            return Curve.from_tally(self.tally, self._mean, level, algorithm, row, columns)

        levels = range(len(self.levels))
        if statistic == "excess":
            return [curve(level, PAIR).excess_over(curve(level, CHANCE)) for level in levels]
        return [curve(level, PAIR) for level in levels]

    def _of_chance(self, columns: int | slice) -> ByAlgorithm | None:
        if not self.settings["chance"]:
            return None
        return self._by_algorithm(self._mean[:, :, CHANCE, columns])

    def _of_excess(self, read: Callable[[Curve], Any]) -> ByAlgorithm | None:
        if not self.settings["chance"]:
            return None
        return {name: np.array([*map(read, curves)]) for name, curves in self._excess.items()}

    def _by_algorithm(self, array: np.ndarray) -> ByAlgorithm:
        return dict(zip(self.settings["algorithms"], array.swapaxes(0, 1), strict=True))

    def _at_steps(self, array: np.ndarray, steps: ByAlgorithm) -> ByAlgorithm:
        levels = np.arange(len(array))
        return {name: rows[levels, steps[name]] for name, rows in self._by_algorithm(array).items()}
