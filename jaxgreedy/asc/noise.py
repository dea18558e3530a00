"""The slides' master graphs, and the two ways of making noisy copies of one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from ..checks import check_choice, check_integer, check_positive
from ..errors import InputError
from ..maxcut.inputs import require_dense
from ..runtime import loops
from ..runtime.selection import gather
from .streams import words

MAX_VERTICES = 16_384
COPIES = 16  # float64 matrices that one pair takes, at most, on its way through a study


def gaussian_graph(n: int, seed: int = 0, mean: float = 600, std: float = 50) -> np.ndarray:
    """A complete graph with weights N(mean, std^2). A negative one is set to the mean."""
    mean, std = check_positive("mean", mean), check_positive("std", std, zero=True)
    weights = _generator(n, seed).normal(mean, std, (n, n))
    return _undirected(np.where(weights < 0, mean, weights))


def bipartite_graph(
    n: int, seed: int = 0, light: float = 1, heavy: float = 10, flip: float = 0.2
) -> np.ndarray:
    """Heavy edges across two shuffled halves and light ones within, each flipped by chance."""
    if (
        check_positive("light", light, zero=True) >= check_positive("heavy", heavy)
        or not 0 <= flip <= 1
    ):
        raise InputError("light must be less than heavy, and flip a probability")
    random = _generator(n, seed)
    half = random.permutation(n) < n // 2
    across = (half[:, None] != half) ^ (random.random((n, n)) < flip)
    return _undirected(np.where(across, float(heavy), float(light)))


def _generator(n: int, seed: int) -> np.random.Generator:
    require_dense(check_integer("the number of vertices", n, 2, MAX_VERTICES), COPIES)
    return np.random.default_rng(check_integer("seed", seed, 0))


def _undirected(weights: np.ndarray) -> np.ndarray:
    upper = np.triu(weights, 1)
    return upper + upper.T


class Master(NamedTuple):
    weights: Float[Array, "n n"]
    noisy: Bool[Array, "n n"]  # the edges that noise may touch; the rest weigh 0
    ends: Float[Array, ""]  # the lightest of their weights plus the heaviest


class Noise(NamedTuple):
    """`draw(key, n)` is made once for a pair, and `apply(draw, master, level)` once a level."""

    name: str
    draw: Callable[[PRNGKeyArray, int], Any]
    apply: Callable[[Any, Master, Array], Float[Array, "2 n n"]]
    levels: tuple[float, float]

    def pair(self, draw: Any, master: Master, level: Array) -> Float[Array, "2 n n"]:
        return jnp.where(master.noisy[None], self.apply(draw, master, level), 0)


Draws = Float[Array, "2 n n"]


def uniforms(key: PRNGKeyArray, n: int) -> Draws:
    return _on_edges(_fractions(key, n), n)


def _normals(key: PRNGKeyArray, n: int) -> Draws:
    return _on_edges(math.sqrt(2) * lax.erf_inv(2 * _fractions(key, n) - 1), n)


def _fractions(key: PRNGKeyArray, n: int) -> Float[Array, "2 edges"]:
    """Numbers in (0, 1). One 64-bit word serves an edge in both copies."""
    bits = words(key, n * (n - 1) // 2)

    def half(shift: Array) -> Array:
        return ((bits >> shift).astype(jnp.int32) & (2**23 - 1)).astype(jnp.float32)

    return (loops.over(half, jnp.array([41, 9], jnp.uint64)) + 0.5) * 2.0**-23


def _on_edges(draws: Float[Array, "2 edges"], n: int) -> Draws:
    i, j = jnp.indices((n, n), jnp.int32)
    high, low = jnp.maximum(i, j), jnp.minimum(i, j)
    edge = jnp.where(i == j, 0, (high * (high - 1) >> 1) + low)
    return loops.over(lambda row: gather(row, edge), draws)


def _add(normals: Draws, master: Master, sigma: Array) -> Array:
    """Add N(0, sigma^2). A weight that would change its sign becomes 0."""
    weights = master.weights[None]
    noisy = weights + sigma * normals.astype(weights.dtype)
    return jnp.where((noisy < 0) == (weights < 0), noisy, 0)


def _reverse(draws: Draws, master: Master, p: Array) -> Array:
    """With probability p, mirror a weight about the middle of the range: heavy becomes light."""
    weights = master.weights[None]
    return jnp.where(draws.astype(weights.dtype) < p, master.ends - weights, weights)


GAUSSIAN = Noise("gaussian", _normals, _add, (0, 1e100))
REVERSAL = Noise("reversal", uniforms, _reverse, (0, 1))
NOISES = {noise.name: noise for noise in (GAUSSIAN, REVERSAL)}


@dataclass(frozen=True)
class _UsersOwn:
    """Applies a function of a key, a graph and a level, and keeps the upper triangle."""

    function: Callable[[PRNGKeyArray, Array, Array], Array]

    def __call__(self, keys: PRNGKeyArray, master: Master, level: Array, /) -> Array:
        def copy(key: PRNGKeyArray) -> Array:
            graph = jnp.asarray(self.function(key, master.weights, level), master.weights.dtype)
            if graph.shape != master.weights.shape:
                raise InputError(f"the noise must return a graph of shape {master.weights.shape}")
            return jnp.triu(graph, 1) + jnp.triu(graph, 1).T

        return jax.vmap(copy)(keys)


def _two_keys(key: PRNGKeyArray, n: int) -> PRNGKeyArray:
    return jax.random.split(key)


def as_noise(noise: Any) -> Noise:
    if callable(noise):
        name = f"function {getattr(noise, '__name__', '')}".strip()
        return Noise(name, _two_keys, _UsersOwn(noise), (-math.inf, math.inf))
    return NOISES[check_choice("noise", noise, NOISES)]
