"""The inputs that several suites share."""

import numpy as np

import jaxgreedy as jg


def square(side: int, length: float, noise: float = 0.1) -> jg.GaussianProcess:
    axis = np.linspace(0, 1, side)
    return jg.GaussianProcess(jg.Grid(axis, axis), jg.RBF(length), noise)


def coast(side: int, length: float, noise: float = 0.1) -> jg.GaussianProcess:
    """Matern 3/2 on the unit square, less an island and a wavy shore: about 80% is left."""
    axis = np.linspace(0, 1, side)
    x, y = np.meshgrid(axis, axis, indexing="ij")
    sea = (np.hypot(x - 0.6, y - 0.6) > 0.15) & (y > 0.12 + 0.08 * np.sin(12 * x))
    return jg.GaussianProcess(jg.Grid(axis, axis, mask=sea), jg.Matern32(length), noise)


def points(model: jg.GaussianProcess) -> np.ndarray:
    return model.sites.positions(model.support).T


def complete_graphs(count: int, n: int) -> np.ndarray:
    return np.array([jg.gaussian_graph(n, seed) for seed in range(count)])
