"""`predict`: the field, rebuilt from the sensors' readings."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import check_integer, check_numbers
from ..errors import InputError
from ..labelled import is_counting
from ..runtime import memory
from ..runtime.precision import with_x64
from .covariance.posterior import Posterior
from .covariance.selector import choose
from .models.matrix import ModelLike, as_model, is_stack
from .models.model import Model
from .problem import MAX_SENSORS
from .sites.dimensions import time_dimension
from .sites.labels import sources
from .sites.lookup import ABSENT
from .sites.readings import with_labels
from .sites.sites import Grid, Sites
from .sites.subsets import SomeSites


@with_x64
def predict(model: ModelLike, indices: SomeSites, values: ArrayLike) -> tuple[Any, Any]:
    """The field's mean and standard deviation at every site, given readings at `indices`.

    `values` is (time, sensor), or (sensor,) for one time, with NaN for gaps. Both results are
    (time, site), with NaN at sites that the model does not cover. Labelled values are matched to
    the sensors by id or position. A DataFrame gives DataFrames, and a DataArray gives DataArrays.

    >>> mean, std = predict([[1.0, 0.6], [0.6, 1.0]], [0], [2.0])
    >>> mean.round(3).tolist(), std.round(3).tolist()
    ([2.0, 1.2], [0.0, 0.8])
    """
    model = as_model(model)
    if is_stack(model):
        raise InputError("predict takes one covariance, not a stack")
    indices, places = model.locate("indices", indices)
    k = check_integer("the number of sensors", len(places), 1, MAX_SENSORS)
    array, time = _in_order(model.sites, indices, values)
    if array.ndim not in (1, 2) or array.shape[-1] != k:
        raise InputError(f"values must be (time, {k} sensors), not of shape {array.shape}")
    (places, readings), n = _one_a_place(places, np.atleast_2d(array)), len(model.support)
    job = f"predicting {len(readings):,} times at {n:,} sites"
    memory.require(48 * len(readings) * model.sites.size, job, "predict fewer times at once")

    posterior = Posterior(choose(model, "auto", k, "columns"), places)
    if (error := model.mean_error(places)) is not None:
        posterior.doubt(error)
    prior = np.broadcast_to(model.mean, n)
    anomalies = np.nan_to_num(readings - prior[places])
    weights, std = np.empty_like(readings), np.empty((len(readings), n))
    for times, root in posterior.patterns(readings):
        weights[times] = anomalies[times] @ root.T @ root
        std[times] = np.sqrt(posterior.variance(root))
    mean = prior + posterior.fields(weights)
    mean, std = (model.spread(field).reshape(*array.shape[:-1], -1) for field in (mean, std))
    return _labelled(model, values, time, mean), _labelled(model, values, time, std)


def _in_order(sites: Sites, indices: np.ndarray, values: Any) -> tuple[np.ndarray, Any]:
    """The values with a column for each sensor, and the dimension of their times."""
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
        array, snapshot = with_labels("values", values)
        array = array.reshape(-1) if np.ndim(values) == 1 else array
    if snapshot is None:
        return array, time
    source = sources(sites, "values", snapshot)[indices]
    if (source == ABSENT).any():
        name = sites.name(indices[source.argmin()])
        raise InputError(f"the values have no column for the sensor {name!r}")
    return array[..., source], time


def _one_a_place(places: np.ndarray, readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Twins' readings are averaged."""
    distinct, which = np.unique(places, return_inverse=True)
    if len(distinct) == len(places):
        return places, readings
    members = which[:, None] == np.arange(len(distinct))
    with np.errstate(invalid="ignore"):
        return distinct, (np.nan_to_num(readings) @ members) / (1.0 * ~np.isnan(readings) @ members)


def _labelled(model: Model, values: Any, time: Any, field: np.ndarray) -> Any:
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
def variance_left(model: Model, places: np.ndarray) -> np.ndarray:
    """At each place of the support, given sensors at some."""
    posterior = Posterior(choose(model, "auto", len(places), "columns"), places)
    return posterior.variance(posterior.root())


@with_x64
def error_left(model: Model, places: np.ndarray, share: np.ndarray) -> float:
    covariance, share = choose(model, "auto", len(places), "columns").for_mean(share, places)
    posterior = Posterior(covariance, places)
    return float(np.sqrt(share @ posterior.variance(posterior.root())))
