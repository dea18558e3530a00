"""`jaxgreedy place`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from .common import OUTPUT, Json, Plot, Variable, check_outputs, start_jax

MODEL, LIMITS, TABLES = "Model", "Constraints", "Tables"


def _in(panel: str, text: str) -> Any:
    return Option(help=text, rich_help_panel=panel)


def place(
    source: Annotated[
        Path | None, Argument(help="A netCDF field, a table of sites or a covariance matrix.")
    ] = None,
    k: Annotated[int | None, Option("-k", "--sensors", help="The number of new sensors.")] = None,
    readings: Annotated[Path | None, Option(help="A table of readings, wide or long.")] = None,
    variable: Variable = None,
    criterion: Annotated[str, Option(help="mi, entropy or variance.")] = "mi",
    refine: Annotated[bool, Option("--refine", help="Swap sensors until no swap helps.")] = False,
    solver: Annotated[str, Option(help="auto, dense, kronecker, lowrank or local.")] = "auto",
    grid: Annotated[
        str | None, _in(MODEL, "A grid such as 100x100, over the unit square or over the sites.")
    ] = None,
    kernel: Annotated[
        str | None,
        _in(
            MODEL,
            "rbf, matern12, matern32 or matern52. Fitted to the readings unless --length is given.",
        ),
    ] = None,
    length: Annotated[
        str | None,
        _in(MODEL, "The kernel's length, or one an axis; km on the Earth. 0.1 on the unit square."),
    ] = None,
    variance: Annotated[float | None, _in(MODEL, "The kernel's variance; 1 if not given.")] = None,
    noise: Annotated[
        float | None,
        _in(MODEL, "The noise variance. Learnt from readings, else a tenth of --variance."),
    ] = None,
    candidates: Annotated[
        str | None, _in(LIMITS, "Where sensors may go: ids or indices, with commas.")
    ] = None,
    existing: Annotated[
        str | None, _in(LIMITS, "Sensors already built: ids or indices, all or none.")
    ] = None,
    budget: Annotated[
        float | None, _in(LIMITS, "The most to spend, by the table's cost column.")
    ] = None,
    spacing: Annotated[
        float | None, _in(LIMITS, "The least distance between sensors; km on the Earth.")
    ] = None,
    id_column: Annotated[str | None, _in(TABLES, "Station ids.")] = None,
    lon_column: Annotated[str | None, _in(TABLES, "Longitude.")] = None,
    lat_column: Annotated[str | None, _in(TABLES, "Latitude.")] = None,
    x_column: Annotated[str | None, _in(TABLES, "Planar x.")] = None,
    y_column: Annotated[str | None, _in(TABLES, "Planar y.")] = None,
    cost_column: Annotated[str | None, _in(TABLES, "Each site's cost.")] = None,
    existing_column: Annotated[str | None, _in(TABLES, "Yes where a sensor is built.")] = None,
    candidate_column: Annotated[str | None, _in(TABLES, "Yes where a sensor may go.")] = None,
    time_column: Annotated[str | None, _in(TABLES, "The readings' times.")] = None,
    decimal: Annotated[
        str | None, _in(TABLES, "The decimal mark, where it is unclear: . or ,")
    ] = None,
    gap: Annotated[str | None, _in(TABLES, "One more mark for a missing reading.")] = None,
    holdout: Annotated[
        float | None,
        _in(OUTPUT, "Also report the error against k on this last share of the times."),
    ] = None,
    guarantee: Annotated[
        bool,
        Option(
            "--guarantee",
            help="Show MI against k with Theorem 7, in place of a plan.",
            rich_help_panel=OUTPUT,
        ),
    ] = False,
    as_json: Json = False,
    out: Annotated[Path | None, _in(OUTPUT, "Write a .csv, .json or .geojson file.")] = None,
    plot: Plot = None,
) -> None:
    """Choose sites for sensors, and certify how near to the best they are."""
    check_outputs(out, (".csv", ".json", ".geojson"), plot, [source, readings])
    start_jax()
    from ..io.records import Columns
    from .place_inputs import ModelOptions, load
    from .place_run import Choice, run

    columns = Columns(
        id=id_column,
        x=x_column,
        y=y_column,
        lon=lon_column,
        lat=lat_column,
        cost=cost_column,
        existing=existing_column,
        candidate=candidate_column,
        time=time_column,
        value=variable,
        decimal=decimal,
        gap=gap,
    )
    options = ModelOptions(grid, kernel, length, variance, noise)
    choice = Choice(k, criterion, candidates, existing, budget, spacing, refine, solver)
    run(load(source, readings, columns), options, choice, holdout, guarantee, as_json, out, plot)
