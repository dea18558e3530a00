"""Learning a kernel from readings, by marginal likelihood."""

import warnings
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax
from jaxtyping import Array, Bool, Float

from ... import runtime
from ...errors import InputError, one_of, whole
from ...progress import progress
from .kernels import KERNELS, RBF, Kernel
from .model import GaussianProcess
from .readings import as_readings, site_means

_BLOCK = 256
_WORK = 6e8  # the sum of the blocks' sizes cubed
_LEAST_NOISE = 1e-8  # of the variance
_TOLERANCE = 1e-6  # on the gradient of the loss a reading


class Blocks(NamedTuple):
    """Sets of sites, each with the times that share one pattern of gaps there."""

    points: Float[Array, "b d m"]
    seen: Bool[Array, "b m"]
    data: Float[Array, "b m t"]  # data @ data.T sums the snapshots' outer squares
    times: Float[Array, " b"]


@runtime.precise
def fit(
    sites: Any, readings: Any, kernel: Any = RBF, *, per_axis: bool = False, steps: int = 100
) -> GaussianProcess:
    """The Gaussian process under which `readings` are likeliest, found by L-BFGS.

    Many snapshots are taken as departures from each site's own mean, and one from its mean over
    the sites. A few hundred sites get the exact likelihood; more get the sum over blocks of sites
    at every scale. If the fit does not converge it warns, and `converged` is false.

    Args:
        sites: as for `GaussianProcess`, or None if the readings carry coordinates.
        readings: (time, site) or one snapshot, with NaN for gaps.
        kernel: a kernel's class or name. An instance with several lengths implies `per_axis`.
        per_axis: learn one length for each axis.
        steps: the most L-BFGS steps to take.
    """
    if isinstance(kernel, Kernel):
        kernel, per_axis = type(kernel), per_axis or np.size(kernel.length) > 1
    if not (isinstance(kernel, type) and issubclass(kernel, Kernel)):
        kernel = KERNELS[one_of("kernel", kernel, KERNELS)]
    values, sites = as_readings(readings, sites)
    lengths = len(sites.axis_names) if per_axis else 1
    GaussianProcess(sites, kernel(np.ones(lengths)), 1.0)  # checks the axes before the work

    mean, anomalies = _centred(values)
    used = np.flatnonzero(~np.isnan(anomalies).all(axis=0))
    points = sites.positions(used)
    if len(used) < 3 or not np.ptp(points, axis=1).any() or not np.nanmax(abs(anomalies)):
        raise InputError("a fit needs readings that vary, at three different sites or more")
    scale = np.sqrt(np.nanmean(anomalies**2))
    extent = np.ptp(points, axis=1)
    unit = np.where(extent > 0, extent, 1) if per_axis else np.array([np.linalg.norm(extent)])
    points = (points - points.mean(axis=1, keepdims=True)) / unit[:, None]

    blocks = _blocks(points, anomalies[:, used] / scale)
    found, problem = _minimise(kernel, blocks, lengths, len(used), whole("steps", steps, 1))
    best, noise = jax.device_get(_unpack(kernel, found))
    fitted = kernel(best.length * unit, best.variance * scale**2)
    model = GaussianProcess(sites, fitted, noise * scale**2, mean)
    model.converged = problem is None
    if problem:
        warnings.warn(f"the fit did not converge: {problem}", RuntimeWarning, stacklevel=3)
    return model


def _centred(values: np.ndarray) -> tuple[Any, np.ndarray]:
    mean, counts = site_means(values), (~np.isnan(values)).sum(axis=0)
    if np.median(counts[counts > 0]) < 2:
        return mean, values - mean
    # Taking a site's own mean away takes 1 / count of its variance too.
    restore = np.where(counts > 1, np.sqrt(counts / np.maximum(counts - 1, 1)), np.nan)
    return mean, (values - mean) * restore


