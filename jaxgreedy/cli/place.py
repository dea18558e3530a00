"""`jaxgreedy place`."""

from types import SimpleNamespace
from typing import Annotated

from typer import Option

from . import field_options as o
from .common import OUTPUT, Json, Plot, Variable, start_jax
from .field_options import LIMITS, TABLES, in_panel


def place(
    source: o.Source = None,
    k: Annotated[int | None, Option("-k", "--sensors", help="The number of new sensors.")] = None,
    criterion: Annotated[str, Option(help="mi, entropy or variance.")] = "mi",
    refine: Annotated[bool, Option("--refine", help="Swap sensors until no swap helps.")] = False,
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
    budget: Annotated[float | None, in_panel(LIMITS, "The most to spend.")] = None,
    candidates: Annotated[
        str | None, in_panel(LIMITS, "Where sensors may go: ids, indices or a file of points.")
    ] = None,
    within: Annotated[str | None, in_panel(LIMITS, "A file of polygons to keep inside.")] = None,
    outside: Annotated[str | None, in_panel(LIMITS, "A file of polygons to keep out of.")] = None,
    spacing: Annotated[
        float | None, in_panel(LIMITS, "The least distance between sensors; km on the Earth.")
    ] = None,
    candidate_column: Annotated[str | None, in_panel(TABLES, "Yes where a sensor may go.")] = None,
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
    compare: Annotated[
        bool, in_panel(OUTPUT, "Set the criteria beside an even spread and random.", "--compare")
    ] = False,
    certify: Annotated[
        bool | None, in_panel(OUTPUT, "Tighten the bound. By default, where that takes a second.")
    ] = None,
    holdout: Annotated[
        float | None,
        in_panel(OUTPUT, "Also report the error against k on this last share of the times."),
    ] = None,
    guarantee: Annotated[
        bool,
        in_panel(OUTPUT, "Show MI against k with Theorem 7, in place of a plan.", "--guarantee"),
    ] = False,
    as_json: Json = False,
    out: o.Out = None,
    plot: Plot = None,
) -> None:
    """Choose sites for sensors, and certify how near to the best they are."""
    given = SimpleNamespace(**locals())
    start_jax()
    from .place_run import run

    run(given)
