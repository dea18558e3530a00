"""The stations' means, from a record in which each may miss other seasons and years."""

import numpy as np

from ...errors import InputError
from ..models.trend import Trend
from ..sites.base import Sites
from ..sites.covariates import stack_predictors

# The alternation stops once no mean moves by this fraction of the spread of the times' effects.
TOLERANCE, MOST_ROUNDS = 1e-6, 200


def split_trend(
    sites: Sites, values: np.ndarray, covariates: dict[str, np.ndarray]
) -> tuple[Trend, np.ndarray]:
    """Return the trend through a record's means, and the record's departures from them."""
    counts = (~np.isnan(values)).sum(axis=0)
    read = sites.twins.without_copies(np.flatnonzero(counts))
    if not len(read):
        raise InputError("the readings are all NaN")
    inputs, names = stack_predictors(sites, read, covariates), tuple(covariates)
    anomalies = np.full_like(values, np.nan)
    if np.median(counts[read]) < 2:  # This is one snapshot, so no site has a mean of its own.
        means = np.nanmean(values[:, read], axis=0)
        trend = Trend(inputs, means, np.zeros(len(read)), names, plane_only=True)
        level = trend.mean(inputs) if names and means.var() else means.mean()
        anomalies[:, read] = values[:, read] - level
        return trend, anomalies
    means, errors = _fit_two_way(values[:, read])
    # Taking a site's own mean away takes 1 / count of its variance too.
    restore = np.where(counts > 1, np.sqrt(counts / np.maximum(counts - 1, 1)), np.nan)
    anomalies[:, read] = (values[:, read] - means) * restore[read]
    return Trend(inputs, means, errors, names), anomalies


def _fit_two_way(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each site's mean, allowing for what its missing times were like, and its variance.

    This is the two-way model of a reading as its site's mean plus its time's effect, fitted by
    alternating least squares.
    """
    seen = ~np.isnan(values)
    values, seen = np.nan_to_num(values[seen.any(axis=1)]), seen[seen.any(axis=1)].astype(float)
    counts, totals = seen.sum(axis=0), values.sum(axis=0)
    means, by_time = totals / counts, values.sum(axis=1)
    for _ in range(MOST_ROUNDS):
        effects = (by_time - seen @ means) / seen.sum(axis=1)
        effects -= effects.mean()
        before, means = means, (totals - effects @ seen) / counts
        if abs(means - before).max() <= TOLERANCE * effects.std():
            break
    residuals = (values - means - effects[:, None]) * seen
    freedom = max(counts.sum() - len(counts) - len(effects), 1)
    variance = np.vdot(residuals, residuals) / freedom
    return means, variance * (1 / counts - 1 / len(effects))
