"""A model that is nothing but a covariance matrix."""

from typing import Any, TypeAlias, TypeGuard

import jax
import numpy as np
from numpy.typing import ArrayLike

from ...checks import ASYMMETRY, check_symmetric
from ...labelled import align_square, is_counting
from ...runtime import backend, memory
from ...runtime.compiled import jit
from ...runtime.precision import with_x64
from ..sites.sites import unplaced
from .model import Model

_ALWAYS_FITS = 1500  # Sites, up to which a matrix takes too little memory to ask about.
_CHECKED_ON_HOST = 4096  # Sites, up to which the solver pads a matrix, and so copies it anyway.


class Matrix(Model):
    """A covariance matrix of noisy readings, or a stack of them."""

    @with_x64  # Outside 64-bit mode, the upload would round the matrix to float32.
    def __init__(self, matrix: Any) -> None:
        shape: Any = getattr(matrix, "shape", ())
        if len(shape) == 2 and shape[0] > _ALWAYS_FITS:
            room = backend.free_memory() + _bytes_on_device(matrix)
            job = f"the dense solver on {shape[0]:,} sites"
            size = backend.current().dense_entry_bytes * shape[0] ** 2
            memory.require(size, job, what_fits(room), room)
        matrix, ids = align_square("the covariance", matrix)
        large = (
            len(shape) == 2
            and shape[0] == shape[1] > _CHECKED_ON_HOST
            and not backend.current().on_host
        )
        self.matrix: Any = _on_device(matrix) if large else None
        if self.matrix is None:
            self.matrix = check_symmetric("the covariance", matrix)
        count = self.matrix.shape[-1]
        self.sites = unplaced(count, None if ids is None or is_counting(ids) else ids)
        self.support = np.arange(count)

    @property
    def bytes_on_device(self) -> int:
        """The part of the dense solver's memory that the matrix already holds on a GPU."""
        return _bytes_on_device(self.matrix)

    def __repr__(self) -> str:
        return f"Matrix({' x '.join(map(str, self.matrix.shape))})"


def what_fits(room: int) -> str:
    """Say how many sites the dense solver could take in so many bytes, and how to take more."""
    sites = int((max(room, 0) / backend.current().dense_entry_bytes) ** 0.5)
    return (
        f"it would fit {sites:,} sites; for more, give a kernel or readings with positions, and "
        "take the local solver"
    )


def _bytes_on_device(matrix: Any) -> int:
    """Return the part of the solver's memory that the matrix already holds on the GPU."""
    uploaded = isinstance(matrix, jax.Array) and matrix.devices() == {backend.devices()[0]}
    return (
        matrix.nbytes if uploaded and matrix.dtype == float and not backend.current().on_host else 0
    )


def _on_device(matrix: Any) -> jax.Array | None:
    """The matrix in float64 on the GPU, or None if the host must look closer."""
    plain = isinstance(matrix, jax.Array) or type(matrix) is np.ndarray
    if not plain or matrix.dtype not in (np.float32, np.float64):
        return None
    there = jax.device_put(matrix)
    return there.astype(float) if _plainly_symmetric(there) else None


@jit
def _plainly_symmetric(matrix: jax.Array) -> jax.Array:
    slack = ASYMMETRY[matrix.dtype.itemsize] * abs(matrix.diagonal()).max()
    return (abs(matrix - matrix.T) <= slack).all()  # false too for NaN and infinities


ModelLike: TypeAlias = Model | ArrayLike


def is_stack(model: Model) -> TypeGuard[Matrix]:
    return isinstance(model, Matrix) and model.matrix.ndim == 3


def as_model(model: ModelLike) -> Model:
    return model if isinstance(model, Model) else Matrix(model)
