"""What the commands share: some options, the checks of their outputs, and their printing."""

import json
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ..errors import InputError, printable
from ..files import check_ending, check_writable

if TYPE_CHECKING:
    from ..io.graphs.reader import ReadGraph
    from ..results import Result

# The titles of the panels in `--help`.
MODEL = "Model"
CONSTRAINTS = "Constraints"
TABLES = "Tables"
FILES = "Files"
OUTPUT = "Output"

PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def in_panel(panel: str, text: str, *flags: str) -> Any:
    """Declare an option that `--help` shows in a panel. Without `flags`, its name is its flag."""
    return Option(*flags, help=text, rich_help_panel=panel)


Json = Annotated[bool, in_panel(OUTPUT, "Print JSON alone on stdout.", "--json")]
Plot = Annotated[Path | None, in_panel(OUTPUT, "Draw to a .png, .svg or .pdf file.")]
Variable = Annotated[str | None, Option(help="The variable to read, where a file holds several.")]
Seed = Annotated[int, Option(help="The seed of all random draws.")]

# These say how to read a graph.
Format = Annotated[
    str | None,
    in_panel(FILES, "rudy, edges, matrix, metis, mtx, graphml, gml, pajek, dimacs or networkx."),
]
Encoding = Annotated[str | None, in_panel(FILES, "Such as cp1252, if not UTF-8.")]
Sheet = Annotated[str | None, in_panel(FILES, "A workbook's sheet, or a file in a zip.")]
WeightColumn = Annotated[
    str | None, in_panel(FILES, "The weights' column, by name or number, or none.")
]

# The flag that stands for each argument of a reader.
_COLUMNS = ("id", "x", "y", "lon", "lat", "cost", "existing", "candidate", "time", "weight")
_SAME_NAME = (
    *("variable", "format", "encoding", "sheet", "qubo", "select"),
    *("mask", "gap", "repeats", "decimal", "crs"),
)
_FLAGS = {
    "value": "--variable",
    **{name: f"--{name}-column" for name in _COLUMNS},
    **{name: f"--{name}" for name in _SAME_NAME},
}


def start_jax() -> None:
    """Import JAX and set up its compilation cache. Call this before anything is compiled."""
    from . import cache

    cache.start()


def check_outputs(
    out: Path | None, formats: tuple[str, ...], plot: Path | None, inputs: Iterable[Path | None]
) -> None:
    """Check, before any work, that each output has a known format, is writable and is no input.

    Args:
        out: the file for the result, if one was asked for.
        formats: the endings that `out` may have.
        plot: the file for the picture, if one was asked for.
        inputs: the files that the command reads.
    """
    sources = [source for source in inputs if source and source.exists()]
    for path, endings in ((out, formats), (plot, PICTURES)):
        if path is None:
            continue
        if path.exists() and any(path.samefile(source) for source in sources):
            raise InputError(f"cannot write {path}: it is one of the inputs")
        check_ending(path, endings)
        check_writable(path)


def graphs_in(path: Path, variable: str | None, **reading: Any) -> "list[ReadGraph]":
    """Read a file's graphs as `read_graphs` does, and say on stderr what was read."""
    from ..io.graphs.reader import read_graphs

    graphs = read_graphs(path, variable, **reading)
    others = f"; the first of {len(graphs):,}" if len(graphs) > 1 else ""
    tell(f"read {graphs[0].summary}{others}")
    return graphs


def number_list(option: str, text: str) -> list[float]:
    """Parse the value of an option that takes numbers separated by commas."""
    refuse_thousands(option, text)
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{option} takes numbers separated by commas, not {text!r}") from None


def refuse_thousands(option: str, text: str) -> None:
    """Refuse a thousands separator in a list, where `1,000` would be read as 1 and 0."""
    if re.search(r"\d,0\d", text):
        raise InputError(f"{option} {text}: commas separate numbers here, so write none inside one")


def as_flags(message: str) -> str:
    """Replace the arguments that a reader's message names in backticks with their flags.

    >>> as_flags("name the column with `Columns.lon`, or give `encoding`")
    'name the column with --lon-column, or give --encoding'
    """
    return re.sub(r"`(?:Columns\.)?(\w+)`", lambda name: _FLAGS.get(name[1], name[0]), message)


def show(result: "Result", as_json: bool, **more: "Result") -> None:
    """Print a result as a table, or as JSON with its summary on stderr.

    Further results follow the table, or go into the JSON under their keywords.
    """
    if not as_json:
        print(printable("\n\n".join(one.report() for one in (result, *more.values()))))
        return
    record = result.to_dict()
    for key, one in more.items():
        record[key] = one.to_dict()
    print(json.dumps(record))
    tell("\n".join(result.summary()))


def tell(message: object) -> None:
    """Print a message on stderr, since stdout is for the result."""
    print(printable(str(message)), file=sys.stderr)
