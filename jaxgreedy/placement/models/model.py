"""What every Gaussian model of a field has: its sites, a mean and a covariance."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ...checks import check_positive
from ...errors import InputError
from ...runtime import memory
from ...runtime.compiled import jit, rounded
from ...runtime.precision import with_x64
from ..gaussian.kernels import Pairwise
from ..sites.base import Sites
from ..sites.lookup import ABSENT
from ..sites.subsets import SomeSites, find_sites

_TILE = 1024  # The rows and the columns of a covariance that are computed at once.


class MeanError(NamedTuple):
    """The error of a kriged mean.

    Attributes:
        variance: its variance at each site of the support.
        unsure: the positions, among some sensors, of those whose mean has an error.
        rows: for each of those sensors, the covariance of its error with that at each site.
    """

    variance: np.ndarray
    unsure: np.ndarray
    rows: np.ndarray


class Model(ABC):
    """A Gaussian distribution of the readings at some sites.

    A site's index is its number among all the sites, and its row is its position in the support.

    Attributes:
        sites: all the sites, with their positions and labels.
        support: the rising indices of the sites that are covered: not masked, nor a twin's copy.
        mean: one number, or one for each row.
        noise: the variance that is added to the diagonal, likewise.
        reporting: the indices of the sites that had readings when the record ended, if any did.
    """

    sites: Sites
    support: np.ndarray
    mean: float | np.ndarray = 0.0
    noise: float | np.ndarray = 0.0
    reporting: np.ndarray | None = None

    @property
    def sensor_noise(self) -> float | np.ndarray:
        """The variance that belongs to the sensors and not to the field.

        Readings and bare matrices cannot tell the two apart, so there the field is the reading.
        """
        return 0.0

    @property
    def nugget(self) -> float | np.ndarray:
        """The variance that is the field's, and that no other site shares."""
        return 0.0

    @with_x64
    def covariance(self, indices: SomeSites | None = None) -> np.ndarray:
        """Return the covariance of the readings at some sites, noise included.

        The error of a kriged mean is left out, as it is from a plan.

        Args:
            indices: the sites, by index, id, position or mask. By default, those of `support`.

        Returns:
            A new matrix with the sites in the order given, or a stack of them for a stack. Twins
            are one site, so they share their noise.

        Raises:
            InputError: if a site is unknown, masked or repeated.
            TooLarge: if the matrix would not fit in memory.

        >>> import jaxgreedy as jg
        >>> model = jg.GaussianProcess([0.0, 1.0, 2.0], jg.Matern12(length=2.0), noise=0.5)
        >>> model.covariance([0, 2]).round(2).tolist()
        [[1.5, 0.37], [0.37, 1.5]]
        """
        if indices is None:
            rows = np.arange(len(self.support))
        else:
            _, rows = self.locate("indices", indices)
        job = f"the covariance of {len(rows):,} sites"
        memory.require(self._bytes_per_entry * len(rows) ** 2, job, "give fewer `indices`")
        matrix = self._shared_covariance(rows)
        own = np.broadcast_to(self.sensor_noise + self.nugget, self.support.shape)[rows]
        first, second = np.nonzero(rows[:, None] == rows[None])
        matrix[..., first, second] += own[first]
        return matrix

    @abstractmethod
    def _shared_covariance(self, rows: np.ndarray) -> np.ndarray:
        """Return a new covariance of some rows, without the sensors' noise and the nugget."""

    @property
    def _bytes_per_entry(self) -> int:
        """The memory of `covariance` for each pair of sites: a float and a flag."""
        return 9

    def mean_error(self, sensors: np.ndarray) -> MeanError | None:
        """Return the error of the mean, given the sensors' rows, or None if the mean is known."""
        return None

    def require_informative(self, k: int) -> None:
        """Refuse a model under which k sensors could tell nothing of the other sites."""
        return

    def describe(self) -> dict[str, object]:
        """Return what was given or learnt, as far as it is a few numbers, for a plan's JSON."""
        described: dict[str, object] = {"kind": type(self).__name__, "sites": len(self.support)}
        if np.ndim(self.noise):
            return described | {"noise_range": [np.min(self.noise), np.max(self.noise)]}
        return described | {"noise": self.noise}

    def rows(self, indices: np.ndarray) -> np.ndarray:
        """Return the row of each site or of its twin, or ABSENT if it is not in the support."""
        indices = self.sites.twins.original(indices)
        rows = np.searchsorted(self.support, indices).clip(max=len(self.support) - 1)
        return np.where(self.support[rows] == indices, rows, ABSENT)

    def locate(self, what: str, chosen: SomeSites) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices and the rows of the sites that the argument `what` has chosen.

        Twins share a row. A site that is repeated or not in the support is refused.
        """
        indices = find_sites(self.sites, what, chosen)
        rows = self.rows(indices)
        if (absent := indices[rows == ABSENT]).size:
            name = self.sites.name(absent[0])
            raise InputError(f"{what}: site {name} is masked or has no usable readings")
        values, counts = np.unique(indices, return_counts=True)
        if (counts > 1).any():
            raise InputError(f"{what}: site {self.sites.name(values[counts.argmax()])} is repeated")
        return indices, rows

    def sensors(self, what: str, chosen: SomeSites) -> tuple[np.ndarray, np.ndarray]:
        """Return what `locate` does, but with only the first of any twins."""
        indices, rows = self.locate(what, chosen)
        first = np.sort(np.unique(rows, return_index=True)[1])
        return indices[first], rows[first]

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Lay values on the support out over all the sites, with NaN at those that are masked."""
        if len(self.support) == self.sites.size:
            return values
        full = np.full((*values.shape[:-1], self.sites.size), np.nan)
        full[..., self.support] = values
        full[..., self.sites.twins.copies] = full[..., self.sites.twins.originals]
        return full


def kernel_matrix(kernel: Pairwise, columns: np.ndarray) -> np.ndarray:
    """Return a kernel's covariance of some sites on the host, computed a tile at a time."""
    n = columns.shape[1]
    matrix, size = np.empty((n, n)), min(rounded(n, 64), _TILE)
    tiles = [slice(start, start + size) for start in range(0, n, size)]
    padded = columns[:, np.resize(np.arange(n), len(tiles) * size)]
    for down in tiles:
        for across in tiles:
            target = matrix[down, across]
            tile = np.asarray(_tile(kernel, padded[:, down], padded[:, across]))
            target[:] = tile[: target.shape[0], : target.shape[1]]
    return matrix


_tile = jit(lambda kernel, x, y: kernel.matrix(x, y))


def on_support(
    sites: Sites, support: np.ndarray, what: str, values: np.ndarray
) -> float | np.ndarray:
    """Reduce a value for each site to one for each row, or to one number if all are the same."""
    is_broadcast = not values.strides[0]
    values = values[support[:1] if is_broadcast else support]
    if np.isnan(values).any():
        site = sites.name(support[np.isnan(values).argmax()])
        raise InputError(f"{what} is missing or NaN at site {site}")
    return values if np.ptp(values) else float(values[0])


def check_noise(sites: Sites, support: np.ndarray, values: np.ndarray) -> float | np.ndarray:
    """Return a noise variance for each site as `on_support` does, unless one is negative."""
    noise = on_support(sites, support, "noise", values)
    check_positive("noise", float(np.min(noise)), zero=True)
    return noise


def format_range(values: float | np.ndarray) -> str:
    """Write one number, or the least and the greatest of many."""
    return f"{np.min(values):.3g} to {np.max(values):.3g}" if np.ndim(values) else f"{values:.6g}"
