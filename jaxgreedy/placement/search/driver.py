"""Choosing the strategies for a problem, certifying as they go, and checking what comes back."""

from dataclasses import replace

import jax
import numpy as np

from ...errors import InputError
from ...progress import progress
from ...runtime import backend
from ...runtime.compiled import jit
from ..covariance.covariance import Covariance
from ..criteria.criterion import Criterion
from ..problem import Problem
from .greedy import Greedy
from .lazy import Lazy
from .local_search import swap_until_stable
from .network import Given, Network, Search
from .rules import Rules, is_clearly_better
from .steps import Run, jit_fused, start, take_steps
from .whole import Outcome

# Selecting the k largest gains costs more than the rest of a step. Past this many cells it is done
# between chunks, and the certificate is the least over those prefixes.
_CERTIFY_EVERY_STEP = 2**17
_LEAST_CHUNK = 50  # Steps between two looks from the host.

_tighten = jit_fused(Search.tighten, static_argnames="online")
_empty = jit(Search.empty, static_argnames="slots")


class NoRoom(InputError):
    """The spacing has left room for only `placed` of the new sensors."""

    placed = 0


class Driver:
    """The searches for one criterion on one problem.

    Attributes:
        covariance: the covariance on which the loop runs, which may be a sample of the one given.
        exact: whether the loop's gains are the true ones.
        bounds: on the value with 1, 2 and so on up to k new sensors, once `greedy` has run.
    """

    def __init__(self, criterion: Criterion, covariance: Covariance, problem: Problem) -> None:
        if criterion.uses == "products":
            covariance = covariance.for_products(problem)
        self.covariance, self.layout, self.problem = covariance, covariance.layout, problem
        self.exact = covariance.exact_inverse if criterion.uses == "inverse" else covariance.exact
        self.search = Search(criterion.prepare(covariance, problem), Rules.of(problem, self.layout))
        # The entries past k are padding, which needs no tightening.
        self.bounds = np.where(np.arange(covariance.slots) < problem.k, np.inf, -np.inf)

    def greedy(self) -> Network:
        """Place the sensors. Under a budget, take the better of plain and gain-per-cost greedy.

        Raises:
            InputError: if the constraints or the covariance leave no plan.
        """
        network = self._greedy(self.search)
        if self.problem.budget is not None:
            rules = replace(self.search.rules, per_cost=True)
            thrifty = self._greedy(replace(self.search, rules=rules))
            if is_clearly_better(self.gains(thrifty).sum(), self.gains(network).sum()):
                network = thrifty
        require_a_plan(self.problem, self.gains(network))
        return network

    def refine(self, network: Network) -> Network:
        """Swap the new sensors until no swap helps. The network that is given is used up."""
        slots = np.arange(len(self.problem.existing), int(network.filled))
        return swap_until_stable(self.search, self.covariance, network, slots)

    def build(self, rows: np.ndarray) -> Network:
        """Return a network of sensors at these rows."""
        cells = np.resize(self.layout.cells[rows].astype(int), self.covariance.slots)
        run = Run(_empty(self.search, self.covariance.slots), None)
        return take_steps(Given(jax.device_put(cells)), self.search, run, len(rows)).network

    def rows(self, network: Network | Outcome) -> np.ndarray:
        """Return the rows of a network's sensors, the existing ones first."""
        cells = np.asarray(network.cells)
        return self.layout.rows[cells[cells < len(self.layout.rows)]].astype(int)

    def gains(self, network: Network | Outcome) -> np.ndarray:
        """Return each sensor's gain when it was put in. After swaps, these are out of date."""
        return np.array(network.gains)[: int(network.filled)]

    def _greedy(self, search: Search) -> Network:
        fixed, k = len(self.problem.existing), self.problem.k
        diminishing = search.criterion.diminishing
        lazily = self.layout.tile and diminishing and backend.current().dynamic_loops
        strategy = Lazy(self.covariance.structure.rough) if lazily else Greedy()
        every_step = not lazily and len(self.layout.rows) <= _CERTIFY_EVERY_STEP

        with progress("placing sensors", k) as report:
            network = self.build(self.problem.existing)
            online = bool(fixed) and self.exact and diminishing
            if online or not every_step:
                self._certify(network, online)
            bounds = jax.device_put(self.bounds.copy()) if every_step else None
            run = Run(network, start(strategy, search, network), bounds)
            chunk, next_try = max(_LEAST_CHUNK, k // 20), 0
            for done in range(0, k, chunk):
                count = min(chunk, k - done)
                run = take_steps(strategy, search, run, count)
                placed = int(run.network.filled) - fixed
                report(placed)
                if not every_step and placed >= next_try and self._may_tighten(run.network):
                    next_try = placed if self._certify(run.network) else 2 * placed
                if placed < done + count:  # No permitted cell is left.
                    break
            if every_step:
                self.bounds = np.asarray(run.bounds)
        return run.network

    def _certify(self, network: Network, online: bool = False) -> bool:
        """Tighten the bounds by this prefix, and tell whether it lowered any."""
        before = self.bounds
        self.bounds = np.asarray(_tighten(self.search, network, before, online))
        return bool((self.bounds < before).any())

    def _may_tighten(self, network: Network) -> bool:
        """On a fine mesh the k largest gains are all near the last, which foretells the bound."""
        gains, k = self.gains(network), self.problem.k
        return bool(len(gains) and gains.sum() + k * gains[-1] < self.bounds[k - 1])


def require_a_plan(problem: Problem, gains: np.ndarray) -> None:
    """Refuse the gains of a whole network if they are too few or not finite, and say why."""
    placed = len(gains) - len(problem.existing)
    short = placed < (problem.k if problem.budget is None else 1)
    constrained = problem.spacing is not None or problem.budget is not None
    if not np.isfinite(gains).all() or (short and not constrained):
        raise InputError("the covariance is singular to rounding, not positive definite: add noise")
    if short and problem.budget is None:
        refusal = NoRoom(
            f"greedy placement fits only {placed} of {problem.k} sensors at a spacing of "
            f"{problem.spacing:g}: lower the spacing or k"
        )
        refusal.placed = placed
        raise refusal
    if short:
        raise InputError(
            "no candidate that the budget can buy keeps the spacing and adds information"
        )
