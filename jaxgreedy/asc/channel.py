"""The imaginary communication system of the last slide.

A message is a permutation of the vertices. Its code word is the approximation set of the first
graph so permuted. The receiver gets the second graph under the sent permutation, and decodes to the
code word that shares the most cuts with it.
"""

from __future__ import annotations

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ..checks import check_integer
from ..errors import InputError
from ..maxcut.algorithms import Algorithm, is_built_in, resolve_algorithm, run_algorithm
from ..maxcut.graphs import relabel
from ..maxcut.inputs import Graphs
from ..maxcut.shuffles import permutation
from ..maxcut.traces import Trace
from ..results import Result, Table
from ..runtime import loops
from ..runtime.compiled import jit
from ..runtime.parallel import checkpoint
from ..runtime.precision import with_x64
from . import counting
from .pairs.batch import Batch
from .pairs.limits import COPIES
from .pairs.noise import NoiseFunction
from .pairs.sources import NoisyPairs
from .pairs.streams import is_own, trial_keys
from .statistics.fixed_point import BIT
from .trials import Estimator, chunk_size, estimate

MAX_RATE = 16  # Each trial runs the algorithm once for each of 2^rate code words.
_BLOCKS_AT_ONCE = 64  # Nothing can interrupt a call, so it takes only so many blocks of words.


@dataclass(frozen=True, repr=False, eq=False)
class Transmission(Result):
    """The decoder's error rates. A code of rate r has 2^r words.

    Attributes:
        rates: the codes' rates, in bits a message.
        error: the share of messages that were decoded wrongly at each rate, at `step`.
        stderr: its standard error.
        errors: (rates, steps): the same share at every step.
        step: the step whose approximation sets are the code words.
        content: the algorithm's information content on the same pairs, in bits.
        chance: the content for a word that was not sent.
        algorithm: the algorithm's name.
        trials: the number of messages.

    Example:
        >>> from jaxgreedy import gaussian_graph
        >>> sent = transmit(gaussian_graph(20), level=0, rate=5, trials=2, step=14)
        >>> sent.rates.tolist(), sent.errors.shape
        ([1, 2, 3, 4, 5], (5, 20))
    """

    rates: np.ndarray
    error: np.ndarray
    stderr: np.ndarray
    errors: np.ndarray
    step: int
    content: float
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
    master: Graphs,
    noise: str | NoiseFunction = "gaussian",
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
    """Measure the decoder's error rate for random codebooks of 2, 4 .. 2^rate permutations.

    Each trial draws a new pair and codebook, and a tie is a fair guess among the tied words.

    Args:
        master: a graph in any form that `cut` takes, or a list of graphs of one size.
        noise: `gaussian`, `reversal`, or a JAX function of a key, an (n, n) graph and a level.
        level: the strength of the noise. By default it is a fifth of the mean weight, or 0.65.
        algorithm: one of the five by name, or a function like them.
        rate: the bits of a message in the largest code, up to 16.
        trials: the number of pairs of each master.
        seed: fixes every random draw. One seed gives the pairs that `information` draws.
        step: the step at which to decode. By default it is the one with the most information.
        keep_missing: leave edges of weight 0 at 0.
        coins: `own` if the receiver tosses its own coins, or `shared` with the sender.

    Returns:
        The error rate of each code, beside the algorithm's information content.

    Raises:
        InputError: if a graph or an option is not valid, or the steps cannot be counted.

    Example:
        Without noise, every message arrives.

        >>> from jaxgreedy import gaussian_graph
        >>> sent = transmit(gaussian_graph(20), level=0, rate=5, trials=2, step=14)
        >>> bool(sent.error.any())
        False
    """
    source = NoisyPairs(master, noise, None if level is None else [level], seed, keep_missing)
    n = source.n
    name, function = resolve_algorithm(algorithm)
    own_coins = is_own("coins", coins)
    rate = check_integer("rate", rate, 1, MAX_RATE)
    pairs = source.count_pairs(trials)
    step = None if step is None else check_integer("step", step, 0, n - 1)
    # The code words are numbered by call and by block.
    block = min(2**rate, 2 ** (chunk_size(n * n).bit_length() - 1))
    calls = max(2**rate // block // _BLOCKS_AT_ONCE, 1)
    words = np.arange(2**rate).reshape(calls, -1, block)

    def count(batch: Batch) -> Array:
        job = function, own_coins, batch.graphs(), batch.key, batch.trials
        sent = [checkpoint(_send(*job, blocks)) for blocks in words]
        ranks, bits, valid = zip(*sent, strict=True)
        if not all(valid):
            raise InputError(f"{name} gave steps that cannot be counted")
        return _decode(ranks, bits[0])

    tally = estimate(source, Estimator(count, 1, 8 * (COPIES + 2 * block) * n * n), pairs)
    (bits, chance), errors = np.split(tally.mean()[0], [2])
    step = int(bits.argmax()) if step is None else step
    return Transmission(
        rates=np.arange(1, rate + 1),
        error=errors[:, step],
        stderr=tally.stderr()[0, 2:, step],
        errors=errors,
        step=step,
        content=float(bits.max()),
        chance=float(chance.max()),
        algorithm=name,
        trials=pairs,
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
            return run_algorithm(algorithm, relabel(graph, permutation(key, n)), coins)

        return loops.each(solve, keys, shared=(graph, coins), native=is_built_in(algorithm))

    # The words are drawn alike, so the one sent may as well be the first.
    coins = streams.other_coins if own_coins else streams.coins
    received = jax.tree.map(lambda x: x[0], encode(second, keys_of(jnp.zeros(1, int)), coins))

    def compare(block: Array) -> tuple[Array, Array, Array]:
        words = encode(first, keys_of(block), streams.coins)
        shared = jax.vmap(counting.overlap, (0, None))(words, received)
        # These small integers are in the same order as the counts.
        rank = 2 * shared.power - shared.less_one.astype(shared.power.dtype)
        rank = jnp.where((shared.power == 1) & shared.less_one, 0, rank)  # 2^1 - 1 equals 2^0.
        first_two = jax.tree.map(lambda x: x[:2], words)
        bits, _ = jax.vmap(counting.stepwise_information, (0, None))(first_two, received)
        return rank, bits, jax.vmap(counting.is_valid)(words).all()

    ranks, bits, valid = lax.map(compare, blocks)
    return ranks.reshape(-1, n), bits.reshape(-1, n)[:2], valid.all()


@jit
def _decode(parts: tuple[Int[Array, "words n"], ...], bits: Int[Array, "2 n"]) -> Array:
    """Stack the bits on the error of each code, which has the first 2, 4, 8 .. words."""
    ranks = jnp.concatenate(parts)
    last_words = 2 ** np.arange(1, len(ranks).bit_length()) - 1
    beaten = (ranks > ranks[:1]).astype(int).cumsum(axis=0)[last_words] > 0
    tied = (ranks == ranks[:1]).astype(int).cumsum(axis=0)[last_words]
    errors = BIT - jnp.where(beaten, 0, BIT // tied)
    return jnp.concatenate([bits, errors])[None]
