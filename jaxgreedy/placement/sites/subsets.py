"""Sets of sites as users name them: by index, by id, by position or with a mask."""

from collections.abc import Mapping, Set
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ...errors import InputError
from .base import Sites
from .gis import is_geometry, is_region
from .joined import Joined
from .labels import align_mask, resolve_labels
from .lookup import ABSENT, sites_at
from .names import coordinate_columns
from .points import Id, as_sites

SomeSites: TypeAlias = ArrayLike | Set[Any] | Sites
"""Some of a model's sites, in any of these forms:

- their indices or their ids, in a list, a set or an array. Bare integers are indices, and those
  that come from a Series, an Index or `plan.sites` are labels;
- their coordinates: an (n, d) array, a DataFrame, a GeoDataFrame of points, `Points` or a `Grid`;
- a mask of true and false or of 1 and 0, in any form of `PerSite`;
- a `Region` that holds them.
"""


def find_sites(sites: Sites, what: str, chosen: Any, *, strict: bool = True) -> np.ndarray:
    """Return the indices of some sites, in the order in which they were given.

    Args:
        sites: all the sites.
        what: the argument's name, for a message.
        chosen: any form of `SomeSites`.
        strict: whether each entry must mean just one site. If not, a labelled mask may cover other
            sites too, and a position that several instruments share means all of them.

    Raises:
        InputError: if an entry means no site or is ambiguous, or `chosen` has none of these forms.

    >>> from jaxgreedy import Points
    >>> sites = Points([[0, 0], [0, 1], [5, 5]], ids=["a", "b", "c"])
    >>> [find_sites(sites, "existing", c).tolist() for c in ([2], ["c"], [[5, 5]], [0, 0, 1])]
    [[2], [2], [2], [2]]
    """
    if isinstance(chosen, Mapping) or is_region(chosen):
        return np.flatnonzero(align_mask(sites, what, chosen, strict=strict))
    if isinstance(chosen, Set):
        chosen = sorted(chosen, key=str if any(isinstance(one, str) for one in chosen) else None)
    has_coordinate_columns = bool(coordinate_columns(getattr(chosen, "columns", ())))
    if isinstance(chosen, Sites) or is_geometry(chosen) or has_coordinate_columns:
        return _find_other_sites(sites, what, as_sites(chosen), strict)

    try:
        array = np.atleast_1d(np.asarray(chosen))
    except ValueError:
        raise _unknown_form(what) from None
    if not array.size:
        return np.zeros(0, int)
    if _is_mask(sites, array):
        return np.flatnonzero(align_mask(sites, what, chosen, strict=strict))
    if array.ndim == 1 and array.dtype.kind in "iu" and not _are_labels(chosen):
        return _check_indices(sites, what, array)
    if array.ndim == 1 and array.dtype.kind in "iuUO":
        return _find_labels(sites, what, chosen, array)
    axes = len(sites.axis_names)
    if array.dtype.kind in "fiu" and (array.shape[1:] == (axes,) or array.ndim == axes == 1):
        return _find_coordinates(sites, what, array.reshape(-1, axes).T.astype(float), strict)
    raise _unknown_form(what)


def _unknown_form(what: str) -> InputError:
    return InputError(
        f"{what} must be site indices, ids, coordinates with a row a site, or a mask of the "
        "sites' shape"
    )


def _is_mask(sites: Sites, array: np.ndarray) -> bool:
    """Tell whether an array is a mask, and not indices or coordinates that happen to be 0 or 1."""
    if array.dtype.kind == "O":
        return any(isinstance(entry, bool | np.bool_) for entry in array.flat)
    # Three 0s and 1s cannot be distinct indices, so they are a mask. Two can.
    if array.dtype.kind not in "fiu" or array.size < 3:
        return array.dtype == bool
    shapes = [part.shape for part in (sites.parts if isinstance(sites, Joined) else [sites])]
    if array.shape[1:] == (len(sites.axis_names),) and array.shape not in shapes:
        return False  # These are corners of the unit cube.
    return bool(((array == 0) | (array == 1) | np.isnan(array)).all())


