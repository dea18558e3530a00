"""What the pictures share: their axes, and saving them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..files import atomically


def labelled(ax: Axes | None, x: str, y: str) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    return ax


def save(path: Path, panels: Sequence[Callable[[Axes], Any]], *, banner: bool = False) -> None:
    """Draw the panels side by side. With `banner`, the first has a row of its own."""
    columns = min(len(panels) - banner, 3)
    rows = -(-(len(panels) - banner) // columns)
    figure = Figure((max(6 * columns, 11 * banner), 4.6 * rows + 3 * banner), layout="constrained")
    grid = figure.add_gridspec(rows + banner, columns, height_ratios=[0.6] * banner + [1] * rows)
    cells = [grid[0, :]] * banner + [
        grid[banner + i // columns, i % columns] for i in range(rows * columns)
    ]
    for panel, cell in zip(panels, cells, strict=False):
        panel(figure.add_subplot(cell))
    _write(path, figure)


def save_together(path: Path, count: int, draw: Callable[[list[Axes]], Any], strips: bool) -> None:
    """Panels that one function draws. Maps that are `strips` lie one above another."""
    columns = 1 if strips else min(count, 3)
    rows = -(-count // columns)
    figure = Figure((11, 2.8 * rows) if strips else (6 * columns, 4.8 * rows), layout="constrained")
    draw([figure.add_subplot(rows, columns, panel + 1) for panel in range(count)])
    _write(path, figure)


def _write(path: Path, figure: Figure) -> None:
    with atomically(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=110)
