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
from ..placement.sites import gis
from ..placement.sites.sites import Sites
from ..results import Result, Table, plain

FORMATS = (".csv", ".json", ".geojson")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write(result: Result | Model, path: str | Path) -> None:
    """Write a result in the format of the path's ending, or a model to a `.nc` file.

    GeoJSON is for sensors on the Earth.
    """
    path = Path(path)
    if isinstance(result, Model):
        from .models import save_model

        return save_model(result, path)
    sites = getattr(getattr(result, "model", None), "sites", None)
    check_format(path, sites)
    check_writable(path)
    if path.suffix.lower() == ".csv":
        text = _csv(result.table())
    elif sites is not None and path.suffix.lower() == ".geojson":
        text = json.dumps(_geojson(result.table(), sites))
    else:
        text = json.dumps(result.to_dict())
    with atomically(path) as file:
        file.write(text.encode())


def check_format(path: Path, sites: Sites | None) -> None:
    check_ending(path, FORMATS)
    if path.suffix.lower() == ".geojson" and (sites is None or gis.system_of(sites) is None):
        raise InputError(
            f"cannot write {path}: GeoJSON needs longitude and latitude, or a coordinate system"
        )


def _csv(table: Table) -> str:
    text = io.StringIO()
    rows = [list(table), *zip(*map(plain, map(list, table.values())), strict=True)]
    # Text is always quoted, so that no separator inside it starts a new cell in any locale.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_as_text(cell) for cell in row] for row in rows)
    return text.getvalue()


def _as_text(cell: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return int(cell) if isinstance(cell, bool) else cell


def _geojson(table: Table, sites: Sites) -> dict[str, Any]:
    names = [sites.axis_names[axis] for axis in gis.east_and_north(sites)]
    at = gis.transform(np.array([table[n] for n in names]), gis.system_of(sites), gis.DEGREES)
    table = {
        name: column for name, column in table.items() if not sites.lon_lat or name not in names
    }
    features = []
    for (east, north), *values in zip(at.T.tolist(), *table.values(), strict=True):
        row = plain(dict(zip(table, values, strict=True)))
        position = [east if abs(east) <= 180 else (east + 180) % 360 - 180, north]
        point = {"type": "Point", "coordinates": position}
        features.append({"type": "Feature", "geometry": point, "properties": row})
    return {"type": "FeatureCollection", "features": features}
