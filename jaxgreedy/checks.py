"""The checks of arguments that every driver shares.

Each takes the argument's name for its message, returns the value in a plain type, and raises
`InputError` if the value will not do.
"""

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from .errors import InputError

# The relative asymmetry that rounding can explain, by the bytes of a float. It is about 8 units in
# the last place of a float32, and leaves a float64 room for the error of a long computation.
ASYMMETRY = {4: 1e-6, 8: 1e-10}

_BLAS_ENTRIES = 2**20  # An array of so many entries repays the waking of BLAS's threads.
_TILE = 256  # A transpose is only quick while it stays in the processor's cache.


def check_integer(name: str, value: object, least: int, most: float = math.inf) -> int:
    """Return `value` as an int, if it is a whole number from `least` to `most` and not a bool."""
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
        value = value.item()
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)


def check_positive(name: str, value: Any, *, zero: bool = False) -> float:
    """Return `value` as a float, if it is finite and positive. With `zero` it may be 0 too."""
    number = np.asarray(value).item() if np.ndim(value) == 0 else value
    if isinstance(number, Real):
        real = float(number)
        if math.isfinite(real) and (real >= 0 if zero else real > 0):
            return real
    kind = "zero or positive" if zero else "positive"
    raise InputError(f"{name} must be a finite number, {kind}, not {value!r}")


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """Return `value` in lower case, if it is among the choices."""
    if not isinstance(value, str) or value.lower() not in choices:
        raise InputError(f"unknown {name} {value!r}: choose from {', '.join(choices)}")
    return value.lower()


def by_name(kind: str, given: Any, named: Callable[[Any], tuple[str, Any]]) -> dict[str, Any]:
    """Gather one thing or several, such as algorithms, into a dict by their names.

    Args:
        kind: what the things are, for a message.
        given: a name or a function, an iterable of those, or a mapping from new names to them.
        named: resolves one name or function into its name and the thing itself.

    >>> by_name("colour", ["red", "blue"], lambda name: (name, len(name)))
    {'red': 3, 'blue': 4}
    """
    if isinstance(given, Mapping):
        found = [(str(name), named(one)[1]) for name, one in given.items()]
    elif isinstance(given, str) or callable(given) or not isinstance(given, Iterable):
        found = [named(given)]
    else:
        found = [named(one) for one in given]
    if not found or len(dict(found)) < len(found):
        raise InputError(f"give one {kind} or more, each under a name of its own")
    return dict(found)


def check_numbers(name: str, value: Any, *, gaps: bool = False) -> np.ndarray:
    """Return `value` as a float64 array, if it is finite. With `gaps` it may hold NaN too."""
    try:
        if np.iscomplexobj(value):
            raise TypeError("they are complex")
        if isinstance(value, np.ma.MaskedArray):
            value = np.ma.filled(value.astype(float), np.nan)
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None
    # A finite sum of squares shows that every entry is finite, and needs no temporary array.
    large = array.size > _BLAS_ENTRIES and array.flags.c_contiguous
    if large and not gaps and np.isfinite(np.vdot(array, array)):
        return array
    bad = np.isinf(array) if gaps else ~np.isfinite(array)
    if bad.any():
        at = tuple(int(i) for i in np.unravel_index(bad.argmax(), bad.shape))
        found = "NaN" if np.isnan(array[at]) else "an infinite value"
        raise InputError(f"{name} must be finite, but there is {found} at {list(at)}")
    return array


def check_symmetric(name: str, value: Any) -> np.ndarray:
    """Return `value` as a finite float64 matrix or stack, if it is symmetric to its rounding."""
    float_bytes = 4 if getattr(value, "dtype", None) == np.float32 else 8
    matrix = check_numbers(name, value)
    if matrix.ndim not in (2, 3) or matrix.shape[-1] != matrix.shape[-2] or not matrix.size:
        raise InputError(f"{name} must be square, (n, n) or (batch, n, n), not {matrix.shape}")
    stack = matrix.reshape(-1, *matrix.shape[-2:])
    if found := _find_asymmetry(stack, ASYMMETRY[float_bytes]):
        member, row, column = found
        which = f" in matrix {member}" if matrix.ndim == 3 else ""
        upper, lower = stack[member, row, column], stack[member, column, row]
        raise InputError(
            f"{name} is not symmetric{which}: [{row}, {column}] is {upper:.12g} "
            f"but [{column}, {row}] is {lower:.12g}"
        )
    return matrix


def _find_asymmetry(stack: np.ndarray, tolerance: float) -> tuple[int, int, int] | None:
    """Return the matrix, row and column of an entry that differs from its mirror image, if any.

    A large matrix is compared a tile at a time, and small ones several at a time.
    """
    n = stack.shape[-1]
    group_size = max(1, (_TILE // n) ** 2)
    for first in range(0, len(stack), group_size):
        group = stack[first : first + group_size]
        for top, left in itertools.combinations_with_replacement(range(0, n, _TILE), 2):
            rows, columns = slice(top, top + _TILE), slice(left, left + _TILE)
            upper, lower = group[:, rows, columns], group[:, columns, rows].mT
            if np.array_equal(upper, lower):
                continue
            diagonal = group.diagonal(axis1=1, axis2=2)
            scale = np.maximum(abs(upper).max(axis=(1, 2)), abs(diagonal).max(axis=1))
            differs = abs(upper - lower) > tolerance * scale[:, None, None]
            if differs.any():
                member, row, column = np.argwhere(differs)[0]
                return first + member, top + row, left + column
    return None
