"""What sensors at any positions tell of a field: pure functions, which can be differentiated.

`objective` offers them to users, and refinement follows their gradient. S is the covariance of the
readings at the positions A, noise included.
"""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from .conditioning import observe
from .kernels import Pairwise


def joint_entropy(
    kernel: Pairwise, sensors: Float[Array, "d k"], noise: Float[Array, " k"]
) -> Float[Array, ""]:
    """Return 1/2 logdet(2 pi e S)."""
    pivots = observe(kernel.matrix(sensors, sensors) + jnp.diag(noise)).pivots
    return jnp.log(2 * math.pi * math.e * pivots).sum() / 2


def variance_removed(
    kernel: Pairwise,
    sensors: Float[Array, "d k"],
    noise: Float[Array, " k"],
    targets: Float[Array, "d m"],
    weights: Float[Array, " m"],
    present: Bool[Array, " k"] | None = None,
) -> Float[Array, ""]:
    """Return trace(S^-1 K[A,Q] W K[Q,A]), for the targets Q with weights W.

    Sensors that are not `present` count for nothing.
    """
    cross = kernel.matrix(sensors, targets) * jnp.sqrt(weights)[None]
    return _total_explained(kernel.matrix(sensors, sensors) + jnp.diag(noise), cross, present)


@jax.custom_jvp
def _total_explained(
    covariance: Float[Array, "k k"], cross: Float[Array, "k m"], present: Bool[Array, " k"] | None
) -> Float[Array, ""]:
    """Return trace(C' S^-1 C)."""
    return observe(covariance, present).explained_variance(cross).sum()


@_total_explained.defjvp
def _total_explained_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    """With the kriging weights B = S^-1 C, the differential is 2 <B, dC> - <B B', dS>.

    That takes half the time of differentiating the Cholesky factorisation.
    """
    (covariance, cross, present), (covariance_change, cross_change, _) = primals, tangents
    whitening = observe(covariance, present).whitening()
    innovations = whitening @ cross
    # XLA's quick product on a CPU takes no transposed left side, so that is written out.
    kriging = jax.lax.optimization_barrier(whitening.T) @ innovations
    change = 2 * jnp.vdot(kriging, cross_change) - jnp.vdot(kriging @ kriging.T, covariance_change)
    return jnp.vdot(innovations, innovations), change
