"""Where accuracy matters: each site's weight in a mean over the field."""

from typing import Any

import numpy as np

from ...errors import InputError
from .base import Sites
from .gis import Region, is_region
from .joined import Joined
from .labels import PerSite, align_values
from .lookup import ABSENT, CELL_REACH, sites_at
from .readings import sites_of_snapshot
from .sphere import POLE_LATITUDE

# A map with more pixels than this for each site would lose most of them if it were only sampled.
_PIXELS_PER_SITE = 2


def mean_weights(sites: Sites, support: np.ndarray, weights: PerSite | Region | None) -> np.ndarray:
    """Return the weight of each site of a model's support. The weights sum to 1.

    Args:
        sites: all the sites.
        support: the indices of the sites that the model covers.
        weights: numbers, which are taken as they are, and which twins pool. A region or a Boolean
            mask weighs the sites inside it by their area, and None weighs all sites so.

    Raises:
        InputError: if a weight is negative, or none is positive.

    >>> from jaxgreedy import Points
    >>> (100 * mean_weights(Points([0, 1, 1]), np.array([0, 1]), [1, 1, 2])).round()
    array([25., 75.])
    """
    by_area = weights is None or is_region(weights) or getattr(weights, "dtype", None) == np.bool_
    values = None if weights is None else _given_weights(sites, support, weights, by_area)
    areas = cell_areas(sites) if by_area else None
    if areas is not None:
        # Different instruments at one position divide its area.
        originals = sites.coincident.original(support)
        own_areas = areas[support] / np.bincount(originals)[originals]
        values = own_areas if values is None else own_areas * values
    if values is None:
        return np.broadcast_to(1 / len(support), len(support))
    return values / values.sum()


def _given_weights(
    sites: Sites, support: np.ndarray, weights: PerSite | Region, by_area: bool
) -> np.ndarray:
    """Return the user's weights on the support, checked, after twins have pooled theirs."""
    values = np.nan_to_num(_sample_or_average(sites, weights))
    covered = np.append(support, sites.twins.copies)
    if values[covered].min() < 0:
        site = sites.name(covered[values[covered].argmin()])
        raise InputError(f"the weight of site {site} is negative")
    # A region, or one number for all, counts each site of the model once.
    pool = np.maximum if by_area or np.isscalar(weights) else np.add
    pool.at(values, sites.twins.originals, values[sites.twins.copies])
    if not values[support].any():
        raise InputError("the weights are zero or missing at every site")
    return values[support]


def _sample_or_average(sites: Sites, weights: Any) -> np.ndarray:
    """Return each site's weight. A map finer than a grid is averaged, so that no town is missed."""
    values = align_values(sites, "weights", weights, reach=CELL_REACH)
    if len(getattr(weights, "dims", ())) != 2:
        return values
    pieces = sites.pieces() if isinstance(sites, Joined) else [(sites, sites.unmasked)]
    for part, span in pieces:
        if not part.rectilinear or len(part.shape) != 2:
            continue
        fine = np.nan_to_num(np.asarray(weights, float)).ravel()
        pixels = sites_of_snapshot(weights, empty=fine == 0)
        if pixels.size > _PIXELS_PER_SITE * part.size and pixels.axis_names and not pixels.counted:
            owners = sites_at(part, pixels.coordinates_like(part, np.arange(pixels.size)))
            inside = owners != ABSENT
            sums = np.bincount(owners[inside], fine[inside], part.size)[part.unmasked]
            counts = np.bincount(owners[inside], minlength=part.size)[part.unmasked]
            values[span] = np.where(counts > 0, sums / counts.clip(1), values[span])
    return values


def cell_areas(sites: Sites) -> np.ndarray | None:
    """Return the relative areas of a longitude and latitude grid's cells, or None for other sites.

    A station that is joined with such a grid counts as one cell of the mean area.
    """
    if not sites.lon_lat:
        return None
    if isinstance(sites, Joined):
        areas = np.ones(sites.size)
        for part, span in sites.pieces():
            if (own := cell_areas(part)) is not None:
                areas[span] = own[part.unmasked] / own[part.distinct].mean()
        return areas
    if not sites.rectilinear:
        return None

    lon_axis, lat_axis = sites.lon_lat
    lon, lat = sites.axes[lon_axis], sites.axes[lat_axis]
    widths = abs(np.diff(cell_edges(np.unwrap(lon, period=360))))
    heights = abs(np.diff(np.sin(np.radians(cell_edges(lat).clip(-90, 90)))))
    # One site stands for a pole's whole row, in which a repeated longitude counts once.
    cells_round_pole = min(len(lon), 360 / widths.mean())
    factors: list[np.ndarray] = [np.ones(length) for length in sites.shape]
    factors[lon_axis] = widths
    factors[lat_axis] = heights * np.where(abs(lat) > POLE_LATITUDE, cells_round_pole, 1)
    return np.prod(np.meshgrid(*factors, indexing="ij"), axis=0).ravel()


def cell_edges(centres: np.ndarray) -> np.ndarray:
    """Return the n + 1 edges of the cells round n centres. A lone cell has a width of 1.

    >>> cell_edges(np.array([0, 2, 6])).astype(int).tolist()
    [-1, 1, 4, 8]
    """
    if len(centres) == 1:
        return centres[0] + np.array([-0.5, 0.5])
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    return (padded[1:] + padded[:-1]) / 2
