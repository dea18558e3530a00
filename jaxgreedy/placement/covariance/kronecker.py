"""The kronecker solver: an RBF kernel on a full grid is a product over the axes.

Each axis is diagonalised on its own, and keeps the eigenvectors that are above rounding. A step is
then one thin matrix product an axis, and memory is O(n + k^2). On a fine grid the product of two
columns is smooth too, so it is kept at a few nodes of each axis, and interpolated from them to
rounding, one slab of cells at a time.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ...runtime.compiled import rounded
from ...runtime.loops import transposed
from ..models.process import GaussianProcess
from ..sites.base import Sites
from ..sites.lookup import ABSENT
from . import axis_spectra
from .covariance import Covariance, Need, shifted
from .elimination import Shifted
from .layout import TILED, Layout
from .structure import Cell, Eliminated, Part, Structure

_LONG_AXIS = 1500  # Cells, above which even one axis repays being read from nodes.
_SLAB = 4096  # The cells of a tile, about.
_SHARED_SIDES = (16, 32, 64, 104, 160, 256)


class Product(Structure):
    """Q diag(values) Q', where Q is the Kronecker product of orthonormal bases.

    A column is kept as one row of each basis.
    """

    bases: tuple[Float[Array, "_m _r"], ...]
    values: Float[Array, "*r"]
    factors: tuple[Float[Array, " _r"], ...] | None  # Set if `values` is their outer product.
    node_bases: tuple[Float[Array, "_nodes _r"], ...]  # Some rows of each basis.
    interpolations: tuple[Float[Array, "_nodes _m"] | None, ...]  # None if all are nodes.

    def diagonal(self) -> Array:
        return _along(self.values, [basis**2 for basis in self.bases]).ravel()

    def column(self, cell: Cell) -> tuple[Array, ...]:
        rows = jnp.unravel_index(cell, tuple(map(len, self.bases)))
        return tuple(basis[i] for basis, i in zip(self.bases, rows, strict=True))

    def entries(self, columns: Sequence[Array], cell: Cell) -> Array:
        rows = zip(columns, self.column(cell), strict=True)
        if self.factors is None:
            return _at([column * row[None] for column, row in rows], self.values)
        along = (c @ (row * f) for (c, row), f in zip(rows, self.factors, strict=True))
        return reduce(jnp.multiply, along)

    def mix(self, columns: Sequence[Array], weights: Array) -> Array:
        core = transposed(_rows_product([weights[:, None], *columns[:-1]])) @ columns[-1]
        return core.reshape(self.values.shape)

    def expand(self, mixed: Array) -> Array:
        return _along(self.values * mixed, self.bases).ravel()

    def at_nodes(self, mixed: Array) -> Array:
        return _along(self.values * mixed, self.node_bases).ravel()

    def read(self, product: Array, part: Part) -> Array:
        grid = self._on_nodes(product)
        first, *rest = (
            None if interpolation is None else interpolation.T
            for interpolation in self.interpolations
        )
        if part.size is None:
            return _along(grid, [first, *rest]).ravel()
        across = math.prod(map(len, self.bases[1:]))
        rows = Part(part.start // across, part.size // across)
        slab = (
            rows.of(grid) if first is None else jnp.tensordot(transposed(rows.of(first).T), grid, 1)
        )
        return _along(slab, [None, *rest]).ravel()

    def quadrature(self, site_weights: Array) -> Array:
        return _along(
            site_weights.reshape(tuple(map(len, self.bases))), self.interpolations
        ).ravel()

    def times(self, state: Eliminated, weights: Array, vector: Array) -> tuple[Array, Array]:
        mixed = _along(self._on_nodes(vector), [basis.T for basis in self.node_bases])
        return self.at_nodes(mixed), _at(state.columns, self.values * mixed)

    def row_squares(self, quadrature: Array) -> Array:
        """The kernel's square is a product over the axes too."""
        assert self.factors is not None
        pairs = zip(self.node_bases, self.factors, strict=True)
        squares = [((basis * values[None]) @ basis.T) ** 2 for basis, values in pairs]
        return _along(self._on_nodes(quadrature), squares).ravel()

    def _on_nodes(self, flat: Array) -> Array:
        return flat.reshape(tuple(map(len, self.node_bases)))


def _along(core: Array, matrices: Sequence[Array | None]) -> Array:
    """Multiply each axis of `core` by its matrix. Last axis first: nothing large is transposed."""
    if matrices[-1] is not None:
        core = core @ matrices[-1].T
    for axis in reversed(range(len(matrices) - 1)):
        if (matrix := matrices[axis]) is not None:
            before, after = core.shape[:axis], core.shape[axis + 1 :]
            core = core.reshape(*before, core.shape[axis], -1)
            core = jnp.broadcast_to(matrix, (*before, *matrix.shape)) @ core
            core = core.reshape(*before, -1, *after)
    return core


def _at(rows: Sequence[Array], core: Array) -> Array:
    """Return what `core` expands to at some cells, given their rows of each basis."""
    *rest, last = rows
    leading = _rows_product([jnp.ones_like(last[:, :1]), *rest])
    return jnp.sum(leading @ core.reshape(-1, last.shape[1]) * last, axis=1)


def _rows_product(matrices: Sequence[Array]) -> Array:
    """Return the Kronecker product of the matrices, row by row."""
    return reduce(lambda a, b: (a[:, :, None] * b[:, None, :]).reshape(len(a), -1), matrices)


