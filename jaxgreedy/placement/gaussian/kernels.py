"""Covariance functions, and their sums and products.

References:
    C. E. Rasmussen and C. K. I. Williams. Gaussian Processes for Machine Learning, 2006,
    sections 4.2.1 and 4.2.4.
"""

from __future__ import annotations

import math
import operator
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from functools import reduce
from numbers import Real
from typing import Any, ClassVar, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ...runtime.pytree import Pytree

# One array for each axis. The arrays broadcast against each other.
Coordinates: TypeAlias = Sequence[Any] | Float[Array, "d ..."]
# A number, or a sequence or array of them, which JAX may be tracing.
Parameter: TypeAlias = Any
Columns = TypeVar("Columns", np.ndarray, Array)


class Pairwise(Pytree):
    """A covariance that can be computed from two sites alone. A site is a column of `features`."""

    @abstractmethod
    def matrix(self, x: Float[Array, "d n"], y: Float[Array, "d m"]) -> Float[Array, "n m"]:
        """Return the covariance of each column of x with each column of y."""

    @abstractmethod
    def in_lengths(self, points: Columns) -> Columns:
        """Return positions scaled so that the nearer two sites are, the more they covary."""

    def diagonal(self, x: Float[Array, "d n"]) -> Float[Array, " n"]:
        """Return the variance at each column of x."""
        return jax.vmap(lambda one: self.matrix(one[:, None], one[:, None])[0, 0], 1)(x)

    @property
    def features(self) -> int:
        """The length of a site's column, for estimates of memory."""
        return 3

    @property
    def stationary(self) -> bool:
        """Whether the covariance of two sites depends only on the step between them."""
        return False


class Kernel(Pairwise):
    """The base of all kernels: `variance * correlation(r^2)`, for a distance r in lengths.

    A subclass supplies `correlation`, or `__call__` if it is not stationary, and may add fields.
    Kernels are frozen pytrees. They add and multiply, with each other and by positive numbers.

    Attributes:
        length: the length scale, or one for each axis. On the Earth it is in km.
        variance: the field's variance at any one site.

    >>> class Cauchy(Kernel):
    ...     def correlation(self, squared):
    ...         return 1 / (1 + squared)
    >>> kernel = Cauchy(length=5) + 2 * RBF(length=200)
    >>> kernel
    Cauchy(length=5, variance=1.0) + 2 * RBF(length=200, variance=1.0)
    >>> round(float(kernel((0.0, 0.0), (3.0, 4.0))), 3)
    2.499
    """

    length: Parameter = 1.0
    variance: Parameter = 1.0

    __array_ufunc__ = None  # NumPy's numbers then leave a product to `__rmul__`.

    def correlation(self, squared: Float[Array, "..."]) -> Float[Array, "..."]:
        """Return the correlation at a squared distance, measured in lengths."""
        raise NotImplementedError

    def __call__(self, x: Coordinates, y: Coordinates) -> Float[Array, "..."]:
        """Return the covariance of two points, each given as one coordinate or array an axis."""
        rates = jnp.broadcast_to(1 / jnp.asarray(self.length), (len(x),))
        squared = sum(((x[a] - y[a]) * rates[a]) ** 2 for a in range(len(x)))
        return self.variance * self.correlation(jnp.asarray(squared))

    def __add__(self, other: Kernel) -> Kernel:
        if not isinstance(other, Kernel):
            return NotImplemented
        return Sum((*_operands(self, Sum), *_operands(other, Sum)))

    def __mul__(self, other: Kernel | float | Array) -> Kernel:
        if not isinstance(other, Kernel):
            return self.__rmul__(other)
        return Product((*_operands(self, Product), *_operands(other, Product)))

    def __rmul__(self, factor: float | Array) -> Kernel:
        if not isinstance(factor, Real | np.ndarray | jax.Array):
            return NotImplemented
        return Scaled((self,), factor)

    def matrix(self, x: Float[Array, "d n"], y: Float[Array, "d m"]) -> Float[Array, "n m"]:
        return self(x[:, :, None], y[:, None, :])

    def in_lengths(self, points: Columns) -> Columns:
        return points / (self.length[:, None] if jnp.ndim(self.length) else self.length)

    @property
    def stationary(self) -> bool:
        return type(self).__call__ is Kernel.__call__

    @property
    def squared_exponential(self) -> bool:
        """Whether this is `RBF`, or a subclass that keeps its formula."""
        return self.stationary and type(self).correlation is RBF.correlation

    def lipschitz(self) -> float:
        """Return a stationary kernel's steepest slope in the distance, or a bound on it."""
        distances = np.geomspace(1e-9, 100, 100_001)  # In lengths.
        slopes = jax.vmap(jax.grad(lambda r: self.correlation(r * r)))(distances)
        return float(np.abs(slopes).max() * self.variance / np.min(self.length))

    def describe(self) -> dict[str, object]:
        """Return the name of the kernel's class and its fields, as a plan's JSON records them."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {"kernel": type(self).__name__, **values}


class RBF(Kernel):
    """The squared exponential kernel, `variance * exp(-r^2 / 2)`, for a distance r in lengths.

    Its fields are infinitely smooth. On a full planar grid it allows the `kronecker` solver.

    Attributes:
        length: the length scale, or one for each axis. On the Earth it is in km.
        variance: the field's variance at any one site.

    >>> round(float(RBF(length=5.0)((0.0, 0.0), (3.0, 4.0))), 4)
    0.6065
    """

    def correlation(self, squared: Array) -> Array:
        return jnp.exp(-squared / 2)


class Matern12(Kernel):
    """The exponential kernel, `variance * exp(-r)`, for a distance r in lengths.

    Its fields are continuous but rough, as rainfall and soils often are.

    Attributes:
        length: the length scale, or one for each axis. On the Earth it is in km.
        variance: the field's variance at any one site.

    >>> round(float(Matern12(length=5.0)((0.0, 0.0), (3.0, 4.0))), 4)
    0.3679
    """

    def correlation(self, squared: Array) -> Array:
        return jnp.exp(-safe_sqrt(squared))


class Matern32(Kernel):
    """The Matern 3/2 kernel, `variance * (1 + u) exp(-u)`, for u = sqrt(3) r and r in lengths.

    Its fields can be differentiated once.

    Attributes:
        length: the length scale, or one for each axis. On the Earth it is in km.
        variance: the field's variance at any one site.

    >>> round(float(Matern32(length=5.0)((0.0, 0.0), (3.0, 4.0))), 4)
    0.4834
    """

    def correlation(self, squared: Array) -> Array:
        u = math.sqrt(3) * safe_sqrt(squared)
        return (1 + u) * jnp.exp(-u)


class Matern52(Kernel):
    """The Matern 5/2 kernel, `variance * (1 + u + u^2 / 3) exp(-u)`, for u = sqrt(5) r.

    The distance r is in lengths. Its fields can be differentiated twice.

    Attributes:
        length: the length scale, or one for each axis. On the Earth it is in km.
        variance: the field's variance at any one site.

    >>> round(float(Matern52(length=5.0)((0.0, 0.0), (3.0, 4.0))), 4)
    0.524
    """

    def correlation(self, squared: Array) -> Array:
        u = math.sqrt(5) * safe_sqrt(squared)
        return (1 + u + u * u / 3) * jnp.exp(-u)


KERNELS = {"rbf": RBF, "matern12": Matern12, "matern32": Matern32, "matern52": Matern52}


def safe_sqrt(squared: Array) -> Array:
    """Return a square root whose gradient is finite at 0, by a floor that is below rounding."""
    return jnp.sqrt(jnp.maximum(squared, jnp.finfo(squared.dtype).tiny))


class Composite(Kernel):
    """A kernel that `+` or `*` has made of others.

    Attributes:
        parts: the terms or the factors, as they were written.
        variance: the variance of the whole. Only the parts have a `length`.
    """

    # As class variables, these two are no longer fields of the dataclass.
    length: ClassVar[Parameter]  # type: ignore[misc]
    variance: ClassVar[Parameter]  # type: ignore[misc]
    parts: tuple[Kernel, ...] = ()

    @abstractmethod
    def combine(self, values: Iterable[Parameter]) -> Parameter:
        """Return the covariance of the whole, from that of each part."""

    def __call__(self, x: Coordinates, y: Coordinates) -> Float[Array, "..."]:
        return self.combine(part(x, y) for part in self.parts)

    @property  # type: ignore[no-redef]
    def variance(self) -> Parameter:
        return self.combine(part.variance for part in self.parts)

    @property  # type: ignore[no-redef]
    def length(self) -> Parameter:
        raise AttributeError(f"{self} has no one length: each of its `parts` has its own")

    def in_lengths(self, points: Columns) -> Columns:
        """Scale each axis by the root sum of squares of the parts' rates, so the shortest leads."""
        ones = np.ones((len(points), 1), points.dtype)
        return points * sum(part.in_lengths(ones) ** 2 for part in self.parts) ** 0.5

    @property
    def stationary(self) -> bool:
        return all(part.stationary for part in self.parts)

    def describe(self) -> dict[str, object]:
        parts = [part.describe() for part in self.parts]
        return super().describe() | {"parts": parts, "variance": self.variance}


