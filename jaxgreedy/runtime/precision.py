"""The precision and the random streams under which every driver runs."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import jax

from ..checks import check_integer

P = ParamSpec("P")
T = TypeVar("T")

MAX_SEED = 2**63 - 1  # JAX takes a seed as a signed 64-bit integer.


def with_x64(driver: Callable[P, T]) -> Callable[P, T]:
    """Run a driver in 64 bits with a fixed random stream, and leave the user's settings alone."""

    @functools.wraps(driver)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        with jax.enable_x64(True), jax.threefry_partitionable(True):
            return driver(*args, **kwargs)

    return run


def random_key(seed: int) -> jax.Array:
    """Check a seed and return its key, whose stream does not depend on the user's settings."""
    return jax.random.key(check_integer("seed", seed, 0, MAX_SEED), impl="threefry2x32")
