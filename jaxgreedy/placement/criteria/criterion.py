"""What a placement maximises. A criterion keeps every cell's gain current as sensors come and go.

Gains are compared as merits, which rise with the gain and spare the loop n logarithms a step.
"""

from abc import abstractmethod
from dataclasses import field, replace
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from ...runtime import loops
from ...runtime.compiled import jit
from ...runtime.pytree import Pytree
from ..covariance.covariance import Covariance, Use
from ..covariance.elimination import Live, Shifted
from ..covariance.structure import EVERYWHERE, Cell, Part, Slot
from ..problem import Problem


def prepared() -> Any:
    """A field that `prepare` fills in."""
    return field(default=None, kw_only=True, repr=False)


class Relaxation(NamedTuple):
    """No k more sensors are worth more than `base` plus the k largest gains of these merits."""

    base: Float[Array, ""]
    merits: Float[Array, " n"]


class Determinant(NamedTuple):
    """New sensors B give at most `base + (logdet (S | existing)[B,B] + logs[B].sum()) / 2`."""

    base: float
    logs: np.ndarray | float
    inverse: Shifted | None = None  # P, if `logs` stands for logdet (P | existing)[B,B]


class Criterion(Pytree):
    """A subclass must give `merits`. Its state is by default the elimination of the covariance."""

    name: ClassVar[str] = "custom"
    quantity: ClassVar[str] = "Value"
    unit: ClassVar[str] = "units"
    uses: ClassVar[Use] = "columns"
    diminishing: ClassVar[bool] = False  # whether merits only fall, so that stale ones are bounds
    weighted: ClassVar[bool] = False  # whether it uses the problem's weights
    covering: ClassVar[bool] = False  # whether an even spread is a good start for swaps
    determinantal: ClassVar[bool] = False  # whether it has a `determinant`

    matrix: Shifted = prepared()

    # Before the loop, in Python.

    def view(self, covariance: Covariance, problem: Problem) -> Covariance:
        """The covariance on which the loop runs."""
        return covariance

    def prepare(self, covariance: Covariance, problem: Problem) -> "Criterion":
        """A copy that holds all that the loop needs."""
        return replace(self, matrix=covariance.matrix)

    def is_exact(self, covariance: Covariance) -> bool:
        """Whether the loop's gains are the true ones."""
        return covariance.exact

    def gains(self, covariance: Covariance, problem: Problem, places: np.ndarray) -> np.ndarray:
        """What each of some sensors adds to those before it."""
        found = _in_turn(self.prepare(covariance, problem), covariance.slotted(places), len(places))
        return np.asarray(found)[: len(places)] + self.offset(covariance, problem)

    def offset(self, covariance: Covariance, problem: Problem) -> float:
        """To add to each of the loop's gains."""
        return 0.0

    def ceilings(self, covariance: Covariance, problem: Problem) -> np.ndarray:
        """Bounds on the value of any 1, 2 .. sensors that need no search."""
        return np.full(problem.sensors, np.inf)

    def determinant(self, covariance: Covariance, problem: Problem) -> Determinant:
        raise NotImplementedError

    def notes(self, covariance: Covariance, problem: Problem) -> tuple[str, ...]:
        """Sentences for the plan's summary."""
        return ()

    def described(self, problem: Problem) -> str:
        """What the value is, to start a sentence."""
        return self.quantity

    # Inside the loop.

    def start(self, slots: int) -> Any:
        return self.matrix.start(slots)

    @abstractmethod
    def merits(self, state: Any, part: Part) -> Float[Array, " part"]:
        """Of one more sensor at each cell of a part. They are 0 or more."""

    def gain(self, merit: Array) -> Array:
        return merit

    def add(self, state: Any, slot: Slot, cell: Cell, live: Live) -> tuple[Any, Float[Array, ""]]:
        """The state with one more sensor, and its gain."""
        gain = self.gain(self.merits(state, EVERYWHERE)[cell])
        return self.matrix.add(state, slot, cell, live)[0], gain

    def release(self, state: Any, slot: Slot) -> Any:
        return self.matrix.release(state, slot)[0]

    def relaxations(self, state: Any, cells: Int[Array, " slots"]) -> list[Relaxation]:
        """Bounds that hold at any prefix. A free slot's cell is n."""
        return []


@jit
def _in_turn(criterion: Criterion, cells: Int[Array, " slots"], count: Slot) -> Array:
    def add(state: Any, slot: Array) -> tuple[Any, Array]:
        return criterion.add(state, slot.astype(int), cells[slot], True)

    return loops.scan(add, criterion.start(len(cells)), len(cells), jnp.int32(count), small=False)[
        1
    ]
