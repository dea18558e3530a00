"""Sensors on a map of the uncertainty that they leave."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from ..errors import InputError
from ..placement.compare import Comparison
from ..placement.models.model import Model
from ..placement.plan import Plan
from ..placement.predict import variance_left
from ..placement.retire import Closures
from .axes import DEFAULT_UNIT, prepare_axes
from .projection import Projection

_RED = "#ff4f5e"
_ABOVE_LEGEND = 24  # A title is raised by so many points, to clear the legend.


class _Markers(NamedTuple):
    """Some sites, and how they appear on a map and in its legend."""

    label: str
    indices: np.ndarray
    colour: str
    shape: str


def sensors(plan: Plan, ax: Axes | None = None, unit: str = DEFAULT_UNIT) -> Axes:
    """Map the posterior standard deviation that a plan leaves, with its sensors on top.

    Sites on a line give a curve in place of a map. A third axis is averaged over.

    Args:
        plan: the result of `place`.
        ax: the axes to draw on; by default, those of a new figure.
        unit: the unit of the readings, for the label.

    Returns:
        The axes.

    Raises:
        InputError: if it is given the plans of a batch.

    >>> import jaxgreedy as jg, numpy as np
    >>> line = jg.GaussianProcess(np.linspace(0, 1, 60), jg.RBF(length=0.1), noise=0.1)
    >>> jg.plot.sensors(jg.place(line, 5), unit="K").get_ylabel()
    'standard deviation left (K)'
    """
    if not isinstance(plan, Plan):
        raise InputError("a stack or a batch of plans has no one map: draw one, such as plans[0]")
    markers = [
        _Markers("existing", plan.existing, "white", "s"),
        _Markers("new sensor", plan.indices, _RED, "^"),
    ]
    return _draw_network(plan.model, plan.rows, markers, ax, unit)


def closures(result: Closures, ax: Axes | None = None, unit: str = DEFAULT_UNIT) -> Axes:
    """Map the standard deviation that the kept stations leave, with them and the closed on top.

    Args:
        result: the result of `retire`.
        ax: the axes to draw on; by default, those of a new figure.
        unit: the unit of the readings, for the label.

    Returns:
        The axes.

    >>> import jaxgreedy as jg
    >>> covariance = [[1.0, 0.9, 0.0], [0.9, 1.0, 0.0], [0.0, 0.0, 1.0]]
    >>> ax = jg.plot.closures(jg.retire(covariance, [0, 1, 2], 1))
    >>> [text.get_text() for text in ax.get_legend().texts]
    ['kept', 'closed']
    """
    markers = [
        _Markers("kept", result.kept, "white", "s"),
        _Markers("closed", result.closed, _RED, "X"),
    ]
    return _draw_network(result.model, result.model.rows(result.kept), markers, ax, unit)


def comparison(
    result: Comparison, axes: Sequence[Axes] | None = None, unit: str = DEFAULT_UNIT
) -> list[Axes]:
    """Map each plan of a comparison on one colour scale, under its name and its error.

    Args:
        result: the result of `compare`.
        axes: one for each plan; by default, a column of them in a new figure.
        unit: the unit of the readings, for the labels.

    Returns:
        The axes, in the order of `result.plans`.

    >>> import jaxgreedy as jg, numpy as np
    >>> line = jg.GaussianProcess(np.linspace(0, 1, 60), jg.RBF(length=0.1), noise=0.1)
    >>> [ax.get_title().split(":")[0] for ax in jg.plot.comparison(jg.compare(line, 5))]
    ['mi', 'entropy', 'variance', 'spread', 'random']
    """
    if axes is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(7, 20), layout="constrained")
        axes = list(figure.subplots(len(result.plans), squeeze=False)[:, 0])
    return draw_plans(result.plans, axes, unit)


def draw_plans(
    plans: Mapping[str, Plan], axes: Sequence[Axes], unit: str = DEFAULT_UNIT
) -> list[Axes]:
    """Map some named plans on one colour scale, as far as the axes go, and return those used."""
    drawn = []
    for (name, plan), ax in zip(plans.items(), axes, strict=False):
        drawn.append(sensors(plan, ax, unit))
        ax.set_title(f"{name}: error {plan.error:.4g}", pad=_ABOVE_LEGEND)
    shadings = [
        artist for ax in drawn for artist in (*ax.images, *ax.collections) if artist.colorbar
    ]
    limits = [shading.get_clim() for shading in shadings]
    for shading in shadings:
        shading.set_clim(np.min(limits), np.max(limits))
    return drawn


def _draw_network(
    model: Model, places: np.ndarray, markers: list[_Markers], ax: Axes | None, unit: str
) -> Axes:
    """Draw the standard deviation that sensors at `places` leave, and mark some sites on it."""
    projection = Projection(model)
    std = np.sqrt(variance_left(model, places))
    is_line = len(projection.labels) == 1
    if is_line:
        ax = prepare_axes(ax, projection.labels[0], f"standard deviation left ({unit})")
        (x,) = projection.project(model.support)
        order = np.argsort(x)
        ax.plot(x[order], std[order], "-" if model.sites.axis_names else ".")
    else:
        ax = prepare_axes(ax, *projection.labels)
        shading = projection.shade(ax, model.spread(std))
        unobserved = np.delete(std, places)  # A sensor's own zero would flatten the colours.
        if len(unobserved):
            shading.set_clim(unobserved.min(), unobserved.max())
        ax.figure.colorbar(shading, ax=ax, label=f"standard deviation left\n({unit})", pad=0.02)
        ax.set_aspect(projection.aspect)
        ax.locator_params(axis="x", nbins=5)  # Coordinates make long labels.

    for group in markers:
        if len(group.indices):
            positions = projection.project(group.indices)
            heights = std[model.rows(group.indices)] if is_line else positions[1]
            _mark(ax, positions[0], heights, group)
    if any(len(group.indices) for group in markers):
        ax.legend(
            loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, borderaxespad=0.1
        )
    return ax


def _mark(ax: Axes, x: np.ndarray, y: np.ndarray, markers: _Markers) -> None:
    area = float(
        np.clip(4000 / len(x), 4, 36)
    )  # Many markers are small, or they would hide the map.
    ax.scatter(
        x,
        y,
        area,
        c=markers.colour,
        marker=markers.shape,
        label=markers.label,
        edgecolors="black",
        linewidths=0.6,
        zorder=3,
        clip_on=False,
    )
