"""Where accuracy matters: each site's share in a mean over the field."""

import numpy as np

from ...errors import InputError
from .dimensions import sites_of
from .gis import is_region
from .joined import Joined
from .labels import PerSite, per_site
from .lookup import ABSENT, sites_at
from .sites import Grid, Sites


def mean_weights(sites: Sites, support: np.ndarray, weights: PerSite | None) -> np.ndarray:
    """They sum to 1 over the support. Numbers are taken as they are, and a region by its area.

    Twins pool their numbers. A region, or one number for all, counts each site of the model once.
    """
    region = weights is None or is_region(weights) or getattr(weights, "dtype", None) == np.bool_
    values = None
    if weights is not None:
        values = np.nan_to_num(_averaged(sites, weights))
        if values[covered := np.append(support, sites.twins.copies)].min() < 0:
            site = sites.name(covered[values[covered].argmin()])
            raise InputError(f"the weight of site {site} is negative")
        pool = np.maximum if region or np.isscalar(weights) else np.add
        pool.at(values, sites.twins.originals, values[sites.twins.copies])
        if not (values := values[support]).any():
            raise InputError("the weights are zero or missing at every site")
    if region and (own := areas(sites)) is not None:
        # Different instruments at one position divide its area.
        positions = sites.coincident.original(support)
        values = (
            own[support] / np.bincount(positions)[positions] * (1 if values is None else values)
        )
    if values is None:
        return np.broadcast_to(1 / len(support), len(support))
    return values / values.sum()


def areas(sites: Sites) -> np.ndarray | None:
    """Of the cells of a longitude and latitude grid. A station among them counts as one cell."""
    if isinstance(sites, Joined) and sites.lon_lat:
        found = np.ones(sites.size)
        for part, where in sites.pieces():
            if (own := areas(part)) is not None:
                found[where] = own[part.unmasked] / own[part.distinct].mean()
        return found
    if not isinstance(sites, Grid) or not sites.lon_lat:
        return None
    lon, lat = (sites.axes[axis] for axis in sites.lon_lat)
    widths = np.diff(edges_of(np.unwrap(lon, period=360)))
    heights = np.diff(np.sin(np.radians(edges_of(lat).clip(-90, 90))))
    around = min(len(lon), 360 / abs(widths).mean())
    along = [np.ones(m) for m in sites.shape]
    along[sites.lon_lat[0]] = abs(widths)
    # One site stands for a pole's whole row.
    along[sites.lon_lat[1]] = abs(heights) * np.where(abs(lat) > 90 - 1e-5, around, 1)
    return np.prod(np.meshgrid(*along, indexing="ij"), axis=0).ravel()


def edges_of(centres: np.ndarray) -> np.ndarray:
    if len(centres) == 1:
        return centres[0] + np.array([-0.5, 0.5])
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    return (padded[1:] + padded[:-1]) / 2


def _averaged(sites: Sites, weights: PerSite) -> np.ndarray:
    """A map that is finer than a grid is averaged over each cell, so that no town is missed."""
    values = per_site(sites, "weights", weights, reach=0.5)
    for part, where in sites.pieces() if isinstance(sites, Joined) else [(sites, sites.unmasked)]:
        if isinstance(part, Grid) and len(part.shape) == len(getattr(weights, "dims", ())) == 2:
            fine = np.nan_to_num(np.asarray(weights, float)).ravel()
            pixels = sites_of(weights, fine == 0)
            if pixels.size > 2 * part.size and pixels.axis_names and not pixels.counted:
                cells = sites_at(part, pixels.on_axes_of(part, np.arange(pixels.size)))
                sums = np.bincount(cells - ABSENT, fine, part.size + 1)[1:][part.unmasked]
                counts = np.bincount(cells - ABSENT, minlength=part.size + 1)[1:][part.unmasked]
                values[where] = np.where(counts > 0, sums / counts.clip(1), values[where])
    return values
