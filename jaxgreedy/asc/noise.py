"""The slides' master graphs, and the two ways of making noisy copies of one."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, PRNGKeyArray

from .. import runtime
from ..errors import InputError, amount, one_of, whole
from ..maxcut.inputs import require_dense

MAX_VERTICES = 16_384


def gaussian_graph(n: int, seed: int = 0, mean: float = 600, std: float = 50) -> np.ndarray:
    """A complete graph with weights N(mean, std^2). A negative one is set to the mean."""
    mean, std = amount("mean", mean), amount("std", std, zero=True)
    weights = _generator(n, seed).normal(mean, std, (n, n))
    return _undirected(np.where(weights < 0, mean, weights))


def bipartite_graph(
    n: int, seed: int = 0, light: float = 1, heavy: float = 10, flip: float = 0.2
) -> np.ndarray:
    """Heavy edges across two shuffled halves and light ones within, each flipped with some chance."""
    if amount("light", light, zero=True) >= amount("heavy", heavy) or not 0 <= flip <= 1:
        raise InputError("light must be less than heavy, and flip a probability")
    random = _generator(n, seed)
    half = random.permutation(n) < n // 2
    across = (half[:, None] != half) ^ (random.random((n, n)) < flip)
    return _undirected(np.where(across, float(heavy), float(light)))


def _generator(n: int, seed: int) -> np.random.Generator:
    require_dense(whole("the number of vertices", n, 2, MAX_VERTICES))
    return np.random.default_rng(whole("seed", seed, 0))


def _undirected(weights: np.ndarray) -> np.ndarray:
    upper = np.triu(weights, 1)
    return upper + upper.T


class Master(NamedTuple):
    weights: Float[Array, "n n"]
    ends: Float[Array, ""]  # the lightest weight plus the heaviest


class Noise(NamedTuple):
    """`draw(keys, n)` is made once for a chunk of pairs, and `apply` for each pair and level."""

    name: str
    draw: Callable[[PRNGKeyArray, int], Any]
    apply: Callable[[Any, Master, Array], Float[Array, "2 n n"]]
    levels: tuple[float, float]


def _uniforms(keys: PRNGKeyArray, n: int) -> Float[Array, "pairs 2 edges"]:
    """One number in (0, 1) for each edge of both copies. One 64-bit draw serves the two."""
    words = jax.vmap(lambda key: jax.random.bits(key, (n * (n - 1) // 2,), jnp.uint64))(keys)
    halves = jnp.stack([words >> 32, words], axis=1).astype(jnp.uint32)
    return ((halves >> 9).astype(jnp.int32).astype(jnp.float32) + 0.5) * 2.0**-23


def _on_edges(values: Float[Array, "pairs 2 edges"], n: int) -> Float[Array, "pairs 2 n n"]:
    i, j = jnp.indices((n, n), jnp.int32)
    high, low = jnp.maximum(i, j), jnp.minimum(i, j)
    edge = (high * (high - 1) >> 1) + low
    rows = values.reshape(2 * len(values), -1)
    return runtime.each(partial(jnp.take, mode="clip"), rows, shared=(edge,)).reshape(-1, 2, n, n)


def _normals(keys: PRNGKeyArray, n: int) -> Float[Array, "pairs 2 n n"]:
    return _on_edges(math.sqrt(2) * lax.erf_inv(2 * _uniforms(keys, n) - 1), n)


def _add(normals: Array, master: Master, sigma: Array) -> Array:
    """Add N(0, sigma^2). A weight that would change its sign becomes 0."""
    weights = master.weights[None]
    noisy = weights + sigma * normals.astype(weights.dtype)
    return jnp.where(weights < 0, jnp.minimum(noisy, 0), jnp.maximum(noisy, 0))


def _reverse(uniforms: Array, master: Master, p: Array) -> Array:
    """With probability p, mirror a weight about the middle of the range: heavy becomes light."""
    weights = master.weights[None]
    return jnp.where(uniforms.astype(p.dtype) < p, master.ends - weights, weights)


GAUSSIAN = Noise("gaussian", _normals, _add, (0, 1e100))
REVERSAL = Noise("reversal", lambda keys, n: _on_edges(_uniforms(keys, n), n), _reverse, (0, 1))
NOISES = {noise.name: noise for noise in (GAUSSIAN, REVERSAL)}


class _UsersOwn(NamedTuple):
    """Applies a function of a key, a graph and a level, and keeps the upper triangle."""

    function: Callable[[PRNGKeyArray, Array, Array], Array]

    def __call__(self, keys: PRNGKeyArray, master: Master, level: Array) -> Array:
        def copy(key: PRNGKeyArray) -> Array:
            graph = jnp.asarray(self.function(key, master.weights, level), master.weights.dtype)
            if graph.shape != master.weights.shape:
                raise InputError(f"the noise must return a graph of shape {master.weights.shape}")
            return jnp.triu(graph, 1) + jnp.triu(graph, 1).T

        return jax.vmap(copy)(keys)


def _two_keys(keys: PRNGKeyArray, n: int) -> PRNGKeyArray:
    return jax.vmap(jax.random.split)(keys)


def as_noise(noise: Any) -> Noise:
    if callable(noise):
        name = f"function {getattr(noise, '__name__', '')}".strip()
        return Noise(name, _two_keys, _UsersOwn(noise), (-math.inf, math.inf))
    return NOISES[one_of("noise", noise, NOISES)]
