"""The lengths, variances and noise under which a record is likeliest.

The parameters are logarithms of multiples of the record's own scales. Each basic kernel has its
lengths and then its variance, and the last parameter is the noise, as a fraction of the variance.
"""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg  # noqa: F401  # It loads the BLAS that JAX calls, so that it can be limited.
from jaxtyping import Array, Float

from ...runtime import backend, loops
from ...runtime.compiled import jit
from ...runtime.threads import single_threaded_blas
from .blocks import pack_records, split_record
from .kernels import Composite, Kernel, Product, Sum, basic_kernels, with_basic_kernels
from .likelihood import Record, record_loss
from .minimise import minimise

LEAST_NOISE = 1e-8  # Of the variance. It keeps the covariance of a smooth field factorisable.
LOG_BOUND = 25  # On every parameter. It is past any real scale, and far from overflow.
# The loss is the deviance per reading. These are as tight as its rounding usually allows.
GRADIENT_TOLERANCE, VALUE_TOLERANCE = 1e-6, 1e-13
CONVERGED_GRADIENT = 100 * GRADIENT_TOLERANCE  # A fit that rounding stops may be left with this.
SETTLED_DEVIANCE = 1.0  # The rise in deviance at one standard error from a maximum likelihood.
# The search starts with a fifth of the record's variance as noise, and with the best of a few
# lengths, from a fraction of the sites' spacing up to their extent.
START_VARIANCE, START_NOISE, START_SPACINGS, START_LENGTHS = 0.8, 0.25, 0.3, 5

_QUICK_WORK = 3e7  # Below it, a needless gradient costs less than compiling the loss without one.


class Hyperparameters(NamedTuple):
    """A fitted kernel and noise variance, and why the fit did not converge, or None if it did."""

    kernel: Kernel
    noise: float
    failure: str | None


def fit_hyperparameters(
    kernel: Kernel,
    points: np.ndarray,
    anomalies: np.ndarray,
    steps: int = 100,
    known: tuple[np.ndarray, np.ndarray] | None = None,
) -> Hyperparameters:
    """Maximise the marginal likelihood of a record by L-BFGS.

    Args:
        kernel: gives the form of the kernel and the number of lengths. Of their values, only the
            order of the terms' lengths matters.
        points: a column for each site.
        anomalies: (time, site), with NaN for gaps.
        steps: the most steps to take.
        known: a factor F and a diagonal D, if the readings have the covariance F'F + D besides.
    """
    scale = np.nanmean(anomalies**2)
    unit_kernel = _in_units_of(kernel, np.ptp(points, axis=1))
    axis_units = max((one.length for one in basic_kernels(unit_kernel)), key=len)
    blocks = split_record(points / axis_units[:, None], anomalies / np.sqrt(scale))
    readings = sum(int(np.count_nonzero(~np.isnan(block.anomalies))) for block in blocks)
    has_gaps = readings < sum(block.anomalies.size for block in blocks)
    quick = sum(block.work for block in blocks) < _QUICK_WORK

    # Patterns of gaps are many small steps, and BLAS's threads only hinder matrices of this size.
    with backend.using_cpu(has_gaps), single_threaded_blas():
        records = pack_records([block.anomalies for block in blocks])
        arguments = []
        for block, record in zip(blocks, records, strict=True):
            sites = np.resize(block.sites, len(record.present))
            besides = None
            if known is not None:
                factor, diagonal = known[0][:, sites], known[1][sites]
                besides = (factor.T @ factor + np.diag(diagonal)) / scale
            arguments.append((*jax.device_put((unit_kernel, points[:, sites], besides)), record))

        def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            results = [_value_and_gradient(parameters, *block) for block in arguments]
            values, gradients = zip(*jax.device_get(results), strict=True)
            return 2 * sum(values) / readings, 2 * np.sum(gradients, axis=0) / readings

        def loss_alone(parameters: np.ndarray) -> float:
            if quick:
                value = loss(parameters)[0]
            else:
                values = jax.device_get([_value(parameters, *block) for block in arguments])
                value = 2 * sum(values) / readings
            return np.nan_to_num(value, nan=np.inf)

        free = _free_parameters(unit_kernel)
        best, taken = minimise(
            loss,
            min(_starts(kernel, points), key=loss_alone),
            (-LOG_BOUND * free, LOG_BOUND * free),
            steps=steps,
            gradient_tolerance=GRADIENT_TOLERANCE,
            value_tolerance=VALUE_TOLERANCE,
        )
        failure = None
        if not abs(best.gradient).max() < CONVERGED_GRADIENT:
            failure = f"the likelihood was still rising after {taken} steps"
        elif any(
            (loss_alone(best.parameters + change) - best.value) * readings < SETTLED_DEVIANCE
            for change in _halved_and_doubled_lengths(unit_kernel)
        ):
            failure = "the readings do not settle the length; half or twice it fits as well"
    fitted, noise = _unpack(unit_kernel, np.exp(best.parameters))
    return Hyperparameters(_scale_variance(fitted, scale), float(noise * scale), failure)


