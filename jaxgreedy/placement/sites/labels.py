"""The one way in for anything given site by site: it is aligned by its labels, or refused.

Only what has no labels at all, such as a NumPy array, is read by position.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ...checks import check_numbers
from ...errors import InputError
from ...labelled import is_counting
from .dimensions import ids_of
from .gis import inside, is_region
from .joined import Joined
from .lookup import ABSENT, cells_at, cells_near
from .sites import Id, Sites

PerSite: TypeAlias = ArrayLike | Mapping[Any, float]  # a Series or a DataArray is ArrayLike


def per_site(
    sites: Sites, what: str, given: PerSite, *, strict: bool = False, reach: float = 0
) -> np.ndarray:
    """A number for each site, and NaN where none was given.

    Labels may leave sites out or name others too, but not both: that is a sign of the wrong
    labels. With `strict`, a label that is no site is refused unless its value is 0. With
    a `reach`, a map on another grid will do: each site takes the nearest cell within so many steps.
    """
    if is_region(given):
        return inside(sites, what, given).astype(float)
    given = _as_labelled(given)
    values = check_numbers(
        what, list(given.values()) if isinstance(given, Mapping) else given, gaps=True
    )
    if not values.ndim:
        return np.broadcast_to(values, sites.size)
    if reach and hasattr(given, "dims") and (cells := cells_near(sites, given, reach)) is not None:
        return np.where(cells == ABSENT, np.nan, values.ravel()[cells])
    source = sources(
        sites, what, given, needed=np.nan_to_num(values).ravel() != 0 if strict else None
    )
    return np.where(source == ABSENT, np.nan, values.ravel()[source])


def mask_of(sites: Sites, what: str, given: PerSite, *, strict: bool = False) -> np.ndarray:
    values = np.nan_to_num(per_site(sites, what, given, strict=strict))
    if not ((values == 0) | (values == 1)).all():
        raise InputError(f"{what} must be true or false, or 1 or 0, at each site")
    return values == 1


def sources(sites: Sites, what: str, given: Any, needed: np.ndarray | None = None) -> np.ndarray:
    """For each site, its flat position in `given`, or ABSENT. Those `needed` must be sites."""
    try:
        return _sources(sites, what, given, needed)
    except InputError as refusal:
        for part, where in reversed([*sites.pieces()] if isinstance(sites, Joined) else []):
            try:
                found = _sources(part, what, given, needed)[part.unmasked]
            except InputError:
                continue
            source = np.full(sites.size, ABSENT)
            source[where] = found
            return source
        raise refusal from None


def _sources(sites: Sites, what: str, given: Any, needed: np.ndarray | None) -> np.ndarray:
    labels, named = _labels(sites, given)
    if labels is not None:
        found = indices_of(sites, what, labels, named)
        source = np.full(sites.size, ABSENT)
        source[found[found != ABSENT]] = np.flatnonzero(found != ABSENT)
        if np.count_nonzero(source != ABSENT) < np.count_nonzero(found != ABSENT):
            repeated = np.bincount(found[found != ABSENT]).argmax()
            raise InputError(f"{what}: site {sites.name(int(repeated))} is repeated")
    elif hasattr(given, "dims") and (cells := cells_at(sites, what, given)) is not None:
        source = cells
    elif np.shape(given) in (sites.shape, (sites.size,)):
        return np.arange(sites.size)
    else:
        raise InputError(f"{what} must have the sites' shape, {sites.shape}, not {np.shape(given)}")

    stray = np.ones(np.size(given) if labels is None else len(labels), bool)
    stray[source[source != ABSENT]] = False
    if not (source[sites.unmasked] == ABSENT).any():
        stray &= False if needed is None else needed
    if stray.any() and labels is not None:
        raise InputError(f"{what}: no site has the id {str(labels[int(stray.argmax())])!r}")
    if stray.any():
        raise InputError(
            f"{what}: its coordinates are not the sites'; interpolate it to them first"
        )
    return source


def _as_labelled(given: Any) -> Any:
    """A table that is laid out as a map, or a Series indexed by coordinates, is a DataArray."""
    if hasattr(given, "columns") and given.shape[1] == 1:
        given = given.iloc[:, 0]
    if hasattr(given, "columns"):
        if all(is_counting(axis) and axis.name is None for axis in given.axes):
            return given.to_numpy()
        import xarray

        return xarray.DataArray(given)
    if hasattr(given, "iloc"):
        return given.to_xarray() if given.index.nlevels > 1 else given
    return given


def _labels(sites: Sites, given: Any) -> tuple[Sequence[Any] | None, bool]:
    """The ids that `given` carries, and whether they are known to be more than row numbers."""
    if isinstance(given, Mapping):
        return list(given), True
    if hasattr(given, "iloc"):
        plain = is_counting(given.index) and given.index.name is None
        if plain and len(given) == sites.size and sites.rows is None:
            return None, False
        return given.index.tolist(), given.index.name is not None
    if hasattr(given, "dims") and (ids := ids_of(given)) is not None:
        by_axis = given.dims[0] in (*sites.axis_names, *sites.dims) and len(sites.shape) > 1
        if not by_axis and (sites.ids or len(given.coords) == 1):
            return ids, True
    return None, False


def indices_of(sites: Sites, what: str, labels: Sequence[Any], named: bool) -> np.ndarray:
    """The site that each label means, or ABSENT.

    A whole number may be an id, or the label of a row of the sites' table. The reading that
    finds more sites wins. On a draw, labels that are `named` are ids and others are rows.
    """

    def among(names: Sequence[Any]) -> np.ndarray:
        index = {str(name): i for i, name in enumerate(names)}
        return np.array([index.get(str(label), ABSENT) for label in labels], int)

    by_id = among(sites.ids or ())
    if any(isinstance(label, Id) for label in labels):
        return by_id
    if sites.rows is not None and len(set(sites.rows)) == len(sites.rows):
        by_row = among(sites.rows)
    elif all(isinstance(label, int | np.integer) for label in labels) and (named or not sites.ids):
        by_row = np.array([i if 0 <= i < sites.size else ABSENT for i in labels], int)
    else:
        return by_id
    ids, rows = (np.count_nonzero(found != ABSENT) for found in (by_id, by_row))
    return by_id if (named and ids > 0) or ids > rows else by_row
