"""A study on disk: one JSON file with its settings, its results and the exact sums behind them."""

from __future__ import annotations

import base64
import hashlib
import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...files import atomically
from ..statistics.fixed_point import BIT
from ..statistics.tally import Tally, split_halves
from ..study import Study
from . import version_1

FORMAT, VERSION = "jaxgreedy-study", 2
# Damage can show as any of these while a file is parsed.
_DAMAGE = ValueError, LookupError, TypeError, AttributeError, ArithmeticError, zlib.error


def load_study(path: str | Path) -> Study:
    """Open the study that `information(out=path)` saved, as far as it got.

    Args:
        path: the study's JSON file, from this release or any earlier one.

    Returns:
        The study, with every figure computed anew from the file's exact sums.

    Raises:
        InputError: if the file is not a study, is damaged, or needs a newer release.
        OSError: if the file cannot be read.

    Example:
        >>> import tempfile
        >>> import jaxgreedy as jg
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = Path(folder, "study.json")
        ...     _ = jg.information(jg.gaussian_graph(7), algorithms="sg", trials=20, out=path)
        ...     load_study(path).trials
        20
    """
    try:
        return _parse(json.loads(Path(path).read_bytes()))
    except _DAMAGE as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not a study that can be opened: {cause}") from None


def write_study(path: Path, study: Study) -> None:
    """Write a study atomically, so that a crash leaves either the old file or the new."""
    tally, moments = study.tally, study.tally.moments()
    document = {"format": FORMAT, "version": VERSION, **study.to_dict()} | {
        # As text, since many JSON tools would round such large integers.
        "sums": {"shape": moments.shape, "values": " ".join(map(str, moments.flat))},
        "groups": _pack(tally.groups),
        "per_pair": _pack(np.concatenate(tally.values) if tally.values else None),
    }
    with atomically(path) as file:
        file.write(json.dumps(document | {"sha256": _checksum(document)}).encode())


def _parse(document: dict[str, Any]) -> Study:
    if document["format"] != FORMAT:
        raise ValueError(f"its format is {document['format']!r}")
    if document["version"] not in range(1, VERSION + 1):
        raise ValueError(f"it has version {document['version']}, which needs a newer jaxgreedy")
    if "sha256" in document and document["sha256"] != _checksum(document):
        raise ValueError("it is damaged, for its content does not match its checksum")
    sums = np.array([*map(int, document["sums"]["values"].split())], object)
    sums = sums.reshape(document["sums"]["shape"])
    if document["version"] == 1:
        document, sums = version_1.migrate(document, sums)

    settings, device = document["settings"], document["device"]
    groups, values = _unpack(document["groups"]), _unpack(document["per_pair"])
    totals = int(document["pairs"]), settings["masters"], split_halves(sums)
    study: Study
    if groups is None:  # Version 1 began it, though a later one may have saved it since.
        study = version_1.UngroupedStudy(version_1.UngroupedTally(*totals, None), settings, device)
    else:
        study = Study(Tally(*totals, groups, () if values is None else (values,)), settings, device)
    _require_consistent(study, document)
    study.table()  # Damaged settings must fail here, and not when the study is first used.
    return study


def _checksum(document: dict[str, Any]) -> str:
    """Digest all that a study is rebuilt from, however a JSON tool has since spelled it."""
    parts = [document[key] for key in ("pairs", "settings", "sums", "groups", "per_pair")]
    canonical = json.dumps(json.loads(json.dumps(parts), parse_int=float), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()


def _require_consistent(study: Study, document: dict[str, Any]) -> None:
    """Compare the ways in which a file gives its means, to find damage without a checksum."""
    tally, mean = study.tally, study.tally.mean()
    agreeing: list[tuple[Any, Any]] = [
        (document["trials"], study.trials),
        *((document["bits"][name], bits) for name, bits in study.bits.items()),
        *((values.sum(axis=0, dtype=float) / BIT / study.pairs, mean) for values in tally.values),
    ]
    if document["groups"] is not None:
        agreeing.append((tally.mean_of_groups(), mean))
    if not all(np.allclose(one, other, rtol=1e-9, atol=1e-4) for one, other in agreeing):
        raise ValueError("it is damaged, for its number of pairs, its sums and its bits disagree")


def _pack(array: np.ndarray | None) -> dict[str, Any] | None:
    if array is None:
        return None
    data = zlib.compress(array.astype("<i8").tobytes(), level=1)
    return {"shape": array.shape, "data": base64.b64encode(data).decode()}


def _unpack(packed: dict[str, Any] | None) -> np.ndarray | None:
    if packed is None:
        return None
    data = zlib.decompress(base64.b64decode(packed["data"]))
    return np.frombuffer(data, "<i8").reshape(packed["shape"])
