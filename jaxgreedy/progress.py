"""A progress bar for long work: on a terminal's stderr, and nowhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_PATIENCE = 1.0  # seconds before a bar appears


@contextmanager
def progress(
    label: str, total: int | None, *, slow: bool = False
) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the amount of work done so far.

    The bar appears at once for work known to be `slow`, and else only if it turns out so.
    """
    start = time.monotonic()
    bar: Any = None

    def report(done: int) -> None:
        nonlocal bar
        due = slow or time.monotonic() - start > _PATIENCE
        if bar is None and due and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            console = Console(stderr=True)
            bar = Progress(console=console, transient=True, redirect_stdout=False)
            bar.add_task(label, total=total, completed=done)
            stack.enter_context(bar)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        report(0)
        yield report
