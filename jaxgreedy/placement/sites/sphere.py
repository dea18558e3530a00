"""Geometry on the Earth, taken as a sphere. Angles are in degrees."""

import numpy as np

EARTH_RADIUS = 6371.0088  # The mean radius of the WGS 84 ellipsoid, in km.
POLE_LATITUDE = 90 - 1e-5  # A higher latitude is a pole, since float32 resolves 8e-6 there.
# No longitude is this large, even on an axis that runs on past 360, but a projected one often is.
LARGEST_LONGITUDE = 720
# Moving the seam must save so many degrees of width, so that a whole globe keeps its own seam.
_LEAST_SAVING = 10


def to_cartesian(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """Return the (3, n) positions in km, between which the Euclidean distance is the chord."""
    lon, lat = np.radians(lon), np.radians(lat)
    ring = np.cos(lat)
    return EARTH_RADIUS * np.stack([ring * np.cos(lon), ring * np.sin(lon), np.sin(lat)])


def western_edge(longitudes: np.ndarray) -> float | None:
    """Return a longitude from which a region runs east unbroken, or None if it already does.

    >>> round(western_edge(np.array([170.0, 179, -179, -170])))
    0
    """
    around = np.unique(longitudes % 360)
    gaps = np.diff(around, append=around[0] + 360)
    if 360 - gaps.max() > np.ptp(longitudes) - _LEAST_SAVING:
        return None
    west = around[gaps.argmax()] + gaps.max() / 2
    # Whole turns bring the region's centre to between -90 and 270, where people expect it.
    centre = ((longitudes - west) % 360 + west).mean()
    return float(west - 360 * ((centre + 90) // 360))
