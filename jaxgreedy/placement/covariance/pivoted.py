"""A smooth kernel's thin factor, exact to rounding, by pivoted Cholesky in blocks."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int
from scipy.linalg import lapack

from ...progress import progress
from ...runtime import backend, memory
from ...runtime.compiled import jit, padded_rank
from ...runtime.loops import sum_of_squares
from ..gaussian.kernels import Kernel
from . import lowrank
from .layout import Layout, listed

BLOCK = 64  # The rows that a round adds.
_SHORTLIST = 4 * BLOCK
_ROUNDING = 2e-14  # The share of a variance that may be left over: about 100 of float64's ulps.
_LEAST_PIVOT = 1e-4  # Of the largest variance left. A smaller one amplifies rounding elsewhere.

_kernel_matrix, _kernel_diagonal = jit(Kernel.matrix), jit(Kernel.diagonal)


def thin_factor(
    kernel: Kernel, points: np.ndarray, layout: Layout, most: int
) -> Float[Array, "r n"] | None:
    """Return F such that F'F is the kernel's matrix, or None if that takes over `most` rows."""
    n, random = points.shape[1], np.random.default_rng(0)
    with progress("finding the kernel's rank", None, slow=n > 100_000):
        if n > 16 * most:  # A sample shows at little cost whether the rank is too high.
            sample = points[:, random.choice(n, 3 * most, replace=False)]
            if thin_factor(kernel, sample, listed(np.arange(3 * most), 3 * most), most) is None:
                return None
        return _pivoted_cholesky(kernel, points, layout, most, random)


def _pivoted_cholesky(
    kernel: Kernel, points: np.ndarray, layout: Layout, most: int, random: np.random.Generator
) -> Float[Array, "r n"] | None:
    """Add blocks of rows until the variance left at every site is rounding.

    Each round draws a shortlist of sites in proportion to the variance they have left, lets LAPACK
    pivot among those, and computes the winners' rows as matrix products.
    """
    n, points, real = layout.count, layout.to_cells(points), layout.to_cells(1.0)
    on_device = jax.device_put(points)
    left = np.asarray(_kernel_diagonal(kernel, on_device)) * real
    rounding = _ROUNDING * left.max()
    blocks: list[Array] = []
    counts: list[int] = []
    while left.max() > rounding:
        if sum(counts) >= most:
            return None
        job = f"the lowrank solver on {n:,} sites, at a rank over {sum(counts):,},"
        size = (lowrank.ENTRY_BYTES - 8) * n * (sum(counts) + BLOCK)
        memory.require(size, job, "take the local solver", backend.free_memory())

        odds = left / random.exponential(size=len(left))
        odds[left.argmax()] = np.inf
        shortlist = np.argpartition(-odds, _SHORTLIST - 1)[:_SHORTLIST]
        earlier = [np.asarray(_take(block, shortlist)) for block in blocks]
        residual = np.asarray(_kernel_matrix(kernel, points[:, shortlist], points[:, shortlist]))
        residual = residual * np.outer(real[shortlist], real[shortlist])
        residual = residual - sum(part.T @ part for part in earlier)
        count, winners, whitening = _pivot(residual, max(_LEAST_PIVOT * left.max(), rounding / 4))
        if not count:  # What is left is rounding.
            break

        rows = _kernel_matrix(kernel, points[:, shortlist[winners]], on_device)
        for part, block in zip(earlier, blocks, strict=True):
            rows = _subtract(rows, part[:, winners].T, block)
        rows, explained = _normalise(whitening, rows, real)
        left = left - np.asarray(explained)
        blocks.append(rows)
        counts.append(count)
    factor = jnp.zeros((padded_rank(sum(counts), n), len(left)))
    for start in np.cumsum([0, *counts[:-1]]):
        factor = _append(factor, blocks.pop(0), start)
    return factor


def _pivot(residual: np.ndarray, least: float) -> tuple[int, np.ndarray, np.ndarray]:
    """Return how many pivots pass `least`, their sites, and their factor's inverse, all padded."""
    triangle, order, rank, _ = lapack.dpstrf(residual, tol=least, lower=True)
    count, whitening = min(rank, BLOCK), np.zeros((BLOCK, BLOCK))
    if count:
        whitening[:count, :count] = lapack.dtrtri(np.tril(triangle[:count, :count]), lower=True)[0]
    return count, np.resize(order - 1, BLOCK), whitening


@jit
def _take(block: Float[Array, "b n"], sites: Int[Array, " m"]) -> Float[Array, "b m"]:
    return block[:, sites]


@jit(donate_argnums=0)
def _subtract(rows: Array, weights: Array, block: Array) -> Array:
    return rows - weights @ block


@jit
def _normalise(whitening: Array, rows: Array, real: Array) -> tuple[Array, Array]:
    rows = whitening @ rows * real[None]
    return rows, sum_of_squares(rows)


@jit(donate_argnums=0)
def _append(factor: Array, rows: Array, start: Int[ArrayLike, ""]) -> Array:
    return factor.at[start + jnp.arange(len(rows))].set(rows, mode="drop")
