"""The largest graphs that a study takes, and the memory that they need."""

from ...checks import check_integer
from ...maxcut.inputs import require_dense
from ...runtime import memory

MAX_VERTICES = 16_384  # A pair has under 2^14 bits, which fixed point holds in 46.
COPIES = 16  # One pair takes at most so many float64 matrices on its way through a study.


def check_vertices(n: int) -> int:
    """Return n, if a study takes graphs of so many vertices."""
    return check_integer("the number of vertices", n, 2, MAX_VERTICES)


def require_pair(n: int) -> None:
    """Refuse graphs of n vertices unless one pair of them can be studied in memory."""
    require_dense(check_vertices(n), COPIES)


def require_masters(count: int, n: int) -> None:
    """Refuse so many master graphs unless they fit in memory."""
    check_vertices(n)
    memory.require(40 * count * n * n, f"holding {count:,} masters of {n:,} vertices", "take fewer")
