"""What every reader does first: find the file, get its text, and name it in whatever goes wrong.

A message names an argument in backticks, which the command line turns into its flag.
"""

import io
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..runtime import memory

COMPRESSED = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zip": "zipfile"}
_GROWTH = 16  # bytes of memory for each byte of text

# The netCDF and HDF5 libraries crash if two threads are inside them, even for different files.
NETCDF_LOCK = threading.RLock()

Paths = str | Path | Iterable[str | Path]


class Form(NamedTuple):
    """What the user says of one file."""

    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None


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


def several(given: Any) -> list[Any]:
    """None, one or many, as a list."""
    if given is None:
        return []
    return [given] if isinstance(given, str | PathLike | int | float) else [*given]


def listed(names: Iterable[Any], most: int = 30) -> str:
    names = list(names)
    return ", ".join(map(repr, names[:most])) + ", ..." * (len(names) > most)


def the_one(kind: str, names: list[str], wanted: str | None, argument: str | None = None) -> str:
    """The variable, sheet or file that was asked for, or the only one there is."""
    if wanted in names or (wanted is None and len(names) == 1):
        return wanted or names[0]
    if not names:
        raise InputError(f"it holds no {kind} that could be used")
    problem = f"it holds several {kind}s" if wanted is None else f"it has no {kind} {wanted!r}"
    raise InputError(f"{problem}: choose with `{argument or kind}` from {', '.join(names)}")


def refuse_unused(what: str, **given: Any) -> None:
    """An argument that was given is never ignored."""
    for name, value in given.items():
        if value:
            raise InputError(f"`{name}` does not apply to {what}")


def uncompressed(path: Path) -> Path:
    """Its name without .gz or the like."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED else path


def read_bytes(path: Path, member: str | None = None) -> bytes:
    """Unpacked, and refused as soon as there is too much."""
    suffix, room, chunks = path.suffix.lower(), memory.on_host(), []
    job = "reading it", "split it, or save it as netCDF or .npy"
    memory.require(_GROWTH * path.stat().st_size, *job, room)
    with parsing(f"a {suffix} file"):
        library = import_module(COMPRESSED.get(suffix, "io"))
        if suffix == ".zip":
            archive = library.ZipFile(path)
            names = [n for n in archive.namelist() if n[-1] != "/" and "__MACOSX" not in n]
            if matches := [name for name in names if fnmatch(name, member or "*")]:
                names, member = matches, None
            file = archive.open(the_one("file", names, member, "sheet"))
        else:
            file = library.open(path, "rb")
        with file:
            while chunk := file.read(2**24):
                chunks.append(chunk)
                memory.require(_GROWTH * sum(map(len, chunks)), *job, room)
    return b"".join(chunks)


def decoded(path: Path, data: bytes, encoding: str | None) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding or "utf-8").read().removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"unknown `encoding` {encoding!r}") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        cause = f"this is not {encoding or 'UTF-8'} text: give `encoding`, such as cp1252 or utf-16"
        raise misread(path, line, cause) from None
