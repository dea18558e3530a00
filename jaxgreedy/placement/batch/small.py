"""Small dense problems, each built, inverted and searched inside one vmapped kernel.

Preparing such a problem on the host would take far longer than solving it. So nothing here works
member by member but the gathering of their numbers, and the results stay arrays.
"""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ...progress import progress
from ...runtime import backend, loops, memory
from ...runtime.compiled import jit, rounded
from ...runtime.parallel import in_parallel
from ...runtime.precision import with_x64
from ...runtime.threads import one_at_a_time, single_threaded_blas
from ..covariance.dense import kernel_matrix
from ..covariance.layout import padded_slots
from ..covariance.selector import is_small_and_dense, select_solver
from ..covariance.traced import WITHOUT_LAPACK, Traced
from ..criteria import CRITERIA, Criterion, Entropy, MutualInformation, VarianceReduction
from ..criteria.entropy import gaussian_entropy
from ..criteria.information import is_like_entropy
from ..criteria.optional import HasCeilings
from ..gaussian.kernels import Kernel
from ..models.matrix import Matrix
from ..models.model import Model
from ..models.process import GaussianProcess
from ..models.spacing import LEAST_CORRELATION
from ..plan import Plan
from ..problem import SLACK, Problem
from ..search.driver import require_a_plan
from ..search.network import Search
from ..search.refinement import Placement
from ..search.rules import Rules
from ..search.whole import Outcome, Task, search_greedily
from ..solve import LIKE_ENTROPY, assemble_plan, require_informative
from .chunks import adding_up, chunk_size
from .members import Members, is_bare, naming

_ENTRY_BYTES = 40  # The kernel's peak memory, for each entry of a covariance.


class Given(NamedTuple):
    """The arrays of a `Problem`, padded to the cells. In a chunk, each has a leading axis."""

    real: Any
    allowed: Any
    site_weights: Any
    existing: Any
    k: Any
    spacing: Any
    costs: Any
    budget: Any


class Field(NamedTuple):
    """A model's arrays, likewise. Its `source` is a kernel, or else the matrix itself."""

    source: Any
    positions: Any
    noise: Any


class Found(NamedTuple):
    """What the kernel finds for a member.

    Attributes:
        outcome: that of the search.
        offset: the constant by which each true gain exceeds the loop's.
        sound: whether the covariance is far enough from singular for this kernel.
        correlated: the number of sites that correlate with the next in the list.
        like_entropy: whether MI has become entropy.
    """

    outcome: Outcome
    offset: Any
    sound: Any
    correlated: Any
    like_entropy: Any


def key_of_shape(model: Model, template: Problem, criterion: Criterion) -> Hashable:
    """Return a key that members of one `SmallGroup` share, or None if this can be in none."""
    if type(criterion) not in CRITERIA.values() or not is_small_and_dense(model, template.solver):
        return None
    shape = len(model.support), len(template.existing), model.sites.axis_names
    if not isinstance(model, GaussianProcess):
        return shape
    numbers, form = jax.tree_util.tree_flatten(model.kernel)
    shapes = [() if type(number) is float else np.shape(number) for number in numbers]
    noisy = model.noise > 0 if type(model.noise) is float else bool(np.all(model.noise))
    return *shape, form, *shapes, noisy


