"""Greedy mutual information as a pure function, for the user's own `jit` and `vmap`."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from .covariance import dense
from .covariance.elimination import Shifted
from .criteria.information import MutualInformation
from .search.network import Search
from .search.rules import Rules
from .search.whole import Task, search_greedily


def greedy(
    matrix: Float[Array, "n n"], allowed: Bool[Array, " n"], k: int
) -> tuple[Array, Array, Array, Array]:
    """Run Algorithm 1 of Krause et al. (2008) on one covariance matrix.

    It is pure, for `jit` and `vmap`, and needs 64-bit mode. It checks nothing: a matrix that is not
    positive definite gives NaN.

    Args:
        matrix: the covariance S of the readings, noise included.
        allowed: true for the sites that may take a sensor.
        k: the number of sensors, which is static.

    Returns:
        The picks; their gains; bounds on the MI of any 1, 2 and so on up to k sensors; and
        S[y,y] P[y,y] at each site, where P is the inverse, which shows how ill-conditioned S is.

    Example:
        >>> import jax
        >>> import numpy as np
        >>> matrix = np.array([[1.0, 0.6, 0.0], [0.6, 1.0, 0.6], [0.0, 0.6, 1.0]])
        >>> with jax.enable_x64(True):
        ...     jax.jit(greedy, static_argnums=2)(matrix, np.ones(3, bool), 1)[0].tolist()
        [1]
    """
    inverse = dense.gram(dense.inverse_factor(matrix, jnp.zeros(1)))
    s, p = (Shifted(dense.Stored(m), m.diagonal()) for m in (jnp.asarray(matrix), inverse))
    criterion = MutualInformation(matrix=s, precision=p, ceiling=p.diagonal)
    task = Task(Search(criterion, Rules(jnp.asarray(allowed))), jnp.zeros(0, int), k)
    found = search_greedily(task, k, slots=k + 1, certify=True)
    cells, gains, bounds = (jnp.asarray(x)[:k] for x in (found.cells, found.gains, found.bounds))
    return cells, gains, bounds, s.diagonal * p.diagonal
