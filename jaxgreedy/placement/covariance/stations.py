"""The variance criterion on a few given sites, exactly, at a cost that the field leaves alone."""

import jax
import numpy as np

from .covariance import Covariance
from .dense import zero_padded
from .layout import listed
from .posterior import Posterior
from .sampled import Sampled, WeightedGram

_ENTRIES = 2**25  # of the columns that are held at once


def among(covariance: Covariance, places: np.ndarray, share: np.ndarray) -> Sampled:
    posterior, k = Posterior(covariance, places), len(places)
    runs = np.array_split(np.eye(k), min(-(-k * len(share) // _ENTRIES), k))
    starts, products = np.cumsum([0, *map(len, runs)]), np.zeros((k, k))
    for i, run in enumerate(runs):
        rows = posterior.fields(run)
        weighted = rows * share
        for j, other in enumerate(runs[: i + 1]):
            block = weighted @ (rows if i == j else posterior.fields(other)).T
            products[starts[i] : starts[i + 1], starts[j] : starts[j + 1]] = block
    products = np.tril(products) + np.tril(products, -1).T
    layout = listed(places, len(share))
    parts = (
        jax.device_put(zero_padded(m, len(layout.places))) for m in (posterior.among, products)
    )
    return Sampled(covariance.model, covariance.need, layout, WeightedGram(*parts))
