"""The imaginary communication system of the last slide.

A message is a permutation of the vertices. Its code word is the approximation set of the first
graph so permuted. The receiver gets the second graph under the sent permutation, and decodes to the
code word that shares the most cuts with it.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ..checks import check_integer
from ..errors import InputError
from ..maxcut.algorithms import Algorithm, built_in, named, traced
from ..maxcut.graphs import relabel
from ..maxcut.traces import Trace
from ..results import Result, Table
from ..runtime import loops
from ..runtime.compiled import jit
from ..runtime.parallel import checkpoint
from ..runtime.precision import with_x64
from . import counting
from .noise import COPIES
from .pairs import Batch, NoisyPairs
from .streams import own, permutation, trial_keys
from .trials import Estimator, chunk_size, estimate

MAX_RATE = 16
_BLOCKS_AT_ONCE = 64  # of code words, in one call, which nothing can interrupt


@dataclass(frozen=True, repr=False, eq=False)
class Transmission(Result):
    """A code of rate r has 2^r words. `errors` has the error rate for every rate and step."""

    rates: np.ndarray
    error: np.ndarray  # at `step`
    stderr: np.ndarray
    errors: np.ndarray
    step: int
    content: float  # in bits, on the same pairs
    chance: float
    algorithm: str
    trials: int

    exported = ("rates", "error", "stderr", "step", "content", "chance", "algorithm", "trials")

    def table(self) -> Table:
        guessing = 1 - 0.5**self.rates
        return {
            "rate": self.rates,
            "error": self.error,
            "stderr": self.stderr,
            "guessing": guessing,
        }

    def summary(self) -> list[str]:
        return [
            f"{self.algorithm} at step {self.step}, over {self.trials:,} messages. Its content is "
            f"{self.content:.3g} bits, and chance is {self.chance:.3g}."
        ]


@with_x64
def transmit(
    master: Any,
    noise: Any = "gaussian",
    level: float | None = None,
    algorithm: str | Algorithm = "ec",
    rate: int = 8,
    trials: int = 200,
    seed: int = 0,
    *,
    step: int | None = None,
    keep_missing: bool = True,
    coins: str = "own",
) -> Transmission:
    """The decoder's error rate for random codebooks of 2, 4 .. 2^rate permutations.

    Each trial draws a new pair and codebook, and a tie is a fair guess among the tied words.
    `step` defaults to the one with the most information. The receiver tosses its own coins, unless
    they are `shared`.
    """
    source = NoisyPairs(master, noise, None if level is None else [level], seed, keep_missing)
    (name, function), n, own_coins = named(algorithm), source.n, own("coins", coins)
    rate, pairs = check_integer("rate", rate, 1, MAX_RATE), source.total(trials)
    step = None if step is None else check_integer("step", step, 0, n - 1)
    block = min(2**rate, 2 ** (chunk_size(n * n).bit_length() - 1))
    parts = np.arange(2**rate).reshape(max(2**rate // block // _BLOCKS_AT_ONCE, 1), -1, block)

    def count(batch: Batch) -> Array:
        job = function, own_coins, batch.graphs(), batch.key, batch.trials
        sent = [checkpoint(_send(*job, part)) for part in parts]
        ranks, bits, valid = zip(*sent, strict=True)
        if not all(valid):
            raise InputError(f"{name} gave steps that cannot be counted")
        return _decode(ranks, bits[0])

    tally = estimate(source, Estimator(count, 1, 8 * (COPIES + 2 * block) * n * n), pairs)
    (bits, chance, *errors), stderr = tally.mean()[0], tally.stderr()[0, 2:]
    step = int(bits.argmax()) if step is None else step
    table = np.array(errors)
    rates, content = np.arange(1, rate + 1), float(bits.max())
    return Transmission(
        rates,
        table[:, step],
        stderr[:, step],
        table,
        step,
        content,
        float(chance.max()),
        name,
        pairs,
    )


@jit(static_argnums=(0, 1), compiler_options=loops.NATIVE)
def _send(
    algorithm: Algorithm,
    own_coins: bool,
    pairs: Float[Array, "1 2 n n"],
    key: PRNGKeyArray,
    trial: Array,
    blocks: Int[Array, "blocks words"],
) -> tuple[Int[Array, "words n"], Int[Array, "2 n"], Array]:
    """Rank some code words by their overlap with what is received. The first two give bits."""
    (first, second), n = pairs[0], pairs.shape[-1]
    streams = trial_keys(key, trial[0])
    keys_of = jax.vmap(lambda word: jax.random.fold_in(streams.scramble, word))

    def encode(graph: Array, keys: PRNGKeyArray, coins: PRNGKeyArray) -> Trace:
        def solve(key: PRNGKeyArray, graph: Array, coins: PRNGKeyArray) -> Trace:
            return traced(algorithm, relabel(graph, permutation(key, n)), coins)

        return loops.each(solve, keys, shared=(graph, coins), native=built_in(algorithm))

    # The words are drawn alike, so the one sent may as well be the first.
    coins = streams.other_coins if own_coins else streams.coins
    received = jax.tree.map(lambda x: x[0], encode(second, keys_of(jnp.zeros(1, int)), coins))

    def compare(block: Array) -> tuple[Array, Array, Array]:
        words = encode(first, keys_of(block), streams.coins)
        shared = jax.vmap(counting.overlap, (0, None))(words, received)
        rank = 2 * shared.power - shared.less_one.astype(shared.power.dtype)
        rank = jnp.where((shared.power == 1) & shared.less_one, 0, rank)  # 2^1 - 1 is 2^0
        bits = jax.vmap(counting.bits, (0, None))(jax.tree.map(lambda x: x[:2], words), received)
        return rank, bits, jax.vmap(counting.is_valid)(words).all()

    ranks, bits, valid = lax.map(compare, blocks)
    return ranks.reshape(-1, n), bits.reshape(-1, n)[:2], valid.all()


@jit
def _decode(parts: tuple[Int[Array, "words n"], ...], bits: Int[Array, "2 n"]) -> Array:
    """The bits, and the error with the first 2, 4, 8 .. words as the code."""
    ranks = jnp.concatenate(parts)
    sizes = 2 ** np.arange(1, len(ranks).bit_length()) - 1
    beaten = (ranks > ranks[:1]).astype(int).cumsum(axis=0)[sizes] > 0
    tied = (ranks == ranks[:1]).astype(int).cumsum(axis=0)[sizes]
    errors = counting.BIT - jnp.where(beaten, 0, counting.BIT // tied)
    return jnp.concatenate([bits, errors])[None]
