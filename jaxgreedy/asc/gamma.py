"""The exact problem's approximation sets: every cut within gamma of the heaviest (slide 8)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from .. import runtime
from ..compiled import jit
from ..errors import InputError, TooLarge, numbers, whole
from ..maxcut.graphs import relabel
from ..results import Result, Table
from .counting import BIT
from .pairs import MAX_TRIALS, NoisyPairs
from .streams import permutation, trial_keys
from .tally import moments
from .trials import all_trials, chunk_size

MAX_VERTICES = 30
_LOW = 10  # vertices whose sides vary along a row of cuts
_ROWS = 8
_AT_ONCE = 2**11  # rows of a trial in one call, which nothing can interrupt


@dataclass(frozen=True, repr=False, eq=False)
class GammaStudy(Result):
    """Bits at each gamma, which is in the units of the weights."""

    gammas: np.ndarray
    bits: np.ndarray
    stderr: np.ndarray
    chance_bits: np.ndarray
    trials: int

    exported = (
        "gammas",
        "bits",
        "stderr",
        "chance_bits",
        "content",
        "best_gamma",
        "chance",
        "trials",
    )

    @property
    def content(self) -> float:
        return float(self.bits.max())

    @property
    def best_gamma(self) -> float:
        return float(self.gammas[self.bits.argmax()])

    @property
    def chance(self) -> float:
        return float(self.chance_bits.max())

    def table(self) -> Table:
        return {
            "gamma": self.gammas,
            "bits": self.bits,
            "stderr": self.stderr,
            "chance": self.chance_bits,
        }

    def summary(self) -> list[str]:
        return [
            f"Content is {self.content:.3g} bits at gamma={self.best_gamma:.4g}, and chance is "
            f"{self.chance:.3g}, from {self.trials:,} pairs."
        ]


@runtime.precise
def gamma_information(
    master: Any,
    noise: Any = "gaussian",
    level: float | None = None,
    gammas: Any = None,
    trials: int = 100,
    seed: int = 0,
    *,
    keep_missing: bool = False,
) -> GammaStudy:
    """Information against gamma, by enumerating every cut, on the pairs that `information` draws.

    By default gamma runs from 0 to half a noisy graph's weight, in geometric steps.
    """
    source = NoisyPairs(master, noise, None if level is None else [level], seed, keep_missing)
    n, trials = source.n, whole("trials", trials, 1, MAX_TRIALS)
    if n > MAX_VERTICES:
        raise TooLarge(f"all cuts can be enumerated on at most {MAX_VERTICES} vertices, not {n}")
    size = chunk_size(max(2 ** (n - 1), n * n))

    def pairs(numbers: np.ndarray) -> Array:
        return source.graphs(source.draw(numbers), source.levels[0])

    if gammas is None:
        scale = np.abs(np.asarray(pairs(np.zeros(size, np.uint32)))[0, 0]).sum() / 4
        gammas = scale * np.append(0, np.geomspace(1e-3, 1, 30))
    gammas = np.unique(numbers("gammas", gammas))
    if not gammas.size or gammas[0] < 0:
        raise InputError("gammas must be one number or more, none negative")

    def work(numbers: np.ndarray, counted: np.ndarray) -> Array:
        graphs = _with_chance(pairs(numbers), source.key, numbers)
        return _measure(n, *gamma_counts(graphs, gammas), counted)

    tally = all_trials(work, trials, size, n)
    bits, chance = tally.mean()
    return GammaStudy(gammas, bits, tally.stderr()[0], chance, trials)


@jit
def _with_chance(pairs: Array, key: Array, trials: Array) -> Float[Array, "pairs 3 n n"]:
    def one(pair: Array, trial: Array) -> Array:
        scramble = permutation(trial_keys(key, trial).scramble, pair.shape[-1])
        return jnp.concatenate([pair, relabel(pair[1], scramble)[None]]).astype(float)

    return jax.vmap(one)(pairs, trials)


@jit(static_argnames="n")
def _measure(n: int, sizes: Array, shared: Array, counted: Array) -> Array:
    sizes, shared = sizes.astype(float), shared.astype(float)
    ratio = (2.0 ** (n - 1) - 1) * shared / (sizes[:, :1] * sizes[:, 1:])
    bits = jnp.round(jnp.where(shared > 0, jnp.log2(ratio), 0) * BIT).astype(jnp.int64)
    return moments(bits, counted)


def gamma_counts(
    graphs: Float[Array, "trials g n n"], gammas: Float[Array, " gammas"]
) -> tuple[Int[np.ndarray, "trials g gammas"], Int[np.ndarray, "trials g-1 gammas"]]:
    """How many cuts are within each gamma of each graph's best, and of the first's too."""
    _, count, n, _ = graphs.shape
    rows = 2 ** max(n - 1 - _LOW, 0)
    parts = np.arange(rows).reshape(max(rows // _AT_ONCE, 1), -1, min(_ROWS, rows))
    best = np.max([runtime.checkpoint(_best(graphs, part)) for part in parts], axis=0)
    totals = np.sum([runtime.checkpoint(_within(graphs, best, gammas, p)) for p in parts], axis=0)
    return totals[:, :count], totals[:, count:]


@jit(compiler_options=runtime.FUSED)
def _best(graphs: Array, rows: Array) -> Float[Array, "trials g"]:
    def one(graphs: Array) -> Array:
        values = _cut_values(graphs)
        return lax.map(lambda numbers: values(numbers).max(axis=1), rows).max(axis=0)

    return jax.vmap(one)(graphs)


@jit(compiler_options=runtime.FUSED)
def _within(graphs: Array, best: Array, gammas: Array, rows: Array) -> Array:
    def one(graphs: Array, best: Array) -> Int[Array, "2*g-1 gammas"]:
        values = _cut_values(graphs)
        floor = best - 1e-13 * abs(graphs).sum(axis=(1, 2))  # equal cuts may differ by rounding

        def add(totals: Array, numbers: Array) -> tuple[Array, None]:
            gaps = floor[:, None] - values(numbers)
            gaps = jnp.concatenate([gaps, jnp.maximum(gaps[:1], gaps[1:])])
            within = lax.map(lambda gamma: (gaps <= gamma).astype(int).sum(axis=1), gammas)
            return totals + within.T, None

        return lax.scan(add, jnp.zeros((2 * len(graphs) - 1, len(gammas)), int), rows)[0]

    return jax.vmap(one)(graphs, best)


def _cut_values(graphs: Float[Array, "g n n"]) -> Callable[[Array], Float[Array, "g cuts"]]:
    """A function from the numbers of some rows to the weights of all their cuts."""
    count, n, _ = graphs.shape
    low = min(_LOW, n - 1)

    def sides(numbers: Array, shift: int) -> Array:
        return ((numbers[:, None] << shift >> np.arange(n)[None]) & 1).astype(float)

    def cut(sides: Array) -> Array:
        return jnp.einsum("ci,gij,cj->gc", sides, graphs, 1 - sides)

    # The last vertex stays out of S. With S in two parts, cut(S) = cut(A) + cut(B) - 2 w(A, B).
    near = sides(jnp.arange(2**low), 0)
    near_cuts, near_pull = cut(near), graphs @ near.T[None]

    def values(numbers: Array) -> Float[Array, "g cuts"]:
        far = sides(numbers, low)
        total = cut(far)[:, :, None] + near_cuts[:, None] - 2 * far[None] @ near_pull
        trivial = (numbers[:, None] == 0) & (jnp.arange(2**low)[None] == 0)
        return jnp.where(trivial[None], -jnp.inf, total).reshape(count, -1)

    return values
