"""`jaxgreedy asc`."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..errors import InputError
from ..files import has_content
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
    number_list,
    show,
    start_jax,
    tell,
)

LONG = "Long runs"


def asc(
    graph: Annotated[
        Path | None, Argument(help="The master graph; by default, the slides' own for this noise.")
    ] = None,
    noise: Annotated[str, Option(help="gaussian or reversal.")] = "gaussian",
    levels: Annotated[
        str | None, Option(help="Noise levels, with commas; 125 or 0.65 if not given.")
    ] = None,
    trials: Annotated[int, Option(help="The number of noisy pairs.")] = 1000,
    vertices: Annotated[
        int | None, Option(help="The size of the slides' master; 100 if not given.")
    ] = None,
    seed: Seed = 0,
    algorithms: Annotated[
        str | None, Option(help="Some of d2greedy, rdgreedy, sg, sg3 and ec, with commas.")
    ] = None,
    chance: Annotated[
        bool, Option(help="Measure the content that owes nothing to the graph.")
    ] = True,
    shuffle: Annotated[
        bool, Option("--shuffle", help="Take the vertices in a random order.")
    ] = False,
    keep_missing: Annotated[
        bool, Option("--keep-missing", help="Leave missing edges missing under noise.")
    ] = False,
    variable: Variable = None,
    format: Format = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    weight_column: WeightColumn = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on from what --out holds.", rich_help_panel=LONG)
    ] = False,
    slurm: Annotated[
        bool,
        Option("--slurm", help="Share the trials among a SLURM job's tasks.", rich_help_panel=LONG),
    ] = False,
    as_json: Json = False,
    out: Annotated[
        Path | None,
        Option(
            help="Save as it runs to a .json file, or to a .csv with a .csv.json beside it.",
            rich_help_panel=OUTPUT,
        ),
    ] = None,
    plot: Plot = None,
) -> None:
    """Measure the information content of the greedy MaxCut algorithms."""
    check_outputs(out, (".json", ".csv"), plot, [graph])
    state = (
        out if out is None or out.suffix.lower() == ".json" else out.with_name(f"{out.name}.json")
    )
    # The table is made from the study beside it, so only resuming that study may replace it.
    if out and state and has_content(out) and not has_content(state):
        raise InputError(
            f"{out} exists and belongs to no saved study: remove it or name another file"
        )
    start_jax()
    import jax

    import jaxgreedy as jg

    reading = {"format": format, "encoding": encoding, "sheet": sheet, "weight": weight_column}
    if slurm:
        _join_slurm_job()
    try:
        study = jg.information(
            _master(graph, reading | {"variable": variable}, noise, vertices, seed),
            noise,
            None if levels is None else number_list("--levels", levels),
            None if algorithms is None else [name.strip() for name in algorithms.split(",")],
            trials,
            seed,
            chance,
            shuffle=shuffle,
            keep_missing=keep_missing,
            out=state,
            resume=resume,
        )
    except KeyboardInterrupt:
        if state is not None and state.exists():
            tell(f"Stopped. Run again with --resume to go on from {state}.")
        raise
    if jax.process_index():
        return
    if out is not None and out != state:
        jg.io.write(study, out)
    show(study, as_json)
    if plot is not None:
        from ..plot.axes import save

        panels: list[Any] = [
            lambda ax: jg.plot.steps(study, ax),
            lambda ax: jg.plot.content(study, ax),
        ]
        save(plot, panels[: 1 + (len(study.levels) > 1)])


def _master(
    path: Path | None, reading: dict[str, Any], noise: str, vertices: int | None, seed: int
) -> Any:
    import jaxgreedy as jg

    from ..io.source import refuse_unused

    if path is None:
        refuse_unused("the slides' master graph", **reading)
        make = jg.bipartite_graph if noise.lower() == "reversal" else jg.gaussian_graph
        return make(100 if vertices is None else vertices, seed)
    if vertices is not None:
        raise InputError("--vertices sizes the slides' master graph: drop it, or the file")
    graphs = graphs_in(path, **reading)
    if len(graphs) > 1:
        raise InputError(f"{path} holds {len(graphs)} graphs, and a study has one master")
    return graphs[0]


def _join_slurm_job() -> None:
    import jax

    from ..asc.trials import from_all_hosts

    if "SLURM_STEP_NODELIST" not in os.environ:
        raise InputError("--slurm works inside a job step: start the command with srun")
    jax.distributed.initialize(cluster_detection_method="slurm")
    # Gloo greets on stdout when the hosts first meet, and stdout is for the result.
    result = os.dup(1)
    os.dup2(2, 1)
    from_all_hosts(0)
    os.dup2(result, 1)
    os.close(result)
