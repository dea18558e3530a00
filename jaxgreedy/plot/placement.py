"""Value and error against the number of sensors."""

import numpy as np
from matplotlib.axes import Axes

from ..placement.guarantee import Guarantee
from ..placement.holdout import Holdout
from ..placement.plan import Plan
from ..placement.retire import Closures
from .axes import labelled


def curve(result: Plan | Guarantee, ax: Axes | None = None) -> Axes:
    """The criterion and its certificate against k; for a guarantee, Theorem 7 too."""
    plan = result.plan if isinstance(result, Guarantee) else result
    name, unit = plan.objective.described(plan.problem), plan.objective.unit
    ax = _against_k(ax, f"{name.lower()} ({unit})")
    values, bounds = (np.atleast_2d(array).mean(axis=0) for array in (plan.curve, plan.bounds))
    k = np.arange(1, len(values) + 1)
    ax.plot(
        k,
        bounds,
        "--",
        color="C1",
        marker="_" * (len(k) == 1),
        label="certificate: no plan is above",
    )
    ax.plot(
        k,
        values,
        color="C0",
        marker="." * (len(k) <= 40),
        label="this plan" if plan.gains.ndim == 1 else "mean of the plans",
    )
    ax.fill_between(k, values, bounds, color="C1", alpha=0.12, linewidth=0)
    if plan.cost is None and (tight := np.mean(plan.upper_bound)) < bounds[-1] - 1e-9 * abs(tight):
        ax.plot(k[-1], tight, "v", color="C1", label="the tight certificate")
    if isinstance(result, Guarantee):
        ax.plot(k, result.floor, ":", color="C2", label="(1 - 1/e)(certificate - k eps)")
        ax.plot(k, result.theorem_bound, "-.", color="C4", label="Theorem 7's bound on OPT")
    if plan.gains.ndim == 1 and plan.criterion == "mi" and plan.peak < len(k):
        ax.axvline(plan.peak, color="0.5", linewidth=0.8, label=f"peak at k={plan.peak}")
    ax.legend()
    return ax


def holdout(result: Holdout, ax: Axes | None = None, unit: str = "units of the readings") -> Axes:
    """Held-out error against k."""
    ax = _against_k(ax, f"held-out RMS error ({unit})")
    for name, error in result.error.items():  # the plan's own is broad: entropy's may lie on it
        width = 3 if name == result.plan.criterion else 1.2
        known, style = ~np.isnan(error), "--" if name in ("random", "spread") else "-"
        ax.plot(result.k[known], error[known], style, linewidth=width, label=name)
    ax.set_ylim(bottom=0)
    ax.legend()
    return ax


def losses(result: Closures, ax: Axes | None = None, unit: str = "units of the readings") -> Axes:
    """The error against the number of stations closed."""
    ax = _against_k(ax, f"error ({unit})")
    ax.set_xlabel("stations closed")
    ax.plot([result.before, *result.error], marker="." * (len(result.error) <= 40))
    return ax


def _against_k(ax: Axes | None, y: str) -> Axes:
    ax = labelled(ax, "new sensors, k", y)
    ax.locator_params(axis="x", integer=True)
    return ax
