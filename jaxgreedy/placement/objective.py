"""`objective`: a criterion as a differentiable function of the sensors' positions."""

from __future__ import annotations

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float

from ..checks import check_choice
from ..errors import InputError
from .gaussian.design import joint_entropy, variance_removed
from .gaussian.kernels import Kernel
from .models.process import GaussianProcess
from .sites.labels import PerSite
from .sites.weights import mean_weights

_RUN = 4096  # Sites whose covariance with the sensors is held at once.


def objective(
    model: GaussianProcess, criterion: str = "variance", *, weights: PerSite | None = None
) -> Callable[[ArrayLike], Array]:
    """Return a criterion as a pure function of the sensors' positions, which need not be sites.

    With K the kernel, S the covariance of the readings at the positions A, and W the weights of the
    model's sites Q, the two criteria are

        variance:  trace(S^-1 K[A,Q] W K[Q,A])
        entropy:   1/2 logdet(2 pi e S)

    At the model's sites the function equals `score`. It passes through `jit`, `grad` and `vmap`.
    It computes in JAX's current precision, so turn on 64-bit mode for more than about four digits.
    Where the noise differs from site to site, a sensor has that of the nearest site.

    Args:
        model: a model with a kernel.
        criterion: "variance", for the mean variance removed, or "entropy".
        weights: how much accuracy matters at each site, for "variance".

    Returns:
        A function from a (k, d) array of coordinates, on the sites' own axes, to a scalar.

    Raises:
        InputError: if the model has no kernel, or the criterion is another.

    Example:
        >>> import jax
        >>> import numpy as np
        >>> import jaxgreedy as jg
        >>> line = jg.GaussianProcess(np.linspace(0, 1, 11), jg.RBF(length=0.3), noise=0.1)
        >>> gradient = jax.grad(jg.objective(line, "variance"))(np.array([[0.1], [0.2]]))
        >>> bool(gradient[1, 0] > 0)  # The second sensor should move to the right.
        True
    """
    if not isinstance(model, GaussianProcess):
        raise InputError("an objective needs a kernel: give a GaussianProcess, such as `fit` makes")
    if isinstance(criterion, str) and criterion.lower() == "mi":
        raise InputError("MI is defined only at the sites: use score, or entropy or variance here")
    name = check_choice("criterion", criterion, ("variance", "entropy"))
    if weights is not None and name != "variance":
        raise InputError(f"the {name} criterion cannot use weights: choose variance")
    sites, (kernel, points) = model.sites, model.pairwise()
    runs = None
    if name == "variance":
        runs = _in_runs(points, mean_weights(sites, model.support, weights))

    def of_positions(positions: ArrayLike) -> Array:
        coordinates = jnp.asarray(positions, float)
        if coordinates.ndim != 2 or coordinates.shape[1] != len(sites.axis_names):
            raise InputError(
                f"the positions must be (sensors, {len(sites.axis_names)} coordinates), not of "
                f"shape {coordinates.shape}"
            )
        sensors = sites.to_positions(coordinates.T)
        noise = _noise_at(sensors, points, model.noise)
        with jax.default_matmul_precision("highest"):
            if runs is None:
                return joint_entropy(kernel, sensors, noise)
            return _removed_over_runs(kernel, sensors, noise, runs)

    return of_positions


def _removed_over_runs(
    kernel: Kernel,
    sensors: Float[Array, "d k"],
    noise: Float[Array, " k"],
    runs: tuple[np.ndarray, np.ndarray],
) -> Float[Array, ""]:
    @jax.checkpoint  # The gradient computes each run again, so that nothing is k x n.
    def on_run(run: tuple[Array, Array]) -> Array:
        return variance_removed(kernel, sensors, noise, *run)

    return lax.map(on_run, runs).sum()


def _in_runs(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split the sites that have weight into runs of one length, padded with weights of 0."""
    sites = np.flatnonzero(weights)
    runs = -(-len(sites) // _RUN)
    padding = 0, -len(sites) % runs
    targets = points[:, np.pad(sites, padding, "edge")].reshape(len(points), runs, -1)
    return targets.swapaxes(0, 1), np.pad(weights[sites], padding).reshape(runs, -1)


def _noise_at(
    sensors: Float[Array, "d k"], points: Float[np.ndarray, "d n"], noise: float | np.ndarray
) -> Float[Array, " k"]:
    if not np.ndim(noise):
        return jnp.full(sensors.shape[1], noise, sensors.dtype)

    def nearest(sensor: Array) -> Array:
        return ((points - sensor[:, None]) ** 2).sum(axis=0).argmin()

    return jnp.asarray(noise)[lax.map(nearest, lax.stop_gradient(sensors).T)]
