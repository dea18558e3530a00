"""What the drivers ask of a covariance, whatever its structure."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from ...errors import InputError
from ...runtime.compiled import jit
from ..gaussian.conditioning import Observations, observe
from ..models.model import Model
from ..problem import Problem
from .elimination import Eliminable, Shifted
from .layout import Layout, padded_slots
from .structure import Structure

# Of S[y,y] P[y,y]. Past it, fewer than three of float64's sixteen digits are left in a gain.
WORST_CONDITION = 1e13

# What is wanted of S: its columns, which any kernel gives exactly; products with all of it; or its
# inverse.
Use = Literal["columns", "products", "inverse"]


class Need(NamedTuple):
    """What a covariance is wanted for: so many sensors, and one use."""

    sensors: int
    use: Use


class Covariance(ABC):
    """S, the covariance of a model's readings, and its inverse P, which is found on demand.

    S is a structure plus a diagonal: the model's nugget and the sensors' noise.

    Attributes:
        name: the solver's name, as users give it.
        exact: whether the structure covers every site, and is not a sample of them.
        exact_inverse: whether P is the true inverse.
        slots: the length of the loop's arrays of sensors.
    """

    name: ClassVar[str]
    exact: ClassVar[bool] = True
    exact_inverse: ClassVar[bool] = True

    def __init__(self, model: Model, need: Need, layout: Layout, structure: Structure) -> None:
        self.model, self.need, self.layout, self.structure = model, need, layout, structure
        self.slots = padded_slots(need.sensors)

    @property
    def nugget(self) -> float | np.ndarray:
        """What the field's covariance has on its diagonal beyond the structure, by row."""
        return self.model.nugget

    @property
    def shift(self) -> np.ndarray:
        """What S has on its diagonal beyond the structure, by cell."""
        return self.layout.to_cells(self.model.sensor_noise + self.nugget, 1)

    @cached_property
    def matrix(self) -> Shifted:
        """S, as the loop sees it."""
        return shifted(self.structure, self.shift)

    @abstractmethod
    def invert(self) -> Eliminable:
        """Return P, as the loop sees it."""

    @cached_property
    def precision(self) -> Eliminable:
        """P, once S is known to be positive definite."""
        precision = self.invert()
        condition = np.asarray(self.matrix.diagonal) * np.asarray(precision.diagonal)
        condition[self.layout.padding] = 1
        require_definite(condition)
        return precision

    @property
    def precision_ceiling(self) -> Array:
        """The diagonal of P, or an upper bound on it."""
        return self.precision.diagonal

    def field_variances(self) -> np.ndarray:
        """Return the prior variance at each row, without the sensors' noise."""
        return self.layout.to_rows(self.matrix.diagonal) - self.model.sensor_noise

    def floor(self) -> np.ndarray:
        """Return a positive diagonal that S can lose and still be a covariance."""
        return np.broadcast_to(self.model.sensor_noise + self.nugget, self.layout.count)

    def padded_cells(self, rows: np.ndarray) -> np.ndarray:
        """Return the cells of some rows, padded to a length that shares compiled code."""
        cells = self.layout.cells[rows].astype(int)
        return np.pad(cells, (0, padded_slots(len(cells)) - len(cells)))

    def pivots(self, rows: np.ndarray, matrix: Shifted | None = None) -> np.ndarray:
        """Return the diagonal of S, or of P, at each row once those before it are eliminated."""
        pivots = _pivots(matrix or self.matrix, self.padded_cells(rows), len(rows))
        return require_finite(np.asarray(pivots)[: len(rows)])

    def precision_pivots(self, rows: np.ndarray) -> np.ndarray:
        """Return the pivots of P, or lower bounds on them."""
        assert isinstance(self.precision, Shifted)
        return self.pivots(rows, self.precision)

    def spectrum(self, site_weights: np.ndarray) -> np.ndarray | None:
        """Return upper bounds on the eigenvalues of the weighted structure, if they are cheap."""
        return None

    def for_products(self, problem: Problem) -> "Covariance":
        """Return a covariance whose structure can multiply a vector, if need be on a sample."""
        return self

    def for_averaging(
        self, site_weights: np.ndarray, rows: np.ndarray
    ) -> tuple["Covariance", np.ndarray]:
        """Return a covariance and weights over which to average what sensors at `rows` leave."""
        return self, site_weights


def shifted(structure: Structure, shift: np.ndarray | Array) -> Shifted:
    """Return `structure + diag(shift)`."""
    return Shifted(structure, _shifted_diagonal(structure, shift))


@jit
def _shifted_diagonal(structure: Structure, shift: Float[Array, "#n"]) -> Float[Array, " n"]:
    return structure.diagonal() + shift


def observe_first(
    matrix: Shifted, cells: Int[Array, " slots"], count: Int[ArrayLike, ""]
) -> Observations:
    """Factorise a matrix's block at the first `count` of some padded cells."""
    return observe(matrix.block(cells), jnp.arange(len(cells)) < count)


@jit
def _pivots(matrix: Shifted, cells: Int[Array, " slots"], count: Int[ArrayLike, ""]) -> Array:
    return observe_first(matrix, cells, count).pivots


def require_finite(values: np.ndarray) -> np.ndarray:
    """Return what came of factorising the sensors' covariance, unless that failed and gave NaN."""
    if np.isnan(values.sum()):
        raise InputError("the sensors' covariance is not positive definite: add noise")
    return values


def require_definite(condition: np.ndarray) -> None:
    """Refuse a covariance unless each S[y,y] P[y,y] is from 1 to the worst allowed."""
    if not ((condition > 0.5) & (condition < WORST_CONDITION)).all():
        raise InputError(
            "the covariance is not positive definite, or is singular to rounding: it must include "
            "the noise, so add some to its diagonal or raise the model's"
        )
