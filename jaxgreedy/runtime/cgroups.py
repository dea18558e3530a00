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
_UNLIMITED = 2**62  # Version 1 has no word for the lack of a limit, and writes a huge number.

# A line of `cgroup` gives some controllers and a group. One of `mountinfo` gives the group at the
# mount's root, the mount's folder, the version and the controllers.
_MEMBERSHIP = re.compile(r"^\d+:(.*?):(.*)", re.MULTILINE)
_MOUNT = re.compile(r"^\S+ \S+ \S+ (\S+) (\S+) .*- cgroup(2?) \S+ (\S+)", re.MULTILINE)


def free_memory() -> Iterator[int]:
    """Yield the bytes left under each limit. Cached files count as free, since they make way."""
    for limit, usage_file, prefix in _memory_limits(_PROCESS):
        statistics = _text(usage_file.with_name("memory.stat"))
        cached = re.findall(rf"^{prefix}(?:in)?active_file (\d+)", statistics, re.MULTILINE)
        used = sum(_numbers(usage_file)) - sum(map(int, cached))
        yield limit - max(used, 0)


@cache
def _memory_limits(process: Path) -> list[tuple[int, Path, str]]:
    """List each limit in bytes, with the file of its usage and the prefix of its statistics."""
    return [
        (limit, group / use_file, prefix)
        for group in _groups(process, "memory")
        for limit_file, use_file, prefix in _MEMORY
        for limit in _numbers(group / limit_file)
        if limit < _UNLIMITED
    ]


def cpu_quotas() -> list[float]:
    """Return the cores' worth of time that each quota allows."""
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
    """Return the folders of the process's groups, and of all above them that it can see."""
    group_of: dict[str, Path] = {}  # By controller. Version 2 has one group, under the name "".
    for names, group in _MEMBERSHIP.findall(_text(process / "cgroup")):
        group_of |= dict.fromkeys(names.split(","), Path(group))
    folders = []
    for root, mount, is_version_2, names in _MOUNT.findall(_text(process / "mountinfo")):
        if is_version_2 or controller in names.split(","):
            path = group_of.get("" if is_version_2 else controller, Path(root))
            # A container's mount starts partway down the tree.
            below = path.relative_to(root) if path.is_relative_to(root) else Path()
            folders += [mount / part for part in (below, *below.parents)]
    return folders


def _numbers(path: Path) -> list[int]:
    """Read a file's numbers, leaving out `max` and -1, which mean that there is no limit."""
    return [int(word) for word in _text(path).split() if word.isdigit()]


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:
        return ""
