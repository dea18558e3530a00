"""A progress bar for long work: on a terminal's stderr, and nowhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE = 1.0  # The seconds that work may take before a bar appears.


@contextmanager
def progress(
    label: str, total: int | None, *, slow: bool = False
) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the amount of work done so far.

    Args:
        label: the words beside the bar.
        total: the amount of work in all, if it is known.
        slow: whether to show the bar at once. Otherwise it appears only if the work turns out slow.
    """
    start = time.monotonic()
    bar: Progress | None = None

    def report(done: int) -> None:
        nonlocal bar
        due = slow or time.monotonic() - start > _PATIENCE
        if bar is None and due and sys.stderr.isatty():
            bar = stack.enter_context(_make_bar(label, total, done))
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        report(0)
        yield report


def _make_bar(label: str, total: int | None, done: int) -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task(label, total=total, completed=done)
    return bar
