"""A cut, as the weight matrix with its vertices sorted by side."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy import sparse

from ..maxcut.inputs import UserGraph, as_graph
from ..maxcut.result import Cut
from .axes import prepare_axes

if TYPE_CHECKING:
    import networkx as nx

_MAX_CELLS = 100  # The matrix is drawn with no more cells than this along each side.


def cut(
    result: Cut, graph: ArrayLike | sparse.sparray | nx.Graph | UserGraph, ax: Axes | None = None
) -> Axes:
    """Draw a graph's weight matrix, with the vertices of S first.

    The edges that are cut are the two blocks off the diagonal, so a heavy cut makes those dark.
    A large graph's weights are averaged into cells.

    Args:
        result: the cut of one graph. Of a batch, give `result[i]`.
        graph: that graph, in any form that `jaxgreedy.cut` takes.
        ax: the axes to draw on; by default, those of a new figure.

    Returns:
        The axes.

    Raises:
        InputError: if `graph` is not a valid graph.

    >>> import jaxgreedy as jg
    >>> triangle = [[0, 1, 3], [1, 0, 2], [3, 2, 0]]
    >>> jg.plot.cut(jg.cut(triangle), triangle).get_title()
    'cut of weight 5'
    """
    in_s = np.array(result.table()["side"])
    vertices, boundary = len(in_s), in_s.sum()
    position = np.argsort(np.argsort(~in_s, kind="stable"))
    # One bin ends at the boundary, so that no cell mixes the two sides.
    even_bins = np.linspace(0, vertices, min(vertices, _MAX_CELLS) + 1).round()
    bins = np.union1d(even_bins, [boundary])

    edges = sparse.coo_array(as_graph(graph).matrix)
    weights = np.where(edges.row == edges.col, 0, edges.data.astype(float))
    totals, _, _ = np.histogram2d(position[edges.row], position[edges.col], bins, weights=weights)
    means = totals / np.outer(np.diff(bins), np.diff(bins))

    ax = prepare_axes(ax, "vertices, S first", "vertices, S first")
    image = ax.pcolormesh(bins, bins, means, cmap="magma_r")
    ax.figure.colorbar(image, ax=ax, label="mean weight of a pair (units of weight)")
    ax.axhline(boundary, color="C0")
    ax.axvline(boundary, color="C0")
    ax.set(aspect="equal", ylim=(vertices, 0), title=f"cut of weight {result.value:g}")
    return ax
