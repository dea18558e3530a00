"""A model that is nothing but a covariance matrix."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeGuard

import jax
import numpy as np
from numpy.typing import ArrayLike

from ...checks import ASYMMETRY, check_symmetric
from ...errors import InputError
from ...labelled import align_square, is_counting
from ...runtime import backend, memory
from ...runtime.compiled import jit
from ...runtime.precision import with_x64
from ..sites.points import unlocated_sites
from .model import Model

_ALWAYS_FITS = 1500  # Sites, up to which a matrix takes too little memory to ask about.
_CHECKED_ON_HOST = 4096  # Sites, up to which the solver pads a matrix, and so copies it anyway.


class Matrix(Model):
    """A covariance matrix of noisy readings, or a stack of them.

    Args:
        matrix: an (n, n) or (batch, n, n) array, or a DataFrame whose labels are the sites' ids.

    Attributes:
        matrix: the same in float64. A large one is kept on the GPU, if there is one.

    Raises:
        InputError: if it is not square, finite and symmetric.
        TooLarge: if the dense solver could not take it.

    >>> Matrix([[2.0, 1.0], [1.0, 3.0]]).covariance([1]).shape
    (1, 1)
    """

    @with_x64  # Outside 64-bit mode, the upload would round the matrix to float32.
    def __init__(self, matrix: ArrayLike) -> None:
        shape: tuple[int, ...] = getattr(matrix, "shape", ())
        if len(shape) == 2 and shape[0] > _ALWAYS_FITS:
            room = backend.free_memory() + _bytes_on_device(matrix)
            job = f"the dense solver on {shape[0]:,} sites"
            size = backend.current().dense_entry_bytes * shape[0] ** 2
            memory.require(size, job, what_fits(room), room)
        matrix, ids = align_square("the covariance", matrix)
        large = len(shape) == 2 and shape[0] == shape[1] > _CHECKED_ON_HOST
        uploaded = _upload(matrix) if large and not backend.current().on_host else None
        self.matrix: Any = (
            check_symmetric("the covariance", matrix) if uploaded is None else uploaded
        )
        count = self.matrix.shape[-1]
        # A plan reads its model again for its error and its bounds, when the caller may have
        # reused the array. A copy of a large matrix would take memory that the solver needs.
        if count <= _CHECKED_ON_HOST and isinstance(self.matrix, np.ndarray):
            self.matrix = self.matrix.copy()
        self.sites = unlocated_sites(count, None if ids is None or is_counting(ids) else ids)
        self.support = np.arange(count)

    @property
    def bytes_on_device(self) -> int:
        """The part of the dense solver's memory that the matrix already holds on a GPU."""
        return _bytes_on_device(self.matrix)

    def unstack(self) -> list[Model]:
        """Return the matrices of a stack as models, which share its memory and its sites."""
        members: list[Model] = []
        for matrix in self.matrix:
            member = Matrix.__new__(Matrix)  # The stack has been checked already.
            member.matrix, member.sites, member.support = matrix, self.sites, self.support
            members.append(member)
        return members

    def _shared_covariance(self, rows: np.ndarray) -> np.ndarray:
        entries = self.matrix[..., rows[:, None], rows[None]]
        return entries if isinstance(entries, np.ndarray) else np.array(entries)

    @property
    def _bytes_per_entry(self) -> int:
        return super()._bytes_per_entry * math.prod(self.matrix.shape[:-2])

    def __repr__(self) -> str:
        return f"Matrix({' x '.join(map(str, self.matrix.shape))})"


def what_fits(room: int) -> str:
    """Say how many sites the dense solver could take in so many bytes, and how to take more."""
    sites = int((max(room, 0) / backend.current().dense_entry_bytes) ** 0.5)
    return (
        f"it would fit {sites:,} sites; for more, give a kernel or readings with positions, and "
        "take the local solver"
    )


def _bytes_on_device(matrix: ArrayLike) -> int:
    """Return the part of the solver's memory that the matrix already holds on the GPU."""
    if backend.current().on_host or not isinstance(matrix, jax.Array) or matrix.dtype != float:
        return 0
    return matrix.nbytes if matrix.devices() == {backend.devices()[0]} else 0


def _upload(matrix: ArrayLike) -> jax.Array | None:
    """Return the matrix in float64 on the GPU, or None if the host must look closer at it."""
    if not (isinstance(matrix, jax.Array) or type(matrix) is np.ndarray):
        return None
    if matrix.dtype not in (np.float32, np.float64):
        return None
    there = jax.device_put(matrix)
    return there.astype(float) if _plainly_symmetric(there) else None


@jit
def _plainly_symmetric(matrix: jax.Array) -> jax.Array:
    slack = ASYMMETRY[matrix.dtype.itemsize] * abs(matrix.diagonal()).max()
    return (abs(matrix - matrix.T) <= slack).all()  # NaN and infinities fail this too.


ModelLike: TypeAlias = Model | ArrayLike


def is_stack(model: Model) -> TypeGuard[Matrix]:
    """Say whether a model is a batch of covariance matrices."""
    return isinstance(model, Matrix) and model.matrix.ndim == 3


def as_model(model: ModelLike) -> Model:
    """Return a model as it is, and anything else as a covariance matrix."""
    return model if isinstance(model, Model) else Matrix(model)


def is_list_of_models(given: object) -> TypeGuard[Sequence[ModelLike]]:
    """Tell a list of models or matrices from one matrix that is written as a list of rows."""
    if not isinstance(given, list | tuple):
        return False
    return not given or any(isinstance(one, Model) or getattr(one, "ndim", 0) > 1 for one in given)


def as_one_model(model: ModelLike, taker: str) -> Model:
    """Return what `as_model` does, but refuse a batch on behalf of the `taker`."""
    one = None if is_list_of_models(model) else as_model(model)
    if one is None or is_stack(one):
        raise InputError(f"{taker} takes one covariance, not a stack or a list of them")
    return one