def _blocks(points: np.ndarray, anomalies: np.ndarray) -> Blocks:
    random, n = np.random.default_rng(0), points.shape[1]
    patterns = len(np.unique(np.packbits(np.isnan(anomalies), axis=1), axis=0)) if n < 1000 else n
    if n <= _BLOCK or patterns * n**3 <= _WORK:
        groups = [np.arange(n)]
    else:
        # Near neighbours tell the noise and short lengths, and thinned ones the long lengths.
        count = min(int(_WORK / _BLOCK**3), 4 * n // _BLOCK)
        groups = []
        for size in np.geomspace(_BLOCK, n * n / _BLOCK, count).clip(max=n).astype(int):
            pool = random.permutation(n)[:size]
            distance = ((points[:, pool] - points[:, pool[:1]]) ** 2).sum(axis=0)
            groups.append(pool[np.argpartition(distance, _BLOCK - 1)[:_BLOCK]])

    m, found = len(groups[0]), []
    most = max(1, int(_WORK / m**3 / len(groups)))
    for group in groups:
        values = anomalies[:, group]
        kinds, kind, counts = np.unique(
            ~np.isnan(values), axis=0, return_inverse=True, return_counts=True
        )
        for number in np.argsort(-counts * kinds.sum(axis=1), kind="stable")[:most]:
            rows = np.nan_to_num(values[kind.ravel() == number])
            found.append(
                (points[:, group], kinds[number], np.transpose(np.linalg.qr(rows, "r")), len(rows))
            )
    width = max(data.shape[1] for _, _, data, _ in found)
    padded = [
        (p, s, np.pad(d, ((0, 0), (0, width - d.shape[1]))), float(t)) for p, s, d, t in found
    ]
    return Blocks(*(jax.device_put(np.stack(part)) for part in zip(*padded, strict=True)))


def _unpack(kind: type[Kernel], logs: Array) -> tuple[Kernel, Array]:
    variance, share = jnp.exp(logs[-2]), jnp.exp(logs[-1])
    return kind(jnp.exp(logs[:-2]), variance), variance * (share + _LEAST_NOISE)


@jax.jit(static_argnames="kind")
def _loss(kind: type[Kernel], blocks: Blocks, logs: Array) -> Float[Array, ""]:
    """Twice the negative log likelihood a reading, less a constant."""
    kernel, noise = _unpack(kind, logs)

    def one(block: Blocks) -> Array:
        points, seen, data, times = block
        matrix = jnp.where(seen[:, None] & seen[None], kernel.matrix(points, points), 0)
        matrix = matrix + jnp.diag(jnp.where(seen, noise, 1))
        fixed = lax.stop_gradient(matrix)
        factor = jnp.linalg.cholesky(fixed)
        inverse = jax.scipy.linalg.cho_solve((factor, True), jnp.eye(len(seen)))
        solved = inverse @ data
        loss = 2 * times * jnp.log(factor.diagonal()).sum() + jnp.vdot(data, solved)
        # The slope in the matrix has a closed form, at a third of the cost of differentiating
        # through the factorisation. This term is zero, and carries it.
        return loss + jnp.vdot(times * inverse - solved @ solved.T, matrix - fixed)

    return lax.map(one, blocks).sum() / (blocks.times @ blocks.seen.astype(float)).sum()


def _minimise(
    kind: type[Kernel], blocks: Blocks, lengths: int, n: int, steps: int
) -> tuple[Array, str | None]:
    """The best logarithms of the parameters, and why they are not to be trusted, if so."""
    shortest = 0.3 / n ** (1 / min(blocks.points.shape[1], 2))
    tries = [np.log([*[length] * lengths, 0.8, 0.25]) for length in np.geomspace(shortest, 1, 6)]
    logs = jnp.asarray(min(tries, key=lambda logs: float(_loss(kind, blocks, logs))))
    state = jax.tree.map(lambda x: jnp.asarray(x, x.dtype), optax.lbfgs().init(logs))
    with progress("fitting", None) as report:
        for step in range(steps):
            moved, state, slope = _step(kind, blocks, logs, state)
            report(step)
            if not np.isfinite(moved).all() or np.array_equal(moved, logs):
                break
            logs = moved
            if slope < _TOLERANCE:
                break
    if not slope < 100 * _TOLERANCE:
        return logs, f"the likelihood was still rising after {step + 1} steps"
    flat = [np.asarray(logs) + np.log([*[factor] * lengths, 1, 1]) for factor in (1, 0.5, 2)]
    best, *others = (float(_loss(kind, blocks, logs)) for logs in flat)
    readings = np.asarray(blocks.times) @ np.asarray(blocks.seen).sum(axis=1)
    if (min(others) - best) * readings < 1:
        return logs, "the readings do not settle the length; half or twice it fits as well"
    return logs, None


@jax.jit(static_argnames="kind")
def _step(kind: type[Kernel], blocks: Blocks, logs: Array, state: Any) -> tuple[Array, Any, Array]:
    def loss(logs: Array) -> Array:
        return _loss(kind, blocks, logs)

    value, slope = optax.value_and_grad_from_state(loss)(logs, state=state)
    with jax.numpy_dtype_promotion("standard"):  # optax mixes integer widths
        update, state = optax.lbfgs().update(
            slope, state, logs, value=value, grad=slope, value_fn=loss
        )
    return logs + update, state, abs(optax.tree.get(state, "grad")).max()
