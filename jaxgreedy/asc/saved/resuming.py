"""Going on with a saved study: taking its settings, and refusing any that differ."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...files import has_content
from ...maxcut.algorithms import ALGORITHMS
from ..pairs.noise import NOISES
from ..study import Study
from .document import load_study

# This setting is the number of trials that the run was asked for. Older files lack it.
PLANNED_TRIALS = "planned_trials"
_DIGESTS = {
    "master": "another master graph",
    "fingerprint": "noise or algorithms that gave other numbers",
}


def study_to_resume(path: Path, resume: bool) -> Study | None:
    """Return the study that a file holds, or None if there is none yet."""
    if not has_content(path):
        return None
    if not resume:
        raise InputError(f"{path} exists: resume it (--resume), remove it or name another file")
    return load_study(path)


def saved_options(
    path: Path, study: Study, defaults: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the options under which a study was run, in place of `defaults`.

    A file holds only the names of a user's functions, so those must be among the options `given`.
    """
    settings = study.settings
    if "noise" not in given and settings["noise"] not in NOISES:
        raise InputError(f"cannot resume {path} without its noise, the {settings['noise']}")
    custom = [name for name in settings["algorithms"] if name not in ALGORITHMS]
    if "algorithms" not in given and custom:
        raise InputError(f"cannot resume {path} without its algorithm {custom[0]}")
    options = {name: settings.get(name, default) for name, default in defaults.items()}
    begun = -(-study.pairs // study.tally.masters)
    return options | {"trials": settings.get(PLANNED_TRIALS, max(defaults["trials"], begun))}


def require_same(path: Path, study: Study, settings: Mapping[str, Any], pairs: int) -> None:
    """Refuse to go on with a study that had other settings, or that has too many pairs already."""
    for name, value in settings.items():
        if (old := study.settings.get(name)) != value:
            difference = _DIGESTS.get(name, f"{name} {old}, not {value}")
            raise InputError(f"cannot resume {path}: it was run with {difference}")
    if study.pairs > pairs:
        raise InputError(f"{path} already holds {study.pairs} pairs, more than {pairs}")
