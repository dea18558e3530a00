"""No k linear measurements explain more variance than the k leading eigenvectors do."""

import numpy as np


def spectral_bound(eigenvalues: np.ndarray, noise: float, k: int) -> np.ndarray:
    """Return a bound on the variance that 1, 2 and so on up to k sensors explain."""
    leading = np.sort(np.maximum(eigenvalues, np.finfo(float).tiny))[::-1][:k]
    return (leading * (leading / (leading + noise))).cumsum()
