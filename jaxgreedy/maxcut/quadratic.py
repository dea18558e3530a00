"""QUBO and Ising problems, as cuts.

With spins s, the least of h's + s'Js is the heaviest cut of J with one more vertex, which stands
for +1 and is tied to each of the others by h. A QUBO is the same with x = (1 + s) / 2.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np
from scipy import sparse

from ..checks import check_numbers
from ..errors import InputError
from ..labelled import align_square, as_pandas, is_counting
from ..results import Result, Table
from .cut import cut
from .inputs import from_edges

_SWEEPS = 1000


class Options(TypedDict, total=False):
    """As for `cut`, but that it anneals for 1000 sweeps by default."""

    sweeps: int | None
    seconds: float | None
    restarts: int | None
    bound: bool
    seed: int


@dataclass(frozen=True, repr=False, eq=False)
class Solution(Result):
    """`x` is 0 or 1 and `spins` is -1 or 1: arrays, or dicts if the variables have names."""

    x: Any
    spins: Any
    value: float
    bound: float | None  # that no choice passes, if it was asked for
    binary: bool
    maximised: bool

    exported = ("x", "spins", "value", "bound")

    def table(self) -> Table:
        name, values = ("x", self.x) if self.binary else ("spin", self.spins)
        named = values if isinstance(values, dict) else dict(enumerate(values))
        return {"variable": list(named), name: list(named.values())}

    def summary(self) -> list[str]:
        found, past = ("highest", "above") if self.maximised else ("lowest", "below")
        proof = "" if self.bound is None else f" None is {past} {self.bound:.12g}."
        return [f"The {found} value found is {self.value:.12g}.{proof}"]


class Terms(NamedTuple):
    """offset + linear @ v + the sum of weights * v[first] * v[second], for v binary or spins."""

    linear: np.ndarray
    first: np.ndarray
    second: np.ndarray
    weights: np.ndarray
    names: list[Any] | None
    binary: bool
    offset: float = 0.0

    def value(self, v: np.ndarray) -> float:
        return float(
            self.offset + self.linear @ v + self.weights @ (v[self.first] * v[self.second])
        )


def qubo(Q: Any, *, maximise: bool = False, **options: Unpack[Options]) -> Solution:
    """The x of 0s and 1s that makes x'Qx least.

    `Q` is an array, a DataFrame, a sparse matrix, a dict by pairs of variables, or a dimod model.
    It need not be symmetric: every entry counts.

    >>> best = qubo([[-3, 4], [0, -2]])
    >>> best.x.tolist(), best.value
    ([1, 0], -3.0)
    """
    return _solve(_terms(None, Q, binary=True), maximise, options)


def ising(h: Any, J: Any = None, *, maximise: bool = False, **options: Unpack[Options]) -> Solution:
    """The spins s of -1 and 1 that make h's + s'Js least.

    `h` is an array, a dict or None, and `J` is as for `qubo`. Or `h` alone is a dimod model.
    """
    h, J = (None, h) if hasattr(h, "vartype") else (h, {} if J is None else J)
    return _solve(_terms(h, J, binary=False), maximise, options)


def _solve(terms: Terms, maximise: bool, options: Options) -> Solution:
    n, apart, sign = len(terms.linear), terms.first != terms.second, -1 if maximise else 1
    first, second, weights = (part[apart] for part in terms[1:4])
    fields = terms.linear
    if terms.binary:
        fields = sum(np.bincount(end, terms.weights, n) for end in terms[1:3]) / 4 + fields / 2
        weights = weights / 4
    ends = np.append(first, np.arange(n)), np.append(second, np.full(n, n))
    graph = from_edges(n + 1, *ends, sign * np.append(weights, fields))
    if options.get("sweeps") is None and options.get("seconds") is None:
        options = {**options, "sweeps": _SWEEPS}
    found = cut(graph, refine=True, **options)

    x = (found.side[:n] == found.side[n]).astype(int)
    value = terms.value(x if terms.binary else 2 * x - 1)
    bound = (
        None if found.upper_bound is None else value - 2 * sign * (found.upper_bound - found.value)
    )
    x, spins = (
        v if terms.names is None else dict(zip(terms.names, v.tolist(), strict=True))
        for v in (x, 2 * x - 1)
    )
    return Solution(x, spins, value, bound, terms.binary, maximise)


def _terms(h: Any, J: Any, binary: bool) -> Terms:
    if hasattr(J, "vartype"):
        variables = list(J.variables)
        linear, pairs, offset = J.to_numpy_vectors(variables)
        return Terms(
            check_numbers("the model", linear),
            pairs[0],
            pairs[1],
            check_numbers("the model", pairs[2]),
            variables,
            J.vartype.name == "BINARY",
            float(offset),
        )
    h = as_pandas(h)
    if isinstance(J, Mapping) and not hasattr(J, "tocsr"):
        return _named(h, J, binary)
    what = "Q" if binary else "J"
    matrix, names = align_square(what, J)
    matrix = matrix if hasattr(matrix, "tocsr") else check_numbers(what, matrix)
    if matrix.ndim != 2 or not 0 < matrix.shape[0] == matrix.shape[1]:
        raise InputError(f"{what} must be square, not of shape {matrix.shape}")
    pairs, variables = sparse.coo_array(matrix), names or list(range(matrix.shape[0]))
    linear = np.zeros(len(variables)) if h is None else _fields(h, variables, as_pandas(J))
    return Terms(linear, pairs.row, pairs.col, check_numbers(what, pairs.data), names, binary)


def _fields(h: Any, variables: list[Any], J: Any) -> np.ndarray:
    """Return h in the order of the variables of a matrix J, which lists them all."""
    numbered = set(variables) == set(range(len(variables)))
    if hasattr(h, "iloc") and not numbered and is_counting(h.index) and h.index.name is None:
        h = h.to_numpy()
    if hasattr(h, "keys"):
        h, known = _by_variable(h), set(variables)
        if strays := [name for name in h if name not in known]:
            raise InputError(f"h names the variable {strays[0]!r}, which J does not have")
        return check_numbers("h", [h.get(name, 0) for name in variables])
    linear = check_numbers("h", h)
    if linear.shape != (len(variables),):
        raise InputError(
            f"h must have a number for each of the {len(variables)} spins, not shape {linear.shape}"
        )
    if numbered:
        return linear[variables]
    rows = [str(label) for label in J.index]
    if not is_counting(J.index) and rows != [str(name) for name in variables]:
        raise InputError("J's rows and columns are in different orders, so h needs labels too")
    return linear


def _by_variable(h: Any) -> dict[Any, float]:
    if len(found := dict(h.items())) < len(h):
        raise InputError("h names a variable twice")
    return found


def _named(h: Any, J: Mapping[Any, Any], binary: bool) -> Terms:
    if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in J):
        raise InputError("each key must be a pair of variables")
    positional = not hasattr(h, "keys") or (hasattr(h, "iloc") and is_counting(h.index))
    h = _by_variable(h) if hasattr(h, "keys") else dict(enumerate(() if h is None else h))
    if positional and h and (strays := [v for pair in J for v in pair if v not in h]):
        raise InputError(
            f"J names the variable {strays[0]!r}, and h only numbers its own from 0 to "
            f"{len(h) - 1}: give h as a dict"
        )
    index = {
        name: i for i, name in enumerate(dict.fromkeys([*h, *(v for pair in J for v in pair)]))
    }
    if not index:
        raise InputError("the problem has no variables")
    first, second = (np.array([index[pair[end]] for pair in J], int) for end in (0, 1))
    linear = check_numbers("h", [h.get(name, 0) for name in index])
    return Terms(
        linear,
        first,
        second,
        check_numbers("the pairs' weights", list(J.values())),
        list(index),
        binary,
    )
