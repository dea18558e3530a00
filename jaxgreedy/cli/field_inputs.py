"""From the files that `place` and `retire` are given to what they hold."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..checks import check_choice
from ..errors import InputError
from ..io.fields.maps import is_vector, read_map, read_region
from ..io.matrices import BINARY, read_covariance
from ..io.source import Form, reading, refuse_unused
from ..io.tables import sheet
from ..io.tables.cells import is_number, meanings
from ..io.tables.columns import Columns, has_sites
from ..io.tables.stations import read_stations
from ..placement.models.model import Model
from ..placement.sites import gis
from ..placement.sites.names import usual
from ..placement.sites.readings import as_readings
from ..placement.sites.sites import Sites
from .common import check_outputs, tell
from .field_options import FORMATS

_NETCDF_STARTS = (b"CDF", b"\x89HDF")
_COLUMNS = ("id", "x", "y", "lon", "lat", "cost", "existing", "candidate", "time")
_READING = (
    "variable",
    "decimal",
    "format",
    "encoding",
    "sheet",
    "gap",
    "select",
    "mask",
    "repeats",
)
_NAMING_FILES = ("weights", "costs", "within", "outside", "existing", "candidates", "keep")


@dataclass(frozen=True)
class Inputs:
    """What the files hold."""

    sites: Sites | None = None
    readings: np.ndarray | None = None
    matrix: Model | None = None
    costs: np.ndarray | None = None
    existing: np.ndarray | None = None
    candidates: np.ndarray | None = None
    others: dict[str, np.ndarray] = field(default_factory=dict)
    unit: str = "units of the readings"
    summary: str = ""
    decimal: str | None = None  # The mark that the user gave.

    def labelled(self, column: np.ndarray) -> Any:
        """A column of the site table, by id if it has ids: a model's sites may be others."""
        ids = self.sites and self.sites.ids
        return dict(zip(ids, column.tolist(), strict=True)) if ids else column

    def per_site(self, option: str, text: str) -> Any:
        """A number, a column of the site table, a map or polygons."""
        if text in self.others:
            return self.labelled(self.others[text])
        if is_number(text):
            return _number(option, text, self.decimal)
        if (named := file_in(text)) is None:
            raise InputError(f"{option}: {text!r} is neither a file nor a column of the site table")
        return read_region(*named) if is_vector(named[0]) else read_map(*named)


def _number(option: str, text: str, decimal: str | None) -> float:
    """Read an option's number. A point is the decimal mark, unless the user has named the comma."""
    by_mark = meanings(text)
    if decimal in by_mark:
        return by_mark[decimal]
    if "," in text and len(set(by_mark.values())) > 1:
        low, high = sorted(by_mark.values())
        raise InputError(
            f"{option} {text} could be {low:.15g} or {high:.15g}: write it without a comma"
        )
    return by_mark["."] if "." in by_mark else by_mark[","]


def file_in(text: str | None) -> tuple[Path, str | None] | None:
    """The file that FILE or FILE:PART names, and the variable, band or layer."""
    whole, (name, _, part) = text or "", (text or "").rpartition(":")
    found = ((Path(whole), None), (Path(name), part))
    return next((named for named in found if len(whole) < 255 and named[0].is_file()), None)


def covariate_options(given: SimpleNamespace) -> dict[str, str | None]:
    """Each covariate's name, and its map if it has one."""
    pairs = [text.partition("=")[::2] for text in given.covariate or ()]
    maps = [name for name, where in pairs if not where and file_in(name)]
    named = {name: where or None for name, where in pairs if name not in maps}
    if len(maps) == len(named) == 1:  # a column and a map, given apart
        return dict.fromkeys(named, maps[0])
    return named | {Path(text).stem: text for text in maps}


def check_files(given: SimpleNamespace) -> None:
    texts = [
        *(vars(given).get(option) for option in _NAMING_FILES),
        *covariate_options(given).values(),
    ]
    inputs = [*(given.source or ()), *(given.readings or ()), given.saved_model]
    inputs += [named[0] for named in map(file_in, texts) if named]
    check_outputs(given.out, FORMATS, given.plot, inputs)
    check_outputs(given.save_model, (".nc",), None, inputs)


