"""Carrying out `jaxgreedy place`, and reporting it."""

from dataclasses import dataclass, fields
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ..errors import InputError
from ..io.fields.maps import read_region
from ..io.output import check_format, write
from ..placement.certify import certify
from ..placement.compare import Comparison, compare
from ..placement.guarantee import guarantee
from ..placement.holdout import Holdout, holdout
from ..placement.place import place
from ..placement.plan import Plan
from ..placement.problem import Constraints
from .common import show, tell
from .field_inputs import Inputs, check_files, file_in, load
from .field_model import Modeller
from .field_sites import Naming

_LIMITS = ("candidates", "existing", "budget", "spacing", "weights", "within", "outside", "costs")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class _TestedPlan(Plan):
    """A plan that reports its held-out errors too."""

    held: Holdout

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"holdout": self.held.to_dict()}

    def report(self, rows: int | None = None) -> str:
        return f"{super().report(rows)}\n\n{self.held.report(rows)}"


def run(given: SimpleNamespace) -> None:
    check_files(given)
    inputs = load(given)
    only_saving = _check(given, inputs)
    model = (modeller := Modeller(given, inputs)).model()
    if only_saving:
        return
    if given.out is not None:
        check_format(given.out, None if given.guarantee or given.compare else model.sites)
    result: Any
    if given.guarantee:
        result = guarantee(model, given.k)
    elif given.compare:
        result = compare(model, given.k, **_constraints(Naming(given, inputs, model)))
    else:
        options: Any = _constraints(Naming(given, inputs, model))
        options |= {"criterion": given.criterion, "refine": given.refine}
        result = place(model, given.k, **options)
        if given.certify is not False:
            result = certify(result, quick=given.certify is None)
        if given.holdout is not None and inputs.readings is not None:
            options |= {"sites": inputs.sites, "learn": modeller.learn}
            held = holdout(inputs.readings, given.k, given.holdout, **options)
            result = _TestedPlan(
                **{f.name: getattr(result, f.name) for f in fields(Plan)}, held=held
            )
    if given.out is not None:
        write(result, given.out)
    show(result, given.as_json)
    if given.plot is not None:
        _draw(result, given.plot, inputs.unit)


def _check(given: SimpleNamespace, inputs: Inputs) -> bool:
    """Refuse options that clash. Returns whether there is nothing to do but save the model."""
    if given.out is not None and inputs.sites is not None:
        check_format(given.out, inputs.sites)
    idle = given.k is None and given.budget is None and not given.guarantee
    if idle and (given.save_model is None or given.out or given.plot or given.compare):
        raise InputError("give -k, the number of sensors, or a --budget")
    if given.holdout is not None and (inputs.readings is None or given.grid is not None):
        raise InputError(
            "--holdout needs readings at every site, so a field or --readings and no --grid"
        )
    one_plan = given.criterion != "mi" or given.refine or given.certify or given.holdout is not None
    limited = given.solver != "auto" or any(getattr(given, name) is not None for name in _LIMITS)
    if given.guarantee and (one_plan or limited or given.compare):
        raise InputError("--guarantee is about plain greedy MI, and takes only a model and -k")
    if given.compare and one_plan:
        raise InputError(
            "--compare makes every plan: drop --criterion, --refine, --certify and --holdout"
        )
    return idle


def _constraints(naming: Naming) -> Constraints:
    given, costs = naming.given, naming.costs()
    if given.budget is not None and costs is None:
        raise InputError("--budget needs a cost for every site, in a column or from --costs")
    if given.budget is None and given.costs is not None:
        raise InputError("--costs goes with a --budget")
    if given.budget is None and costs is not None:
        tell("note: the cost column is unused without --budget")
    within, outside = (
        t and read_region(*file_in(t) or (t, None)) for t in (given.within, given.outside)
    )
    return Constraints(
        candidates=naming.candidates(),
        existing=naming.existing(live_by_default=naming.listed < naming.model.sites.size),
        costs=None if given.budget is None else costs,
        budget=given.budget,
        spacing=given.spacing,
        solver=given.solver,
        weights=naming.weights(),
        within=within,
        outside=outside,
    )


def _draw(result: Any, path: Path, unit: str) -> None:
    from .. import plot
    from ..plot.axes import save, save_together
    from ..plot.page import Page

    if isinstance(result, Comparison):
        model = next(iter(result.plans.values())).model
        strips = Page(model.sites, model.support).is_strip
        save_together(
            path, len(result.plans), lambda axes: plot.comparison(result, axes, unit), strips
        )
        return
    panels: list[Any] = [lambda ax: plot.curve(result, ax)]
    mapped = isinstance(result, Plan) and result.indices.ndim == 1
    if mapped:
        panels.insert(0, lambda ax: plot.sensors(result, ax, unit))
    if isinstance(result, _TestedPlan):
        panels.append(lambda ax: plot.holdout(result.held, ax, unit))
    save(path, panels, banner=mapped and Page(result.model.sites, result.model.support).is_strip)
