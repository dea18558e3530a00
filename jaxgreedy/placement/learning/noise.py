"""The noise to add to a plain sample covariance, chosen by cross-validation."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ...runtime.compiled import jit, rounded
from ..gaussian.likelihood import surprisal
from .snapshots import Snapshots, principal_components

# The noises that are tried, as fractions of the mean variance. Eight to a decade are as fine as a
# held-out likelihood can tell apart.
NOISE_FRACTIONS = np.geomspace(1e-6, 1, 49)
DEFAULT_FRACTION = 0.1  # Where no time can be held out. It is the command's default for a kernel.


def likeliest_noise(record: Snapshots) -> float:
    """Return the noise variance under which held-out times are likeliest.

    Along the principal components of the other times, and across them, the readings are
    independent. So one decomposition of each fold serves every noise.
    """
    n = record.anomalies.shape[1]
    variance = np.vdot(record.anomalies, record.anomalies) / record.freedom / n
    variance += record.unseen.mean()
    if record.freedom < 2:
        return float(DEFAULT_FRACTION * variance)
    folds = []
    for factor, test, _ in record.folds():
        eigenvalues, components = principal_components(factor)
        along = ((test @ components.T) ** 2).sum(axis=0) / eigenvalues
        across = max(np.vdot(test, test) - along.sum(), 0)
        dimensions = np.append(np.ones(len(along)), n - len(along))
        folds.append([np.append(eigenvalues, 0), np.append(along, across), len(test) * dimensions])
    spectra = np.hstack([np.zeros((3, 0)), *folds])
    padding = (0, 0), (0, rounded(spectra.shape[1], 512) - spectra.shape[1])
    noises = NOISE_FRACTIONS * variance
    return float(noises[np.argmin(np.asarray(_losses(noises, *np.pad(spectra, padding))))])


@jit
def _losses(
    noises: Float[Array, " noises"],
    eigenvalues: Float[Array, " spaces"],
    squares: Float[Array, " spaces"],
    counts: Float[Array, " spaces"],
) -> Float[Array, " noises"]:
    """Return each noise's loss, from the held-out readings' squares and count in eigenspaces."""
    variances = eigenvalues[None] + noises[:, None]
    return surprisal(squares[None] / variances, jnp.log(variances), counts[None]).sum(axis=1)
