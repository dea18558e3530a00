"""The memory at hand, so that a job that cannot fit is refused before it allocates."""

import os
import re
import sys

import psutil

from ..errors import InputError, TooLarge
from . import cgroups

_UNITS = {"k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
_SIZE = re.compile(r"\+?(?P<number>(\d+\.?\d*|\.\d+)(e[+-]?\d+)?) *((?P<unit>[kmgt])(i?b)?)?")


def on_host() -> int:
    """Return the free bytes: the least that the host, cgroups, `ulimit -v` and the user allow."""
    room = [psutil.virtual_memory().available, *cgroups.free_memory()]
    if sys.platform == "linux":
        process = psutil.Process()
        limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if limit != psutil.RLIM_INFINITY:
            room.append(limit - process.memory_info().vms)
    return within_users_cap(min(room))


def within_users_cap(room: float) -> int:
    """Return so many bytes, or those of `JAXGREEDY_MEMORY_GB` if they are fewer."""
    if cap := os.environ.get("JAXGREEDY_MEMORY_GB", "").strip():
        room = min(room, _in_bytes(cap))
    return max(int(room), 0)


def require(size: float, job: str, remedy: str, room: float | None = None) -> None:
    """Refuse a job unless it fits in memory.

    Args:
        size: the bytes that the job needs.
        job: the job in words, with which the message starts.
        remedy: what the user can do instead, with which the message ends.
        room: the bytes at hand; by default, those of the host.

    Raises:
        TooLarge: if the job does not fit.
    """
    room = on_host() if room is None else room
    if size > room:
        raise TooLarge(
            f"{job} needs about {_in_words(size)} of memory and {_in_words(room)} is at hand: "
            f"{remedy}"
        )


def _in_bytes(cap: str) -> float:
    """Parse a size in gigabytes, unless a unit follows the number as it does in SLURM's `--mem`."""
    found = _SIZE.fullmatch(cap.lower())
    if not found:
        raise InputError(f"JAXGREEDY_MEMORY_GB must be a size such as 4, 4G or 500M, not {cap!r}")
    return float(found["number"]) * _UNITS[found["unit"] or "g"]


def _in_words(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"
