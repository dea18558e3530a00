"""Sensors on a map of the uncertainty that they leave."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..errors import InputError
from ..placement.models.sites import Grid, Sites, unwrapped
from ..placement.plan import Plan
from ..placement.predict import predict
from .axes import labelled

_MOST_DOTS, _PIXELS = 3000, 500


def sensors(plan: Plan, ax: Axes | None = None, unit: str = "units of the readings") -> Axes:
    """The posterior standard deviation, with the sensors on top. A third axis is averaged over."""
    if plan.indices.ndim > 1:
        raise InputError("a stack of plans has no one map: place the matrix to be drawn on its own")
    model, sites = plan.model, plan.model.sites
    chosen = np.concatenate([plan.existing, plan.indices])
    std = predict(model, chosen, np.zeros(len(chosen)))[1]
    label = f"standard deviation left ({unit})"
    x, y, names = _plane(sites, model.support)
    if y is None:
        ax = labelled(ax, names[0], label)
        order = np.argsort(x)
        ax.plot(x[order], std[order], "-" if sites.axis_names else ".")
        y = std
    else:
        ax = labelled(ax, *names)
        shading = _shade(ax, sites, x, y, std)
        others = np.delete(std, chosen)  # a sensor's own zero would flatten the colours
        if np.isfinite(others).any():
            shading.set_clim(np.nanmin(others), np.nanmax(others))
        ax.figure.colorbar(shading, ax=ax, label=label.replace(" (", "\n("), pad=0.02)
        if np.ptp(x) / 3 <= np.ptp(y) < 5 * np.ptp(x):
            shrink = np.cos(np.radians(y[model.support].mean())) if sites.lon_lat else 1
            ax.set_aspect(1 / max(shrink, 0.2))
    size = float(np.clip(4000 / len(chosen), 4, 36))
    style: dict[str, Any] = {
        "s": size,
        "edgecolors": "black",
        "linewidths": 0.6,
        "zorder": 3,
        "clip_on": False,
    }
    if len(plan.existing):
        ax.scatter(
            x[plan.existing], y[plan.existing], c="white", marker="s", label="existing", **style
        )
    ax.scatter(
        x[plan.indices], y[plan.indices], c="#ff4f5e", marker="^", label="new sensor", **style
    )
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, borderaxespad=0.1)
    return ax


def is_strip(sites: Sites) -> bool:
    """Whether the map is far wider than it is tall."""
    x, y, _ = _plane(sites, np.arange(sites.size))
    return y is not None and bool(np.ptp(x) > 3 * np.ptp(y))


def _shown_axes(sites: Sites) -> list[int]:
    names = sites.axis_names
    if sites.lon_lat:
        return list(sites.lon_lat)
    if "x" in names and "y" in names:
        return [names.index("x"), names.index("y")]
    return list(range(len(names)))[-2:]


def _plane(sites: Sites, support: np.ndarray) -> tuple[np.ndarray, Any, list[str]]:
    """Every site's place on the page, and the axes' names."""
    everything, shown = np.arange(sites.size), _shown_axes(sites)
    if not shown:
        return everything, None, ["site index"]
    coordinates = sites.coordinates(everything)[shown]
    if len(shown) == 1:
        return coordinates[0], None, [sites.axis_names[0]]
    x, y = coordinates
    if not sites.lon_lat:
        return x, y, [sites.axis_names[axis] for axis in shown]
    return unwrapped(x, support), y, ["longitude (°E)", "latitude (°N)"]


def _shade(ax: Axes, sites: Sites, x: np.ndarray, y: np.ndarray, std: np.ndarray) -> Any:
    known = ~np.isnan(std)
    if isinstance(sites, Grid):
        edges = [_edges(np.unique(values)) for values in (x, y)]
    elif known.sum() <= _MOST_DOTS:
        size = np.clip(40_000 / known.sum(), 20, 140)
        return ax.scatter(x[known], y[known], c=std[known], s=size, linewidths=0)
    else:
        bins = int(min(np.sqrt(known.sum()) / 2, _PIXELS))
        edges = [np.histogram_bin_edges(values[known], bins) for values in (x, y)]
    total = np.histogram2d(x[known], y[known], edges, weights=std[known])[0]
    count = np.histogram2d(x[known], y[known], edges)[0]
    ax.set_facecolor("0.88")
    return ax.pcolorfast(*edges, np.ma.masked_where(count == 0, total / np.maximum(count, 1)).T)


def _edges(centres: np.ndarray) -> np.ndarray:
    if len(centres) == 1:
        return centres[0] + np.array([-0.5, 0.5])
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    return (padded[1:] + padded[:-1]) / 2
