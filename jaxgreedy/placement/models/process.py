"""A field described by a kernel."""

from dataclasses import fields, replace
from functools import cached_property

import numpy as np

from ...checks import check_positive
from ...errors import InputError
from ..gaussian.kernels import RBF, Kernel
from ..sites.covariates import Covariates, as_covariates, with_positions
from ..sites.joined import Joined
from ..sites.labels import PerSite, per_site
from ..sites.sites import Sites, SitesLike, as_sites
from .model import MeanError, Model, checked_noise, in_brief, on_support
from .spacing import require_correlated_sites
from .trend import Trend


class GaussianProcess(Model):
    """A field with a kernel, read by sensors whose error has variance `noise`.

    `sites` is a `Grid`, `Points`, an (n, d) array or a DataFrame. On the Earth, lengths are in km.
    `noise` and `mean` are each one number, or one a site.
    """

    converged: bool | None = None  # set by `fit`
    trend: Trend | None = None  # if the mean differs from place to place

    def __init__(
        self, sites: SitesLike, kernel: Kernel, noise: PerSite, mean: PerSite = 0.0
    ) -> None:
        sites = as_sites(sites)
        noise, mean = per_site(sites, "noise", noise), per_site(sites, "the mean", mean)
        self.sites = sites = sites.told_apart_by(noise, mean)
        self.kernel = checked_kernel(kernel, sites)
        self.support = sites.distinct
        self.noise = checked_noise(sites, self.support, noise)
        self.covariates: dict[str, np.ndarray] = {}
        self.known = on_support(sites, self.support, "the mean", mean)  # NaN where it is kriged
        if np.ptp(self.known):
            self.trend = Trend(self._places, np.asarray(self.known), np.zeros(len(self.support)))
        sites.warn_of_height()

    def follow(self, trend: Trend, covariates: dict[str, np.ndarray]) -> "GaussianProcess":
        """Take the mean from a trend."""
        flat = not trend.means.var() or (trend.plane_only and not trend.covariates)
        self.trend, self.known = (None, float(trend.means.mean())) if flat else (trend, np.nan)
        self.covariates = {} if flat else covariates
        with_positions(self.sites, self.support[: None if self.covariates else 0], self.covariates)
        return self

    @cached_property
    def mean(self) -> float | np.ndarray:  # type: ignore[override]
        """It is kriged when first asked for, since placing sensors has no need of it."""
        if self.trend is None or not np.isnan(self.known).any():
            return self.known
        return np.where(np.isnan(self.known), self.trend.mean(self._places), self.known)

    def mean_error(self, sensors: np.ndarray) -> MeanError | None:
        if self.trend is None or not np.isnan(self.known).any():
            return None
        return self.trend.error(self._places, sensors)

    def require_informative(self, k: int) -> None:
        if self.kernel.stationary and self.converged is None:  # A fitted length is no slip.
            require_correlated_sites(self.kernel, self.sites, self.support, k)

    def on(
        self, sites: SitesLike, covariates: Covariates | None = None, noise: PerSite | None = None
    ) -> "GaussianProcess":
        """The same field on other sites, with its mean kriged there.

        They need the covariates that the mean was fitted with. Their noise defaults to the median.
        Sites in another coordinate system are carried into the model's, or refused.
        """
        sites, names = as_sites(sites), () if self.trend is None else self.trend.covariates
        # What is given site by site is labelled in the new sites' own coordinates.
        given = as_covariates(sites, covariates, names)
        noise = per_site(sites, "noise", float(np.median(self.noise)) if noise is None else noise)
        if given:
            sites.height = None
        sites = sites.in_space_of(self.sites).told_apart_by(*given.values())
        moved = GaussianProcess(sites, self.kernel, noise, 0.0 if self.trend else self.known)
        moved.converged = self.converged
        return moved if self.trend is None else moved.follow(self.trend, given)

    def extend(
        self, sites: SitesLike, covariates: Covariates | None = None, noise: PerSite | None = None
    ) -> "GaussianProcess":
        """The same field on its own sites, which keep their order, followed by new ones."""
        new = self.on(sites, covariates, noise)
        both = Joined(self.sites, new.sites)

        def joined(old: float | np.ndarray, added: float | np.ndarray) -> np.ndarray:
            parts = (
                (m, np.broadcast_to(v, m.support.shape)) for m, v in ((self, old), (new, added))
            )
            return np.concatenate([m.spread(values)[m.sites.unmasked] for m, values in parts])

        extended = GaussianProcess(both, self.kernel, joined(self.noise, new.noise))
        extended.trend, extended.converged = self.trend, self.converged
        extended.known = (
            joined(self.known, new.known)[extended.support] if self.trend else self.known
        )
        extended.covariates = {
            name: np.append(values[self.sites.unmasked], new.covariates[name][new.sites.unmasked])
            for name, values in self.covariates.items()
        }
        if self.reporting is not None:
            extended.reporting = np.searchsorted(self.sites.unmasked, self.reporting)
        return extended

    @property
    def sensor_noise(self) -> float | np.ndarray:
        return self.noise

    def pairwise(self) -> tuple[Kernel, np.ndarray]:
        """Return the kernel, and a column for each site of the support that it compares."""
        return self.kernel, self.sites.positions(self.support)

    @property
    def _places(self) -> np.ndarray:
        return with_positions(self.sites, self.support, self.covariates)

    def settings(self) -> dict[str, object]:
        own = {field.name: getattr(self.kernel, field.name) for field in fields(self.kernel)}
        return {"kernel": type(self.kernel).__name__, **own, "covariates": list(self.covariates)}

    def __repr__(self) -> str:
        return f"GaussianProcess({self.sites}, {self.kernel}, noise={in_brief(self.noise)})"


def checked_kernel(kernel: Kernel, sites: Sites) -> Kernel:
    if not isinstance(kernel, Kernel):
        raise InputError(f"the kernel must be an instance such as {RBF(0.1)}, not {kernel!r}")
    lengths = [check_positive("the kernel's length", length) for length in np.ravel(kernel.length)]
    axes = len(sites.axis_names)
    if not axes:
        raise InputError("a kernel needs the sites' coordinates")
    if sites.lon_lat and (len(lengths) > 1 or axes > 2):
        raise InputError("on the Earth a kernel has one length, in km, and no third axis")
    if len(lengths) not in (1, axes):
        raise InputError(f"the kernel has {len(lengths)} lengths for {axes} axes")
    variance = check_positive("the kernel's variance", kernel.variance)
    length = np.array(lengths) if len(lengths) > 1 else lengths[0]
    return replace(kernel, length=length, variance=variance)
