"""QUBO and Ising problems, as cuts.

With spins s, the least of h's + s'Js is the heaviest cut of J with one more vertex, which stands
for +1 and is tied to each of the others by h. A QUBO is the same with x = (1 + s) / 2.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..checks import check_numbers
from ..errors import InputError
from ..labelled import align_square, as_pandas, is_counting
from ..results import Result, Table
from .cut import cut
from .inputs import UserGraph, from_edges

if TYPE_CHECKING:
    import pandas as pd
    from dimod import BinaryQuadraticModel

Couplings: TypeAlias = "ArrayLike | sparse.sparray | pd.DataFrame | Mapping[tuple[Any, Any], float]"
Fields: TypeAlias = "ArrayLike | pd.Series | Mapping[Any, float]"

_SWEEPS = 1000  # The default effort, as the manual gives it.


class Options(TypedDict, total=False):
    """The options that `qubo` and `ising` pass on to `cut`."""

    sweeps: int | None
    seconds: float | None
    restarts: int | None
    bound: bool
    seed: int


@dataclass(frozen=True, repr=False, eq=False)
class Solution(Result):
    """The best choice that `qubo` or `ising` found.

    Attributes:
        x: 0 or 1 for each variable: an array, or a dict if the variables have names.
        spins: the same choice as -1 and 1.
        value: the objective there.
        bound: a value that no choice betters, or None unless `bound=True` was given.
        binary: whether the problem was posed in `x`, and not in `spins`.
        maximised: whether the highest value was sought.

    Example:
        >>> best = qubo({("a", "a"): -3, ("b", "b"): -2, ("a", "b"): 4}, sweeps=10)
        >>> best.x, best.spins
        ({'a': 1, 'b': 0}, {'a': 1, 'b': -1})
    """

    x: Any
    spins: Any
    value: float
    bound: float | None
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
    """The objective offset + linear @ v + weights @ (v[first] * v[second]), in bits or spins."""

    linear: np.ndarray
    first: np.ndarray
    second: np.ndarray
    weights: np.ndarray
    names: list[Any] | None
    binary: bool
    offset: float = 0.0

    def value(self, v: np.ndarray) -> float:
        """Evaluate the objective."""
        products = v[self.first] * v[self.second]
        return float(self.offset + self.linear @ v + self.weights @ products)

    def as_graph(self, sign: int) -> UserGraph:
        """Return the graph whose heaviest cut makes `sign` times the objective least."""
        n, off_diagonal = len(self.linear), self.first != self.second
        fields, couplings = self.linear, self.weights[off_diagonal]
        if self.binary:
            at_first, at_second = (
                np.bincount(v, self.weights, n) for v in (self.first, self.second)
            )
            fields, couplings = (at_first + at_second) / 4 + fields / 2, couplings / 4
        first = np.append(self.first[off_diagonal], np.arange(n))
        second = np.append(self.second[off_diagonal], np.full(n, n))
        return from_edges(n + 1, first, second, sign * np.append(couplings, fields))

    def by_name(self, v: np.ndarray) -> np.ndarray | dict[Hashable, int]:
        """Return the variables' values as a dict if they have names, and else as they are."""
        return v if self.names is None else dict(zip(self.names, v.tolist(), strict=True))


def qubo(
    Q: Couplings | BinaryQuadraticModel, *, maximise: bool = False, **options: Unpack[Options]
) -> Solution:
    """Look for the x of 0s and 1s that makes x'Qx least, by annealing.

    Args:
        Q: an array, a DataFrame, a sparse matrix, a dict by pairs of variables, or a dimod model.
            It need not be symmetric: every entry counts.
        maximise: look for the highest value, and not the lowest.
        **options: `sweeps`, `seconds`, `restarts`, `bound` and `seed`, as for `cut`. By default it
            anneals for 1000 sweeps.

    Returns:
        The best choice found, its value, and a bound if one was asked for.

    Raises:
        InputError: if `Q` is not square and finite, or its rows and columns cannot be matched.

    Example:
        >>> best = qubo([[-3, 4], [0, -2]], sweeps=10)
        >>> best.x.tolist(), round(best.value)
        ([1, 0], -3)
    """
    return _solve(_terms(None, Q, binary=True), maximise, options)


