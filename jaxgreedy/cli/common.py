"""What the commands share: their output options, and starting JAX."""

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
    from ..results import Result

OUTPUT = "Output"
Json = Annotated[bool, Option("--json", help="Print JSON alone on stdout.", rich_help_panel=OUTPUT)]
Plot = Annotated[
    Path | None, Option(help="Draw to a .png, .svg or .pdf file.", rich_help_panel=OUTPUT)
]
Variable = Annotated[str | None, Option(help="The variable to read, where a file holds several.")]
Seed = Annotated[int, Option(help="The seed of all random draws.")]

FILES = "Files"
Format = Annotated[
    str | None,
    Option(
        help="rudy, edges, matrix, metis, mtx, graphml, gml, pajek, dimacs or networkx.",
        rich_help_panel=FILES,
    ),
]
Encoding = Annotated[
    str | None, Option(help="Such as cp1252, if not UTF-8.", rich_help_panel=FILES)
]
Sheet = Annotated[
    str | None, Option(help="A workbook's sheet, or a file in a zip.", rich_help_panel=FILES)
]
WeightColumn = Annotated[
    str | None,
    Option(help="The weights' column, by name or number, or none.", rich_help_panel=FILES),
]

_COLUMNS = ("id", "x", "y", "lon", "lat", "cost", "existing", "candidate", "time", "weight")
_OTHERS = (
    "variable",
    "format",
    "encoding",
    "sheet",
    "qubo",
    "select",
    "mask",
    "gap",
    "repeats",
    "decimal",
    "crs",
)
_FLAGS = (
    {"value": "--variable"}
    | {n: f"--{n}-column" for n in _COLUMNS}
    | {n: f"--{n}" for n in _OTHERS}
)

PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def check_outputs(
    out: Path | None, formats: tuple[str, ...], plot: Path | None, inputs: Iterable[Path | None]
) -> None:
    """Before any work: each output has a known format, can be written, and is not an input."""
    for path, endings in ((out, formats), (plot, PICTURES)):
        if path is None:
            continue
        if any(
            source and source.exists() and path.exists() and path.samefile(source)
            for source in inputs
        ):
            raise InputError(f"cannot write {path}: it is one of the inputs")
        check_ending(path, endings)
        check_writable(path)


def as_flags(message: str) -> str:
    """The readers name their arguments in backticks. Here those are flags."""
    return re.sub(r"`(?:Columns\.)?(\w+)`", lambda name: _FLAGS.get(name[1], name[0]), message)


def graphs_in(path: Path, variable: str | None, **reading: Any) -> list[Any]:
    """Read them, and say what was read."""
    from ..io.graphs.reader import read_graphs

    graphs = read_graphs(path, variable, **reading)
    tell(f"read {graphs[0].summary}" + f"; the first of {len(graphs):,}" * (len(graphs) > 1))
    return graphs


def start_jax() -> None:
    from . import cache

    cache.start()


def number_list(option: str, text: str) -> list[float]:
    refuse_thousands(option, text)
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{option} takes numbers separated by commas, not {text!r}") from None


def refuse_thousands(option: str, text: str) -> None:
    """In a list, `1,000` would be read as 1 and 0."""
    if re.search(r"\d,0\d", text):
        raise InputError(f"{option} {text}: commas separate numbers here, so write none inside one")


def show(result: "Result", as_json: bool, **more: "Result") -> None:
    """Print the table, or JSON with the summary on stderr. `more` follow, or go under a key."""
    if as_json:
        extra = {key: one.to_dict() for key, one in more.items()}
        print(json.dumps(result.to_dict() | extra if extra else result.to_dict()))
        tell("\n".join(result.summary()))
    else:
        print(printable("\n\n".join(one.report() for one in (result, *more.values()))))


def tell(message: Any) -> None:
    print(printable(str(message)), file=sys.stderr)
