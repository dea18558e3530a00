"""The two families of master graphs on the slides."""

from __future__ import annotations

import numpy as np

from ...checks import check_integer, check_positive
from ...errors import InputError
from .limits import require_pair


def gaussian_graph(n: int, seed: int = 0, mean: float = 600, std: float = 50) -> np.ndarray:
    """Draw a complete graph with normal weights. A negative weight is set to the mean.

    Args:
        n: the number of vertices.
        seed: fixes the weights.
        mean: the weights' mean.
        std: their standard deviation.

    Returns:
        A symmetric (n, n) matrix with a zero diagonal.

    Raises:
        InputError: unless n is from 2 to 16,384, `mean` is positive and `std` is not negative.

    Example:
        >>> gaussian_graph(3, mean=5, std=0).astype(int).tolist()
        [[0, 5, 5], [5, 0, 5], [5, 5, 0]]
    """
    mean, std = check_positive("mean", mean), check_positive("std", std, zero=True)
    weights = _generator(n, seed).normal(mean, std, (n, n))
    return _undirected(np.where(weights < 0, mean, weights))


def bipartite_graph(
    n: int, seed: int = 0, light: float = 1, heavy: float = 10, flip: float = 0.2
) -> np.ndarray:
    """Draw a complete graph with heavy edges between two random halves, and light ones within.

    Args:
        n: the number of vertices.
        seed: fixes the halves and the flips.
        light: the weight of an edge within a half.
        heavy: the weight of an edge between the halves.
        flip: the probability that an edge takes the other weight.

    Returns:
        A symmetric (n, n) matrix with a zero diagonal.

    Raises:
        InputError: unless n is from 2 to 16,384, 0 <= light < heavy, and `flip` is a probability.

    Example:
        >>> sorted(bipartite_graph(4, flip=0)[0].astype(int).tolist())
        [0, 1, 10, 10]
    """
    light, heavy = check_positive("light", light, zero=True), check_positive("heavy", heavy)
    if light >= heavy or not 0 <= flip <= 1:
        raise InputError("light must be less than heavy, and flip a probability")
    random = _generator(n, seed)
    half = random.permutation(n) < n // 2
    is_heavy = (half[:, None] != half) ^ (random.random((n, n)) < flip)
    return _undirected(np.where(is_heavy, heavy, light))


def _generator(n: int, seed: int) -> np.random.Generator:
    require_pair(n)
    return np.random.default_rng(check_integer("seed", seed, 0))


def _undirected(weights: np.ndarray) -> np.ndarray:
    upper = np.triu(weights, 1)
    return upper + upper.T
