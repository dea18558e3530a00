"""The one selector of solvers. The manual's table of solvers says the same in words.

`auto` takes the first solver in `_options` that suits the problem. Free memory never enters into
that, so it never changes an answer: a job that does not fit is refused.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import jax
import numpy as np

from ...checks import check_choice
from ...errors import InputError, TooLarge
from ...runtime import backend, memory
from ...runtime.compiled import padded_rank
from ..models.localised import Localised
from ..models.matrix import Matrix, what_fits
from ..models.model import Model
from ..models.process import GaussianProcess
from ..models.sample import Empirical
from ..sites.grid import Grid
from . import dense, kronecker, local, lowrank, pivoted
from .covariance import WORST_CONDITION, Covariance, Need, Use
from .layout import Layout, listed, padded

SOLVERS = ("auto", "dense", "kronecker", "lowrank", "local")
_REQUIREMENTS = {
    "kronecker": "an RBF kernel on a full planar grid, with one noise for MI",
    "lowrank": "a kernel or a plain sample covariance, with noise",
    "local": "a kernel or positions, and noise",
}

# These limits on `auto` were measured on two CPU cores.
_INSTANT_SITES = 1500  # Up to here, `dense` is done before another solver has compiled.
_DENSE_SITES = 4096  # `dense` takes about a second on these.
_KRONECKER_OPERATIONS = 3e11  # Beyond these, the length is so short that `local` is faster.
_LOWRANK_OPERATIONS = 4e10  # Likewise, for n r^2.
_MOST_RANK = 4096
_MOST_BYTES = 4e9  # Of a factor, or of the axes' eigenvectors.


class Option(NamedTuple):
    """A solver that can hold a model's covariance.

    Attributes:
        name: the solver's name.
        suits: whether `auto` should take it.
        size: the bytes that it needs.
        remedy: from the bytes at hand, what to do if they are too few.
        build: makes the covariance, or gives None if its rank turns out too high.
    """

    name: str
    suits: bool
    size: float
    remedy: Callable[[int], str]
    build: Callable[[], Covariance | None]


def select_solver(model: Model, name: str, sensors: int, use: Use) -> Covariance:
    """Return a model's covariance, known to be positive definite.

    Args:
        model: the model.
        name: one of `SOLVERS`.
        sensors: the most sensors that the covariance must have room for.
        use: what is wanted of it.

    Raises:
        InputError: if the named solver cannot take the model, or the covariance is singular.
        TooLarge: if the solver does not fit in memory.
    """
    name, n = check_choice("solver", name, SOLVERS), len(model.support)
    room, for_the_loop = backend.free_memory(), _bytes_of_loop(n, sensors)
    memory.require(for_the_loop, f"placing {sensors:,} sensors on {n:,} sites", "lower k", room)
    need = _need(model, sensors, use)
    options = [option for option in _options(model, need, name != "auto") if option]
    for option in options:
        if name == option.name or (name == "auto" and option.suits):
            job = f"the {option.name} solver with {sensors:,} sensors on {n:,} sites"
            remedy = option.remedy(room - for_the_loop)
            memory.require(for_the_loop + option.size, job, remedy, room)
            if (covariance := option.build()) is not None:
                if _may_be_singular(model):
                    _ = covariance.precision  # Inverting it shows whether it is.
                return covariance
            if name != "auto":
                raise TooLarge(f"this model's rank is too high for the {name} solver: use auto")
    others = ", ".join(sorted({option.name for option in options}))
    raise InputError(f"the {name} solver needs {_REQUIREMENTS[name]}: use auto, or one of {others}")


def foresee_solver(model: Model, name: str, sensors: int, use: Use) -> tuple[str, float]:
    """Return the solver that `select_solver` would try first, and its bytes with the loop's."""
    for_the_loop = _bytes_of_loop(len(model.support), sensors)
    for option in filter(None, _options(model, _need(model, sensors, use), name != "auto")):
        if name == option.name or (name == "auto" and option.suits):
            return option.name, option.size + for_the_loop
    return name, for_the_loop


def is_small_and_dense(model: Model, name: str) -> bool:
    """Tell at a glance whether a matrix or a kernel on few sites gets the dense solver."""
    if type(model) not in (GaussianProcess, Matrix) or len(model.support) > _INSTANT_SITES:
        return False
    on_grid = model.sites.rectilinear and isinstance(model, GaussianProcess)
    may_separate = on_grid and model.kernel.squared_exponential  # type: ignore[attr-defined]
    return name == "dense" or (name == "auto" and not may_separate)


def _may_be_singular(model: Model) -> bool:
    return not np.all(model.sensor_noise + model.nugget)


def _need(model: Model, sensors: int, use: Use) -> Need:
    return Need(sensors, "inverse" if _may_be_singular(model) else use)


def _bytes_of_loop(n: int, sensors: int) -> int:
    return 80 * n + 48 * sensors**2


