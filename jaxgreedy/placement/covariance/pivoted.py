"""A smooth kernel's thin factor, exact to rounding, by pivoted Cholesky in blocks."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from scipy.linalg import lapack

from ..models.kernels import Kernel
from .lowrank import column_squares

ROUNDING = 2e-14  # the share of a site's variance that may be left over
_BLOCK = 64
_SHORTLIST = 4 * _BLOCK


def pivoted_cholesky(kernel: Kernel, points: np.ndarray, limit: int) -> Float[Array, "r n"] | None:
    """F such that F'F is the kernel's matrix, or None if that takes more than `limit` rows.

    Each round draws a shortlist of sites in proportion to the variance they have left, lets LAPACK
    pivot among those, and computes the winners' rows as matrix products.
    """
    random = np.random.default_rng(0)
    n = points.shape[1]
    if n > 16 * limit:  # a sample shows at little cost that the rank is too high
        sample = points[:, random.choice(n, 3 * limit, replace=False)]
        if pivoted_cholesky(kernel, sample, limit) is None:
            return None

    on_device = jnp.asarray(points)
    left = np.full(n, kernel.variance)
    blocks: list[Array] = []
    counts: list[int] = []
    while left.max() > ROUNDING * kernel.variance:
        if sum(counts) >= limit:
            return None
        odds = left / random.exponential(size=n)
        odds[left.argmax()] = np.inf
        shortlist = np.argpartition(-odds, min(_SHORTLIST, n) - 1)[:_SHORTLIST]
        seen = [np.asarray(_take(block, shortlist)) for block in blocks]
        residual = np.asarray(_matrix(kernel, points[:, shortlist], points[:, shortlist]))
        residual = residual - sum(part.T @ part for part in seen)
        # A pivot far below the largest variance left would amplify rounding at the other sites.
        floor = max(1e-4 * left.max(), ROUNDING * kernel.variance / 4)
        triangle, order, rank, _ = lapack.dpstrf(residual, tol=floor, lower=True)
        count, best = min(rank, _BLOCK), np.resize(order - 1, _BLOCK)
        if not count:  # what is left is rounding
            break
        inverse = np.zeros((_BLOCK, _BLOCK))
        inverse[:count, :count] = lapack.dtrtri(np.tril(triangle[:count, :count]), lower=True)[0]

        rows = _matrix(kernel, points[:, shortlist[best]], on_device)
        for part, block in zip(seen, blocks, strict=True):
            rows = _subtract(rows, part[:, best].T, block)
        rows, explained = _normalise(inverse, rows)
        left = left - np.asarray(explained)
        blocks.append(rows)
        counts.append(count)
    return _join(blocks, tuple(counts))


_matrix = jax.jit(Kernel.matrix)


@jax.jit
def _take(block: Float[Array, "b n"], sites: Int[Array, " m"]) -> Float[Array, "b m"]:
    return block[:, sites]


@jax.jit(donate_argnums=0)
def _subtract(rows: Array, weights: Array, block: Array) -> Array:
    return rows - weights @ block


@jax.jit
def _normalise(inverse: Array, rows: Array) -> tuple[Array, Array]:
    rows = inverse @ rows
    return rows, column_squares(rows)


@jax.jit(static_argnums=1)
def _join(blocks: list[Array], counts: tuple[int, ...]) -> Array:
    return jnp.concatenate([block[:count] for block, count in zip(blocks, counts, strict=True)])
