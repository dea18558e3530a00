"""Posterior agreement of Gibbs distributions, exactly (Bian, Gronskiy and Buhmann 2016).

With P(c | G) = exp(beta cut(c)) / Z(G), the sum over cuts of P(c | G') P(c | G'') is
Z(G' + G'') / (Z(G') Z(G'')), and the bits are log2 of |C| times that.
"""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ..runtime import loops
from ..runtime.precision import with_x64
from .enumeration import enumerating, heaviest, summed
from .pairs import Batch, NoisyPairs
from .profiles import Profile, parameter_values
from .tally import fixed
from .trials import estimate


@dataclass(frozen=True, repr=False, eq=False)
class GibbsStudy(Profile):
    """Bits at each beta, the inverse temperature. Where the two disagree, they fall below 0."""

    parameter = "beta"
    exported = ("betas", "best_beta", *Profile.exported)

    @property
    def betas(self) -> np.ndarray:
        return self.values

    @property
    def best_beta(self) -> float:
        return self.best


@with_x64
def gibbs_information(
    master: Any,
    noise: Any = "gaussian",
    level: float | None = None,
    betas: Any = None,
    trials: int = 100,
    seed: int = 0,
    *,
    keep_missing: bool = True,
) -> GibbsStudy:
    """Information against beta, by enumerating every cut, on the pairs that `information` draws.

    By default beta is 0, and from 0.001 to 100 over the deviation of a noisy graph's weights.

    >>> gibbs_information([[0, 1, 3], [1, 0, 2], [3, 2, 0]], level=0, betas=[0, 50]).bits.round(3)
    array([0.   , 1.585])
    """
    source = NoisyPairs(master, noise, None if level is None else [level], seed, keep_missing)
    n, pairs = source.n, source.total(trials)

    def count(batch: Batch) -> np.ndarray:
        graphs = np.asarray(batch.graphs(chance=True), float)
        graphs = np.hstack([graphs, graphs[:, :1] + graphs[:, 1:]])
        best = heaviest(graphs)
        # The log of Z is beta times the best cut, plus the rest. Only the rest is summed.
        rest = np.log(summed(_boltzmann, graphs, best, betas))
        lost = (best[:, :1] + best[:, 1:3] - best[:, 3:]).clip(0)[..., None]
        nats = np.log(2.0 ** (n - 1) - 1) + rest[:, 3:] - rest[:, :1] - rest[:, 1:3] - betas * lost
        return fixed(nats / np.log(2) / unit)

    estimator = enumerating(count, n, graphs=5)
    weights = source.example(estimator.size)[np.triu_indices(n, 1)]
    if betas is None:
        scale = max(weights.std(), 1e-6 * abs(weights).mean()) or 1
        betas = np.append(0, np.geomspace(1e-3, 100, 36)) / scale
    betas = parameter_values("betas", betas)
    # Cold posteriors lose bits without limit, and the sums hold only so many.
    unit = np.maximum(
        1, betas * max(abs(weights).sum(), abs(source.weights).sum((1, 2)).max()) / 100
    )
    return GibbsStudy.of(betas, estimate(source, estimator, pairs), unit)


def _boltzmann(gaps: Float[Array, "g cuts"], graphs: Array, betas: Array) -> Array:
    def total(beta: Array) -> Array:
        return jnp.where(gaps < jnp.inf, jnp.exp(-beta * jnp.maximum(gaps, 0)), 0).sum(axis=1)

    return loops.over(total, betas).T
