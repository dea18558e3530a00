"""The options that `place` and `retire` share: the files, the model and the tables' columns."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from .common import FILES, OUTPUT

MODEL, LIMITS, TABLES = "Model", "Constraints", "Tables"
FORMATS = (".csv", ".json", ".geojson")


def in_panel(panel: str, text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel=panel)


Source = Annotated[
    list[Path] | None,
    Argument(help="netCDF files, a table or map of sites, or a covariance matrix."),
]
Readings = Annotated[list[Path] | None, Option(help="One table of readings or more, wide or long.")]
Solver = Annotated[str, Option(help="auto, dense, kronecker, lowrank or local.")]
Weights = Annotated[
    str | None,
    Option(help="Where accuracy matters: a column, a GeoTIFF or netCDF map, or polygons."),
]
Out = Annotated[Path | None, in_panel(OUTPUT, "Write a .csv, .json or .geojson file.")]

SavedModel = Annotated[Path | None, in_panel(MODEL, "Use a saved model.", "--model")]
SaveModel = Annotated[Path | None, in_panel(MODEL, "Save the model to a .nc file.")]
GridSize = Annotated[
    str | None, in_panel(MODEL, "A grid such as 100x100, over the unit square or over the sites.")
]
KernelName = Annotated[
    str | None,
    in_panel(MODEL, "rbf, matern12, matern32 or matern52. Fitted unless --length is given."),
]
Length = Annotated[
    str | None,
    in_panel(
        MODEL, "The kernel's length, or one an axis; km on the Earth. 0.1 on the unit square."
    ),
]
Variance = Annotated[float | None, in_panel(MODEL, "The kernel's variance; 1 if not given.")]
Noise = Annotated[
    str | None,
    in_panel(MODEL, "The noise variance, or its column. Learnt, else a tenth of --variance."),
]
Covariate = Annotated[
    list[str] | None,
    in_panel(
        MODEL, "A column that the mean follows; NAME=MAP gives it on the grid too. Repeatable."
    ),
]
Localise = Annotated[bool, in_panel(MODEL, "Damp the sample covariance with distance.")]

Existing = Annotated[
    str | None,
    in_panel(LIMITS, "Sensors already built: ids, indices, a file of points, all or none."),
]
Costs = Annotated[
    str | None, in_panel(LIMITS, "A GeoTIFF or netCDF map of costs, or one cost for all.")
]

IdColumn = Annotated[
    str | None, in_panel(TABLES, "Station ids: a column, several with commas, or none.")
]
LonColumn = Annotated[str | None, in_panel(TABLES, "Longitude.")]
LatColumn = Annotated[str | None, in_panel(TABLES, "Latitude.")]
XColumn = Annotated[str | None, in_panel(TABLES, "Planar x.")]
YColumn = Annotated[str | None, in_panel(TABLES, "Planar y.")]
Crs = Annotated[
    str | None, in_panel(TABLES, "The coordinate system of x and y, such as EPSG:25832.")
]
CostColumn = Annotated[str | None, in_panel(TABLES, "Each site's cost.")]
ExistingColumn = Annotated[str | None, in_panel(TABLES, "Yes where a sensor is built.")]
TimeColumn = Annotated[
    str | None, in_panel(TABLES, "Times: a column, several with commas, or none.")
]
Decimal = Annotated[str | None, in_panel(TABLES, "The decimal mark, where it is unclear: . or ,")]

Many = list[str] | None
_TWICE = "Twice: for the sites, then the readings."
Format = Annotated[
    Many,
    in_panel(
        FILES,
        "auto, netcdf, covariance, csv, tsv, semicolons, bars, spaces, fixed or workbook. "
        + _TWICE,
    ),
]
Encoding = Annotated[Many, in_panel(FILES, f"Such as cp1252, if not UTF-8. {_TWICE}")]
Sheet = Annotated[Many, in_panel(FILES, f"A workbook's sheet, or a file in a zip. {_TWICE}")]
Gap = Annotated[Many, in_panel(FILES, "A mark for a missing reading, or none. Repeatable.")]
Select = Annotated[Many, in_panel(FILES, "NAME=VALUE, of a dimension or a column. Repeatable.")]
Mask = Annotated[
    str | None,
    in_panel(FILES, "The netCDF variable that is 0 on land; NAME=VALUE to keep; or none."),
]
Repeats = Annotated[
    str | None, in_panel(FILES, "Merge repeated readings: mean, first, last, min or max.")
]
