"""A model that is nothing but a covariance matrix."""

from typing import Any, TypeAlias, TypeGuard

import jax
import numpy as np
from numpy.typing import ArrayLike

from ... import memory, runtime
from ...compiled import jit
from ...errors import ASYMMETRY, symmetric
from ...labelled import align_square, is_counting
from ..covariance import dense
from ..covariance.covariance import Need, Offer
from ..covariance.layout import Layout
from .model import Model
from .sites import unplaced


class Matrix(Model):
    """A covariance matrix of noisy readings, or a stack of them."""

    @runtime.precise  # Outside 64-bit mode, the upload would round the matrix to float32.
    def __init__(self, matrix: Any) -> None:
        shape: Any = getattr(matrix, "shape", ())
        if len(shape) == 2 and shape[0] > dense.SMALL:
            room = memory.on_device() + _bytes_on_device(matrix)
            job = f"the dense solver on {shape[0]:,} sites"
            memory.require(dense.entry_bytes() * shape[0] ** 2, job, dense.what_fits(room), room)
        matrix, ids = align_square("the covariance", matrix)
        large = len(shape) == 2 and shape[0] == shape[1] > dense.QUICK and not runtime.on_cpu()
        self.matrix: Any = _on_device(matrix) if large else None
        if self.matrix is None:
            self.matrix = symmetric("the covariance", matrix)
        count = self.matrix.shape[-1]
        self.sites = unplaced(count, None if ids is None or is_counting(ids) else ids)
        self.support = np.arange(count)

    def offers(self, need: Need) -> list[Offer]:
        def entries(layout: Layout) -> jax.Array:
            if isinstance(self.matrix, jax.Array):
                return self.matrix
            return jax.device_put(dense.zero_padded(self.matrix, len(layout.places)))

        offer = dense.offer(self, need, entries, quick=True)
        return [offer._replace(size=offer.size - _bytes_on_device(self.matrix))]

    def __repr__(self) -> str:
        return f"Matrix({' x '.join(map(str, self.matrix.shape))})"


def _bytes_on_device(matrix: Any) -> int:
    """Return the part of the solver's memory that the matrix already holds on the GPU."""
    uploaded = isinstance(matrix, jax.Array) and matrix.devices() == {runtime.devices()[0]}
    return matrix.nbytes if uploaded and matrix.dtype == float and not runtime.on_cpu() else 0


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
