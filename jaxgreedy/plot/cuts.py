"""A cut, as the weight matrix with its vertices sorted by side."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import sparse

from ..maxcut.inputs import as_graph
from ..maxcut.result import Cut
from .axes import labelled

_PIXELS = 100


def cut(result: Cut, graph: Any, ax: Axes | None = None) -> Axes:
    """The cut edges are the two blocks off the diagonal. Large graphs are averaged into cells."""
    side, edges = np.array(result.table()["side"]), sparse.coo_array(as_graph(graph).matrix)
    n, place = len(side), np.argsort(np.argsort(~side, kind="stable"))
    bins = np.unique(np.append(np.linspace(0, n, min(n, _PIXELS) + 1).round(), side.sum()))
    weights = np.where(edges.row == edges.col, 0, edges.data.astype(float))
    total = np.histogram2d(place[edges.row], place[edges.col], bins, weights=weights)[0]
    ax = labelled(ax, "vertices, S first", "vertices, S first")
    image = ax.pcolormesh(
        bins, bins, total / np.outer(np.diff(bins), np.diff(bins)), cmap="magma_r"
    )
    ax.figure.colorbar(image, ax=ax, label="mean weight of a pair (units of weight)")
    ax.axhline(side.sum(), color="C0")
    ax.axvline(side.sum(), color="C0")
    ax.set(aspect="equal", ylim=(n, 0), title=f"cut of weight {result.value:g}")
    return ax
