"""`jaxgreedy cut`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .common import (
    OUTPUT,
    Encoding,
    Format,
    Json,
    Plot,
    Seed,
    Sheet,
    Variable,
    WeightColumn,
    check_outputs,
    graphs_in,
    show,
    start_jax,
)

_MOST_PANELS = 9


def cut(
    graphs: Annotated[
        list[Path],
        Argument(help="Edge lists, matrices, or rudy, DIMACS, METIS, GraphML, GML or Pajek files."),
    ],
    algorithm: Annotated[str, Option(help="d2greedy, rdgreedy, sg, sg3 or ec.")] = "sg3",
    restarts: Annotated[int, Option(help="Keep the best of so many runs.")] = 1,
    refine: Annotated[
        bool, Option("--refine", help="Flip single vertices until none helps.")
    ] = False,
    shuffle: Annotated[
        bool, Option("--shuffle", help="Take the vertices in a random order.")
    ] = False,
    seed: Seed = 0,
    variable: Variable = None,
    format: Format = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    weight_column: WeightColumn = None,
    as_json: Json = False,
    out: Annotated[
        Path | None,
        Option(help="Write each vertex's side to a .csv or .json file.", rich_help_panel=OUTPUT),
    ] = None,
    plot: Plot = None,
) -> None:
    """Find a heavy cut of each graph."""
    check_outputs(out, (".csv", ".json"), plot, graphs)
    start_jax()
    import jaxgreedy as jg

    from .cut_report import CutReport

    reading = {"format": format, "encoding": encoding, "sheet": sheet, "weight": weight_column}
    found, names = [], []
    for path in graphs:
        found += (some := graphs_in(path, variable, **reading))
        names += [f"{path}[{i}]" if len(some) > 1 else str(path) for i in range(len(some))]
    cuts = jg.cut(found, algorithm, restarts, refine, shuffle=shuffle, seed=seed)
    report = CutReport(names, found, cuts)
    if out is not None:
        jg.io.write(report, out)
    show(report, as_json)
    if plot is not None:
        from ..plot.axes import save

        shown = range(min(len(found), _MOST_PANELS))
        save(plot, [lambda ax, i=i: jg.plot.cut(cuts[i], found[i], ax) for i in shown])
