"""The peak of a curve of means, with an error that allows for having chosen where it is.

The largest of many noisy means is too high. So its own error is widened, until it would hold for
all the steps that could be the true peak at once. How far is found by giving the tally's
independent deviations random Gaussian weights (a multiplier bootstrap).
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from .tally import Tally

_CONTENDING = 3  # A step could be the true peak if its gap to the peak is under so many errors.
_CLEAR = 3  # An excess is above chance if it passes 0 by so many errors, the usual three sigma.
_FEW_PAIRS = 10  # Under so many, a standard error is itself too uncertain for a verdict.
RESOLUTION = 1e-8  # A smaller difference may be only the rounding of fixed point.
TAIL, Z_95 = 0.025, 1.96  # Each tail outside a 95% interval, and the normal quantile there.


class Curve(NamedTuple):
    """A mean at each step, with its `Tally.deviations`, each of shape (parts, steps)."""

    mean: np.ndarray
    deviations: list[np.ndarray]

    @classmethod
    def from_tally(cls, tally: Tally, mean: np.ndarray, *where: int | slice) -> "Curve":
        """Select one curve from a tally and its mean."""
        return cls(mean[where], tally.deviations(*where))

    def times(self, factor: float | np.ndarray) -> "Curve":
        """Scale the curve, by one factor or by one for each step."""
        return Curve(factor * self.mean, [factor * part for part in self.deviations])

    def excess_over(self, chance: "Curve") -> "Curve":
        """Subtract chance, pair by pair. It counts as at least 0, which ignoring the graph gets."""
        above = chance.mean > 0
        paired = zip(self.deviations, chance.deviations, strict=True)
        return Curve(self.mean - above * chance.mean, [a - above * b for a, b in paired])

    @property
    def peak(self) -> float:
        """The largest mean."""
        return float(self.mean.max())

    def stderr_by_step(self) -> np.ndarray:
        """Return the standard error of each step's own mean."""
        return np.max([np.linalg.norm(parts, axis=0) for parts in self.deviations], axis=0)

    def stderr(self, less: "Curve | None" = None) -> float:
        """Return the error of the peak, or of its lead over another curve's peak.

        The truth is within twice this 95 times in 100.
        """
        less = less or Curve(np.zeros(1), [np.zeros((len(d), 1)) for d in self.deviations])
        errors = []
        for ours, theirs in zip(self.deviations, less.deviations, strict=True):
            ours, theirs = _contenders(self.mean, ours), _contenders(less.mean, theirs)
            wider = max(_widening(ours - theirs[:, :1]), _widening(theirs - ours[:, :1]))
            errors.append(wider * np.hypot.reduce(ours[:, 0] - theirs[:, 0], initial=0))
        return float(max(errors))


def verdict(excess: float, stderr: float, pairs: int) -> str:
    """Say in words whether an excess stands clear of chance."""
    if pairs < _FEW_PAIRS:
        return "too few pairs"
    return "level with chance" if excess <= _CLEAR * stderr + RESOLUTION else "above chance"


def _contenders(mean: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Select the deviations of the steps that could be the true peak, the highest first."""
    order = np.argsort(-mean, kind="stable")
    mean, deviations = mean[order], deviations[:, order]
    gap_errors = np.hypot.reduce(deviations - deviations[:, :1], initial=0)
    return deviations[:, (mean[0] - mean < _CONTENDING * gap_errors) | (order == order[0])]


def _widening(deviations: np.ndarray) -> float:
    """Find how much further the largest of some standardised errors reaches than one alone."""
    sizes = np.hypot.reduce(deviations, initial=0)
    if np.count_nonzero(sizes) < 2:
        return 1.0
    errors = _weights()[..., : len(deviations)] @ (deviations[:, sizes > 0] / sizes[sizes > 0])
    return max(float(np.quantile(errors.max(axis=-1), 1 - TAIL)) / Z_95, 1.0)


@cache
def _weights() -> np.ndarray:
    """Draw the bootstrap's 1000 sets of weights, in batches too small to wake BLAS's threads."""
    return np.random.default_rng(0).standard_normal((40, 25, 64))
