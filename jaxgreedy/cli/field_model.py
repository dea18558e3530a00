"""From the files and options of `place` and `retire` to a model."""

import re
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..checks import check_choice
from ..errors import InputError
from ..io.models import load_model
from ..io.output import write
from ..placement.gaussian.kernels import KERNELS, Kernel
from ..placement.learning.empirical import empirical
from ..placement.learning.fit import fit, with_record
from ..placement.models.model import Model
from ..placement.models.process import GaussianProcess
from ..placement.sites.covariates import as_covariates
from ..placement.sites.readings import as_readings
from ..placement.sites.sites import Grid, Points, Sites, require_room, western_edge
from .common import number_list, tell
from .field_inputs import Inputs, covariate_options


class Modeller:
    def __init__(self, given: SimpleNamespace, inputs: Inputs) -> None:
        self.given, self.inputs = given, inputs
        self.noise = None if given.noise is None else inputs.per_site("--noise", given.noise)
        self.covariates = covariate_options(given)
        self.maps = {n: inputs.per_site("--covariate", t) for n, t in self.covariates.items() if t}

    def model(self) -> Model:
        """It is announced, and saved if that was asked."""
        model = self._whole()
        if self.given.grid is not None and (self.inputs.sites or self.given.saved_model):
            stations = isinstance(model.sites, Points) and model.sites.ids
            if not isinstance(model, GaussianProcess) or not stations:
                raise InputError("--grid adds sites to a kernel model of stations with ids")
            if lacking := [name for name in model.covariates if name not in self.maps]:
                raise InputError(f"the grid needs a map too: give --covariate {lacking[0]}=FILE")
            maps = self.maps if model.covariates else None
            model = model.extend(self._grid_over(model.sites), maps)
        tell(f"model: {model}")
        if self.given.save_model is not None:
            write(model, self.given.save_model)
        return model

    def _whole(self) -> Model:
        given, inputs = self.given, self.inputs
        learning = given.kernel, given.length, given.variance, given.noise, given.localise and None
        if given.saved_model is not None:
            if learning.count(None) < len(learning) or inputs.matrix or inputs.readings is not None:
                raise InputError("--model is the whole model: drop the readings and model options")
            return load_model(given.saved_model)
        if inputs.matrix is not None:
            if learning.count(None) < len(learning) or given.grid or self.covariates:
                raise InputError(
                    "a covariance is the whole model, noise included: drop the model options"
                )
            return inputs.matrix
        if inputs.sites is not None:
            return self.learn(inputs.sites, inputs.readings)
        if given.grid is None:
            raise InputError("give a file to place on, or a grid such as --grid 100x100")
        return self.learn(Grid(*(np.linspace(0, 1, m) for m in self._shape())), None, "0.1")

    def learn(self, sites: Sites, readings: np.ndarray | None, length: str | None = None) -> Model:
        """The given kernel, else a fitted one where one is needed, else the sample covariance."""
        given, covariates = self.given, self._at_stations()
        if readings is None:
            if covariates:
                raise InputError("--covariate shapes the mean of --readings, and there are none")
            return GaussianProcess(sites, *self._kernel(given.length or length))
        sampled = (
            given.kernel is given.grid is given.length is None
            and not covariates
            and len(readings) > 1
        )
        if not sampled and sites.lon_lat and len(sites.axis_names) > 2:
            third = next(n for a, n in enumerate(sites.axis_names) if a not in sites.lon_lat)
            raise InputError(f"a kernel on the Earth has no third axis: --select {third}=VALUE")
        if given.length is not None:
            readings, sites = as_readings(readings, sites)
            return with_record(
                sites, *self._kernel(given.length), readings, as_covariates(sites, covariates)
            )
        if given.variance is not None:
            raise InputError("--variance goes with --length; without them it is learnt")
        if sampled:
            return empirical(readings, self.noise, sites, localise=given.localise)
        if self.noise is not None:
            raise InputError("a fit learns the noise: drop --noise, or give --length too")
        return fit(sites, readings, given.kernel or "rbf", covariates=covariates)

    def _at_stations(self) -> dict[str, Any] | None:
        """A station's own column is better than the map's cell."""
        known = self.maps | self.inputs.others
        if lacking := [name for name in self.covariates if name not in known]:
            raise InputError(f"--covariate: the site table has no column {lacking[0]!r}")
        return {name: known[name] for name in self.covariates} or None

    def _kernel(self, length: str | None) -> tuple[Kernel, Any]:
        """And the noise."""
        if length is None:
            raise InputError(
                "a table of sites needs --readings, a column of values as --variable, or the "
                "kernel's --length"
            )
        variance = 1.0 if self.given.variance is None else self.given.variance
        kind = KERNELS[check_choice("kernel", self.given.kernel or "rbf", KERNELS)]
        kernel = kind(number_list("--length", length), variance)
        return kernel, variance / 10 if self.noise is None else self.noise

    def _shape(self) -> list[int]:
        parts = re.split(r"\s*[xX\u00d7*,]\s*", (self.given.grid or "").strip())
        if not all(part.isdecimal() and 0 < len(part) < 19 and int(part) for part in parts):
            raise InputError(f"--grid takes sizes such as 1000x1000, not {self.given.grid!r}")
        require_room(shape := [int(part) for part in parts])
        return shape

    def _grid_over(self, sites: Sites) -> Grid:
        shape, spans = self._shape(), sites.coordinates(np.arange(sites.size))
        if len(shape) != len(spans):
            raise InputError(f"--grid needs {len(spans)} sizes, one for each of the sites' axes")
        if sites.lon_lat and (west := western_edge(spans[sites.lon_lat[0]])) is not None:
            spans[sites.lon_lat[0]] = (spans[sites.lon_lat[0]] - west) % 360 + west
        axes = (
            np.linspace(span.min(), span.max(), m) for span, m in zip(spans, shape, strict=True)
        )
        return Grid(*axes, axis_names=sites.axis_names, crs=sites.crs)
