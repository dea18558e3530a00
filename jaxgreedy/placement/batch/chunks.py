"""The size of a chunk of a batch, and the count of the members that are done."""

from collections.abc import Callable

from ...runtime import backend
from ...runtime.compiled import rounded


def chunk_size(count: int, n: int, each: float, room: int) -> int:
    """Return how many of `count` members, of n sites and so many bytes each, to solve at once.

    It is a power of two, so that batches of nearby lengths share compiled code.
    """
    most = int(min(room // 2, backend.current().batch_bytes) // each)
    most = min(most, backend.current().batch_sites // n)
    return min(rounded(count, 8), rounded(most // 2 + 1))


def adding_up(report: Callable[[int], None]) -> Callable[[int], None]:
    """Turn a function that takes the total so far into one that takes each addition to it."""
    total = 0

    def add(count: int) -> None:
        nonlocal total
        total += count
        report(total)

    return add
