"""Results as CSV, JSON or GeoJSON, written atomically."""

import csv
import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files import atomically, check_ending, check_writable
from ..placement.models.model import Model
from ..placement.sites.base import Sites
from ..placement.sites.crs import DEGREES, reproject
from ..results import Result, Table, plain

FORMATS = (".csv", ".json", ".geojson")
# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write(result: Result | Model, path: str | Path) -> None:
    """Write a result or a model to a file, which is replaced only once the new one is complete.

    Args:
        result: a result, such as a `Plan` or a `Cut`, or a model.
        path: the file, whose ending gives the format. A result goes to `.csv` as its table, or to
            `.json` with all its attributes. Sensors whose longitude and latitude are known may go
            to `.geojson`. A model goes to `.nc`, which `load_model` opens.

    Raises:
        InputError: if the format does not suit the result, or the file cannot be written.

    >>> import tempfile
    >>> import jaxgreedy as jg
    >>> result = jg.cut([[0, 1], [1, 0]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     jg.io.write(result, Path(folder, "cut.json"))
    ...     saved = json.loads(Path(folder, "cut.json").read_text())
    >>> int(saved["value"])
    1
    """
    path = Path(path)
    if isinstance(result, Model):
        from .models import save_model  # It loads every kind of model, which a cut does not need.

        return save_model(result, path)
    # A batch of plans has many models, and says what their sites have in common.
    sites = getattr(getattr(result, "model", None), "sites", getattr(result, "common_sites", None))
    check_format(path, sites)
    check_writable(path)
    if path.suffix.lower() == ".csv":
        text = _to_csv(result.table())
    elif sites is not None and path.suffix.lower() == ".geojson":
        text = json.dumps(_to_geojson(result.table(), sites))
    else:
        text = json.dumps(result.to_dict())
    with atomically(path) as file:
        file.write(text.encode())


def check_format(path: Path, sites: Sites | None) -> None:
    """Refuse a file whose ending is no format for a result on these sites."""
    check_ending(path, FORMATS)
    if path.suffix.lower() == ".geojson" and (sites is None or sites.coordinate_system is None):
        raise InputError(
            f"cannot write {path}: GeoJSON needs longitude and latitude, or a coordinate system"
        )


def _to_csv(table: Table) -> str:
    text = io.StringIO()
    columns = [plain(list(column)) for column in table.values()]
    rows = [list(table), *zip(*columns, strict=True)]
    # Text is always quoted, so that no separator inside it starts a new cell in any locale.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_escape_cell(cell) for cell in row] for row in rows)
    return text.getvalue()


def _escape_cell(cell: object) -> object:
    """Return a cell for CSV. An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return int(cell) if isinstance(cell, bool) else cell


def _to_geojson(table: Table, sites: Sites) -> dict[str, Any]:
    """Return a point for each row, in degrees. Projected coordinates stay among its properties."""
    axes = [sites.axis_names[axis] for axis in sites.map_axes()]
    lon_lat = reproject(np.array([table[name] for name in axes]), sites.coordinate_system, DEGREES)
    if sites.lon_lat:
        table = {name: column for name, column in table.items() if name not in axes}
    features = []
    for (lon, lat), *values in zip(lon_lat.T.tolist(), *table.values(), strict=True):
        if abs(lon) > 180:  # RFC 7946 allows no other range.
            lon = (lon + 180) % 360 - 180
        point = {"type": "Point", "coordinates": [lon, lat]}
        properties = plain(dict(zip(table, values, strict=True)))
        features.append({"type": "Feature", "geometry": point, "properties": properties})
    return {"type": "FeatureCollection", "features": features}
