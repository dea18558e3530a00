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

Algorithm = Callable[..., Trace]  # of an (n, n) matrix and a random key

ALGORITHMS: dict[str, Algorithm] = {
    "d2greedy": d2greedy,
    "rdgreedy": rdgreedy,
    "sg": sg,
    "sg3": sg3,
    "ec": ec,
}


def named(algorithm: str | Algorithm, others: tuple[str, ...] = ()) -> tuple[str, Any]:
    """Its name and its function, which is None for one of the `others`."""
    if callable(algorithm):
        return getattr(algorithm, "__name__", "custom"), algorithm
    name = check_choice("algorithm", algorithm, [*ALGORITHMS, *others])
    return name, ALGORITHMS.get(name)


def built_in(algorithm: Algorithm) -> bool:
    return algorithm in ALGORITHMS.values()


def bare(algorithm: Algorithm) -> Algorithm:
    """Without `any_matrix`, whose copy is wasted on floats with a zero diagonal."""
    return inspect.unwrap(algorithm) if built_in(algorithm) else algorithm


def traced(
    algorithm: Algorithm, graph: jax.Array, key: jax.Array, watch: Watch | None = None
) -> Trace:
    """Run an algorithm on a matrix, and check the shape of what it returns.

    Only the five heed a `watch`.
    """
    if built_in(algorithm):
        return bare(algorithm)(graph, key, watch=watch)
    trace, n = algorithm(graph, key), len(graph)
    if isinstance(trace, Labelling) and jnp.shape(trace.order) == jnp.shape(trace.side) == (n,):
        return Labelling(jnp.asarray(trace.order, jnp.int32), jnp.asarray(trace.side, bool))
    if isinstance(trace, Contraction) and jnp.shape(trace.merges) == (n - 2, 2):
        return Contraction(jnp.asarray(trace.merges, jnp.int32))
    raise InputError(
        f"{named(algorithm)[0]} must return Labelling(order, side), each of length {n}, or "
        f"Contraction(merges) of shape ({n - 2}, 2)"
    )