class Kronecker(Covariance):
    """An RBF kernel on a full planar grid, plus noise."""

    name = "kronecker"
    structure: Product

    @property
    def shift(self) -> np.ndarray:
        return super().shift if np.ndim(self.model.noise) else np.array([self.model.noise])

    def invert(self) -> Shifted:
        """The inverse is 1 / noise along every dropped eigenvector."""
        values, noise = np.asarray(self.structure.values), np.float64(np.max(self.model.noise))
        with np.errstate(divide="ignore", invalid="ignore"):
            if np.count_nonzero(values) == self.layout.count and not self.layout.tile:
                values, shift = np.where(values > 0, 1 / (values + noise), 0), np.float64(0)
            else:
                values, shift = -values / (noise * (values + noise)), 1 / noise
        inverse = replace(self.structure, values=jax.device_put(values), factors=None)
        return shifted(inverse, np.array([shift]))

    def floor(self) -> np.ndarray:
        values = np.asarray(self.structure.values)
        return known if (known := super().floor()).all() else known + values[values > 0].min()

    def spectrum(self, site_weights: np.ndarray) -> np.ndarray:
        return np.asarray(self.structure.values).ravel() * site_weights.max()


class Cost(NamedTuple):
    """The largest rank of any axis, and the bytes and operations that the solver takes."""

    rank: int
    size: float
    operations: float


def cost(model: GaussianProcess, need: Need) -> Cost:
    """Estimate what the solver takes, without diagonalising anything."""
    shape, ranks = model.sites.shape, [*map(axis_spectra.expected_rank, _scaled_axes(model))]
    size = 40 * sum(m * min(m, 3 * r) for m, r in zip(shape, ranks, strict=True))
    size += 32 * need.sensors * math.prod(ranks[:-1])
    nodes = math.prod(min(m, 1.6 * r) for m, r in zip(shape, ranks, strict=True))
    operations = need.sensors * (need.sensors * math.prod(ranks) / 2 + nodes * max(ranks))
    return Cost(max(ranks), size, operations)


def diagonalise(model: GaussianProcess, need: Need) -> Kronecker:
    """Return the covariance of an RBF kernel on a full planar grid."""
    axes, shape, variance = _scaled_axes(model), model.sites.shape, model.kernel.variance
    sizes, noise = _padded_shape(shape), float(np.min(model.noise)) / variance
    fine = (math.prod(shape) > TILED or max(shape) > _LONG_AXIS) and noise > 0
    least_rank = 64 if len(shape) < 3 and max(sizes) <= 64 else 16
    spectra = {}
    for axis, size in zip(axes, sizes, strict=True):
        if axis.tobytes() not in spectra:  # A square grid has one axis twice.
            spectra[axis.tobytes()] = axis_spectra.diagonalise(axis, size, least_rank, noise, fine)
    values, bases, node_bases, interpolations = zip(
        *(spectra[axis.tobytes()] for axis in axes), strict=True
    )
    factors = (variance * values[0], *values[1:])
    parts = bases, reduce(np.multiply.outer, factors), factors, node_bases, interpolations
    product = Product(*jax.device_put(parts))
    return Kronecker(model, need, _layout(model.sites, product), product)


def _scaled_axes(model: GaussianProcess) -> list[np.ndarray]:
    """Return the grid's axes, measured in the kernel's lengths."""
    grid = model.sites
    lengths = np.broadcast_to(model.kernel.length, len(grid.axes))
    lengths = lengths if grid.order is None else lengths[np.argsort(grid.order)]
    return [(axis - axis[0]) / length for axis, length in zip(grid.axes, lengths, strict=True)]


def _padded_shape(shape: tuple[int, ...]) -> list[int]:
    """Small grids share a few shapes, square where they nearly are. Large ones are padded less."""
    sides = _SHARED_SIDES[1:] if len(shape) < 3 else _SHARED_SIDES
    if max(shape) <= sides[-1]:
        sizes = [next(side for side in sides if m <= side) for m in shape]
        if max(sizes) <= min(64, 2 * min(sizes)):
            sizes = [max(sizes)] * len(sizes)
        if math.prod(sizes) <= TILED:
            return sizes
    return [rounded(m, steps=4) for m in shape]


def _layout(grid: Sites, product: Product) -> Layout:
    """Pad each axis as its basis is padded. A grid that is read from nodes has slabs as tiles."""
    sizes = tuple(map(len, product.bases))
    padding = [(0, size - m) for size, m in zip(sizes, grid.shape, strict=True)]
    rows = np.arange(grid.size, dtype=np.int32).reshape(grid.shape)
    rows = np.pad(rows, padding, constant_values=ABSENT).ravel()
    axes = [np.pad(axis, pad, "edge") for axis, pad in zip(grid.axes, padding, strict=True)]
    coordinates = tuple(np.meshgrid(*axes, indexing="ij", sparse=True))
    if all(interpolation is None for interpolation in product.interpolations):
        return Layout(rows, grid.size, axes=coordinates)
    across = math.prod(sizes[1:])
    thickness = math.gcd(sizes[0], rounded(-(-_SLAB // across)))
    return Layout(rows, grid.size, thickness * across, min(3, sizes[0] // thickness), coordinates)
