"""`approximation_set`: the cuts that an algorithm has left open after a step."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from ..checks import check_integer
from ..errors import InputError
from ..maxcut.algorithms import Algorithm, is_built_in, resolve_algorithm, run_algorithm
from ..maxcut.inputs import GraphLike, as_graph, require_dense
from ..maxcut.shuffles import run_keys
from ..maxcut.traces import Labelling, Trace, join
from ..results import Result, Table
from ..runtime import backend, loops, memory
from ..runtime.compiled import jit
from ..runtime.precision import random_key, with_x64
from .counting import is_valid
from .pairs.limits import check_vertices


@dataclass(frozen=True, repr=False, eq=False)
class ApproximationSet(Result):
    """The cuts that are still open. Each group of vertices may be turned over as a whole.

    Attributes:
        group: each vertex's group, numbered from 0.
        opposed: within a group, two vertices are on opposite sides where this differs.
        nodes: the vertices, in the order of every array here.
        algorithm: the algorithm's name.
        step: the last step that it took.

    Example:
        >>> graph = [[0, 1, 3, 4], [1, 0, 2, 5], [3, 2, 0, 6], [4, 5, 6, 0]]
        >>> kept = approximation_set(graph, "ec", step=1)
        >>> kept.group.tolist(), kept.sample(5).shape
        ([0, 0, 1, 2], (5, 4))
    """

    group: np.ndarray
    opposed: np.ndarray
    nodes: Sequence[Any]
    algorithm: str
    step: int

    exported = ("algorithm", "step", "bits", "nodes", "group", "opposed")

    @property
    def groups(self) -> int:
        """The number of groups."""
        return int(self.group.max()) + 1

    @property
    def count(self) -> int:
        """The number of cuts. A cut and its mirror are one, and no side is empty."""
        return 2 ** (self.groups - 1) - (not self.opposed.any())

    @property
    def bits(self) -> float:
        """The logarithm to base 2 of the number of cuts."""
        return math.log2(self.count) if self.count else -math.inf

    @cached_property
    def separation(self) -> np.ndarray:
        """(n, n): the share of the cuts that separate each two vertices."""
        self._require_a_cut()
        require_dense(len(self.group), copies=2)
        together, opposed = self.group[:, None] == self.group, self.opposed[:, None] != self.opposed
        return np.where(together, opposed, 2 ** (self.groups - 1) / (2 * self.count))

    def sample(self, count: int = 1, seed: int = 0) -> np.ndarray:
        """Draw cuts from the set, uniformly and independently.

        Args:
            count: how many to draw.
            seed: fixes the draws.

        Returns:
            (count, n): whether each vertex is in S.

        Raises:
            InputError: if the algorithm put every vertex on one side.
        """
        self._require_a_cut()
        count = check_integer("count", count, 0)
        random = np.random.default_rng(check_integer("seed", seed, 0))
        memory.require(4 * count * len(self.group), f"{count:,} samples", "take fewer at a time")
        sides, waiting = np.zeros((count, len(self.group)), bool), np.arange(count)
        while len(waiting):  # A draw with an empty side is no cut, and is drawn again.
            turned = random.integers(0, 2, (len(waiting), self.groups), bool)
            sides[waiting] = drawn = turned[:, self.group] ^ self.opposed
            waiting = waiting[drawn.all(axis=1) | ~drawn.any(axis=1)]
        return sides

    def table(self) -> Table:
        return {"vertex": list(self.nodes), "group": self.group, "opposed": self.opposed}

    def summary(self) -> list[str]:
        number = f"{self.count:,}" if self.count < 10**9 else f"2^{self.bits:.6g}"
        return [
            f"After step {self.step}, {self.algorithm} leaves {number} cuts open: each of "
            f"{self.groups:,} groups of vertices may be turned over."
        ]

    def _require_a_cut(self) -> None:
        if not self.count:
            raise InputError(f"{self.algorithm} put every vertex on one side, which leaves no cut")


@with_x64
def approximation_set(
    graph: GraphLike, algorithm: str | Algorithm = "ec", step: int | None = None, seed: int = 0
) -> ApproximationSet:
    """Find the cuts that an algorithm has left open after a step.

    Args:
        graph: one graph, in any form that `cut` takes.
        algorithm: one of the five by name, or a function like them.
        step: numbered as in a study, from 0 to n - 1. The last is the default, and leaves the one
            cut that `cut` gives for the same algorithm and seed.
        seed: fixes the algorithm's coins.

    Returns:
        The set, which can be counted and sampled however large it is.

    Raises:
        InputError: if the graph or the step is not valid, or the steps cannot be counted.

    Example:
        >>> graph = [[0, 1, 3, 4], [1, 0, 2, 5], [3, 2, 0, 6], [4, 5, 6, 0]]
        >>> kept = approximation_set(graph, "ec", step=1)
        >>> kept.count
        3
    """
    name, function = resolve_algorithm(algorithm)
    graph = as_graph(graph)
    n = check_vertices(graph.size)
    step = n - 1 if step is None else check_integer("step", step, 0, n - 1)
    coins, _ = run_keys(random_key(seed), start=0)
    with backend.using_cpu():  # A single run is one small step after another.
        found = jax.device_get(_groups(function, graph.dense()[None], coins, step))
    group, opposed, valid = (part[0] for part in found)
    if not valid:
        raise InputError(f"{name} gave steps that cannot be counted")
    group = np.unique(group, return_inverse=True)[1]
    return ApproximationSet(group, opposed, list(graph.nodes or range(n)), name, step)


@jit(static_argnums=0, compiler_options=loops.NATIVE)
def _groups(
    algorithm: Algorithm, graphs: Float[Array, "1 n n"], coins: PRNGKeyArray, step: int
) -> tuple[Int[Array, "1 n"], Bool[Array, "1 n"], Bool[Array, " 1"]]:
    def run(graph: Array, coins: PRNGKeyArray) -> Trace:
        return run_algorithm(algorithm, graph, coins)

    def after_step(trace: Trace) -> tuple[Array, Array, Array]:
        if isinstance(trace, Labelling):
            first, labelled = trace.order[0], jnp.argsort(trace.order) <= step
            opposed = labelled & (trace.side != trace.side[first])
            return jnp.where(labelled, first, vertices), opposed, is_valid(trace)
        merges = jnp.where(vertices[:-2, None] < step, trace.merges, 0)
        return lax.scan(join, vertices, merges)[0], jnp.zeros(len(vertices), bool), is_valid(trace)

    vertices = jnp.arange(graphs.shape[-1], dtype=jnp.int32)
    traces = loops.each(run, graphs, shared=(coins,), native=is_built_in(algorithm))
    return jax.vmap(after_step)(traces)
