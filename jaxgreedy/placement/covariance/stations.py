"""The variance criterion among a few given sites, exactly, however large the field."""

import numpy as np

from .covariance import Covariance
from .dense import of_matrix
from .layout import listed
from .posterior import Posterior
from .sampled import Sampled, WeightedGram

_ENTRIES = 2**25  # Of the stations' columns that are held at once.


def among_stations(covariance: Covariance, rows: np.ndarray, site_weights: np.ndarray) -> Sampled:
    """Return the covariance on some rows alone, with K W K summed over the whole field."""
    posterior, k = Posterior(covariance, rows), len(rows)
    runs = np.array_split(np.eye(k), min(-(-k * len(site_weights) // _ENTRIES), k))
    starts, (among, gram) = np.cumsum([0, *map(len, runs)]), np.zeros((2, k, k))
    for i, run in enumerate(runs):
        columns, own = posterior.cross_covariance(run), slice(starts[i], starts[i + 1])
        among[own], weighted = columns[:, rows], columns * site_weights
        for j, other_run in enumerate(runs[: i + 1]):
            others = columns if i == j else posterior.cross_covariance(other_run)
            gram[own, starts[j] : starts[j + 1]] = weighted @ others.T
    gram = np.tril(gram) + np.tril(gram, -1).T
    layout = listed(rows, len(site_weights))
    structure = WeightedGram(of_matrix(among, layout), of_matrix(gram, layout))
    return Sampled(covariance.model, covariance.need, layout, structure)
