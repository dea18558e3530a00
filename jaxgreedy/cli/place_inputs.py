"""From the files and options of `jaxgreedy place` to a model."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError, one_of
from ..io.cells import is_number
from ..io.matrices import BINARY, read_covariance
from ..io.records import Columns
from ..io.sheet import read_sheet
from ..io.source import reading
from ..io.stations import is_site_header, read_stations
from ..placement.models.empirical import empirical
from ..placement.models.kernels import KERNELS
from ..placement.models.model import Model
from ..placement.models.names import usual
from ..placement.models.process import GaussianProcess
from ..placement.models.readings import as_readings, site_means, still_reporting
from ..placement.models.sites import Grid, Points, Sites, require_room, western_edge
from .common import number_list

_NETCDF_STARTS = (b"CDF", b"\x89HDF")


@dataclass(frozen=True)
class Inputs:
    """What the files hold."""

    sites: Sites | None = None
    readings: np.ndarray | None = None
    matrix: Model | None = None
    costs: np.ndarray | None = None
    existing: np.ndarray | None = None
    candidates: np.ndarray | None = None
    unit: str = "units of the readings"


def load(source: Path | None, readings: Path | None, columns: Columns) -> Inputs:
    if columns.decimal is not None:
        one_of("decimal mark", columns.decimal, (".", ","))
    if source is None and readings is None:
        return Inputs()
    kind = "table" if source is None else _kind(source, columns)
    if source is None or kind == "table" or readings is not None:
        if kind in ("netCDF", "binary"):
            raise InputError(f"--readings goes with a table of sites, and {source} is not one")
        return Inputs(**vars(read_stations(source, readings, columns)))
    if kind != "netCDF":
        return Inputs(matrix=read_covariance(source, columns.value, columns.decimal))

    from ..io.netcdf import read_field

    field = read_field(source, columns.value)
    with reading(source):
        values, sites = as_readings(field)
    return Inputs(sites, values, unit=str(field.attrs.get("units", Inputs.unit)))


def _kind(source: Path, columns: Columns) -> str:
    with reading(source), source.open("rb") as file:
        if source.suffix.lower() in BINARY:
            return "binary"
        if source.suffix.lower() in (".nc", ".nc4") or file.read(4).startswith(_NETCDF_STARTS):
            return "netCDF"
        rows = read_sheet(source, limit=100).rows
    if any(is_site_header(row, columns) or usual("x", row) for row in rows[:20]):
        return "table"
    wide = len(rows) <= len(rows[-1]) + 4 or is_number(rows[0][-1])
    return "matrix" if wide and all(map(is_number, rows[-1][1:])) else "table"


@dataclass(frozen=True)
class ModelOptions:
    grid: str | None
    kernel: str | None
    length: str | None
    variance: float | None
    noise: float | None

    def model(self, inputs: Inputs) -> Model:
        if inputs.matrix is not None:
            if any(option is not None for option in vars(self).values()):
                raise InputError(
                    "a covariance is the whole model, noise included: drop the model options"
                )
            return inputs.matrix
        if inputs.sites is None:
            if self.grid is None:
                raise InputError("give a file to place on, or a grid such as --grid 100x100")
            return self._process(Grid(*(np.linspace(0, 1, m) for m in self._shape())), "0.1")
        model = self.learn(inputs.sites, inputs.readings)
        if self.grid is None:
            return model
        assert isinstance(model, GaussianProcess)
        if not isinstance(inputs.sites, Points) or not inputs.sites.ids:
            raise InputError("--grid adds sites to a table of stations with ids")
        return model.extend(self._grid_over(inputs.sites))

    def learn(self, sites: Sites, readings: np.ndarray | None) -> Model:
        """The given kernel, else a fitted one where one is needed, else the sample covariance."""
        if self.length is not None or readings is None:
            process = self._process(sites, None)
            if readings is None:
                return process
            readings, sites = as_readings(readings, sites)
            process = GaussianProcess(sites, process.kernel, process.noise, site_means(readings))
            process.reporting = process.support[still_reporting(readings)[process.support]]
            return process
        if self.variance is not None:
            raise InputError("--variance goes with --length; without them it is learnt")
        if self.kernel is None and self.grid is None and len(readings) > 1:
            return empirical(readings, self.noise, sites)
        if self.noise is not None:
            raise InputError("a fit learns the noise: drop --noise, or give --length too")

        from ..placement.models.fit import fit

        return fit(sites, readings, self.kernel or "rbf")

    def _process(self, sites: Sites, default: str | None) -> GaussianProcess:
        if (length := self.length or default) is None:
            raise InputError("a table of sites needs --readings, or the kernel's --length")
        variance = 1.0 if self.variance is None else self.variance
        kernel = KERNELS[one_of("kernel", self.kernel or "rbf", KERNELS)]
        noise = variance / 10 if self.noise is None else self.noise
        return GaussianProcess(sites, kernel(number_list("--length", length), variance), noise)

    def _shape(self) -> list[int]:
        parts = re.split(r"\s*[xX\u00d7*,]\s*", (self.grid or "").strip())
        if not all(part.isdecimal() and 0 < len(part) < 19 and int(part) for part in parts):
            raise InputError(f"--grid takes sizes such as 1000x1000, not {self.grid!r}")
        require_room(shape := [int(part) for part in parts])
        return shape

    def _grid_over(self, sites: Sites) -> Grid:
        shape, spans = self._shape(), sites.coordinates(np.arange(sites.size))
        if len(shape) != len(spans):
            raise InputError(f"--grid needs {len(spans)} sizes, one for each of the sites' axes")
        if sites.lon_lat and (west := western_edge(spans[sites.lon_lat[0]])) is not None:
            spans[sites.lon_lat[0]] = (spans[sites.lon_lat[0]] - west) % 360 + west
        axes = (
            np.linspace(span.min(), span.max(), m) for span, m in zip(spans, shape, strict=True)
        )
        return Grid(*axes, axis_names=sites.axis_names)
