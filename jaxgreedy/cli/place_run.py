"""Carrying out `jaxgreedy place`, and reporting it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..io.output import check_format, write
from ..placement import guarantee as theorem
from ..placement.holdout import Holdout, holdout
from ..placement.models.choices import find
from ..placement.models.model import Model
from ..placement.models.readings import last_stretch
from ..placement.place import place
from ..placement.plan import Plan
from .common import show, tell
from .place_inputs import Inputs, ModelOptions


@dataclass(frozen=True)
class Choice:
    k: int | None
    criterion: str
    candidates: str | None
    existing: str | None
    budget: float | None
    spacing: float | None
    refine: bool
    solver: str

    def arguments(self, inputs: Inputs, model: Model) -> dict[str, Any]:
        """Those of `place`. Options overrule the table's columns."""
        listed = model.sites.size if inputs.sites is None else inputs.sites.size
        added = model.sites.size - listed
        existing = _sites("--existing", self.existing, model, listed, inputs.existing)
        candidates = _sites("--candidates", self.candidates, model, listed, inputs.candidates)
        if added:  # a grid joins the stations, and those that still report are already built
            if existing is None and inputs.readings is not None and model.reporting is not None:
                existing, times = model.reporting, last_stretch(len(inputs.readings))
                tell(
                    f"existing: the {len(existing):,} of {listed:,} stations that have a "
                    f"reading in the last {times:,} times; --existing names others"
                )
            if self.candidates is None and candidates is not None:
                candidates = np.append(candidates, np.arange(listed, listed + added))
        if self.budget is not None and (inputs.costs is None or added):
            raise InputError("--budget needs a cost for every site, in a column of the site table")
        if self.budget is None and inputs.costs is not None:
            tell("note: the cost column is unused without --budget")
        return vars(self) | {
            "candidates": candidates,
            "existing": () if existing is None else existing,
            "costs": None if self.budget is None else inputs.costs,
        }


def _sites(option: str, text: str | None, model: Model, listed: int, column: Any) -> Any:
    if text is None:
        return None if column is None else np.flatnonzero(column)
    if text.lower() in ("all", "none"):
        return model.support[model.support < listed * (text.lower() == "all")]
    names = [name.strip() for name in text.split(",")]
    if model.sites.ids:
        return find(model.sites, option, names)
    if not all(name.isdecimal() and len(name) < 19 for name in names):
        raise InputError(f"{option} takes site indices separated by commas, not {text!r}")
    return [int(name) for name in names]


@dataclass(frozen=True, repr=False, eq=False)
class _TestedPlan(Plan):
    """A plan that reports its held-out errors too."""

    held: Holdout

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"holdout": self.held.to_dict()}

    def report(self, rows: int | None = None) -> str:
        return f"{super().report(rows)}\n\n{self.held.report(rows)}"


def run(
    inputs: Inputs,
    options: ModelOptions,
    choice: Choice,
    fraction: float | None,
    guarantee: bool,
    as_json: bool,
    out: Path | None,
    picture: Path | None,
) -> None:
    if out is not None:
        check_format(out, None if guarantee else inputs.sites)
    if choice.k is None and choice.budget is None and not guarantee:
        raise InputError("give -k, the number of sensors, or a --budget")
    if fraction is not None and (inputs.readings is None or options.grid is not None):
        raise InputError(
            "--holdout needs readings at every site, so a field or --readings and no --grid"
        )
    plain = Choice(choice.k, "mi", None, None, None, None, False, "auto")
    if guarantee and (choice != plain or fraction is not None):
        raise InputError("--guarantee is about plain greedy MI, and takes only a model and -k")

    model = options.model(inputs)
    tell(f"model: {model}")
    result: Any
    if guarantee:
        result = theorem.guarantee(model, choice.k)
    else:
        arguments, held = choice.arguments(inputs, model), None
        if fraction is not None and inputs.readings is not None:
            held = holdout(
                inputs.readings,
                fraction=fraction,
                sites=inputs.sites,
                learn=options.learn,
                **arguments,
            )
        result = place(model, **arguments)
        if held is not None:
            result = _TestedPlan(**vars(result), held=held)
    if out is not None:
        write(result, out)
    show(result, as_json)
    if picture is not None:
        _draw(result, picture, inputs.unit)


def _draw(result: Any, path: Path, unit: str) -> None:
    from .. import plot
    from ..plot.axes import save
    from ..plot.page import Page

    panels: list[Any] = [lambda ax: plot.curve(result, ax)]
    mapped = isinstance(result, Plan) and result.indices.ndim == 1
    if mapped:
        panels.insert(0, lambda ax: plot.sensors(result, ax, unit))
    if isinstance(result, _TestedPlan):
        panels.append(lambda ax: plot.holdout(result.held, ax, unit))
    save(path, panels, banner=mapped and Page(result.model.sites, result.model.support).is_strip)
