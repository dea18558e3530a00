"""Pairs of graphs for every estimator: noisy copies of masters, or the user's measured ones.

Trial i depends only on the seed and on i. With m masters, it copies master i mod m.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import field
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ..checks import check_integer, check_numbers
from ..errors import InputError
from ..maxcut.graphs import relabel
from ..maxcut.inputs import UserGraph, as_graphs, require_dense
from ..runtime import backend, loops, memory
from ..runtime.compiled import jit
from ..runtime.precision import random_key
from ..runtime.pytree import Pytree
from ..runtime.selection import get
from .noise import COPIES, GAUSSIAN, MAX_VERTICES, NOISES, REVERSAL, Master, Noise, as_noise
from .streams import Keys, permutation, trial_keys

T = TypeVar("T")
MAX_PAIRS = 2**31
_ROUND_LEVELS = 1, 1.25, 1.6, 2, 2.5, 3.15, 4, 5, 6.3, 8, 10  # Renard's, a tenth of a decade apart


class Batch(Pytree):
    """Some trials at one level. With no `noise`, the draws are the pairs themselves.

    Draws that no other level shares are None, and are made along with the pair.
    """

    key: PRNGKeyArray
    trials: Int[Array | np.ndarray, " pairs"]
    draws: Any
    noise: Noise | None = field(default=None, metadata={"static": True})
    masters: Master | None = None  # stacked: one for all, or one each
    level: Any = None

    def each(self, kernel: Callable[[Float[Array, "2 n n"], Keys], T], native: bool = True) -> T:
        """A pair is made just as the kernel takes it, and so is still in the cache."""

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
        graphs, finite = _graphs(self, chance)
        require_finite(finite)
        return graphs


def scrambled(graph: Float[Array, "n n"], keys: Keys) -> Float[Array, "n n"]:
    """The control for chance: with its vertices shuffled, a graph tells nothing of its partner."""
    return relabel(graph, permutation(keys.scramble, len(graph)))


def with_chance(pair: Float[Array, "2 n n"], keys: Keys) -> Float[Array, "3 n n"]:
    return jnp.concatenate([pair, scrambled(pair[1], keys)[None]])


class Pairs(ABC):
    n: int
    name: str  # of the noise
    levels: np.ndarray
    seed: int
    masters = 1
    single = False  # whether every level's graphs are in float32

    @abstractmethod
    def batches(self, trials: np.ndarray) -> Iterator[Batch]:
        """These trials, at each level in turn."""

    def total(self, trials: Any) -> int:
        """The pairs in all, for so many a master."""
        return self.masters * check_integer("trials", trials, 1, MAX_PAIRS // self.masters)


class NoisyPairs(Pairs):
    def __init__(
        self,
        master: Any,
        noise: Any,
        levels: Any,
        seed: int,
        keep_missing: bool,
        scaled: bool = True,
    ) -> None:
        """Unless `scaled`, the default level is that of the slides, whatever the weights."""
        graphs = as_graphs(master)[0]
        self.n = n = _common_size("the masters", graphs)
        self.masters = len(graphs)
        require_masters(len(graphs), n)
        self.noise, self.key, self.seed = as_noise(noise), random_key(seed), seed
        self.name, self.weights = self.noise.name, np.stack([graph.dense() for graph in graphs])
        present = ((self.weights != 0) | (not keep_missing)) & ~np.eye(n, dtype=bool)
        if not present.any(axis=(1, 2)).all():
            raise InputError("the graph has no edges for the noise to act on")
        low = self.weights.min((1, 2), where=present, initial=np.inf)
        high = self.weights.max((1, 2), where=present, initial=-np.inf)
        if self.noise is REVERSAL and (low == high).any():
            raise InputError(
                "reversal swaps heavy and light edges, and here all weigh the same"
                + ": to swap edges and gaps, pass keep_missing=False (--no-keep-missing)"
                * bool(keep_missing)
            )

        edges = self.weights[present]
        if levels is None:
            levels = self._usual(abs(edges).mean() if scaled else 600)
        self.levels = _checked(levels, self.noise)
        self._largest, self._whole = abs(edges).max(), not (edges % 1).any()
        self._masters = {
            kind: Master(
                *jax.device_put((self.weights.astype(kind), present, (low + high).astype(kind)))
            )
            for kind in set(map(self._precision, self.levels))
        }
        self.single = np.float64 not in self._masters

    def batches(self, trials: np.ndarray) -> Iterator[Batch]:
        draws = _draw(self.noise, self.n, self.key, trials) if len(self.levels) > 1 else None
        masters = self._masters
        if self.masters > 1:
            masters = {kind: _each_trials(stack, trials) for kind, stack in masters.items()}
        for level in self.levels:
            kind = self._precision(level)
            batch = Batch(self.key, trials, draws, self.noise, masters[kind], kind(level))
            # A user's function cannot run inside a native loop.
            yield (
                batch if self.noise in NOISES.values() else Batch(self.key, trials, batch.graphs())
            )

    def example(self, size: int) -> np.ndarray:
        """The first noisy graph, made as in a chunk of that size so as to share its code."""
        batch = next(self.batches(np.zeros(size, np.uint32)))
        return np.asarray(batch.graphs(chance=True), float)[0, 0]

    def _usual(self, weight: float) -> Any:
        """The slides' level. Their sigma is a fifth of the mean weight, to a round number."""
        if self.noise is not GAUSSIAN:
            return 0.65 if self.noise is REVERSAL else []
        mantissa, exponent = f"{weight * 125 / 600 or 1:e}".split("e")
        nearest = min(_ROUND_LEVELS, key=lambda level: abs(np.log(level / float(mantissa))))
        return float(f"{nearest}e{exponent}")

    def _precision(self, level: float) -> Any:
        """float32, which is twice as fast, where its rounding hides neither noise nor ties."""
        if self.noise is GAUSSIAN:
            scale = max(self._largest, level)
            single = 1e-20 < scale < 1e20 and not 0 < level < 1e-4 * scale
        else:
            single = self.noise is REVERSAL and self._whole and self._largest * self.n**2 < 2**25
        return np.float32 if single else np.float64


