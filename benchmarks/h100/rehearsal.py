"""Running a front door as it would run on a GPU, to learn which kernels it calls."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Lock
from unittest.mock import patch

import jax

from jaxgreedy.runtime import backend, memory

from . import card
from .stand_in import standing_in


class _Seen(BaseException):
    """Ends a rehearsal whose remaining steps would only repeat the last."""


@dataclass
class Kernel:
    name: str
    counts: card.Counts | None = None  # It is None if the kernel did not compile.
    error: str = ""
    calls: int = 0
    pairs: int = 0  # The pairs of graphs in all its calls.


@dataclass
class Rehearsal:
    kernels: list[Kernel] = field(default_factory=list)
    estimate: float = 0  # The most bytes on the device that the front door made sure of.


def rehearse(job: Callable[[], object], stretch: dict[int, int], until: str = "") -> Rehearsal:
    """Run a job and count its kernels, stopping at the one named `until` if there is one."""
    found, by_code, lock = Rehearsal(), {}, Lock()
    require = memory.require

    def compile_and_call(code, args, kwargs):
        with lock:
            if code not in by_code:
                by_code[code] = _compiled(code, args, kwargs, stretch)
                found.kernels.append(by_code[code])
            by_code[code].calls += 1
            by_code[code].pairs += sum(len(a.trials) for a in args if hasattr(a, "trials"))
        if by_code[code].name == until:
            raise _Seen
        return code(*args, **kwargs)

    def required(size, job, remedy, room=None):
        if room == card.POOL:
            found.estimate = max(found.estimate, size)
        require(size, job, remedy, room)

    with (
        standing_in(compile_and_call),
        patch.object(memory, "require", required),
        patch.object(memory, "on_host", lambda: 10 * card.POOL),
        patch.object(backend, "free_memory", lambda: card.POOL + backend.current().on_host),
        suppress(_Seen),
    ):
        job()
    return found


def _compiled(code, args: tuple, kwargs: dict, stretch: dict[int, int]) -> Kernel:
    name = f"{code.__module__.rpartition('.')[2]}.{code.__name__.lstrip('_')}"
    try:
        return Kernel(name, card.compiled(code, args, kwargs, stretch))
    except jax.errors.JaxRuntimeError as error:
        return Kernel(name, error=str(error).splitlines()[0])
