"""The limits that Linux's control groups put on this process, as SLURM and containers set them.

A limit may sit on the process's own group or on any group above it, in version 1 or version 2.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_PROCESS = Path("/proc/self")

# The files with the limit and the use, and the prefix of the counts that take in lower groups.
_MEMORY = (
    ("memory.max", "memory.current", ""),
    ("memory.high", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)
_UNLIMITED = 2**62  # version 1 has no word for it


def free_memory() -> Iterator[int]:
    """The bytes left under each limit. Cached files count as free, since they make way."""
    for limit, use, prefix in _memory_limits(_PROCESS):
        counts = _text(use.with_name("memory.stat"))
        files = re.findall(rf"^{prefix}(?:in)?active_file (\d+)", counts, re.MULTILINE)
        yield limit - max(sum(_numbers(use)) - sum(map(int, files)), 0)


@cache
def _memory_limits(process: Path) -> list[tuple[int, Path, str]]:
    return [
        (limit, group / use_file, prefix)
        for group in _groups(process, "memory")
        for limit_file, use_file, prefix in _MEMORY
        for limit in _numbers(group / limit_file)
        if limit < _UNLIMITED
    ]


def cpu_quotas() -> list[float]:
    """The cores' worth of time that each quota allows."""
    return _quotas(_PROCESS)


@cache
def _quotas(process: Path) -> list[float]:
    found = []
    for group in _groups(process, "cpu"):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            match [number for file in files for number in _numbers(group / file)]:
                case [quota, period]:
                    found.append(quota / period)
    return found


@cache
def _groups(process: Path, controller: str) -> list[Path]:
    """The folders of the process's groups, and of all above them that it can see."""
    member: dict[str, Path] = {}
    for names, path in re.findall(r"^\d+:(.*?):(.*)", _text(process / "cgroup"), re.MULTILINE):
        member |= dict.fromkeys(names.split(","), Path(path))
    folders = []
    mounts = r"^\S+ \S+ \S+ (\S+) (\S+) .*- cgroup(2?) \S+ (\S+)"
    for root, mount, unified, names in re.findall(mounts, _text(process / "mountinfo"), re.M):
        if unified or controller in names.split(","):
            path = member.get("" if unified else controller, Path(root))
            # A container's mount starts partway down the tree.
            below = path.relative_to(root) if path.is_relative_to(root) else Path()
            folders += [mount / part for part in (below, *below.parents)]
    return folders


def _numbers(path: Path) -> list[int]:
    """Neither `max` nor -1, which mean no limit, is among them."""
    return [int(word) for word in _text(path).split() if word.isdigit()]


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:
        return ""