class SmallGroup:
    """The plans for some members of one shape.

    Their certificates cost more than their picks, so a second pass finds those when one is needed.

    Args:
        members: the batch.
        positions: those of the members to solve.
        criterion: a built-in criterion.
        report: is called with the number of members in each chunk that is done.

    Attributes:
        positions: those that were solved. Any near to singular are left to LAPACK.

    Raises:
        InputError: for the first member that has no plan.
    """

    def __init__(
        self,
        members: Members,
        positions: list[int],
        criterion: Criterion,
        report: Callable[[int], None],
    ) -> None:
        self.members, self.positions, self.criterion = members, positions, criterion
        self.models: list[Any] = [members.models[position] for position in positions]
        self.device, self.n = backend.device_name(), len(self.models[0].support)
        self.cells = rounded(self.n, 32, steps=2 if self.n <= WITHOUT_LAPACK else 32)

        own = [members.templates[position] for position in positions]
        _, firsts, self.which = np.unique([*map(id, own)], return_index=True, return_inverse=True)
        self.templates = [own[first] for first in firsts]
        self.fixed = len(own[0].existing)
        self.k = np.array([template.k for template in self.templates])[self.which]

        self.found = self._search(certify=False, report=report)
        self._keep(np.flatnonzero(self.found.sound))
        self._require_plans()
        outcome = self.found.outcome
        self.rows, self.filled = np.asarray(outcome.cells), np.asarray(outcome.filled)
        self.all_gains = np.asarray(outcome.gains) + self.found.offset[:, None]

    @property
    def indices(self) -> np.ndarray | list[np.ndarray]:
        """Each member's new sensors."""
        sites = np.array([template.indices for template in self.templates])
        return self._of_new_sensors(sites[self.which[:, None], self.rows.clip(max=self.n - 1)])

    @property
    def gains(self) -> np.ndarray | list[np.ndarray]:
        """What each of those adds."""
        return self._of_new_sensors(self.all_gains)

    @property
    def baseline(self) -> np.ndarray:
        """The value of each member's existing sensors."""
        return self.all_gains[:, : self.fixed].sum(axis=1)

    @with_x64
    def plan(self, number: int) -> Plan:
        """Return the whole plan of one of the group."""
        problem, criterion = self.members.problem(self.positions[number]), self.criterion
        used = number, slice(self.filled[number])
        with naming(self.members.noun, self.positions[number]):
            if isinstance(criterion, HasCeilings):  # Then the loop has no bound to add to these.
                covariance = select_solver(problem.model, "dense", problem.sensors, criterion.uses)
                bounds = criterion.ceilings(covariance, problem)[self.fixed :]
            else:
                counts = self.fixed + 1 + np.arange(problem.k)
                bounds = self._bounds[number, : problem.k] + self.found.offset[number] * counts
            placement = Placement(self.rows[used], self.all_gains[used])
            plan = assemble_plan(problem, criterion, "dense", placement, bounds)
        notes = (LIKE_ENTROPY,) if self.found.like_entropy[number] else ()
        return replace(plan, device=self.device, notes=notes)

    @cached_property
    def _bounds(self) -> np.ndarray:
        with progress("certifying plans", len(self.models)) as report:
            return np.asarray(self._search(certify=True, report=adding_up(report)).outcome.bounds)

    def _of_new_sensors(self, by_slot: np.ndarray) -> np.ndarray | list[np.ndarray]:
        if not np.ptp(self.filled):
            return by_slot[:, self.fixed : self.filled[0]]
        return [row[self.fixed : end] for row, end in zip(by_slot, self.filled, strict=True)]

    def _search(self, certify: bool, report: Callable[[int], None]) -> Found:
        steps, count = int(self.k.max()), len(self.models)
        # A bound under a budget depends on the slots, so it takes those of a problem on its own.
        sensors = self.fixed + steps
        slots = padded_slots(sensors) if certify else rounded(sensors + 1, 8, steps=2)
        each, room = _ENTRY_BYTES * (self.cells + slots) ** 2, backend.free_memory()
        calls_lapack = self.cells > WITHOUT_LAPACK
        # On a CPU a batched call to LAPACK would keep the other cores waiting.
        alone = calls_lapack and backend.current().on_host
        size = 1 if alone else chunk_size(count, self.cells, each, room)
        memory.require(size * each, f"a covariance of {self.n:,} sites", "place each alone", room)

        given = jax.tree.map(lambda *each: np.array(each), *map(self._given, self.templates))
        noisy = bool(np.all(self.models[0].noise))
        kernel: Callable[..., Found] = partial(
            _search_each, steps=steps, slots=slots, certify=certify, noisy=noisy
        )
        if calls_lapack and size > 1:
            kernel = one_at_a_time(kernel)

        def search_chunk(start: int) -> Found:
            chosen = np.arange(start, start + size).clip(max=count - 1)
            own = jax.tree.map(lambda array: array[self.which[chosen]], given)
            return kernel(type(self.criterion), self._fields([self.models[i] for i in chosen]), own)

        chunks, starts = [], range(0, count, size)
        with single_threaded_blas(calls_lapack):
            for start, chunk in zip(
                starts, in_parallel(search_chunk, starts, size * each), strict=True
            ):
                chunks.append(chunk)
                report(min(size, count - start))
        return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *chunks)

    def _given(self, problem: Problem) -> Given:
        return Given(
            real=self._padded(np.ones(self.n, bool)),
            allowed=self._padded(problem.allowed),
            site_weights=self._padded(problem.site_weights),
            existing=problem.existing.astype(int),
            k=problem.k,
            spacing=problem.spacing,
            costs=None if problem.costs is None else self._padded(problem.costs),
            budget=None if problem.budget is None else problem.budget * (1 + SLACK),
        )

    def _fields(self, models: list[Any]) -> Field:
        n, sites = self.n, models[0].sites
        noise = np.ones((len(models), self.cells))
        if isinstance(models[0], Matrix):
            noise[:, :n], matrices = 0, backend.aligned((len(models), self.cells, self.cells))
            for matrix, model in zip(matrices, models, strict=True):
                matrix[:n, :n] = model.matrix
            return Field(matrices, np.empty((len(models), 0, self.cells)), noise)

        for row, model in zip(noise, models, strict=True):
            row[:n] = model.noise
        planar = sites.lon_lat is None
        positions = [m.sites.axes if planar and is_bare(m) else m.pairwise()[1] for m in models]
        numbers = zip(*(jax.tree_util.tree_leaves(model.kernel) for model in models), strict=True)
        kernels = jax.tree.unflatten(jax.tree.structure(models[0].kernel), map(np.array, numbers))
        return Field(kernels, self._padded(np.array(positions)), noise)

    def _padded(self, by_row: np.ndarray) -> np.ndarray:
        by_cell = np.zeros((*by_row.shape[:-1], self.cells), by_row.dtype)
        by_cell[..., : self.n] = by_row
        return by_cell

    def _keep(self, numbers: np.ndarray) -> None:
        self.positions = [self.positions[number] for number in numbers]
        self.models = [self.models[number] for number in numbers]
        self.which, self.k = self.which[numbers], self.k[numbers]
        self.found = jax.tree.map(lambda array: array[numbers], self.found)

    def _require_plans(self) -> None:
        """Look closely at the members that the arrays cannot show to be in order."""
        _, gains, filled, _ = map(np.asarray, self.found.outcome)
        doubtful = ~np.isfinite(gains).all(axis=1) | (filled < self.fixed + self.k)
        doubtful |= self.found.correlated < np.minimum(self.k, self.n / 10)
        for number in np.flatnonzero(doubtful):
            problem = self.members.problem(self.positions[number])
            with naming(self.members.noun, self.positions[number]):
                require_informative(problem, self.criterion)
                require_a_plan(problem, gains[number, : filled[number]])


