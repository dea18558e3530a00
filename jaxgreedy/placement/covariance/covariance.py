"""What the drivers ask of a covariance, whatever its structure."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from jaxtyping import Array, Float
from scipy.linalg import lapack

from ...errors import InputError
from ...runtime.compiled import jit
from ..models.model import Model
from ..problem import Problem
from .elimination import Shifted
from .layout import Layout, padded_slots
from .structure import Structure

WORST_CONDITION = 1e13  # of S[y,y] P[y,y]; past it, gains are rounding error


# Of S: its columns, which come exactly from any kernel; products with all of it; or its inverse.
Use = Literal["columns", "products", "inverse"]


class Need(NamedTuple):
    """What a covariance is wanted for."""

    sensors: int
    use: Use
    named: bool = False  # whether the user chose the solver, and so will wait for it

    @property
    def inverse(self) -> bool:
        return self.use == "inverse"


class Covariance(ABC):
    """S, the covariance of a model's readings, and P, its inverse, when first asked for."""

    name: ClassVar[str]
    exact_inverse: ClassVar[bool] = True
    exact: bool = True  # false where a sample stands in for the sites

    def __init__(self, model: Model, need: Need, layout: Layout, structure: Structure) -> None:
        self.model, self.need, self.layout, self.structure = model, need, layout, structure
        self.slots = padded_slots(need.sensors)

    @property
    def shift(self) -> np.ndarray:
        """What S has on its diagonal beyond the structure."""
        return self.layout.lay(self.model.sensor_noise + self.nugget, 1)

    @property
    def nugget(self) -> float | np.ndarray:
        """What the field's covariance has there beyond it."""
        return self.model.nugget

    def field_variances(self) -> np.ndarray:
        return self.layout.gather(self.matrix.diagonal) - self.model.sensor_noise

    def floor(self) -> np.ndarray:
        """A positive diagonal that S can lose and still be a covariance."""
        return np.broadcast_to(self.model.sensor_noise + self.nugget, self.layout.count)

    @cached_property
    def matrix(self) -> Shifted:
        return shifted(self.structure, self.shift)

    @abstractmethod
    def invert(self) -> Any:
        """P as a `Shifted`, or anything that the loop can eliminate from in the same way."""

    @cached_property
    def precision(self) -> Any:
        precision = self.invert()
        condition = np.asarray(self.matrix.diagonal) * np.asarray(precision.diagonal)
        condition[self.layout.padding] = 1
        require_definite(condition)
        return precision

    @property
    def precision_ceiling(self) -> Array:
        """The diagonal of P, or an upper bound on it."""
        return self.precision.diagonal

    def block(self, places: np.ndarray, matrix: Shifted | None = None) -> np.ndarray:
        """S[A,A], or the same of another matrix on these cells."""
        k = len(places)
        return np.asarray(_block(matrix or self.matrix, self.slotted(places)))[:k, :k]

    def slotted(self, places: np.ndarray) -> np.ndarray:
        """The cells of some places, filled up to a length that shares compiled code."""
        cells = self.layout.cells[places].astype(int)
        return np.pad(cells, (0, padded_slots(len(cells)) - len(cells)))

    def pivots(self, places: np.ndarray) -> np.ndarray:
        """s at each place in turn, once those before it are eliminated."""
        return cholesky(self.block(places)).diagonal() ** 2

    def precision_pivots(self, places: np.ndarray) -> np.ndarray:
        """The same of p, or a lower bound on it."""
        return cholesky(self.block(places, self.precision)).diagonal() ** 2

    def spectrum(self, share: np.ndarray) -> np.ndarray | None:
        """Upper bounds on the eigenvalues of the structure weighted by `share`, if cheap."""
        return None

    def for_variance(
        self, problem: Problem, around: np.ndarray | None = None, fineness: int = 0
    ) -> "Covariance":
        """One whose structure can multiply by a vector. A sample may close in on some places."""
        return self

    def for_mean(self, share: np.ndarray, places: np.ndarray) -> tuple["Covariance", np.ndarray]:
        """One on which to average what sensors at some places leave, with its shares."""
        return self, share


class Offer(NamedTuple):
    """A way to hold a model's covariance. It is judged by the problem alone, never by memory."""

    name: str
    quick: bool  # whether `auto` should take it
    size: float  # in bytes
    remedy: Callable[[int], str]  # from the bytes at hand, if they are too few
    build: Callable[[], Covariance | None]  # None if it turns out not to be quick


def shifted(structure: Structure, shift: np.ndarray | Array) -> Shifted:
    """`structure + diag(shift)`."""
    return Shifted(structure, _diagonal(structure, shift))


@jit
def _diagonal(structure: Structure, shift: Float[Array, "#n"]) -> Float[Array, " n"]:
    return structure.diagonal() + shift


_block = jit(Shifted.block)


def cholesky(block: np.ndarray) -> np.ndarray:
    if not len(block):
        return block
    factor, failed = lapack.dpotrf(block, lower=True)
    if failed:
        raise InputError("the sensors' covariance is not positive definite: add noise")
    return factor


def require_definite(condition: np.ndarray) -> None:
    """`condition` is S[y,y] P[y,y], of one matrix or of a stack."""
    sound = ((condition > 0.5) & (condition < WORST_CONDITION)).all(axis=-1)
    if not sound.all():
        which = f" in matrix {sound.argmin()}" if sound.ndim else ""
        raise InputError(
            f"the covariance is not positive definite{which}, or is singular to rounding: it must "
            "include the noise, so add some to its diagonal or raise the model's"
        )
