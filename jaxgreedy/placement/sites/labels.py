"""The one way in for anything given site by site: it is aligned by its labels, or refused.

Only what has no labels at all, such as a NumPy array, is read in the sites' order.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ...checks import check_numbers
from ...errors import InputError
from ...labelled import is_counting
from .base import Sites
from .dimensions import station_ids
from .gis import Region, is_region, mask_inside
from .joined import Joined
from .lookup import ABSENT
from .matching import match_cells, nearest_cells
from .points import Id

PerSite: TypeAlias = ArrayLike | Mapping[Any, float]
"""A number for each site, in any of these forms:

- one number for all sites;
- an array in the sites' order, either flat or in their shape;
- a dict or a Series, by the sites' ids or by the index of their table;
- a DataArray, or a DataFrame that is laid out as a map, by its coordinates.
"""


def align_values(
    sites: Sites, what: str, given: PerSite | Region, *, strict: bool = False, reach: float = 0
) -> np.ndarray:
    """Return a number for each site, in the sites' order, and NaN where none was given.

    Labels may leave sites out or name others too, but not both: that is a sign of the wrong labels.

    Args:
        sites: the sites to align with.
        what: the argument's name, for a message.
        given: the numbers. A region gives 1 inside it and 0 outside.
        strict: whether to refuse every label that is no site's, unless its value is 0.
        reach: if it is positive, a map on another grid will do. Each site then takes the nearest
            cell within so many of the map's steps.

    Raises:
        InputError: if the labels or the shape are not the sites', or a value is no number.

    >>> from jaxgreedy import Points
    >>> sites = Points([0, 1, 2], ids=["a", "b", "c"])
    >>> align_values(sites, "costs", {"c": 7, "a": 5})
    array([ 5., nan,  7.])
    """
    if is_region(given):
        return mask_inside(sites, what, given).astype(float)
    labelled = _as_labelled(given)
    numbers = list(labelled.values()) if isinstance(labelled, Mapping) else labelled
    values = check_numbers(what, numbers, gaps=True)
    if not values.ndim:
        return np.broadcast_to(values, sites.size)

    source = None
    if reach and hasattr(labelled, "dims"):
        source = nearest_cells(sites, labelled, reach)
    if source is None:
        needed = np.nan_to_num(values).ravel() != 0 if strict else None
        source = align_indices(sites, what, labelled, needed)
    return np.where(source == ABSENT, np.nan, values.ravel()[source])


def align_mask(
    sites: Sites, what: str, given: PerSite | Region, *, strict: bool = False
) -> np.ndarray:
    """Return a flat Boolean mask as `align_values` would, false where nothing was given."""
    values = np.nan_to_num(align_values(sites, what, given, strict=strict))
    if not ((values == 0) | (values == 1)).all():
        raise InputError(f"{what} must be true or false, or 1 or 0, at each site")
    return values == 1


def align_indices(
    sites: Sites, what: str, given: Any, needed: np.ndarray | None = None
) -> np.ndarray:
    """Return, for each site, the flat index of its entry in `given`, or ABSENT.

    Args:
        sites: the sites to align with. If they are joined, `given` may fit just one part.
        what: the argument's name, for a message.
        given: an array, a dict, a Series or a DataArray, of which only the labels are read.
        needed: a flat mask of the entries that must each belong to a site.

    Raises:
        InputError: if the labels or the shape are not the sites'.
    """
    try:
        return _align_with_all(sites, what, given, needed)
    except InputError as refusal:
        pieces = list(sites.pieces()) if isinstance(sites, Joined) else []
        for part, span in reversed(pieces):  # The newest sites are the likeliest to be meant.
            try:
                in_part = _align_with_all(part, what, given, needed)
            except InputError:
                continue
            source = np.full(sites.size, ABSENT)
            source[span] = in_part[part.unmasked]
            return source
        raise refusal from None


def _align_with_all(sites: Sites, what: str, given: Any, needed: np.ndarray | None) -> np.ndarray:
    labels, named = _find_labels(sites, given)
    if labels is not None:
        source = _align_labels(sites, what, labels, named)
        stray = _first_stray(sites, source, len(labels), needed)
        if stray is not None:
            raise InputError(f"{what}: no site has the id {str(labels[stray])!r}")
        return source

    cells = match_cells(sites, what, given) if hasattr(given, "dims") else None
    if cells is not None:
        if _first_stray(sites, cells, np.size(given), needed) is not None:
            raise InputError(
                f"{what}: its coordinates are not the sites'; interpolate it to them first"
            )
        return cells

    if np.shape(given) not in (sites.shape, (sites.size,)):
        raise InputError(f"{what} must have the sites' shape, {sites.shape}, not {np.shape(given)}")
    return np.arange(sites.size)


def _align_labels(sites: Sites, what: str, labels: Sequence[Hashable], named: bool) -> np.ndarray:
    """Return, for each site, the index of its label, or ABSENT."""
    indices = resolve_labels(sites, labels, named)
    matched = np.flatnonzero(indices != ABSENT)
    source = np.full(sites.size, ABSENT)
    source[indices[matched]] = matched
    if np.count_nonzero(source != ABSENT) < len(matched):
        repeated = int(np.bincount(indices[matched]).argmax())
        raise InputError(f"{what}: site {sites.name(repeated)} is repeated")
    return source


def _first_stray(
    sites: Sites, source: np.ndarray, count: int, needed: np.ndarray | None
) -> int | None:
    """Return the first of `count` entries that belongs to no site, although it has to.

    If a site was left out, all entries have to. Otherwise only the `needed` ones do.
    """
    stray = np.ones(count, bool)
    stray[source[source != ABSENT]] = False
    if (source[sites.unmasked] != ABSENT).all():
        stray &= False if needed is None else needed
    return int(stray.argmax()) if stray.any() else None


def _as_labelled(given: Any) -> Any:
    """Turn a table that is laid out as a map, or a Series by coordinates, into a DataArray."""
    if hasattr(given, "columns") and given.shape[1] == 1:
        given = given.iloc[:, 0]
    if hasattr(given, "columns"):
        if all(is_counting(axis) and axis.name is None for axis in given.axes):
            return given.to_numpy()
        import xarray  # It is slow to import.

        return xarray.DataArray(given)
    if hasattr(given, "iloc") and given.index.nlevels > 1:
        return given.to_xarray()
    return given


def _find_labels(sites: Sites, given: Any) -> tuple[Sequence[Hashable] | None, bool]:
    """Return the labels that `given` carries, and whether they are more than a table's index."""
    if isinstance(given, Mapping):
        return list(given), True
    if hasattr(given, "iloc"):
        default_index = is_counting(given.index) and given.index.name is None
        if default_index and len(given) == sites.size and sites.rows is None:
            return None, False
        return given.index.tolist(), given.index.name is not None
    if hasattr(given, "dims") and (ids := station_ids(given)) is not None:
        along_axis = given.dims[0] in (*sites.axis_names, *sites.dims) and len(sites.shape) > 1
        if not along_axis and (sites.ids or len(given.coords) == 1):
            return ids, True
    return None, False


