"""Learning a kernel from readings, by marginal likelihood."""

import warnings
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ... import runtime
from ...errors import InputError, one_of, whole
from .kernels import KERNELS, RBF, Kernel
from .learning import learn
from .process import GaussianProcess, checked_kernel
from .readings import as_readings, site_means, still_reporting
from .sites import SitesLike


@runtime.precise
def fit(
    sites: SitesLike | None,
    readings: ArrayLike,
    kernel: str | Kernel | type[Kernel] = RBF,
    *,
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
        per_axis: learn one length for each axis.
        steps: the most L-BFGS steps to take.
    """
    if not isinstance(kernel, Kernel):
        known = isinstance(kernel, type) and issubclass(kernel, Kernel)
        kernel = kernel() if known else KERNELS[one_of("kernel", kernel, KERNELS)]()  # type: ignore[operator]
    values, sites = as_readings(readings, sites)
    lengths = len(sites.axis_names) if per_axis or np.size(kernel.length) > 1 else 1
    kernel = checked_kernel(replace(kernel, length=np.ones(lengths)), sites)

    mean, anomalies = _centred(values)
    used = sites.twins.without_copies(np.flatnonzero(~np.isnan(anomalies).all(axis=0)))
    points = sites.positions(used)
    if len(used) < 3 or not np.ptp(points, axis=1).any() or not np.nanmax(abs(anomalies)):
        raise InputError("a fit needs readings that vary, at three different sites or more")
    kernel, noise, doubt = learn(kernel, points, anomalies[:, used], whole("steps", steps, 1))
    model = GaussianProcess(sites, kernel, noise, mean)
    model.converged = doubt is None
    model.reporting = model.support[still_reporting(values)[model.support]]
    if doubt:
        warnings.warn(f"the fit did not converge: {doubt}", RuntimeWarning, stacklevel=3)
    return model


def _centred(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, counts = site_means(values), (~np.isnan(values)).sum(axis=0)
    if np.median(counts[counts > 0]) < 2:
        return mean, values - mean
    # Taking a site's own mean away takes 1 / count of its variance too.
    restore = np.where(counts > 1, np.sqrt(counts / np.maximum(counts - 1, 1)), np.nan)
    return mean, (values - mean) * restore
