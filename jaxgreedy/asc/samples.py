"""Posterior agreement of a randomised solver, from its samples (Bian, Gronskiy and Buhmann 2016).

The agreement is the chance that one run on each graph gives the same cut. From K samples of each it
is the sum over cuts of count' count'' / K^2, and the bits are log2 of |C| times that.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np

from ..checks import by_name, check_choice, check_integer
from ..errors import InputError
from ..results import Table
from ..runtime import backend
from ..runtime.compiled import jit
from ..runtime.parallel import checkpoint
from ..runtime.precision import with_x64
from ..runtime.threads import single_threaded_blas
from . import samplers
from .layout import UNSEEN, record
from .noise import COPIES
from .pairs import Batch, NoisyPairs
from .samplers import Sampler
from .study import ByAlgorithm, Study, settings_of
from .tally import fixed
from .trials import Estimator, estimate

MAX_SAMPLES = 10**8
_WEIGHED = 4096  # samples whose cuts give the quality
_TOO_MANY_UNSEEN = 0.05


@dataclass(frozen=True, repr=False, eq=False)
class SampledStudy(Study):
    """A study with one step, and the samplers as its algorithms."""

    exported = (*Study.exported, "unseen", "floor")

    @property
    def floor(self) -> float:
        """The fewest bits that so many samples can see: those of a single match."""
        return _one_match(self.settings["vertices"], self.settings["samples"])

    @property
    def unseen(self) -> ByAlgorithm:
        """The share of pairs that count as 0 bits, though more samples might show some."""
        return self._split(self._mean[:, :, UNSEEN, 0])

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
    master: Any,
    noise: Any = "gaussian",
    levels: Any = None,
    sampler: Any = "gw",
    samples: int = 10_000,
    trials: int = 100,
    seed: int = 0,
    chance: bool = True,
    *,
    sweeps: int = 100,
    keep_missing: bool = True,
    per_pair: bool = False,
) -> SampledStudy:
    """The information in a solver's final cuts, on the pairs that `information` draws.

    Args:
        sampler: `gw`, `anneal`, a function, or a list or dict of these. A function takes an (n, n)
            NumPy array, a count and a `numpy.random.Generator`. It returns (count, n) sides, as
            true and false, 1 and 0, or 1 and -1. It need not be JAX, and runs on one thread.
        samples: how many cuts of each graph.
        sweeps: of each run of `anneal`.

    The other arguments are those of `information`.
    """
    source = NoisyPairs(master, noise, levels, seed, keep_missing)
    n, samples = source.n, check_integer("samples", samples, 1, MAX_SAMPLES)
    ours = {
        "gw": samplers.gw,
        "anneal": partial(samplers.anneal, sweeps=check_integer("sweeps", sweeps, 1)),
    }
    chosen = _samplers(sampler, ours)

    def count(batch: Batch) -> Any:
        graphs = np.asarray(batch.graphs(bool(chance))[0], float)
        streams = [[source.seed, int(batch.trials[0]), copy > 0] for copy in range(len(graphs))]
        measured = [_measure(*one, graphs, samples, streams) for one in chosen.items()]
        return _records(*map(np.array, zip(*measured, strict=True)))

    serial = any(function not in ours.values() for function in chosen.values())
    estimator = Estimator(count, 1, 8 * COPIES * n * n + samples * (6 * n + 200), serial)
    with single_threaded_blas(not serial):  # each core has a pair of its own
        tally = estimate(source, estimator, source.total(trials), bool(per_pair))
    settings = settings_of(source, chosen, chance) | {
        "samples": samples,
        "sweeps": sweeps,
        "keep_missing": bool(keep_missing),
    }
    return SampledStudy(tally, settings, backend.device_name())


def _samplers(given: Any, ours: dict[str, Any]) -> dict[str, Sampler]:
    def named(one: Any) -> tuple[str, Sampler]:
        if callable(one):
            return getattr(one, "__name__", "custom"), one
        return (name := check_choice("sampler", one, ours)), ours[name]

    return by_name("sampler", given, named)


def _measure(
    name: str, sampler: Sampler, graphs: np.ndarray, count: int, streams: list[Any]
) -> tuple[list[float], list[bool], np.ndarray]:
    """The bits of the first graph with each other, the pair's flags, and the qualities."""
    n = graphs.shape[-1]
    drawn: list[tuple[np.ndarray, np.ndarray]] = []
    for graph, stream in zip(graphs, streams, strict=True):
        checkpoint(None)
        sides = _checked(
            name, sampler(graph.copy(), count, np.random.default_rng(stream)), count, n
        )
        if not drawn:
            inside = sides[:_WEIGHED].astype(float)
            cuts = (graphs[:2] * (inside.T @ (1 - inside))).sum(axis=(1, 2)) / len(inside)
        drawn.append(_distinct(sides))

    def matches(cuts: np.ndarray, counts: np.ndarray) -> int:
        _, ours, theirs = np.intersect1d(drawn[0][0], cuts, True, return_indices=True)
        return int(drawn[0][1][ours] @ counts[theirs])

    found = [matches(*other) for other in drawn[1:]]
    floor = _one_match(n, count)
    # A cut that came up only once is the sign of others that have not come up yet.
    unseen = not found[0] and floor > 0 and any((counts == 1).any() for _, counts in drawn[:2])
    totals = abs(graphs[:2]).sum(axis=(1, 2)) / 2
    bits = [floor + math.log2(matched) if matched else 0.0 for matched in found]
    return bits, [unseen, not found[0]], cuts / np.where(totals, totals, 1)


def _checked(name: str, sides: Any, count: int, n: int) -> np.ndarray:
    sides = np.asarray(sides)
    if sides.shape != (count, n) or (sides.dtype != bool and not np.isin(sides, (-1, 0, 1)).all()):
        raise InputError(
            f"{name} must return true or false for each sample and vertex, in an array of shape "
            f"({count}, {n}); it gave {sides.dtype} of shape {sides.shape}"
        )
    return sides if sides.dtype == bool else sides > 0


def _distinct(sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cuts and how often each came up. A cut and its mirror are one, and no side is empty."""
    count, n = sides.shape
    words = -(-n // 64)
    padded = np.zeros((count, 64 * words), bool)
    np.not_equal(sides, sides[:, :1], out=padded[:, :n])
    packed = np.packbits(padded.ravel()).view(np.uint64).reshape(count, words)
    packed = packed[packed.any(axis=1)]
    return np.unique(packed.view(f"V{8 * words}") if words > 1 else packed, return_counts=True)


def _one_match(n: int, samples: int) -> float:
    return math.log2(2 ** (n - 1) - 1) - 2 * math.log2(samples)


@jit
def _records(bits: Any, flags: Any, qualities: Any) -> Any:
    return jax.vmap(record)(fixed(bits)[..., None], flags[..., None], qualities)[None]
