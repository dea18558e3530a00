"""Geometry on the Earth, taken as a sphere. Angles are in degrees."""

from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np

AnyArray = TypeVar("AnyArray", np.ndarray, jax.Array)

EARTH_RADIUS = 6371.0088  # The mean radius of the WGS 84 ellipsoid, in km.
POLE_LATITUDE = 90 - 1e-5  # A higher latitude is a pole, since float32 resolves 8e-6 there.
# No longitude is this large, even on an axis that runs on past 360, but a projected one often is.
LARGEST_LONGITUDE = 720
# Moving the seam must save so many degrees of width, so that a whole globe keeps its own seam.
_LEAST_SAVING = 10


def to_cartesian(lon: AnyArray, lat: AnyArray) -> AnyArray:
    """Return the (3, n) positions in km, between which the Euclidean distance is the chord."""
    xp = jnp if isinstance(lon, jax.Array) else np
    east, north = xp.radians(lon), xp.radians(lat)
    ring = xp.cos(north)
    return EARTH_RADIUS * xp.stack([ring * xp.cos(east), ring * xp.sin(east), xp.sin(north)])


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
