"""Covariates of the mean, such as elevation: some named numbers for each site."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ...errors import InputError
from .labels import PerSite, per_site
from .names import simplified
from .sites import Sites

Covariates: TypeAlias = PerSite | Mapping[str, PerSite]


def as_covariates(
    sites: Sites, given: Covariates | None, wanted: Sequence[str] | None = None
) -> dict[str, np.ndarray]:
    """A value for every site under each name, in the order of the names `wanted`, if given.

    A map of a covariate need not have the sites' own coordinates: each takes its cell's value.
    """
    columns = {} if given is None else _columns(sites, given)
    if wanted is not None:
        if len(columns) != len(wanted):
            raise InputError(
                f"the model's mean depends on {', '.join(wanted) or 'no covariate'}: give "
                f"{len(wanted)} covariate(s) for the new sites, not {len(columns)}"
            )
        named = [not any(map(_is_unnamed, names)) for names in (columns, wanted)]
        spelled = {simplified(name): values for name, values in columns.items()}
        if len(wanted) == 1 or not all(named):
            columns = dict(zip(wanted, columns.values(), strict=True))
        elif spelled.keys() == set(map(simplified, wanted)):
            columns = {name: spelled[simplified(name)] for name in wanted}
        else:
            raise InputError(
                f"the covariates must be {', '.join(wanted)}, not {', '.join(columns)}"
            )
    return {name: per_site(sites, name, values, reach=1) for name, values in columns.items()}


def _is_unnamed(name: str) -> bool:
    return name.startswith("covariate ")


def _columns(sites: Sites, given: Any) -> dict[str, Any]:
    if hasattr(given, "data_vars") or (hasattr(given, "columns") and len(given) == sites.size):
        return {str(name): given[name] for name in given}
    if isinstance(given, Mapping) and all(np.ndim(values) for values in given.values()):
        return {str(name): values for name, values in given.items()}
    if hasattr(given, "columns") and len(sites.shape) == 1:
        return {str(name): given[name] for name in given}
    shape: tuple[int, ...] = () if isinstance(given, Mapping) else np.shape(given)
    several = shape not in (sites.shape, (sites.size,)) and shape[:-1] in (
        sites.shape,
        (sites.size,),
    )
    if several and not hasattr(given, "dims"):
        return {f"covariate {c + 1}": np.asarray(given)[..., c] for c in range(shape[-1])}
    return {str(getattr(given, "name", None) or "covariate 1"): given}


def with_positions(
    sites: Sites, indices: np.ndarray, covariates: dict[str, np.ndarray]
) -> np.ndarray:
    """The places of a `Trend`."""
    for name, values in covariates.items():
        if np.isnan(values[indices]).any():
            site = sites.name(indices[np.isnan(values[indices]).argmax()])
            raise InputError(f"{name} has no value at site {site}: mask it, or fill the gap")
    return np.vstack([sites.positions(indices), *(v[indices] for v in covariates.values())])
