"""What an algorithm returns: the steps that it took, from which cuts and counts both follow."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from ..runtime import loops
from ..runtime.selection import get


class Labelling(NamedTuple):
    """Step t puts vertex `order[t]` on its side. `side` is by vertex, and true for S."""

    order: Int[Array, " n"]
    side: Bool[Array, " n"]


class Contraction(NamedTuple):
    """Step t + 1 merges the super vertices that hold the two vertices `merges[t]`."""

    merges: Int[Array, "n-2 2"]

    @property
    def side(self) -> Bool[Array, " n"]:
        """True for the super vertex that holds vertex 0."""
        alone = jnp.arange(len(self.merges) + 2, dtype=jnp.int32)
        groups, _ = loops.fold(join, alone, self.merges)
        return groups == groups[0]


Trace = Labelling | Contraction


def join(groups: Int[Array, " n"], pair: Int[Array, " 2"]) -> tuple[Array, Bool[Array, ""]]:
    """Merge two vertices' groups, and say whether they were apart."""
    kept, lost = get(groups, pair[0]), get(groups, pair[1])
    return jnp.where(groups == lost, kept, groups), kept != lost
