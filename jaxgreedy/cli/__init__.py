"""The `jaxgreedy` command. Nothing here imports JAX until a command runs."""

import io
import os
import sys
import warnings

import typer

from ..errors import InputError
from .asc import asc
from .common import as_flags, tell
from .cut import cut
from .demo import demo
from .field.commands import place, retire
from .groups import expand_groups

_INTERRUPTED = 130  # The exit status after Ctrl-C, which is 128 + SIGINT.

app = typer.Typer(
    help="Greedy sensor placement, and greedy MaxCut with its information content.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (place, retire, cut, asc, demo):
    app.command()(expand_groups(command))


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit. Each warning, and each error of the user's, is one line on stderr.

    Args:
        arguments: the words after `jaxgreedy`; by default, those of this process.

    Raises:
        SystemExit: always, with the command's exit status.
    """
    # A name that the terminal cannot show is no reason to fail.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = _show_as_note
        try:
            app(arguments, prog_name="jaxgreedy")
        except (InputError, OSError, MemoryError) as error:
            tell(f"error: {as_flags(str(error)) or 'out of memory'}")
            sys.exit(1)
        except ModuleNotFoundError as error:
            tell(f"error: this needs the package {error.name}, which is not installed")
            sys.exit(1)
        except SystemExit as stop:
            if stop.code == _INTERRUPTED and arguments is None:
                # Files are saved by now, and Python would wait for kernels that nothing can stop.
                sys.stdout.flush()
                os._exit(_INTERRUPTED)
            raise


def _show_as_note(message: Warning | str, *_: object, **__: object) -> None:
    tell(f"note: {as_flags(str(message))}")
