"""The estimator of `information`: it runs the algorithms on a chunk of pairs, and counts."""

from functools import partial
from operator import itemgetter
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from ..errors import InputError
from ..maxcut.algorithms import Algorithm, is_built_in, run_algorithm
from ..maxcut.graphs import relabel
from ..maxcut.shuffles import permutation
from ..maxcut.traces import Trace
from ..runtime import backend, loops
from ..runtime.compiled import jit
from ..runtime.selection import get
from ..runtime.summation import pairwise_sum
from . import counting
from .pairs.batch import Batch, append_chance, require_finite, scramble
from .pairs.limits import COPIES
from .pairs.noise import uniforms
from .pairs.streams import Keys
from .statistics.record import record

# Ties are broken by this share of the heaviest weight, which is above the rounding of sums and
# below any real difference.
_NUDGE = 2.0**-32


class Design(NamedTuple):
    """What a study does with each pair. It is hashable, since each design is compiled anew.

    Attributes:
        names: the algorithms' names.
        algorithms: their functions.
        chance: whether they also run on the second graph scrambled.
        shuffle: whether both graphs get one random order of the vertices.
        own_coins: whether the second run tosses coins of its own.
        own_ties: whether each run breaks ties in its own way.
    """

    names: tuple[str, ...]
    algorithms: tuple[Algorithm, ...]
    chance: bool
    shuffle: bool
    own_coins: bool
    own_ties: bool

    @property
    def native(self) -> bool:
        """Whether the pairs can go through a native loop, which a user's code cannot."""
        return all(map(is_built_in, self.algorithms))

    def memory(self, n: int, single: bool) -> float:
        """Estimate the bytes that a pair takes on its way through a study."""
        entry = 4 if single and not self.own_ties else 8
        return entry * COPIES * n * n + 200 * n * len(self.algorithms)

    def records(self, batch: Batch) -> Int[Array, "pairs algorithms rows columns"]:
        """Measure a batch, and return each algorithm's record on each pair."""
        # The names are left out, so that renaming an algorithm compiles nothing.
        records, finite, valid = _measure(self._replace(names=()), batch)
        require_finite(finite)
        if not np.all(valid):
            raise InputError(
                f"{self.names[np.argmin(valid)]} gave steps that cannot be counted: it must "
                "label each vertex once, or merge two different super vertices each time"
            )
        return records


@jit(static_argnums=0, compiler_options=loops.WIDE)
def _measure(design: Design, batch: Batch) -> tuple[Array, Bool[Array, ""], Array]:
    records, finite, valid = batch.each(partial(_measure_pair, design), design.native)
    return records, finite.all(), valid.all(axis=0)


def _measure_pair(design: Design, pair: Float[Array, "2 n n"], keys: Keys) -> tuple[Array, ...]:
    """Return the records, whether the weights are finite, and whether each trace is valid."""
    n = pair.shape[-1]
    if design.shuffle:
        pair = loops.over(partial(relabel, order=permutation(keys.order, n)), pair)
    runs = _run_algorithms(design, _break_ties(pair, keys.ties) if design.own_ties else pair, keys)

    firsts = [jax.tree.map(itemgetter(0), traces) for traces in runs]
    totals = loops.over(_absolute_weight, pair)
    sides = [first.side for first in firsts]
    qualities = loops.over(partial(_quality, pair, totals), jnp.stack(sides))

    def count(first: Trace, traces: Trace, qualities: Array) -> Array:
        others = jax.tree.map(itemgetter(slice(1, None)), traces)
        bits, disjoint = loops.over(partial(counting.stepwise_information, first), others)
        return record(bits, disjoint[:1], qualities)

    valid = [
        is_built_in(algorithm) or jax.vmap(counting.is_valid)(traces).all()
        for algorithm, traces in zip(design.algorithms, runs, strict=True)
    ]
    records = jnp.stack([*map(count, firsts, runs, qualities)])
    return records, jnp.isfinite(totals).all(), jnp.array(valid)


def _quality(
    pair: Float[Array, "2 n n"], totals: Float[Array, " 2"], side: Bool[Array, " n"]
) -> Float[Array, " 2"]:
    """Return a cut's share of each graph's absolute weight, which is in `totals`."""

    def cut_weight(graph: Array) -> Array:
        from_inside = pairwise_sum(jnp.where(side[:, None], graph, 0))
        return pairwise_sum(jnp.where(side, 0, from_inside).astype(float))

    return jnp.where(totals > 0, loops.over(cut_weight, pair) / totals, 0)


def _absolute_weight(graph: Float[Array, "n n"]) -> Float[Array, ""]:
    return pairwise_sum(pairwise_sum(abs(graph)).astype(float)) / 2


def _run_algorithms(design: Design, pair: Float[Array, "2 n n"], keys: Keys) -> list[Trace]:
    """Run each algorithm on each graph. On a CPU, later runs end once their counts are settled."""
    other = keys.other_coins if design.own_coins else keys.coins
    coins = jnp.stack([keys.coins, other, other][: 2 + design.chance])

    def run_all(graph: Array, coins: PRNGKeyArray) -> list[Trace]:
        return [run_algorithm(algorithm, graph, coins) for algorithm in design.algorithms]

    if not (backend.current().dynamic_loops and design.native):
        graphs = append_chance(pair, keys) if design.chance else pair
        return loops.over(lambda run: run_all(*run), (graphs, coins))

    # One loop makes all the runs, so that each algorithm is compiled once. It carries the first.
    def run_watched(
        firsts: list[Trace], run: tuple[Array, Array]
    ) -> tuple[list[Trace], list[Trace]]:
        number, coins = run
        graph = lax.cond(number < 2, lambda: get(pair, number), lambda: scramble(pair[1], keys))
        traces = []
        for algorithm, first in zip(design.algorithms, firsts, strict=True):
            watch = counting.until_disjoint(first, never=number == 0)
            traces.append(run_algorithm(algorithm, graph, coins, watch))
        return jax.tree.map(partial(jnp.where, number == 0), traces, firsts), traces

    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(run_all, pair[0], keys.coins))
    return lax.scan(run_watched, blank, (jnp.arange(len(coins)), coins))[1]


def _break_ties(pair: Float[Array, "2 n n"], key: PRNGKeyArray) -> Float[Array, "2 n n"]:
    """Move each weight very slightly, and differently in the two graphs, so that no two tie."""
    n, pair = pair.shape[-1], pair.astype(float)
    nudges = _NUDGE * abs(pair).max() * (uniforms(key, n).astype(float) - 0.5)
    return jnp.where(jnp.eye(n, dtype=bool)[None], 0, pair + nudges)
