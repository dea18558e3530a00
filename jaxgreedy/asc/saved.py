"""A study on disk: one JSON file with its settings, its results and the exact sums behind them."""

import base64
import hashlib
import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files import atomically, has_content
from .counting import BIT
from .study import Study
from .tally import Tally, in_halves

FORMAT, VERSION = "jaxgreedy-study", 2


def load_study(path: str | Path) -> Study:
    """The study that `information(out=path)` saved, as far as it got."""
    try:
        document = json.loads(Path(path).read_bytes())
        if document["format"] != FORMAT:
            raise ValueError(f"its format is {document['format']!r}")
        if document["version"] not in range(1, VERSION + 1):
            raise ValueError(f"it has version {document['version']}, which needs a newer jaxgreedy")
        if "sha256" in document and document["sha256"] != _checksum(document):
            raise ValueError("it is damaged, for its content does not match its checksum")
        sums = np.array([*map(int, document["sums"]["values"].split())], object)
        sums = sums.reshape(document["sums"]["shape"])
        if document["version"] == 1:
            document, sums = _from_version_1(document, sums)
        groups, values = _unpacked(document["groups"]), _unpacked(document["per_pair"])
        settings, kept = document["settings"], () if values is None else (values,)
        tally = Tally(int(document["pairs"]), settings["masters"], in_halves(sums), groups, kept)
        study = Study(tally, settings, document["device"])
        _require_consistent(study, document)
        study.table()
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        zlib.error,
    ) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not a study that can be opened: {cause}") from None
    return study


def write(path: Path, study: Study) -> None:
    tally, moments = study.tally, study.tally.moments()
    document = {"format": FORMAT, "version": VERSION, **study.to_dict()} | {
        # As text, since many JSON tools would round such large integers.
        "sums": {"shape": moments.shape, "values": " ".join(map(str, moments.flat))},
        "groups": _packed(tally.groups),
        "per_pair": _packed(np.concatenate(tally.values) if tally.values else None),
    }
    with atomically(path) as file:
        file.write(json.dumps(document | {"sha256": _checksum(document)}).encode())


def _checksum(document: dict[str, Any]) -> str:
    """Digest all that a study is rebuilt from, however a JSON tool has since spelled it."""
    parts = [document[key] for key in ("pairs", "settings", "sums", "groups", "per_pair")]
    canonical = json.dumps(json.loads(json.dumps(parts), parse_int=float), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()


def _require_consistent(study: Study, document: dict[str, Any]) -> None:
    """A file gives its means in several ways, which show damage even where it has no checksum."""
    tally, mean = study.tally, study.tally.mean()
    agreeing: list[tuple[Any, Any]] = [
        (document["trials"], study.trials),
        *((document["bits"][name], bits) for name, bits in study.bits.items()),
        *((values.sum(axis=0, dtype=float) / BIT / study.pairs, mean) for values in tally.values),
    ]
    if tally.groups is not None:
        agreeing.append((tally.mean_of_groups(), mean))
    if not all(np.allclose(one, other, rtol=1e-9, atol=1e-4) for one, other in agreeing):
        raise ValueError("it is damaged, for its number of pairs, its sums and its bits disagree")


def earlier(path: Path, resume: bool) -> Study | None:
    """What is already done."""
    if not has_content(path):
        return None
    if not resume:
        raise InputError(f"{path} exists: resume it (--resume), remove it or name another file")
    return load_study(path)


def require_same(path: Path, study: Study, settings: dict[str, Any], pairs: int) -> None:
    """A file that holds another study is refused and left whole."""
    for name, value in settings.items():
        if (old := study.settings.get(name)) != value:
            difference = {
                "master": "another master graph",
                "fingerprint": "noise or algorithms that gave other numbers",
            }.get(name, f"{name} {old}, not {value}")
            raise InputError(f"cannot resume {path}: it was run with {difference}")
    if study.pairs > pairs:
        raise InputError(f"{path} already holds {study.pairs} pairs, more than {pairs}")


def _from_version_1(
    document: dict[str, Any], sums: np.ndarray
) -> tuple[dict[str, Any], np.ndarray]:
    """It has no groups, and lacks the last row and column. Those stay unknown if it goes on."""
    settings = {"masters": 1, "coins": "shared", "ties": "shared", "per_pair": False}
    added = {"pairs": document["trials"], "groups": None, "per_pair": None}
    padded = np.zeros((*sums.shape[:3], sums.shape[3] + 1, sums.shape[4] + 1), object)
    padded[..., :-1, :-1] = sums
    return document | added | {"settings": document["settings"] | settings}, padded


def _packed(array: np.ndarray | None) -> dict[str, Any] | None:
    if array is None:
        return None
    data = zlib.compress(array.astype("<i8").tobytes(), level=1)
    return {"shape": array.shape, "data": base64.b64encode(data).decode()}


def _unpacked(packed: dict[str, Any] | None) -> np.ndarray | None:
    if packed is None:
        return None
    data = zlib.decompress(base64.b64decode(packed["data"]))
    return np.frombuffer(data, "<i8").reshape(packed["shape"])