def _are_labels(integers: Any) -> bool:
    """Tell whether integers come from an index or a column, and not from `plan.indices`."""
    if hasattr(integers, "to_numpy"):
        return integers.name != "index"  # A plan's table has its indices under that name.
    entries = integers if isinstance(integers, list | tuple) else [integers]
    return any(isinstance(entry, Id) for entry in entries)


def _check_indices(sites: Sites, what: str, indices: np.ndarray) -> np.ndarray:
    outside = indices[(indices < 0) | (indices >= sites.size)]
    if outside.size:
        raise InputError(f"{what}: index {outside[0]} is out of range, 0 to {sites.size - 1}")
    return indices.astype(int)


def _find_labels(sites: Sites, what: str, chosen: Any, array: np.ndarray) -> np.ndarray:
    # A list is read as it is, since its array has lost the type of each `Id`.
    labels = list(chosen) if isinstance(chosen, list | tuple) else array.tolist()
    named = isinstance(chosen, Id) or getattr(chosen, "name", None) is not None
    found = resolve_labels(sites, labels, named)
    if (found == ABSENT).any():
        raise InputError(f"{what}: no site has the id {str(labels[found.argmin()])!r}")
    return found


def _find_other_sites(sites: Sites, what: str, given: Sites, strict: bool) -> np.ndarray:
    """Find sites by their ids where the coordinates agree, or else by their coordinates."""
    coordinates = given.coordinates_like(sites, given.unmasked) if sites.axis_names else None
    # The ids come first, because they tell two instruments at one position apart.
    if given.ids:
        found = resolve_labels(sites, [str(name) for name in given.ids], named=True)
        if (found != ABSENT).all():
            if coordinates is None:
                return found
            own = sites.coordinates(found)
            if own.shape == coordinates.shape and np.allclose(own, coordinates):
                return found
    if coordinates is None:
        raise InputError(f"{what} gives positions, and the model's sites have none")
    return _check_found(sites, what, coordinates, sites_at(sites, coordinates), strict)


def _find_coordinates(sites: Sites, what: str, coordinates: np.ndarray, strict: bool) -> np.ndarray:
    """Find sites by (axes, n) coordinates that carry no names."""
    if not np.isfinite(coordinates).all():
        raise InputError(f"{what}: the coordinates must be finite")
    found = sites_at(sites, coordinates)
    # Users type the longitude first, but `plan.sites` follows the axes, so both orders occur.
    if sites.lon_lat == (1, 0):
        swapped = sites_at(sites, coordinates[::-1])
        if (swapped != ABSENT).all():
            if (found == ABSENT).any():
                found = swapped
            elif (swapped != found).any():
                raise InputError(
                    f"{what}: either column could be the longitude; give a DataFrame with columns "
                    "lon and lat"
                )
    return _check_found(sites, what, coordinates, found, strict)


def _check_found(
    sites: Sites, what: str, coordinates: np.ndarray, found: np.ndarray, strict: bool
) -> np.ndarray:
    """Refuse a position that has no site. One that has several means them all, unless `strict`."""
    if (found == ABSENT).any():
        where = ", ".join(f"{value:g}" for value in coordinates[:, found.argmin()])
        raise InputError(f"{what}: there is no site at ({where}); a kernel model can extend to it")
    if sites.rectilinear:
        return found
    copies, originals = sites.coincident
    ambiguous = np.isin(originals, found) & ~np.isin(copies, sites.twins.copies)
    if not strict:
        return np.append(found, copies[ambiguous])
    if isinstance(sites, Joined):  # A station comes before a new site on top of it.
        ends = [span.stop for _, span in sites.pieces()]
        ambiguous &= np.digitize(copies, ends) == np.digitize(originals, ends)
    if ambiguous.any():
        pair = ambiguous.argmax()
        one, other = sites.name(originals[pair]), sites.name(copies[pair])
        raise InputError(
            f"{what}: the sites {one} and {other} differ and share a position: give ids or indices"
        )
    return found
