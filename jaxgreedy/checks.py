"""The checks of arguments that every driver shares."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from .errors import InputError

ASYMMETRY = {4: 1e-6, 8: 1e-10}  # that rounding explains, by the bytes of a float


def check_integer(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """`value` as an int from `least` to `most`."""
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
    """`value` as a finite float above zero, or at zero where that is allowed."""
    number = np.asarray(value).item() if np.ndim(value) == 0 else value
    if not isinstance(number, Real) or not 0 <= float(number) < math.inf or not (number or zero):
        kind = "zero or positive" if zero else "positive"
        raise InputError(f"{name} must be a finite number, {kind}, not {value!r}")
    return float(number)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """`value` in lower case, if it is among the choices."""
    if not isinstance(value, str) or value.lower() not in choices:
        raise InputError(f"unknown {name} {value!r}: choose from {', '.join(choices)}")
    return value.lower()


def by_name(kind: str, given: Any, named: Callable[[Any], tuple[str, Any]]) -> dict[str, Any]:
    """From a name or a function, a list of them or a dict. `named` resolves one."""
    if isinstance(given, Mapping):
        found = [(str(name), named(one)[1]) for name, one in given.items()]
    else:
        many = isinstance(given, Iterable) and not isinstance(given, str) and not callable(given)
        found = [*map(named, given if many else [given])]
    if not found or len(dict(found)) < len(found):
        raise InputError(f"give one {kind} or more, each under a name of its own")
    return dict(found)


def check_numbers(name: str, value: Any, *, gaps: bool = False) -> np.ndarray:
    """`value` as a float64 array that is finite, apart from NaN where gaps are allowed."""
    try:
        if np.iscomplexobj(value):
            raise TypeError("they are complex")
        if isinstance(value, np.ma.MaskedArray):
            value = np.ma.filled(value.astype(float), np.nan)
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None
    large = array.size > 2**20 and array.flags.c_contiguous  # enough to repay waking BLAS's threads
    if large and not gaps and np.isfinite(np.vdot(array, array)):
        return array
    bad = np.isinf(array) if gaps else ~np.isfinite(array)
    if bad.any():
        at = tuple(int(i) for i in np.unravel_index(bad.argmax(), bad.shape))
        found = "NaN" if np.isnan(array[at]) else "an infinite value"
        raise InputError(f"{name} must be finite, but there is {found} at {list(at)}")
    return array


def check_symmetric(name: str, value: Any) -> np.ndarray:
    """`value` as a finite float64 matrix, or a stack of them, symmetric to its own rounding."""
    single = getattr(value, "dtype", None) == np.float32
    matrix = check_numbers(name, value)
    if matrix.ndim not in (2, 3) or matrix.shape[-1] != matrix.shape[-2] or not matrix.size:
        raise InputError(f"{name} must be square, (n, n) or (batch, n, n), not {matrix.shape}")
    stack, n = matrix.reshape(-1, *matrix.shape[-2:]), matrix.shape[-1]
    tile = 256  # a transpose is only quick while it stays in the cache
    run = max(1, (tile // n) ** 2)
    for b, i, j in np.ndindex(-(-len(stack) // run), -(-n // tile), -(-n // tile)):
        if j < i:
            continue
        some = stack[b * run : (b + 1) * run]
        rows, columns = slice(i * tile, (i + 1) * tile), slice(j * tile, (j + 1) * tile)
        upper, lower = some[:, rows, columns], some[:, columns, rows].mT
        if np.array_equal(upper, lower):
            continue
        scale = np.maximum(abs(upper).max((1, 2)), abs(some.diagonal(0, 1, 2)).max(1))
        off = abs(upper - lower) > ASYMMETRY[4 if single else 8] * scale[:, None, None]
        if off.any():
            z, y, x = np.argwhere(off)[0]
            which = f" in matrix {b * run + z}" if matrix.ndim == 3 else ""
            row, column = i * tile + y, j * tile + x
            raise InputError(
                f"{name} is not symmetric{which}: [{row}, {column}] is {upper[z, y, x]:.12g} "
                f"but [{column}, {row}] is {lower[z, y, x]:.12g}"
            )
    return matrix
