"""Posterior agreement of a randomised solver, from its samples (Bian, Gronskiy and Buhmann 2016).

The agreement is the chance that one run on each graph gives the same cut. From K samples of each it
is the sum over cuts of count' count'' / K^2, and the bits are log2 of |C| times that.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import jax
import numpy as np
from numpy.typing import ArrayLike

from ..checks import by_name, check_choice, check_integer
from ..errors import InputError
from ..maxcut.inputs import Graphs
from ..results import Table
from ..runtime import backend
from ..runtime.compiled import jit
from ..runtime.parallel import checkpoint
from ..runtime.precision import with_x64
from ..runtime.threads import single_threaded_blas
from . import samplers
from .pairs.batch import Batch
from .pairs.limits import COPIES
from .pairs.noise import NoiseFunction
from .pairs.sources import NoisyPairs
from .samplers import Sampler
from .statistics.fixed_point import to_fixed_point
from .statistics.record import UNSEEN, record
from .study import ByAlgorithm, Study, common_settings
from .trials import Estimator, estimate

Samplers: TypeAlias = "str | Sampler | Sequence[str | Sampler] | Mapping[str, str | Sampler]"

MAX_SAMPLES = 10**8
_WEIGHED = 4096  # The quality is the mean over so many samples, which is ample.
_TOO_MANY_UNSEEN = 0.05  # If a larger share of the pairs is unseen, there is no verdict.


@dataclass(frozen=True, repr=False, eq=False)
class SampledStudy(Study):
    """A `Study` with one step and with samplers for algorithms. It adds `floor` and `unseen`.

    Example:
        >>> def first_alone(graph, count, random):
        ...     return np.tile([True, False, False], (count, 1))
        >>> triangle = [[0, 1, 3], [1, 0, 2], [3, 2, 0]]
        >>> study = sampled_information(triangle, sampler=first_alone, samples=4, trials=10)
        >>> bool(study.unseen["first_alone"].any())
        False
    """

    exported = (*Study.exported, "unseen", "floor")

    @property
    def floor(self) -> float:
        """The fewest bits that so many samples can see: those of a single match."""
        return _bits_of_one_match(self.settings["vertices"], self.settings["samples"])

    @property
    def unseen(self) -> ByAlgorithm:
        """The share of pairs that count as 0 bits, though more samples might show some."""
        return self._by_algorithm(self._mean[:, :, UNSEEN, 0])

    @property
    def verdict(self) -> ByAlgorithm:
        """`too few samples` where over a twentieth of the pairs are unseen."""
        usual = super().verdict or {}
        return {
            name: np.where(share > _TOO_MANY_UNSEEN, "too few samples", usual.get(name, ""))
            for name, share in self.unseen.items()
        }

    def table(self) -> Table:
        return {k: v for k, v in super().table().items() if k not in ("best_step", "mean_peak")}

    def summary(self) -> list[str]:
        samples, lines = self.settings["samples"], super().summary()
        for name, shares in self.unseen.items():
            lines += [
                f"{samples:,} samples of {name} are too few at level {level:g}: they see nothing "
                f"under {self.floor:.1f} bits, so up to {share * self.floor:.1f} may be missing."
                for level, share in zip(self.levels, shares, strict=True)
                if share > _TOO_MANY_UNSEEN
            ]
        return lines


@with_x64
def sampled_information(
    master: Graphs,
    noise: str | NoiseFunction = "gaussian",
    levels: ArrayLike | None = None,
    sampler: Samplers = "gw",
    samples: int = 10_000,
    trials: int = 100,
    seed: int = 0,
    chance: bool = True,
    *,
    sweeps: int = 100,
    keep_missing: bool = True,
    per_pair: bool = False,
) -> SampledStudy:
    """Measure how often a randomised solver gives the same cut on two noisy copies of a graph.

    Args:
        master: a graph in any form that `cut` takes, or a list of graphs of one size.
        noise: `gaussian`, `reversal`, or a JAX function of a key, an (n, n) graph and a level.
        levels: the strengths of the noise. By default, a fifth of the mean weight, or 0.65.
        sampler: `gw`, `anneal`, a function, or a list or dict of these. A function takes an (n, n)
            NumPy array, a count and a `numpy.random.Generator`. It returns (count, n) sides, as
            true and false, 1 and 0, or 1 and -1. It need not be JAX, and runs on one thread.
        samples: how many cuts of each graph are drawn.
        trials: the number of pairs of each master.
        seed: fixes every random draw. One seed gives the pairs that `information` draws.
        chance: also measure with the second graph's vertices shuffled, which `excess` needs.
        sweeps: the length of each run of `anneal`.
        keep_missing: leave edges of weight 0 at 0.
        per_pair: also keep each pair's values.

    Returns:
        A study of one step, by sampler.

    Raises:
        InputError: if a graph or an option is not valid, or a sampler does not return sides.
        TooLarge: if the samples do not fit in memory.

    Example:
        A solver that ignores its graph always agrees with itself, but no more than by chance.

        >>> def first_alone(graph, count, random):
        ...     return np.tile([True, False, False], (count, 1))
        >>> triangle = [[0, 1, 3], [1, 0, 2], [3, 2, 0]]
        >>> study = sampled_information(triangle, sampler=first_alone, samples=4, trials=10)
        >>> study.verdict["first_alone"].tolist()
        ['level with chance']
    """
    source = NoisyPairs(master, noise, levels, seed, keep_missing)
    n, samples = source.n, check_integer("samples", samples, 1, MAX_SAMPLES)
    built_in: dict[str, Sampler] = {
        "gw": samplers.gw,
        "anneal": partial(samplers.anneal, sweeps=check_integer("sweeps", sweeps, 1)),
    }
    chosen = _resolve_samplers(sampler, built_in)

    def count(batch: Batch) -> jax.Array:
        graphs = np.asarray(batch.graphs(bool(chance))[0], float)
        # The second graph and its scrambled copy share a stream, as they share coins in a study.
        streams = [[source.seed, int(batch.trials[0]), copy > 0] for copy in range(len(graphs))]
        measured = [_measure(*one, graphs, samples, streams) for one in chosen.items()]
        return _records(*map(np.array, zip(*measured, strict=True)))

    serial = any(function not in built_in.values() for function in chosen.values())
    estimator = Estimator(count, 1, 8 * COPIES * n * n + samples * (6 * n + 200), serial)
    with single_threaded_blas(not serial):  # Each core has a pair of its own.
        tally = estimate(source, estimator, source.count_pairs(trials), bool(per_pair))
    settings = common_settings(source, chosen, chance) | {
        "samples": samples,
        "sweeps": sweeps,
        "keep_missing": bool(keep_missing),
    }
    return SampledStudy(tally, settings, backend.device_name())


def _resolve_samplers(given: Samplers, built_in: dict[str, Sampler]) -> dict[str, Sampler]:
    def resolve(one: str | Sampler) -> tuple[str, Sampler]:
        if callable(one):
            return getattr(one, "__name__", "custom"), one
        name = check_choice("sampler", one, built_in)
        return name, built_in[name]

    return by_name("sampler", given, resolve)


def _measure(
    name: str, sampler: Sampler, graphs: np.ndarray, count: int, streams: list[list[int]]
) -> tuple[list[float], list[bool], np.ndarray]:
    """Return the first graph's bits with each other graph, the pair's flags, and the qualities."""
    n = graphs.shape[-1]
    drawn: list[tuple[np.ndarray, np.ndarray]] = []
    for graph, stream in zip(graphs, streams, strict=True):
        checkpoint(None)
        sides = sampler(graph.copy(), count, np.random.default_rng(stream))
        sides = _check_sides(name, sides, count, n)
        if not drawn:
            inside = sides[:_WEIGHED].astype(float)
            cut_weights = (graphs[:2] * (inside.T @ (1 - inside))).sum(axis=(1, 2)) / len(inside)
        drawn.append(_count_distinct(sides))

    def matches(cuts: np.ndarray, counts: np.ndarray) -> int:
        first_cuts, first_counts = drawn[0]
        _, ours, theirs = np.intersect1d(first_cuts, cuts, assume_unique=True, return_indices=True)
        return int(first_counts[ours] @ counts[theirs])

    found = [matches(*other) for other in drawn[1:]]
    floor = _bits_of_one_match(n, count)
    # A cut that came up only once is the sign of others that have not come up yet.
    unseen = not found[0] and floor > 0 and any((counts == 1).any() for _, counts in drawn[:2])
    totals = abs(graphs[:2]).sum(axis=(1, 2)) / 2
    bits = [floor + math.log2(matched) if matched else 0.0 for matched in found]
    return bits, [unseen, not found[0]], cut_weights / np.where(totals, totals, 1)


def _check_sides(name: str, sides: ArrayLike, count: int, n: int) -> np.ndarray:
    sides = np.asarray(sides)
    if sides.shape != (count, n) or (sides.dtype != bool and not np.isin(sides, (-1, 0, 1)).all()):
        raise InputError(
            f"{name} must return true or false for each sample and vertex, in an array of shape "
            f"({count}, {n}); it gave {sides.dtype} of shape {sides.shape}"
        )
    return sides if sides.dtype == bool else sides > 0


def _count_distinct(sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count how often each cut came up. A cut and its mirror are one, and no side is empty."""
    count, n = sides.shape
    words = -(-n // 64)
    padded = np.zeros((count, 64 * words), bool)
    np.not_equal(sides, sides[:, :1], out=padded[:, :n])
    packed = np.packbits(padded.ravel()).view(np.uint64).reshape(count, words)
    packed = packed[packed.any(axis=1)]
    return np.unique(packed.view(f"V{8 * words}") if words > 1 else packed, return_counts=True)


def _bits_of_one_match(n: int, samples: int) -> float:
    return math.log2(2 ** (n - 1) - 1) - 2 * math.log2(samples)


@jit
def _records(bits: jax.Array, flags: jax.Array, qualities: jax.Array) -> jax.Array:
    return jax.vmap(record)(to_fixed_point(bits)[..., None], flags[..., None], qualities)[None]
