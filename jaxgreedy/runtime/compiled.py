"""Compiled code: sharing it between sizes, and keeping only so much of it.

JAX keeps every shape that it compiles for as long as the function lives. Each takes up to a few
hundred memory maps, and a process that passes Linux's limit of 65,530 dies inside LLVM.
"""

import functools
import gc
import inspect
import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar, overload

import jax

T = TypeVar("T")

KEPT = 128  # The compiled kernels that are kept, over the whole package.
_BETWEEN_COLLECTIONS = 16  # The kernels that are dropped between runs of the garbage collector.


def rounded(n: int, least: int = 1, steps: int = 1) -> int:
    """Round `n` up to a size that nearby sizes share. Each doubling has `steps` of them.

    >>> [rounded(n) for n in (1, 3, 64, 65)], rounded(3, least=16), rounded(65, steps=4)
    ([1, 4, 64, 128], 16, 80)
    """
    if n <= max(least, 1):
        return least
    power = 2 ** (int(n - 1).bit_length() - 1)  # This is the largest power of two below n.
    step = math.ceil(power / steps)
    return min(power + step * math.ceil((int(n) - power) / step), 2 * power)


def padded_rank(rank: int, n: int) -> int:
    """Round up the rank of a factor with n columns.

    Small factors take the most padding, since compiling costs them more than arithmetic does.
    """
    if n <= 4096:
        return rounded(rank, 64, steps=2)
    return rounded(rank, 8, steps=4 if rank < 128 else 8)


@overload
def jit(function: Callable[..., T], /, **options: Any) -> Callable[..., T]: ...
@overload
def jit(**options: Any) -> Callable[[Callable[..., T]], Callable[..., T]]: ...
def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile as `jax.jit` does, but keep the code of only the `KEPT` shapes last used."""
    if function is None:
        return functools.partial(jit, **options)
    static = _static_arguments(function, options)

    def build() -> Callable[..., Any]:
        # JAX's caches hold a function weakly, so a copy takes its code along when it is dropped.
        copy = functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))
        return jax.jit(copy, **options)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        arguments = [*enumerate(args), *kwargs.items()]
        constants = tuple((key, value) for key, value in arguments if key in static)
        leaves, tree = jax.tree.flatten([value for key, value in arguments if key not in static])
        kernel = _kept(build, constants, tree, *kwargs, *map(_abstract, leaves))
        return kernel(*args, **kwargs)

    return call


@functools.lru_cache(KEPT)
def _kept(build: Callable[[], Callable[..., Any]], *signature: Hashable) -> Callable[..., Any]:
    """Return the kernel for one function and signature, and build it if it is not kept."""
    # Dropped code sits in reference cycles, which Python seldom looks for once its heap is large.
    built = _kept.cache_info().misses
    if built > KEPT and built % _BETWEEN_COLLECTIONS == 0:
        gc.collect()
    return build()


def _abstract(leaf: Any) -> Any:
    """Return what JAX compiles for: an array's shape and dtype, or a scalar's type."""
    return (leaf.shape, leaf.dtype) if hasattr(leaf, "dtype") else type(leaf)


def _static_arguments(function: Callable[..., Any], options: dict[str, Any]) -> set[int | str]:
    """Return both the position and the name of each static argument."""
    named: set[int | str] = set()
    for option in ("static_argnums", "static_argnames"):
        value: int | str | Iterable[int | str] = options.get(option, ())
        named.update([value] if isinstance(value, int | str) else value)
    for position, name in enumerate(inspect.signature(function).parameters):
        if position in named or name in named:
            named |= {position, name}
    return named
