"""A paired test between two algorithms of one study."""

from dataclasses import dataclass

import numpy as np

from ...results import Result, Table
from .curves import RESOLUTION, Curve


@dataclass(frozen=True, repr=False, eq=False)
class Contrast(Result):
    """A paired t-test between two algorithms, as `Study.compare` returns it.

    Attributes:
        first: the name of one algorithm.
        second: the name of the other.
        statistic: what was compared, such as `excess`.
        levels: the levels of the noise.
        difference: the first algorithm's lead at each level.
        stderr: the standard error of that lead.
        p_value: its two-sided p-value.
        freedom: the degrees of freedom.

    Example:
        >>> import jaxgreedy as jg
        >>> study = jg.information(jg.gaussian_graph(7), algorithms="sg", trials=20)
        >>> study.compare("sg", "sg").freedom
        19
    """

    first: str
    second: str
    statistic: str
    levels: np.ndarray
    difference: np.ndarray
    stderr: np.ndarray
    p_value: np.ndarray
    freedom: int

    exported = (
        *("first", "second", "statistic", "levels"),
        *("difference", "stderr", "p_value", "freedom"),
    )

    def table(self) -> Table:
        columns = {name: getattr(self, name) for name in ("difference", "stderr", "p_value")}
        return {"level": self.levels, **columns}

    def summary(self) -> list[str]:
        return [
            f"The {self.statistic} of {self.first} less that of {self.second}, on the same pairs. "
            f"The t-test is two-sided, with {self.freedom} degrees of freedom."
        ]


def paired_test(
    first: str, second: str, by: str, levels: np.ndarray, ours: list[Curve], theirs: list[Curve]
) -> Contrast:
    """Test the lead of one algorithm's peak over another's, given a curve for each level."""
    from scipy.special import stdtr  # SciPy is slow to import.

    by_level = list(zip(ours, theirs, strict=True))
    difference = np.array([a.peak - b.peak for a, b in by_level])
    stderr = np.array([a.stderr(less=b) for a, b in by_level])
    freedom = len(ours[0].deviations[0]) - 1
    t = (abs(difference) - RESOLUTION).clip(0) / stderr.clip(RESOLUTION)
    return Contrast(first, second, by, levels, difference, stderr, 2 * stdtr(freedom, -t), freedom)
