"""Compiled code kept on disk between commands, and the mending of what a kill leaves there.

JAX writes an entry in place and then its companion, the time of last use. It never replaces an
entry that it cannot read, and it stores nothing more while any entry lacks its companion.
"""

import os
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import jax
from filelock import FileLock

_MOST_BYTES = 2**28
_UNREADABLE = r"Error reading persistent compilation cache entry for '([\w.-]+)'"
_PATIENCE = 1.0  # seconds to wait for another command; the next run can do the mending


def start() -> None:
    """Keep compiled code between runs, unless the user has set JAX's cache up themselves."""
    settings = jax.config.values
    if not settings["jax_enable_compilation_cache"]:
        return
    if not settings["jax_compilation_cache_dir"] and (folder := _private_folder()):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_compilation_cache_max_size", _MOST_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    if jax.config.values["jax_compilation_cache_max_size"] > 0:  # else there are no companions
        _discard(lambda entry: not _companion(entry).exists())
    warnings.filterwarnings("always", _UNREADABLE)


def mend(warning: str) -> bool:
    """If JAX warns that it cannot read a function's entry, make way for the one it compiles now."""
    found = re.match(_UNREADABLE, warning)
    if found:
        _discard(lambda entry: entry.name.startswith(f"{found[1]}-"))
    return bool(found)


def _private_folder() -> Path | None:
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jaxgreedy"
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError):  # The second means that the user has no home folder.
        return None
    # Whoever can write to the cache can run code as its user.
    status = folder.stat()
    shared = os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o022)
    return None if shared else folder


def _discard(broken: Callable[[Path], bool]) -> None:
    if not (name := jax.config.values["jax_compilation_cache_dir"]):
        return
    folder = Path(name)
    with suppress(OSError):
        if suspects := list(filter(broken, folder.glob("*-cache"))):
            with FileLock(folder / ".lockfile", timeout=_PATIENCE):  # JAX holds it as it writes
                for entry in filter(broken, suspects):
                    entry.unlink(missing_ok=True)
                    _companion(entry).unlink(missing_ok=True)


def _companion(entry: Path) -> Path:
    return entry.with_name(f"{entry.name.removesuffix('-cache')}-atime")
