"""The factorisation bound on the largest logdet M[A,A] (Nikolov 2015; augmented by Li 2025).

Let M = K + t I with K = F'F. For weights x, take the eigenvalues l of F diag(x) F', descending,
with t added to the first k. Find the j at which d, the sum of those after the j-th over k - j,
falls between l[j+1] and l[j]. Then v(x) = the sum of log l[1..j] + (k - j) log d is concave, and
is logdet M[A,A] where x marks a set A. So its tangent at any x bounds every A.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from ...runtime import loops
from ...runtime.compiled import jit, rounded


class Tangent(NamedTuple):
    """The relaxation v at some weights x.

    Attributes:
        value: v(x).
        gradient: its gradient, at the sites that have weights.
        level: d.
        directions: a matrix D such that at any site y, the gradient is K[y,y] / d - |D K[:,y]|^2.
    """

    value: Float[Array | np.ndarray, ""]
    gradient: Float[Array | np.ndarray, " n"]
    level: Float[Array | np.ndarray, ""]
    directions: Float[Array | np.ndarray, "most n"]


@jit(static_argnames="most", compiler_options=loops.SERIAL)
def tangent(
    matrix: Float[Array, "n n"],
    x: Float[Array, " n"],
    k: Int[ArrayLike, ""],
    t: Float[ArrayLike, ""],
    most: int,
) -> Tangent:
    """Return the tangent at x, for K = `matrix`, whose type sets the precision.

    `most` is any number from k to n, so that nearby values of k share compiled code.
    """
    roots = jnp.sqrt(x).astype(matrix.dtype)
    scaled = matrix * roots[:, None] * roots[None]
    vectors, ascending = lax.linalg.eigh(scaled.T, symmetrize_input=False)
    eigenvalues, ranks = jnp.maximum(ascending[::-1], 0).astype(x.dtype), jnp.arange(most)
    leading, vectors = eigenvalues[:most], vectors.T[::-1][:most]
    raised = leading + jnp.where(ranks < k, t, 0)
    tails = jnp.triu(jnp.ones((most, most))) @ raised + eigenvalues[most:].sum()
    levels = tails / jnp.maximum(k - ranks, 1).astype(x.dtype)
    j = jnp.argmax(levels >= raised * (1 - 1e-12))
    level, above = levels[j], ranks < j
    value = jnp.where(ranks < k, jnp.log(jnp.where(above, raised, level)), 0).sum()

    lengths = jnp.sqrt(jnp.where(above, (raised - level).clip(0) / (level * raised * leading), 0))
    directions = vectors * lengths.astype(matrix.dtype)[:, None] * roots[None]
    along = jnp.matmul(directions, matrix, precision="highest").astype(x.dtype)
    gradient = matrix.diagonal().astype(x.dtype) / level - jnp.ones(most) @ along**2
    return Tangent(value, gradient, level, directions)


class Relaxed:
    """v for one matrix, which stays on the device.

    Sites of weight 0 change nothing. They pad the matrix to one of some sizes `step` apart, which
    spares compiling when sizes vary, at the cost of a larger eigenproblem. The sizes lie halfway
    between multiples of the step, since LAPACK is a fifth slower at a power of two.
    """

    def __init__(self, matrix: np.ndarray, k: int, t: float = 1.0, step: int = 4) -> None:
        self.n, self.k, self.t = len(matrix), k, t
        self.padding = (step // 2 - self.n) % step
        self.matrix = jax.device_put(np.pad(matrix, (0, self.padding)))

    def __call__(self, x: np.ndarray) -> Tangent:
        """Return the tangent at x, as NumPy."""
        most = min(rounded(self.k, 16, steps=4), len(self.matrix))
        found = tangent(self.matrix, np.pad(x, (0, self.padding)), self.k, self.t, most)
        value, gradient, level, directions = map(np.asarray, found)
        return Tangent(value, gradient[: self.n], level, directions[: self.k, : self.n])
