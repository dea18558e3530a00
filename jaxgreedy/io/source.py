"""What every reader does first: find the file, get its text, and name it in whatever goes wrong.

A message names an argument in backticks, which the command line turns into its flag.
"""

import io
import threading
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

from ..errors import InputError
from ..runtime import memory

_DECOMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zip": "zipfile"}
_MEMORY_PER_BYTE = 16  # Reading text takes about so many bytes of memory for each of its own.
_CHUNK_BYTES = 2**24  # The memory is checked again after so much has been unpacked.

# The netCDF and HDF5 libraries crash if two threads are inside them, even for different files.
NETCDF_LOCK = threading.RLock()

Paths: TypeAlias = str | Path | Iterable[str | Path]
"""One file or several."""

# These merge the readings of one station and time. pandas and xarray know each by this name.
MERGE_METHODS = ("mean", "first", "last", "min", "max")


class ReadOptions(NamedTuple):
    """What the user says of one file. The reader works out whatever is None.

    Attributes:
        format: the name of the file's format.
        encoding: the encoding of its text.
        sheet: the name of a workbook's sheet, or a pattern for a file in a zip archive.
    """

    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None


class FileError(InputError):
    """An error whose message already names its file."""


def file_error(path: Path, line: int | None, cause: str) -> FileError:
    """Return an error that names a file, and a line of it if one is known."""
    return FileError(f"{path}, line {line}: {cause}" if line else f"{path}: {cause}")


@contextmanager
def reading(path: str | Path) -> Iterator[Path]:
    """Check that a file has content, and put its name before any `InputError` in the block."""
    path = Path(path)
    if not path.is_file():
        raise file_error(path, None, "is a folder" if path.is_dir() else "there is no such file")
    if not path.stat().st_size:
        raise file_error(path, None, "the file is empty")
    try:
        yield path
    except FileError:
        raise
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


@contextmanager
def parsing(format_name: str) -> Iterator[None]:
    """Turn what a library raises on a damaged file, which may be anything, into `InputError`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"cannot be read as {format_name}, or is cut short: {error}") from None


def as_list(given: Any) -> list[Any]:
    """Return an argument that may be None, one value or several as a list."""
    if given is None:
        return []
    return [given] if isinstance(given, str | PathLike | int | float) else [*given]


def format_names(names: Iterable[object], most: int = 30) -> str:
    """Return some names for a message, quoted, and cut off after the first `most`."""
    names = list(names)
    shown = ", ".join(map(repr, names[:most]))
    return f"{shown}, ..." if len(names) > most else shown


def choose_one(kind: str, names: list[str], wanted: str | None, argument: str | None = None) -> str:
    """Return the variable, sheet or file that was asked for, or the only one there is.

    Args:
        kind: what the names belong to, for a message.
        names: those that the file holds.
        wanted: the user's choice, if any.
        argument: the argument by which the user chooses, if it is not named as `kind` is.
    """
    if wanted in names or (wanted is None and len(names) == 1):
        return wanted or names[0]
    if not names:
        raise InputError(f"it holds no {kind} that could be used")
    problem = f"it holds several {kind}s" if wanted is None else f"it has no {kind} {wanted!r}"
    raise InputError(f"{problem}: choose with `{argument or kind}` from {', '.join(names)}")


def refuse_unused(what: str, **given: object) -> None:
    """Refuse each of some arguments that was given, since it cannot apply to `what`."""
    for name, value in given.items():
        if value:
            raise InputError(f"`{name}` does not apply to {what}")


def without_compression_suffix(path: Path) -> Path:
    """Return a path without an ending such as .gz."""
    return path.with_suffix("") if path.suffix.lower() in _DECOMPRESSORS else path


def read_bytes(path: Path, member: str | None = None) -> bytes:
    """Return a file's unpacked content, or refuse it as soon as that outgrows the memory.

    Args:
        path: the file, which may be compressed.
        member: a pattern for the name of one file in a zip archive.
    """
    room, chunks = memory.on_host(), []

    def require_memory(size: int) -> None:
        remedy = "split it, or save it as netCDF or .npy"
        memory.require(_MEMORY_PER_BYTE * size, "reading it", remedy, room)

    require_memory(path.stat().st_size)
    with parsing(f"a {path.suffix.lower()} file"), _open_unpacked(path, member) as file:
        while chunk := file.read(_CHUNK_BYTES):
            chunks.append(chunk)
            require_memory(sum(map(len, chunks)))
    return b"".join(chunks)


def _open_unpacked(path: Path, member: str | None) -> IO[bytes]:
    suffix = path.suffix.lower()
    if suffix != ".zip":
        return import_module(_DECOMPRESSORS.get(suffix, "io")).open(path, "rb")
    archive = zipfile.ZipFile(path)
    names = [name for name in archive.namelist() if name[-1] != "/" and "__MACOSX" not in name]
    if matches := [name for name in names if fnmatch(name, member or "*")]:
        names, member = matches, None
    return archive.open(choose_one("file", names, member, "sheet"))


def decode(path: Path, data: bytes, encoding: str | None) -> str:
    """Return a file's bytes as text, with Unix line ends and no byte-order mark."""
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding or "utf-8").read().removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"unknown `encoding` {encoding!r}") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        cause = f"this is not {encoding or 'UTF-8'} text: give `encoding`, such as cp1252 or utf-16"
        raise file_error(path, line, cause) from None
