"""Being the one run that writes a file, on any disk and among several hosts.

Where the disk has `flock`, the system lets go of the lock when its holder dies. Elsewhere filelock
writes a marker file, and cannot tell whether a holder on another host is alive. So the holder
touches the marker every second, and one that stays untouched is removed. Watching for a change
needs no agreement between the hosts' clocks.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from .errors import InputError

_HEARTBEAT = 1.0  # Seconds between touches.
_SILENCE = 30.0  # Seconds without one, after which the holder is taken to be dead.


@contextmanager
def exclusively(path: Path) -> Iterator[None]:
    """Hold the lock on `path`.

    Raises:
        InputError: if a live run holds it.
    """
    real = path.resolve()
    marker = real.with_name(f".{real.name}.lock")
    lock = FileLock(marker, blocking=False)
    is_held = _try_to_acquire(lock)
    if not is_held and _remove_if_abandoned(marker):
        is_held = _try_to_acquire(lock)
    if not is_held:
        raise InputError(f"another run is writing {path}: wait for it or name another file")
    done = threading.Event()

    def beat() -> None:
        while not done.wait(_HEARTBEAT):
            with suppress(OSError):
                os.utime(marker)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        with suppress(OSError):  # filelock never takes a lock on a file that has been removed.
            marker.unlink()
        lock.release()


def _try_to_acquire(lock: BaseFileLock) -> bool:
    try:
        lock.acquire()
    except Timeout:
        return False
    return True


def _remove_if_abandoned(marker: Path) -> bool:
    """Watch a marker until its holder shows a sign of life, or has been silent for too long.

    Returns:
        Whether the marker is gone.
    """

    def status() -> tuple[int, int]:
        with marker.open("rb") as file:  # Opening makes a network disk refresh what it has cached.
            found = os.fstat(file.fileno())
        return found.st_size, found.st_mtime_ns

    with suppress(FileNotFoundError):
        size, touched = status()
        deadline = time.monotonic() + _SILENCE
        if not size:  # A marker names its holder. An empty file is a true lock.
            return False
        while time.monotonic() < deadline:
            time.sleep(_HEARTBEAT / 4)
            if status() != (size, touched):
                return False
        marker.unlink()
    return True
