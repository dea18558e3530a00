"""Holding a study's file while it runs, and saving to it."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import jax

from ...errors import InputError
from ...locks import exclusively
from ...runtime.hosts import from_all_hosts
from ..statistics.tally import Tally
from ..study import Study
from .document import write_study

_SAVE_EVERY = 1.0  # Saves are at least so many seconds apart.
_WORK_A_SAVE = 20  # They are also so many times further apart than one of them takes.


@contextmanager
def claim_file(path: Path) -> Iterator[None]:
    """Lock a study's file. The first host holds it for all, and all stop if it cannot."""
    with ExitStack() as stack:
        refusal = None
        if jax.process_index() == 0:
            try:
                stack.enter_context(exclusively(path))
            except (InputError, OSError) as error:
                refusal = error
        if from_all_hosts(refusal is not None).any():
            raise refusal or InputError(f"the first host cannot have {path} to itself")
        yield


def run_and_save(tallies: Iterable[Tally], study: Study, path: Path) -> Study:
    """Take a study through these tallies. Save it now and then, and whenever the run ends."""
    due, written = 0.0, study.pairs

    def save() -> None:
        if jax.process_index() == 0 and study.pairs > written:
            write_study(path, study)

    try:
        for tally in tallies:
            study = replace(study, tally=tally)
            if (start := time.monotonic()) >= due:
                save()
                written = study.pairs
                due = start + max(_SAVE_EVERY, _WORK_A_SAVE * (time.monotonic() - start))
    finally:
        save()
    return study
