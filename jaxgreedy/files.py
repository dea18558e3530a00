"""Writing a file so that a crash cannot lose its content."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .errors import InputError


def check_ending(path: Path, endings: tuple[str, ...]) -> None:
    """Refuse to write a file whose name does not end in one of the known formats."""
    if path.suffix.lower() not in endings:
        raise InputError(f"cannot write {path}: its name must end in {', '.join(endings)}")


def check_writable(path: Path) -> None:
    """Fail now, not after the work, if `path` cannot be written."""
    folder = path.resolve().parent
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is a folder or a device, not a file")
    if not folder.is_dir():
        raise InputError(f"cannot write {path}: the folder {folder} does not exist")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"cannot write {path}: permission denied")


def has_content(path: Path) -> bool:
    """Tell whether a file exists and is not empty, so that replacing it would lose something."""
    return path.exists() and path.stat().st_size > 0


@contextmanager
def atomically(path: Path) -> Iterator[BinaryIO]:
    """Open a draft that replaces `path` once the block has ended without an error.

    A reader sees the old content or the new, and never a part. The file keeps its permissions, and
    a symbolic link keeps pointing to it.
    """
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("wb") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