def ising(
    h: Fields | BinaryQuadraticModel | None,
    J: Couplings | None = None,
    *,
    maximise: bool = False,
    **options: Unpack[Options],
) -> Solution:
    """Look for the spins s of -1 and 1 that make h's + s'Js least, by annealing.

    Args:
        h: the fields, as an array, a Series, a dict or None. Or it is a whole dimod model.
        J: the couplings, in any form that `qubo` takes. Every entry counts.
        maximise: look for the highest value, and not the lowest.
        **options: `sweeps`, `seconds`, `restarts`, `bound` and `seed`, as for `cut`. By default it
            anneals for 1000 sweeps.

    Returns:
        The best choice found, its value, and a bound if one was asked for.

    Raises:
        InputError: if `J` is not square and finite, or `h` cannot be matched to its variables.

    Example:
        >>> ising({"u": 1}, {("u", "v"): 2}, sweeps=10).spins
        {'u': -1, 'v': 1}
    """
    if hasattr(h, "vartype"):
        return _solve(_dimod_terms(h), maximise, options)
    return _solve(_terms(h, {} if J is None else J, binary=False), maximise, options)


def _solve(terms: Terms, maximise: bool, options: Options) -> Solution:
    sign = -1 if maximise else 1
    if options.get("sweeps") is None and options.get("seconds") is None:
        options = {**options, "sweeps": _SWEEPS}
    found = cut(terms.as_graph(sign), refine=True, **options)

    x = (found.side[:-1] == found.side[-1]).astype(int)
    spins = 2 * x - 1
    value = terms.value(x if terms.binary else spins)
    bound = None
    if found.upper_bound is not None:
        # A unit of the cut's weight is worth two of the objective.
        bound = value - 2 * sign * (found.upper_bound - found.value)
    return Solution(terms.by_name(x), terms.by_name(spins), value, bound, terms.binary, maximise)


def _dimod_terms(model: Any) -> Terms:
    variables = list(model.variables)
    linear, (first, second, weights), offset = model.to_numpy_vectors(variables)
    linear, weights = check_numbers("the model", linear), check_numbers("the model", weights)
    binary = model.vartype.name == "BINARY"
    return Terms(linear, first, second, weights, variables, binary, float(offset))


def _terms(h: Any, J: Any, binary: bool) -> Terms:
    """Read fields and couplings in any of their forms."""
    if hasattr(J, "vartype"):
        return _dimod_terms(J)
    h = as_pandas(h)
    if isinstance(J, Mapping) and not hasattr(J, "tocsr"):
        return _dict_terms(h, J, binary)
    what = "Q" if binary else "J"
    matrix, names = align_square(what, J)
    matrix = matrix if hasattr(matrix, "tocsr") else check_numbers(what, matrix)
    if matrix.ndim != 2 or not 0 < matrix.shape[0] == matrix.shape[1]:
        raise InputError(f"{what} must be square, not of shape {matrix.shape}")
    pairs, variables = sparse.coo_array(matrix), names or list(range(matrix.shape[0]))
    linear = np.zeros(len(variables)) if h is None else _align_fields(h, variables, as_pandas(J))
    return Terms(linear, pairs.row, pairs.col, check_numbers(what, pairs.data), names, binary)


def _align_fields(h: Any, variables: list[Any], J: Any) -> np.ndarray:
    """Return h in the order of the variables of a matrix J, which lists them all."""
    numbered = set(variables) == set(range(len(variables)))
    if hasattr(h, "iloc") and not numbered and is_counting(h.index) and h.index.name is None:
        h = h.to_numpy()
    if hasattr(h, "keys"):
        h, known = _by_variable(h), set(variables)
        if unknown := [name for name in h if name not in known]:
            raise InputError(f"h names the variable {unknown[0]!r}, which J does not have")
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


def _dict_terms(h: Any, J: Mapping[Any, Any], binary: bool) -> Terms:
    """Read couplings that are given by pairs of variables."""
    if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in J):
        raise InputError("each key must be a pair of variables")
    positional = not hasattr(h, "keys") or (hasattr(h, "iloc") and is_counting(h.index))
    h = _by_variable(h) if hasattr(h, "keys") else dict(enumerate(() if h is None else h))
    if positional and h and (unknown := [v for pair in J for v in pair if v not in h]):
        raise InputError(
            f"J names the variable {unknown[0]!r}, and h only numbers its own from 0 to "
            f"{len(h) - 1}: give h as a dict"
        )
    names = list(dict.fromkeys([*h, *(name for pair in J for name in pair)]))
    if not names:
        raise InputError("the problem has no variables")
    index = {name: i for i, name in enumerate(names)}
    first, second = (np.array([index[pair[end]] for pair in J], int) for end in (0, 1))
    linear = check_numbers("h", [h.get(name, 0) for name in names])
    weights = check_numbers("the pairs' weights", list(J.values()))
    return Terms(linear, first, second, weights, names, binary)
