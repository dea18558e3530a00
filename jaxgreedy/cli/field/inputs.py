"""From the files that `place` and `retire` are given to what they hold."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...checks import check_choice
from ...errors import InputError
from ...io.fields.maps import is_vector, read_map, read_region
from ...io.matrices import read_covariance
from ...io.output import FORMATS
from ...io.source import ReadOptions, reading, refuse_unused
from ...io.tables.cells import is_number
from ...io.tables.columns import Columns
from ...io.tables.stations import read_stations
from ...placement.models.model import Model
from ...placement.sites.base import Sites
from ...placement.sites.crs import parse_crs
from ...placement.sites.labels import PerSite
from ...placement.sites.readings import as_readings
from ..common import check_outputs, tell
from .detection import Content, detect_content, is_site_table, named_columns
from .options import FieldOptions, FileOptions, SourceOptions
from .values import find_file, parse_covariates, parse_number

# The options that each reader uses. The readers of tables use all but `--mask`.
_NETCDF_OPTIONS = ("variable", "format", "gap", "select", "mask", "repeats")
_COVARIANCE_OPTIONS = ("variable", "decimal", "format", "encoding", "sheet")


@dataclass(frozen=True)
class Inputs:
    """What the files hold. Whatever they lack is None.

    Attributes:
        sites: the stations, or the cells of a field.
        readings: of shape (times, sites), with NaN for gaps.
        covariance: the model, if the file was a covariance matrix.
        costs, existing, candidates: those columns of the site table.
        other_columns: the site table's columns that an option names, such as a covariate.
        unit: that of the readings, for the labels of pictures.
        summary: what was read, in words.
        decimal: the decimal mark, if the user named one.
    """

    sites: Sites | None = None
    readings: np.ndarray | None = None
    covariance: Model | None = None
    costs: np.ndarray | None = None
    existing: np.ndarray | None = None
    candidates: np.ndarray | None = None
    other_columns: dict[str, np.ndarray] = field(default_factory=dict)
    unit: str = "units of the readings"
    summary: str = ""
    decimal: str | None = None

    def by_id(self, column: np.ndarray) -> PerSite:
        """Label a column of the site table by id, since a saved model may have other sites."""
        if self.sites is None or not self.sites.ids:
            return column
        return dict(zip(self.sites.ids, column.tolist(), strict=True))

    def resolve(self, flag: str, text: str) -> PerSite:
        """Return what an option gives: a site table's column, a number, a map or polygons."""
        if text in self.other_columns:
            return self.by_id(self.other_columns[text])
        if is_number(text):
            return parse_number(flag, text, self.decimal)
        file = find_file(text)
        if file is None:
            raise InputError(f"{flag}: {text!r} is neither a file nor a column of the site table")
        return read_region(*file) if is_vector(file.path) else read_map(*file)


def check_files(options: FieldOptions) -> None:
    """Check, before any work, that each output can be written and would replace no input."""
    sources, model, output = options.sources, options.model, options.output
    texts = [*options.constraints.possible_files(), *parse_covariates(model.covariate).values()]
    inputs = [*(sources.source or ()), *(sources.readings or ()), model.saved_model]
    inputs += [file.path for file in map(find_file, texts) if file]
    check_outputs(output.out, FORMATS, output.plot, inputs)
    check_outputs(model.save_model, (".nc",), None, inputs)


def read_inputs(options: FieldOptions, candidate_column: str | None = None) -> Inputs:
    """Read the files, and say on stderr what was read."""
    columns = _describe_columns(options, candidate_column)
    inputs = _read(options.sources, options.files, columns)
    for line in inputs.summary.splitlines():
        tell(f"read {line}")
    return replace(inputs, decimal=columns.decimal)


def _describe_columns(options: FieldOptions, candidate_column: str | None) -> Columns:
    """Gather all that the options say of a table's columns, in the form that the readers take."""
    tables, files, constraints = options.tables, options.files, options.constraints
    if tables.decimal is not None:
        check_choice("decimal mark", tables.decimal, (".", ","))
    if not all("=" in text for text in files.select or ()):
        raise InputError("--select takes NAME=VALUE")
    may_be_columns = options.model.noise, constraints.weights, constraints.costs
    return Columns(
        id=tables.id_column,
        x=tables.x_column,
        y=tables.y_column,
        lon=tables.lon_column,
        lat=tables.lat_column,
        cost=tables.cost_column,
        existing=tables.existing_column,
        candidate=candidate_column,
        time=tables.time_column,
        value=options.sources.variable,
        decimal=tables.decimal,
        gap=files.gap,
        crs=tables.crs,
        others=(*parse_covariates(options.model.covariate), *filter(None, may_be_columns)),
        select=dict(text.split("=", 1) for text in files.select or ()),
        repeats=files.repeats,
    )


