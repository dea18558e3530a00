"""Frozen dataclasses that JAX can trace."""

import dataclasses
from typing import dataclass_transform

import jax


@dataclass_transform(frozen_default=True)
class Pytree:
    """Subclasses are frozen dataclasses that can pass through `jit` and `vmap`."""

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True, eq=False)(cls))
