"""Parsing the options whose text may be a number, a name or a file."""

import re
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ...io.tables.cells import parse_by_decimal_mark
from ...placement.sites.grid import require_grid_memory

_MAX_FILE_NAME = 254  # Longer text, such as a list of ids, would make the file system raise.
_MAX_DIGITS = 18  # Any number of so many digits fits in 64 bits.


class NamedFile(NamedTuple):
    """A file, and the variable, band or layer that is wanted from it."""

    path: Path
    part: str | None


def find_file(text: str | None) -> NamedFile | None:
    """Return the file that FILE or FILE:PART names, if it exists."""
    if not text or len(text) > _MAX_FILE_NAME:
        return None
    if Path(text).is_file():
        return NamedFile(Path(text), None)
    name, _, part = text.rpartition(":")
    return NamedFile(Path(name), part) if Path(name).is_file() else None


def is_whole_number(text: str) -> bool:
    """Tell whether text is digits alone, and few enough for an index or a size."""
    return text.isdecimal() and len(text) <= _MAX_DIGITS


def parse_number(flag: str, text: str, decimal: str | None) -> float:
    """Parse an option's number. A point is the decimal mark, unless the user named the comma."""
    by_mark = parse_by_decimal_mark(text)
    if decimal in by_mark:
        return by_mark[decimal]
    if "," in text and len(set(by_mark.values())) > 1:
        low, high = sorted(by_mark.values())
        raise InputError(
            f"{flag} {text} could be {low:.15g} or {high:.15g}: write it without a comma"
        )
    return by_mark["."] if "." in by_mark else by_mark[","]


def parse_budgets(text: str) -> list[float]:
    """Parse `--budget`, in which a comma comes between two budgets and never inside one.

    >>> parse_budgets("10,20.5")
    [10.0, 20.5]
    """
    parts = [part.strip() for part in text.split(",")]
    if any(re.match(r"0\d", part) for part in parts[1:]):
        raise InputError(f"--budget {text} would be several budgets: write one without a comma")
    try:
        return [float(part) for part in parts]
    except ValueError:
        raise InputError(
            f"--budget takes a number, or some such as 10,20,40, not {text!r}"
        ) from None


def parse_grid(text: str) -> list[int]:
    """Parse `--grid` into a shape, and refuse one that would not fit in memory.

    >>> parse_grid("30x20")
    [30, 20]
    """
    parts = re.split(r"\s*[xX\u00d7*,]\s*", text.strip())
    if not all(is_whole_number(part) and int(part) > 0 for part in parts):
        raise InputError(f"--grid takes sizes such as 1000x1000, not {text!r}")
    shape = [int(part) for part in parts]
    require_grid_memory(shape)
    return shape


def parse_covariates(texts: list[str] | None) -> dict[str, str | None]:
    """Parse each `--covariate`, which is NAME, NAME=MAP or MAP, into a name and its map, if any.

    >>> parse_covariates(["depth", "height=dem.tif"])
    {'depth': None, 'height': 'dem.tif'}
    """
    named: dict[str, str | None] = {}
    unnamed_maps = []
    for text in texts or ():
        name, _, map_file = text.partition("=")
        if not map_file and find_file(name):
            unnamed_maps.append(name)
        else:
            named[name] = map_file or None
    if len(named) == len(unnamed_maps) == 1:  # One column and one map are the same covariate.
        return dict.fromkeys(named, unnamed_maps[0])
    return named | {Path(map_file).stem: map_file for map_file in unnamed_maps}
