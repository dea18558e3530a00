"""The exact problem's approximation sets: every cut within gamma of the heaviest (slide 8)."""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from ..results import Table
from ..runtime import loops
from ..runtime.precision import with_x64
from .enumeration import enumerating, heaviest, summed
from .layout import DISJOINT
from .pairs import Batch, NoisyPairs
from .profiles import Profile, parameter_values
from .tally import fixed
from .trials import estimate


@dataclass(frozen=True, repr=False, eq=False)
class GammaStudy(Profile):
    """Bits at each gamma, which is in the units of the weights."""

    disjoint: np.ndarray  # the share of pairs with no cut in common, at each gamma

    parameter = "gamma"
    exported = ("gammas", "best_gamma", *Profile.exported, "disjoint")

    @property
    def gammas(self) -> np.ndarray:
        return self.values

    @property
    def best_gamma(self) -> float:
        return self.best

    def table(self) -> Table:
        return super().table() | {"disjoint": self.disjoint}


@with_x64
def gamma_information(
    master: Any,
    noise: Any = "gaussian",
    level: float | None = None,
    gammas: Any = None,
    trials: int = 100,
    seed: int = 0,
    *,
    keep_missing: bool = True,
) -> GammaStudy:
    """Information against gamma, by enumerating every cut, on the pairs that `information` draws.

    By default gamma runs from 0 to half a noisy graph's weight, in geometric steps.
    """
    source = NoisyPairs(master, noise, None if level is None else [level], seed, keep_missing)

    def count(batch: Batch) -> np.ndarray:
        sizes, shared = gamma_counts(batch.graphs(chance=True), gammas)
        ratio = (2.0 ** (source.n - 1) - 1) * shared / sizes[:, :1] / sizes[:, 1:]
        return fixed(np.hstack([np.log2(np.where(shared, ratio, 1)), shared[:, :1] == 0]))

    pairs = source.total(trials)
    estimator = enumerating(count, source.n, graphs=3)
    if gammas is None:
        scale = abs(source.example(estimator.size)).sum() / 4
        gammas = scale * np.append(0, np.geomspace(1e-3, 1, 30))
    gammas = parameter_values("gammas", gammas)
    tally = estimate(source, estimator, pairs)
    return GammaStudy.of(gammas, tally, disjoint=tally.mean()[0, DISJOINT])


def gamma_counts(
    graphs: Float[Array, "pairs g n n"], gammas: Float[np.ndarray, " gammas"]
) -> tuple[Int[np.ndarray, "pairs g gammas"], Int[np.ndarray, "pairs g-1 gammas"]]:
    """How many cuts are within each gamma of each graph's best, and of the first's too."""
    totals, count = summed(_within, graphs, heaviest(graphs), gammas), graphs.shape[1]
    return totals[:, :count], totals[:, count:]


def _within(gaps: Float[Array, "g cuts"], graphs: Array, gammas: Array) -> Array:
    gaps -= 1e-13 * abs(graphs).sum(axis=(1, 2))[:, None]  # equal cuts may differ by rounding
    gaps = jnp.concatenate([gaps, jnp.maximum(gaps[:1], gaps[1:])])
    return loops.over(lambda gamma: (gaps <= gamma).astype(int).sum(axis=1), gammas).T
