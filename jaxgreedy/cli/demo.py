"""`jaxgreedy demo`."""

from functools import partial

from .common import Plot, check_outputs, start_jax


def demo(plot: Plot = None) -> None:
    """Run both main jobs on built-in input."""
    check_outputs(None, (), plot, [])
    start_jax()
    import numpy as np

    import jaxgreedy as jg

    print("40 sensors on a bay of 800,000 sites, beside five that stand already\n")
    axis = np.linspace(0, 100, 1000)
    x, y = np.meshgrid(axis, axis, indexing="ij", sparse=True)
    sea = (np.hypot(x - 60, y - 60) > 15) & (y > 12 + 8 * np.sin(x / 8))
    model = jg.GaussianProcess(jg.Grid(axis, axis, mask=sea), jg.Matern32(length=15), noise=0.05)
    standing = [[10.0, 25.0], [35.0, 10.0], [60.0, 42.0], [65.0, 25.0], [90.0, 10.0]]
    greedy = jg.place(model, 40, existing=standing)
    print(f"By greedy mutual information:\n\n{greedy.report(rows=6)}")
    refined = jg.place(model, 40, "variance", existing=standing, refine=True)
    print(f"\nFor the least error, refined:\n\n{refined.report(rows=6)}")

    print("\nThe information of five MaxCut algorithms, over five master graphs\n")
    study = jg.information(
        [jg.gaussian_graph(100, seed) for seed in range(5)], levels=[25], trials=200
    )
    print(study.report())
    if plot is not None:
        from ..plot.axes import save

        maps = [partial(jg.plot.sensors, plan) for plan in (greedy, refined)]
        save(plot, [*maps, lambda ax: jg.plot.excess(study, ax)])
