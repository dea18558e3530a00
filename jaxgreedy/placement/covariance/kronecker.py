"""An RBF kernel on a full grid: a product over the axes, so each is diagonalised on its own.

An axis keeps the eigenvectors that are above rounding. A step is then one thin matrix product an
axis, and memory is O(n + k^2). On a fine grid the product of two columns is smooth too, so it is
kept at a few nodes of each axis and read from them to rounding, one slab of rows at a time.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from ...runtime.compiled import rounded
from ..gaussian.kernels import Kernel
from ..models.model import Model
from ..sites.lookup import ABSENT
from ..sites.sites import Grid
from . import axes
from .covariance import Covariance, Need, Offer, shifted
from .dense import SMALL
from .elimination import Shifted
from .layout import TILED, Layout
from .structure import Cell, Eliminated, Part, Structure

_MAX_RANK = 4096
_WORK = 3e11  # the most operations that `auto` spends
_SLAB = 4096  # cells
_SIDES = (16, 32, 64, 104, 160, 256)  # that small grids share


class Product(Structure):
    """Q diag(values) Q', where Q is the Kronecker product of orthonormal bases.

    A column is kept as one row of each basis.
    """

    bases: tuple[Float[Array, "_m _r"], ...]
    values: Float[Array, "*r"]
    factors: tuple[Float[Array, " _r"], ...] | None  # if `values` is their outer product
    node_bases: tuple[Float[Array, "_nodes _r"], ...]  # some rows of each basis
    spreads: tuple[Float[Array, "_nodes _m"] | None, ...]  # None where every row is a node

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
        core = _turned(_rows_product([weights[:, None], *columns[:-1]])) @ columns[-1]
        return core.reshape(self.values.shape)

    def expand(self, mixed: Array) -> Array:
        return _along(self.values * mixed, self.bases).ravel()

    def at_nodes(self, mixed: Array) -> Array:
        return _along(self.values * mixed, self.node_bases).ravel()

    def read(self, product: Array, part: Part) -> Array:
        grid = self._on_nodes(product)
        first, *rest = (None if spread is None else spread.T for spread in self.spreads)
        if part.size is None:
            return _along(grid, [first, *rest]).ravel()
        across = math.prod(map(len, self.bases[1:]))
        rows = Part(part.start // across, part.size // across)
        slab = rows.of(grid) if first is None else jnp.tensordot(_turned(rows.of(first).T), grid, 1)
        return _along(slab, [None, *rest]).ravel()

    def quadrature(self, share: Array) -> Array:
        return _along(share.reshape(tuple(map(len, self.bases))), self.spreads).ravel()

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


def _turned(matrix: Array) -> Array:
    """The transpose, written out: XLA's quick product on a CPU takes no other left side."""
    return lax.optimization_barrier(matrix.T)


def _at(rows: Sequence[Array], core: Array) -> Array:
    """What `core` expands to at some cells, given their rows of each basis."""
    *rest, last = rows
    leading = _rows_product([jnp.ones_like(last[:, :1]), *rest])
    return jnp.sum(leading @ core.reshape(-1, last.shape[1]) * last, axis=1)


def _rows_product(matrices: Sequence[Array]) -> Array:
    """The Kronecker product of the matrices, row by row."""
    return reduce(lambda a, b: (a[:, :, None] * b[:, None, :]).reshape(len(a), -1), matrices)


class Kronecker(Covariance):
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

    def spectrum(self, share: np.ndarray) -> np.ndarray:
        return np.asarray(self.structure.values).ravel() * share.max()


def offers(model: Model, kernel: Kernel, need: Need) -> list[Offer]:
    grid, noise = model.sites, model.noise
    whole = len(model.support) == grid.size and grid.lon_lat is None
    if not (isinstance(grid, Grid) and whole and kernel.squared_exponential):
        return []
    if need.inverse and np.ptp(noise):
        return []
    lengths = np.broadcast_to(kernel.length, len(grid.axes))
    lengths = lengths if grid.order is None else lengths[np.argsort(grid.order)]
    scaled = [(axis - axis[0]) / length for axis, length in zip(grid.axes, lengths, strict=True)]
    ranks = [axes.rank(axis) for axis in scaled]
    size = 40 * sum(m * min(m, 3 * r) for m, r in zip(grid.shape, ranks, strict=True))
    size += 32 * need.sensors * math.prod(ranks[:-1])
    long_line = max(grid.shape) == grid.size > SMALL  # one axis gains nothing over `lowrank`
    nodes = math.prod(min(m, 1.6 * r) for m, r in zip(grid.shape, ranks, strict=True))
    work = need.sensors * (need.sensors * math.prod(ranks) / 2 + nodes * max(ranks))
    slow = work > _WORK and need.use != "products" and np.all(noise)  # short lengths suit `local`
    quick = max(ranks) <= _MAX_RANK and size < 4e9 and not (long_line or slow)

    def build() -> Kronecker:
        product = _diagonalise(scaled, kernel.variance, float(np.min(noise)))
        return Kronecker(model, need, _layout(grid, product), product)

    return [Offer("kronecker", quick, size, lambda _: "take the local solver", build)]


def _diagonalise(scaled: Sequence[np.ndarray], variance: float, noise: float) -> Product:
    """Of axes measured in the kernel's lengths."""
    shape = [len(axis) for axis in scaled]
    sizes = [next((side for side in _SIDES[len(shape) < 3 :] if m <= side), 2**17) for m in shape]
    if max(sizes) <= min(64, 2 * min(sizes)):
        sizes = [max(sizes)] * len(sizes)
    if math.prod(sizes) > TILED:
        sizes = [rounded(m, steps=4) for m in shape]
    fine = (math.prod(shape) > TILED or max(shape) > SMALL) and noise > 0
    least = 64 if len(shape) < 3 and max(sizes) <= 64 else 16  # eigenvectors
    known = {axis.tobytes(): (axis, size) for axis, size in zip(scaled, sizes, strict=True)}
    solved = {
        name: axes.solve(*axis, least, noise / variance, fine) for name, axis in known.items()
    }
    values, bases, *rest = zip(*(solved[axis.tobytes()] for axis in scaled), strict=True)
    factors = (variance * values[0], *values[1:])
    return Product(*jax.device_put((bases, reduce(np.multiply.outer, factors), factors, *rest)))


def _layout(grid: Grid, product: Product) -> Layout:
    sizes = tuple(map(len, product.bases))
    more = [(0, size - m) for size, m in zip(sizes, grid.shape, strict=True)]
    places = np.arange(grid.size, dtype=np.int32).reshape(grid.shape)
    places = np.pad(places, more, constant_values=ABSENT).ravel()
    longer = [np.pad(axis, pad, "edge") for axis, pad in zip(grid.axes, more, strict=True)]
    coordinates = tuple(np.meshgrid(*longer, indexing="ij", sparse=True))
    if all(spread is None for spread in product.spreads):
        return Layout(places, grid.size, axes=coordinates)
    across = math.prod(sizes[1:])
    rows = math.gcd(sizes[0], rounded(-(-_SLAB // across)))
    return Layout(places, grid.size, rows * across, min(3, sizes[0] // rows), coordinates)
