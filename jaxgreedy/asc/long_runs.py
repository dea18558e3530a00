"""Holding a study's file while it runs, and saving to it."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import jax

from ..errors import InputError
from ..locks import exclusively
from . import saved
from .study import Study
from .tally import Tally
from .trials import from_all_hosts

_SAVE_EVERY = 1.0  # seconds


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """The first host holds the file for all of them, and they all stop if it cannot."""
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


def saving(tallies: Iterable[Tally], study: Study, path: Path) -> Study:
    """Run to the end, saving now and then, and last of all whatever stops the run."""
    due, written = 0.0, study.pairs

    def save() -> None:
        if jax.process_index() == 0 and study.pairs > written:
            saved.write(path, study)

    try:
        for tally in tallies:
            study = replace(study, tally=tally)
            if (start := time.monotonic()) >= due:
                save()
                written = study.pairs
                due = start + max(_SAVE_EVERY, 20 * (time.monotonic() - start))
    finally:
        save()
    return study
