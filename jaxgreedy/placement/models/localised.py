"""A sample covariance, damped with distance and shrunk toward a kernel.

A short record has a low rank, and invents correlations between distant sites. With its covariance
C, the sites' standard deviations d and their distance r, this takes, entry by entry,

    scale * ((1 - shrinkage) C exp(-r / taper) + shrinkage d d' exp(-r / length)) + noise

Each product of two covariances is a covariance, so the whole is positive definite.
"""

from dataclasses import field
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ...runtime.compiled import padded_rank
from ...runtime.loops import sum_of_squares
from ..gaussian.kernels import Columns, Pairwise, Parameter, safe_sqrt
from ..sites.base import Sites
from .model import format_range, kernel_matrix
from .sample import Empirical


class Blend(NamedTuple):
    """The four numbers of the formula above.

    Attributes:
        shrinkage: the weight of the kernel, from 0 to 1.
        taper: the distance over which the sample covariance is damped.
        length: the kernel's length.
        scale: the factor on the whole.
    """

    shrinkage: Parameter
    taper: Parameter
    length: Parameter
    scale: Parameter

    @property
    def sample_weight(self) -> Parameter:
        """The factor on the sample covariance at distance 0."""
        return self.scale * (1 - self.shrinkage)

    def covariance(self, sample: Array, deviation_products: Array, distances: Array) -> Array:
        """Return the formula without its noise, from C, d d' and r."""
        damped = (1 - self.shrinkage) * sample * jnp.exp(-distances / self.taper)
        target = self.shrinkage * deviation_products * jnp.exp(-distances / self.length)
        return self.scale * (damped + target)

    def describe(self) -> dict[str, float]:
        """Return the numbers by their names in saved files and in a plan's JSON."""
        return dict(zip(BLEND_KEYS, self, strict=True))


BLEND_KEYS = ("share", "taper", "length", "scale")


class BlendedKernel(Pairwise):
    """A blend as a function of two sites.

    A site's column holds its position, its standard deviation and its column of the factor.
    """

    blend: Blend
    axes: int = field(metadata={"static": True})
    rank: int = field(metadata={"static": True})

    def matrix(self, x: Float[Array, "d n"], y: Float[Array, "d m"]) -> Float[Array, "n m"]:
        d = self.axes
        distances = safe_sqrt(sum((x[a, :, None] - y[a, None]) ** 2 for a in range(d)))  # type: ignore[arg-type]
        return self.blend.covariance(x[d + 1 :].T @ y[d + 1 :], jnp.outer(x[d], y[d]), distances)

    def diagonal(self, x: Float[Array, "d n"]) -> Float[Array, " n"]:
        sample = sum_of_squares(x, self.axes + 1)
        return self.blend.covariance(sample, x[self.axes] ** 2, jnp.zeros_like(sample))

    def in_lengths(self, points: Columns) -> Columns:
        return points[: self.axes]

    @property
    def features(self) -> int:
        return self.axes + 1 + self.rank


class Localised(Empirical):
    """A localised sample covariance, as `empirical` learns it where sites have positions.

    Attributes:
        blend: how the sample covariance is damped and shrunk.
        own: the noise of each row beyond the `noise` that all have, or 0.

    The other attributes are those of `Empirical`.
    """

    def __init__(
        self,
        sites: Sites,
        support: np.ndarray,
        mean: np.ndarray,
        factor: np.ndarray,
        noise: float | np.ndarray,
        unseen: np.ndarray,
        blend: Blend,
        own: float | np.ndarray = 0.0,
    ) -> None:
        super().__init__(sites, support, mean, factor, noise, unseen)
        self.blend, self.own = blend, own

    @property
    def nugget(self) -> np.ndarray:
        return self.noise + self.own + self.blend.sample_weight * self.unseen

    @property
    def variances(self) -> np.ndarray:
        """The sample variance of each row."""
        return np.einsum("rs,rs->s", self.factor, self.factor) + self.unseen

    @property
    def kernel(self) -> BlendedKernel:
        """The covariance, less the nugget, as a function of two sites."""
        axes = len(self.sites.positions(self.support[:1]))
        return BlendedKernel(self.blend, axes, padded_rank(*self.factor.shape))

    def pairwise(self) -> tuple[BlendedKernel, np.ndarray]:
        """Return the kernel, and a column for each site of the support that it compares."""
        return self.kernel, self._columns(slice(None))

    def _columns(self, rows: np.ndarray | slice) -> np.ndarray:
        kernel, indices = self.kernel, self.support[rows]
        d, rank = kernel.axes, len(self.factor)
        columns = np.zeros((kernel.features, len(indices)), order="F")  # A column is read whole.
        columns[:d] = self.sites.positions(indices)
        columns[d] = np.sqrt(self.variances[rows])
        columns[d + 1 : d + 1 + rank] = self.factor[:, rows]
        return columns

    def _shared_covariance(self, rows: np.ndarray) -> np.ndarray:
        return kernel_matrix(self.kernel, self._columns(rows))

    def describe(self) -> dict[str, object]:
        return super().describe() | self.blend.describe()

    def __repr__(self) -> str:
        (rank, n), (shrinkage, taper, length, _) = self.factor.shape, self.blend
        return (
            f"Localised({n} sites, rank {rank}, taper={taper:.3g}, {shrinkage:.0%} from a kernel "
            f"of length {length:.3g}, noise={format_range(self.noise + self.own)})"
        )
