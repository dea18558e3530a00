"""Randomised solvers, as functions of a matrix, a number of cuts and a NumPy generator."""

from collections.abc import Callable

import jax
import numpy as np
from jaxtyping import Array, Float, Int8, PRNGKeyArray

from ..maxcut.anneal import LANES, annealed
from ..maxcut.inputs import UserGraph
from ..runtime import backend, loops
from ..runtime.compiled import jit
from ..runtime.parallel import checkpoint
from ..runtime.precision import random_key

Sampler = Callable[[np.ndarray, int, np.random.Generator], np.ndarray]  # gives (count, n) sides


def gw(graph: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Random hyperplanes through the relaxation's vectors (Goemans and Williamson 1995)."""
    from ..maxcut.beyond import Work  # SciPy's graphs are slow to import

    vectors = Work(UserGraph(graph), int(random.integers(2**63))).vectors
    axes, lengths, _ = np.linalg.svd(vectors, full_matrices=False)
    # They span few dimensions, and the draws take most of the time.
    vectors = (axes * lengths)[:, lengths > 1e-4 * lengths[0]].astype(np.float32)
    return random.standard_normal((count, vectors.shape[1]), np.float32) @ vectors.T > 0


def anneal(
    graph: np.ndarray, count: int, random: np.random.Generator, sweeps: int = 100
) -> np.ndarray:
    """The ends of independent runs."""
    groups = backend.current().replica_groups
    key = random_key(int(random.integers(2**63)))
    numbers = np.arange(-(-count // (groups * LANES)) * groups).reshape(-1, groups)
    spins = [checkpoint(_annealed(graph, key, some, sweeps)) for some in numbers]
    return np.concatenate(spins).swapaxes(1, 2).reshape(-1, len(graph))[:count] > 0


@jit(static_argnums=3, compiler_options=loops.WIDE)
def _annealed(
    graph: Float[Array, "n n"], key: PRNGKeyArray, numbers: Array, sweeps: int
) -> Int8[Array, "groups n lanes"]:
    def group(number: Array, graph: Array, key: PRNGKeyArray) -> Array:
        return annealed(graph, jax.random.fold_in(key, number), sweeps, LANES)

    return loops.each(group, numbers, shared=(graph, key))
