"""A field described by a kernel."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from ...checks import check_positive
from ...errors import InputError
from ..gaussian.kernels import RBF, Composite, Kernel, Scaled
from ..sites.base import Sites
from ..sites.covariates import Covariates, as_covariates, stack_predictors
from ..sites.joined import Joined
from ..sites.labels import PerSite, align_values
from ..sites.points import SitesLike, as_sites
from .model import MeanError, Model, check_noise, format_range, kernel_matrix, on_support
from .spacing import require_correlated_sites
from .trend import Trend


class GaussianProcess(Model):
    """A field with a kernel, read by sensors whose errors are independent.

    Args:
        sites: a `Grid`, `Points`, an (n, d) array or a DataFrame of coordinates.
        kernel: the field's covariance, such as `Matern32(length=0.2)`, or a sum or a product of
            kernels. On the Earth, lengths are in km.
        noise: the variance of a sensor's error: one number, or one a site.
        mean: the field's mean: one number, or one a site.

    Attributes:
        sites: the sites, as a `Grid` or `Points`.
        kernel: the kernel.
        support: the indices of the sites that are neither masked nor a twin's copy.
        noise: one variance, or one for each site of the support.
        mean: one number, or one for each site of the support.
        covariates: those that the mean follows, by name.
        converged: whether `fit` converged, or None if the kernel was given.
        reporting: the stations that had readings at the end of the record, if there was one.

    Raises:
        InputError: if the sites have no coordinates, the kernel's numbers are not positive or do
            not suit the axes, or the noise is negative or missing at a site.

    >>> import jaxgreedy as jg
    >>> model = GaussianProcess(jg.Grid(range(4), range(5)), jg.Matern32(length=2.0), noise=0.1)
    >>> model.kernel, model.covariance().shape
    (Matern32(length=2.0, variance=1.0), (20, 20))
    """

    converged: bool | None = None
    trend: Trend | None = None  # There is one only if the mean differs from site to site.

    def __init__(
        self, sites: SitesLike, kernel: Kernel, noise: PerSite, mean: PerSite = 0.0
    ) -> None:
        sites = as_sites(sites)
        noise, mean = align_values(sites, "noise", noise), align_values(sites, "the mean", mean)
        self.sites = sites = sites.split_twins_by(noise, mean)
        self.kernel = check_kernel(kernel, sites)
        self.support = sites.distinct
        self.noise = check_noise(sites, self.support, noise)
        self.covariates: dict[str, np.ndarray] = {}
        # This is NaN where the mean is to be kriged.
        self.known_mean = on_support(sites, self.support, "the mean", mean)
        if np.ptp(self.known_mean):
            errors = np.zeros(len(self.support))
            self.trend = Trend(self._trend_inputs, np.asarray(self.known_mean), errors)
        sites.warn_of_height()

    def on(
        self, sites: SitesLike, covariates: Covariates | None = None, noise: PerSite | None = None
    ) -> GaussianProcess:
        """Return the same field on other sites, with its mean kriged there.

        Args:
            sites: the new sites. If they are in another coordinate system, they are carried into
                the model's.
            covariates: their values of the covariates that the mean was fitted with.
            noise: their noise variance: one number, or one a site. By default, the model's median.

        Returns:
            A model of the new sites alone.

        Raises:
            InputError: if a covariate is missing, or the sites cannot be put in the model's space.

        >>> import jaxgreedy as jg
        >>> stations = GaussianProcess([[0, 0], [1, 0], [0, 1]], jg.RBF(length=0.5), noise=0.1)
        >>> len(stations.on(jg.Grid([0.2, 0.4, 0.6], [0.2, 0.4])).support)
        6
        """
        sites, names = as_sites(sites), () if self.trend is None else self.trend.covariates
        # What is given site by site is labelled in the new sites' own coordinates.
        given = as_covariates(sites, covariates, names)
        noise = align_values(
            sites, "noise", float(np.median(self.noise)) if noise is None else noise
        )
        if given:
            sites.height = None
        sites = sites.aligned_with(self.sites).split_twins_by(*given.values())
        moved = GaussianProcess(sites, self.kernel, noise, 0.0 if self.trend else self.known_mean)
        moved.converged = self.converged
        if self.trend is not None:
            moved.set_trend(self.trend, given)
        return moved

    def extend(
        self, sites: SitesLike, covariates: Covariates | None = None, noise: PerSite | None = None
    ) -> GaussianProcess:
        """Return the same field on its own sites and new ones, with its mean kriged at those.

        Args:
            sites: the new sites, as for `on`.
            covariates: their values of the covariates that the mean was fitted with.
            noise: their noise variance: one number, or one a site. By default, the model's median.

        Returns:
            A model whose sites are the old ones, in their order and with their ids, and then the
            new ones. Masked sites are left out.

        Raises:
            InputError: if a covariate is missing, or the sites cannot be put in the model's space.

        >>> import jaxgreedy as jg
        >>> stations = GaussianProcess([[0, 0], [1, 0], [0, 1]], jg.RBF(length=0.5), noise=0.1)
        >>> len(stations.extend(jg.Grid([0.2, 0.4, 0.6], [0.2, 0.4])).support)
        9
        """
        new = self.on(sites, covariates, noise)

        def join(old_values: float | np.ndarray, new_values: float | np.ndarray) -> np.ndarray:
            return np.append(self._at_unmasked(old_values), new._at_unmasked(new_values))

        both = Joined(self.sites, new.sites)
        extended = GaussianProcess(both, self.kernel, join(self.noise, new.noise))
        extended.trend, extended.converged = self.trend, self.converged
        if self.trend is None:
            extended.known_mean = self.known_mean
        else:
            extended.known_mean = join(self.known_mean, new.known_mean)[extended.support]
        extended.covariates = {
            name: np.append(values[self.sites.unmasked], new.covariates[name][new.sites.unmasked])
            for name, values in self.covariates.items()
        }
        if self.reporting is not None:
            extended.reporting = np.searchsorted(self.sites.unmasked, self.reporting)
        return extended

    def set_trend(self, trend: Trend, covariates: dict[str, np.ndarray]) -> None:
        """Take the mean from a trend, given the covariates at this model's sites."""
        if not trend.means.var() or (trend.plane_only and not trend.covariates):
            self.trend, self.known_mean, self.covariates = None, float(trend.means.mean()), {}
            return
        self.trend, self.known_mean, self.covariates = trend, np.nan, covariates
        if covariates:
            _ = self._trend_inputs  # A gap in a covariate is refused now, and not at first use.

    @cached_property
    def mean(self) -> float | np.ndarray:  # type: ignore[override]
        """The mean. It is kriged when first asked for, since placing sensors has no need of it."""
        unknown = np.isnan(self.known_mean)
        if self.trend is None or not unknown.any():
            return self.known_mean
        return np.where(unknown, self.trend.mean(self._trend_inputs), self.known_mean)

    def mean_error(self, sensors: np.ndarray) -> MeanError | None:
        if self.trend is None or not np.isnan(self.known_mean).any():
            return None
        return self.trend.error(self._trend_inputs, sensors)

    def require_informative(self, k: int) -> None:
        if self.kernel.stationary and self.converged is None:  # A fitted length is no slip.
            require_correlated_sites(self.kernel, self.sites, self.support, k)

    @property
    def sensor_noise(self) -> float | np.ndarray:
        return self.noise

    def pairwise(self) -> tuple[Kernel, np.ndarray]:
        """Return the kernel, and a column for each site of the support that it compares."""
        return self.kernel, self.sites.positions(self.support)

    def _shared_covariance(self, rows: np.ndarray) -> np.ndarray:
        return kernel_matrix(self.kernel, self.sites.positions(self.support[rows]))

    @property
    def _trend_inputs(self) -> np.ndarray:
        return stack_predictors(self.sites, self.support, self.covariates)

    def _at_unmasked(self, values: float | np.ndarray) -> np.ndarray:
        """Lay one number, or one for each row, out over the sites that are not masked."""
        return self.spread(np.broadcast_to(values, self.support.shape))[self.sites.unmasked]

    def describe(self) -> dict[str, object]:
        return super().describe() | self.kernel.describe() | {"covariates": list(self.covariates)}

    def __repr__(self) -> str:
        return f"GaussianProcess({self.sites}, {self.kernel}, noise={format_range(self.noise)})"


def check_kernel(kernel: Kernel, sites: Sites) -> Kernel:
    """Return a kernel with its numbers as floats, unless they make no sense on these sites."""
    if not isinstance(kernel, Kernel):
        raise InputError(f"the kernel must be an instance such as {RBF(0.1)}, not {kernel!r}")
    if isinstance(kernel, Scaled):
        kernel = replace(kernel, factor=check_positive("the kernel's factor", kernel.factor))
    if isinstance(kernel, Composite):
        return replace(kernel, parts=tuple(check_kernel(part, sites) for part in kernel.parts))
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
