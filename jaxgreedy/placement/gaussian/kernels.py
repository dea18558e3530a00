"""Covariance functions."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from ...runtime.pytree import Pytree

Coordinates = Sequence[Any] | Float[Array, "d ..."]  # one array an axis; the arrays broadcast


class Pairwise(Pytree):
    """A covariance that can be computed from two sites alone. A site is a column of `features`."""

    @abstractmethod
    def matrix(self, x: Float[Array, "d n"], y: Float[Array, "d m"]) -> Float[Array, "n m"]: ...

    @abstractmethod
    def in_lengths(self, points: Any) -> Any:
        """Positions scaled so that the nearer two sites are, the more they covary."""

    def diagonal(self, x: Float[Array, "d n"]) -> Float[Array, " n"]:
        return jax.vmap(lambda one: self.matrix(one[:, None], one[:, None])[0, 0], 1)(x)

    @property
    def features(self) -> int:
        return 3

    @property
    def stationary(self) -> bool:
        return False


class Kernel(Pairwise):
    """`variance * correlation(r / length)`, with one length or one for each axis.

    A subclass supplies `correlation`, or `__call__` if it is not stationary, and may add fields.
    """

    length: Any = 1.0
    variance: Any = 1.0

    def correlation(self, squared: Float[Array, "..."]) -> Float[Array, "..."]:
        """The correlation at a squared distance, measured in lengths."""
        raise NotImplementedError

    def __call__(self, x: Coordinates, y: Coordinates) -> Float[Array, "..."]:
        """The covariance of two points.

        >>> round(float(RBF(length=5.0)((0.0, 0.0), (3.0, 4.0))), 4)
        0.6065
        """
        rates = jnp.broadcast_to(1 / jnp.asarray(self.length), (len(x),))
        squared = sum(((x[a] - y[a]) * rates[a]) ** 2 for a in range(len(x)))
        return self.variance * self.correlation(jnp.asarray(squared))

    def matrix(self, x: Float[Array, "d n"], y: Float[Array, "d m"]) -> Float[Array, "n m"]:
        return self(x[:, :, None], y[:, None, :])

    def in_lengths(self, points: Any) -> Any:
        return points / (self.length[:, None] if jnp.ndim(self.length) else self.length)

    def behaves_as(self, kind: type["Kernel"], method: str) -> bool:
        """Whether a method is still that of `kind`, which a subclass may have replaced."""
        return getattr(type(self), method) is getattr(kind, method)

    @property
    def stationary(self) -> bool:
        return self.behaves_as(Kernel, "__call__")

    @property
    def squared_exponential(self) -> bool:
        return self.stationary and self.behaves_as(RBF, "correlation")


class RBF(Kernel):
    """`variance * exp(-r^2 / 2)`, for r in lengths."""

    def correlation(self, squared: Array) -> Array:
        return jnp.exp(-squared / 2)


class Matern12(Kernel):
    """`variance * exp(-r)`, for r in lengths."""

    def correlation(self, squared: Array) -> Array:
        return jnp.exp(-_root(squared))


class Matern32(Kernel):
    """`variance * (1 + u) exp(-u)`, for u = sqrt(3) r and r in lengths."""

    def correlation(self, squared: Array) -> Array:
        u = math.sqrt(3) * _root(squared)
        return (1 + u) * jnp.exp(-u)


class Matern52(Kernel):
    """`variance * (1 + u + u^2 / 3) exp(-u)`, for u = sqrt(5) r and r in lengths."""

    def correlation(self, squared: Array) -> Array:
        u = math.sqrt(5) * _root(squared)
        return (1 + u + u * u / 3) * jnp.exp(-u)


def _root(squared: Array) -> Array:
    # The floor is below rounding, and keeps the gradient finite on the diagonal.
    return jnp.sqrt(jnp.maximum(squared, jnp.finfo(squared.dtype).tiny))


KERNELS = {"rbf": RBF, "matern12": Matern12, "matern32": Matern32, "matern52": Matern52}
