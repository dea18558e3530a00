"""Noisy pairs of a master graph, drawn on the device. Trial i depends only on the seed and on i."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from .. import runtime
from ..errors import InputError, numbers, whole
from ..maxcut.inputs import as_graph, require_dense
from .noise import GAUSSIAN, MAX_VERTICES, REVERSAL, Master, Noise, as_noise

MAX_TRIALS = 2**31


class Luck(NamedTuple):
    """What each pair's two runs share, and how the second graph is shuffled to measure chance."""

    coins: PRNGKeyArray
    order: Int[Array, "pairs n"] | None
    scramble: Int[Array, "pairs n"] | None


def trial_keys(key: PRNGKeyArray, trials: Int[Array, " pairs"]) -> PRNGKeyArray:
    """For each trial, the keys of its noise, its coins, its order and its scramble."""
    return jax.vmap(lambda trial: jax.random.split(jax.random.fold_in(key, trial), 4), 0, 1)(trials)


def permutations(keys: PRNGKeyArray, n: int) -> Int[Array, "keys n"]:
    return jax.vmap(lambda key: jax.random.permutation(key, jnp.arange(n, dtype=jnp.int32)))(keys)


@jax.jit(static_argnums=(2, 3, 4))
def luck(key: PRNGKeyArray, trials: Array, n: int, shuffle: bool, chance: bool) -> Luck:
    _, coins, order, scramble = trial_keys(key, trials)
    return Luck(
        coins,
        permutations(order, n) if shuffle else None,
        permutations(scramble, n) if chance else None,
    )


class NoisyPairs:
    def __init__(self, master: Any, noise: Any, levels: Any, seed: int, keep_missing: bool) -> None:
        graph = as_graph(master)
        self.n = n = whole("the number of vertices", graph.size, 2, MAX_VERTICES)
        require_dense(n, copies=12 * len(runtime.lanes()))
        self.noise, self.key = as_noise(noise), runtime.random_key(seed)
        self.weights = graph.dense()
        self.present = self.weights != 0 if keep_missing else ~np.eye(n, dtype=bool)
        edges = self.weights[self.present]
        if not edges.size:
            raise InputError("the graph has no edges for the noise to act on")
        if self.noise is REVERSAL and edges.min() == edges.max():
            raise InputError("reversal swaps heavy and light edges, and here all weigh the same")

        if levels is None:
            levels = {"gaussian": 125, "reversal": 0.65}.get(self.noise.name, [])
        self.levels = np.atleast_1d(numbers("levels", levels))
        low, high = self.noise.levels
        if self.levels.ndim != 1 or not self.levels.size:
            raise InputError("levels must be a list of one number or more")
        if (bad := self.levels[(self.levels < low) | (self.levels > high)]).size:
            span = "from 0 to 1" if self.noise is REVERSAL else "a standard deviation, 0 or more"
            raise InputError(f"a level of {self.noise.name} noise is {span}, not {bad[0]:g}")

        self._largest, self._whole = abs(edges).max(), not (edges % 1).any()
        master = Master(self.weights, edges.min() + edges.max())
        kinds = {self._precision(level) for level in self.levels}
        self._masters = {
            kind: jax.device_put(jax.tree.map(lambda x, kind=kind: x.astype(kind), master))
            for kind in kinds
        }

    def draw(self, trials: np.ndarray) -> Any:
        """The random numbers of some trials, which every level shares."""
        return _draw(self.noise, self.n, self.key, trials)

    def graphs(self, draws: Any, level: float) -> Float[Array, "pairs 2 n n"]:
        kind = self._precision(level)
        return _apply(self.noise, draws, self._masters[kind], self.present, kind(level))

    def _precision(self, level: float) -> Any:
        """float32, which is twice as fast, where its rounding hides neither noise nor ties."""
        if self.noise is GAUSSIAN:
            scale = max(self._largest, level)
            single = 1e-20 < scale < 1e20 and not 0 < level < 1e-4 * scale
        else:
            single = self.noise is REVERSAL and self._whole and self._largest * self.n**2 < 2**25
        return np.float32 if single else np.float64


@jax.jit(static_argnums=(0, 1), compiler_options=runtime.NATIVE)
def _draw(noise: Noise, n: int, key: PRNGKeyArray, trials: Int[Array, " pairs"]) -> Any:
    return noise.draw(trial_keys(key, trials)[0], n)


@jax.jit(static_argnums=0)
def _apply(noise: Noise, draws: Any, master: Master, present: Bool[Array, "n n"], level: Array) -> Array:
    noisy = jax.vmap(noise.apply, (0, None, None))(draws, master, level)
    return jnp.where(present[None, None], noisy, 0)
