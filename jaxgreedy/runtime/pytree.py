"""Frozen dataclasses that JAX can trace."""

import dataclasses
from typing import dataclass_transform

import jax


@dataclass_transform(frozen_default=True)
class Pytree:
    """Subclasses are frozen dataclasses that can pass through `jit` and `vmap`.

    Each field is traced, unless its metadata marks it as static.

    >>> class Interval(Pytree):
    ...     low: int
    ...     high: int
    >>> jax.tree.map(abs, Interval(-1, 2))
    Interval(low=1, high=2)
    """

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True, eq=False)(cls))
