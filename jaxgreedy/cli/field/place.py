"""Carrying out `jaxgreedy place`, and reporting it."""

from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import jaxgreedy as jg

from ...errors import InputError
from ...io.fields.maps import read_region
from ...io.output import check_format, write
from ...placement.batch.plans import Plans
from ...placement.compare import Comparison
from ...placement.guarantee import Guarantee
from ...placement.holdout import Holdout
from ...placement.models.model import Model
from ...placement.plan import Plan
from ...placement.problem import Constraints
from ...placement.sites.gis import Region
from ..common import show, tell
from .inputs import Inputs, check_files, read_inputs
from .model import ModelBuilder
from .options import PlaceConstraints, PlaceOptions
from .sites import SiteResolver
from .values import find_file, parse_budgets


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class PlanWithHoldout(Plan):
    """A plan that reports its held-out errors too."""

    holdout: Holdout

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"holdout": self.holdout.to_dict()}

    def report(self, rows: int | None = None) -> str:
        return f"{super().report(rows)}\n\n{self.holdout.report(rows)}"


def run(options: PlaceOptions) -> None:
    """Read the files, build the model, place the sensors and write the result."""
    output, report = options.output, options.report
    check_files(options)
    inputs = read_inputs(options, options.constraints.candidate_column)
    if output.out is not None and inputs.sites is not None:
        check_format(output.out, inputs.sites)  # This can fail before a slow fit.
    _refuse_clashes(options, inputs)
    builder = ModelBuilder(options.model, inputs)
    model = builder.build()
    if not _asks_for_sensors(options):  # The run was only to save the model.
        return
    if output.out is not None:
        check_format(output.out, None if report.guarantee or report.compare else model.sites)

    result = _solve(options, inputs, model, builder)
    if output.out is not None:
        write(result, output.out)
    show(result, output.as_json)
    if output.plot is not None:
        _draw(result, output.plot, inputs.unit)


def _asks_for_sensors(options: PlaceOptions) -> bool:
    sizes = options.search.k, options.search.max_error, options.constraints.budget
    return any(size is not None for size in sizes) or options.report.guarantee


def _budgets(options: PlaceOptions) -> list[float]:
    text = options.constraints.budget
    return [] if text is None else parse_budgets(text)


def _refuse_clashes(options: PlaceOptions, inputs: Inputs) -> None:
    """Refuse any option that the others would leave without effect."""
    search, report, output = options.search, options.report, options.output
    expects_result = bool(output.out or output.plot or report.compare)
    only_saves_model = options.model.save_model is not None and not expects_result
    if not _asks_for_sensors(options) and not only_saves_model:
        raise InputError("give -k, the number of sensors, or a --budget or --max-error")

    has_readings_everywhere = inputs.readings is not None and options.model.grid is None
    if report.holdout is not None and not has_readings_everywhere:
        raise InputError(
            "--holdout needs readings at every site, so a field or --readings and no --grid"
        )

    if len(_budgets(options)) > 1 and (report.compare or report.holdout is not None):
        raise InputError("--compare and --holdout take one --budget")
    if search.max_error is not None and (report.compare or report.guarantee):
        raise InputError("--compare and --guarantee take -k, and no --max-error")

    shapes_one_plan = (
        search.criterion != "mi" or search.refine or report.certify or report.holdout is not None
    )
    unconstrained = PlaceConstraints(candidate_column=options.constraints.candidate_column)
    is_constrained = options.constraints != unconstrained
    if report.guarantee and (shapes_one_plan or is_constrained or report.compare):
        raise InputError("--guarantee is about plain greedy MI, and takes only a model and -k")
    if report.compare and shapes_one_plan:
        raise InputError(
            "--compare makes every plan: drop --criterion, --refine, --certify and --holdout"
        )


def _solve(
    options: PlaceOptions, inputs: Inputs, model: Model, builder: ModelBuilder
) -> Plan | Plans | Comparison | Guarantee:
    search, report = options.search, options.report
    if report.guarantee:
        return jg.guarantee(model, search.k)
    constraints = _resolve_constraints(options.constraints, SiteResolver(inputs, model))
    budgets = _budgets(options)
    constraints["budget"] = budgets[0] if budgets else None
    if report.compare:
        return jg.compare(model, search.k, **constraints)

    arguments: dict[str, Any] = {**constraints, "refine": search.refine}
    if len(budgets) > 1:
        arguments["budget"] = budgets
    plan = jg.place(model, search.k, search.criterion, max_error=search.max_error, **arguments)
    if report.certify is not False:
        plan = jg.certify(plan, quick=report.certify is None)
    if report.holdout is None or inputs.readings is None or isinstance(plan, Plans):
        return plan
    holdout = jg.holdout(
        inputs.readings,
        search.k if search.max_error is None else max(len(plan.indices), 1),
        report.holdout,
        sites=inputs.sites,
        learn=builder.learn,
        criterion=search.criterion,
        refine=search.refine,
        **constraints,
    )
    attributes = {field.name: getattr(plan, field.name) for field in fields(plan)}
    return PlanWithHoldout(**attributes, holdout=holdout)


def _resolve_constraints(given: PlaceConstraints, sites: SiteResolver) -> Constraints:
    costs = sites.costs(given.costs)
    if given.budget is not None and costs is None:
        raise InputError("--budget needs a cost for every site, in a column or from --costs")
    if given.budget is None and given.costs is not None:
        raise InputError("--costs goes with a --budget")
    if given.budget is None and costs is not None:
        tell("note: the cost column is unused without --budget")
        costs = None
    return Constraints(
        within=_read_polygons(given.within),
        outside=_read_polygons(given.outside),
        candidates=sites.candidates(given.candidates),
        # With a grid among the stations, the aim is to extend the network that they make.
        existing=sites.existing(given.existing, default_to_reporting=sites.has_added_grid),
        costs=costs,
        spacing=given.spacing,
        solver=given.solver,
        weights=sites.weights(given.weights),
    )


def _read_polygons(text: str | None) -> Region | None:
    if text is None:
        return None
    file = find_file(text)
    return read_region(*file) if file else read_region(text)  # The reader says what is missing.


def _draw(result: Plan | Plans | Comparison | Guarantee, path: Path, unit: str) -> None:
    from ... import plot
    from ...plot.axes import Panel, save, save_together
    from ...plot.projection import is_wide

    if isinstance(result, Comparison):
        model = next(iter(result.plans.values())).model
        draw = partial(plot.comparison, result, unit=unit)
        save_together(path, len(result.plans), draw, stacked=is_wide(model))
    elif isinstance(result, Guarantee | Plans):  # Neither has one map.
        save(path, [partial(plot.curve, result)])
    else:
        panels: list[Panel] = [
            partial(plot.sensors, result, unit=unit),
            partial(plot.curve, result),
        ]
        if isinstance(result, PlanWithHoldout):
            panels.append(partial(plot.holdout, result.holdout, unit=unit))
        save(path, panels, banner=is_wide(result.model))
