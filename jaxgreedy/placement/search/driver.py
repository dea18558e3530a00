"""Running the greedy loop and the swaps in chunks, with progress, and checking what comes back."""

import warnings
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from ...errors import InputError
from ...progress import progress
from ...runtime import FUSED
from ..criteria.criterion import Criterion, MutualInformation
from . import greedy
from .rules import Request, Rules
from .swaps import sweep

# Selecting the k largest gains costs more than the rest of a step. Past this many sites it is done
# once a chunk, and the certificate is the least over those prefixes.
_CERTIFY_EVERY_STEP = 2**17
_CHUNK = 50
_MOST_SWEEPS = 2000

_in_place = partial(jax.jit, donate_argnames="search", compiler_options=FUSED)
_start = jax.jit(greedy.start, static_argnames=("existing", "k"))
_advance = _in_place(greedy.advance, static_argnames=("steps", "certified"))
_certify = _in_place(greedy.certify, static_argnames="online")
_sweep = _in_place(sweep)


class Found(NamedTuple):
    sites: np.ndarray  # existing sensors first
    gains: np.ndarray | None  # None after swaps
    bounds: np.ndarray


def search(
    criterion: Criterion,
    rules: Rules,
    request: Request,
    existing: np.ndarray,
    *,
    refine: bool = False,
    exact: bool = True,
) -> list[Found]:
    """The greedy placement and, if asked, its refinement. A budget takes the better of two runs."""
    best = _greedy(criterion, rules, request, existing, exact)
    if request.budget is not None:
        thrifty = _greedy(criterion, replace(rules, per_cost=True), request, existing, exact)
        bounds = jax.device_put(np.minimum(best.bounds, thrifty.bounds))
        best = max(best, thrifty, key=lambda run: np.sum(jax.device_get(run.gains)))
        best = best._replace(bounds=bounds)
    sites, gains, bounds, filled = jax.device_get(
        (best.sites, best.gains, best.bounds, best.filled)
    )
    _check(request, filled - len(existing), gains)
    found = [Found(sites[:filled], gains[:filled], bounds)]
    if refine:
        sites = _refine(criterion, rules, best, np.arange(len(existing), filled))
        found.append(Found(sites[:filled], None, bounds))
    return found


def _greedy(
    criterion: Criterion, rules: Rules, request: Request, existing: np.ndarray, exact: bool
) -> greedy.Search:
    fixed, k = len(existing), request.k
    steps = -(-k // -(-k // _CHUNK)) if k > fixed else min(fixed, _CHUNK)
    certified = len(rules.allowed) <= _CERTIFY_EVERY_STEP
    forced = np.concatenate([existing, np.full(k + 1, -1)])
    rules = jax.device_put(rules)
    state = _start(criterion, rules, fixed, k)
    with progress("placing sensors", fixed + k) as report:
        for _ in range(0, fixed, steps):
            state = _advance(criterion, rules, state, forced, fixed, steps, certified)
            report(int(state.filled))
        online = bool(fixed) and exact and isinstance(criterion, MutualInformation)
        state = _certify(criterion, rules, state, online)
        for target in range(fixed + steps, fixed + k + steps, steps):
            state = _advance(criterion, rules, state, forced, fixed + k, steps, certified)
            state = _certify(criterion, rules, state, False)
            report(int(state.filled))
            if int(state.filled) < target:
                break
    return state


def _refine(
    criterion: Criterion, rules: Rules, state: greedy.Search, slots: np.ndarray
) -> np.ndarray:
    # Stop at any placement seen before, not only the last: approximate gains need not add up to
    # one objective, so their swaps can go round in a circle.
    seen: set[bytes] = set()
    with progress("swapping sensors", None) as report:
        while (sites := np.array(state.sites)).tobytes() not in seen:
            if len(seen) == _MOST_SWEEPS:
                warnings.warn(f"swaps still helped after {len(seen)} sweeps", stacklevel=2)
                break
            seen.add(sites.tobytes())
            state = _sweep(criterion, rules, state, slots)
            report(len(seen))
    return sites


def _check(request: Request, placed: int, gains: np.ndarray) -> None:
    short = placed < (request.k if request.budget is None else 1)
    if not np.isfinite(gains).all() or (short and request.spacing is None and not request.budget):
        raise InputError("the covariance is singular to rounding, not positive definite: add noise")
    if short and request.budget is None:
        raise InputError(
            f"greedy placement fits only {placed} of {request.k} sensors at a spacing of "
            f"{request.spacing:g}: lower the spacing or k"
        )
    if short:
        raise InputError(
            "no candidate that the budget can buy keeps the spacing and adds information"
        )
