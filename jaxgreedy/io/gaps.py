"""Numbers that stand for a missing reading."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .source import misread

_USUAL = (-99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.9, -99999, -999999)
_NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?(e[-+]?\d+)?", re.IGNORECASE)


def without_gap_codes(source: Path, values: np.ndarray, marks: Sequence[str], name: str) -> None:
    """Put NaN for the given codes and the usual ones, and ask about any other that stands out.

    The mark "none" says that every other number is a reading. `name` is the argument to give.
    """
    given = [float(mark.replace(",", ".")) for mark in marks if _NUMBER.fullmatch(mark)]
    distinct, counts = np.unique(
        _suspects(values, _spellings([*given, *_USUAL])), return_counts=True
    )
    coded = np.isin(distinct, _spellings(given))
    if "none" not in marks:
        if (usual := np.isin(distinct, _spellings(_USUAL)) & ~coded).any():
            codes = ", ".join(f"{code:g}" for code in distinct[usual])
            note = f"{source}: took {counts[usual].sum()} reading(s) of {codes} as gaps"
            warnings.warn(note, stacklevel=2)
        coded |= usual
        _refuse_outlier(source, distinct[~coded], counts[~coded], name)
    if coded.any():
        values[np.isin(values, distinct[coded])] = np.nan


def _spellings(codes: Sequence[float]) -> np.ndarray:
    with np.errstate(over="ignore"):  # a file may hold them in single precision
        return np.append(codes, np.array(codes, np.float32))


def _suspects(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The codes and both tails, which spares sorting the rest."""
    sample = np.unique(values.flat[:: values.size // 8192 | 1])
    if len(sample := sample[~np.isnan(sample)]) < 4 * len(codes):
        return values[~np.isnan(values)]
    low, high = sample[len(codes)], sample[-len(codes)]
    inner = codes[(low < codes) & (codes < high)]
    return values[(values <= low) | (values >= high) | np.isin(values, inner)]


def is_no_position(cell: str, degrees: bool) -> bool:
    """Whether it is a code such as -999, which cannot be an angle."""
    return degrees and bool(re.fullmatch(r"[-+]?0*9{3,}([.,][09]*)?", cell))


def is_zero(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?0+([.,]0*)?", cell))


def without_lowest_code(source: str | Path, values: Any) -> Any:
    """A map, in which a usual code is a gap only if nothing is lower: a depth may be -999."""
    lowest = np.float32(values.min())
    if lowest not in np.array(_USUAL, np.float32):
        return values
    warnings.warn(f"{source}: took {lowest:g} as a gap", stacklevel=3)
    return values.where(values > values.min())


def _refuse_outlier(source: Path, distinct: np.ndarray, counts: np.ndarray, name: str) -> None:
    """Up to three values at each end are set against the range of the rest."""
    if not (ends := min(3, len(distinct) // 8)):
        return
    low, high = distinct[ends], distinct[-1 - ends]
    for i in (*range(ends), *range(-ends, 0)):
        away = max(low - distinct[i], distinct[i] - high) / (high - low)
        signs = int(counts[i] > 1) + bool(re.fullmatch(r"-?99+(\.9+)?", f"{distinct[i]:.7g}"))
        if away > (np.inf, 3, 1)[signs]:
            raise misread(
                source,
                None,
                f"{distinct[i]:.9g} comes {counts[i]:,} time(s), far outside the usual "
                f"{low:.4g} to {high:.4g}: if it marks a gap, give it as `{name}`; if it is a "
                f"reading, give `{name}` none",
            )
