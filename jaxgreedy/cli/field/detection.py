"""Telling what a file holds, from its name and its first rows."""

import warnings
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

from ...checks import check_choice
from ...errors import InputError
from ...io.fields.maps import is_vector
from ...io.matrices import BINARY
from ...io.source import ReadOptions, reading
from ...io.tables import sheet
from ...io.tables.cells import is_number
from ...io.tables.columns import Columns, has_sites
from ...placement.sites.names import find_name

_NETCDF_ENDINGS = (".nc", ".nc4")
_NETCDF_SIGNATURES = (b"CDF", b"\x89HDF")
_LINES_READ = 100  # These are enough to reach a header under an agency's preamble.
_HEADER_ROWS = 20  # A column named x is looked for in so many rows.


class Content(Enum):
    """What a file holds, and so which reader it needs."""

    NETCDF = auto()
    BINARY_COVARIANCE = auto()
    TEXT_COVARIANCE = auto()
    TABLE = auto()


def named_columns(columns: Columns) -> dict[str, str | None]:
    """Return what the `--*-column` options say, under the names that `Columns` has for them."""
    return {
        "id": columns.id,
        "x": columns.x,
        "y": columns.y,
        "lon": columns.lon,
        "lat": columns.lat,
        "cost": columns.cost,
        "existing": columns.existing,
        "candidate": columns.candidate,
        "time": columns.time,
    }


def detect_content(path: Path, form: ReadOptions, columns: Columns) -> Content:
    """Tell what a file holds. `--format` decides, then the file's name, and then its start."""
    formats = ("netcdf", "covariance", *sheet.FORMATS)
    format = check_choice("--format", form.format or "auto", formats)
    if format == "netcdf":
        return Content.NETCDF
    if format == "covariance":
        return Content.TEXT_COVARIANCE
    with reading(path), path.open("rb") as file:
        ending, signature = path.suffix.lower(), file.read(4)
    if format == "auto" and ending in BINARY:
        return Content.BINARY_COVARIANCE
    if format == "auto" and (ending in _NETCDF_ENDINGS or signature.startswith(_NETCDF_SIGNATURES)):
        return Content.NETCDF
    if any(named_columns(columns).values()):
        return Content.TABLE
    top = _read_top(path, form)
    return Content.TEXT_COVARIANCE if top and _is_matrix(top, columns) else Content.TABLE


def is_site_table(path: Path, others: list[Path], form: ReadOptions, columns: Columns) -> bool:
    """Tell whether the first file is a table of sites, and not one more file of readings."""
    if not others or path == others[0]:
        return True
    first, second = _read_top(path, form), _read_top(others[0], form)
    if first is None or second is None:
        return True
    if first.rows[0] == second.rows[0]:  # Files with one header are parts of one record.
        return False
    return len(others) == 1 or bool(columns.x or columns.lon) or has_sites(first, columns)


def _is_matrix(top: sheet.Sheet, columns: Columns) -> bool:
    """Tell whether rows have no coordinates, and are numbers that could make a square."""
    if has_sites(top, columns) or any(find_name("x", row) for row in top.rows[:_HEADER_ROWS]):
        return False
    last = top.rows[-1]
    numeric_rows = sum(is_number(row[-1]) for row in top.rows)
    # The header may be numbers too, and the first cell of a row may be a label.
    return numeric_rows <= len(last) + 1 and all(is_number(cell) for cell in last[1:])


def _read_top(path: Path, form: ReadOptions) -> sheet.Sheet | None:
    """Read the first rows, if they can be had. If not, the file's reader will say why."""
    with suppress(InputError), reading(path), warnings.catch_warnings(action="ignore"):
        if sheet.is_workbook(path, form):
            return sheet.read_sheet(path, form)
        if not is_vector(path):
            lines = sheet.read_text(path, form).split("\n", _LINES_READ)[:_LINES_READ]
            return sheet.parse_sheet(path, "\n".join(lines), form.format)
    return None
