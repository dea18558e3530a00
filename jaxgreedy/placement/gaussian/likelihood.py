"""The Gaussian likelihood, written once.

Whitening turns readings into independent innovations, so their negative log likelihood is a sum of
one `surprisal` for each. `negative_log_likelihood` is that sum, and `record_loss` applies it to a
record with gaps. All three are pure, and pass through `jit`, `grad` and `vmap`. A covariance that
is not positive definite gives NaN. Gradients hold for changes that keep a covariance symmetric.

No LAPACK call here is on a batch, so none needs `runtime.threads.one_at_a_time`.

References:
    C. E. Rasmussen and C. K. I. Williams. Gaussian Processes for Machine Learning, 2006,
    section 5.4.1.
    I. Murray. Differentiation of the Cholesky decomposition, 2016. arXiv:1602.07527.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from ...runtime import loops
from .conditioning import observe

_LOG_2PI = math.log(2 * math.pi)


def surprisal(squares: Array, log_variance: Array, count: Array) -> Array:
    """Return the negative log density of independent normal values with one variance and mean 0.

    Args:
        squares: the sum of their squares, divided by the variance.
        log_variance: the logarithm of the variance.
        count: how many they are.
    """
    return (squares + count * (log_variance + _LOG_2PI)) / 2


def negative_log_likelihood(
    covariance: Float[Array, "k k"],
    readings: Float[Array, "k t"],
    present: Bool[Array, " k"] | None = None,
    *,
    scored: Bool[Array, "k t"] | None = None,
    times: Float[Array, ""] | None = None,
) -> Float[Array, ""]:
    """Return the negative log density of independent snapshots of a field with mean 0.

    Args:
        covariance: that of one snapshot, noise included.
        readings: a column for each snapshot.
        present: the sites that were read. The rest are marginalised out. By default, all.
        scored: the readings whose density, given those above them in their column, is counted. The
            rest only help to predict. By default, all.
        times: the number of snapshots, if the columns only have the same sum of outer products as
            theirs. It does not go with `scored`.

    >>> round(float(negative_log_likelihood(jnp.eye(2), jnp.ones((2, 1)))), 4)
    2.8379
    """
    present = jnp.ones(len(covariance), bool) if present is None else present
    scored = jnp.ones(readings.shape, bool) if scored is None else scored
    innovations, log_variances = _innovations(covariance, readings, present)
    squares = jnp.where(scored, innovations**2, 0).sum(axis=1)
    counts = scored.astype(squares.dtype).sum(axis=1) if times is None else times
    return jnp.where(present, surprisal(squares, log_variances, counts), 0).sum()


class Patterns(NamedTuple):
    """Patterns of gaps, padded to one size. A pattern that many times share may be listed again.

    Attributes:
        sites: the sites that each pattern misses, or those that it has.
        present: false where `sites` is padding.
        columns: its columns of the record's readings. Padding is out of range.
        times: the number of times that have the pattern, or 0 where it is listed again.
        used: the number of patterns that are not padding.
    """

    sites: Int[Array, "patterns size"]
    present: Bool[Array, "patterns size"]
    columns: Int[Array, "patterns width"]
    times: Float[Array, " patterns"]
    used: Int[Array, ""]


class Record(NamedTuple):
    """Snapshots with gaps, as `blocks.pack_records` lays them out.

    Attributes:
        readings: departures from the mean, with 0 in the gaps.
        present: false for the sites that are padding.
        times: the number of times that are complete or among `missing`.
        missing: the patterns that have most sites, by the sites that they miss.
        seen: the other patterns, by the sites that they have.
    """

    readings: Float[Array, "n columns"]
    present: Bool[Array, " n"]
    times: Float[Array, ""]
    missing: tuple[Patterns, ...]
    seen: tuple[Patterns, ...]


def record_loss(covariance: Float[Array, "n n"], record: Record) -> Float[Array, ""]:
    """Return the exact negative log likelihood of a record with gaps.

    A time that misses the sites m has its gaps filled with their conditional means, and then

        p(readings) = p(readings, gaps) / p(gaps | readings)

    The numerator shares one factorisation with every other time. The denominator is the peak of a
    normal density whose precision is the block [m, m] of the inverse covariance, so the time costs
    only |m|^3. A time that misses most sites is cheaper to take directly.

    Only the first derivative in the covariance is supported.
    """
    readings, loss = record.readings, jnp.zeros((), covariance.dtype)
    for patterns in record.seen:
        values = _values_of(patterns, readings)
        loss += _sum_over_patterns(_seen_term, covariance, patterns, values)[0]
        readings = readings.at[:, patterns.columns].set(0, mode="drop")
    if record.missing:
        identity = jnp.eye(len(covariance), dtype=covariance.dtype)
        precision, _ = _solve(covariance, identity, record.present)
        # The conditional means maximise the numerator, so their own change adds nothing to its
        # gradient. Leaving that out saves work, and avoids cancellation where there is no noise.
        solved = lax.stop_gradient(precision) @ readings
        for patterns in record.missing:
            values = _values_of(patterns, solved)
            log_peaks, means = _sum_over_patterns(_missing_term, precision, patterns, values)
            loss += log_peaks
            gaps = readings.at[_entries_of(patterns)]
            readings = gaps.add(lax.stop_gradient(means), mode="drop")
    return loss + negative_log_likelihood(covariance, readings, record.present, times=record.times)


def gap_patterns(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct rows of gaps in a (time, site) array, and which of them each time has."""
    gaps = np.isnan(values)
    # Rows of bytes compare far faster than rows of flags. The extra column keeps them non-empty.
    packed = np.ascontiguousarray(np.packbits(np.pad(gaps, ((0, 0), (0, 1))), axis=1))
    rows = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, pattern_of_time = np.unique(rows, return_index=True, return_inverse=True)
    return gaps[first], pattern_of_time


