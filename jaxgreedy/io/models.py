"""A model on disk: one netCDF file of numbers and text, with nothing in it that could run."""

from __future__ import annotations

import hashlib
import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..errors import InputError
from ..files import atomically, check_ending, check_writable
from ..placement.gaussian.kernels import KERNELS, Composite, Kernel, Product, Scaled, Sum
from ..placement.models.localised import BLEND_KEYS, Blend, Localised
from ..placement.models.matrix import Matrix
from ..placement.models.model import Model
from ..placement.models.process import GaussianProcess
from ..placement.models.sample import Empirical
from ..placement.models.trend import Trend
from ..placement.sites.base import Sites
from ..placement.sites.grid import Grid
from ..placement.sites.joined import Joined
from ..placement.sites.points import Points
from ..placement.sites.twins import Twins
from ..results import plain
from ..runtime import memory
from .source import NETCDF_LOCK, parsing, reading

FORMAT = "jaxgreedy-model"
# Version 2 adds sums and products of kernels. A model without one is written as version 1, so that
# older releases can open it.
PLAIN_VERSION, COMPOSITE_VERSION = 1, 2

Tree = dict[str, Any]  # Its values are of JSON's types, or arrays.
_SITES = ("mask", "rows", "counted", "order", "crs")  # No constructor takes these attributes.
_EMPIRICAL = ("support", "mean", "factor", "noise", "unseen")
_COMPOSITES: dict[str, type[Composite]] = {"sum": Sum, "product": Product, "scaled": Scaled}
_KERNEL_NAMES = {kind: name for name, kind in (KERNELS | _COMPOSITES).items()}


def save_model(model: Model, path: Path) -> None:
    """Write a model to a netCDF file atomically, unless it has a kernel of the user's own."""
    import netCDF4  # It is slow to import.

    check_ending(path, (".nc",))
    check_writable(path)
    arrays: dict[str, np.ndarray] = {}

    def store(value: object) -> object:
        """Turn an array into a variable, and return the JSON that names it."""
        if not isinstance(value, np.ndarray):
            return plain(value)
        name = f"array{len(arrays)}"
        arrays[name] = value.astype("u1") if value.dtype == bool else value
        return {"$array": name, "dtype": value.dtype.name}

    description = json.dumps(_from_model(model), default=store)
    composite = isinstance(model, GaussianProcess) and isinstance(model.kernel, Composite)
    version = COMPOSITE_VERSION if composite else PLAIN_VERSION
    header = {"format": FORMAT, "version": version, "written_by": f"jaxgreedy {__version__}"}
    header |= {"model": description, "sha256": _checksum(description, arrays)}
    with NETCDF_LOCK:
        file = netCDF4.Dataset(path.name, "w", memory=0)
        for name, array in arrays.items():
            dims = [file.createDimension(f"{name}_{a}", m) for a, m in enumerate(array.shape)]
            file.createVariable(name, array.dtype, dims)[...] = array
        file.setncatts(header)
        content = file.close()
    with atomically(path) as out:
        out.write(content)


def load_model(path: str | Path) -> Model:
    """Open the model that `io.write` or `--save-model` saved.

    Args:
        path: the netCDF file.

    Returns:
        A model that gives the answers of the one that was saved.

    Raises:
        InputError: if the file is no saved model, is damaged, or comes from a newer release.
        TooLarge: if the model would not fit in memory.

    >>> import tempfile
    >>> import jaxgreedy as jg
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model = jg.GaussianProcess([0.0, 1.0, 2.0], jg.RBF(length=2.0), noise=0.1)
    ...     jg.io.write(model, f"{folder}/model.nc")
    ...     load_model(f"{folder}/model.nc").kernel
    RBF(length=2.0, variance=1.0)
    """
    with reading(path) as path, parsing("a saved model"):
        header, arrays = _read(path)
        if "sha256" in header and header["sha256"] != _checksum(header["model"], arrays):
            raise InputError("it is damaged: its content does not match its checksum")

        def fetch(item: Tree) -> Tree | np.ndarray:
            return np.asarray(arrays[item["$array"]], item["dtype"]) if "$array" in item else item

        model = _to_model(json.loads(header["model"], object_hook=fetch))
        _require_consistent(model)
        return model


def _read(path: Path) -> tuple[Tree, dict[str, np.ndarray]]:
    import netCDF4

    with NETCDF_LOCK, netCDF4.Dataset(path.resolve()) as file:
        header = {name: file.getncattr(name) for name in file.ncattrs()}
        if header.get("format") != FORMAT:
            raise InputError("it is not a saved model")
        if header["version"] not in (PLAIN_VERSION, COMPOSITE_VERSION):
            raise InputError(f"it has version {header['version']}, which needs a newer jaxgreedy")
        size = sum(16 * variable.size for variable in file.variables.values())
        memory.require(size, "this model", "open it on a larger machine")
        file.set_auto_maskandscale(False)
        return header, {name: variable[...] for name, variable in file.variables.items()}


