"""A study on disk: one JSON file with its settings, its results and the exact sums behind them."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..files import atomically, has_content
from .study import Study
from .tally import Tally

FORMAT, VERSION = "jaxgreedy-study", 1


class Saved(NamedTuple):
    settings: dict[str, Any]
    tally: Tally
    device: str

    def study(self) -> Study:
        return Study.of(self.tally, self.settings, self.device)


def load_study(path: str | Path) -> Study:
    """The study that `information(out=path)` saved, as far as it got."""
    return read(Path(path)).study()


def write(path: Path, saved: Saved) -> None:
    # As text, since many JSON tools would round such large integers.
    sums = {"shape": saved.tally.sums.shape, "values": " ".join(map(str, saved.tally.sums.flat))}
    document = {"format": FORMAT, "version": VERSION, **saved.study().to_dict(), "sums": sums}
    with atomically(path) as file:
        file.write(json.dumps(document).encode())


def read(path: Path) -> Saved:
    try:
        document = json.loads(path.read_bytes())
        if document["format"] != FORMAT:
            raise ValueError(f"its format is {document['format']!r}")
        if document["version"] != VERSION:
            raise ValueError(f"it has version {document['version']}, which needs a newer jaxgreedy")
        sums = np.array([*map(int, document["sums"]["values"].split())], object)
        tally = Tally(int(document["trials"]), sums.reshape(document["sums"]["shape"]))
        saved = Saved(document["settings"], tally, document["device"])
        saved.study()
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not a study that can be opened: {cause}") from None
    return saved


def starting_point(path: Path, settings: dict[str, Any], trials: int, resume: bool) -> Tally | None:
    """What is already done. A file that holds anything else is refused and left whole."""
    if not has_content(path):
        return None
    if not resume:
        raise InputError(f"{path} exists: resume it (--resume), remove it or name another file")
    saved = read(path)
    for name, value in settings.items():
        if (old := saved.settings.get(name)) != value:
            difference = {
                "master": "another master graph",
                "fingerprint": "noise or algorithms that gave other numbers",
            }.get(name, f"{name} {old}, not {value}")
            raise InputError(f"cannot resume {path}: it was run with {difference}")
    if saved.tally.trials > trials:
        raise InputError(f"{path} already holds {saved.tally.trials} trials, more than {trials}")
    return saved.tally
