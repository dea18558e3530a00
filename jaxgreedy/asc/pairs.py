"""Noisy pairs of a master graph, drawn on the device. Trial i depends only on the seed and on i."""

from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from .. import runtime
from ..compiled import jit
from ..errors import InputError, numbers, whole
from ..maxcut.inputs import as_graph, require_dense
from .noise import COPIES, GAUSSIAN, MAX_VERTICES, REVERSAL, Master, Noise, as_noise
from .streams import trial_keys

MAX_TRIALS = 2**31


class NoisyPairs:
    def __init__(self, master: Any, noise: Any, levels: Any, seed: int, keep_missing: bool) -> None:
        graph = as_graph(master)
        self.n = n = whole("the number of vertices", graph.size, 2, MAX_VERTICES)
        require_dense(n, COPIES)
        self.noise, self.key = as_noise(noise), runtime.random_key(seed)
        self.weights = graph.dense()
        present = self.weights != 0 if keep_missing else ~np.eye(n, dtype=bool)
        edges = self.weights[present]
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
        ends = edges.min() + edges.max()
        self._masters = {
            kind: Master(*jax.device_put((self.weights.astype(kind), present, kind(ends))))
            for kind in set(map(self._precision, self.levels))
        }

    def draw(self, trials: np.ndarray) -> Any:
        """The random numbers of some trials, which every level shares."""
        return _draw(self.noise, self.n, self.key, trials)

    def at(self, level: float) -> tuple[Master, Any]:
        """What `Noise.pair` needs besides a draw."""
        kind = self._precision(level)
        return self._masters[kind], kind(level)

    def graphs(self, draws: Any, level: float) -> Float[Array, "pairs 2 n n"]:
        pairs = _graphs(self.noise, draws, *self.at(level))
        require_finite(np.isfinite(pairs).all())
        return pairs

    def _precision(self, level: float) -> Any:
        """float32, which is twice as fast, where its rounding hides neither noise nor ties."""
        if self.noise is GAUSSIAN:
            scale = max(self._largest, level)
            single = 1e-20 < scale < 1e20 and not 0 < level < 1e-4 * scale
        else:
            single = self.noise is REVERSAL and self._whole and self._largest * self.n**2 < 2**25
        return np.float32 if single else np.float64


def require_finite(finite: Any) -> None:
    if not finite:
        raise InputError("the noise made weights that are NaN or infinite")


@jit(static_argnums=(0, 1), compiler_options=runtime.NATIVE)
def _draw(noise: Noise, n: int, key: PRNGKeyArray, trials: Int[Array, " pairs"]) -> Any:
    def one(trial: Array, key: PRNGKeyArray) -> Any:
        return noise.draw(trial_keys(key, trial).noise, n)

    return runtime.each(one, trials, shared=(key,))


@jit(static_argnums=0)
def _graphs(noise: Noise, draws: Any, master: Master, level: Array) -> Array:
    return jax.vmap(noise.pair, (0, None, None))(draws, master, level)
