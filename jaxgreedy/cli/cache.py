"""JAX's persistent compilation cache, kept private, bounded and in repair between commands.

JAX writes its entries in place and never replaces one, so a kill or a full disk can leave a cache
that fails on every later run. The repair rests on what JAX documents under the setting
`jax_raise_persistent_cache_errors`: it catches an exception from the cache, issues it as a warning,
and goes on without the entry. The command then empties the cache, which needs no knowledge of how
JAX words the warning or lays out its files. So the cache has a folder that holds nothing else.
"""

import os
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax

_MAX_BYTES = 2**28
_WRITABLE_BY_OTHERS = 0o022
_SUBFOLDER = "compiled"


def start() -> None:
    """Keep compiled code between runs, unless the user has turned JAX's cache off."""
    if not jax.config.values["jax_enable_compilation_cache"]:
        return
    chosen = jax.config.values["jax_compilation_cache_dir"]
    if not chosen:
        home = _make_private_folder()
        if home is None:
            return
        jax.config.update("jax_compilation_cache_max_size", _MAX_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    elif Path(chosen).match(f"jaxgreedy/{_SUBFOLDER}"):  # An earlier command set it.
        home = Path(chosen).parent
    elif chosen == os.environ.get("JAX_COMPILATION_CACHE_DIR") and "://" not in chosen:
        home = Path(chosen) / "jaxgreedy"
    else:  # The cache is in the cloud, or belongs to a program that calls this one.
        return
    jax.config.update("jax_compilation_cache_dir", str(home / _SUBFOLDER))
    _empty_on_failure(home / _SUBFOLDER)


def _make_private_folder() -> Path | None:
    """Return this package's folder among the user's caches, if only the user can write to it."""
    try:
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jaxgreedy"
        for folder in (home, home / _SUBFOLDER):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            if _is_shared(folder):  # Whoever can write to the cache can run code as its user.
                return None
    except (OSError, RuntimeError):  # The second means that the user has no home folder.
        return None
    return home


def _is_shared(folder: Path) -> bool:
    if os.name != "posix":
        return False
    status = folder.stat()
    return status.st_uid != os.getuid() or bool(status.st_mode & _WRITABLE_BY_OTHERS)


def _empty_on_failure(folder: Path) -> None:
    """Answer each warning of a failed cache by emptying it, and show all other warnings."""
    show = warnings.showwarning

    def repair_or_show(
        message: Warning | str, category: type[Warning], filename: str, *rest: Any, **named: Any
    ) -> None:
        if _reports_an_exception_in_jax(filename):
            _empty(folder)
        else:
            show(message, category, filename, *rest, **named)

    warnings.showwarning = repair_or_show
    # The repair must not depend on whether the user ignores warnings, or makes errors of them.
    warnings.filterwarnings("default", category=UserWarning, module=r"jax\.")


def _reports_an_exception_in_jax(filename: str) -> bool:
    """Tell whether the file that warns is JAX's, and is handling an exception that it caught."""
    traceback = sys.exc_info()[2]
    if traceback is None or traceback.tb_frame.f_code.co_filename != filename:
        return False
    return Path(filename).is_relative_to(Path(jax.__file__).parent)


def _empty(folder: Path) -> None:
    """Remove the entries. Hidden files stay, since another command may hold one as its lock."""
    for entry in folder.glob("[!.]*"):
        with suppress(OSError):
            entry.unlink()
