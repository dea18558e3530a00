"""What an algorithm returns: the steps that it took, from which cuts and counts both follow."""

from __future__ import annotations

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from ..runtime import loops
from ..runtime.selection import get


class Labelling(NamedTuple):
    """The trace of an algorithm that gives one vertex its side at each step.

    Attributes:
        order: the vertex that each step labels. Every vertex appears once.
        side: for each vertex, whether it is in S.

    Example:
        >>> trace = Labelling(jnp.array([2, 0, 1]), jnp.array([False, False, True]))
        >>> trace.side[trace.order].tolist()
        [True, False, False]
    """

    order: Int[Array, " n"]
    side: Bool[Array, " n"]


class Contraction(NamedTuple):
    """The trace of an algorithm that merges two super vertices at each step, until two are left.

    Attributes:
        merges: step t + 1 merges the super vertices that hold the two vertices in `merges[t]`.

    Example:
        >>> Contraction(jnp.array([[0, 2], [1, 3]])).side.tolist()
        [True, False, True, False]
    """

    merges: Int[Array, "n-2 2"]

    @property
    def side(self) -> Bool[Array, " n"]:
        """Whether each vertex ends in the same super vertex as vertex 0."""
        alone = jnp.arange(len(self.merges) + 2, dtype=jnp.int32)
        groups, _ = loops.fold(join, alone, self.merges)
        return groups == groups[0]


Trace = Labelling | Contraction


def join(groups: Int[Array, " n"], pair: Int[Array, " 2"]) -> tuple[Array, Bool[Array, ""]]:
    """Merge two vertices' groups, and say whether they were apart."""
    kept, lost = get(groups, pair[0]), get(groups, pair[1])
    return jnp.where(groups == lost, kept, groups), kept != lost
