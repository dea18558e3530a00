"""Theorem 7 and Corollary 6 of Krause et al. (2008), on the user's own problem."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..checks import check_integer, check_positive
from ..results import Result, Table
from ..runtime.precision import with_x64
from .models.matrix import ModelLike, as_one_model
from .models.process import GaussianProcess
from .place import place
from .plan import Plan

_GREEDY_RATIO = 1 - 1 / math.e
_WHOLE_RANGE = 1500  # Sites, up to which a sensor at every one takes about a second.
_DEFAULT_SENSORS = 500  # On more sites.


@dataclass(frozen=True, repr=False, eq=False)
class Guarantee(Result):
    """Greedy's mutual information against k, beside its certificate and Theorem 7.

    Attributes:
        k: the numbers of sensors, from 1.
        mi: greedy's mutual information at each k.
        upper_bound: the certificate. The optimum, OPT, is at most this.
        floor: the theorem's (1 - 1/e)(OPT - k eps), with the certificate in place of OPT.
        theorem_bound: the theorem solved for OPT, which is mi / (1 - 1/e) + k eps.
        peak: the k at which the mutual information stops rising.
        eps: the theorem's tolerance.
        mesh_width: the widest mesh that Corollary 6 allows, or None without a stationary kernel.
        plan: the greedy plan.
    """

    k: np.ndarray
    mi: np.ndarray
    upper_bound: np.ndarray
    floor: np.ndarray
    theorem_bound: np.ndarray
    peak: int
    eps: float
    mesh_width: np.ndarray | None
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
    """Set greedy's mutual information beside its certificate and the guarantee of Theorem 7.

    The theorem says that MI >= (1 - 1/e)(OPT - k eps), on a mesh that is fine enough.

    Args:
        model: a model or a covariance matrix, as for `place`.
        k: the most sensors. By default it is every site, of up to 1500, and otherwise 500.
        eps: the theorem's tolerance, in nats.

    Returns:
        A `Guarantee`, with each quantity for every number of sensors.

    Raises:
        InputError: if the model is a stack, or `eps` is not positive.

    Example:
        >>> guarantee([[1.0, 0.6, 0.0], [0.6, 1.0, 0.6], [0.0, 0.6, 1.0]]).peak in (1, 2)
        True
    """
    model, eps = as_one_model(model, "guarantee"), check_positive("eps", eps)
    if k is None:
        k = len(model.support) if len(model.support) <= _WHOLE_RANGE else _DEFAULT_SENSORS
    plan = place(model, k)
    ks, widths = np.arange(1, len(plan.indices) + 1), None
    if isinstance(model, GaussianProcess) and model.kernel.stationary:
        constants = model.kernel.lipschitz(), model.kernel.variance, np.min(model.noise)
        widths = np.array([mesh_width(eps, count, *constants) for count in ks.tolist()])
    bounds = np.maximum(plan.bounds, plan.curve)
    floor, ceiling = _GREEDY_RATIO * (bounds - ks * eps), plan.curve / _GREEDY_RATIO + ks * eps
    return Guarantee(ks, plan.curve, bounds, floor, ceiling, int(plan.peak), eps, widths, plan)


def mesh_width(eps: float, k: int, lipschitz: float, variance: float, noise: float) -> float:
    """Return the widest mesh on which Theorem 7 holds, by Corollary 6.

    With s^2 the noise, L the Lipschitz constant and M the variance, that is

        eps s^6 / (4 k L M (s^2 + 2 k^2 M + 6 k^2 s^2))

    Args:
        eps: the theorem's tolerance, in nats. The corollary assumes that it is under min(M, 1).
        k: the number of sensors.
        lipschitz: the kernel's steepest slope in the distance.
        variance: the largest prior variance.
        noise: the variance of the sensors' noise.

    Returns:
        The width, in the units of the coordinates.

    Raises:
        InputError: if an argument is negative, or is 0 and not the noise.

    Example:
        >>> f"{mesh_width(eps=0.01, k=10, lipschitz=6.0, variance=1.0, noise=0.1):.1e}"
        '1.6e-10'
    """
    eps, k = check_positive("eps", eps), check_integer("k", k, 1)
    lipschitz = check_positive("the Lipschitz constant", lipschitz)
    variance = check_positive("the variance", variance)
    noise = check_positive("noise", noise, zero=True)
    spread = noise + 2 * k**2 * variance + 6 * k**2 * noise
    return eps * noise**3 / (4 * k * lipschitz * variance * spread)
