"""The two noise models of the slides, Gaussian noise and edge reversal, and a user's own."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from ...checks import check_choice
from ...errors import InputError
from ...runtime import loops
from ...runtime.selection import gather
from .streams import random_words

# A user's noise takes a key, an (n, n) graph and a level, and returns a noisy graph.
NoiseFunction = Callable[[PRNGKeyArray, Array, Array], Array]


class Master(NamedTuple):
    """A clean graph, of which noisy copies are made.

    Attributes:
        weights: its matrix.
        noisy: the edges that noise may touch. The rest weigh 0.
        range_sum: the lightest of those edges' weights plus the heaviest.
    """

    weights: Float[Array, "n n"]
    noisy: Bool[Array, "n n"]
    range_sum: Float[Array, ""]


class Noise(NamedTuple):
    """A noise model, in two parts so that all levels share a pair's random numbers.

    Attributes:
        name: its name in a study's settings.
        draw: `draw(key, n)` returns the random numbers of one pair.
        apply: `apply(draw, master, level)` returns the two noisy copies.
        levels: the least and the greatest level.
    """

    name: str
    draw: Callable[[PRNGKeyArray, int], Any]
    apply: Callable[[Any, Master, Array], Float[Array, "2 n n"]]
    levels: tuple[float, float]

    def pair(self, draw: Any, master: Master, level: Array) -> Float[Array, "2 n n"]:
        """Return two noisy copies of a master, with its missing edges still missing."""
        return jnp.where(master.noisy[None], self.apply(draw, master, level), 0)


Draws = Float[Array, "2 n n"]


def uniforms(key: PRNGKeyArray, n: int) -> Draws:
    """Draw two symmetric matrices of numbers that are uniform on (0, 1)."""
    return _as_matrices(_edge_uniforms(key, n), n)


def _normals(key: PRNGKeyArray, n: int) -> Draws:
    return _as_matrices(math.sqrt(2) * lax.erf_inv(2 * _edge_uniforms(key, n) - 1), n)


def _edge_uniforms(key: PRNGKeyArray, n: int) -> Float[Array, "2 edges"]:
    """Draw numbers in (0, 1). One 64-bit word serves an edge in both copies."""
    bits = random_words(key, n * (n - 1) // 2)

    def half(shift: Array) -> Array:
        # Each half of the word gives its top 23 bits, which is all that float32 can hold.
        return ((bits >> shift).astype(jnp.int32) & (2**23 - 1)).astype(jnp.float32)

    return (loops.over(half, jnp.array([41, 9], jnp.uint64)) + 0.5) * 2.0**-23


def _as_matrices(draws: Float[Array, "2 edges"], n: int) -> Draws:
    """Spread a draw for each edge over a symmetric matrix. The diagonal is masked later."""
    i, j = jnp.indices((n, n), jnp.int32)
    high, low = jnp.maximum(i, j), jnp.minimum(i, j)
    edge = jnp.where(i == j, 0, (high * (high - 1) >> 1) + low)
    return loops.over(lambda row: gather(row, edge), draws)


def _add_gaussian(normals: Draws, master: Master, sigma: Array) -> Array:
    """Add N(0, sigma^2). A weight that would change its sign becomes 0."""
    weights = master.weights[None]
    noisy = weights + sigma * normals.astype(weights.dtype)
    return jnp.where((noisy < 0) == (weights < 0), noisy, 0)


def _reverse(draws: Draws, master: Master, p: Array) -> Array:
    """With probability p, mirror a weight about the middle of the range: heavy becomes light."""
    weights = master.weights[None]
    return jnp.where(draws.astype(weights.dtype) < p, master.range_sum - weights, weights)


GAUSSIAN = Noise("gaussian", _normals, _add_gaussian, (0, 1e100))
REVERSAL = Noise("reversal", uniforms, _reverse, (0, 1))
NOISES = {noise.name: noise for noise in (GAUSSIAN, REVERSAL)}


@dataclass(frozen=True)
class _CustomNoise:
    """Applies a function of a key, a graph and a level, and keeps the upper triangle."""

    function: NoiseFunction

    def __call__(self, keys: PRNGKeyArray, master: Master, level: Array, /) -> Array:
        def copy(key: PRNGKeyArray) -> Array:
            graph = jnp.asarray(self.function(key, master.weights, level), master.weights.dtype)
            if graph.shape != master.weights.shape:
                raise InputError(f"the noise must return a graph of shape {master.weights.shape}")
            return jnp.triu(graph, 1) + jnp.triu(graph, 1).T

        return jax.vmap(copy)(keys)


def _two_keys(key: PRNGKeyArray, n: int) -> PRNGKeyArray:
    return jax.random.split(key)


def as_noise(noise: str | NoiseFunction) -> Noise:
    """Return the noise model that a name or a function stands for."""
    if callable(noise):
        name = f"function {getattr(noise, '__name__', '')}".strip()
        return Noise(name, _two_keys, _CustomNoise(noise), (-math.inf, math.inf))
    return NOISES[check_choice("noise", noise, NOISES)]
