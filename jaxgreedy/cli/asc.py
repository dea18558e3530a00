"""`jaxgreedy asc`."""

from collections.abc import Mapping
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
# These choose the slides' master graphs, unless an option or a resumed study says otherwise.
_SLIDES = {"noise": "gaussian", "vertices": 100, "masters": 1, "seed": 0}


def asc(
    graphs: Annotated[
        list[Path] | None,
        Argument(help="The master graphs; by default, the slides' own for this noise."),
    ] = None,
    noise: Annotated[str | None, Option(help="gaussian, the default, or reversal.")] = None,
    levels: Annotated[
        str | None,
        Option(help="Noise levels, with commas; by default a fifth of the mean weight, or 0.65."),
    ] = None,
    trials: Annotated[
        int | None, Option(help="The number of noisy pairs of each master; 1000 if not given.")
    ] = None,
    masters: Annotated[
        int | None, Option(help="Draw so many of the slides' masters; errors then cover them.")
    ] = None,
    vertices: Annotated[
        int | None, Option(help="The size of the slides' master; 100 if not given.")
    ] = None,
    seed: Annotated[
        int | None, Option(help="The seed of all random draws; 0 if not given.")
    ] = None,
    algorithms: Annotated[
        str | None, Option(help="Some of d2greedy, rdgreedy, sg, sg3 and ec, with commas.")
    ] = None,
    chance: Annotated[
        bool | None,
        Option(help="Measure the content that owes nothing to the graph, as is the default."),
    ] = None,
    shuffle: Annotated[
        bool | None, Option("--shuffle", help="Take the vertices in a random order.")
    ] = None,
    keep_missing: Annotated[
        bool | None, Option(help="Leave missing edges missing under noise, as is the default.")
    ] = None,
    coins: Annotated[
        str | None, Option(help="own, the default, or shared by the two runs of a pair.")
    ] = None,
    ties: Annotated[
        str | None,
        Option(help="shared, the default, where both runs prefer the earlier vertex, or own."),
    ] = None,
    compare: Annotated[
        str | None, Option(help="Two algorithms, with a comma, for a paired test.")
    ] = None,
    variable: Variable = None,
    format: Format = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    weight_column: WeightColumn = None,
    resume: Annotated[
        bool,
        Option(
            "--resume",
            help="Go on from what --out holds, with its settings for those not given.",
            rich_help_panel=LONG,
        ),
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
    study_file = _check_files(graphs or [], out, per_pair, plot)
    start_jax()
    import jax

    import jaxgreedy as jg

    if slurm:
        join_job()
    saved: Mapping[str, Any] = {}
    if resume and study_file is not None and has_content(study_file):
        saved = jg.load_study(study_file).settings
    chosen = None if algorithms is None else _names(algorithms)
    rivals = compare and _rivals(compare, chosen or saved.get("algorithms"))
    reading = {
        "variable": variable,
        "format": format,
        "encoding": encoding,
        "sheet": sheet,
        "weight": weight_column,
    }
    family = {"noise": noise, "vertices": vertices, "masters": masters, "seed": seed}
    try:
        with stopping_on_sigterm():
            study = jg.information(
                _masters(graphs, reading, family, saved),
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
                per_pair=True if per_pair else None,
                out=study_file,
                resume=resume,
            )
    except KeyboardInterrupt:
        if study_file is not None and study_file.exists():
            tell(f"Stopped. Run again with --resume to go on from {study_file}.")
        raise
    if jax.process_index():  # The first host reports for all of them.
        return
    if out is not None and out != study_file:
        jg.io.write(study, out)
    if per_pair is not None and study.per_pair is not None:
        jg.io.write(study.per_pair, per_pair)
    show(study, as_json, **({"compare": study.compare(*rivals)} if rivals else {}))
    if plot is not None:
        _draw(study, plot)


def _check_files(
    graphs: list[Path], out: Path | None, per_pair: Path | None, plot: Path | None
) -> Path | None:
    """Check the outputs before any work, and return the file in which the study is saved."""
    check_outputs(out, (".json", ".csv"), plot, graphs)
    study_file = out
    if out is not None and out.suffix.lower() != ".json":
        study_file = out.with_name(f"{out.name}.json")
        # The table is made from the study beside it, so only resuming that study may replace it.
        if has_content(out) and not has_content(study_file):
            raise InputError(
                f"{out} exists and belongs to no saved study: remove it or name another file"
            )
    if per_pair and per_pair.resolve() in {path.resolve() for path in (out, study_file) if path}:
        raise InputError(f"--per-pair and --out both name {per_pair}")
    check_outputs(per_pair, (".json", ".csv"), None, graphs)
    return study_file


def _names(text: str) -> list[str]:
    return [name.strip().lower() for name in text.split(",")]


def _rivals(text: str, chosen: list[str] | None) -> tuple[str, str]:
    """Check the two algorithms of `--compare` now, and not after the study has run."""
    from ..maxcut.algorithms import ALGORITHMS

    names, known = _names(text), chosen or list(ALGORITHMS)
    if len(names) != 2 or not set(names) <= set(known):
        raise InputError(f"--compare takes two of {', '.join(known)}, not {text!r}")
    return names[0], names[1]


def _masters(
    paths: list[Path] | None,
    reading: dict[str, Any],
    family: dict[str, Any],
    saved: Mapping[str, Any],
) -> list[Any]:
    """Read the master graphs, or draw the slides' own by the options in `family`."""
    import jaxgreedy as jg

    from ..asc.pairs.limits import require_masters
    from ..io.source import refuse_unused

    given = {name: value for name, value in family.items() if value is not None}
    if paths:
        for name in ("vertices", "masters"):
            if name in given:
                raise InputError(f"--{name} is for the slides' master graphs: drop it, or the file")
        return [graph for path in paths for graph in graphs_in(path, **reading)]
    refuse_unused("the slides' master graph", **reading)
    family = {**_SLIDES, **saved, **given}
    draw = jg.bipartite_graph if family["noise"].lower() == "reversal" else jg.gaussian_graph
    n, count = family["vertices"], check_integer("--masters", family["masters"], 1)
    require_masters(count, n)
    return [draw(n, family["seed"] * count + i) for i in range(count)]


def _draw(study: "Study", path: Path) -> None:
    from .. import plot
    from ..plot.axes import save

    panels = [partial(plot.steps, study)]
    if study.settings["chance"]:
        panels.insert(0, partial(plot.excess, study))
    if len(study.levels) > 1:
        panels.append(partial(plot.content, study))
    save(path, panels)
