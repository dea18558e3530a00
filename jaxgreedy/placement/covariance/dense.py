"""Any matrix that fits: a Cholesky factor and that triangle's inverse, 2n^3/3 operations in all."""

from collections.abc import Callable, Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float
from scipy.linalg import eigvalsh, lapack

from ...progress import progress
from ...runtime import backend
from ...runtime.compiled import jit
from ..gaussian.kernels import Pairwise
from ..models.matrix import what_fits
from ..models.model import Model
from .covariance import Covariance, Need, Offer, shifted
from .elimination import Shifted
from .layout import Layout, listed, padded
from .lowrank import LowRank
from .structure import Cell, Eliminated, Structure

QUICK = 4096  # sites, which take about a second
SMALL = 1500  # up to this many sites, `dense` is done before another solver has compiled


class Stored(Structure):
    matrix: Float[Array, "n n"]

    def diagonal(self) -> Array:
        return self.matrix.diagonal()

    def column(self, cell: Cell) -> Array:
        return self.matrix[cell]

    def times(self, state: Eliminated, weights: Array, vector: Array) -> tuple[Array, Array]:
        product = self.matrix @ vector
        return product, product[state.cells]

    def row_squares(self, quadrature: Array) -> Array:
        return self.matrix**2 @ quadrature


class Dense(Covariance):
    name = "dense"
    structure: Stored

    def invert(self) -> Shifted:
        """It is NaN unless S is positive definite."""
        n, matrix = self.layout.count, self.structure.matrix
        # A column of root.T @ root costs one pass over memory, and the whole product about n / 30.
        whole = n <= SMALL or n < 30 * self.need.sensors
        with progress(f"factorising {n:,} sites", None, slow=n > 5000):
            if backend.current().on_host:
                found = jax.device_put(_on_lapack(np.asarray(matrix), self.shift[:n], whole))
            else:
                found = inverse_root(matrix, self.shift)
                found = gram(found) if whole else found
        return shifted(Stored(found) if whole else LowRank(found, 1.0), np.zeros(1))

    def floor(self) -> np.ndarray:
        """A bare matrix does not say how much of it is noise, so this is its least eigenvalue."""
        if (known := super().floor()).all():
            return known
        n = self.layout.count
        matrix = np.asarray(self.structure.matrix)[:n, :n] + np.diag(known)
        return np.full(n, eigvalsh(matrix, subset_by_index=(0, 0))[0] * (1 - 1e-9))

    def spectrum(self, share: np.ndarray) -> np.ndarray | None:
        n, root = self.layout.count, np.sqrt(share)
        if n > 2500:
            return None
        return np.linalg.eigvalsh(np.asarray(self.structure.matrix)[:n, :n] * np.outer(root, root))


def offer(model: Model, need: Need, entries: Callable[[Layout], Array], quick: bool) -> Offer:
    """`entries` gives the matrix on a layout's cells."""
    n = len(model.support)
    cells = padded(n) if n <= QUICK else n

    def build() -> Dense:
        layout = listed(np.arange(n), n, cells)
        return Dense(model, need, layout, Stored(entries(layout)))

    return Offer("dense", quick, entry_bytes() * cells**2 + 16 * n * need.sensors, what_fits, build)


def for_lack_of_noise(whole: Offer, model: Model) -> Offer:
    """Return the dense offer of a model whose noise rules out the other solvers, and say so."""
    noise = np.broadcast_to(model.noise, len(model.support))
    remedy = (
        f"the noise at site {model.sites.name(model.support[noise.argmin()])} is {noise.min():g}, "
        "which is too little for any other solver; give every site some noise"
    )
    return whole._replace(remedy=lambda _: remedy)


def or_else(
    nearby: list[Offer],
    model: Model,
    need: Need,
    kernel: Pairwise,
    points: Callable[[], np.ndarray],
    thin: Sequence[Offer] = (),
) -> list[Offer]:
    """A kernel's offers in order: `dense` while it is quick, and then those that are `nearby`."""
    n = len(model.support)
    quick = n <= QUICK or not nearby
    whole = offer(model, need, lambda layout: of_kernel(kernel, points(), layout), quick)
    if not nearby:
        whole = for_lack_of_noise(whole, model)
    if need.use == "columns" and n > SMALL:
        return [*nearby, *thin, whole]
    return [*thin, whole, *nearby]


def of_kernel(kernel: Pairwise, points: np.ndarray, layout: Layout) -> Array:
    return _entries(kernel, layout.lay(points), layout.places >= 0)


@jit
def _entries(kernel: Pairwise, points: Float[Array, "d n"], real: Bool[Array, " n"]) -> Array:
    return jnp.where(real[:, None] & real[None], kernel.matrix(points, points), 0)


def entry_bytes() -> int:
    """For each entry: the matrix, its factor or that factor's inverse, and scratch."""
    return backend.current().dense_entry_bytes


def zero_padded(matrix: np.ndarray, size: int) -> np.ndarray:
    if len(matrix) == size:
        return matrix
    larger = backend.aligned((size, size))
    larger[: len(matrix), : len(matrix)] = matrix
    return larger


@jit
def gram(factor: Float[Array, "r n"]) -> Float[Array, "n n"]:
    return factor.T @ factor


@jit
def inverse_root(matrix: Float[Array, "n n"], shift: Float[Array, "#n"]) -> Float[Array, "n n"]:
    """The inverse of the lower Cholesky factor of `matrix + diag(shift)`."""
    whole = jnp.where(jnp.eye(len(matrix), dtype=bool), matrix + shift[None], matrix)
    return _inverted(lax.linalg.cholesky(whole.T, symmetrize_input=False))


def _inverted(lower: Float[Array, "n n"]) -> Float[Array, "n n"]:
    """By halves. To solve for a whole identity would be three times the work."""
    n, solve = len(lower), partial(lax.linalg.triangular_solve, lower=True)
    if n <= SMALL:
        return solve(lower, jnp.eye(n), left_side=True)
    half = n // 2
    a, b, c = lower[:half, :half], lower[half:, :half], lower[half:, half:]
    corner = solve(c, solve(a, -b), left_side=True)
    return jnp.block([[_inverted(a), jnp.zeros_like(b.T)], [corner, _inverted(c)]])


def _on_lapack(matrix: np.ndarray, shift: np.ndarray, whole: bool) -> np.ndarray:
    """The same, or the whole inverse, in place and without the padding.

    JAX lacks `trtri`, which halves the time on 9000 sites.
    """
    n = len(shift)
    root = backend.aligned((n, n))
    root[:] = matrix[:n, :n]
    root.flat[:: n + 1] += shift
    invert = lapack.dpotri if whole else lapack.dtrtri
    if lapack.dpotrf(root.T, overwrite_a=True)[1] or invert(root.T, overwrite_c=True)[1]:
        root[:] = np.nan
    if whole:
        root += np.tril(root, -1).T
    return zero_padded(root, len(matrix))