def _options(model: Model, need: Need, named: bool) -> list[Option | None]:
    """List the solvers in order of preference, with None for one that cannot take the model."""
    if isinstance(model, Matrix):
        return [_dense(model, need, partial(dense.of_matrix, model.matrix), model.bytes_on_device)]
    if not isinstance(model, GaussianProcess | Localised):
        assert isinstance(model, Empirical)
        return _for_sample_covariance(model, need)

    n, features = len(model.support), cache(lambda: model.pairwise()[1])
    approximate = _local(model, need, features)
    exact = _dense(model, need, lambda layout: dense.of_kernel(model.kernel, features(), layout))
    if approximate is None:
        exact = _for_lack_of_noise(exact, model)
    else:
        exact = exact._replace(suits=n <= _DENSE_SITES)
    separable, smooth = None, None
    if isinstance(model, GaussianProcess):
        separable, smooth = _kronecker(model, need), _lowrank(model, need, features, named)
    if need.use == "columns" and n > _INSTANT_SITES:  # For columns, `local` too is exact.
        return [separable, approximate, smooth, exact]
    return [separable, smooth, exact, approximate]


def _kronecker(model: GaussianProcess, need: Need) -> Option | None:
    grid = model.sites
    full = isinstance(grid, Grid) and len(model.support) == grid.size and grid.lon_lat is None
    if not (full and model.kernel.squared_exponential):
        return None
    if need.use == "inverse" and np.ptp(model.noise):
        return None
    rank, size, operations = kronecker.cost(model, need)
    long_line = max(grid.shape) == grid.size > _INSTANT_SITES  # It gains nothing over `lowrank`.
    local_serves = need.use != "products" and np.all(model.noise)
    slow = long_line or (operations > _KRONECKER_OPERATIONS and local_serves)
    suits = rank <= _MOST_RANK and size < _MOST_BYTES and not slow
    build = partial(kronecker.diagonalise, model, need)
    return Option("kronecker", suits, size, lambda _: "take the local solver", build)


def _lowrank(
    model: GaussianProcess, need: Need, features: Callable[[], np.ndarray], named: bool
) -> Option | None:
    """The rank shows only as the factor grows, so `auto` stops looking where `local` would win."""
    if not np.all(model.noise):
        return None
    n = len(model.support)
    most = min(n, _MOST_RANK)
    if not named:
        affordable = (_LOWRANK_OPERATIONS / n) ** 0.5, _MOST_BYTES / lowrank.ENTRY_BYTES / n
        most = int(min(most, n / 4, *affordable))
    suits = model.kernel.squared_exponential and n > _INSTANT_SITES and most >= pivoted.BLOCK

    def factor(layout: Layout) -> jax.Array | None:
        return pivoted.thin_factor(model.kernel, features(), layout, most)

    return _of_factor(model, need, pivoted.BLOCK, factor, suits)


def _for_sample_covariance(model: Empirical, need: Need) -> list[Option | None]:
    rank, n = model.factor.shape

    def factor(layout: Layout) -> jax.Array:
        return layout.put(np.pad(model.factor, ((0, padded_rank(rank, n) - rank), (0, 0))))

    exact = _dense(model, need, lambda layout: dense.gram(factor(layout)))
    if not np.all(model.noise):
        return [_for_lack_of_noise(exact, model)]
    return [_of_factor(model, need, rank, factor, suits=2 * rank < n), exact]


def _of_factor(
    model: Model, need: Need, rank: int, factor: Callable[[Layout], jax.Array | None], suits: bool
) -> Option:
    n = len(model.support)

    def build() -> Covariance | None:
        layout = listed(np.arange(n), n)
        if (found := factor(layout)) is None:
            return None
        return lowrank.LowRankCovariance(model, need, layout, lowrank.LowRank(found, 1.0))

    remedy = "use fewer times or sites, or with a kernel the local solver"
    return Option("lowrank", suits, lowrank.ENTRY_BYTES * n * rank, lambda _: remedy, build)


def _dense(
    model: Model, need: Need, entries: Callable[[Layout], jax.Array], held: int = 0
) -> Option:
    """`entries` gives the matrix on a layout's cells, of which `held` bytes are there already."""
    n = len(model.support)
    cells = padded(n) if n <= _DENSE_SITES else n
    size = backend.current().dense_entry_bytes * cells**2 + 16 * n * need.sensors

    def build() -> Covariance:
        layout = listed(np.arange(n), n, cells)
        return dense.Dense(model, need, layout, dense.Stored(entries(layout)))

    return Option("dense", True, size - held, what_fits, build)


def _local(
    model: GaussianProcess | Localised, need: Need, features: Callable[[], np.ndarray]
) -> Option | None:
    variance = model.variances.max() if isinstance(model, Localised) else model.kernel.variance
    if np.min(model.sensor_noise + model.nugget) * WORST_CONDITION < variance:
        return None
    site_bytes, scratch = local.cost(model.kernel, len(model.support), need)

    def remedy(room: int) -> str:
        return f"it would fit {int(max(room - scratch, 0) // site_bytes):,} sites"

    def build() -> Covariance:
        return local.Local(model, need, model.kernel, features())

    return Option("local", True, site_bytes * len(model.support) + scratch, remedy, build)


def _for_lack_of_noise(exact: Option, model: Model) -> Option:
    """Have the dense solver say, if it does not fit, that the noise is why no other was taken."""
    noise = np.broadcast_to(model.noise, len(model.support))
    remedy = (
        f"the noise at site {model.sites.name(model.support[noise.argmin()])} is {noise.min():g}, "
        "which is too little for any other solver; give every site some noise"
    )
    return exact._replace(remedy=lambda _: remedy)
