"""Gaussian conditioning, written once.

Let some readings A have the covariance S = L L', and let C be their covariance with some targets.
Whitening by the inverse of L turns the readings into independent innovations of variance 1, whose
covariance with the targets is V = L^-1 C. Then, for readings that depart from their means by a,

    the targets' mean moves by         V' L^-1 a
    their covariance falls by          V' V

and the first t rows of V give the same for the first t readings alone. Every function here is pure,
and passes through `jit`, `grad` and `vmap`. A matrix that is not positive definite gives NaN.

References:
    C. E. Rasmussen and C. K. I. Williams. Gaussian Processes for Machine Learning, 2006,
    Algorithm 2.1 and appendix A.2.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float


class Observations(NamedTuple):
    """The factorised covariance of some readings, on which anything else can be conditioned.

    Attributes:
        factor: the lower Cholesky factor L, with the identity's row for a reading that is absent.
        present: true for the readings that were taken. The rest are gaps or padding.
    """

    factor: Float[Array, "k k"]
    present: Bool[Array, " k"]

    @property
    def pivots(self) -> Float[Array, " k"]:
        """The variance of each reading given those before it, and 1 where it is absent."""
        return self.factor.diagonal() ** 2

    def whiten(self, columns: Float[Array, "k m"]) -> Float[Array, "k m"]:
        """Return L^-1 times some columns, whose entries for absent readings are ignored."""
        columns = jnp.where(self.present[:, None], columns, 0)
        return lax.linalg.triangular_solve(self.factor, columns, left_side=True, lower=True)

    def whitening(self) -> Float[Array, "k k"]:
        """Return L^-1 itself, with rows and columns of zeros for absent readings."""
        return self.whiten(jnp.eye(len(self.factor), dtype=self.factor.dtype))

    def solve(self, columns: Float[Array, "k m"]) -> Float[Array, "k m"]:
        """Return S^-1 times some columns. For the columns of C, these are the kriging weights."""
        return lax.linalg.triangular_solve(
            self.factor, self.whiten(columns), left_side=True, lower=True, transpose_a=True
        )

    def explained_variance(self, cross: Float[Array, "k m"]) -> Float[Array, " m"]:
        """Return the fall in each target's variance, given its covariance with the readings."""
        return jnp.ones(len(cross), cross.dtype) @ self.whiten(cross) ** 2

    def explained_covariance(self, cross: Float[Array, "k m"]) -> Float[Array, "m m"]:
        """Return the fall in the targets' covariance, given their covariance with the readings."""
        whitened = self.whiten(cross)
        return whitened.T @ whitened


def observe(
    covariance: Float[Array, "k k"], present: Bool[Array, " k"] | None = None
) -> Observations:
    """Factorise the covariance of some readings, noise included.

    Args:
        covariance: a symmetric matrix S.
        present: which readings to condition on. By default, all.

    Returns:
        The factorisation.

    >>> one = observe(jnp.array([[4.0, 1.0], [1.0, 9.0]]), jnp.array([True, False]))
    >>> one.explained_variance(jnp.array([[2.0], [3.0]])).tolist()
    [1.0]
    """
    k = len(covariance)
    if present is None:
        present = jnp.ones(k, bool)
    else:
        both = present[:, None] & present[None]
        covariance = jnp.where(both, covariance, jnp.eye(k, dtype=covariance.dtype))
    # The transpose is the layout that LAPACK takes, which saves a copy.
    return Observations(lax.linalg.cholesky(covariance.T, symmetrize_input=False), present)
