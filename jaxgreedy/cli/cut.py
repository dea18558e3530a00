"""`jaxgreedy cut`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..errors import InputError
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
    algorithm: Annotated[str, Option(help="d2greedy, rdgreedy, sg, sg3, ec or gw.")] = "sg3",
    restarts: Annotated[
        int | None, Option(help="Keep the best of so many runs, or anneal so many replicas.")
    ] = None,
    refine: Annotated[
        bool, Option("--refine", help="Flip single vertices until none helps.")
    ] = False,
    shuffle: Annotated[
        bool, Option("--shuffle", help="Take the vertices in a random order.")
    ] = False,
    sweeps: Annotated[int | None, Option(help="Anneal for so many sweeps.")] = None,
    seconds: Annotated[float | None, Option(help="Anneal for so long in all.")] = None,
    bound: Annotated[bool, Option("--bound", help="Prove how good the answer is.")] = False,
    qubo: Annotated[
        bool, Option("--qubo", help="The file holds Q: find the 0s and 1s that make x'Qx least.")
    ] = False,
    maximise: Annotated[bool, Option("--maximise", help="Make x'Qx greatest instead.")] = False,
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
    if maximise and not qubo:
        raise InputError("--maximise is for --qubo: a cut is always made heavy")
    if qubo and (algorithm != "sg3" or shuffle or plot):
        raise InputError("--qubo always anneals, and has no --algorithm, --shuffle or --plot")
    start_jax()
    import jaxgreedy as jg

    from .cut_report import CutReport, QuboReport

    reading = {"format": format, "encoding": encoding, "sheet": sheet, "weight": weight_column}
    found, names = [], []
    for path in graphs:
        found += (some := graphs_in(path, variable, diagonal=qubo, **reading))
        names += [f"{path}[{i}]" if len(some) > 1 else str(path) for i in range(len(some))]
    options: dict[str, Any] = {"restarts": restarts, "sweeps": sweeps, "bound": bound, "seed": seed}
    report: CutReport | QuboReport
    if qubo:
        options |= {"maximise": maximise, "seconds": seconds and seconds / len(found)}
        report = QuboReport(names, found, [jg.qubo(q.matrix, **options) for q in found])
    else:
        cuts = jg.cut(found, algorithm, refine=refine, shuffle=shuffle, seconds=seconds, **options)
        report = CutReport(names, found, cuts)
    if out is not None:
        jg.io.write(report, out)
    show(report, as_json)
    if plot is not None:
        from ..plot.axes import save

        shown = range(min(len(found), _MOST_PANELS))
        save(plot, [lambda ax, i=i: jg.plot.cut(cuts[i], found[i], ax) for i in shown])
