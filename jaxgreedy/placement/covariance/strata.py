"""Stratified samples of sites: compact groups, each of which one site stands for."""

import numpy as np

from ..sites.lookup import ABSENT
from .layout import in_tiles

_CLASS_RATIO = 4  # Weights within this factor of each other may share a group.


def stratified_sample(
    coordinates: np.ndarray, weights: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return about `most` sites, and weights with which they stand for all.

    Half of the sample is spread evenly over the sites that have weight, and half follows the
    weight. So a few heavy sites, such as towns, each stand for themselves alone.
    """
    sites = np.flatnonzero(weights)
    if len(sites) <= most:
        return sites, weights[sites].astype(float)
    own = weights[sites].astype(float)
    if own.max() < _CLASS_RATIO * own.min():
        return _group_centres(coordinates, weights, sites, most)
    chances = (own / own.sum() + 1 / len(sites)) / 2
    # Sites far below the mean weight have the same chance, so they form one class.
    classes = (np.log(chances / chances.min()) / np.log(_CLASS_RATIO)).astype(int)
    quotas = np.bincount(classes, chances) * most
    parts = [
        _group_centres(coordinates, weights, sites[classes == number], int(np.ceil(quota)))
        for number, quota in enumerate(quotas)
        if quota
    ]
    return np.concatenate([p[0] for p in parts]), np.concatenate([p[1] for p in parts])


def _group_centres(
    coordinates: np.ndarray, weights: np.ndarray, sites: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the site nearest each group's centre of weight, and each group's whole weight."""
    groups = in_groups(coordinates, sites, most)
    own, at = np.where(groups == ABSENT, 0.0, weights[groups]), coordinates[:, groups]
    centres = (at * own).sum(axis=2, keepdims=True) / own.sum(axis=1, keepdims=True)
    middle = np.where(groups == ABSENT, np.inf, ((at - centres) ** 2).sum(axis=0)).argmin(axis=1)
    return groups[np.arange(len(groups)), middle], own.sum(axis=1)


def in_groups(coordinates: np.ndarray, sites: np.ndarray, most: int) -> np.ndarray:
    """Return a row of sites for each compact group. The last may be filled up with ABSENT."""
    layout = in_tiles(coordinates[:, sites], -(-len(sites) // most))
    groups = np.where(layout.rows == ABSENT, ABSENT, sites[layout.rows])
    groups = groups.reshape(-1, layout.tile)
    return groups[groups[:, 0] != ABSENT]
