"""Sets of sites as users name them: by index, by id, by position or with a mask."""

from collections.abc import Mapping, Set
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ...errors import InputError
from .gis import inside, is_geometry, is_region
from .joined import Joined
from .labels import indices_of, mask_of
from .lookup import ABSENT, sites_at
from .names import coordinate_columns
from .sites import Grid, Id, Sites, as_sites

SomeSites: TypeAlias = ArrayLike | Set[Any] | Sites


def find(sites: Sites, what: str, chosen: Any, *, strict: bool = True) -> np.ndarray:
    """The indices of the chosen sites. Unless `strict`, a labelled mask may cover others too."""
    if isinstance(chosen, Mapping):
        return np.flatnonzero(mask_of(sites, what, chosen, strict=strict))
    if isinstance(chosen, Set):
        chosen = sorted(chosen, key=str if any(isinstance(c, str) for c in chosen) else None)
    if is_region(chosen):
        return np.flatnonzero(inside(sites, what, chosen))
    if (
        isinstance(chosen, Sites)
        or is_geometry(chosen)
        or coordinate_columns(getattr(chosen, "columns", ()))
    ):
        return _at_named_positions(sites, what, as_sites(chosen), strict)
    try:
        array = np.atleast_1d(np.asarray(chosen))
    except ValueError:
        raise _misshapen(what) from None
    if not array.size:
        return np.zeros(0, int)
    if _is_mask(sites, array):
        return np.flatnonzero(mask_of(sites, what, chosen, strict=strict))
    whole = array.ndim == 1 and array.dtype.kind in "iu"
    if array.ndim == 1 and (array.dtype.kind in "UO" or (whole and _are_labels(chosen))):
        labels = list(chosen) if isinstance(chosen, list | tuple) else array.tolist()
        named = isinstance(chosen, Id) or getattr(chosen, "name", None) is not None
        found = indices_of(sites, what, labels, named)
        if (found == ABSENT).any():
            raise InputError(f"{what}: no site has the id {str(labels[found.argmin()])!r}")
        return found
    if whole:
        if (outside := array[(array < 0) | (array >= sites.size)]).size:
            raise InputError(f"{what}: index {outside[0]} is out of range, 0 to {sites.size - 1}")
        return array.astype(int)
    axes = len(sites.axis_names)
    if array.dtype.kind in "fiu" and (array.shape[1:] == (axes,) or array.ndim == axes == 1):
        return _at_positions(sites, what, array.reshape(-1, axes).T.astype(float), strict)
    raise _misshapen(what)


def _misshapen(what: str) -> InputError:
    return InputError(
        f"{what} must be site indices, ids, coordinates with a row a site, or a mask of the "
        "sites' shape"
    )


def _is_mask(sites: Sites, array: np.ndarray) -> bool:
    """Three 0s and 1s cannot be distinct indices, so they are a mask. Two can."""
    if array.dtype.kind == "O" and any(isinstance(x, bool | np.bool_) for x in array.flat):
        return True
    if array.dtype.kind not in "fiu" or array.size < 3:
        return array.dtype == bool
    shapes = [part.shape for part in (sites.parts if isinstance(sites, Joined) else [sites])]
    corners = array.shape[1:] == (len(sites.axis_names),) and array.shape not in shapes
    return not corners and bool(((array == 0) | (array == 1) | np.isnan(array)).all())


def _are_labels(chosen: Any) -> bool:
    """Whether whole numbers come from an index or a column, and not from `plan.indices`."""
    if hasattr(chosen, "to_numpy"):
        return chosen.name != "index"
    return any(
        isinstance(c, Id) for c in (chosen if isinstance(chosen, list | tuple) else [chosen])
    )


def _at_named_positions(sites: Sites, what: str, given: Sites, strict: bool) -> np.ndarray:
    coordinates = given.on_axes_of(sites, given.unmasked) if sites.axis_names else None
    if given.ids and (found := indices_of(sites, what, [*map(str, given.ids)], True)).min() >= 0:
        at = sites.coordinates(found)
        if coordinates is None or (at.shape == coordinates.shape and np.allclose(at, coordinates)):
            return found  # which tells two instruments at one place apart
    if coordinates is None:
        raise InputError(f"{what} gives positions, and the model's sites have none")
    return _all_found(sites, what, coordinates, sites_at(sites, coordinates), strict)


def _at_positions(sites: Sites, what: str, coordinates: np.ndarray, strict: bool) -> np.ndarray:
    if not np.isfinite(coordinates).all():
        raise InputError(f"{what}: the coordinates must be finite")
    found = sites_at(sites, coordinates)
    if sites.lon_lat == (1, 0):  # users type longitude first, and `plan.sites` follows the axes
        swapped = sites_at(sites, coordinates[::-1])
        if (found == ABSENT).any() and (swapped != ABSENT).all():
            found = swapped
        elif (swapped != ABSENT).all() and (swapped != found).any():
            raise InputError(
                f"{what}: either column could be the longitude; give a DataFrame with columns "
                "lon and lat"
            )
    return _all_found(sites, what, coordinates, found, strict)


def _all_found(
    sites: Sites, what: str, coordinates: np.ndarray, found: np.ndarray, strict: bool
) -> np.ndarray:
    """Unless `strict`, a position that several different instruments share means all of them."""
    if (found == ABSENT).any():
        where = ", ".join(f"{x:g}" for x in coordinates[:, found.argmin()])
        raise InputError(f"{what}: there is no site at ({where}); a kernel model can extend to it")
    if isinstance(sites, Grid):
        return found
    copies, originals = sites.coincident
    rivals = np.isin(originals, found) & ~np.isin(copies, sites.twins.copies)
    if not strict:
        return np.append(found, copies[rivals])
    if isinstance(sites, Joined):  # A station comes before a new site on top of it.
        ends = [where.stop for _, where in sites.pieces()]
        rivals &= np.digitize(copies, ends) == np.digitize(originals, ends)
    if rivals.any():
        one, other = (sites.name(some[rivals.argmax()]) for some in (originals, copies))
        raise InputError(
            f"{what}: the sites {one} and {other} differ and share a position: give ids or indices"
        )
    return found
