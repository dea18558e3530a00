"""Batches of placements, beside a loop over LAPACK on one core and on all, and one over `place`."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import jaxgreedy as jg
from jaxgreedy.runtime import backend

from .baselines.placement import on_lapack
from .harness import Row, seconds, timed, versus

SIZES = (2000, 60, 10), (200, 376, 20), (40, 1000, 30)  # Problems, sites and sensors.

Matern = tuple[np.ndarray, float, float]  # The sites, the kernel's length and the noise.


def matern_batch(count: int, n: int) -> list[Matern]:
    """Return problems that each have their own scattered sites, length and noise."""
    random = np.random.default_rng(0)
    return [
        (random.random((n, 2)), random.uniform(0.1, 0.3), random.uniform(0.05, 0.2))
        for _ in range(count)
    ]


def rbf_batch(count: int, side: int) -> list[jg.GaussianProcess]:
    """Return RBF kernels of many lengths on one grid."""
    grid = jg.Grid(*[np.linspace(0, 1, side)] * 2)
    return [jg.GaussianProcess(grid, jg.RBF(x), 0.1) for x in np.linspace(0.05, 0.2, count)]


def loop_on_lapack(problems: list[Matern], k: int) -> list[list[int]]:
    """Build each Matern 3/2 covariance in NumPy, and return the picks of `on_lapack`."""
    picks = []
    for sites, length, noise in problems:
        scaled = cdist(sites, sites)
        scaled *= 3**0.5 / length
        matrix = np.exp(-scaled)
        matrix *= 1 + scaled
        matrix.flat[:: len(matrix) + 1] += noise
        picks.append(on_lapack(matrix, k)[0])
    return picks


def rows() -> Iterator[Row]:
    for count, n, k in SIZES:
        yield from _against_lapack(count, n, k)

    grids = rbf_batch(256, 100)
    ours, plans = timed(lambda: jg.place(grids, 50))
    loop, alone = timed(lambda: [jg.place(grid, 50) for grid in grids], 2)
    np.testing.assert_array_equal(plans.indices, [plan.indices for plan in alone])
    work = "256 RBF kernels on a 100x100 grid, k=50, against a loop over `place`"
    yield Row(work, versus(ours, loop))


def _against_lapack(count: int, n: int, k: int) -> Iterator[Row]:
    problems = matern_batch(count, n)
    models = [jg.GaussianProcess(sites, jg.Matern32(x), noise) for sites, x, noise in problems]
    with threadpool_limits(1):
        one_core, picks = timed(lambda: loop_on_lapack(problems, k))
    ours, indices = timed(lambda: jg.place(models, k).indices, 5)
    np.testing.assert_array_equal(indices, picks)

    work = f"{count} problems of {n} sites, k={k}, against the LAPACK loop on one core"
    yield Row(work, versus(ours, one_core))
    yield Row("against that loop on every core", versus(ours, _on_every_core(problems, k)))
    variance, _ = timed(lambda: jg.place(models, k, "variance").indices, 5)
    yield Row("the same with `variance`, against MI", versus(variance, ours))
    certified, _ = timed(lambda: jg.place(models, k).upper_bound, 2)
    yield Row("MI with every plan's certificate", seconds(certified))


def _on_every_core(problems: list[Matern], k: int) -> float:
    """Time the loop with a warm process a core, since threads would wait for Python's lock."""
    cores = backend.cores()
    shares = [problems[core::cores] for core in range(cores)]
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(cores, spawn, _use_one_thread) as pool:
        return timed(lambda: list(pool.map(loop_on_lapack, shares, [k] * cores)))[0]


def _use_one_thread() -> None:
    threadpool_limits(1)
