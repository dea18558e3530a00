"""The lengths, variance and noise under which a record is likeliest."""

from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ...progress import progress
from ...runtime.compiled import jit, rounded
from ...runtime.threads import single_threaded_blas
from .kernels import Kernel
from .likelihood import BLOCK, blocks

_LEAST_NOISE = 1e-8  # of the variance
_TOLERANCE = 1e-6  # on the slope of the loss a reading
_REACH = 25  # how far a logarithm may go from the data's own scale


class Learnt(NamedTuple):
    kernel: Kernel
    noise: float
    doubt: str | None  # why they are not to be trusted, if so


def learn(
    kernel: Kernel,
    points: np.ndarray,
    anomalies: np.ndarray,
    steps: int,
    known: tuple[np.ndarray, np.ndarray] | None = None,
) -> Learnt:
    """Found by L-BFGS on the logarithms. `kernel` gives the family and the number of lengths.

    `known` is a factor and a diagonal, of a covariance that the readings have besides.
    """
    from scipy.optimize import minimize  # slow to import

    lengths, extent = np.size(kernel.length), np.ptp(points, axis=1)
    unit = np.where(extent > 0, extent, 1) if lengths > 1 else np.array([np.linalg.norm(extent)])
    scale = np.nanmean(anomalies**2)
    parts = blocks(points / unit[:, None], anomalies / np.sqrt(scale))
    readings = sum(part.readings for part in parts)
    kernel = replace(kernel, length=unit, variance=1.0)

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        total, slope = 0.0, np.zeros_like(logs)
        for part in parts:
            m = len(part.sites)
            padded = points[:, np.resize(part.sites, rounded(m, BLOCK // 4, steps=2))]
            matrix, changes = (np.asarray(x)[..., :m, :m] for x in _slopes(kernel, padded, logs))
            if known is not None:
                factor, diagonal = (x[..., part.sites] for x in known)
                matrix = matrix + (factor.T @ factor + np.diag(diagonal)) / scale
            try:
                value, by_entry = part.loss(matrix)
            except np.linalg.LinAlgError:
                return 1e3, 0 * slope  # which sends the line search back
            total, slope = total + value, slope + np.einsum("pij,ij->p", changes, by_entry)
        return total / readings, slope / readings

    shortest = 0.3 / points.shape[1] ** (1 / min(len(points), 2))
    tries = [np.log([*[length] * lengths, 0.8, 0.25]) for length in np.geomspace(shortest, 1, 5)]
    # These matrices are so small that BLAS's threads only get in each other's way.
    with progress("fitting", None) as report, single_threaded_blas():
        found = minimize(
            loss,
            min(tries, key=lambda logs: loss(logs)[0]),
            jac=True,
            method="L-BFGS-B",
            bounds=[(-_REACH, _REACH)] * (lengths + 2),
            callback=lambda _: report(0),
            options={"maxiter": steps, "gtol": _TOLERANCE, "ftol": 1e-13},
        )
        others = [loss(found.x + np.log([*[times] * lengths, 1, 1]))[0] for times in (0.5, 2)]
    doubt = None
    if not abs(found.jac).max() < 100 * _TOLERANCE:
        doubt = f"the likelihood was still rising after {found.nit} steps"
    elif (min(others) - found.fun) * readings < 1:
        doubt = "the readings do not settle the length; half or twice it fits as well"
    best, noise = _unpack(kernel, np.exp(found.x))
    return Learnt(replace(best, variance=best.variance * scale), noise * scale, doubt)


def _unpack(kernel: Kernel, factors: Array | np.ndarray) -> tuple[Kernel, float]:
    variance, share = factors[-2], factors[-1]
    scaled = replace(kernel, length=kernel.length * factors[:-2], variance=variance)
    return scaled, variance * (share + _LEAST_NOISE)  # type: ignore[return-value]


@jit
def _slopes(
    kernel: Kernel, points: Float[Array, "d m"], logs: Float[Array, " p"]
) -> tuple[Float[Array, "m m"], Float[Array, "p m m"]]:
    """The covariance of the readings, and its slope in each logarithm."""

    def covariance(logs: Array) -> Array:
        scaled, noise = _unpack(kernel, jnp.exp(logs))
        return scaled.matrix(points, points) + noise * jnp.eye(points.shape[1])

    matrix, along = jax.linearize(covariance, logs)
    return matrix, jax.vmap(along)(jnp.eye(len(logs)))
