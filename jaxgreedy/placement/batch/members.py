"""The problems of a batch. Those on the same sites share one check of the constraints."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeGuard, cast

import numpy as np

from ...errors import InputError
from ..models.matrix import Matrix, ModelLike, as_model, as_one_model, is_list_of_models, is_stack
from ..models.model import Model
from ..problem import Constraints, Problem
from ..sites.points import Points

Budgets = float | Sequence[float] | np.ndarray | None


@dataclass(frozen=True)
class Members:
    """The problems of a batch, by position.

    Attributes:
        noun: what the members are to the user: "model", "matrix" or "budget".
        models: each member's model.
        templates: each member's constraints, as the problem of the first member that shares them.
    """

    noun: str
    models: Sequence[Model]
    templates: Sequence[Problem]

    def __len__(self) -> int:
        return len(self.models)

    def problem(self, position: int) -> Problem:
        """Return one member's problem."""
        return replace(self.templates[position], model=self.models[position])

    @staticmethod
    def of(
        noun: str | None,
        models: list[Model],
        k: int | None,
        budget: Budgets,
        given: Constraints,
        *,
        cap: bool,
    ) -> "Members":
        """Check what `split_models` gave, with one budget or a list of them."""
        budgets: list[Any] = list(budget) if is_list(budget) else [budget] * len(models)
        if not budgets:
            raise InputError("the batch is empty: give at least one model and budget")
        if noun is None:
            noun, models = "budget", models * len(budgets)
        elif len(budgets) != len(models):
            raise InputError(
                f"there are {len(budgets)} budgets for {len(models)} models: give one, or one each"
            )

        names_sites = _names_sites(given)
        checked: dict[Hashable, Problem] = {}
        templates = []
        for position, (one, own_budget) in enumerate(zip(models, budgets, strict=True)):
            key = _key_of_sites(one, names_sites), id(own_budget)
            if (template := checked.get(key)) is None:
                with naming(noun, position):
                    template = checked[key] = Problem.of(
                        one, k, {**given, "budget": own_budget}, cap=cap
                    )
            templates.append(template)
        return Members(noun, models, templates)


def split_models(model: ModelLike | Sequence[ModelLike]) -> tuple[str | None, list[Model]]:
    """Return what a batch's members are called, and their models. One model is called None."""
    if not is_list_of_models(model):
        whole = as_model(cast(ModelLike, model))
        return ("matrix", whole.unstack()) if is_stack(whole) else (None, [whole])
    models: list[Any] = list(model)
    noun = "model" if any(isinstance(one, Model) for one in models) else "matrix"
    for position, one in enumerate(models):
        if not isinstance(one, Model) or type(one) is Matrix:
            with naming(noun, position):
                models[position] = as_one_model(one, "each member of a list")
    return noun, models


def is_list(budget: Budgets) -> TypeGuard[Sequence[float]]:
    """Tell several budgets from one."""
    return isinstance(budget, list | tuple | range) or getattr(budget, "ndim", 0) > 0


@contextmanager
def naming(noun: str, position: int) -> Iterator[None]:
    """Add a member's position to any refusal of it."""
    try:
        yield
    except InputError as refusal:
        raise type(refusal)(f"in {noun} {position} of the batch, {refusal}") from None


def is_bare(model: Model) -> bool:
    """Tell whether a model covers scattered sites that have nothing but their coordinates."""
    sites = model.sites
    return (
        type(sites) is Points
        and sites.shape == model.support.shape
        and sites.ids is sites.rows is sites.crs is sites.order is None
        and not (sites.dims or sites.counted)
    )


def _names_sites(given: Constraints) -> bool:
    """Tell whether the constraints may mean something else on sites at other coordinates."""
    existing = given.get("existing")
    has_existing = existing is not None and not (isinstance(existing, tuple) and not existing)
    by_site = "candidates", "costs", "weights", "within", "outside"
    return has_existing or any(given.get(name) is not None for name in by_site)


def _key_of_sites(model: Model, by_coordinates: bool) -> Hashable:
    """Return a key that two models share only if the constraints fall alike on both."""
    sites = model.sites
    if not is_bare(model):
        return id(sites), model.support.tobytes()
    return sites.shape, sites.axis_names, np.asarray(sites.axes).tobytes() * by_coordinates
