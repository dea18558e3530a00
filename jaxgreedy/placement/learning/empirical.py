"""`empirical`: a model from readings alone."""

from __future__ import annotations

import warnings

import numpy as np
from numpy.typing import ArrayLike

from ...errors import InputError
from ...runtime.precision import with_x64
from ..models.localised import Localised
from ..models.model import check_noise
from ..models.sample import Empirical
from ..sites.base import Sites
from ..sites.labels import PerSite, align_values
from ..sites.points import SitesLike
from ..sites.readings import as_readings, still_reporting
from .localisation import likeliest_blend, share_out_noise
from .noise import likeliest_noise
from .snapshots import as_snapshots, principal_components

LEAST_FREEDOM = 3  # To localise. With fewer degrees of freedom, a fold has a rank of 1 at most.
_NAMED = 10  # The most sites that a warning lists.


@with_x64
def empirical(
    readings: ArrayLike,
    noise: PerSite | None = None,
    sites: SitesLike | None = None,
    *,
    localise: bool = True,
) -> Empirical:
    """Learn a model from the sample covariance of a record.

    Gaps are filled from the record's principal components. All that is not given is chosen by
    cross-validation on runs of time.

    Args:
        readings: a (time, site) array, DataFrame or DataArray, with NaN for gaps. A site needs two
            readings to be kept.
        noise: a variance to add to the diagonal, or one a site. By default it is learnt.
        sites: the sites' coordinates, joined by id where both have ids.
        localise: where sites have positions, damp the sample covariance with distance and shrink
            it toward a kernel.

    Returns:
        A model of the sites that have readings, with each one's mean.

    Raises:
        InputError: if fewer than two sites have two readings, the readings never change, or the
            sites or the noise do not match them.

    Warns:
        UserWarning: if sites are left out for lack of readings.

    >>> empirical([[1.0, 2.0], [2.0, np.nan], [3.0, 5.0], [5.0, 1.0]], noise=0.1)
    Empirical(2 sites, rank 2, noise=0.1)
    """
    values, sites = as_readings(readings, sites)
    if noise is not None:
        sites = sites.split_twins_by(noise := align_values(sites, "noise", noise))
    seen = ~np.isnan(values)
    counts = seen.sum(axis=0)
    support = sites.twins.without_copies(np.flatnonzero(counts >= 2))
    if len(support) < 2:
        raise InputError(
            "an empirical model needs two sites with readings at two times or more; "
            "for one snapshot, fit a kernel"
        )
    _warn_of_dropped_sites(sites, counts)
    sites.warn_of_height()
    given = None if noise is None else check_noise(sites, support, np.asarray(noise))

    reporting = support[still_reporting(values)[support]]
    record = as_snapshots(values[np.ix_(seen[:, support].any(axis=1), support)])
    if not record.anomalies.any():
        raise InputError("the readings never change, so they have no covariance")
    factor = principal_components(record.anomalies)[1]
    factor /= np.sqrt(record.freedom)
    model: Empirical
    has_positions = sites.axis_names and not sites.counted
    if localise and has_positions and record.freedom >= LEAST_FREEDOM:
        blend, learnt = likeliest_blend(record, sites.positions(support), given)
        model = Localised(sites, support, record.mean, factor, learnt, record.unseen, blend)
        if given is None:
            share_out_noise(model, record)
    else:
        learnt = likeliest_noise(record) if given is None else given
        model = Empirical(sites, support, record.mean, factor, learnt, record.unseen)
    model.reporting = reporting
    return model


def _warn_of_dropped_sites(sites: Sites, counts: np.ndarray) -> None:
    """Name the sites with too few readings. A cell without an id or a reading is just masked."""
    dropped = np.flatnonzero(counts < 2 if sites.ids else counts == 1)
    if len(dropped):
        names = ", ".join(map(sites.name, dropped[:_NAMED])) + ", ..." * (len(dropped) > _NAMED)
        message = f"left out {len(dropped)} site(s) with fewer than two readings: {names}"
        warnings.warn(message, stacklevel=4)