def resolve_labels(sites: Sites, labels: Sequence[Hashable], named: bool) -> np.ndarray:
    """Return the index of the site that each label means, or ABSENT.

    An integer may be an id, or a label in the index of the sites' table. Labels that are `named`,
    as a column is, are ids if any of them is one. Others are ids only if that finds more sites.
    """
    by_id = _look_up(labels, sites.ids or ())
    if any(isinstance(label, Id) for label in labels):
        return by_id
    integers = [label for label in labels if isinstance(label, int | np.integer)]
    if sites.rows is not None and len(set(sites.rows)) == len(sites.rows):
        by_table = _look_up(labels, sites.rows)
    elif len(integers) == len(labels) and (named or not sites.ids):
        by_table = np.array([i if 0 <= i < sites.size else ABSENT for i in integers], int)
    else:
        return by_id
    id_hits, table_hits = np.count_nonzero(by_id != ABSENT), np.count_nonzero(by_table != ABSENT)
    return by_id if (named and id_hits > 0) or id_hits > table_hits else by_table


def _look_up(labels: Sequence[Hashable], names: Sequence[Hashable]) -> np.ndarray:
    """Return each label's index among some names. They are compared as text, so 7 matches "7"."""
    index_of = {str(name): index for index, name in enumerate(names)}
    return np.array([index_of.get(str(label), ABSENT) for label in labels], int)
