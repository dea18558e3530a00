"""`predict`: the field, rebuilt from the sensors' readings."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..checks import check_integer, check_numbers
from ..errors import InputError
from ..labelled import is_counting
from ..runtime import memory
from ..runtime.precision import with_x64
from .covariance.posterior import Posterior
from .covariance.selector import select_solver
from .models.matrix import ModelLike, as_one_model
from .models.model import Model
from .problem import MAX_SENSORS
from .sites.base import Sites
from .sites.dimensions import time_dimension
from .sites.grid import Grid
from .sites.labels import align_indices
from .sites.lookup import ABSENT
from .sites.readings import split_labels
from .sites.subsets import SomeSites

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataArray

Field: TypeAlias = "np.ndarray | DataFrame | DataArray"


@with_x64
def predict(model: ModelLike, indices: SomeSites, values: ArrayLike) -> tuple[Field, Field]:
    """Rebuild the field at every site from the readings of some sensors, by kriging.

    For a `GaussianProcess` the results concern the field without the sensors' noise, and include
    the error of a kriged mean. For other models they concern the readings themselves.

    Args:
        model: a model or a covariance matrix, as for `place`.
        indices: the sensors, named in any way that `place` takes.
        values: their readings, as (time, sensor) or as (sensor,) for one time, with NaN for gaps.
            Labelled values are matched to the sensors by id or position.

    Returns:
        The mean and the standard deviation, each (time, site), with NaN at sites that the model
        does not cover. A DataFrame gives DataFrames, and a DataArray gives DataArrays.

    Raises:
        InputError: if a sensor is unknown, or the values do not match the sensors.
        TooLarge: if the results would not fit in memory.

    Example:
        >>> mean, std = predict([[1.0, 0.6], [0.6, 1.0]], [0], [2.0])
        >>> mean.round(3).tolist(), std.round(3).tolist()
        ([2.0, 1.2], [0.0, 0.8])
    """
    model = as_one_model(model, "predict")
    indices, rows = model.locate("indices", indices)
    k = check_integer("the number of sensors", len(rows), 1, MAX_SENSORS)
    array, time = _in_order(model.sites, indices, values)
    if array.ndim not in (1, 2) or array.shape[-1] != k:
        raise InputError(f"values must be (time, {k} sensors), not of shape {array.shape}")
    (rows, readings), n = _averaged_over_twins(rows, np.atleast_2d(array)), len(model.support)
    job = f"predicting {len(readings):,} times at {n:,} sites"
    memory.require(48 * len(readings) * model.sites.size, job, "predict fewer times at once")

    posterior = Posterior(select_solver(model, "auto", k, "columns"), rows)
    if (error := model.mean_error(rows)) is not None:
        posterior.add_mean_uncertainty(error)
    prior = np.broadcast_to(model.mean, n)
    anomalies = np.nan_to_num(readings - prior[rows])
    weights, std = np.empty_like(readings), np.empty((len(readings), n))
    for times, whitening in posterior.by_gap_pattern(readings):
        weights[times] = anomalies[times] @ whitening.T @ whitening
        std[times] = np.sqrt(posterior.variance(whitening))
    mean = prior + posterior.cross_covariance(weights)
    mean, std = (model.spread(field).reshape(*array.shape[:-1], -1) for field in (mean, std))
    return _labelled(model, values, time, mean), _labelled(model, values, time, std)


def _in_order(sites: Sites, indices: np.ndarray, values: Any) -> tuple[np.ndarray, Hashable]:
    """Return the values with a column for each sensor, and the dimension of their times."""
    time = None
    if hasattr(values, "dims"):
        time = time_dimension(values)
        if values.ndim == 2 and time is None and len(sites.shape) == 1:
            time = values.dims[0]
        snapshot = values if time is None else values.isel({time: 0}, drop=True)
        array = check_numbers(
            "values", values.transpose(*[time] * (time is not None), ...), gaps=True
        )
        array = array.reshape(*array.shape[: time is not None], -1)
        along = [c for c in snapshot.coords.values() if c.ndim]
        if snapshot.ndim == 1 and all(map(is_counting, along)):
            snapshot = None
    else:
        array, snapshot = split_labels("values", values)
        array = array.reshape(-1) if np.ndim(values) == 1 else array
    if snapshot is None:
        return array, time
    source = align_indices(sites, "values", snapshot)[indices]
    if (source == ABSENT).any():
        name = sites.name(indices[source.argmin()])
        raise InputError(f"the values have no column for the sensor {name!r}")
    return array[..., source], time


def _averaged_over_twins(rows: np.ndarray, readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, which = np.unique(rows, return_inverse=True)
    if len(distinct) == len(rows):
        return rows, readings
    members = which[:, None] == np.arange(len(distinct))
    with np.errstate(invalid="ignore"):
        return distinct, (np.nan_to_num(readings) @ members) / (1.0 * ~np.isnan(readings) @ members)


def _labelled(model: Model, values: Any, time: Hashable, field: np.ndarray) -> Field:
    """Give a field the kind of labels that the values came with."""
    sites = model.sites
    if hasattr(values, "columns"):
        return type(values)(field, index=values.index, columns=sites.ids)
    if not hasattr(values, "dims"):
        return field
    times = [] if time is None else [time]
    coords = {time: values[time] for time in times if time in values.coords}
    if isinstance(sites, Grid):
        coords |= dict(zip(sites.axis_names, sites.axes, strict=True))
        cells = field.reshape(*field.shape[:-1], *sites.shape)
        return type(values)(cells, coords, [*times, *sites.axis_names])
    for name, column in sites.describe(np.arange(sites.size)).items():
        coords["site" if name == "id" else name] = ("site", column)
    return type(values)(field, coords, [*times, "site"])


@with_x64
def variance_left(model: Model, rows: np.ndarray) -> np.ndarray:
    """Return the variance at each of the model's rows, given sensors at some."""
    posterior = Posterior(select_solver(model, "auto", len(rows), "columns"), rows)
    return posterior.variance(posterior.whitening())


@with_x64
def errors_in_turn(model: Model, rows: np.ndarray, site_weights: np.ndarray) -> np.ndarray:
    """Return the root of the weighted mean of `variance_left`, before any sensor and after each.

    Of many sites, it takes a sample.
    """
    covariance = select_solver(model, "auto", len(rows), "columns")
    covariance, site_weights = covariance.for_averaging(site_weights, rows)
    posterior = Posterior(covariance, rows)
    by_site, by_sensor = posterior.explained(posterior.whitening(), site_weights)
    # Adding up from the end keeps the digits of a small error, which taking away would lose.
    left = site_weights @ np.maximum(posterior.prior - by_site, 0)
    return np.sqrt(left + np.append(0, by_sensor[::-1]).cumsum()[::-1])
