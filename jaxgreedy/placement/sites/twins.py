"""Sites that agree in position, record, noise, mean and covariates are one site.

A global grid may repeat its first longitude, and has a whole row at each pole. Such twins predict
each other perfectly, so they would draw every sensor. A model keeps one of each. Two instruments
at one position that differ in anything stay two sites.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_DIGITS = 7  # of a degree: about a centimetre


class Twins(NamedTuple):
    """Site `copies[i]`, in rising order, is site `originals[i]` again. No original is a copy."""

    copies: np.ndarray = np.zeros(0, int)
    originals: np.ndarray = np.zeros(0, int)

    def original(self, indices: np.ndarray) -> np.ndarray:
        if not len(self.copies):
            return indices
        at = np.searchsorted(self.copies, indices).clip(max=len(self.copies) - 1)
        return np.where(self.copies[at] == indices, self.originals[at], indices)

    def without_copies(self, indices: np.ndarray) -> np.ndarray:
        return indices[~np.isin(indices, self.copies)] if len(self.copies) else indices

    def agreeing_in(self, *properties: np.ndarray) -> "Twins":
        """Keep only the twins that share each of some properties, which have a value a site.

        A copy that lacks a value (NaN) is taken to share its original's.
        """
        sites = np.union1d(*self)
        originals = self.original(sites)
        own = (np.where(np.isnan(p[sites]), p[originals], p[sites]) for p in properties)
        return equal(np.nan_to_num(np.stack([originals, *own]).astype(float), nan=np.pi), sites)

    def within(self, kept: np.ndarray) -> "Twins":
        """The same, with the sites counted along `kept`."""
        return Twins(*(np.searchsorted(kept, sites) for sites in self))


def among_points(axes: np.ndarray, lon_lat: tuple[int, int] | None, kept: np.ndarray) -> Twins:
    if not len(axes):
        return Twins()
    keys = axes[:, kept]
    if lon_lat:
        lon, lat = lon_lat
        keys[lat] = keys[lat].round(_DIGITS)
        keys[lon] = np.where(abs(keys[lat]) < 90, (keys[lon] % 360).round(_DIGITS) % 360, 0)
    return equal(keys, kept)


def in_grid(
    axes: Sequence[np.ndarray], lon_lat: tuple[int, int] | None, mask: np.ndarray | None
) -> Twins:
    lon, lat = lon_lat or (None, None)
    firsts = [_first_like(axis, circular=a == lon) for a, axis in enumerate(axes)]
    poles = np.zeros(1, bool) if lat is None else abs(axes[lat]) > 90 - 1e-5
    if not poles.any() and all((first == np.arange(len(first))).all() for first in firsts):
        return Twins()
    cells = list(np.meshgrid(*firsts, indexing="ij", sparse=True))
    if lon is not None and lat is not None:
        cells[lon] = np.where(poles[cells[lat]], 0, cells[lon])
    places = np.ravel_multi_index(cells, [len(axis) for axis in axes]).ravel()
    shared = np.bincount(places)[places] > 1
    kept = np.flatnonzero(shared if mask is None else shared & mask.ravel())
    return equal(places[None, kept], kept)


def _first_like(axis: np.ndarray, circular: bool) -> np.ndarray:
    """For each value, the first that equals it to a thousandth of a step, as float32 may leave."""
    steps = abs(np.diff(axis))
    near = 1e-3 * steps[steps > 0].min() if steps.any() else 1e-9
    around = (axis - axis[0] + near) % 360 if circular else axis
    order = np.argsort(around, kind="stable")
    starts = np.diff(around[order], prepend=-np.inf) > near
    first = np.empty(len(axis), int)
    first[order] = np.minimum.reduceat(order, np.flatnonzero(starts))[starts.cumsum() - 1]
    return first


def equal(keys: np.ndarray, sites: np.ndarray) -> Twins:
    """The sites whose column of `keys` repeats an earlier one."""
    # Equal columns have equal sums under any weights, and sorting one row is quick.
    sums = sum(weight * row for weight, row in zip(_weights(len(keys)), keys, strict=True))
    ordered = np.sort(sums)
    suspects = np.flatnonzero(np.isin(sums, ordered[1:][ordered[1:] == ordered[:-1]]))
    if not len(suspects):
        return Twins()
    _, first, kind = np.unique(
        keys[:, suspects] + 0.0, axis=1, return_index=True, return_inverse=True
    )
    found, originals = sites[suspects], sites[suspects[first[kind.ravel()]]]
    return Twins(found[found != originals], originals[found != originals])


def _weights(count: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(1, 2, count)


def across(old: Twins, new: Twins, coincident: Twins, start: int) -> Twins:
    """Return the twins among some old sites and the new ones, which are numbered from `start`.

    A new site has no record, so it is the twin of any old site at its position.
    """
    on_old = (coincident.copies >= start) & (coincident.originals < start)
    among_new = ~np.isin(new.copies + start, coincident.copies[on_old])
    copies = np.r_[old.copies, coincident.copies[on_old], new.copies[among_new] + start]
    originals = np.r_[
        old.originals, old.original(coincident.originals[on_old]), new.originals[among_new] + start
    ]
    return Twins(np.sort(copies), originals[np.argsort(copies)])


def with_one_record(by_place: Twins, values: np.ndarray) -> Twins:
    """The twins whose readings agree too. Two instruments at one place stay two sites."""
    sites = np.union1d(*by_place)
    places, seen = by_place.original(sites), ~np.isnan(values[:, sites])
    order = np.lexsort((sites, ~seen.any(axis=0), places))
    sites, places, original = sites[order], places[order], np.empty(len(sites), int)
    left = np.arange(len(sites))
    while len(left):  # each round settles every place's first site, and those that agree with it
        _, first, place = np.unique(places[left], return_index=True, return_inverse=True)
        leaders = sites[left[first[place]]]
        same = (leaders == sites[left]) | _agree(values[:, leaders], values[:, sites[left]])
        original[left[same]], left = leaders[same], left[~same]
    order = np.argsort(sites)
    order = order[(sites != original)[order]]
    return Twins(sites[order], original[order])


def _agree(record: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Equal to float32's rounding wherever both have a reading, or `other` has none at all."""
    gaps = abs(record - other)
    near = 4 * np.finfo(np.float32).eps * np.fmax.reduce(abs(record), axis=0)
    shared = ~np.isnan(gaps).all(axis=0)
    return shared & ~(gaps > near).any(axis=0) | np.isnan(other).all(axis=0)


def by_record_alone(values: np.ndarray) -> Twins:
    """Without positions, a record that varies and is repeated to the last digit gives them away."""
    varied = np.flatnonzero(np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0))
    return equal(np.nan_to_num(values[:, varied], nan=np.pi), varied)
