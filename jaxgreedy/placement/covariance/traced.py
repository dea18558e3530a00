"""A small dense covariance that is built and inverted inside the kernel that searches it."""

from collections.abc import Callable
from functools import cached_property

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from ...runtime import loops
from ..gaussian.conditioning import observe
from .dense import Stored
from .elimination import Shifted
from .lowrank import LowRank

WITHOUT_LAPACK = 128  # Cells, up to which a call to LAPACK for each block costs more than its work.
_BY_ROWS = 8  # The most rows of a block that is then eliminated row by row.
_BY_LAPACK = 64  # The most rows of a block that LAPACK otherwise takes.
# Of S[y,y] P[y,y]. Products with an inverse lose more digits than LAPACK's solves do, and up to
# here the two agree to about eight.
_WORST_CONDITION = 1e5


class Traced:
    """The pure counterpart of `Dense`, for `jit` and `vmap`.

    Args:
        entries: the matrix without the noise, and 0 in the rows and columns of padding.
        noise: what S has on its diagonal besides, and 1 for padding.
        real: true for the cells that stand for a site.
        noisy: whether every site has noise, so that S is surely positive definite.

    Attributes:
        matrix: S, as the loop sees it.
    """

    def __init__(
        self,
        entries: Float[Array, "n n"],
        noise: Float[Array, " n"],
        real: Bool[Array, " n"],
        noisy: bool,
    ) -> None:
        self.entries, self.noise, self.real, self.noisy = entries, noise, real, noisy
        self.matrix = Shifted(Stored(entries), entries.diagonal() + noise)

    @cached_property
    def precision(self) -> Shifted:
        """P, which is NaN unless S is positive definite."""
        matrix = self.entries + jnp.diag(self.noise)
        if len(matrix) <= WITHOUT_LAPACK:
            factor = _invert_by_halves(matrix, _BY_ROWS, _invert_by_rows)
        else:
            factor = _invert_by_halves(matrix, _BY_LAPACK, _invert_by_lapack)
        return Shifted(LowRank(factor, 1.0), jnp.ones(len(factor)) @ factor**2)

    @property
    def least_variance(self) -> Float[Array, ""]:
        """The least noise, or failing that the least variance of a site given all the others."""
        variances = self.noise if self.noisy else 1 / self.precision.diagonal
        return variances.min(where=self.real, initial=jnp.inf)

    def is_well_conditioned(self) -> Bool[Array, ""]:
        """Tell whether S is positive definite, and so far from singular that P can be trusted."""
        condition = self.matrix.diagonal * self.precision.diagonal
        return ((condition > 0.5) & (condition < _WORST_CONDITION)).all()


def _invert_by_halves(
    matrix: Float[Array, "n n"], leaf: int, invert_leaf: Callable[[Array], Array]
) -> Float[Array, "n n"]:
    """Return the inverse of the lower Cholesky factor, with nearly all the work in products."""
    if len(matrix) <= leaf:
        return invert_leaf(matrix)
    half = len(matrix) // 2
    first = _invert_by_halves(matrix[:half, :half], leaf, invert_leaf)
    whitened = first @ matrix[:half, half:]
    below = loops.transposed(whitened)
    second = _invert_by_halves(matrix[half:, half:] - below @ whitened, leaf, invert_leaf)
    return jnp.block([[first, jnp.zeros_like(whitened)], [-(second @ (below @ first)), second]])


def _invert_by_lapack(matrix: Float[Array, "n n"]) -> Float[Array, "n n"]:
    return observe(matrix).whitening()


def _invert_by_rows(matrix: Float[Array, "n n"]) -> Float[Array, "n n"]:
    """Gaussian elimination turns [S, I] into [L', L^-1], for S = L L'."""
    n = len(matrix)
    numbers = jnp.arange(n)[:, None]

    def eliminate(number: Array, rows: Array) -> Array:
        row = rows[number] * lax.rsqrt(rows[number, number])
        reduced = rows - jnp.where(numbers > number, row[:n, None], 0) * row[None]
        return jnp.where(numbers == number, row[None], reduced)

    return lax.fori_loop(0, n, eliminate, jnp.hstack([matrix, jnp.eye(n)]))[:, n:]
