"""From the files that `place` and `retire` are given to what they hold."""

from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..errors import InputError, one_of
from ..io.cells import is_number
from ..io.maps import is_vector, read_map, read_region
from ..io.matrices import BINARY, read_covariance
from ..io.records import Columns
from ..io.sheet import read_sheet
from ..io.source import reading
from ..io.stations import is_site_header, read_stations
from ..placement.models import gis
from ..placement.models.model import Model
from ..placement.models.names import usual
from ..placement.models.readings import as_readings
from ..placement.models.sites import Sites
from .common import check_outputs
from .field_options import FORMATS

_NETCDF_STARTS = (b"CDF", b"\x89HDF")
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

    def labelled(self, column: np.ndarray) -> Any:
        """A column of the site table, by id if it has ids: a model's sites may be others."""
        ids = self.sites and self.sites.ids
        return dict(zip(ids, column.tolist(), strict=True)) if ids else column

    def per_site(self, option: str, text: str) -> Any:
        """A number, a column of the site table, a map or polygons."""
        if text in self.others:
            return self.labelled(self.others[text])
        if is_number(text):
            return float(text.replace(",", "."))
        if (named := file_in(text)) is None:
            raise InputError(f"{option}: {text!r} is neither a file nor a column of the site table")
        return read_region(*named) if is_vector(named[0]) else read_map(*named)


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
    inputs = [given.source, given.readings, given.saved_model]
    inputs += [named[0] for named in map(file_in, texts) if named]
    check_outputs(given.out, FORMATS, given.plot, inputs)
    check_outputs(given.save_model, (".nc",), None, inputs)


def load(given: SimpleNamespace) -> Inputs:
    source, readings = given.source, given.readings
    if given.decimal is not None:
        one_of("decimal mark", given.decimal, (".", ","))
    if source is None and readings is None:
        return Inputs()
    kinds = ("id", "x", "y", "lon", "lat", "cost", "existing", "candidate", "time")
    columns = Columns(
        **{kind: getattr(given, f"{kind}_column") for kind in kinds},
        value=given.variable,
        decimal=given.decimal,
        gap=given.gap,
        crs=given.crs,
        others=(
            *covariate_options(given),
            *filter(None, (given.noise, given.weights, given.costs)),
        ),
    )
    kind = "table" if source is None else _kind(source, columns)
    if source is None or kind == "table" or readings is not None:
        if kind in ("netCDF", "binary"):
            raise InputError(f"--readings goes with a table of sites, and {source} is not one")
        return Inputs(**vars(read_stations(source, readings, columns)))
    if kind != "netCDF":
        return Inputs(matrix=read_covariance(source, columns.value, columns.decimal))

    from ..io.netcdf import read_field

    values = read_field(source, columns.value)
    with reading(source):
        record, sites = as_readings(values)
    if given.crs is not None:
        sites.crs = gis.system(given.crs).to_wkt()
    return Inputs(sites, record, unit=str(values.attrs.get("units", Inputs.unit)))


def _kind(source: Path, columns: Columns) -> str:
    with reading(source), source.open("rb") as file:
        if is_vector(source):
            return "table"
        if source.suffix.lower() in BINARY:
            return "binary"
        if source.suffix.lower() in (".nc", ".nc4") or file.read(4).startswith(_NETCDF_STARTS):
            return "netCDF"
        rows = read_sheet(source, limit=100).rows
    if any(is_site_header(row, columns) or usual("x", row) for row in rows[:20]):
        return "table"
    wide = len(rows) <= len(rows[-1]) + 4 or is_number(rows[0][-1])
    return "matrix" if wide and all(map(is_number, rows[-1][1:])) else "table"
