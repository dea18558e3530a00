"""The memory at hand, so that a job that cannot fit is refused before it allocates."""

import os
import sys
from pathlib import Path

import psutil

from .errors import TooLarge

_CGROUPS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def on_host() -> int:
    """Free bytes: the least that the machine, its container, `ulimit -v` and the user allow."""
    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available]
    if cap := os.environ.get("JAXGREEDY_MEMORY_GB"):
        room.append(int(float(cap) * 1e9))
    if sys.platform == "linux":
        limits = (path.read_text().strip() for path in map(Path, _CGROUPS) if path.exists())
        room += [int(limit) - used.rss for limit in limits if limit.isdigit()]
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            room.append(limit - used.vms)
    return max(min(room), 0)


def on_device() -> int:
    """Free bytes on the device that JAX computes on."""
    import jax

    stats = jax.local_devices()[0].memory_stats()
    return stats["bytes_limit"] - stats["bytes_in_use"] if stats else on_host()


def require(size: float, job: str, remedy: str, room: float | None = None) -> None:
    """Refuse a job of `size` bytes unless it fits in `room`, by default the host's memory."""
    room = on_host() if room is None else room
    if size > room:
        raise TooLarge(
            f"{job} needs about {_in_words(size)} of memory and {_in_words(room)} is at hand: "
            f"{remedy}"
        )


def _in_words(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"
