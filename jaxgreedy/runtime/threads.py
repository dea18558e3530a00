"""Guards on the state that a process's threads share: BLAS's thread count, and XLA's pool."""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

import jax
from threadpoolctl import ThreadpoolController

P = ParamSpec("P")
T = TypeVar("T")

_batched_lapack = threading.RLock()
_blas_lock = threading.Lock()
_blas_counts: list[list[dict[str, Any]]] = []  # The original ones, once for each thread inside.


def one_at_a_time(kernel: Callable[P, T]) -> Callable[P, T]:
    """Let only one thread at a time run a compiled kernel that calls LAPACK on a batch.

    Such a call waits on XLA's thread pool from inside that pool, so one on every core deadlocks.
    """

    @functools.wraps(kernel)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        with _batched_lapack:
            return jax.block_until_ready(kernel(*args, **kwargs))

    return call


@contextmanager
def single_threaded_blas(wanted: bool = True) -> Iterator[None]:
    """Keep BLAS to one thread, as suits small matrices.

    With most libraries the limit holds for the whole process. So each thread restores the counts
    from before the first one entered, and not those that it found.
    """
    if not wanted:
        yield
        return
    blas = ThreadpoolController().select(user_api="blas")
    with _blas_lock:
        _blas_counts.append(_blas_counts[0] if _blas_counts else blas.info())
        blas.limit(limits=1)
    try:
        yield
    finally:
        with _blas_lock:
            blas.limit(limits=_blas_counts.pop())
