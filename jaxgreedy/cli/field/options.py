"""The options of `place` and `retire`, each declared once, in the order of `--help`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..common import CONSTRAINTS, FILES, MODEL, OUTPUT, TABLES, Json, Plot, Variable, in_panel

_TWICE = "Twice: for the sites, then the readings."


@dataclass(frozen=True)
class SourceOptions:
    """The files that hold the sites and their readings."""

    source: Annotated[
        list[Path] | None,
        Argument(help="netCDF files, a table or map of sites, or a covariance matrix."),
    ] = None
    readings: Annotated[
        list[Path] | None, Option(help="One table of readings or more, wide or long.")
    ] = None
    variable: Variable = None


@dataclass(frozen=True)
class ModelOptions:
    """The model of the field: a saved one, a given kernel, or how to learn one."""

    saved_model: Annotated[Path | None, in_panel(MODEL, "Use a saved model.", "--model")] = None
    save_model: Annotated[Path | None, in_panel(MODEL, "Save the model to a .nc file.")] = None
    grid: Annotated[
        str | None,
        in_panel(MODEL, "A grid such as 100x100, over the unit square or over the sites."),
    ] = None
    kernel: Annotated[
        str | None,
        in_panel(MODEL, "rbf, matern12, matern32 or matern52. Fitted unless --length is given."),
    ] = None
    length: Annotated[
        str | None,
        in_panel(
            MODEL, "The kernel's length, or one an axis; km on the Earth. 0.1 on the unit square."
        ),
    ] = None
    variance: Annotated[float | None, in_panel(MODEL, "The kernel's variance; 1 if not given.")] = (
        None
    )
    noise: Annotated[
        str | None,
        in_panel(MODEL, "The noise variance, or its column. Learnt, else a tenth of --variance."),
    ] = None
    covariate: Annotated[
        list[str] | None,
        in_panel(
            MODEL, "A column that the mean follows; NAME=MAP gives it on the grid too. Repeatable."
        ),
    ] = None
    localise: Annotated[bool, in_panel(MODEL, "Damp the sample covariance with distance.")] = True

    @property
    def describes_covariance(self) -> bool:
        """Whether any option was given that a ready-made covariance would leave unused."""
        settings = self.kernel, self.length, self.variance, self.noise
        return any(setting is not None for setting in settings) or not self.localise


@dataclass(frozen=True)
class NetworkOptions:
    """What both commands need to know of the network, besides the model."""

    weights: Annotated[
        str | None,
        Option(help="Where accuracy matters: a column, a GeoTIFF or netCDF map, or polygons."),
    ] = None
    solver: Annotated[str, Option(help="auto, dense, kronecker, lowrank or local.")] = "auto"
    existing: Annotated[
        str | None,
        in_panel(
            CONSTRAINTS, "Sensors already built: ids, indices, a file of points, all or none."
        ),
    ] = None
    costs: Annotated[
        str | None, in_panel(CONSTRAINTS, "A GeoTIFF or netCDF map of costs, or one cost for all.")
    ] = None

    def possible_files(self) -> list[str | None]:
        """Return the values that may name a file to read, which no output may then replace."""
        return [self.weights, self.existing, self.costs]


@dataclass(frozen=True)
class TableOptions:
    """The columns of a table, where their names are not the usual ones."""

    id_column: Annotated[
        str | None, in_panel(TABLES, "Station ids: a column, several with commas, or none.")
    ] = None
    lon_column: Annotated[str | None, in_panel(TABLES, "Longitude.")] = None
    lat_column: Annotated[str | None, in_panel(TABLES, "Latitude.")] = None
    x_column: Annotated[str | None, in_panel(TABLES, "Planar x.")] = None
    y_column: Annotated[str | None, in_panel(TABLES, "Planar y.")] = None
    crs: Annotated[
        str | None, in_panel(TABLES, "The coordinate system of x and y, such as EPSG:25832.")
    ] = None
    cost_column: Annotated[str | None, in_panel(TABLES, "Each site's cost.")] = None
    existing_column: Annotated[str | None, in_panel(TABLES, "Yes where a sensor is built.")] = None
    time_column: Annotated[
        str | None, in_panel(TABLES, "Times: a column, several with commas, or none.")
    ] = None
    decimal: Annotated[
        str | None, in_panel(TABLES, "The decimal mark, where it is unclear: . or ,")
    ] = None


@dataclass(frozen=True)
class FileOptions:
    """How to open the files, and which of their values to take."""

    format: Annotated[
        list[str] | None,
        in_panel(
            FILES,
            "auto, netcdf, covariance, csv, tsv, semicolons, bars, spaces, fixed or workbook. "
            + _TWICE,
        ),
    ] = None
    encoding: Annotated[
        list[str] | None, in_panel(FILES, f"Such as cp1252, if not UTF-8. {_TWICE}")
    ] = None
    sheet: Annotated[
        list[str] | None, in_panel(FILES, f"A workbook's sheet, or a file in a zip. {_TWICE}")
    ] = None
    gap: Annotated[
        list[str] | None, in_panel(FILES, "A mark for a missing reading, or none. Repeatable.")
    ] = None
    select: Annotated[
        list[str] | None, in_panel(FILES, "NAME=VALUE, of a dimension or a column. Repeatable.")
    ] = None
    mask: Annotated[
        str | None,
        in_panel(FILES, "The netCDF variable that is 0 on land; NAME=VALUE to keep; or none."),
    ] = None
    repeats: Annotated[
        str | None, in_panel(FILES, "Merge repeated readings: mean, first, last, min or max.")
    ] = None


@dataclass(frozen=True)
class OutputOptions:
    """Where the result goes."""

    as_json: Json = False
    out: Annotated[Path | None, in_panel(OUTPUT, "Write a .csv, .json or .geojson file.")] = None
    plot: Plot = None


@dataclass(frozen=True)
class SearchOptions:
    """How many sensors `place` chooses, and by what method."""

    k: Annotated[int | None, Option("-k", "--sensors", help="The number of new sensors.")] = None
    max_error: Annotated[
        float | None, Option(help="Place as few sensors as reach this error; -k is then a cap.")
    ] = None
    criterion: Annotated[str, Option(help="mi, entropy or variance.")] = "mi"
    refine: Annotated[bool, Option("--refine", help="Swap sensors until no swap helps.")] = False


@dataclass(frozen=True)
class PlaceConstraints(NetworkOptions):
    """Where new sensors may go, and what they may cost."""

    budget: Annotated[
        str | None, in_panel(CONSTRAINTS, "The most to spend; 10,20,40 gives a plan for each.")
    ] = None
    candidates: Annotated[
        str | None, in_panel(CONSTRAINTS, "Where sensors may go: ids, indices or a file of points.")
    ] = None
    within: Annotated[str | None, in_panel(CONSTRAINTS, "A file of polygons to keep inside.")] = (
        None
    )
    outside: Annotated[str | None, in_panel(CONSTRAINTS, "A file of polygons to keep out of.")] = (
        None
    )
    spacing: Annotated[
        float | None, in_panel(CONSTRAINTS, "The least distance between sensors; km on the Earth.")
    ] = None
    candidate_column: Annotated[str | None, in_panel(TABLES, "Yes where a sensor may go.")] = None

    def possible_files(self) -> list[str | None]:
        return [*super().possible_files(), self.candidates, self.within, self.outside]


@dataclass(frozen=True)
class ReportOptions:
    """What `place` reports with its plan, or in place of it."""

    compare: Annotated[
        bool, in_panel(OUTPUT, "Set the criteria beside an even spread and random.", "--compare")
    ] = False
    certify: Annotated[
        bool | None, in_panel(OUTPUT, "Tighten the bound. By default, where that takes a second.")
    ] = None
    holdout: Annotated[
        float | None,
        in_panel(OUTPUT, "Also report the error against k on this last share of the times."),
    ] = None
    guarantee: Annotated[
        bool,
        in_panel(OUTPUT, "Show MI against k with Theorem 7, in place of a plan.", "--guarantee"),
    ] = False


@dataclass(frozen=True)
class RetireConstraints(NetworkOptions):
    """What the closures must save, and which stations they must spare."""

    savings: Annotated[float | None, in_panel(CONSTRAINTS, "Close enough to save this much.")] = (
        None
    )
    keep: Annotated[
        str | None,
        in_panel(CONSTRAINTS, "Stations that must stay: ids, indices or a file of points."),
    ] = None

    def possible_files(self) -> list[str | None]:
        return [*super().possible_files(), self.keep]


@dataclass(frozen=True, kw_only=True)
class PlaceOptions:
    """All the options of `place`."""

    search: SearchOptions
    sources: SourceOptions
    model: ModelOptions
    constraints: PlaceConstraints
    tables: TableOptions
    files: FileOptions
    report: ReportOptions
    output: OutputOptions


@dataclass(frozen=True, kw_only=True)
class RetireOptions:
    """All the options of `retire`."""

    close: Annotated[
        str | None, Option("-k", "--close", help="How many to close, such as 20 or 30%.")
    ] = None
    sources: SourceOptions
    model: ModelOptions
    constraints: RetireConstraints
    tables: TableOptions
    files: FileOptions
    output: OutputOptions


FieldOptions = PlaceOptions | RetireOptions
