"""`jaxgreedy cut`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
    in_panel,
    show,
    start_jax,
)

if TYPE_CHECKING:
    from ..maxcut.inputs import UserGraph
    from .cut_report import CutReport, QuboReport

_DEFAULT_ALGORITHM = "sg3"
_MAX_PANELS = 9


@dataclass(frozen=True)
class SolverOptions:
    """The problem to solve, and the method and effort to spend on it."""

    algorithm: Annotated[str, Option(help="d2greedy, rdgreedy, sg, sg3, ec or gw.")] = (
        _DEFAULT_ALGORITHM
    )
    restarts: Annotated[
        int | None, Option(help="Keep the best of so many runs, or anneal so many replicas.")
    ] = None
    refine: Annotated[bool, Option("--refine", help="Flip single vertices until none helps.")] = (
        False
    )
    shuffle: Annotated[bool, Option("--shuffle", help="Take the vertices in a random order.")] = (
        False
    )
    sweeps: Annotated[int | None, Option(help="Anneal for so many sweeps.")] = None
    seconds: Annotated[float | None, Option(help="Anneal for so long in all.")] = None
    bound: Annotated[bool, Option("--bound", help="Prove how good the answer is.")] = False
    qubo: Annotated[
        bool, Option("--qubo", help="The file holds Q: find the 0s and 1s that make x'Qx least.")
    ] = False
    maximise: Annotated[bool, Option("--maximise", help="Make x'Qx greatest instead.")] = False
    seed: Seed = 0


@dataclass(frozen=True)
class GraphFileOptions:
    """How to read the files of graphs."""

    variable: Variable = None
    format: Format = None
    encoding: Encoding = None
    sheet: Sheet = None
    weight_column: WeightColumn = None


@dataclass(frozen=True)
class CutOutputOptions:
    """Where the cuts go."""

    as_json: Json = False
    out: Annotated[
        Path | None, in_panel(OUTPUT, "Write each vertex's side to a .csv or .json file.")
    ] = None
    plot: Plot = None


def cut(
    graphs: Annotated[
        list[Path],
        Argument(help="Edge lists, matrices, or rudy, DIMACS, METIS, GraphML, GML or Pajek files."),
    ],
    solver: SolverOptions,
    files: GraphFileOptions,
    output: CutOutputOptions,
) -> None:
    """Find a heavy cut of each graph."""
    check_outputs(output.out, (".csv", ".json"), output.plot, graphs)
    if solver.maximise and not solver.qubo:
        raise InputError("--maximise is for --qubo: a cut is always made heavy")
    if solver.qubo and (solver.algorithm != _DEFAULT_ALGORITHM or solver.shuffle or output.plot):
        raise InputError("--qubo always anneals, and has no --algorithm, --shuffle or --plot")
    start_jax()
    from ..io.output import write
    from .cut_report import CutReport

    names, problems = _read(graphs, files, diagonal=solver.qubo)
    solve = _solve_qubos if solver.qubo else _solve_cuts
    report = solve(names, problems, solver)
    if output.out is not None:
        write(report, output.out)
    show(report, output.as_json)
    if output.plot is not None and isinstance(report, CutReport):
        _draw(report, output.plot)


def _read(
    paths: list[Path], files: GraphFileOptions, diagonal: bool
) -> tuple[list[str], "list[UserGraph]"]:
    """Return the names and the graphs of all the files. Those that share a file are numbered."""
    names: list[str] = []
    graphs: list[UserGraph] = []
    for path in paths:
        found = graphs_in(
            path,
            files.variable,
            format=files.format,
            encoding=files.encoding,
            sheet=files.sheet,
            weight=files.weight_column,
            diagonal=diagonal,
        )
        graphs += found
        names += [f"{path}[{i}]" for i in range(len(found))] if len(found) > 1 else [str(path)]
    return names, graphs


def _solve_cuts(names: list[str], graphs: "list[UserGraph]", solver: SolverOptions) -> "CutReport":
    import jaxgreedy as jg

    from .cut_report import CutReport

    cuts = jg.cut(
        graphs,
        solver.algorithm,
        restarts=solver.restarts,
        refine=solver.refine,
        shuffle=solver.shuffle,
        seed=solver.seed,
        sweeps=solver.sweeps,
        seconds=solver.seconds,
        bound=solver.bound,
    )
    return CutReport(names, graphs, cuts)


def _solve_qubos(
    names: list[str], problems: "list[UserGraph]", solver: SolverOptions
) -> "QuboReport":
    import jaxgreedy as jg

    from .cut_report import QuboReport

    solutions = [
        jg.qubo(
            problem.matrix,
            maximise=solver.maximise,
            restarts=solver.restarts,
            seed=solver.seed,
            sweeps=solver.sweeps,
            seconds=None if solver.seconds is None else solver.seconds / len(problems),
            bound=solver.bound,
        )
        for problem in problems
    ]
    return QuboReport(names, problems, solutions)


def _draw(report: "CutReport", path: Path) -> None:
    from .. import plot
    from ..plot.axes import save

    shown = enumerate(report.graphs[:_MAX_PANELS])
    save(path, [partial(plot.cut, report.cuts[i], graph) for i, graph in shown])