@jit(static_argnames=("kind", "slots", "certify", "noisy"), compiler_options=loops.SERIAL_WIDE)
def _search_each(
    kind: type[MutualInformation | Entropy | VarianceReduction],
    fields: Field,
    given: Given,
    steps: Array,
    slots: int,
    certify: bool,
    noisy: bool,
) -> Found:
    def search_one(field: Field, given: Given) -> Found:
        entries = field.source
        if isinstance(field.source, Kernel):
            entries = kernel_matrix(field.source, field.positions, given.real)
        covariance = Traced(entries, field.noise, given.real, noisy)
        prepared = kind().prepare_traced(covariance, given.site_weights)
        axes = tuple(field.positions)
        rules = Rules(given.allowed, axes, None, given.spacing, given.costs, given.budget)
        task = Task(Search(prepared, rules), given.existing, given.k)

        offset, sound, like_entropy = jnp.zeros(()), jnp.array(True), jnp.array(False)
        if isinstance(prepared, Entropy) and given.budget is None:
            offset = gaussian_entropy(prepared.floor)
        if isinstance(prepared, MutualInformation):
            like_entropy = jnp.asarray(is_like_entropy(prepared.ceiling * field.noise, given.real))
        if kind.uses == "inverse" or not noisy:
            sound = covariance.is_well_conditioned()
        correlated = abs(entries.diagonal(1)) > LEAST_CORRELATION * entries.diagonal()[:-1]
        outcome = search_greedily(task, steps, slots, certify)
        return Found(outcome, offset, sound, correlated.sum(), like_entropy)

    return loops.across(search_one, fields, given)
