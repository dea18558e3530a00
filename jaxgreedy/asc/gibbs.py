"""Posterior agreement of Gibbs distributions, exactly (Bian, Gronskiy and Buhmann 2016).

With P(c | G) = exp(beta cut(c)) / Z(G), the sum over cuts of P(c | G') P(c | G'') is
Z(G' + G'') / (Z(G') Z(G'')), and the bits are log2 of |C| times that.
"""

from __future__ import annotations

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import ArrayLike

from ..maxcut.inputs import Graphs
from ..runtime import loops
from ..runtime.precision import with_x64
from .enumeration import enumerating_estimator, heaviest_cuts, sum_over_cuts
from .pairs.batch import Batch
from .pairs.noise import NoiseFunction
from .pairs.sources import NoisyPairs
from .profiles import Profile, check_parameter
from .statistics.fixed_point import to_fixed_point
from .trials import estimate

# The default betas, over the deviation of the weights, span a flat posterior to a frozen one.
_BETAS = np.append(0, np.geomspace(1e-3, 100, 36))
_LEAST_DEVIATION = 1e-6  # This share of the mean weight stands in where all weights are equal.
_MOST_NATS = 100  # Beta times the total weight is scaled down to this, to fit in fixed point.


@dataclass(frozen=True, repr=False, eq=False)
class GibbsStudy(Profile):
    """Information at each beta, with all the attributes of a `Profile`.

    Where the two posteriors disagree, the bits fall below 0.

    Example:
        >>> study = gibbs_information([[0, 1, 3], [1, 0, 2], [3, 2, 0]], level=0, betas=[0, 50])
        >>> int(study.best_beta)
        50
    """

    parameter = "beta"
    exported = ("betas", "best_beta", *Profile.exported)

    @property
    def betas(self) -> np.ndarray:
        """The inverse temperatures, for each unit of weight."""
        return self.values

    @property
    def best_beta(self) -> float:
        """The beta with the most bits."""
        return self.best


@with_x64
def gibbs_information(
    master: Graphs,
    noise: str | NoiseFunction = "gaussian",
    level: float | None = None,
    betas: ArrayLike | None = None,
    trials: int = 100,
    seed: int = 0,
    *,
    keep_missing: bool = True,
) -> GibbsStudy:
    """Measure the agreement of two graphs' Gibbs posteriors, by enumerating every cut.

    Args:
        master: a graph in any form that `cut` takes, or a list of graphs of one size.
        noise: `gaussian`, `reversal`, or a JAX function of a key, an (n, n) graph and a level.
        level: the strength of the noise. By default it is a fifth of the mean weight, or 0.65.
        betas: by default 0, and from 0.001 to 100 over the deviation of a noisy graph's weights.
        trials: the number of pairs of each master.
        seed: fixes every random draw. One seed gives the pairs that `information` draws.
        keep_missing: leave edges of weight 0 at 0.

    Returns:
        The bits at each beta, with their errors and chance.

    Raises:
        InputError: if a graph, the noise or an option is not valid.
        TooLarge: if the graphs have more than 30 vertices.

    Example:
        A flat posterior tells nothing, and a frozen one picks one of a triangle's three cuts.

        >>> study = gibbs_information([[0, 1, 3], [1, 0, 2], [3, 2, 0]], level=0, betas=[0, 50])
        >>> [round(2**bits) for bits in study.bits]
        [1, 3]
    """
    source = NoisyPairs(master, noise, None if level is None else [level], seed, keep_missing)
    n, pairs = source.n, source.count_pairs(trials)

    def count(batch: Batch) -> np.ndarray:
        graphs = np.asarray(batch.graphs(chance=True), float)
        return to_fixed_point(_agreement(graphs, values) / unit)

    estimator = enumerating_estimator(count, n, graphs=5)
    weights = source.example(estimator.size)[np.triu_indices(n, 1)]
    if betas is None:
        betas = _BETAS / (max(weights.std(), _LEAST_DEVIATION * abs(weights).mean()) or 1)
    values = check_parameter("betas", betas)
    # Cold posteriors lose bits without limit, and the sums hold only so many.
    total = max(abs(weights).sum(), abs(source.weights).sum((1, 2)).max())
    unit = np.maximum(1, values * total / _MOST_NATS)
    return GibbsStudy.from_tally(values, estimate(source, estimator, pairs), unit)


def _agreement(
    graphs: Float[np.ndarray, "pairs 3 n n"], betas: np.ndarray
) -> Float[np.ndarray, "pairs 2 betas"]:
    """Return the bits of the first graph's posterior with each of the two others'."""
    n = graphs.shape[-1]
    first, others, sums = slice(0, 1), slice(1, 3), slice(3, 5)
    graphs = np.hstack([graphs, graphs[:, first] + graphs[:, others]])
    best = heaviest_cuts(graphs)
    # The log of Z is beta times the best cut, plus the rest. Only the rest is summed.
    rest = np.log(sum_over_cuts(_boltzmann, graphs, best, betas))
    lost = (best[:, first] + best[:, others] - best[:, sums]).clip(0)[..., None]
    log_cuts = np.log(2.0 ** (n - 1) - 1)
    nats = log_cuts + rest[:, sums] - rest[:, first] - rest[:, others] - betas * lost
    return nats / np.log(2)


def _boltzmann(gaps: Float[Array, "g cuts"], graphs: Array, betas: Array) -> Array:
    def total(beta: Array) -> Array:
        return jnp.where(gaps < jnp.inf, jnp.exp(-beta * jnp.maximum(gaps, 0)), 0).sum(axis=1)

    return loops.over(total, betas).T
