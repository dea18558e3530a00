"""What every Gaussian model of a field has: its sites, a mean and a covariance."""

from typing import NamedTuple

import numpy as np

from ...checks import check_positive
from ...errors import InputError
from ..sites.lookup import ABSENT
from ..sites.sites import Sites
from ..sites.subsets import SomeSites, find


class MeanError(NamedTuple):
    variance: np.ndarray  # at each place
    unsure: np.ndarray  # the sensors, by number, at which there is one
    rows: np.ndarray  # its covariance with that at each of those


class Model:
    """`support` lists, in rising order, the sites that the model covers."""

    sites: Sites
    support: np.ndarray
    mean: float | np.ndarray = 0.0  # one number, or one for each site in the support
    noise: float | np.ndarray = 0.0  # likewise
    reporting: np.ndarray | None = None  # the sites that had readings when the record ended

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

    def mean_error(self, sensors: np.ndarray) -> MeanError | None:
        """Unless the mean is known everywhere."""
        return None

    def require_informative(self, k: int) -> None:
        """Refuse a model under which k sensors could tell nothing of the other sites."""

    def settings(self) -> dict[str, object]:
        """What was given or learnt, as far as it is a few numbers."""
        return {}

    def describe(self) -> dict[str, object]:
        noise = {"noise_range": [np.min(self.noise), np.max(self.noise)]}
        noise = noise if np.ndim(self.noise) else {"noise": self.noise}  # type: ignore[dict-item]
        return {"kind": type(self).__name__, "sites": len(self.support), **noise, **self.settings()}

    def rows(self, indices: np.ndarray) -> np.ndarray:
        """Where in the support each site, or its twin, is. It may be ABSENT."""
        indices = self.sites.twins.original(indices)
        places = np.searchsorted(self.support, indices).clip(max=len(self.support) - 1)
        return np.where(self.support[places] == indices, places, ABSENT)

    def locate(self, what: str, chosen: SomeSites) -> tuple[np.ndarray, np.ndarray]:
        """The indices of some sites, and their places. Twins share a place."""
        indices = find(self.sites, what, chosen)
        if (absent := indices[(places := self.rows(indices)) == ABSENT]).size:
            name = self.sites.name(absent[0])
            raise InputError(f"{what}: site {name} is masked or has no usable readings")
        values, counts = np.unique(indices, return_counts=True)
        if (counts > 1).any():
            raise InputError(f"{what}: site {self.sites.name(values[counts.argmax()])} is repeated")
        return indices, places

    def sensors(self, what: str, chosen: SomeSites) -> tuple[np.ndarray, np.ndarray]:
        """The same with one sensor at each place."""
        indices, places = self.locate(what, chosen)
        first = np.sort(np.unique(places, return_index=True)[1])
        return indices[first], places[first]

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Values on the support, laid out over all the sites, with NaN elsewhere."""
        if len(self.support) == self.sites.size:
            return values
        full = np.full((*values.shape[:-1], self.sites.size), np.nan)
        full[..., self.support] = values
        full[..., self.sites.twins.copies] = full[..., self.sites.twins.originals]
        return full


def on_support(
    sites: Sites, support: np.ndarray, what: str, values: np.ndarray
) -> float | np.ndarray:
    """From a value for each site: one number if it is the same everywhere, else one a place."""
    values = values[support if values.strides[0] else support[:1]]
    if np.isnan(values).any():
        site = sites.name(support[np.isnan(values).argmax()])
        raise InputError(f"{what} is missing or NaN at site {site}")
    return values if np.ptp(values) else float(values[0])


def checked_noise(sites: Sites, support: np.ndarray, values: np.ndarray) -> float | np.ndarray:
    noise = on_support(sites, support, "noise", values)
    check_positive("noise", float(np.min(noise)), zero=True)
    return noise


def in_brief(values: float | np.ndarray) -> str:
    return f"{np.min(values):.3g} to {np.max(values):.3g}" if np.ndim(values) else f"{values:.6g}"
