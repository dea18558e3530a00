"""What columns and axes are usually called."""

import re
from collections.abc import Iterable
from typing import Any

# The usual names of each kind of column, best first, as `simplified` spells them.
USUAL_NAMES = {
    "lon": (
        *("lon", "longitude", "long", "lng", "londeg", "londd", "decimallongitude", "navlon"),
        *("declongva", "geolaenge", "longitudemeasure", "xlong", "longitudedeg"),
        *(
            "lone",
            "lonw",
            "longitudee",
            "longitudew",
            "longitudeeast",
            "longitudewest",
            "lons",
            "longitudes",
        ),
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


def simplified(name: Any) -> str:
    """A column's name without case, punctuation or a unit in brackets."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", str(name).casefold())


def usual(kind: str, names: Iterable[Any]) -> Any:
    """The one among `names` that most likely holds `kind`, or None."""
    spelled = {simplified(name): name for name in reversed(list(names))}
    return next((spelled[name] for name in USUAL_NAMES[kind] if name in spelled), None)


def coordinate_columns(names: Iterable[Any]) -> list[Any]:
    """The columns that hold longitude and latitude, else x, y and z, as far as there are any."""
    names = list(names)
    pair = [usual("lon", names), usual("lat", names)]
    found = pair if None not in pair else [usual(axis, names) for axis in "xyz"]
    return [name for name in found if name is not None]


def kind_of(name: Any) -> str:
    """One spelling for all the usual names of an axis.

    >>> kind_of("Longitude (deg)"), kind_of("Depth")
    ('lon', 'depth')
    """
    kinds = ("lon", "lat", "x", "y")
    return next((kind for kind in kinds if usual(kind, [name]) is not None), simplified(name))
