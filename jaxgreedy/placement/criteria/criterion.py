"""The interface of a criterion."""

from abc import abstractmethod
from dataclasses import field, replace
from typing import Any, ClassVar

from jaxtyping import Array, Float

from ...runtime.pytree import Pytree
from ..covariance.covariance import Covariance, Use
from ..covariance.elimination import Live, Shifted
from ..covariance.structure import EVERYWHERE, Cell, Part, Slot
from ..problem import Problem

State = Any  # A pytree of the criterion's own choosing, which the loop carries from step to step.


def prepared() -> Any:
    """Declare a field that `prepare` fills in."""
    return field(default=None, kw_only=True, repr=False)


class Criterion(Pytree):
    """What a placement maximises. A subclass must give `merits`, and may leave all else.

    A criterion keeps a state from which the merit of one more sensor follows at every cell. A merit
    is any quantity that rises with the gain, which spares the loop n logarithms a step. By default
    the state is the covariance's incremental Cholesky factorisation, and the merit is the gain.

    Attributes:
        name: what `Plan.criterion` says.
        quantity: what the value is, to start a sentence.
        unit: the value's unit.
        diminishing: whether merits only fall as sensors are added, so that they may be evaluated
            lazily.
        uses: what is needed of the covariance: its `columns`, its `products` with a vector, or its
            `inverse`.
        weighted: whether the criterion takes the user's `weights`.
        matrix: the covariance, once prepared. `matrix.left(state, part)` is the variance that the
            sensors so far leave at the cells of a part.

    Example:
        >>> import jaxgreedy as jg
        >>> class Deviation(jg.Criterion):
        ...     def merits(self, state, part):
        ...         return abs(self.matrix.left(state, part)) ** 0.5
        >>> round(jg.score([[9.0, 0.0], [0.0, 4.0]], [0, 1], Deviation()), 6)
        5.0
    """

    name: ClassVar[str] = "custom"
    quantity: ClassVar[str] = "Value"
    unit: ClassVar[str] = "units"
    diminishing: ClassVar[bool] = False
    uses: ClassVar[Use] = "columns"
    weighted: ClassVar[bool] = False

    matrix: Shifted = prepared()

    @abstractmethod
    def merits(self, state: State, part: Part) -> Float[Array, " part"]:
        """Return the merit, 0 or more, of one more sensor at each cell of a part."""

    def prepare(self, covariance: Covariance, problem: Problem) -> "Criterion":
        """Return a copy that holds all that the loop needs. This alone runs outside `jit`."""
        return replace(self, matrix=covariance.matrix)

    def gain(self, merit: Array) -> Array:
        """Return the rise in the value that a merit stands for."""
        return merit

    def start(self, slots: int) -> State:
        """Return the state with no sensors, and with slots for so many."""
        return self.matrix.start(slots)

    def add(
        self, state: State, slot: Slot, cell: Cell, live: Live
    ) -> tuple[State, Float[Array, ""]]:
        """Return the state with one more sensor, or unchanged unless `live`, and the gain."""
        gain = self.gain(self.merits(state, EVERYWHERE)[cell])
        return self.matrix.add(state, slot, cell, live)[0], gain

    def release(self, state: State, slot: Slot) -> State:
        """Return the state without the sensor in a slot."""
        return self.matrix.release(state, slot)[0]
