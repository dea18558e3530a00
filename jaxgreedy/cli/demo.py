"""`jaxgreedy demo`."""

from pathlib import Path
from typing import TYPE_CHECKING

from .common import Plot, check_outputs, start_jax

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..asc.study import Study
    from ..placement.plan import Plan

_ROWS_SHOWN = 6


def demo(plot: Plot = None) -> None:
    """Run both main jobs on built-in input."""
    check_outputs(None, (), plot, [])
    start_jax()
    plans = _place_on_a_bay()
    study = _study_maxcut()
    if plot is not None:
        _draw(plans, study, plot)


def _place_on_a_bay() -> "dict[str, Plan]":
    """Print a plan by the paper's method and one for the least error, and return them by title."""
    import numpy as np

    import jaxgreedy as jg

    print("40 new sensors on a bay of 800,000 sites, beside five that stand already")
    axis = np.linspace(0, 100, 1000)
    x, y = np.meshgrid(axis, axis, indexing="ij", sparse=True)
    island = np.hypot(x - 60, y - 60) <= 15
    shore = y <= 12 + 8 * np.sin(x / 8)
    bay = jg.Grid(axis, axis, mask=~(island | shore))
    model = jg.GaussianProcess(bay, jg.Matern32(length=15), noise=0.05)
    existing = [[10.0, 25.0], [35.0, 10.0], [60.0, 42.0], [65.0, 25.0], [90.0, 10.0]]

    print("\n1. By greedy mutual information\n")
    greedy = jg.place(model, 40, existing=existing)
    print(greedy.report(_ROWS_SHOWN))

    print("\n2. For the least error: by greedy variance reduction, refined by swaps\n")
    refined = jg.place(model, 40, "variance", existing=existing, refine=True)
    print(refined.report(_ROWS_SHOWN))
    return {"greedy mutual information": greedy, "variance, refined": refined}


def _study_maxcut() -> "Study":
    import jaxgreedy as jg

    print("\n\nThe information content of five greedy MaxCut algorithms, over five master graphs\n")
    masters = [jg.gaussian_graph(100, seed) for seed in range(5)]
    study = jg.information(masters, levels=[25], trials=200)
    print(study.report())
    return study


def _draw(plans: "dict[str, Plan]", study: "Study", path: Path) -> None:
    from ..plot import excess
    from ..plot.axes import save_together
    from ..plot.field import draw_plans

    def draw(axes: "list[Axes]") -> None:
        draw_plans(plans, axes[:-1])
        excess(study, axes[-1])
        axes[-1].set_title(f"greedy MaxCut: {axes[-1].get_title()}")

    save_together(path, len(plans) + 1, draw)
