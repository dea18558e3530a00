"""`sgptools`, which places sensors at the inducing points of a sparse Gaussian process."""

import gpflow
import numpy as np
from sgptools.methods import ContinuousSGP


def continuous_sgp(points: np.ndarray, k: int, length: float, noise: float) -> np.ndarray:
    """Return the k of some (n, d) points that its default method takes, for a Matern 3/2 kernel."""
    np.random.seed(0)
    kernel = gpflow.kernels.Matern32(lengthscales=length)
    method = ContinuousSGP(k, points, kernel, noise, X_candidates=points)
    chosen = np.reshape(method.optimize(), (k, -1))
    return np.linalg.norm(points[None] - chosen[:, None], axis=2).argmin(axis=1)