# From a pattern's block of a matrix, its values, `present` and `times`, to a loss and new values.
_Term = Callable[[Array, Array, Array, Array], tuple[Array, Array]]


def _seen_term(block: Array, readings: Array, present: Array, times: Array) -> tuple[Array, Array]:
    return negative_log_likelihood(block, readings, present, times=times), readings


def _missing_term(block: Array, solved: Array, present: Array, times: Array) -> tuple[Array, Array]:
    """Return the gaps' log density at their conditional means, and those means."""
    shifts, log_determinant = _solve(block, solved, present)
    size = present.astype(times.dtype).sum()
    return times * (log_determinant - size * _LOG_2PI) / 2, -shifts


def _values_of(patterns: Patterns, matrix: Array) -> Array:
    """Return each pattern's sites and columns of a matrix that is shaped like the readings."""
    return matrix.at[_entries_of(patterns)].get(mode="fill", fill_value=0)


def _entries_of(patterns: Patterns) -> tuple[Array, Array]:
    return patterns.sites[:, :, None], patterns.columns[:, None, :]


def _flat_block(n: int, sites: Array) -> Array:
    """Index some sites' block in a flattened matrix, which is quicker than by pairs of indices."""
    return (n * sites[:, None] + sites[None]).astype(jnp.uint32)


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _sum_over_patterns(
    term: _Term, matrix: Array, patterns: Patterns, values: Array
) -> tuple[Array, Array]:
    """Sum a term over the patterns' blocks of a matrix, and stack the values that it returns."""

    def step(total: Array, p: Array) -> tuple[Array, Array]:
        block = matrix.ravel()[_flat_block(len(matrix), patterns.sites[p])]
        loss, returned = term(block, values[p], patterns.present[p], patterns.times[p])
        return total + loss, returned

    return loops.scan(step, jnp.zeros((), matrix.dtype), len(values), patterns.used, small=False)


@_sum_over_patterns.defjvp
def _sum_over_patterns_jvp(term: _Term, primals: tuple, tangents: tuple) -> tuple[tuple, tuple]:
    """Differentiate each term as it is summed.

    Reverse mode on the whole loop would keep every pattern's factor, and would add up a matrix of
    full size for each small block.
    """
    matrix, patterns, values = primals

    def step(sums: tuple[Array, Array], p: Array) -> tuple[tuple[Array, Array], Array]:
        total, gradient = sums
        entries = _flat_block(len(matrix), patterns.sites[p])
        (loss, returned), of_block = jax.value_and_grad(term, has_aux=True)(
            matrix.ravel()[entries], values[p], patterns.present[p], patterns.times[p]
        )
        return (total + loss, gradient.at[entries].add(of_block)), returned

    zeros = jnp.zeros((), matrix.dtype), jnp.zeros(matrix.size, matrix.dtype)
    (total, gradient), returned = loops.scan(step, zeros, len(values), patterns.used, small=False)
    return (total, returned), ((gradient * tangents[0].ravel()).sum(), jnp.zeros_like(returned))


@jax.custom_jvp
def _innovations(covariance: Array, readings: Array, present: Array) -> tuple[Array, Array]:
    """Return L^-1 times the readings, and the log variance of each given those before it."""
    observations = observe(covariance, present)
    return observations.whiten(readings), jnp.log(observations.pivots)


@_innovations.defjvp
def _innovations_jvp(primals: tuple, tangents: tuple) -> tuple[tuple, tuple]:
    """Differentiate in whitened terms, which spares the two products with L of JAX's own rule."""
    (covariance, readings, present), (d_covariance, d_readings, _) = primals, tangents
    observations = observe(covariance, present)
    innovations = observations.whiten(readings)
    change = observations.whiten(observations.whiten(d_covariance).T)
    identity = jnp.eye(len(change), dtype=change.dtype)
    d_factor = jnp.tril(change) * (1 - identity / 2)  # This is L^-1 dL.
    d_innovations = observations.whiten(d_readings) - d_factor @ innovations
    d_log_variances = (change * identity).sum(axis=1)
    return (innovations, jnp.log(observations.pivots)), (d_innovations, d_log_variances)


@jax.custom_jvp
def _solve(matrix: Array, columns: Array, present: Array) -> tuple[Array, Array]:
    """Return the inverse of a positive definite matrix times columns, and its log-determinant."""
    observations = observe(matrix, present)
    return observations.solve(columns), jnp.log(observations.pivots).sum()


@_solve.defjvp
def _solve_jvp(primals: tuple, tangents: tuple) -> tuple[tuple, tuple]:
    """Differentiate through the inverse, which is cheaper than going back through the factor."""
    (matrix, columns, present), (d_matrix, d_columns, _) = primals, tangents
    inverse, log_determinant = _solve(matrix, jnp.eye(len(matrix), dtype=matrix.dtype), present)
    solved = inverse @ columns
    d_solved = inverse @ (d_columns - d_matrix @ solved)
    return (solved, log_determinant), (d_solved, (inverse.T * d_matrix).sum())
