"""Theorem 7 and Corollary 6 of Krause et al. (2008), on the user's own problem."""

import math
from dataclasses import dataclass

import jax
import numpy as np

from ..checks import check_integer, check_positive
from ..errors import InputError
from ..results import Result, Table
from ..runtime.precision import with_x64
from .gaussian.kernels import Kernel
from .models.matrix import ModelLike, as_model
from .models.process import GaussianProcess
from .place import place
from .plan import Plan

_SHARE = 1 - 1 / math.e
_WHOLE_RANGE = 1500


@dataclass(frozen=True, repr=False, eq=False)
class Guarantee(Result):
    """For each k: greedy's `mi`, the certificate, and what Theorem 7 says."""

    k: np.ndarray
    mi: np.ndarray
    upper_bound: np.ndarray  # the certificate: OPT is at most this
    floor: np.ndarray  # (1 - 1/e)(OPT - k eps), with the certificate for OPT
    theorem_bound: np.ndarray  # the theorem solved for OPT: mi / (1 - 1/e) + k eps
    peak: int  # where MI stops rising
    eps: float
    mesh_width: np.ndarray | None  # that Corollary 6 asks for; None without a kernel
    plan: Plan

    exported = ("k", "mi", "upper_bound", "floor", "theorem_bound", "peak", "eps", "mesh_width")

    def table(self) -> Table:
        names = ("k", "mi", "upper_bound", "floor", "theorem_bound", "mesh_width")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def summary(self) -> list[str]:
        turn = "stops rising" if self.peak < len(self.k) else "is still rising"
        return [
            f"MI {turn} at k={self.peak}. The certificate, upper_bound, holds on any grid.",
            f"Theorem 7 (floor, theorem_bound; eps={self.eps:g}) needs the mesh of Corollary 6.",
            self.plan.summary()[-1],
        ]


@with_x64
def guarantee(model: ModelLike, k: int | None = None, eps: float = 0.01) -> Guarantee:
    """Greedy's MI against k, with the certificate and MI >= (1 - 1/e)(OPT - k eps) beside it.

    By default k runs over the whole range on up to 1500 sites, and to 500 on more.
    """
    model, eps = as_model(model), check_positive("eps", eps)
    n = len(model.support)
    plan = place(model, (n if n <= _WHOLE_RANGE else 500) if k is None else k)
    if plan.indices.ndim > 1:
        raise InputError("guarantee takes one covariance, not a stack")
    ks = np.arange(1, len(plan.indices) + 1)
    widths = None
    if isinstance(model, GaussianProcess) and model.kernel.stationary:
        steepest, kernel, noise = lipschitz(model.kernel), model.kernel, np.min(model.noise)
        widths = np.array(
            [mesh_width(eps, k, steepest, kernel.variance, noise) for k in ks.tolist()]
        )
    bounds = np.maximum(plan.bounds, plan.curve)
    floor, ceiling = _SHARE * (bounds - ks * eps), plan.curve / _SHARE + ks * eps
    return Guarantee(ks, plan.curve, bounds, floor, ceiling, int(plan.peak), eps, widths, plan)


def mesh_width(eps: float, k: int, lipschitz: float, variance: float, noise: float) -> float:
    """Corollary 6: eps s^6 / (4 k L M (s^2 + 2 k^2 M + 6 k^2 s^2)).

    s^2 is the noise variance, L the kernel's Lipschitz constant and M the largest prior variance.

    >>> f"{mesh_width(eps=0.01, k=10, lipschitz=6.0, variance=1.0, noise=0.1):.1e}"
    '1.6e-10'
    """
    eps, k, noise = (
        check_positive("eps", eps),
        check_integer("k", k, 1),
        check_positive("noise", noise, zero=True),
    )
    slope, prior = (
        check_positive("the Lipschitz constant", lipschitz),
        check_positive("the variance", variance),
    )
    return eps * noise**3 / (4 * k * slope * prior * (noise + 2 * k**2 * prior + 6 * k**2 * noise))


def lipschitz(kernel: Kernel) -> float:
    """The kernel's steepest slope in the distance."""
    slope = jax.vmap(jax.grad(lambda r: kernel.correlation(r * r)))(np.linspace(1e-9, 3, 30_001))
    return float(np.abs(slope).max() * kernel.variance / np.min(kernel.length))
