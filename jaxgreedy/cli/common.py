"""What the commands share: their output options, and starting JAX."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ..errors import InputError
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

PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
_CACHE_BYTES = 2**28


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


def start_jax() -> None:
    """Keep compiled code between runs, unless the user has set JAX's cache up themselves."""
    import jax
    import platformdirs

    settings = jax.config.values
    if settings["jax_compilation_cache_dir"] or not settings["jax_enable_compilation_cache"]:
        return
    folder = platformdirs.user_cache_path("jaxgreedy")
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError:
        return
    # Whoever can write to the cache can run code as its user.
    if os.name == "posix" and (
        folder.stat().st_uid != os.getuid() or folder.stat().st_mode & 0o022
    ):
        return
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_compilation_cache_max_size", _CACHE_BYTES)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def number_list(option: str, text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{option} takes numbers separated by commas, not {text!r}") from None


def show(result: "Result", as_json: bool) -> None:
    """Print the table, or JSON with the summary on stderr."""
    if as_json:
        print(json.dumps(result.to_dict()))
        tell("\n".join(result.summary()))
    else:
        print(result.report())


def tell(message: Any) -> None:
    print(message, file=sys.stderr)
