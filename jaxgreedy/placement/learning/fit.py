"""Learning a kernel from readings, by marginal likelihood."""

import warnings
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...checks import check_choice, check_integer
from ...errors import InputError
from ...runtime.precision import with_x64
from ..gaussian.hyperparameters import learn
from ..gaussian.kernels import KERNELS, RBF, Kernel
from ..models.process import GaussianProcess, checked_kernel
from ..models.trend import Trend
from ..sites.covariates import Covariates, as_covariates
from ..sites.labels import PerSite, per_site
from ..sites.readings import as_readings, still_reporting
from ..sites.sites import Sites, SitesLike
from .means import trend_of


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
    """The Gaussian process under which `readings` are likeliest, found by L-BFGS.

    Many snapshots are taken as departures from each site's own mean, and one from its mean over
    the sites. A few hundred sites get the exact likelihood; more get the sum over blocks of sites
    at every scale. If the fit does not converge it warns, and `converged` is false.

    Args:
        sites: as for `GaussianProcess`, or None if the readings carry coordinates.
        readings: (time, site) or one snapshot, with NaN for gaps.
        kernel: a kernel's class or name, or an instance, which keeps any fields of its own. One
            with several lengths implies `per_axis`.
        covariates: such as elevation, one or several a site, or a column of `sites`. The mean at
            new sites follows them.
        per_axis: learn one length for each axis.
        steps: the most L-BFGS steps to take.
    """
    if not isinstance(kernel, Kernel):
        known = isinstance(kernel, type) and issubclass(kernel, Kernel)
        kernel = kernel() if known else KERNELS[check_choice("kernel", kernel, KERNELS)]()  # type: ignore[operator]
    if isinstance(covariates, str) and covariates in getattr(sites, "columns", ()):
        covariates = sites[covariates]  # type: ignore[index, call-overload]
    values, sites = as_readings(readings, sites)
    lengths = len(sites.axis_names) if per_axis or np.size(kernel.length) > 1 else 1
    kernel = checked_kernel(replace(kernel, length=np.ones(lengths)), sites)

    given = as_covariates(sites, covariates)
    sites = sites.told_apart_by(*given.values())
    trend, anomalies = trend_of(sites, values, given)
    used = np.flatnonzero(~np.isnan(anomalies).all(axis=0))
    points = sites.positions(used)
    if len(used) < 3 or not np.ptp(points, axis=1).any() or not np.nanmax(abs(anomalies)):
        raise InputError("a fit needs readings that vary, at three different sites or more")
    kernel, noise, doubt = learn(
        kernel, points, anomalies[:, used], check_integer("steps", steps, 1)
    )
    model = with_record(sites, kernel, noise, values, given, trend)
    model.converged = doubt is None
    if doubt:
        warnings.warn(f"the fit did not converge: {doubt}", RuntimeWarning, stacklevel=3)
    return model


def with_record(
    sites: Sites,
    kernel: Kernel,
    noise: PerSite,
    values: np.ndarray,
    covariates: dict[str, np.ndarray],
    trend: Trend | None = None,
) -> GaussianProcess:
    """A given kernel, with the mean and the open stations of a record."""
    if covariates:
        sites.height = None
    noise = per_site(sites, "noise", noise)
    sites = sites.told_apart_by(noise, *covariates.values())
    trend = trend or trend_of(sites, values, covariates)[0]
    model = GaussianProcess(sites, kernel, noise).follow(trend, covariates)
    if model.trend is not None and not trend.plane_only:  # twins' records differ, and so do means
        model.known = np.full(len(model.support), np.nan)
        model.known[~np.isnan(values).all(axis=0)[model.support]] = trend.means
    model.reporting = model.support[still_reporting(values)[model.support]]
    return model
