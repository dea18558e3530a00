"""`jaxgreedy asc`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ..checks import check_integer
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
from .slurm import join_job, stopping_on_sigterm

if TYPE_CHECKING:
    from ..asc.study import Study

LONG = "Long runs"


def asc(
    graphs: Annotated[
        list[Path] | None,
        Argument(help="The master graphs; by default, the slides' own for this noise."),
    ] = None,
    noise: Annotated[str, Option(help="gaussian or reversal.")] = "gaussian",
    levels: Annotated[
        str | None,
        Option(help="Noise levels, with commas; by default a fifth of the mean weight, or 0.65."),
    ] = None,
    trials: Annotated[int, Option(help="The number of noisy pairs of each master.")] = 1000,
    masters: Annotated[
        int | None, Option(help="Draw so many of the slides' masters; errors then cover them.")
    ] = None,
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
        bool | None, Option(help="Leave missing edges missing under noise, as is the default.")
    ] = None,
    coins: Annotated[
        str | None, Option(help="own, the default, or shared by the two runs of a pair.")
    ] = None,
    ties: Annotated[
        str, Option(help="shared, where both runs prefer the earlier vertex, or own.")
    ] = "shared",
    compare: Annotated[
        str | None, Option(help="Two algorithms, with a comma, for a paired test.")
    ] = None,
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
    per_pair: Annotated[
        Path | None,
        Option(help="Write each pair's values to a .csv or .json file.", rich_help_panel=OUTPUT),
    ] = None,
    plot: Plot = None,
) -> None:
    """Measure the information content of the greedy MaxCut algorithms."""
    check_outputs(out, (".json", ".csv"), plot, graphs or [])
    state = (
        out if out is None or out.suffix.lower() == ".json" else out.with_name(f"{out.name}.json")
    )
    # The table is made from the study beside it, so only resuming that study may replace it.
    if out and state and has_content(out) and not has_content(state):
        raise InputError(
            f"{out} exists and belongs to no saved study: remove it or name another file"
        )
    if per_pair and per_pair.resolve() in {path.resolve() for path in (out, state) if path}:
        raise InputError(f"--per-pair and --out both name {per_pair}")
    check_outputs(per_pair, (".json", ".csv"), None, graphs or [])
    start_jax()
    import jax

    import jaxgreedy as jg

    chosen = None if algorithms is None else _names(algorithms)
    rivals = compare and _rivals(compare, chosen)
    reading = {"format": format, "encoding": encoding, "sheet": sheet, "weight": weight_column}
    reading["variable"] = variable
    if slurm:
        join_job()
    try:
        with stopping_on_sigterm():
            study = jg.information(
                _masters(graphs, reading, noise, vertices, masters, seed),
                noise,
                None if levels is None else number_list("--levels", levels),
                chosen,
                trials,
                seed,
                chance,
                shuffle=shuffle,
                keep_missing=keep_missing,
                coins=coins,
                ties=ties,
                per_pair=per_pair is not None,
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
    if per_pair is not None and study.per_pair is not None:
        jg.io.write(study.per_pair, per_pair)
    show(study, as_json, **({"compare": study.compare(*rivals)} if rivals else {}))
    if plot is not None:
        _draw(study, plot)


def _names(text: str) -> list[str]:
    return [name.strip().lower() for name in text.split(",")]


def _rivals(text: str, chosen: list[str] | None) -> tuple[str, str]:
    from ..maxcut.algorithms import ALGORITHMS

    names, known = _names(text), chosen or list(ALGORITHMS)
    if len(names) != 2 or not set(names) <= set(known):
        raise InputError(f"--compare takes two of {', '.join(known)}, not {text!r}")
    return names[0], names[1]


def _masters(
    paths: list[Path] | None,
    reading: dict[str, Any],
    noise: str,
    vertices: int | None,
    count: int | None,
    seed: int,
) -> list[Any]:
    import jaxgreedy as jg

    from ..asc.pairs import require_masters
    from ..io.source import refuse_unused

    if paths:
        if vertices is not None or count is not None:
            flag = "--masters" if vertices is None else "--vertices"
            raise InputError(f"{flag} is for the slides' master graphs: drop it, or the file")
        return [graph for path in paths for graph in graphs_in(path, **reading)]
    refuse_unused("the slides' master graph", **reading)
    make = jg.bipartite_graph if noise.lower() == "reversal" else jg.gaussian_graph
    n = 100 if vertices is None else vertices
    count = check_integer("--masters", 1 if count is None else count, 1)
    require_masters(count, n)
    return [make(n, seed * count + i) for i in range(count)]


def _draw(study: "Study", path: Path) -> None:
    from .. import plot
    from ..plot.axes import save

    chance, sweep = study.settings["chance"], len(study.levels) > 1
    panels = [plot.excess] * chance + [plot.steps] + [plot.content] * sweep
    save(path, [partial(panel, study) for panel in panels])
