"""A batch of pairs as the kernels take it, and the control for chance."""

from collections.abc import Callable
from dataclasses import field
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ...errors import InputError
from ...maxcut.graphs import relabel
from ...maxcut.shuffles import permutation
from ...runtime import loops
from ...runtime.compiled import jit
from ...runtime.pytree import Pytree
from ...runtime.selection import get
from .noise import Master, Noise
from .streams import Keys, trial_keys

T = TypeVar("T")


class Batch(Pytree):
    """Some trials at one level.

    Attributes:
        key: the study's key.
        trials: the trials' numbers.
        draws: each trial's random numbers, or None if no other level shares them and they are to be
            drawn along with the pair. With no `noise`, they are the pairs themselves.
        noise: the noise model.
        masters: a stack of master graphs, with one for all the trials or one for each.
        level: the strength of the noise.
    """

    key: PRNGKeyArray
    trials: Int[Array | np.ndarray, " pairs"]
    draws: Any
    noise: Noise | None = field(default=None, metadata={"static": True})
    masters: Master | None = None
    level: Any = None

    def each(self, kernel: Callable[[Float[Array, "2 n n"], Keys], T], native: bool = True) -> T:
        """Map a kernel over the pairs. Each is made just in time, and so is still in the cache."""

        def one(draw: Any, trial: Array, slot: Array, key: Array, masters: Any, level: Any) -> T:
            keys = trial_keys(key, trial)
            if self.noise is None:
                return kernel(draw, keys)
            master = jax.tree.map(lambda stack: get(stack, slot % len(stack)), masters)
            if draw is None:
                draw = self.noise.draw(keys.noise, len(master.weights))
            return kernel(self.noise.pair(draw, master, level), keys)

        slots, shared = jnp.arange(len(self.trials)), (self.key, self.masters, self.level)
        return loops.each(one, self.draws, self.trials, slots, shared=shared, native=native)

    def graphs(self, chance: bool = False) -> Float[Array, "pairs copies n n"]:
        """Return the pairs themselves, each with a third graph for `chance` if that is wanted."""
        graphs, finite = _graphs(self, chance)
        require_finite(finite)
        return graphs


def scramble(graph: Float[Array, "n n"], keys: Keys) -> Float[Array, "n n"]:
    """Shuffle a graph's vertices, so that it tells nothing of its partner. This gives chance."""
    return relabel(graph, permutation(keys.scramble, len(graph)))


def append_chance(pair: Float[Array, "2 n n"], keys: Keys) -> Float[Array, "3 n n"]:
    """Return a pair's graphs, followed by the second one scrambled."""
    return jnp.concatenate([pair, scramble(pair[1], keys)[None]])


def require_finite(finite: Array | bool) -> None:
    """Refuse noisy graphs unless a kernel has found all their weights finite."""
    if not finite:
        raise InputError("the noise made weights that are NaN or infinite")


@jit(static_argnums=1)
def _graphs(batch: Batch, chance: bool) -> tuple[Array, Array]:
    graphs = batch.each(append_chance if chance else lambda pair, _: pair, native=False)
    return graphs, jnp.isfinite(graphs).all()
