"""The exact problem's approximation sets: every cut within gamma of the heaviest (slide 8)."""

from __future__ import annotations

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from numpy.typing import ArrayLike

from ..maxcut.inputs import Graphs
from ..results import Table
from ..runtime import loops
from ..runtime.precision import with_x64
from .enumeration import enumerating_estimator, heaviest_cuts, sum_over_cuts
from .pairs.batch import Batch
from .pairs.noise import NoiseFunction
from .pairs.sources import NoisyPairs
from .profiles import Profile, check_parameter
from .statistics.fixed_point import to_fixed_point
from .statistics.record import DISJOINT
from .trials import estimate

# The default gammas, as shares of half a graph's weight, span a set of one cut to nearly all.
_GAMMAS = np.append(0, np.geomspace(1e-3, 1, 30))
_ROUNDING = 1e-13  # Equal cuts may differ by this share of the total weight.


@dataclass(frozen=True, repr=False, eq=False)
class GammaStudy(Profile):
    """Information at each gamma, with all the attributes of a `Profile`.

    Attributes:
        disjoint: the share of pairs with no cut in common, at each gamma.

    Example:
        >>> study = gamma_information([[0, 1, 3], [1, 0, 2], [3, 2, 0]], level=0, gammas=[0, 9])
        >>> study.gammas.astype(int).tolist(), int(study.best_gamma)
        ([0, 9], 0)
    """

    disjoint: np.ndarray

    parameter = "gamma"
    exported = ("gammas", "best_gamma", *Profile.exported, "disjoint")

    @property
    def gammas(self) -> np.ndarray:
        """The widths of the approximation sets, in the units of the weights."""
        return self.values

    @property
    def best_gamma(self) -> float:
        """The gamma with the most bits."""
        return self.best

    def table(self) -> Table:
        return super().table() | {"disjoint": self.disjoint}


@with_x64
def gamma_information(
    master: Graphs,
    noise: str | NoiseFunction = "gaussian",
    level: float | None = None,
    gammas: ArrayLike | None = None,
    trials: int = 100,
    seed: int = 0,
    *,
    keep_missing: bool = True,
) -> GammaStudy:
    """Measure the information in the cuts within gamma of the heaviest, by enumerating them.

    Args:
        master: a graph in any form that `cut` takes, or a list of graphs of one size.
        noise: `gaussian`, `reversal`, or a JAX function of a key, an (n, n) graph and a level.
        level: the strength of the noise. By default it is a fifth of the mean weight, or 0.65.
        gammas: by default they run from 0 to half a noisy graph's weight, in geometric steps.
        trials: the number of pairs of each master.
        seed: fixes every random draw. One seed gives the pairs that `information` draws.
        keep_missing: leave edges of weight 0 at 0.

    Returns:
        The bits at each gamma, with their errors and chance.

    Raises:
        InputError: if a graph, the noise or an option is not valid.
        TooLarge: if the graphs have more than 30 vertices.

    Example:
        Without noise, the heaviest cut tells which of a triangle's three cuts it is.

        >>> study = gamma_information([[0, 1, 3], [1, 0, 2], [3, 2, 0]], level=0, gammas=[0, 9])
        >>> round(2**study.content)
        3
    """
    source = NoisyPairs(master, noise, None if level is None else [level], seed, keep_missing)

    def count(batch: Batch) -> np.ndarray:
        sizes, shared = gamma_counts(batch.graphs(chance=True), values)
        all_cuts = 2.0 ** (source.n - 1) - 1
        ratio = all_cuts * shared / sizes[:, :1] / sizes[:, 1:]
        bits, disjoint = np.log2(np.where(shared, ratio, 1)), shared[:, :1] == 0
        return to_fixed_point(np.hstack([bits, disjoint]))

    pairs = source.count_pairs(trials)
    estimator = enumerating_estimator(count, source.n, graphs=3)
    if gammas is None:
        gammas = abs(source.example(estimator.size)).sum() / 4 * _GAMMAS
    values = check_parameter("gammas", gammas)
    tally = estimate(source, estimator, pairs)
    return GammaStudy.from_tally(values, tally, disjoint=tally.mean()[0, DISJOINT])


def gamma_counts(
    graphs: Float[Array, "pairs g n n"], gammas: Float[np.ndarray, " gammas"]
) -> tuple[Int[np.ndarray, "pairs g gammas"], Int[np.ndarray, "pairs g-1 gammas"]]:
    """Count the cuts within each gamma of each graph's best, and those shared with the first."""
    totals, count = sum_over_cuts(_within, graphs, heaviest_cuts(graphs), gammas), graphs.shape[1]
    return totals[:, :count], totals[:, count:]


def _within(gaps: Float[Array, "g cuts"], graphs: Array, gammas: Array) -> Array:
    gaps -= _ROUNDING * abs(graphs).sum(axis=(1, 2))[:, None]
    gaps = jnp.concatenate([gaps, jnp.maximum(gaps[:1], gaps[1:])])
    return loops.over(lambda gamma: (gaps <= gamma).astype(int).sum(axis=1), gammas).T
