"""The memory at hand, so that a job that cannot fit is refused before it allocates."""

import os
import re
import sys

import psutil

from ..errors import InputError, TooLarge
from . import cgroups

_UNITS = {"k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}


def on_host() -> int:
    """Free bytes: the least that the machine, its cgroups, `ulimit -v` and the user allow."""
    room = [psutil.virtual_memory().available, *cgroups.free_memory()]
    if sys.platform == "linux":
        process = psutil.Process()
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            room.append(limit - process.memory_info().vms)
    return within_users_cap(min(room))


def within_users_cap(room: float) -> int:
    """Return so many bytes, or those of `JAXGREEDY_MEMORY_GB` if they are fewer."""
    if cap := os.environ.get("JAXGREEDY_MEMORY_GB", "").strip():
        room = min(room, _in_bytes(cap))
    return max(int(room), 0)


def require(size: float, job: str, remedy: str, room: float | None = None) -> None:
    """Refuse a job of `size` bytes unless it fits in `room`, by default the host's memory."""
    room = on_host() if room is None else room
    if size > room:
        raise TooLarge(
            f"{job} needs about {_in_words(size)} of memory and {_in_words(room)} is at hand: "
            f"{remedy}"
        )


def _in_bytes(cap: str) -> float:
    """Gigabytes, unless a unit follows the number as it does in SLURM's `--mem`."""
    found = re.fullmatch(
        r"\+?((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?) *(?:([kmgt])(?:i?b)?)?", cap.lower()
    )
    if not found:
        raise InputError(f"JAXGREEDY_MEMORY_GB must be a size such as 4, 4G or 500M, not {cap!r}")
    return float(found[1]) * _UNITS[found[2] or "g"]


def _in_words(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"