def _block_loss(
    parameters: Float[Array, " p"],
    unit_kernel: Kernel,
    points: Float[Array, "d n"],
    besides: Float[Array, "n n"] | None,
    record: Record,
) -> Float[Array, ""]:
    kernel, noise = _unpack(unit_kernel, jnp.exp(parameters))
    covariance = kernel.matrix(points, points) + noise * jnp.eye(points.shape[1])
    return record_loss(covariance if besides is None else covariance + besides, record)


_value = jit(_block_loss, compiler_options=loops.SERIAL)
_value_and_gradient = jit(jax.value_and_grad(_block_loss), compiler_options=loops.SERIAL)


def _unpack(unit_kernel: Kernel, multiples: Array | np.ndarray) -> tuple[Kernel, Array]:
    """Return the kernel and the noise variance that the parameters' exponentials stand for."""
    scaled, start = [], 0
    for one in basic_kernels(unit_kernel):
        end = start + len(one.length)
        length, variance = one.length * multiples[start:end], one.variance * multiples[end]
        scaled.append(replace(one, length=length, variance=variance))
        start = end + 1
    kernel = with_basic_kernels(unit_kernel, scaled)
    return kernel, kernel.variance * (multiples[-1] + LEAST_NOISE)


def _parameters(
    kernel: Kernel, lengths: np.ndarray, variances: np.ndarray, noise: float
) -> np.ndarray:
    """Lay out one value for the lengths of each basic kernel, one for its variance, and noise."""
    values = []
    for one, length, variance in zip(basic_kernels(kernel), lengths, variances, strict=True):
        values += [length] * np.size(one.length) + [variance]
    return np.array([*values, noise], float)


def _in_units_of(kernel: Kernel, extents: np.ndarray) -> Kernel:
    """Return a kernel of the same form, with the sites' extent for lengths and a variance of 1."""
    by_axis, overall = np.where(extents > 0, extents, 1.0), np.array([np.linalg.norm(extents)])
    units = [
        replace(one, length=by_axis if np.size(one.length) > 1 else overall, variance=1.0)
        for one in basic_kernels(kernel)
    ]
    kernel = with_basic_kernels(kernel, units)
    return _scale_variance(kernel, 1 / kernel.variance)


def _scale_variance(kernel: Kernel, factor: float) -> Kernel:
    """Multiply a kernel by a number through its own variances, so that it keeps its form."""
    if not isinstance(kernel, Composite):
        return replace(kernel, variance=kernel.variance * factor)
    count = len(kernel.parts) if isinstance(kernel, Sum) else 1
    scaled = [_scale_variance(part, factor) for part in kernel.parts[:count]]
    return replace(kernel, parts=(*scaled, *kernel.parts[count:]))


def _free_variances(kernel: Kernel) -> np.ndarray:
    """Say of each basic kernel whether its variance is learnt. A product's factors share one."""
    if not isinstance(kernel, Composite):
        return np.array([True])
    parts = [_free_variances(part) for part in kernel.parts]
    if isinstance(kernel, Product):
        for later in parts[1:]:
            later[0] = False
    return np.concatenate(parts)


def _free_parameters(kernel: Kernel) -> np.ndarray:
    """Return 1 for each parameter that is learnt, and 0 for each that is fixed."""
    free = _free_variances(kernel)
    return _parameters(kernel, np.ones(len(free)), free, 1)


def _starts(kernel: Kernel, points: np.ndarray) -> list[np.ndarray]:
    """List starts at which the terms' lengths differ, and are in the order of those given."""
    given = [np.mean(one.length) for one in basic_kernels(kernel)]
    ranks = np.argsort(np.argsort(given, kind="stable"))
    axes, n = points.shape
    shortest = START_SPACINGS / n ** (1 / min(axes, 2))
    levels = np.log(np.geomspace(shortest, 1, max(START_LENGTHS, len(given) + 1)))
    variances = np.log(START_VARIANCE) * _free_variances(kernel)
    return [
        _parameters(kernel, np.array(lengths)[ranks], variances, np.log(START_NOISE))
        for lengths in combinations(levels, len(given))
    ]


def _halved_and_doubled_lengths(kernel: Kernel) -> list[np.ndarray]:
    """List the changes of the parameters that halve or double the lengths of one basic kernel."""
    count = len(basic_kernels(kernel))
    return [
        _parameters(kernel, np.log(factor) * which, np.zeros(count), 0)
        for which in np.eye(count)
        for factor in (0.5, 2)
    ]
