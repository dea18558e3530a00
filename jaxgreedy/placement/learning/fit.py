"""Learning a kernel from readings, by marginal likelihood."""

from __future__ import annotations

import warnings
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...checks import check_choice, check_integer
from ...errors import InputError
from ...runtime.precision import with_x64
from ..gaussian.hyperparameters import fit_hyperparameters
from ..gaussian.kernels import KERNELS, RBF, Kernel, basic_kernels, with_basic_kernels
from ..models.process import GaussianProcess, check_kernel
from ..models.trend import Trend
from ..sites.base import Sites
from ..sites.covariates import Covariates, as_covariates
from ..sites.labels import PerSite, align_values
from ..sites.points import SitesLike
from ..sites.readings import as_readings, still_reporting
from .means import split_trend


@with_x64
def fit(
    sites: SitesLike | None,
    readings: ArrayLike,
    kernel: str | Kernel | type[Kernel] = RBF,
    *,
    covariates: Covariates | None = None,
    per_axis: bool = False,
    steps: int = 100,
) -> GaussianProcess:
    """Find the Gaussian process under which some readings are likeliest, by L-BFGS.

    Many snapshots are taken as departures from each site's own mean, and one from its mean over
    the sites. A few hundred sites get the exact likelihood; more get the sum over blocks of sites
    at every scale.

    Args:
        sites: as for `GaussianProcess`, or None if the readings carry coordinates.
        readings: (time, site) or one snapshot, with NaN for gaps.
        kernel: a kernel's class or name, or an instance, which keeps any fields of its own. One
            with several lengths implies `per_axis`. In a sum or a product, every part is fitted,
            and the parts start at different lengths, in the order of those given.
        covariates: such as elevation, one or several a site, or a column of `sites`. The mean at
            new sites follows them.
        per_axis: learn one length for each axis.
        steps: the most L-BFGS steps to take.

    Returns:
        A model of the same sites, with the fitted kernel and noise and the sites' means. Its `on`
        and `extend` carry it to other sites.

    Raises:
        InputError: if the readings do not vary at three different sites or more, or the sites, the
            kernel or the covariates do not match them.

    Warns:
        RuntimeWarning: if the fit does not converge. The model's `converged` is then false.

    >>> random = np.random.default_rng(0)
    >>> sites = random.random((30, 2))
    >>> truth = GaussianProcess(sites, RBF(length=0.3), noise=0.1)
    >>> readings = random.multivariate_normal(np.zeros(30), truth.covariance(), size=60)
    >>> model = fit(sites, readings, RBF)
    >>> model.converged, round(model.kernel.length, 1), round(model.noise, 1)
    (True, 0.3, 0.1)
    """
    kernel = _as_kernel(kernel)
    if isinstance(covariates, str) and covariates in getattr(sites, "columns", ()):
        covariates = sites[covariates]  # type: ignore[index, call-overload]
    values, sites = as_readings(readings, sites)
    kernel = _with_lengths_to_fit(kernel, sites, per_axis)

    given = as_covariates(sites, covariates)
    sites = sites.split_twins_by(*given.values())
    trend, anomalies = split_trend(sites, values, given)
    used = np.flatnonzero(~np.isnan(anomalies).all(axis=0))
    points = sites.positions(used)
    if len(used) < 3 or not np.ptp(points, axis=1).any() or not np.nanmax(abs(anomalies)):
        raise InputError("a fit needs readings that vary, at three different sites or more")
    steps = check_integer("steps", steps, 1)
    kernel, noise, failure = fit_hyperparameters(kernel, points, anomalies[:, used], steps)
    model = with_record(sites, kernel, noise, values, given, trend)
    model.converged = failure is None
    if failure:
        warnings.warn(f"the fit did not converge: {failure}", RuntimeWarning, stacklevel=3)
    return model


def with_record(
    sites: Sites,
    kernel: Kernel,
    noise: PerSite,
    values: np.ndarray,
    covariates: dict[str, np.ndarray],
    trend: Trend | None = None,
) -> GaussianProcess:
    """Return a model with a given kernel, and the means and the open stations of a record.

    `values` is (time, site), with NaN for gaps. `trend` is that of its means, if already known.
    """
    if covariates:
        sites.height = None
    noise = align_values(sites, "noise", noise)
    sites = sites.split_twins_by(noise, *covariates.values())
    trend = trend or split_trend(sites, values, covariates)[0]
    model = GaussianProcess(sites, kernel, noise)
    model.set_trend(trend, covariates)
    if model.trend is not None and not trend.plane_only:
        # Two instruments at one position have their own means, which kriging could not tell apart.
        has_readings = ~np.isnan(values).all(axis=0)[model.support]
        model.known_mean = np.full(len(model.support), np.nan)
        model.known_mean[has_readings] = trend.means
    model.reporting = model.support[still_reporting(values)[model.support]]
    return model


def _as_kernel(kernel: str | Kernel | type[Kernel]) -> Kernel:
    if isinstance(kernel, Kernel):
        return kernel
    if isinstance(kernel, type) and issubclass(kernel, Kernel):
        return kernel()
    return KERNELS[check_choice("kernel", kernel, KERNELS)]()


def _with_lengths_to_fit(kernel: Kernel, sites: Sites, per_axis: bool) -> Kernel:
    """Give each basic kernel as many lengths as it is to learn."""
    parts = []
    for one in basic_kernels(kernel):
        count = len(sites.axis_names) if per_axis or np.size(one.length) > 1 else 1
        parts.append(replace(one, length=np.resize(one.length, count)))
    return check_kernel(with_basic_kernels(kernel, parts), sites)
