"""From the files and options of `place` and `retire` to a model."""

import numpy as np

from ...checks import check_choice
from ...errors import InputError
from ...io.models import load_model
from ...io.output import write
from ...placement.gaussian.kernels import KERNELS, Kernel
from ...placement.learning.empirical import empirical
from ...placement.learning.fit import fit, with_record
from ...placement.models.model import Model
from ...placement.models.process import GaussianProcess
from ...placement.sites.base import Sites
from ...placement.sites.covariates import as_covariates
from ...placement.sites.grid import Grid
from ...placement.sites.labels import PerSite
from ...placement.sites.points import Points
from ...placement.sites.readings import as_readings
from ...placement.sites.sphere import western_edge
from ..common import number_list, tell
from .inputs import Inputs
from .options import ModelOptions
from .values import parse_covariates, parse_grid

# These defaults are those that `--help` states.
DEFAULT_KERNEL = "rbf"
DEFAULT_VARIANCE = 1.0
UNIT_SQUARE_LENGTH = "0.1"
SIGNAL_TO_NOISE = 10  # The kernel's variance over the noise's, where no noise is given.


class ModelBuilder:
    """Builds the model that the options describe.

    Attributes:
        noise: the value of `--noise`, if it was given.
        covariates: the name of each covariate.
        covariate_maps: the maps of those that have one.
    """

    def __init__(self, options: ModelOptions, inputs: Inputs) -> None:
        self.options = options
        self.inputs = inputs
        self.noise = None if options.noise is None else inputs.resolve("--noise", options.noise)
        map_files = parse_covariates(options.covariate)
        self.covariates = list(map_files)
        self.covariate_maps = {
            name: inputs.resolve("--covariate", file) for name, file in map_files.items() if file
        }

    def build(self) -> Model:
        """Build the model, describe it on stderr, and save it if that was asked."""
        options = self.options
        model = self._load_or_learn()
        has_own_sites = self.inputs.sites is not None or options.saved_model is not None
        if options.grid is not None and has_own_sites:
            model = self._add_grid(model, options.grid)
        tell(f"model: {model}")
        if options.save_model is not None:
            write(model, options.save_model)
        return model

    def learn(self, sites: Sites, readings: np.ndarray) -> Model:
        """Make a model of some readings. `--holdout` calls this again with the earlier times.

        The model has the given kernel if there is a `--length`, and otherwise the sample
        covariance. Where that cannot serve, a kernel is fitted.
        """
        options, covariates = self.options, self._covariates_at_stations()
        asks_for_kernel = options.kernel is not None or options.length is not None
        # A sample covariance needs several times, and knows nothing beyond its own sites.
        needs_kernel = options.grid is not None or bool(covariates) or len(readings) < 2
        uses_kernel = asks_for_kernel or needs_kernel
        if uses_kernel:
            _refuse_third_axis(sites)
        if options.length is not None:
            readings, sites = as_readings(readings, sites)
            kernel, noise = self._kernel_and_noise(options.length)
            return with_record(sites, kernel, noise, readings, as_covariates(sites, covariates))
        if options.variance is not None:
            raise InputError("--variance goes with --length; without them it is learnt")
        if not uses_kernel:
            return empirical(readings, self.noise, sites, localise=options.localise)
        if self.noise is not None:
            raise InputError("a fit learns the noise: drop --noise, or give --length too")
        return fit(sites, readings, options.kernel or DEFAULT_KERNEL, covariates=covariates)

    def _load_or_learn(self) -> Model:
        options, inputs = self.options, self.inputs
        if options.saved_model is not None:
            has_data = inputs.covariance is not None or inputs.readings is not None
            if options.describes_covariance or has_data:
                raise InputError("--model is the whole model: drop the readings and model options")
            return load_model(options.saved_model)
        if inputs.covariance is not None:
            if options.describes_covariance or options.grid or self.covariates:
                raise InputError(
                    "a covariance is the whole model, noise included: drop the model options"
                )
            return inputs.covariance
        if inputs.sites is not None and inputs.readings is not None:
            return self.learn(inputs.sites, inputs.readings)
        if inputs.sites is not None:
            return self._without_readings(inputs.sites, options.length)
        if options.grid is None:
            raise InputError("give a file to place on, or a grid such as --grid 100x100")
        unit_square = Grid(*(np.linspace(0, 1, size) for size in parse_grid(options.grid)))
        return self._without_readings(unit_square, options.length or UNIT_SQUARE_LENGTH)

    def _without_readings(self, sites: Sites, length: str | None) -> GaussianProcess:
        if self._covariates_at_stations():
            raise InputError("--covariate shapes the mean of --readings, and there are none")
        if not length:
            raise InputError(
                "a table of sites needs --readings, a column of values as --variable, or the "
                "kernel's --length"
            )
        return GaussianProcess(sites, *self._kernel_and_noise(length))

    def _kernel_and_noise(self, length: str) -> tuple[Kernel, PerSite]:
        """Return the kernel and the noise variance that the options give."""
        variance = DEFAULT_VARIANCE if self.options.variance is None else self.options.variance
        name = check_choice("kernel", self.options.kernel or DEFAULT_KERNEL, KERNELS)
        kernel = KERNELS[name](number_list("--length", length), variance)
        return kernel, variance / SIGNAL_TO_NOISE if self.noise is None else self.noise

    def _covariates_at_stations(self) -> dict[str, PerSite] | None:
        """Take each covariate from the site table if it is there, since a map's cell is coarser."""
        known: dict[str, PerSite] = {**self.covariate_maps, **self.inputs.other_columns}
        for name in self.covariates:
            if name not in known:
                raise InputError(f"--covariate: the site table has no column {name!r}")
        return {name: known[name] for name in self.covariates} or None

    def _add_grid(self, model: Model, sizes: str) -> Model:
        """Extend a model of stations to a grid of new sites among them."""
        has_ids = isinstance(model.sites, Points) and model.sites.ids
        if not isinstance(model, GaussianProcess) or not has_ids:
            raise InputError("--grid adds sites to a kernel model of stations with ids")
        for name in model.covariates:
            if name not in self.covariate_maps:
                raise InputError(f"the grid needs a map too: give --covariate {name}=FILE")
        grid = _grid_over(model.sites, parse_grid(sizes))
        return model.extend(grid, self.covariate_maps if model.covariates else None)


def _refuse_third_axis(sites: Sites) -> None:
    if sites.lon_lat and len(sites.axis_names) > 2:
        third = next(name for i, name in enumerate(sites.axis_names) if i not in sites.lon_lat)
        raise InputError(f"a kernel on the Earth has no third axis: --select {third}=VALUE")


def _grid_over(sites: Sites, shape: list[int]) -> Grid:
    """Lay a grid over the sites' bounding box, which may cross the date line."""
    coordinates = sites.coordinates(np.arange(sites.size))
    if len(shape) != len(coordinates):
        raise InputError(f"--grid needs {len(coordinates)} sizes, one for each of the sites' axes")
    if sites.lon_lat:
        lon = sites.lon_lat[0]
        if (west := western_edge(coordinates[lon])) is not None:
            coordinates[lon] = (coordinates[lon] - west) % 360 + west
    axes = [
        np.linspace(values.min(), values.max(), size)
        for values, size in zip(coordinates, shape, strict=True)
    ]
    return Grid(*axes, axis_names=sites.axis_names, crs=sites.crs)
