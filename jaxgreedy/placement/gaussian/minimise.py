"""The one minimiser, of likelihoods and of variance: optax's L-BFGS, within bounds, under Python.

optax's own line search would trace the loss into its loop, for every shape of record. The one here
calls a loss that is compiled apart, so that the steps compile once for the whole package.

References:
    J. Nocedal and S. J. Wright. Numerical Optimization, 2006, sections 3.1 and 7.2.
"""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import jax
import numpy as np

from ...progress import progress
from ...runtime.compiled import jit, rounded

if TYPE_CHECKING:
    import optax

# The constants of the Wolfe conditions, at the values that Nocedal and Wright give.
_SUFFICIENT_DECREASE, _CURVATURE = 1e-4, 0.9
_MOST_TRIALS = 20  # In one line search, as in L-BFGS-B.

ValueAndGradient = Callable[[np.ndarray], tuple[float, np.ndarray]]


class Point(NamedTuple):
    """Parameters, the loss there, and its gradient, which is 0 where a bound blocks the descent."""

    parameters: np.ndarray
    value: float
    gradient: np.ndarray


def minimise(
    loss: ValueAndGradient,
    start: np.ndarray,
    bounds: tuple[np.ndarray, np.ndarray],
    *,
    steps: int,
    gradient_tolerance: float,
    value_tolerance: float,
    label: str = "fitting",
) -> tuple[Point, int]:
    """Find a local minimum by projected L-BFGS.

    Args:
        loss: gives its value and its gradient. Where it is not defined it may give NaN.
        start: the parameters to begin with.
        bounds: the least and the greatest value of each parameter. Equal bounds fix one.
        steps: the most steps to take.
        gradient_tolerance: stop once no entry of the gradient is larger.
        value_tolerance: stop once a step lowers the loss by no more.
        label: the words beside the progress bar.

    Returns:
        The best point, and the number of steps that were taken.
    """
    lower, upper = bounds

    def unblocked(parameters: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return ~np.where(gradient > 0, parameters <= lower, parameters >= upper)

    def evaluate(parameters: np.ndarray) -> Point:
        parameters = parameters.clip(lower, upper)
        value, gradient = loss(parameters)
        value = float(value) if np.isfinite(gradient).all() else np.nan
        return Point(parameters, value, gradient * unblocked(parameters, gradient))

    here, memory, taken = evaluate(start), None, 0
    with progress(label, None) as report:
        while taken < steps and abs(here.gradient).max() > gradient_tolerance:
            fresh = memory is None
            direction, memory = _descent_direction(here, memory)
            direction *= unblocked(here.parameters, -direction) & (here.gradient != 0)
            there = _line_search(evaluate, here, direction, value_tolerance)
            if there is None:
                if fresh:
                    break
                memory = None  # What it holds of the curvature misleads, so try steepest descent.
                continue
            decrease, here, taken = here.value - there.value, there, taken + 1
            report(0)
            if decrease <= value_tolerance:
                break
    return here, taken


def _line_search(
    evaluate: Callable[[np.ndarray], Point], here: Point, direction: np.ndarray, negligible: float
) -> Point | None:
    """Return a lower point, which meets the Wolfe conditions if any can be found, or else None."""
    step, too_short, too_long, best = 1.0, 0.0, np.inf, None
    for trial in range(_MOST_TRIALS):
        promised = -step * (here.gradient @ direction)
        if promised <= (negligible if trial else 0):
            break
        there = evaluate(here.parameters + step * direction)
        move = there.parameters - here.parameters
        slope = here.gradient @ move
        if not there.value < here.value + _SUFFICIENT_DECREASE * min(slope, 0):
            too_long = step
        elif there.gradient @ move < _CURVATURE * slope:
            too_short, best = step, there
        else:
            return there
        if too_short:
            step = 4 * step if too_long == np.inf else (too_short + too_long) / 2
        else:  # Go back to the minimum of the parabola that fits, within limits. NaN goes furthest.
            excess = there.value - here.value + promised
            step *= np.clip(promised / (2 * excess), 0.1, 0.5) if excess > 0 else 0.1
    return best


def _descent_direction(
    point: Point, memory: "optax.OptState | None"
) -> tuple[np.ndarray, "optax.OptState"]:
    """Return the quasi-Newton step, and the memory of steps with this point added."""
    n = len(point.parameters)
    padding = 0, rounded(n, 8) - n
    parameters, gradient = np.pad(point.parameters, padding), np.pad(point.gradient, padding)
    init, update = _lbfgs()
    with jax.numpy_dtype_promotion("standard"):  # optax mixes integers of two widths.
        memory = init(parameters) if memory is None else memory
        scaled, memory = update(gradient, memory, parameters)
    return -jax.device_get(scaled)[:n], memory


@cache
def _lbfgs() -> tuple[Callable, Callable]:
    import optax  # A command that learns nothing need not wait for it.

    transformation = optax.scale_by_lbfgs()
    return jit(transformation.init), jit(transformation.update)
