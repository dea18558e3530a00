"""The five algorithms by name, and how a user's own joins them."""

import inspect
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from ..checks import check_choice
from ..errors import InputError
from ..runtime.loops import Watch
from .contraction import ec
from .double_greedy import d2greedy, rdgreedy, sg, sg3
from .traces import Contraction, Labelling, Trace

# An algorithm takes an (n, n) matrix and a random key.
Algorithm = Callable[..., Trace]

ALGORITHMS: dict[str, Algorithm] = {
    "d2greedy": d2greedy,
    "rdgreedy": rdgreedy,
    "sg": sg,
    "sg3": sg3,
    "ec": ec,
}


def resolve_algorithm(algorithm: str | Algorithm, others: tuple[str, ...] = ()) -> tuple[str, Any]:
    """Return an algorithm's name and function. A name among `others` has None for a function."""
    if callable(algorithm):
        return getattr(algorithm, "__name__", "custom"), algorithm
    name = check_choice("algorithm", algorithm, [*ALGORITHMS, *others])
    return name, ALGORITHMS.get(name)


def is_built_in(algorithm: Algorithm) -> bool:
    """Tell whether this is one of the five, which take padding and can run in a native loop."""
    return algorithm in ALGORITHMS.values()


def without_checks(algorithm: Algorithm) -> Algorithm:
    """Strip `any_matrix` from one of the five. Its copy is wasted on floats with no self-loops."""
    return inspect.unwrap(algorithm)


def run_algorithm(
    algorithm: Algorithm, graph: jax.Array, key: jax.Array, watch: Watch | None = None
) -> Trace:
    """Run an algorithm on a matrix, and check the shapes in the trace that it returns.

    Only the five heed a `watch`.
    """
    if is_built_in(algorithm):
        return without_checks(algorithm)(graph, key, watch=watch)
    trace, n = algorithm(graph, key), len(graph)
    if isinstance(trace, Labelling) and jnp.shape(trace.order) == jnp.shape(trace.side) == (n,):
        return Labelling(jnp.asarray(trace.order, jnp.int32), jnp.asarray(trace.side, bool))
    if isinstance(trace, Contraction) and jnp.shape(trace.merges) == (n - 2, 2):
        return Contraction(jnp.asarray(trace.merges, jnp.int32))
    name, _ = resolve_algorithm(algorithm)
    raise InputError(
        f"{name} must return Labelling(order, side), each of length {n}, or "
        f"Contraction(merges) of shape ({n - 2}, 2)"
    )
