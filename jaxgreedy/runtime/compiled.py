"""Compiled code: sharing it between sizes, and keeping only so much of it.

JAX keeps every shape that it compiles for as long as the function lives. Each takes up to a few
hundred memory maps, and a process that passes Linux's limit of 65,530 dies inside LLVM.
"""

import functools
import gc
import inspect
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar, overload

import jax

T = TypeVar("T")

KEPT = 128  # compiled kernels, over the whole package
_BETWEEN_COLLECTIONS = 16


def rounded(n: int, least: int = 1, steps: int = 1) -> int:
    """`n` rounded up to a size that nearby sizes share. Each doubling has `steps` of them.

    >>> [rounded(n) for n in (1, 3, 64, 65)], rounded(3, least=16), rounded(65, steps=4)
    ([1, 4, 64, 128], 16, 80)
    """
    if n <= max(least, 1):
        return least
    half = 2 ** (int(n - 1).bit_length() - 1)
    step = -(-half // steps)
    return min(half + -(-(int(n) - half) // step) * step, 2 * half)


@overload
def jit(function: Callable[..., T], /, **options: Any) -> Callable[..., T]: ...
@overload
def jit(**options: Any) -> Callable[[Callable[..., T]], Callable[..., T]]: ...
def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`jax.jit`, but only the `KEPT` shapes that were used last keep their code."""
    if function is None:
        return functools.partial(jit, **options)
    static = _static(function, options)

    def build() -> Callable[..., Any]:
        # JAX's caches hold a function weakly, so a copy takes its code along when it is dropped.
        copy = functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))
        return jax.jit(copy, **options)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        given = [*enumerate(args), *kwargs.items()]
        fixed = tuple(item for item in given if item[0] in static)
        leaves, tree = jax.tree.flatten([value for at, value in given if at not in static])
        return _kept(build, fixed, tree, *kwargs, *map(_kind, leaves))(*args, **kwargs)

    return call


@functools.lru_cache(KEPT)
def _kept(build: Callable[[], Callable[..., Any]], *signature: Hashable) -> Callable[..., Any]:
    # Dropped code sits in reference cycles, which Python seldom looks for once its heap is large.
    if (built := _kept.cache_info().misses) > KEPT and built % _BETWEEN_COLLECTIONS == 0:
        gc.collect()
    return build()


def _kind(leaf: Any) -> Any:
    return (leaf.shape, leaf.dtype) if hasattr(leaf, "dtype") else type(leaf)


def _static(function: Callable[..., Any], options: dict[str, Any]) -> set[int | str]:
    """The positions and the names of the static arguments."""
    named: set[int | str] = set()
    for option in ("static_argnums", "static_argnames"):
        value: int | str | Iterable[int | str] = options.get(option, ())
        named.update([value] if isinstance(value, int | str) else value)
    parameters = enumerate(inspect.signature(function).parameters)
    return named.union(*(pair for pair in parameters if named.intersection(pair)))


def padded_rank(rank: int, n: int) -> int:
    """Round up the rank of a factor with n columns. Small factors take the most padding."""
    if n <= 4096:
        return rounded(rank, 64, steps=2)
    return rounded(rank, 8, steps=4 if rank < 128 else 8)
