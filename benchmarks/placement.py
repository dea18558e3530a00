"""Placement's speed and memory, beside the dense method on LAPACK and the published algorithm."""

from collections.abc import Iterator

import numpy as np

import jaxgreedy as jg

from .baselines.placement import lazy, on_lapack, published, rbf_covariance
from .harness import Row, peak_memory, timed, versus
from .problems import coast, points, square


def rows() -> Iterator[Row]:
    small = square(12, 0.2)
    matrix = rbf_covariance(points(small), 0.2, 0.1)
    ours, _ = timed(lambda: jg.place(matrix, 10))
    for name, baseline in (("Algorithm 1 as published", published), ("its lazy variant", lazy)):
        theirs, _ = timed(lambda baseline=baseline: baseline(matrix, 10), 2, warm=False)
        yield Row(f"144 sites, k=10, against {name}", versus(ours, theirs))

    grid = square(100, 0.1)
    lapack, (_, value) = timed(
        lambda: on_lapack(rbf_covariance(points(grid), 0.1, 0.1), 50), 2, warm=False
    )
    ours, plan = timed(lambda: jg.place(grid, 50))
    same = f"; MI {plan.value:.4f} and {value:.4f}"
    yield Row(
        "10^4-site RBF grid, k=50, against LAPACK",
        versus(ours, lapack) + same,
        "100x",
        lapack > 100 * ours,
    )

    for work, make, k, least, most in (
        ("10^6-site RBF grid", "square(1000, 0.03)", 100, 4, 1),
        ("10^6-site RBF grid", "square(1000, 0.03)", 1000, 1, 1),
        ("masked 1000x1000 grid, Matern 3/2", "coast(1000, 0.03)", 100, 0.25, 3),
    ):
        model = {"square": square, "coast": coast}[make.partition("(")[0]](1000, 0.03)
        ours, _ = timed(lambda model=model, k=k: jg.place(model, k), 2, warm=False)
        yield Row(
            f"{work}, k={k}, against LAPACK on 10^4 sites",
            versus(ours, lapack),
            f"{least}x",
            lapack > least * ours,
        )
        size = peak_memory(f"from benchmarks.problems import *\njg.place({make}, {k})")
        yield Row("its peak memory", f"{size:.2f} GB", f"{most} GB", size < most)

    sites = np.random.default_rng(0).random((9000, 2))
    matrix = rbf_covariance(sites, 0.15, 0.1)
    lapack, _ = timed(lambda: on_lapack(matrix, 50), 2, warm=False)
    ours, _ = timed(lambda: jg.place(matrix, 50), 2)
    yield Row(
        "a bare 9,000 x 9,000 covariance, k=50, against LAPACK",
        versus(ours, lapack),
        "0.77x",
        ours < 1.3 * lapack,
    )
    ours, _ = timed(lambda: jg.place(jg.GaussianProcess(sites, jg.RBF(0.15), 0.1), 50))
    yield Row(
        "9,000 scattered sites, RBF 0.15, exact, against the same",
        versus(ours, lapack),
        "5x",
        lapack > 5 * ours,
    )
