"""Sensors on a map of the uncertainty that they leave."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..errors import InputError
from ..placement.compare import Comparison
from ..placement.models.model import Model
from ..placement.plan import Plan
from ..placement.predict import variance_left
from ..placement.retire import Closures
from .axes import labelled
from .page import Page

MARKS: dict[str, dict[str, Any]] = {
    "existing": {"c": "white", "marker": "s"},
    "new sensor": {"c": "#ff4f5e", "marker": "^"},
    "kept": {"c": "white", "marker": "s"},
    "closed": {"c": "#ff4f5e", "marker": "X"},
}


def sensors(plan: Plan, ax: Axes | None = None, unit: str = "units of the readings") -> Axes:
    """The posterior standard deviation, with the sensors on top. A third axis is averaged over."""
    if plan.indices.ndim > 1:
        raise InputError("a stack of plans has no one map: place the matrix to be drawn on its own")
    marks = {"existing": plan.existing, "new sensor": plan.indices}
    return network(plan.model, plan.places, marks, ax, unit)


def closures(result: Closures, ax: Axes | None = None, unit: str = "units of the readings") -> Axes:
    """What the kept stations leave, with those and the closed ones on top."""
    model, marks = result.model, {"kept": result.kept, "closed": result.closed}
    return network(model, model.rows(result.kept), marks, ax, unit)


def comparison(
    result: Comparison, axes: Sequence[Axes] | None = None, unit: str = "units of the readings"
) -> list[Axes]:
    """A map of each plan, all on one scale."""
    if axes is None:
        from matplotlib import pyplot

        axes = list(pyplot.subplots(len(result.plans), figsize=(7, 20), layout="constrained")[1])
    drawn = []
    for (name, plan), ax in zip(result.plans.items(), axes, strict=False):
        drawn.append(sensors(plan, ax, unit))
        ax.set_title(f"{name}: error {plan.error:.4g}", loc="right", pad=24)
    shadings = [[*ax.images, *ax.collections][0] for ax in drawn]
    if limits := [shading.get_clim() for shading in shadings if shading.colorbar]:
        for shading in shadings:
            shading.set_clim(np.min(limits), np.max(limits))
    return drawn


def network(
    model: Model, places: np.ndarray, marks: dict[str, np.ndarray], ax: Axes | None, unit: str
) -> Axes:
    """What sensors at `places` leave, with sites marked under the names of `MARKS`."""
    page, std = Page(model.sites, model.support), np.sqrt(variance_left(model, places))
    label = f"standard deviation left ({unit})"
    if len(page.names) == 1:
        ax, x = labelled(ax, page.names[0], label), page.at(model.support)[0]
        order = np.argsort(x)
        ax.plot(x[order], std[order], "-" if model.sites.axis_names else ".")
    else:
        ax = labelled(ax, *page.names)
        shading = page.shade(ax, model.spread(std))
        others = np.delete(std, places)  # a sensor's own zero would flatten the colours
        if len(others):
            shading.set_clim(others.min(), others.max())
        ax.figure.colorbar(shading, ax=ax, label=label.replace(" (", "\n("), pad=0.02)
        ax.set_aspect(page.aspect)
    for name, indices in marks.items():
        if len(indices):
            x, y = (*page.at(indices), std[model.rows(indices)])[:2]
            size = float(np.clip(4000 / len(indices), 4, 36))
            style: dict[str, Any] = {
                "edgecolors": "black",
                "linewidths": 0.6,
                "zorder": 3,
                "clip_on": False,
            }
            ax.scatter(x, y, size, label=name, **style, **MARKS[name])
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, borderaxespad=0.1)
    return ax
