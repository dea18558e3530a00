"""Twins: sites that agree in position, record, noise, mean and covariates, and so are one site.

A global grid may repeat its first longitude, and has a whole row at each pole. Such twins predict
each other perfectly, so they would draw every sensor. A model keeps one of each. Two instruments
at one position that differ in anything stay two sites.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .sphere import POLE_LATITUDE

_DEGREE_DIGITS = 7  # Angles are compared to so many decimals, which is about a centimetre.
_STEP_TOLERANCE = 1e-3  # Storing an axis as float32 may move its values by this share of a step.
_CONSTANT_AXIS_TOLERANCE = 1e-9  # An axis that has no step allows only for float64's rounding.
_RECORD_TOLERANCE = 4 * np.finfo(np.float32).eps  # One copy of a record may have been float32.
_NAN_KEY = np.pi  # Stands for NaN, which equals nothing. No real value is likely to be just this.


class Twins(NamedTuple):
    """Pairs of sites, of which the first repeats the second. No original is itself a copy.

    Attributes:
        copies: the indices of the sites that repeat another, in rising order.
        originals: the index of the site that each copy repeats.

    >>> twins = Twins(copies=np.array([2, 3]), originals=np.array([0, 0]))
    >>> twins.original(np.arange(5)).tolist(), twins.without_copies(np.arange(5)).tolist()
    ([0, 1, 0, 0, 4], [0, 1, 4])
    """

    copies: np.ndarray = np.zeros(0, int)
    originals: np.ndarray = np.zeros(0, int)

    def original(self, indices: np.ndarray) -> np.ndarray:
        """Return some indices with each copy replaced by its original."""
        if not len(self.copies):
            return indices
        pair = np.searchsorted(self.copies, indices).clip(max=len(self.copies) - 1)
        return np.where(self.copies[pair] == indices, self.originals[pair], indices)

    def without_copies(self, indices: np.ndarray) -> np.ndarray:
        """Return those of some indices that are no copies."""
        return indices[~np.isin(indices, self.copies)] if len(self.copies) else indices

    def members(self) -> np.ndarray:
        """Return the indices of all copies and originals, in rising order."""
        return np.union1d(self.copies, self.originals)

    def agreeing_in(self, *properties: np.ndarray) -> Twins:
        """Keep only the twins that share each of some properties, which have a value a site.

        A copy that lacks a value (NaN) is taken to share its original's.
        """
        indices = self.members()
        originals = self.original(indices)
        keys = [originals]
        for values in properties:
            keys.append(np.where(np.isnan(values[indices]), values[originals], values[indices]))
        return _equal_columns(np.nan_to_num(np.stack(keys).astype(float), nan=_NAN_KEY), indices)

    def renumbered(self, kept: np.ndarray) -> Twins:
        """Return the same twins, where only the sorted indices `kept` are counted."""
        return Twins(np.searchsorted(kept, self.copies), np.searchsorted(kept, self.originals))


def coincident_points(
    coordinates: np.ndarray, lon_lat: tuple[int, int] | None, indices: np.ndarray
) -> Twins:
    """Find which of some scattered sites share a position, from all sites' coordinates."""
    if not len(coordinates):
        return Twins()
    keys = coordinates[:, indices]
    if lon_lat:
        lon, lat = lon_lat
        keys[lat] = keys[lat].round(_DEGREE_DIGITS)
        # Rounding may reach 360 again, and at a pole every longitude is the same.
        wrapped = (keys[lon] % 360).round(_DEGREE_DIGITS) % 360
        keys[lon] = np.where(abs(keys[lat]) < 90, wrapped, 0)
    return _equal_columns(keys, indices)


def coincident_cells(
    axes: Sequence[np.ndarray], lon_lat: tuple[int, int] | None, mask: np.ndarray | None
) -> Twins:
    """Find the unmasked sites of a grid that share a position. Mostly its axes rule that out."""
    lon, lat = lon_lat or (None, None)
    firsts = [_first_equal(values, circular=axis == lon) for axis, values in enumerate(axes)]
    at_pole = np.zeros(1, bool) if lat is None else abs(axes[lat]) > POLE_LATITUDE
    if not at_pole.any() and all((first == np.arange(len(first))).all() for first in firsts):
        return Twins()

    steps = list(np.meshgrid(*firsts, indexing="ij", sparse=True))
    if lon is not None and lat is not None:
        steps[lon] = np.where(at_pole[steps[lat]], 0, steps[lon])
    keys = np.ravel_multi_index(steps, [len(values) for values in axes]).ravel()
    shared = np.bincount(keys)[keys] > 1
    indices = np.flatnonzero(shared if mask is None else shared & mask.ravel())
    return _equal_columns(keys[None, indices], indices)


