"""Covariates of the mean, such as elevation: some named numbers for each site."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ...errors import InputError
from .base import Sites
from .labels import PerSite, align_values
from .names import normalise_name

Covariates: TypeAlias = PerSite | Mapping[str, PerSite]
"""Numbers at each site on which the mean depends linearly, in any of these forms:

- one covariate, in any form of `PerSite`. A map may be on another grid than the sites;
- a dict of those, a DataFrame or a Dataset, by the covariates' names;
- an array with a last axis of covariates, after the sites' own.
"""

_UNNAMED = "covariate "  # A covariate that comes without a name gets this one, and a number.
_REACH = 1  # A site up to one step from a map's last centre still takes that cell's value.


def as_covariates(
    sites: Sites, given: Covariates | None, wanted: Sequence[str] | None = None
) -> dict[str, np.ndarray]:
    """Return each covariate's value at every site, by name, and NaN where it has none.

    Args:
        sites: the sites to align with.
        given: the covariates, or None if there are none.
        wanted: the names of a fitted model's covariates. The result then has just these, in order.

    Raises:
        InputError: if the covariates do not fit the sites, or are not the wanted ones.

    >>> from jaxgreedy import Points
    >>> list(as_covariates(Points([0, 1]), {"b": [1, 2], "A": [3, 4]}, wanted=["a", "b"]))
    ['a', 'b']
    """
    by_name = {} if given is None else _split_by_name(sites, given)
    if wanted is not None:
        by_name = _match_names(by_name, wanted)
    return {name: align_values(sites, name, one, reach=_REACH) for name, one in by_name.items()}


def _split_by_name(sites: Sites, given: Any) -> dict[str, PerSite]:
    if isinstance(given, Mapping) and not hasattr(given, "data_vars"):
        # A dict of single numbers is one covariate, by the sites' ids.
        has_names = all(np.ndim(values) for values in given.values())
    elif hasattr(given, "columns"):
        # Beside a grid, a table that has no row for each site is one map.
        has_names = len(given) == sites.size or len(sites.shape) == 1
    else:
        has_names = hasattr(given, "data_vars")
    if has_names:
        return {str(name): given[name] for name in given}

    if not isinstance(given, Mapping) and not hasattr(given, "dims"):
        shape, shapes_of_one = np.shape(given), (sites.shape, (sites.size,))
        if shape not in shapes_of_one and shape[:-1] in shapes_of_one:
            stack = np.moveaxis(np.asarray(given), -1, 0)
            return {f"{_UNNAMED}{number}": values for number, values in enumerate(stack, 1)}
    return {str(getattr(given, "name", None) or f"{_UNNAMED}1"): given}


def _match_names(by_name: dict[str, PerSite], wanted: Sequence[str]) -> dict[str, PerSite]:
    """Return covariates under a model's names. Where names cannot decide, their order does."""
    if len(by_name) != len(wanted):
        raise InputError(
            f"the model's mean depends on {', '.join(wanted) or 'no covariate'}: give "
            f"{len(wanted)} covariate(s) for the new sites, not {len(by_name)}"
        )
    if len(wanted) == 1 or any(name.startswith(_UNNAMED) for name in [*by_name, *wanted]):
        return dict(zip(wanted, by_name.values(), strict=True))
    normalised = {normalise_name(name): values for name, values in by_name.items()}
    if normalised.keys() != set(map(normalise_name, wanted)):
        raise InputError(f"the covariates must be {', '.join(wanted)}, not {', '.join(by_name)}")
    return {name: normalised[normalise_name(name)] for name in wanted}


def stack_predictors(
    sites: Sites, indices: np.ndarray, covariates: dict[str, np.ndarray]
) -> np.ndarray:
    """Return what a trend depends on at some sites: their positions, then their covariates.

    Raises:
        InputError: if a covariate has no value at one of the sites.
    """
    predictors = [sites.positions(indices)]
    for name, values in covariates.items():
        missing = np.isnan(values[indices])
        if missing.any():
            site = sites.name(indices[missing.argmax()])
            raise InputError(f"{name} has no value at site {site}: mask it, or fill the gap")
        predictors.append(values[indices])
    return np.vstack(predictors)
