"""Choosing the strategies for a problem, certifying as they go, and checking what comes back."""

from dataclasses import replace
from typing import NamedTuple

import jax
import numpy as np

from ...errors import InputError
from ...progress import progress
from ...runtime import backend
from ...runtime.compiled import jit
from ..bounds.hadamard import tighten
from ..covariance.covariance import Covariance
from ..criteria.criterion import Criterion
from ..problem import Problem
from .greedy import Greedy
from .lazy import Lazy
from .network import Given, Network, Search
from .rules import Rules
from .settle import settle
from .steps import CHUNK, Run, fused, start, take_steps

# Selecting the k largest gains costs more than the rest of a step. Past this many cells it is done
# between chunks, and the certificate is the least over those prefixes.
_CERTIFY_EVERY_STEP = 2**17


_tighten = fused(tighten, static_argnames="online")
_empty = jit(Search.empty, static_argnames="slots")


class Found(NamedTuple):
    places: np.ndarray  # existing sensors first
    gains: np.ndarray | None  # None after swaps


class Driver:
    """The searches for one criterion on one problem."""

    def __init__(self, criterion: Criterion, covariance: Covariance, problem: Problem) -> None:
        self.covariance, self.layout, self.problem = covariance, covariance.layout, problem
        self.exact = criterion.is_exact(covariance)
        self.search = Search(criterion.prepare(covariance, problem), Rules.of(problem, self.layout))
        # On the value with 1, 2 .. k new sensors. The rest is padding, which needs no tightening.
        self.bounds = np.where(np.arange(covariance.slots) < problem.k, np.inf, -np.inf)

    def place(self, refine: bool) -> list[Found]:
        """The greedy placement and, if asked, its refinement. A budget takes the better of two."""
        network = self._greedy(self.search)
        if self.problem.budget is not None:
            rules = replace(self.search.rules, per_cost=True)
            thrifty = self._greedy(replace(self.search, rules=rules))
            network = max(network, thrifty, key=lambda run: np.asarray(run.gains).sum())
        places = self.places(network)
        gains = np.array(network.gains)[: len(places)]
        _check(self.problem, len(places) - len(self.problem.existing), gains)
        found = [Found(places, gains)]
        if refine:
            slots = np.arange(len(self.problem.existing), len(places))
            network = settle(self.search, self.covariance, network, slots)
            found.append(Found(self.places(network), None))
        return found

    def swapped(self, places: np.ndarray) -> Found:
        """Other sensors, once no swap helps."""
        slots = np.arange(len(self.problem.existing), len(places))
        return Found(
            self.places(settle(self.search, self.covariance, self.built(places), slots)), None
        )

    def places(self, network: Network) -> np.ndarray:
        cells = np.asarray(network.cells)
        return self.layout.places[cells[cells < len(self.layout.places)]].astype(int)

    def built(self, places: np.ndarray) -> Network:
        """A network of these sensors."""
        cells = np.resize(self.layout.cells[places].astype(int), self.covariance.slots)
        run = Run(_empty(self.search, self.covariance.slots), None)
        return take_steps(Given(jax.device_put(cells)), self.search, run, len(places)).network

    def _greedy(self, search: Search) -> Network:
        fixed, k, criterion = len(self.problem.existing), self.problem.k, search.criterion
        lazily = self.layout.tile and criterion.diminishing and backend.current().dynamic_loops
        strategy = Lazy(self.covariance.structure.rough) if lazily else Greedy()
        each_step = not lazily and len(self.layout.places) <= _CERTIFY_EVERY_STEP

        with progress("placing sensors", k) as report:
            network = self.built(self.problem.existing)
            online = bool(fixed) and self.exact and criterion.diminishing
            if online or not each_step:
                self._certify(network, online)
            bounds = jax.device_put(self.bounds.copy()) if each_step else None
            run = Run(network, start(strategy, search, network), bounds)
            chunk, due = max(CHUNK, k // 20), 0
            for done in range(0, k, chunk):
                run = take_steps(strategy, search, run, count := min(chunk, k - done))
                report(placed := int(run.network.filled) - fixed)
                if not each_step and placed >= due and self._may_tighten(run.network):
                    due = placed if self._certify(run.network) else 2 * placed
                if placed < done + count:
                    break
            if each_step:
                self.bounds = np.asarray(run.bounds)
        return run.network

    def _certify(self, network: Network, online: bool = False) -> bool:
        """Whether this prefix lowered a bound."""
        criterion, rules, before = self.search.criterion, self.search.rules, self.bounds
        self.bounds = np.asarray(_tighten(criterion, rules, network, before, online))
        return bool((self.bounds < before).any())

    def _may_tighten(self, network: Network) -> bool:
        """On a fine mesh the k largest gains are all near the last, which foretells the bound."""
        gains, k = np.asarray(network.gains)[: int(network.filled)], self.problem.k
        return bool(len(gains) and gains.sum() + k * gains[-1] < self.bounds[k - 1])


def _check(problem: Problem, placed: int, gains: np.ndarray) -> None:
    short = placed < (problem.k if problem.budget is None else 1)
    if not np.isfinite(gains).all() or (short and problem.spacing is None and not problem.budget):
        raise InputError("the covariance is singular to rounding, not positive definite: add noise")
    if short and problem.budget is None:
        raise InputError(
            f"greedy placement fits only {placed} of {problem.k} sensors at a spacing of "
            f"{problem.spacing:g}: lower the spacing or k"
        )
    if short:
        raise InputError(
            "no candidate that the budget can buy keeps the spacing and adds information"
        )