def _first_equal(axis: np.ndarray, circular: bool) -> np.ndarray:
    """Return, for each value of an axis, the index of the first that equals it but for rounding."""
    steps = abs(np.diff(axis))
    tolerance = _CONSTANT_AXIS_TOLERANCE
    if steps.any():
        tolerance = _STEP_TOLERANCE * steps[steps > 0].min()
    # The shift keeps a value that is just short of a whole turn beside the first one.
    values = (axis - axis[0] + tolerance) % 360 if circular else axis
    order = np.argsort(values, kind="stable")
    starts_group = np.diff(values[order], prepend=-np.inf) > tolerance
    first_of_group = np.minimum.reduceat(order, np.flatnonzero(starts_group))
    first = np.empty(len(axis), int)
    first[order] = first_of_group[starts_group.cumsum() - 1]
    return first


def _equal_columns(keys: np.ndarray, indices: np.ndarray) -> Twins:
    """Find the sites whose column of `keys` repeats an earlier one. `indices` names the columns."""
    # Equal columns have equal sums under any weights, and sorting one row is quick.
    weights = np.random.default_rng(0).uniform(1, 2, len(keys))
    hashes = sum(weight * row for weight, row in zip(weights, keys, strict=True))
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    suspects = np.flatnonzero(np.isin(hashes, repeated))
    if not len(suspects):
        return Twins()
    columns = keys[:, suspects] + 0.0  # The sum turns -0.0 into 0.0.
    _, first, group = np.unique(columns, axis=1, return_index=True, return_inverse=True)
    return _from_originals(indices[suspects], indices[suspects[first[group.ravel()]]])


def _from_originals(indices: np.ndarray, originals: np.ndarray) -> Twins:
    """Return the twins among some sites in any order, each of which may be its own original."""
    is_copy = indices != originals
    order = np.argsort(indices[is_copy], kind="stable")
    return Twins(indices[is_copy][order], originals[is_copy][order])


def join_twins(old: Twins, new: Twins, coincident: Twins, start: int) -> Twins:
    """Return the twins among some old sites and the new ones, which are numbered from `start`.

    A new site has no record, so it is the twin of any old site at its position.
    """
    on_old = (coincident.copies >= start) & (coincident.originals < start)
    among_new = ~np.isin(new.copies + start, coincident.copies[on_old])
    copies = [old.copies, coincident.copies[on_old], new.copies[among_new] + start]
    originals = [
        old.originals,
        old.original(coincident.originals[on_old]),
        new.originals[among_new] + start,
    ]
    return _from_originals(np.concatenate(copies), np.concatenate(originals))


def split_by_record(coincident: Twins, readings: np.ndarray) -> Twins:
    """Keep only the twins whose (time, site) readings agree too."""
    indices = coincident.members()
    groups = coincident.original(indices)
    # Within each group the sites that have readings come first, so that one of those leads it.
    is_empty = np.isnan(readings[:, indices]).all(axis=0)
    order = np.lexsort((indices, is_empty, groups))
    indices, groups = indices[order], groups[order]

    originals = np.empty(len(indices), int)
    pending = np.arange(len(indices))
    while len(pending):
        # Each round settles every group's first pending site, and those that agree with it.
        _, first, group = np.unique(groups[pending], return_index=True, return_inverse=True)
        leaders, followers = indices[pending[first[group]]], indices[pending]
        same = (leaders == followers) | _agree(readings[:, leaders], readings[:, followers])
        originals[pending[same]] = leaders[same]
        pending = pending[~same]
    return _from_originals(indices, originals)


def _agree(record: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Tell for each column whether two records overlap and agree there, or `other` is empty."""
    differences = abs(record - other)
    tolerance = _RECORD_TOLERANCE * np.fmax.reduce(abs(record), axis=0)
    overlap = ~np.isnan(differences).all(axis=0)
    differ = (differences > tolerance).any(axis=0)
    return (overlap & ~differ) | np.isnan(other).all(axis=0)


def identical_records(readings: np.ndarray) -> Twins:
    """Find twins that have no positions, by a record that varies and is repeated exactly."""
    varying = np.flatnonzero(np.fmax.reduce(readings, axis=0) > np.fmin.reduce(readings, axis=0))
    keys = readings.take(varying, axis=1)
    keys[np.isnan(keys)] = _NAN_KEY
    return _equal_columns(keys, varying)
