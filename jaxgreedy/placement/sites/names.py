"""What columns and axes are usually called."""

import re
from collections.abc import Hashable, Iterable
from typing import TypeVar

Name = TypeVar("Name", bound=Hashable)

# The usual names of each kind of column, best first, as `normalise_name` spells them.
USUAL_NAMES = {
    "lon": (
        *("lon", "longitude", "long", "lng", "londeg", "londd", "decimallongitude", "navlon"),
        *("declongva", "geolaenge", "longitudemeasure", "xlong", "longitudedeg"),
        *("lone", "lonw", "longitudee", "longitudew", "longitudeeast", "longitudewest"),
        *("lons", "longitudes"),
    ),
    "lat": (
        *("lat", "latitude", "latdeg", "latdd", "decimallatitude", "navlat"),
        *("declatva", "geobreite", "latitudemeasure", "xlat", "latitudedeg"),
        *("latn", "lats", "latituden", "latitudes", "latitudenorth", "latitudesouth"),
    ),
    "x": ("x", "easting", "east", "utmx", "xcoord", "coordsx1"),
    "y": ("y", "northing", "north", "utmy", "ycoord", "coordsx2"),
    "z": ("z",),
    "height": ("elevation", "elev", "elevationm", "altitude", "alt", "height", "z"),
    "id": (
        *("id", "stationid", "siteid", "stationsid", "siteno", "code", "stationcode"),
        *("station", "site", "stn", "name", "stationname"),
    ),
    "time": ("time", "date", "datetime", "timestamp", "validtime", "t", "day", "month", "year"),
}


def normalise_name(name: object) -> str:
    """Return a column's name without case, punctuation or a unit in brackets."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", str(name).casefold())


def find_name(kind: str, names: Iterable[Name]) -> Name | None:
    """Return the name that most likely belongs to a column of this kind, or None.

    >>> find_name("id", ["Name", "Station ID", "x"])
    'Station ID'
    """
    # Going backwards lets the first of several names with one spelling win.
    spelled = {normalise_name(name): name for name in reversed(list(names))}
    return next((spelled[name] for name in USUAL_NAMES[kind] if name in spelled), None)


def coordinate_columns(names: Iterable[Name]) -> list[Name]:
    """Return the names of longitude and latitude, or else whichever of x, y and z there are."""
    names = list(names)
    found = [find_name("lon", names), find_name("lat", names)]
    if None in found:
        found = [find_name(axis, names) for axis in "xyz"]
    return [name for name in found if name is not None]


def axis_kind(name: object) -> str:
    """Return one spelling for all the usual names of an axis.

    >>> axis_kind("Longitude (deg)"), axis_kind("Depth")
    ('lon', 'depth')
    """
    normalised = normalise_name(name)
    for kind in ("lon", "lat", "x", "y"):
        if normalised in USUAL_NAMES[kind]:
            return kind
    return normalised
