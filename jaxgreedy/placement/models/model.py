"""Gaussian models of a field. Each is its sites, a mean and a description of the covariance."""

from typing import Any

import numpy as np

from ... import memory
from ...errors import InputError, amount, numbers, symmetric
from .kernels import RBF, Kernel
from .sites import Points, Sites, as_sites, unplaced


class Model:
    """`support` lists, in rising order, the sites that the model covers."""

    sites: Sites
    support: np.ndarray
    mean: Any = 0.0  # one number, or one for each site in the support
    noise: float = 0.0

    def locate(self, what: str, chosen: Any) -> np.ndarray:
        """The places in the support of distinct sites given by index, id or mask."""
        indices = self.sites.find(what, chosen)
        places = np.searchsorted(self.support, indices).clip(max=len(self.support) - 1)
        if (absent := indices[self.support[places] != indices]).size:
            name = self.sites.ids[absent[0]] if self.sites.ids else absent[0]
            raise InputError(f"{what}: site {name} is masked or has no usable readings")
        values, counts = np.unique(indices, return_counts=True)
        if (counts > 1).any():
            raise InputError(f"{what}: site {values[counts.argmax()]} is repeated")
        return places

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Values on the support, laid out over all the sites, with NaN elsewhere."""
        if len(self.support) == self.sites.size:
            return values
        full = np.full((*values.shape[:-1], self.sites.size), np.nan)
        full[..., self.support] = values
        return full


class GaussianProcess(Model):
    """A field with a stationary kernel, read by sensors whose error has variance `noise`.

    `sites` is a `Grid`, `Points`, an (n, d) array or a DataFrame. On the Earth, lengths are in km.
    """

    converged: bool | None = None  # set by `fit`

    def __init__(self, sites: Any, kernel: Kernel, noise: float, mean: Any = 0.0) -> None:
        self.sites = sites = as_sites(sites)
        self.support = np.arange(sites.size) if sites.mask is None else np.flatnonzero(sites.mask)
        self.noise = amount("noise", noise, zero=True)
        self.kernel = _checked(kernel, sites)
        mean = numbers("the mean", mean, gaps=True).ravel()
        if mean.size not in (1, sites.size):
            raise InputError(f"the mean must be one number or one a site, not {mean.size}")
        self.mean = numbers("the mean", mean[self.support] if mean.size > 1 else mean[0])

    def on(self, sites: Any) -> "GaussianProcess":
        """The same kernel and noise on other sites."""
        return GaussianProcess(sites, self.kernel, self.noise, np.mean(self.mean))

    def extend(self, sites: Any) -> "GaussianProcess":
        """The same process on its own sites, which keep their order, followed by new ones."""
        new = self.on(sites)
        if (new.sites.lon_lat is None) != (self.sites.lon_lat is None) or len(
            new.sites.axis_names
        ) != len(self.sites.axis_names):
            raise InputError(
                f"the new sites have axes {new.sites.axis_names}, not {self.sites.axis_names}"
            )
        blocks, ids, means = [], [], []
        for model, prefix in ((self, "site"), (new, "new")):
            order = list(model.sites.lon_lat or range(len(model.sites.axis_names)))
            blocks.append(model.sites.coordinates(model.support)[order].T)
            known = model.sites.ids
            ids += [known[i] if known else f"{prefix}-{i}" for i in model.support]
            means.append(np.broadcast_to(model.mean, model.support.shape))
        geographic = self.sites.lon_lat is not None
        both = Points(
            np.vstack(blocks), ids, geographic=geographic, axis_names=self.sites.axis_names
        )
        return GaussianProcess(both, self.kernel, self.noise, np.concatenate(means))

    def __repr__(self) -> str:
        return f"GaussianProcess({self.sites}, {self.kernel}, noise={self.noise:.6g})"


class Empirical(Model):
    """The covariance `factor.T @ factor + diag(noise + unseen)`, as `empirical` learns it.

    `unseen` is the variance that filling a site's gaps leaves out.
    """

    def __init__(
        self,
        sites: Sites,
        support: np.ndarray,
        mean: np.ndarray,
        factor: np.ndarray,
        noise: float,
        unseen: np.ndarray,
    ) -> None:
        self.sites, self.support, self.mean = sites, support, mean
        self.factor, self.noise, self.unseen = factor, noise, unseen

    def __repr__(self) -> str:
        return (
            f"Empirical({len(self.support)} sites, rank {len(self.factor)}, noise={self.noise:.6g})"
        )


class Matrix(Model):
    """A covariance matrix of noisy readings, or a stack of them."""

    def __init__(self, matrix: Any) -> None:
        shape: Any = getattr(matrix, "shape", ())
        if len(shape) == 2:
            require_dense(shape[0], memory.on_device())
        self.matrix = symmetric("the covariance", matrix)
        count = self.matrix.shape[-1]
        self.sites = unplaced(count, getattr(matrix, "columns", None))
        self.support = np.arange(count)

    def __repr__(self) -> str:
        return f"Matrix({' x '.join(map(str, self.matrix.shape))})"


def as_model(model: Any) -> Model:
    return model if isinstance(model, Model) else Matrix(model)


DENSE_BYTES = 32  # for each entry: the matrix, its factor, the factor's inverse and scratch


def require_dense(count: int, room: int) -> None:
    memory.require(
        DENSE_BYTES * count**2,
        f"the dense solver on {count:,} sites",
        f"it would fit {int((room / DENSE_BYTES) ** 0.5):,} sites; for more, give a kernel or "
        "readings and leave the solver on auto",
        room,
    )


def _checked(kernel: Any, sites: Sites) -> Kernel:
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
    return type(kernel)(np.array(lengths) if len(lengths) > 1 else lengths[0], variance)
