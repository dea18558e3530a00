"""What every reader does first: find the file, and name it in whatever goes wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError


class Misread(InputError):
    """An error whose message already names its file."""


def misread(path: Path, line: int | None, cause: str) -> Misread:
    return Misread(f"{path}, line {line}: {cause}" if line else f"{path}: {cause}")


@contextmanager
def reading(path: str | Path) -> Iterator[Path]:
    path = Path(path)
    if not path.is_file():
        raise misread(path, None, "is a folder" if path.is_dir() else "there is no such file")
    if not path.stat().st_size:
        raise misread(path, None, "the file is empty")
    try:
        yield path
    except Misread:
        raise
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


@contextmanager
def parsing(form: str) -> Iterator[None]:
    """Around a library's reader, which may raise nearly anything on a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"cannot be read as {form}, or is cut short: {error}") from None


def one_variable(names: list[str], wanted: str | None) -> str:
    """The variable asked for, or the only one there is."""
    if wanted in names or (wanted is None and len(names) == 1):
        return wanted or names[0]
    if not names:
        raise InputError("it holds no variable of numbers that could be used")
    problem = "it holds several variables" if wanted is None else f"it has no variable {wanted!r}"
    raise InputError(f"{problem}: choose with --variable from {', '.join(names)}")
