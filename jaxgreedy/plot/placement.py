"""Value and error against the number of sensors."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from ..placement.batch.plans import Plans
from ..placement.guarantee import Guarantee
from ..placement.holdout import Holdout
from ..placement.plan import Plan
from ..placement.retire import Closures
from .axes import DEFAULT_UNIT, prepare_axes

_MAX_DOTTED = 40  # A curve of more points than this is drawn without a dot at each.
_ROUNDING = 1e-9  # A certificate that is tighter by a smaller share than this gets no mark.
_MAX_NAMED = 10  # The colours repeat after so many curves, and a legend would mislead.
_BASELINES = ("random", "spread")


def curve(result: Plan | Plans | Guarantee, ax: Axes | None = None) -> Axes:
    """Plot a plan's value against the number of new sensors, under its certificate.

    The plans of a batch are drawn as their mean, or each on its own if they differ in length. A
    guarantee adds the two curves of Theorem 7.

    Args:
        result: the result of `place`, `certify` or `guarantee`.
        ax: the axes to draw on; by default, those of a new figure.

    Returns:
        The axes.

    >>> import jaxgreedy as jg, numpy as np
    >>> line = jg.GaussianProcess(np.linspace(0, 1, 60), jg.RBF(length=0.1), noise=0.1)
    >>> jg.plot.curve(jg.place(line, 5)).get_ylabel()
    'mutual information (nats)'
    """
    plan = result.plan if isinstance(result, Guarantee) else result
    quantity = plan[0].quantity if isinstance(plan, Plans) else plan.quantity
    ax = _against_count(ax, f"{quantity.lower()} ({plan.objective.unit})")
    if isinstance(plan, Plans) and isinstance(plan.gains, list):
        return _draw_each(plan, ax)
    values = np.atleast_2d(plan.curve).mean(axis=0)
    bounds = np.atleast_2d(plan.bounds).mean(axis=0)
    k = np.arange(1, len(values) + 1)
    dash = "_" if len(k) == 1 else ""  # A line through one point would not show.
    ax.plot(k, bounds, "--", color="C1", marker=dash, label="certificate: no plan is above")
    label = "mean of the plans" if isinstance(plan, Plans) else "this plan"
    ax.plot(k, values, color="C0", marker=_marker_for(len(k)), label=label)
    ax.fill_between(k, values, bounds, color="C1", alpha=0.12, linewidth=0)

    tight = np.mean(plan.upper_bound)
    if len(k) and plan.cost is None and tight < bounds[-1] - _ROUNDING * abs(tight):
        ax.plot(k[-1], tight, "v", color="C1", label="the tight certificate")
    if isinstance(result, Guarantee):
        ax.plot(k, result.floor, ":", color="C2", label="(1 - 1/e)(certificate - k eps)")
        ax.plot(k, result.theorem_bound, "-.", color="C4", label="Theorem 7's bound on OPT")
    if isinstance(plan, Plan) and plan.criterion == "mi" and plan.peak < len(k):
        ax.axvline(plan.peak, color="0.5", linewidth=0.8, label=f"peak at k={plan.peak}")
    ax.legend()
    return ax


def _draw_each(plans: Plans, ax: Axes) -> Axes:
    """Draw each plan's curve, with a dot at its end, since one may lie along another."""
    for label, plan in zip(plans.labels, plans, strict=True):
        k, name = np.arange(1, len(plan.gains) + 1), f"{plans.members.noun} {label:g}"
        ax.plot(k, plan.curve, marker="o", markevery=[-1] if len(k) else None, label=name)
    if len(plans) <= _MAX_NAMED:
        ax.legend()
    return ax


def holdout(result: Holdout, ax: Axes | None = None, unit: str = DEFAULT_UNIT) -> Axes:
    """Plot the held-out error of each criterion and baseline against the number of new sensors.

    Args:
        result: the result of `jaxgreedy.holdout`.
        ax: the axes to draw on; by default, those of a new figure.
        unit: the unit of the readings, for the label.

    Returns:
        The axes.

    >>> import jaxgreedy as jg, numpy as np
    >>> readings = np.random.default_rng(0).normal(size=(40, 6)).cumsum(axis=1)
    >>> jg.plot.holdout(jg.holdout(readings, 2), unit="mm").get_ylabel()
    'held-out RMS error (mm)'
    """
    ax = _against_count(ax, f"held-out RMS error ({unit})")
    for name, error in result.error.items():
        known = ~np.isnan(error)
        style = "--" if name in _BASELINES else "-"
        # The plan's own curve is broad, since another may lie exactly on it.
        width = 3 if name == result.plan.criterion else 1.2
        ax.plot(result.k[known], error[known], style, linewidth=width, label=name)
    ax.set_ylim(bottom=0)
    ax.legend()
    return ax


def losses(result: Closures, ax: Axes | None = None, unit: str = DEFAULT_UNIT) -> Axes:
    """Plot the error against the number of stations closed, starting from none.

    Args:
        result: the result of `retire`.
        ax: the axes to draw on; by default, those of a new figure.
        unit: the unit of the readings, for the label.

    Returns:
        The axes.

    >>> import jaxgreedy as jg
    >>> covariance = [[1.0, 0.9, 0.0], [0.9, 1.0, 0.0], [0.0, 0.0, 1.0]]
    >>> jg.plot.losses(jg.retire(covariance, [0, 1, 2], 1)).get_xlabel()
    'stations closed'
    """
    ax = _against_count(ax, f"error ({unit})", counted="stations closed")
    ax.plot([result.before, *result.error], marker=_marker_for(len(result.error)))
    return ax


def _against_count(ax: Axes | None, y_label: str, counted: str = "new sensors, k") -> Axes:
    ax = prepare_axes(ax, counted, y_label)
    ax.locator_params(axis="x", integer=True)
    return ax


def _marker_for(points: int) -> str:
    return "." if points <= _MAX_DOTTED else ""
