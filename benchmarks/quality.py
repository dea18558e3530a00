"""How good the sensors are: `local` beside exact greedy, and refined MI beside PySensors."""

from collections.abc import Iterator
from itertools import product

import numpy as np

import jaxgreedy as jg

from .baselines.placement import rbf_covariance
from .harness import Row, timed, versus
from .problems import coast, points, square


def rows() -> Iterator[Row]:
    scattered = np.random.default_rng(0).random((2500, 2))
    for length, noise in product((0.03, 0.1, 0.5), (0.01, 1)):
        models = coast(56, length, noise), jg.GaussianProcess(scattered, jg.Matern32(length), noise)
        shares = [
            jg.score(m, jg.place(m, 50, solver="local").indices) / jg.place(m, 50).value
            for m in models
        ]
        work = f"`local` over exact greedy's MI, length {length}, noise {noise}"
        yield Row(
            work,
            "masked grid {:.2%}, scattered {:.2%}".format(*shares),
            "99.5%",
            min(shares) >= 0.995,
        )

    from .baselines.pysensors_best import qr_sensors

    grid = square(100, 0.1)
    axis = np.linalg.eigh(rbf_covariance(points(grid)[:100], 0.1, 0))
    root = axis.eigenvectors * np.sqrt(axis.eigenvalues.clip(0))
    snapshots = (root @ np.random.default_rng(0).normal(size=(500, 100, 100)) @ root.T).reshape(
        500, -1
    )
    theirs, sensors = timed(lambda: qr_sensors(snapshots, 50))
    ours, plan = timed(lambda: jg.place(grid, 50, refine=True))
    peer = jg.score(grid, sensors)
    values = f"{plan.value:.2f}; greedy {jg.place(grid, 50).value:.2f}, PySensors QR {peer:.2f}"
    yield Row(
        "MI on the 100x100 grid, RBF 0.1, k=50, refined",
        values,
        "56.3",
        plan.value >= max(56.3, peer),
    )
    yield Row(
        "its time, against PySensors QR on 500 snapshots",
        versus(ours, theirs),
        "2x",
        theirs > 2 * ours,
    )
