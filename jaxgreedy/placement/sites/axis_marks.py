"""The attributes by which a file marks a coordinate as longitude, latitude or another axis.

They are those of the CF conventions' chapter 4, and of the older conventions of netCDF-Java
(`_CoordinateAxisType`), GFDL (`cartesian_axis`) and GrADS (`grads_dim`).
"""

import re
from typing import TYPE_CHECKING, Literal

from .names import normalise_name

if TYPE_CHECKING:
    from xarray import DataArray, Variable

AxisKind = Literal["longitude", "latitude", "X", "Y", "Z", "T"]


def _axis_attributes(letter: str) -> dict[str, str]:
    return dict.fromkeys(("axis", "cartesian_axis", "grads_dim"), letter)


# Each attribute's value is matched against its pattern, as `normalise_name` spells it.
_MARKS: dict[AxisKind, dict[str, str]] = {
    "longitude": {
        "standard_name": "longitude",
        "units": "degrees?e(ast)?",
        "_CoordinateAxisType": "lon",
    },
    "latitude": {
        "standard_name": "latitude",
        "units": "degrees?n(orth)?",
        "_CoordinateAxisType": "lat",
    },
    "X": {
        "standard_name": "projectionx(angular)?coordinate|gridlongitude|cellindexalongfirst.*",
        "_CoordinateAxisType": "geox",
        **_axis_attributes("x"),
    },
    "Y": {
        "standard_name": "projectiony(angular)?coordinate|gridlatitude|cellindexalongsecond.*",
        "_CoordinateAxisType": "geoy",
        **_axis_attributes("y"),
    },
    "Z": {
        "standard_name": "(atmosphere|ocean).*coordinate(g[12])?|modellevelnumber|airpressure"
        "|depth|altitude|(geopotential)?height(above.*)?",
        "_CoordinateAxisType": "geoz|height|pressure",
        "positive": "up|down",
        **_axis_attributes("z"),
    },
    "T": {"standard_name": "time", "_CoordinateAxisType": "time", **_axis_attributes("t")},
}


def is_marked(coordinate: "DataArray | Variable", *kinds: AxisKind) -> bool:
    """Tell whether a coordinate's attributes mark it as one of these kinds of axis.

    A `long_name` stands in for a missing `standard_name`.
    """
    attrs = dict(coordinate.attrs)
    attrs["standard_name"] = attrs.get("standard_name") or attrs.get("long_name", "")
    return any(
        name in attrs and re.fullmatch(pattern, normalise_name(attrs[name]))
        for kind in kinds
        for name, pattern in _MARKS[kind].items()
    )
