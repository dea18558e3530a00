"""The sample covariance of a record, plus noise."""

import numpy as np

from ..sites.base import Sites
from .model import Model, format_range


class Empirical(Model):
    """The covariance `factor.T @ factor + diag(noise + unseen)`, as `empirical` learns it.

    Attributes:
        factor: a (rank, row) square root of the sample covariance.
        unseen: for each row, the variance that filling its gaps leaves out.

    The other attributes are those of every `Model`.

    >>> import jaxgreedy as jg
    >>> model = jg.empirical([[1.0, 2.0], [2.0, 6.0], [3.0, 4.0]], noise=0.5)
    >>> model.covariance().round(2).tolist()
    [[1.5, 1.0], [1.0, 4.5]]
    """

    def __init__(
        self,
        sites: Sites,
        support: np.ndarray,
        mean: np.ndarray,
        factor: np.ndarray,
        noise: float | np.ndarray,
        unseen: np.ndarray,
    ) -> None:
        self.sites, self.support, self.mean = sites, support, mean
        self.factor, self.noise, self.unseen = factor, noise, unseen

    @property
    def nugget(self) -> np.ndarray:
        return self.noise + self.unseen

    def _shared_covariance(self, rows: np.ndarray) -> np.ndarray:
        factor = self.factor[:, rows]
        return factor.T @ factor

    def describe(self) -> dict[str, object]:
        return super().describe() | {"rank": len(self.factor)}

    def __repr__(self) -> str:
        rank, n = self.factor.shape
        return f"Empirical({n} sites, rank {rank}, noise={format_range(self.noise)})"
