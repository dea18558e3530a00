"""`empirical`: a model from readings alone."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from ...errors import InputError
from ...runtime.precision import with_x64
from ..models.localised import Localised, likeliest_blend, share_out_noise
from ..models.model import checked_noise
from ..models.sample import Empirical, likeliest_noise
from ..sites.labels import PerSite, per_site
from ..sites.readings import as_readings, still_reporting
from ..sites.sites import SitesLike
from .snapshots import components, snapshots


@with_x64
def empirical(
    readings: ArrayLike,
    noise: PerSite | None = None,
    sites: SitesLike | None = None,
    *,
    localise: bool = True,
) -> Empirical:
    """The covariance of `readings`, with all that is not given chosen by cross-validation.

    Args:
        readings: a (time, site) array, DataFrame or DataArray, with NaN for gaps. A site needs two
            readings to be kept.
        noise: a variance to add to the diagonal, or one a site.
        sites: the sites' coordinates, joined by id where both have ids.
        localise: where sites have positions, damp the sample covariance with distance and shrink
            it toward a kernel.

    >>> empirical([[1.0, 2.0], [2.0, np.nan], [3.0, 5.0], [5.0, 1.0]], noise=0.1)
    Empirical(2 sites, rank 2, noise=0.1)
    """
    values, sites = as_readings(readings, sites)
    if noise is not None:
        sites = sites.told_apart_by(noise := per_site(sites, "noise", noise))
    seen = ~np.isnan(values)
    counts = seen.sum(axis=0)
    support = sites.twins.without_copies(np.flatnonzero(counts >= 2))
    if len(support) < 2:
        raise InputError(
            "an empirical model needs two sites with readings at two times or more; "
            "for one snapshot, fit a kernel"
        )
    if len(lost := np.flatnonzero(counts < 2 if sites.ids else counts == 1)):
        names = ", ".join(map(sites.name, lost[:10]))
        message = f"left out {len(lost)} site(s) with fewer than two readings: {names}"
        warnings.warn(message + ", ..." * (len(lost) > 10), stacklevel=3)
    sites.warn_of_height()
    given = None if noise is None else checked_noise(sites, support, np.asarray(noise))

    reporting = support[still_reporting(values)[support]]
    record = snapshots(values[np.ix_(seen[:, support].any(axis=1), support)])
    if not record.anomalies.any():
        raise InputError("the readings never change, so they have no covariance")
    factor = components(record.anomalies)[1]
    factor /= np.sqrt(record.freedom)
    model: Empirical
    if localise and sites.axis_names and not sites.counted and record.freedom >= 3:
        blend, learnt = likeliest_blend(record, sites.positions(support), given)
        model = Localised(sites, support, record.mean, factor, learnt, record.unseen)
        model.blend = blend
        if given is None:
            share_out_noise(model, record)
    else:
        learnt = likeliest_noise(record) if given is None else given
        model = Empirical(sites, support, record.mean, factor, learnt, record.unseen)
    model.reporting = reporting
    return model
