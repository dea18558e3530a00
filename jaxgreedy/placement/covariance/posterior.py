"""The field given a set of sensors: what `predict`, `holdout` and the variance criterion share."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int
from scipy.linalg import lapack

from ...errors import InputError
from ..models.model import GaussianProcess
from .choose import Solver, diagonal
from .elimination import Columns, Shifted


def sensor_noise(solver: Solver) -> float:
    """The variance that belongs to the sensors and not to the field.

    Readings and bare matrices cannot tell the two apart, so there the field is the reading.
    """
    return solver.model.noise if isinstance(solver.model, GaussianProcess) else 0.0


class Posterior:
    def __init__(self, solver: Solver, sites: np.ndarray) -> None:
        self.covariance, self.sites, self.noise = solver.covariance, sites, sensor_noise(solver)
        self.columns, block = _prepare(solver.covariance, sites)
        self.block = np.asarray(block)
        self.prior = np.asarray(diagonal(solver.covariance)) - self.noise

    def root(self, working: np.ndarray | None = None) -> np.ndarray:
        """The inverse Cholesky factor of the working sensors' covariance, zero for the others.

        Row t turns readings into the news that sensor t brings, of variance 1.
        """
        working = np.ones(len(self.sites), bool) if working is None else working
        both = np.outer(working, working)
        factor, failed = lapack.dpotrf(np.where(both, self.block, np.diag(~working)), lower=True)
        if failed:
            raise InputError("the sensors' covariance is not positive definite: add noise")
        return np.where(both, lapack.dtrtri(factor, lower=True)[0], 0)

    def patterns(self, values: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Group the times by which sensors work: the times of each group, and its root."""
        patterns, group = np.unique(~np.isnan(values), axis=0, return_inverse=True)
        for number, working in enumerate(patterns):
            yield np.flatnonzero(group.ravel() == number), self.root(working)

    def fields(self, weights: np.ndarray) -> np.ndarray:
        """`weights @ K[A, :]`, for the field's covariance K."""
        return np.asarray(_fields(self.covariance, self.noise, self.sites, self.columns, weights))

    def explained(self, root: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The variance explained at each site, and the mean that each sensor explains in turn."""
        return jax.device_get(
            _explained(self.covariance, self.noise, self.sites, self.columns, root)
        )


@jax.jit
def _prepare(covariance: Shifted, sites: Int[Array, " k"]) -> tuple[Columns, Array]:
    return jax.vmap(covariance.structure.column)(sites), covariance.block(sites)


@jax.jit
def _fields(
    covariance: Shifted, noise: float, sites: Array, columns: Columns, weights: Float[Array, "m k"]
) -> Float[Array, "m n"]:
    def field(weights: Array) -> Array:
        column = covariance.structure.combine(columns, weights)
        own = jnp.broadcast_to(covariance.shift, column.shape)[sites] - noise
        return column.at[sites].add(own * weights)

    return lax.map(field, weights, batch_size=16)


@jax.jit
def _explained(
    covariance: Shifted, noise: float, sites: Array, columns: Columns, root: Float[Array, "k k"]
) -> tuple[Float[Array, " n"], Float[Array, " k"]]:
    def some(total: Array, rows: Array) -> tuple[Array, Array]:
        squares = _fields(covariance, noise, sites, columns, rows) ** 2
        return total + jnp.ones(len(rows)) @ squares, squares.mean(axis=1)

    k = len(sites)
    chunks = jnp.pad(root, ((0, -k % 8), (0, 0))).reshape(-1, 8, k)
    total, means = lax.scan(some, jnp.zeros(jax.eval_shape(covariance.diagonal).shape), chunks)
    return total, means.ravel()[:k]
