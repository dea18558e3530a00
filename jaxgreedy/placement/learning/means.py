"""The stations' means, from a record in which each may miss other seasons and years."""

import numpy as np

from ...errors import InputError
from ..models.trend import Trend
from ..sites.covariates import with_positions
from ..sites.sites import Sites


def trend_of(
    sites: Sites, values: np.ndarray, covariates: dict[str, np.ndarray]
) -> tuple[Trend, np.ndarray]:
    """The trend through a record's means, and the record's departures from them."""
    counts = (~np.isnan(values)).sum(axis=0)
    read = sites.twins.without_copies(np.flatnonzero(counts))
    if not len(read):
        raise InputError("the readings are all NaN")
    places, names = with_positions(sites, read, covariates), tuple(covariates)
    anomalies = np.full_like(values, np.nan)
    if np.median(counts[read]) < 2:
        means = np.nanmean(values[:, read], axis=0)
        trend = Trend(places, means, np.zeros(len(read)), names, plane_only=True)
        anomalies[:, read] = values[:, read] - (
            trend.mean(places) if names and means.var() else means.mean()
        )
        return trend, anomalies
    means, errors = _two_way(values[:, read])
    # Taking a site's own mean away takes 1 / count of its variance too.
    restore = np.where(counts > 1, np.sqrt(counts / np.maximum(counts - 1, 1)), np.nan)
    anomalies[:, read] = (values[:, read] - means) * restore[read]
    return Trend(places, means, errors, names), anomalies


def _two_way(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each site's mean over all the times, allowing for what its missing times were like elsewhere.

    Also the variance of that mean. A reading is its site's mean plus its time's effect.
    """
    seen = ~np.isnan(values)
    values, seen = np.nan_to_num(values[seen.any(axis=1)]), seen[seen.any(axis=1)].astype(float)
    counts, totals = seen.sum(axis=0), values.sum(axis=0)
    means, by_time = totals / counts, values.sum(axis=1)
    for _ in range(200):
        effects = (by_time - seen @ means) / seen.sum(axis=1)
        effects -= effects.mean()
        before, means = means, (totals - effects @ seen) / counts
        if abs(means - before).max() <= 1e-6 * effects.std():
            break
    left = (values - means - effects[:, None]) * seen
    variance = np.vdot(left, left) / max(counts.sum() - len(counts) - len(effects), 1)
    return means, variance * (1 / counts - 1 / len(effects))