def _checksum(description: str, arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(description.encode())
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name], arrays[name].dtype.newbyteorder("<")).data)
    return digest.hexdigest()


def _require_consistent(model: Model) -> None:
    """Catch what damage can be seen in a file from before there were checksums."""
    lists = [model.support, model.sites.twins.copies, model.reporting]
    rising = all(np.all(np.diff(sites) > 0) for sites in lists if sites is not None)
    if not (rising and model.support[-1] < model.sites.size and np.all(model.noise >= 0)):
        raise InputError("it is damaged: its lists of sites or its noise make no sense")


def _from_model(model: Model) -> Tree:
    tree: Tree = {"sites": _from_sites(model.sites), "reporting": model.reporting}
    if isinstance(model, Matrix):
        return tree | {"matrix": np.asarray(model.matrix)}
    if isinstance(model, Empirical):
        tree |= {name: getattr(model, name) for name in _EMPIRICAL}
        if isinstance(model, Localised):
            tree |= {"blend": model.blend.describe(), "own": model.own}
        return tree
    assert isinstance(model, GaussianProcess)
    return tree | {
        "kernel": _from_kernel(model.kernel),
        "noise": model.noise,
        "mean": model.known_mean,
        "covariates": list(model.covariates.items()),
        "converged": model.converged,
        "trend": None if model.trend is None else _from_trend(model.trend),
    }


def _to_model(tree: Tree) -> Model:
    sites = _to_sites(tree["sites"])
    model: Model
    if "matrix" in tree:
        model = Matrix(tree["matrix"])
        model.sites = sites
    elif "blend" in tree:
        blend = Blend(*(tree["blend"][key] for key in BLEND_KEYS))
        sample = {name: tree[name] for name in _EMPIRICAL}
        model = Localised(sites, **sample, blend=blend, own=tree["own"])
    elif "factor" in tree:
        model = Empirical(sites, **{name: tree[name] for name in _EMPIRICAL})
    else:
        model = _to_process(tree, sites)
    model.reporting = tree["reporting"]
    return model


def _to_process(tree: Tree, sites: Sites) -> GaussianProcess:
    model = GaussianProcess(sites, _to_kernel(tree["kernel"]), 0.0)
    model.noise, model.known_mean = tree["noise"], tree["mean"]
    model.covariates, model.converged = dict(tree["covariates"]), tree["converged"]
    if trend := tree["trend"]:
        model.trend = Trend(**trend | {"covariates": tuple(trend["covariates"])})
    return model


def _from_trend(trend: Trend) -> Tree:
    trend.hyperparameters()  # They are stored, so that no later release fits them otherwise.
    return _fields_of(trend)


def _from_kernel(kernel: Kernel) -> Tree:
    if type(kernel) not in _KERNEL_NAMES:
        name = type(kernel).__name__
        raise InputError(f"cannot save a model with a {name} kernel, which is code")
    tree = {"name": _KERNEL_NAMES[type(kernel)]} | _fields_of(kernel)
    if isinstance(kernel, Composite):
        tree["parts"] = [_from_kernel(part) for part in kernel.parts]
    return tree


def _to_kernel(tree: Tree) -> Kernel:
    arguments = {key: value for key, value in tree.items() if key != "name"}
    if tree["name"] in KERNELS:
        return KERNELS[tree["name"]](**arguments)
    arguments["parts"] = tuple(_to_kernel(part) for part in tree["parts"])
    return _COMPOSITES[tree["name"]](**arguments)


def _fields_of(instance: Kernel | Trend) -> Tree:
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


def _from_sites(sites: Sites) -> Tree:
    tree = {name: getattr(sites, name) for name in _SITES}
    tree |= {"twins": list(sites.twins), "dims": sites.dims}
    if isinstance(sites, Joined):
        return tree | {"parts": [_from_sites(part) for part in sites.parts]}
    tree |= {"axes": sites.axes, "axis_names": sites.axis_names, "ids": sites.ids}
    return tree if isinstance(sites, Grid) else tree | {"shape": sites.shape}


def _to_sites(tree: Tree) -> Sites:
    sites: Sites
    if "parts" in tree:
        sites, *others = map(_to_sites, tree["parts"])
        for part in others:
            sites = Joined(sites, part)
    elif "shape" in tree:
        names, shape = tree["axis_names"], tuple(tree["shape"])
        points = tree["axes"].T.reshape(np.prod(shape), len(names))
        sites = Points(points, tree["ids"], axis_names=names, shape=shape)
    else:
        sites = Grid(*tree["axes"], axis_names=tree["axis_names"])
        sites.ids = tree["ids"]
    vars(sites).update({name: tree[name] for name in _SITES})
    sites.twins, sites.dims = Twins(*tree["twins"]), tuple(tree["dims"])
    return sites