class MeasuredPairs(Pairs):
    name, levels = "measured", np.zeros(1)

    def __init__(self, first: Any, second: Any, seed: int) -> None:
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


def require_masters(count: int, n: int) -> None:
    check_integer("the number of vertices", n, 2, MAX_VERTICES)
    memory.require(40 * count * n * n, f"holding {count:,} masters of {n:,} vertices", "take fewer")


def require_finite(finite: Any) -> None:
    if not finite:
        raise InputError("the noise made weights that are NaN or infinite")


def _common_size(name: str, graphs: list[UserGraph]) -> int:
    if len(sizes := sorted({graph.size for graph in graphs})) > 1:
        raise InputError(f"{name} must have one number of vertices, not {sizes[0]} and {sizes[-1]}")
    require_dense(n := check_integer("the number of vertices", sizes[0], 2, MAX_VERTICES), COPIES)
    return n


def _checked(levels: Any, noise: Noise) -> np.ndarray:
    levels, (low, high) = np.atleast_1d(check_numbers("levels", levels)), noise.levels
    if levels.ndim != 1 or not levels.size:
        raise InputError("levels must be a list of one number or more")
    if (bad := levels[(levels < low) | (levels > high)]).size:
        span = "from 0 to 1" if noise is REVERSAL else "a standard deviation, 0 or more"
        raise InputError(f"a level of {noise.name} noise is {span}, not {bad[0]:g}")
    return levels


@jit(static_argnums=(0, 1), compiler_options=loops.WIDE)
def _draw(noise: Noise, n: int, key: PRNGKeyArray, trials: Int[Array, " pairs"]) -> Any:
    """The random numbers of some trials, which every level shares."""

    def one(trial: Array, key: PRNGKeyArray) -> Any:
        return noise.draw(trial_keys(key, trial).noise, n)

    return loops.each(one, trials, shared=(key,))


@jit
def _each_trials(masters: Master, trials: Int[Array, " pairs"]) -> Master:
    return jax.tree.map(lambda stack: stack[trials % len(stack)], masters)


@jit(static_argnums=1)
def _graphs(batch: Batch, chance: bool) -> tuple[Array, Array]:
    graphs = batch.each(with_chance if chance else lambda pair, _: pair, native=False)
    return graphs, jnp.isfinite(graphs).all()
