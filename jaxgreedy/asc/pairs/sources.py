"""The sources of pairs: noisy copies of master graphs, or the user's measured graphs.

Trial i depends only on the seed and on i. With m masters, it copies master i mod m.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Int, PRNGKeyArray
from numpy.typing import ArrayLike

from ...checks import check_integer, check_numbers
from ...errors import InputError
from ...maxcut.inputs import Graphs, UserGraph, as_graphs
from ...runtime import backend, loops
from ...runtime.compiled import jit
from ...runtime.precision import random_key
from .batch import Batch
from .limits import require_masters, require_pair
from .noise import GAUSSIAN, NOISES, REVERSAL, Master, Noise, NoiseFunction, as_noise
from .streams import trial_keys

MAX_PAIRS = 2**31
_SLIDES_SIGMA, _SLIDES_MEAN = 125, 600  # The slides' Gaussian noise, and their mean weight.
_SLIDES_REVERSAL = 0.65  # The slides' probability that an edge is reversed.
_ROUND_LEVELS = 1, 1.25, 1.6, 2, 2.5, 3.15, 4, 5, 6.3, 8, 10  # These are Renard's R10 numbers.
_FAINT_NOISE = 1e-4  # Under this share of the weights, float32 keeps few digits of the noise.


class Pairs(ABC):
    """A numbered supply of pairs of graphs.

    Attributes:
        n: the vertices of every graph.
        name: the name of the noise.
        levels: the levels of the noise.
        seed: the seed of all the trials.
        masters: the number of master graphs.
        single: whether the graphs of every level are in float32.
    """

    n: int
    name: str
    levels: np.ndarray
    seed: int
    masters = 1
    single = False

    @abstractmethod
    def batches(self, trials: np.ndarray) -> Iterator[Batch]:
        """Yield these trials at each level in turn."""

    def count_pairs(self, trials: int) -> int:
        """Check a number of trials for each master, and return the pairs in all."""
        return self.masters * check_integer("trials", trials, 1, MAX_PAIRS // self.masters)


class NoisyPairs(Pairs):
    """Noisy copies of some master graphs. The arguments are those of `information`."""

    def __init__(
        self,
        master: Graphs,
        noise: str | NoiseFunction,
        levels: ArrayLike | None,
        seed: int,
        keep_missing: bool,
    ) -> None:
        graphs, _ = as_graphs(master)
        self.n, self.masters = _common_size("the masters", graphs), len(graphs)
        require_masters(self.masters, self.n)
        self.noise, self.key, self.seed = as_noise(noise), random_key(seed), seed
        self.name = self.noise.name
        self.weights = np.stack([graph.dense() for graph in graphs])
        noisy = ((self.weights != 0) | (not keep_missing)) & ~np.eye(self.n, dtype=bool)
        if not noisy.any(axis=(1, 2)).all():
            raise InputError("the graph has no edges for the noise to act on")
        low = self.weights.min((1, 2), where=noisy, initial=np.inf)
        high = self.weights.max((1, 2), where=noisy, initial=-np.inf)
        if self.noise is REVERSAL and (low == high).any():
            message = "reversal swaps heavy and light edges, and here all weigh the same"
            if keep_missing:
                message += ": to swap edges and gaps, pass keep_missing=False (--no-keep-missing)"
            raise InputError(message)

        edges = self.weights[noisy]
        if levels is None:
            levels = _default_levels(self.noise, abs(edges).mean())
        self.levels = _check_levels(levels, self.noise)
        self._largest, self._integral = abs(edges).max(), not (edges % 1).any()
        self._masters = {}
        for dtype in set(map(self._dtype, self.levels)):
            parts = self.weights.astype(dtype), noisy, (low + high).astype(dtype)
            self._masters[dtype] = Master(*jax.device_put(parts))
        self.single = np.float64 not in self._masters

    def batches(self, trials: np.ndarray) -> Iterator[Batch]:
        draws = _draw(self.noise, self.n, self.key, trials) if len(self.levels) > 1 else None
        masters = self._masters
        if self.masters > 1:
            masters = {dtype: _by_trial(stack, trials) for dtype, stack in masters.items()}
        for level in self.levels:
            dtype = self._dtype(level)
            batch = Batch(self.key, trials, draws, self.noise, masters[dtype], dtype(level))
            if self.noise not in NOISES.values():  # A user's function cannot run in a native loop.
                batch = Batch(self.key, trials, batch.graphs())
            yield batch

    def example(self, size: int) -> np.ndarray:
        """Return the first noisy graph. It is made in a chunk of this size, to share that code."""
        batch = next(self.batches(np.zeros(size, np.uint32)))
        return np.asarray(batch.graphs(chance=True), float)[0, 0]

    def _dtype(self, level: float) -> type[np.floating]:
        """Choose float32, which is twice as fast, if its rounding hides neither noise nor ties."""
        if self.noise is GAUSSIAN:
            scale = max(self._largest, level)
            single = 1e-20 < scale < 1e20 and not 0 < level < _FAINT_NOISE * scale
        else:
            exact_sums = self._integral and self._largest * self.n**2 < 2**25
            single = self.noise is REVERSAL and exact_sums
        return np.float32 if single else np.float64


class MeasuredPairs(Pairs):
    """The user's own pairs, with the vertices of each second graph matched to the first's."""

    name, levels = "measured", np.zeros(1)

    def __init__(self, first: Graphs, second: Graphs, seed: int) -> None:
        self.first, self.second = as_graphs(first)[0], as_graphs(second)[0]
        if len(self.first) != len(self.second):
            raise InputError(
                f"there are {len(self.first)} first graphs and {len(self.second)} second ones"
            )
        self.n = _common_size("the graphs", self.first + self.second)
        self.key, self.seed = random_key(seed), seed
        self.orders = [b.order_of(a) for a, b in zip(self.first, self.second, strict=True)]

    def batches(self, trials: np.ndarray) -> Iterator[Batch]:
        pairs = backend.aligned((len(trials), 2, self.n, self.n))
        for pair, i in zip(pairs, trials[trials < len(self.first)], strict=False):
            self.first[i].dense(pair[0])
            self.second[i].dense(pair[1])
            if (order := self.orders[i]) is not None:
                pair[1] = pair[1][np.ix_(order, order)]
        yield Batch(self.key, *jax.device_put((trials, pairs)))


def _common_size(name: str, graphs: list[UserGraph]) -> int:
    if len(sizes := sorted({graph.size for graph in graphs})) > 1:
        raise InputError(f"{name} must have one number of vertices, not {sizes[0]} and {sizes[-1]}")
    require_pair(sizes[0])
    return sizes[0]


def _default_levels(noise: Noise, mean_weight: float) -> list[float]:
    """Return the slides' level. Their sigma is scaled to the weights, and to a round number."""
    if noise is not GAUSSIAN:
        return [_SLIDES_REVERSAL] if noise is REVERSAL else []
    sigma = mean_weight * _SLIDES_SIGMA / _SLIDES_MEAN or 1
    mantissa, exponent = f"{sigma:e}".split("e")
    nearest = min(_ROUND_LEVELS, key=lambda level: abs(np.log(level / float(mantissa))))
    return [float(f"{nearest}e{exponent}")]


def _check_levels(levels: ArrayLike, noise: Noise) -> np.ndarray:
    levels, (low, high) = np.atleast_1d(check_numbers("levels", levels)), noise.levels
    if levels.ndim != 1 or not levels.size:
        raise InputError("levels must be a list of one number or more")
    if (bad := levels[(levels < low) | (levels > high)]).size:
        span = "from 0 to 1" if noise is REVERSAL else "a standard deviation, 0 or more"
        raise InputError(f"a level of {noise.name} noise is {span}, not {bad[0]:g}")
    return levels


@jit(static_argnums=(0, 1), compiler_options=loops.WIDE)
def _draw(noise: Noise, n: int, key: PRNGKeyArray, trials: Int[Array, " pairs"]) -> Any:
    """Draw the random numbers of some trials, which every level shares."""

    def one(trial: Array, key: PRNGKeyArray) -> Any:
        return noise.draw(trial_keys(key, trial).noise, n)

    return loops.each(one, trials, shared=(key,))


@jit
def _by_trial(masters: Master, trials: Int[Array, " pairs"]) -> Master:
    return jax.tree.map(lambda stack: stack[trials % len(stack)], masters)
