"""What a criterion may give beyond `Criterion`, and what stands in where it does not.

A criterion takes part by having the methods. It need not inherit from these protocols.
"""

from typing import Protocol, runtime_checkable

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from ...runtime import loops
from ...runtime.compiled import jit
from ..bounds.prefix import Relaxation
from ..bounds.working_set import Determinant
from ..covariance.covariance import Covariance
from ..covariance.structure import Slot
from ..problem import Problem
from .criterion import Criterion, State


@runtime_checkable
class HasClosedForm(Protocol):
    """A criterion that can value given sensors without running the loop."""

    def gains(self, covariance: Covariance, problem: Problem, rows: np.ndarray) -> np.ndarray:
        """Return what each of some sensors adds to those before it."""


@runtime_checkable
class HasRelaxations(Protocol):
    """A criterion that gives a certificate from the prefixes of the greedy plan."""

    def relaxations(self, state: State, cells: Int[Array, " slots"]) -> list[Relaxation]:
        """Return bounds that hold at any prefix. The cell of a free slot is n."""


@runtime_checkable
class HasCeilings(Protocol):
    """A criterion that gives a certificate with no search."""

    def ceilings(self, covariance: Covariance, problem: Problem) -> np.ndarray:
        """Return a bound on the value of any 1, 2 and so on up to `problem.sensors` sensors."""


@runtime_checkable
class Determinantal(Protocol):
    """A criterion whose value is a log-determinant, so that `certify` can bound it."""

    def determinant(self, covariance: Covariance, problem: Problem) -> Determinant:
        """Return the value of new sensors in the form that the factorisation bound takes."""

    def offset(self, covariance: Covariance, problem: Problem) -> float:
        """Return the constant by which each true gain exceeds the loop's."""


def gains_in_turn(
    criterion: Criterion, covariance: Covariance, problem: Problem, rows: np.ndarray
) -> np.ndarray:
    """Return what each of some sensors adds to those before it."""
    if isinstance(criterion, HasClosedForm):
        return criterion.gains(covariance, problem, rows)
    prepared = criterion.prepare(covariance, problem)
    return np.asarray(_add_in_turn(prepared, covariance.padded_cells(rows), len(rows)))[: len(rows)]


@jit
def _add_in_turn(criterion: Criterion, cells: Int[Array, " slots"], count: Slot) -> Array:
    def add(state: State, slot: Array) -> tuple[State, Array]:
        return criterion.add(state, slot.astype(int), cells[slot], True)

    empty = criterion.start(len(cells))
    return loops.scan(add, empty, len(cells), jnp.int32(count), small=False)[1]
