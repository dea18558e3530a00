"""The path from the members of a batch to their plans. Each member goes one of three ways.

1. Small dense problems of one shape are built and searched in one kernel: `small.py`.
2. Others of a modest size are prepared one by one, and searched together: `prepared.py`.
3. The rest fill the device on their own, and are solved in turn.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable

from ...progress import progress
from ...runtime import backend, memory
from ...runtime.parallel import in_parallel
from ...runtime.threads import single_threaded_blas
from ..covariance.layout import TILED
from ..covariance.selector import foresee_solver
from ..criteria import Criterion
from ..plan import Plan
from ..problem import Problem
from ..solve import solve
from .chunks import adding_up, chunk_size
from .members import Members, naming
from .plans import Finished, Group, Plans
from .prepared import solve_together
from .small import SmallGroup, key_of_shape

_MODEST_BYTES = 2**28  # A problem that takes more keeps a device busy on its own.
_MODEST_SENSORS = 512  # A longer search should show its progress, and stop once its money is spent.


def solve_batch(members: Members, criterion: Criterion) -> Plans:
    """Return the plan that each member would get on its own."""
    by_shape: dict[Hashable, list[int]] = defaultdict(list)
    for position, (model, template) in enumerate(
        zip(members.models, members.templates, strict=True)
    ):
        by_shape[key_of_shape(model, template, criterion)].append(position)

    groups: list[Group] = []
    with progress("placing a batch", len(members)) as show:
        report = adding_up(show)
        for shape, positions in by_shape.items():
            if shape is not None and len(positions) > 1:
                groups.append(SmallGroup(members, positions, criterion, report))
        groups = [group for group in groups if group.positions]
        if others := set(range(len(members))).difference(*(group.positions for group in groups)):
            plans = _solve_others(members, sorted(others), criterion, report)
            groups.append(Finished(sorted(plans), [plans[position] for position in sorted(plans)]))
    return Plans(members, criterion, groups)


def solve_in_turn(
    members: Members, criterion: Criterion, solve_one: Callable[[Problem], Plan]
) -> Plans:
    """Return the plans of a search that comes back to the host to decide what it does next."""
    positions, plans = list(range(len(members))), []
    with progress("placing a batch", len(members)) as report:
        for position in positions:
            with naming(members.noun, position):
                plans.append(solve_one(members.problem(position)))
            report(len(plans))
    return Plans(members, criterion, [Finished(positions, plans)])


def _solve_others(
    members: Members,
    positions: list[int],
    criterion: Criterion,
    report: Callable[[int], None],
) -> dict[int, Plan]:
    plans, modest, n, each = {}, [], 0, 0.0
    for position in positions:
        problem = members.problem(position)
        model = problem.model
        with naming(members.noun, position):
            solver, size = foresee_solver(model, problem.solver, problem.sensors, criterion.uses)
            large = size > _MODEST_BYTES or len(model.support) > TILED
            if large or solver == "local" or problem.sensors > _MODEST_SENSORS:
                plans[position] = solve(problem, criterion, refine=False)
                report(1)
            else:
                modest.append(position)
                n, each = max(n, len(model.support)), max(each, size)
    if not modest:
        return plans

    def solve_chunk(chunk: list[int]) -> list[Plan]:
        return solve_together(members, chunk, criterion)

    room = backend.free_memory()
    size = chunk_size(len(modest), n, each, room)
    memory.require(size * each, f"a problem of {n:,} sites", "place each alone", room)
    chunks = [modest[start : start + size] for start in range(0, len(modest), size)]
    with single_threaded_blas(len(chunks) > 1):
        for chunk, found in zip(chunks, in_parallel(solve_chunk, chunks, size * each), strict=True):
            plans |= dict(zip(chunk, found, strict=True))
            report(len(chunk))
    return plans