def _read(sources: SourceOptions, files: FileOptions, columns: Columns) -> Inputs:
    """Choose the reader by the first file."""
    arguments, readings = sources.source or [], sources.readings or []
    paths = [*arguments, *readings]
    if not paths:
        _refuse_other_options("a run without a file to read", (), files, columns)
        return Inputs()
    form = _form_of_first(files, may_have_two=bool(arguments) and len(paths) > 1)
    content = detect_content(paths[0], form, columns)
    if content in (Content.NETCDF, Content.BINARY_COVARIANCE) and arguments and readings:
        raise InputError(f"--readings goes with a table of sites, and {paths[0]} is not one")
    if content is Content.NETCDF:
        return _read_netcdf(paths, files, columns)
    if content is not Content.TABLE and len(arguments) == 1 and not readings:
        return _read_covariance(paths[0], form, files, columns)
    return _read_tables(arguments, readings, form, files, columns)


def _form_of_first(files: FileOptions, may_have_two: bool) -> ReadOptions:
    """Return how to open the first file. A second value of an option is for the readings."""
    given = {"format": files.format, "encoding": files.encoding, "sheet": files.sheet}
    for name, values in given.items():
        if values and len(values) > (2 if may_have_two else 1):
            raise InputError(f"--{name} is given once, or for the sites and then the readings")
    return ReadOptions(**{name: values[0] for name, values in given.items() if values})


def _read_netcdf(paths: list[Path], files: FileOptions, columns: Columns) -> Inputs:
    from ...io.fields.netcdf import read_field

    _refuse_other_options("netCDF", _NETCDF_OPTIONS, files, columns)
    values = read_field(
        paths,
        columns.value,
        select=columns.select,
        mask=files.mask,
        gap=files.gap,
        repeats=files.repeats,
    )
    with reading(paths[0]):
        readings, sites = as_readings(values)
    if columns.crs is not None:
        sites.crs = parse_crs(columns.crs).to_wkt()
    unit = str(values.attrs.get("units", Inputs.unit))
    return Inputs(sites, readings, unit=unit, summary=values.attrs["summary"])


def _read_covariance(path: Path, form: ReadOptions, files: FileOptions, columns: Columns) -> Inputs:
    _refuse_other_options("a covariance", _COVARIANCE_OPTIONS, files, columns)
    covariance: Any = read_covariance(  # The reader adds a summary to the model.
        path,
        columns.value,
        columns.decimal,
        format=None if form.format == "covariance" else form.format,
        encoding=form.encoding,
        sheet=form.sheet,
    )
    return Inputs(covariance=covariance, summary=covariance.summary)


def _read_tables(
    arguments: list[Path],
    readings: list[Path],
    form: ReadOptions,
    files: FileOptions,
    columns: Columns,
) -> Inputs:
    refuse_unused("a table", mask=files.mask)
    # After `--readings *.csv`, the shell leaves all files but the first among the arguments.
    later = [*readings, *arguments[1:]]
    if arguments and is_site_table(arguments[0], later, form, columns):
        site_table, records = arguments[0], later
    else:
        site_table, records = None, [*readings, *arguments]
    stations = read_stations(
        site_table,
        records,
        columns,
        format=files.format,
        encoding=files.encoding,
        sheet=files.sheet,
    )
    return Inputs(
        stations.sites,
        stations.readings,
        costs=stations.costs,
        existing=stations.existing,
        candidates=stations.candidates,
        other_columns=stations.others,
        summary=stations.summary,
    )


def _refuse_other_options(
    what: str, used: tuple[str, ...], files: FileOptions, columns: Columns
) -> None:
    """Refuse any option on reading that was given, and that the reader of `what` would ignore."""
    given = named_columns(columns) | {"variable": columns.value, "decimal": columns.decimal}
    given |= asdict(files)
    refuse_unused(what, **{name: value for name, value in given.items() if name not in used})
