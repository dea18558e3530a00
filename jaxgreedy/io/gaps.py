"""Gap codes: numbers such as -999 that stand for a missing reading."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from .source import file_error

if TYPE_CHECKING:
    from xarray import DataArray

GapMarks: TypeAlias = str | float | Sequence[str | float]
"""One mark for a missing reading or several. The mark "none" turns the usual codes off."""

# Weather and water agencies use these codes, and hardly any real reading is just one of them.
_USUAL_CODES = (-99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.9, -99999, -999999)
_NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?(e[-+]?\d+)?", re.IGNORECASE)
_ALL_NINES = re.compile(r"-?99+(\.9+)?")
_SAMPLE_SIZE = 8192  # A sample of so many readings locates the tails. It changes only the speed.

# An extreme value may be a code if it is repeated, or if it is all nines. For none, one and both
# of these signs, this is how far outside the other values it may lie, in units of their range.
_OUTLIER_LIMITS = (np.inf, 3, 1)
_MOST_EXTREMES = 3  # A file may have so many different codes at each end of its range.
_VALUES_PER_EXTREME = 8  # This leaves three quarters of the distinct values to define the range.


def replace_gap_codes(path: Path, values: np.ndarray, marks: Sequence[str], argument: str) -> None:
    """Overwrite the given codes and the usual ones with NaN, in place.

    Args:
        path: the file, for a message.
        values: its readings.
        marks: the user's marks for a gap. With "none", every other number is a reading.
        argument: the argument that takes the marks, for a message.

    Raises:
        InputError: if another value stands out as a code would.
    """
    given = [float(mark.replace(",", ".")) for mark in marks if _NUMBER.fullmatch(mark)]
    suspects = _codes_and_tails(values, _in_both_precisions([*given, *_USUAL_CODES]))
    distinct, counts = np.unique(suspects, return_counts=True)
    is_code = np.isin(distinct, _in_both_precisions(given))
    if "none" not in marks:
        is_usual = np.isin(distinct, _in_both_precisions(_USUAL_CODES)) & ~is_code
        if is_usual.any():
            codes = ", ".join(f"{code:g}" for code in distinct[is_usual])
            note = f"{path}: took {counts[is_usual].sum()} reading(s) of {codes} as gaps"
            warnings.warn(note, stacklevel=2)
        is_code |= is_usual
        _refuse_outlier(path, distinct[~is_code], counts[~is_code], argument)
    if is_code.any():
        values[np.isin(values, distinct[is_code])] = np.nan


def _in_both_precisions(codes: Sequence[float]) -> np.ndarray:
    """Return some codes as they are, and as a file that holds float32 would give them."""
    with np.errstate(over="ignore"):
        return np.append(codes, np.array(codes, np.float32))


def _codes_and_tails(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the values that are codes or lie in either tail, which spares sorting the rest."""
    stride = values.size // _SAMPLE_SIZE | 1  # An odd stride seldom keeps to one column.
    sample = np.unique(values.flat[::stride])
    sample = sample[~np.isnan(sample)]
    if len(sample) < 4 * len(codes):
        return values[~np.isnan(values)]
    low, high = sample[len(codes)], sample[-len(codes)]
    inner = codes[(low < codes) & (codes < high)]
    return values[(values <= low) | (values >= high) | np.isin(values, inner)]


def _refuse_outlier(path: Path, distinct: np.ndarray, counts: np.ndarray, argument: str) -> None:
    """Ask about a value at either end of the sorted `distinct` ones that looks like a code."""
    extremes = min(_MOST_EXTREMES, len(distinct) // _VALUES_PER_EXTREME)
    if not extremes:
        return
    low, high = distinct[extremes], distinct[-1 - extremes]
    for i in (*range(extremes), *range(-extremes, 0)):
        distance = max(low - distinct[i], distinct[i] - high) / (high - low)
        signs = int(counts[i] > 1) + bool(_ALL_NINES.fullmatch(f"{distinct[i]:.7g}"))
        if distance > _OUTLIER_LIMITS[signs]:
            raise file_error(
                path,
                None,
                f"{distinct[i]:.9g} comes {counts[i]:,} time(s), far outside the usual "
                f"{low:.4g} to {high:.4g}: if it marks a gap, give it as `{argument}`; if it is a "
                f"reading, give `{argument}` none",
            )


def without_lowest_code(path: str | Path, values: DataArray) -> DataArray:
    """Return a map with NaN for a usual code, if no value is lower: a real depth may be -999."""
    lowest = np.float32(values.min())
    if lowest not in np.array(_USUAL_CODES, np.float32):
        return values
    warnings.warn(f"{path}: took {lowest:g} as a gap", stacklevel=3)
    return values.where(values > values.min())
