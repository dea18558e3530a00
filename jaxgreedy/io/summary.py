"""The words in which a reader says what it read."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike


def describe_range(values: ArrayLike) -> str:
    """Return the least and the greatest of some numbers in words, leaving out NaN."""
    array = np.asarray(values, float)
    low = np.fmin.reduce(array, axis=None, initial=np.nan)
    high = np.fmax.reduce(array, axis=None, initial=np.nan)
    return f"from {low:.7g} to {high:.7g}"


def describe_files(paths: list[Path]) -> str:
    """Return the first file's name, and how many more there are."""
    return f"{paths[0]} and {len(paths) - 1:,} more" if len(paths) > 1 else str(paths[0])


def describe_readings(name: str, values: np.ndarray) -> str:
    """Return a variable's range and its share of gaps in words."""
    gaps = np.count_nonzero(np.isnan(values)) / max(values.size, 1)
    return f"values {name} {describe_range(values)}, {gaps:.1%} gaps"
