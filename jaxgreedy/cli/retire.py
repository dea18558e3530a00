"""`jaxgreedy retire`."""

from types import SimpleNamespace
from typing import Annotated

from typer import Option

from . import field_options as o
from .common import Json, Plot, Variable, start_jax
from .field_options import LIMITS, in_panel


def retire(
    source: o.Source = None,
    close: Annotated[
        str | None, Option("-k", "--close", help="How many to close, such as 20 or 30%.")
    ] = None,
    readings: o.Readings = None,
    variable: Variable = None,
    weights: o.Weights = None,
    solver: o.Solver = "auto",
    saved_model: o.SavedModel = None,
    save_model: o.SaveModel = None,
    grid: o.GridSize = None,
    kernel: o.KernelName = None,
    length: o.Length = None,
    variance: o.Variance = None,
    noise: o.Noise = None,
    covariate: o.Covariate = None,
    localise: o.Localise = True,
    existing: o.Existing = None,
    costs: o.Costs = None,
    savings: Annotated[float | None, in_panel(LIMITS, "Close enough to save this much.")] = None,
    keep: Annotated[
        str | None, in_panel(LIMITS, "Stations that must stay: ids, indices or a file of points.")
    ] = None,
    id_column: o.IdColumn = None,
    lon_column: o.LonColumn = None,
    lat_column: o.LatColumn = None,
    x_column: o.XColumn = None,
    y_column: o.YColumn = None,
    crs: o.Crs = None,
    cost_column: o.CostColumn = None,
    existing_column: o.ExistingColumn = None,
    time_column: o.TimeColumn = None,
    decimal: o.Decimal = None,
    format: o.Format = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    gap: o.Gap = None,
    select: o.Select = None,
    mask: o.Mask = None,
    repeats: o.Repeats = None,
    as_json: Json = False,
    out: o.Out = None,
    plot: Plot = None,
) -> None:
    """Choose stations to close with the least loss of accuracy."""
    given = SimpleNamespace(**locals(), candidate_column=None)
    start_jax()
    from .retire_run import run

    run(given)
