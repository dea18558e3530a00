"""What the pictures share: their axes, and saving them."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..files import atomically

Panel = Callable[[Axes], object]  # It draws one picture on the axes that it is given.

DEFAULT_UNIT = "units of the readings"

# Sizes are in inches. A banner is a wide map that has a row of the figure to itself.
_PANEL_WIDTH, _PANEL_HEIGHT = 6.0, 4.6
_TITLED_HEIGHT = 4.8
_BANNER_WIDTH, _BANNER_HEIGHT = 11.0, 2.8
_MAX_COLUMNS = 3
_DOTS_PER_INCH = 110


def prepare_axes(ax: Axes | None, x_label: str, y_label: str) -> Axes:
    """Label the given axes, or those of a new figure, and return them."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    # Labels come from the user's files, where a dollar sign does not start a formula.
    ax.set_xlabel(x_label, parse_math=False)
    ax.set_ylabel(y_label, parse_math=False)
    return ax


def save(path: Path, panels: Sequence[Panel], *, banner: bool = False) -> None:
    """Draw the panels side by side into a file. With `banner`, the first has a row of its own."""
    rows, columns = _arrange(len(panels) - 1 if banner else len(panels))
    width, heights = _PANEL_WIDTH * columns, [_PANEL_HEIGHT] * rows
    if banner:
        width, heights = max(width, _BANNER_WIDTH), [_BANNER_HEIGHT, *heights]
    figure = Figure((width, sum(heights)), layout="constrained")
    grid = figure.add_gridspec(len(heights), columns, height_ratios=heights)
    cells = [grid[cell] for cell in range(len(heights) * columns)]
    if banner:
        cells[:columns] = [grid[0, :]]
    for panel, cell in zip(panels, cells, strict=False):
        panel(figure.add_subplot(cell))
    _write(path, figure)


def save_together(
    path: Path, count: int, draw: Callable[[list[Axes]], object], *, stacked: bool = False
) -> None:
    """Save `count` panels that one function draws. Wide maps are `stacked` one above another."""
    if stacked:
        rows, columns = count, 1
        size = _BANNER_WIDTH, _BANNER_HEIGHT * rows
    else:
        rows, columns = _arrange(count)
        size = _PANEL_WIDTH * columns, _TITLED_HEIGHT * rows
    figure = Figure(size, layout="constrained")
    draw([figure.add_subplot(rows, columns, panel + 1) for panel in range(count)])
    _write(path, figure)


def _arrange(panels: int) -> tuple[int, int]:
    """Return the rows and the columns for so many panels."""
    columns = min(panels, _MAX_COLUMNS)
    return math.ceil(panels / columns), columns


def _write(path: Path, figure: Figure) -> None:
    with atomically(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=_DOTS_PER_INCH)
