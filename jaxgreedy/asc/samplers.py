"""Randomised solvers, as functions of a matrix, a number of cuts and a NumPy generator."""

from collections.abc import Callable

import jax
import numpy as np
from jaxtyping import Array, Float, Int8, PRNGKeyArray

from ..maxcut.anneal import anneal_replicas
from ..maxcut.annealing.metropolis import LANES
from ..maxcut.inputs import UserGraph
from ..runtime import backend, loops
from ..runtime.compiled import jit
from ..runtime.parallel import checkpoint
from ..runtime.precision import random_key

# A sampler returns the sides of so many cuts, in an array of shape (count, n).
Sampler = Callable[[np.ndarray, int, np.random.Generator], np.ndarray]

_NEGLIGIBLE = 1e-4  # The relaxation's vectors lose any axis under this share of their longest.


def gw(graph: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Sample cuts by random hyperplanes through the relaxation's vectors."""
    # These import SciPy, which is slow.
    from ..maxcut.annealing import relaxation
    from ..maxcut.annealing.coloured import colour_graph

    vectors = relaxation.solve(colour_graph(UserGraph(graph)), int(random.integers(2**63)))
    # They span few dimensions, and the draws take most of the time.
    axes, lengths, _ = np.linalg.svd(vectors, full_matrices=False)
    reduced = (axes * lengths)[:, lengths > _NEGLIGIBLE * lengths[0]]
    return relaxation.round_by_hyperplanes(reduced.astype(np.float32), count, random)


def anneal(
    graph: np.ndarray, count: int, random: np.random.Generator, sweeps: int = 100
) -> np.ndarray:
    """Sample the cuts at which independent runs of annealing end."""
    groups = backend.current().replica_groups
    key = random_key(int(random.integers(2**63)))
    numbers = np.arange(-(-count // (groups * LANES)) * groups).reshape(-1, groups)
    spins = [checkpoint(_anneal_groups(graph, key, some, sweeps)) for some in numbers]
    return np.concatenate(spins).swapaxes(1, 2).reshape(-1, len(graph))[:count] > 0


@jit(static_argnums=3, compiler_options=loops.WIDE)
def _anneal_groups(
    graph: Float[Array, "n n"], key: PRNGKeyArray, numbers: Array, sweeps: int
) -> Int8[Array, "groups n lanes"]:
    def group(number: Array, graph: Array, key: PRNGKeyArray) -> Array:
        return anneal_replicas(graph, jax.random.fold_in(key, number), sweeps, LANES)

    return loops.each(group, numbers, shared=(graph, key))