def load(given: SimpleNamespace) -> Inputs:
    """Read the files, and say what was read."""
    sources, readings, columns = given.source or [], given.readings or [], _columns(given)
    if not sources and not readings:
        _refuse_others(given, "a run without a file to read", ())
        return Inputs()
    for option in ("format", "encoding", "sheet"):
        if len(getattr(given, option) or ()) > 1 + bool(sources and (readings or sources[1:])):
            raise InputError(f"--{option} is given once, or for the sites and then the readings")
    form = Form(*((o or [None])[0] for o in (given.format, given.encoding, given.sheet)))
    kind = _kind((sources or readings)[0], form, columns)
    if kind in ("netcdf", "binary") and sources and readings:
        raise InputError(f"--readings goes with a table of sites, and {sources[0]} is not one")
    if kind == "netcdf":
        inputs = _field(sources or readings, given, columns)
    elif kind != "table" and len(sources) == 1 and not readings:
        _refuse_others(
            given, "a covariance", ("variable", "decimal", "format", "encoding", "sheet")
        )
        form = form._replace(format=None) if form.format == "covariance" else form
        matrix: Any = read_covariance(sources[0], columns.value, columns.decimal, **form._asdict())
        inputs = Inputs(matrix=matrix, summary=matrix.summary)
    else:
        refuse_unused("a table", mask=given.mask)
        # After `--readings *.csv`, the shell leaves all files but the first among the arguments.
        sites, rest = None, [*readings, *sources]
        if sources and (
            len(rest) == 1 or _lists_sites(sources[0], [*readings, *sources[1:]], form, columns)
        ):
            sites, rest = sources[0], [*readings, *sources[1:]]
        options = {name: getattr(given, name) for name in Form._fields}
        inputs = Inputs(**vars(read_stations(sites, rest, columns, **options)))
    for line in inputs.summary.splitlines():
        tell(f"read {line}")
    return replace(inputs, decimal=given.decimal)


def _columns(given: SimpleNamespace) -> Columns:
    if given.decimal is not None:
        check_choice("decimal mark", given.decimal, (".", ","))
    if not all("=" in text for text in given.select or ()):
        raise InputError("--select takes NAME=VALUE")
    return Columns(
        **{kind: getattr(given, f"{kind}_column") for kind in _COLUMNS},
        value=given.variable,
        decimal=given.decimal,
        gap=given.gap,
        crs=given.crs,
        others=(
            *covariate_options(given),
            *filter(None, (given.noise, given.weights, given.costs)),
        ),
        select=dict(text.split("=", 1) for text in given.select or ()),
        repeats=given.repeats,
    )


def _refuse_others(given: SimpleNamespace, what: str, used: tuple[str, ...]) -> None:
    options = {kind: getattr(given, f"{kind}_column") for kind in _COLUMNS}
    options |= {name: getattr(given, name) for name in _READING if name not in used}
    refuse_unused(what, **options)


def _field(paths: list[Path], given: SimpleNamespace, columns: Columns) -> Inputs:
    from ..io.fields.netcdf import read_field

    _refuse_others(given, "netCDF", ("variable", "format", "gap", "select", "mask", "repeats"))
    values = read_field(
        paths,
        given.variable,
        select=columns.select,
        mask=given.mask,
        gap=given.gap,
        repeats=given.repeats,
    )
    with reading(paths[0]):
        record, sites = as_readings(values)
    if given.crs is not None:
        sites.crs = gis.system(given.crs).to_wkt()
    unit = str(values.attrs.get("units", Inputs.unit))
    return Inputs(sites, record, unit=unit, summary=values.attrs["summary"])


def _kind(source: Path, form: Form, columns: Columns) -> str:
    format = check_choice(
        "--format", form.format or "auto", ("netcdf", "covariance", *sheet.FORMATS)
    )
    if format in ("netcdf", "covariance"):
        return format
    with reading(source), source.open("rb") as file:
        suffix = source.suffix.lower()
        if format == "auto" and suffix in BINARY:
            return "binary"
        if format == "auto" and (
            suffix in (".nc", ".nc4") or file.read(4).startswith(_NETCDF_STARTS)
        ):
            return "netcdf"
    if any(getattr(columns, kind) for kind in _COLUMNS) or not (top := _top(source, form)):
        return "table"
    rows = top.rows
    if has_sites(top, columns) or any(usual("x", row) for row in rows[:20]):
        return "table"
    count, width = sum(is_number(row[-1]) for row in rows), len(rows[-1])
    return "covariance" if count <= width + 1 and all(map(is_number, rows[-1][1:])) else "table"


def _top(path: Path, form: Form) -> sheet.Sheet | None:
    """The first rows, if they can be had. If not, the reader will say why."""
    with suppress(InputError), reading(path), warnings.catch_warnings(action="ignore"):
        if sheet.is_workbook(path, form):
            return sheet.read_sheet(path, form)
        if not is_vector(path):
            lines = sheet.read_text(path, form).split("\n", 100)[:100]
            return sheet.parse_sheet(path, "\n".join(lines), form.format)
    return None


def _lists_sites(path: Path, others: list[Path], form: Form, columns: Columns) -> bool:
    """Whether the first of several files is a table of sites, and not one more of the readings."""
    one, two = _top(path, form), _top(others[0], form)
    if one is None or two is None or path == others[0]:
        return True
    if one.rows[0] == two.rows[0]:
        return False
    return len(others) == 1 or bool(columns.x or columns.lon) or has_sites(one, columns)