class Sum(Composite):
    """The kernel of a sum of independent fields, written `a + b`."""

    def combine(self, values: Iterable[Parameter]) -> Parameter:
        return reduce(operator.add, values)

    def lipschitz(self) -> float:
        return sum(part.lipschitz() for part in self.parts)

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.parts))


class Product(Composite):
    """The product of kernels, written `a * b`. Sites covary only as far as they do under each."""

    def combine(self, values: Iterable[Parameter]) -> Parameter:
        return reduce(operator.mul, values)

    def lipschitz(self) -> float:
        """Bound the slope by the product rule, since no factor exceeds its variance."""
        return self.variance * sum(part.lipschitz() / part.variance for part in self.parts)

    def __repr__(self) -> str:
        return " * ".join(map(_as_factor, self.parts))


class Scaled(Composite):
    """One kernel times a positive number, written `factor * a`."""

    factor: Parameter = 1.0

    def combine(self, values: Iterable[Parameter]) -> Parameter:
        (value,) = values
        return self.factor * value

    def lipschitz(self) -> float:
        return self.factor * self.parts[0].lipschitz()

    def __repr__(self) -> str:
        return f"{self.factor} * {_as_factor(self.parts[0])}"


def basic_kernels(kernel: Kernel) -> list[Kernel]:
    """List the kernels that a composite is made of, as they are written, or else the kernel."""
    if not isinstance(kernel, Composite):
        return [kernel]
    return [one for part in kernel.parts for one in basic_kernels(part)]


def with_basic_kernels(kernel: Kernel, replacements: Iterable[Kernel]) -> Kernel:
    """Return a kernel of the same form, with others in the place of its `basic_kernels`."""
    remaining = iter(replacements)
    if not isinstance(kernel, Composite):
        return next(remaining)
    parts = tuple(with_basic_kernels(part, remaining) for part in kernel.parts)
    return replace(kernel, parts=parts)


def _operands(kernel: Kernel, kind: type[Composite]) -> tuple[Kernel, ...]:
    return kernel.parts if isinstance(kernel, kind) else (kernel,)


def _as_factor(kernel: Kernel) -> str:
    return f"({kernel})" if isinstance(kernel, Sum) else repr(kernel)
