"""A smooth kernel's thin factor, exact to rounding, by pivoted Cholesky in blocks."""

from collections.abc import Callable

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
from ..models.model import Model
from . import lowrank
from .covariance import Need, Offer
from .dense import SMALL
from .layout import Layout, listed

ROUNDING = 2e-14  # the share of a site's variance that may be left over
_BLOCK = 64
_SHORTLIST = 4 * _BLOCK
_MAX_RANK = 4096
_WORK, _BYTES = 4e10, 4e9  # the most that `auto` spends: n r^2 operations, and memory


def offer(model: Model, need: Need, kernel: Kernel, points: Callable[[], np.ndarray]) -> Offer:
    """The rank shows only as the factor grows, so the search for it stops where `local` wins."""
    n = len(model.support)
    limit = min(n, _MAX_RANK)
    if not need.named:
        limit = int(min(limit, n / 4, (_WORK / n) ** 0.5, _BYTES / lowrank.BYTES / n))

    def factor(layout: Layout) -> Array | None:
        with progress("finding the kernel's rank", None, slow=n > 100_000):
            return pivoted_cholesky(kernel, points(), layout, limit)

    quick = kernel.squared_exponential and n > SMALL and limit >= _BLOCK
    return lowrank.offer(model, need, _BLOCK, factor, quick)


def pivoted_cholesky(
    kernel: Kernel, points: np.ndarray, layout: Layout, limit: int
) -> Float[Array, "r n"] | None:
    """F such that F'F is the kernel's matrix, or None if that takes more than `limit` rows.

    Each round draws a shortlist of sites in proportion to the variance they have left, lets LAPACK
    pivot among those, and computes the winners' rows as matrix products.
    """
    random = np.random.default_rng(0)
    n = points.shape[1]
    if n > 16 * limit:  # a sample shows at little cost that the rank is too high
        sample = points[:, random.choice(n, 3 * limit, replace=False)]
        if pivoted_cholesky(kernel, sample, listed(np.arange(3 * limit), 3 * limit), limit) is None:
            return None

    points, real = layout.lay(points), layout.lay(1.0)
    on_device = jax.device_put(points)
    left = np.asarray(_diagonal(kernel, on_device)) * real
    rounding = ROUNDING * left.max()
    blocks: list[Array] = []
    counts: list[int] = []
    while left.max() > rounding:
        if sum(counts) >= limit:
            return None
        job = f"the lowrank solver on {n:,} sites, at a rank over {sum(counts):,},"
        size = (lowrank.BYTES - 8) * n * (sum(counts) + _BLOCK)
        memory.require(size, job, "take the local solver", backend.free_memory())
        odds = left / random.exponential(size=len(left))
        odds[left.argmax()] = np.inf
        shortlist = np.argpartition(-odds, _SHORTLIST - 1)[:_SHORTLIST]
        seen = [np.asarray(_take(block, shortlist)) for block in blocks]
        residual = np.asarray(_matrix(kernel, points[:, shortlist], points[:, shortlist]))
        residual = residual * np.outer(real[shortlist], real[shortlist])
        residual = residual - sum(part.T @ part for part in seen)
        # A pivot far below the largest variance left would amplify rounding at the other sites.
        floor = max(1e-4 * left.max(), rounding / 4)
        triangle, order, rank, _ = lapack.dpstrf(residual, tol=floor, lower=True)
        count, best = min(rank, _BLOCK), np.resize(order - 1, _BLOCK)
        if not count:  # what is left is rounding
            break
        inverse = np.zeros((_BLOCK, _BLOCK))
        inverse[:count, :count] = lapack.dtrtri(np.tril(triangle[:count, :count]), lower=True)[0]

        rows = _matrix(kernel, points[:, shortlist[best]], on_device)
        for part, block in zip(seen, blocks, strict=True):
            rows = _subtract(rows, part[:, best].T, block)
        rows, explained = _normalise(inverse, rows, real)
        left = left - np.asarray(explained)
        blocks.append(rows)
        counts.append(count)
    factor = jnp.zeros((padded_rank(sum(counts), n), len(left)))
    for start in np.cumsum([0, *counts[:-1]]):
        factor = _append(factor, blocks.pop(0), start)
    return factor


_matrix, _diagonal = jit(Kernel.matrix), jit(Kernel.diagonal)


@jit
def _take(block: Float[Array, "b n"], sites: Int[Array, " m"]) -> Float[Array, "b m"]:
    return block[:, sites]


@jit(donate_argnums=0)
def _subtract(rows: Array, weights: Array, block: Array) -> Array:
    return rows - weights @ block


@jit
def _normalise(inverse: Array, rows: Array, real: Array) -> tuple[Array, Array]:
    rows = inverse @ rows * real[None]
    return rows, sum_of_squares(rows)


@jit(donate_argnums=0)
def _append(factor: Array, rows: Array, start: Int[ArrayLike, ""]) -> Array:
    return factor.at[start + jnp.arange(len(rows))].set(rows, mode="drop")
