"""What the loop asks of a symmetric matrix, which is seldom stored whole."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from ...runtime import backend
from ...runtime.pytree import Pytree

T = TypeVar("T")
Cell = Int[ArrayLike, ""]
Slot = Int[ArrayLike, ""]
Columns = Any  # A pytree of a structure's columns in its own compact form, stacked on axis 0.

_BLOCK = 128  # Slots that a CPU visits at once.


class Part(NamedTuple):
    """A run of `size` cells from `start`, or all of them.

    If it is `rough`, an upper bound on the variance that is left there will do.
    """

    start: int | Array = 0
    size: int | None = None
    rough: bool = False

    def of(self, arrays: T, axis: int = 0) -> T:
        """Return this part of each of some arrays."""
        if (size := self.size) is None:
            return arrays
        return jax.tree.map(
            lambda x: lax.dynamic_slice_in_dim(
                x, self.start, size, axis, allow_negative_indices=False
            ),
            arrays,
        )

    def put(self, array: Array, values: Array) -> Array:
        """Return an array with this part replaced."""
        if self.size is None:
            return values
        return lax.dynamic_update_slice_in_dim(
            array, values, self.start, 0, allow_negative_indices=False
        )


EVERYWHERE = Part()


class Eliminated(NamedTuple):
    """Sensors sit in slots. A free slot has a zero row and column in `whitening`."""

    squares: Float[Array, " nodes"]  # The sum of the Cholesky columns' squares.
    cells: Int[Array, " slots"]
    columns: Columns
    whitening: Float[Array, "slots slots"]  # W, such that W'W is the inverse of M[A,A].
    logdet: Float[Array, ""]  # Of M[A,A].
    used: Int[Array, ""]  # Every slot from here on is free.

    def fold(self, add: Callable[[T, Part], T], total: T) -> T:
        """Visit the slots in blocks, which spares a CPU those that are still free."""
        slots = len(self.whitening)
        if slots < 3 * _BLOCK or slots % _BLOCK or not backend.current().dynamic_loops:
            return add(total, EVERYWHERE)
        blocks = -(-self.used // _BLOCK)
        return lax.fori_loop(
            0, blocks, lambda b, total: add(total, Part(b * _BLOCK, _BLOCK)), total
        )


class Structure(Pytree):
    """A symmetric n x n matrix. The defaults suit one whose columns are kept whole.

    The loop keeps products of two columns at the *nodes*, from which `read` gives them at the
    cells. By default the nodes are the cells.
    """

    rough: ClassVar[bool] = False  # Whether a rough part is much cheaper than an exact one.

    @abstractmethod
    def diagonal(self) -> Float[Array, " n"]:
        """Return the diagonal."""

    @abstractmethod
    def column(self, cell: Cell) -> Columns:
        """Return one column, in the least form from which `mix` and `expand` can rebuild it."""

    def entries(self, columns: Columns, cell: Cell) -> Float[Array, " k"]:
        """Return some columns' entries in one row."""
        return columns[:, cell]

    def mix(self, columns: Columns, weights: Float[Array, " k"]) -> Array:
        """Return the weighted sum of some columns, still compact."""
        return weights @ columns

    def expand(self, mixed: Array) -> Float[Array, " n"]:
        """Return a compact column's entries at every cell."""
        return mixed

    def at_nodes(self, mixed: Array) -> Float[Array, " nodes"]:
        """Return a compact column's entries at the nodes."""
        return self.expand(mixed)

    def read(self, product: Float[Array, " nodes"], part: Part) -> Float[Array, " part"]:
        """Return a product of columns at some cells, from its values at the nodes."""
        return part.of(product)

    def explained(self, state: Eliminated, prior: Array, part: Part) -> Float[Array, " part"]:
        """Return M[y,A] M[A,A]^-1 M[A,y] at the cells y of a part. `prior` is M's diagonal."""
        return self.read(state.squares, part)

    # The next four serve a given set of sensors.

    def block(self, cells: Int[Array, " k"]) -> Float[Array, "k k"]:
        """Return M[A,A]."""
        columns = jax.vmap(self.column)(cells)
        return lax.map(lambda cell: self.entries(columns, cell), cells)

    def combinations(self, columns: Columns, weights: Float[Array, "m k"]) -> Float[Array, "m n"]:
        """Return `weights @ M[A, :]`."""
        return lax.map(lambda row: self.expand(self.mix(columns, row)), weights, batch_size=8)

    def explained_by(
        self, columns: Columns, weights: Float[Array, "m k"], site_weights: Float[Array, " n"]
    ) -> tuple[Float[Array, " n"], Float[Array, " m"]]:
        """Return the squares of `combinations`, summed at each cell and averaged in each row."""
        quadrature = self.quadrature(site_weights)

        def some(total: Array, rows: Array) -> tuple[Array, Array]:
            squares = jax.vmap(lambda row: self.at_nodes(self.mix(columns, row)))(rows) ** 2
            return total + jnp.ones(len(rows)) @ squares, squares @ quadrature

        batch = 8 if len(quadrature) <= 2**20 else 1
        chunks = weights.reshape(-1, batch, weights.shape[1])
        total, means = lax.scan(some, jnp.zeros_like(quadrature), chunks)
        return self.read(total, EVERYWHERE), means.ravel()

    def quadrature(self, site_weights: Float[Array, " n"]) -> Float[Array, " nodes"]:
        """Return weights for the nodes that average any product as these do over the cells."""
        return site_weights

    # Only the variance criterion needs the rest, and all of it is at the nodes.

    def times(
        self, state: Eliminated, weights: Float[Array, " k"], vector: Float[Array, " nodes"]
    ) -> tuple[Float[Array, " nodes"], Float[Array, " k"]]:
        """Return M @ vector, and its entries at the sensors.

        The vector is the quadrature times the sum of the sensors' columns by `weights`.
        """
        raise NotImplementedError

    def row_squares(self, quadrature: Float[Array, " nodes"]) -> Float[Array, " nodes"]:
        """Return the weighted sum of squares of each row."""
        raise NotImplementedError
