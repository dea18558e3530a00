"""A field described by a kernel."""

from dataclasses import replace
from functools import cache

import numpy as np

from ...errors import InputError, amount
from ..covariance import dense, kronecker, local, pivoted
from ..covariance.covariance import Need, Offer
from .kernels import RBF, Kernel
from .labels import PerSite, per_site
from .model import Model
from .sites import Joined, Sites, SitesLike, as_sites


class GaussianProcess(Model):
    """A field with a kernel, read by sensors whose error has variance `noise`.

    `sites` is a `Grid`, `Points`, an (n, d) array or a DataFrame. On the Earth, lengths are in km.
    """

    converged: bool | None = None  # set by `fit`

    def __init__(
        self, sites: SitesLike, kernel: Kernel, noise: PerSite, mean: PerSite = 0.0
    ) -> None:
        self.sites = sites = as_sites(sites)
        self.kernel = checked_kernel(kernel, sites)
        self.support = sites.distinct
        self.noise = amount("noise", noise, zero=True)
        self.mean = self._on_support("the mean", mean)

    def on(self, sites: SitesLike) -> "GaussianProcess":
        """The same kernel and noise on other sites."""
        return GaussianProcess(sites, self.kernel, self.noise, np.mean(self.mean))

    def extend(self, sites: SitesLike) -> "GaussianProcess":
        """The same process on its own sites, which keep their order, followed by new ones."""
        both, kept = Joined(self.sites, as_sites(sites)), self.sites.unmasked
        mean = np.full(both.size, np.mean(self.mean))
        mean[: len(kept)] = self.spread(np.broadcast_to(self.mean, self.support.shape))[kept]
        extended = GaussianProcess(both, self.kernel, self.noise, mean)
        if self.reporting is not None:
            extended.reporting = np.searchsorted(kept, self.reporting)
        return extended

    @property
    def sensor_noise(self) -> float | np.ndarray:
        return self.noise

    def offers(self, need: Need) -> list[Offer]:
        kernel, n = self.kernel, len(self.support)
        points = cache(lambda: self.sites.positions(self.support))
        found = kronecker.offers(self, kernel, need)
        nearby = local.offers(self, need, kernel, points, kernel.variance)
        if not need.inverse and n > dense.SMALL:
            found += nearby
        if np.all(self.noise):
            found.append(pivoted.offer(self, need, kernel, points))
        whole = dense.offer(
            self,
            need,
            lambda layout: dense.of_kernel(kernel, points(), layout),
            quick=n <= dense.QUICK or not nearby,
        )
        return [*found, whole, *nearby]

    def _on_support(self, what: str, given: PerSite) -> float | np.ndarray:
        values = per_site(self.sites, what, given)
        values = values[self.support if values.strides[0] else self.support[:1]]
        if np.isnan(values).any():
            site = self.sites.name(self.support[np.isnan(values).argmax()])
            raise InputError(f"{what} is missing or NaN at site {site}")
        return values if len(values) > 1 else float(values[0])

    def __repr__(self) -> str:
        return f"GaussianProcess({self.sites}, {self.kernel}, noise={self.noise:.6g})"


def checked_kernel(kernel: Kernel, sites: Sites) -> Kernel:
    if not isinstance(kernel, Kernel):
        raise InputError(f"the kernel must be an instance such as {RBF(0.1)}, not {kernel!r}")
    lengths = [amount("the kernel's length", length) for length in np.ravel(kernel.length)]
    axes = len(sites.axis_names)
    if not axes:
        raise InputError("a kernel needs the sites' coordinates")
    if sites.lon_lat and (len(lengths) > 1 or axes > 2):
        raise InputError("on the Earth a kernel has one length, in km, and no third axis")
    if len(lengths) not in (1, axes):
        raise InputError(f"the kernel has {len(lengths)} lengths for {axes} axes")
    variance = amount("the kernel's variance", kernel.variance)
    length = np.array(lengths) if len(lengths) > 1 else lengths[0]
    return replace(kernel, length=length, variance=variance)
