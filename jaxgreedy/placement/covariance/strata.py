"""Stratified samples of sites: compact groups, each of which one site stands for."""

import numpy as np

from ..sites.lookup import ABSENT
from .layout import in_tiles

_CLASS_RATIO = 4  # Weights within this factor of each other may share a group.


def stratified_sample(
    coordinates: np.ndarray, weights: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return about `most` sites, and weights with which they stand for all.

    Each is the site nearest to the centre of a stratum, and has that stratum's whole weight.
    """
    sites, totals = [], []
    for groups in _strata(coordinates, weights, most):
        members = coordinates[:, groups]
        centres, total = _centres(members, weights, groups)
        squares = ((members - centres[:, :, None]) ** 2).sum(axis=0)
        middle = np.where(groups == ABSENT, np.inf, squares).argmin(axis=1)
        sites.append(groups[np.arange(len(groups)), middle])
        totals.append(total)
    return np.concatenate(sites), np.concatenate(totals)


def pooled(
    coordinates: np.ndarray, weights: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coordinates of the centres of about `most` strata, and the weight of each.

    The centres are not sites. A mean over them is exact for any linear function.
    """
    classes = _strata(coordinates, weights, most)
    parts = [_centres(np.take(coordinates, groups, axis=1), weights, groups) for groups in classes]
    centres, totals = zip(*parts, strict=True)
    return np.concatenate(centres, axis=1), np.concatenate(totals)


def _strata(coordinates: np.ndarray, weights: np.ndarray, most: int) -> list[np.ndarray]:
    """Group the sites that have weight, and return the groups of each class of weight.

    Half of the groups are spread evenly over the sites, and half follow the weight. So a few heavy
    sites, such as towns, each stand for themselves alone.
    """
    sites = np.flatnonzero(weights)
    if len(sites) <= most:
        return [sites[:, None]]
    own = weights[sites].astype(float)
    if own.max() < _CLASS_RATIO * own.min():
        return [in_groups(coordinates, sites, most)]
    chances = (own / own.sum() + 1 / len(sites)) / 2
    # Sites far below the mean weight have the same chance, so they form one class.
    classes = (np.log(chances / chances.min()) / np.log(_CLASS_RATIO)).astype(int)
    quotas = np.bincount(classes, chances) * most
    return [
        in_groups(coordinates, sites[classes == number], int(np.ceil(quota)))
        for number, quota in enumerate(quotas)
        if quota
    ]


def _centres(
    members: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's centre of weight, given its members' coordinates, and its weight."""
    own = np.where(groups == ABSENT, 0.0, weights[groups])
    totals = own.sum(axis=1)
    return (members * own).sum(axis=2) / totals, totals


def in_groups(coordinates: np.ndarray, sites: np.ndarray, most: int) -> np.ndarray:
    """Return a row of sites for each compact group. The last may be filled up with ABSENT."""
    layout = in_tiles(coordinates[:, sites], -(-len(sites) // most))
    groups = np.where(layout.rows == ABSENT, ABSENT, sites[layout.rows])
    groups = groups.reshape(-1, layout.tile)
    return groups[groups[:, 0] != ABSENT]
