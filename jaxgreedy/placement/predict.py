"""`predict`: the field, rebuilt from the sensors' readings."""

from typing import Any

import numpy as np

from .. import memory, runtime
from ..errors import InputError, numbers, whole
from .covariance.posterior import Posterior
from .models.model import Matrix, Model, as_model
from .models.readings import time_dimension
from .models.sites import Grid
from .score import solver_for
from .search.rules import MAX_SENSORS


@runtime.precise
def predict(model: Any, indices: Any, values: Any) -> tuple[Any, Any]:
    """The field's mean and standard deviation at every site, given readings at `indices`.

    `values` is (time, sensor), or (sensor,) for one time, with NaN for gaps. Both results are
    (time, site), with NaN at sites that the model does not cover. A DataFrame is matched to the
    sensors by id and gives DataFrames; a DataArray gives DataArrays.

    >>> mean, std = predict([[1.0, 0.6], [0.6, 1.0]], [0], [2.0])
    >>> mean.round(3).tolist(), std.round(3).tolist()
    ([2.0, 1.2], [0.0, 0.8])
    """
    model = as_model(model)
    if isinstance(model, Matrix) and model.matrix.ndim == 3:
        raise InputError("predict takes one covariance, not a stack")
    sites = model.locate("indices", indices)
    k = whole("the number of sensors", len(sites), 1, MAX_SENSORS)
    array = numbers("values", _in_order(model, sites, values), gaps=True)
    if array.ndim not in (1, 2) or array.shape[-1] != k:
        raise InputError(f"values must be (time, {k} sensors), not of shape {array.shape}")
    readings, n = np.atleast_2d(array), len(model.support)
    job = f"predicting {len(readings):,} times at {n:,} sites"
    memory.require(40 * len(readings) * model.sites.size, job, "predict fewer times at once")

    posterior = Posterior(solver_for(model, "auto", k, columns_only=True), sites)
    prior = np.broadcast_to(model.mean, n)
    anomalies = np.nan_to_num(readings - prior[sites])
    weights, std = np.empty_like(readings), np.empty((len(readings), n))
    for times, root in posterior.patterns(readings):
        weights[times] = anomalies[times] @ root.T @ root
        std[times] = np.sqrt(np.maximum(posterior.prior - posterior.explained(root)[0], 0))
    mean = prior + posterior.fields(weights)
    mean, std = (model.spread(field).reshape(*array.shape[:-1], -1) for field in (mean, std))
    return _labelled(model, values, mean), _labelled(model, values, std)


def _in_order(model: Model, sites: np.ndarray, values: Any) -> Any:
    """Labelled values, with their sensors in the order of `sites`."""
    if hasattr(values, "dims") and values.ndim == 2:
        values = values.transpose(time_dimension(values) or values.dims[0], ...)
    table = values.to_pandas() if hasattr(values, "dims") and values.ndim < 3 else values
    if not hasattr(table, "axes") or not model.sites.ids:
        return values
    column = {str(label): i for i, label in enumerate(table.axes[-1])}
    wanted = [str(model.sites.ids[i]) for i in model.support[sites]]
    if not column.keys() & set(map(str, model.sites.ids)):
        return values
    if missing := [name for name in wanted if name not in column]:
        raise InputError(f"the values have no column for the sensor {missing[0]!r}")
    return table.iloc[..., [column[name] for name in wanted]]


def _labelled(model: Model, values: Any, field: np.ndarray) -> Any:
    sites = model.sites
    if hasattr(values, "columns"):
        return type(values)(field, index=values.index, columns=sites.ids)
    if not hasattr(values, "dims"):
        return field
    times = [time_dimension(values) or values.dims[0]] if values.ndim == 2 else []
    coords = {time: values[time] for time in times if time in values.coords}
    if isinstance(sites, Grid):
        coords |= dict(zip(sites.axis_names, sites.axes, strict=True))
        cells = field.reshape(*field.shape[:-1], *sites.shape)
        return type(values)(cells, coords, [*times, *sites.axis_names])
    for name, column in sites.describe(np.arange(sites.size)).items():
        coords["site" if name == "id" else name] = ("site", column)
    return type(values)(field, coords, [*times, "site"])
