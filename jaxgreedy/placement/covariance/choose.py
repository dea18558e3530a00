"""Choosing a structure for a model's covariance: the fastest exact one that fits, else `local`."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import jax
import numpy as np

from ... import memory
from ...errors import InputError, TooLarge, one_of
from ...progress import progress
from ..models.kernels import RBF, Kernel
from ..models.model import DENSE_BYTES, Empirical, GaussianProcess, Matrix, Model, require_dense
from ..models.sites import Grid
from . import dense, kronecker, lowrank
from .elimination import Shifted, Structure
from .local import OnTheFly
from .pivoted import pivoted_cholesky

if TYPE_CHECKING:
    from .neighbourhoods import Neighbourhoods

SOLVERS = ("auto", "dense", "kronecker", "lowrank", "local")
SMALL = 1500  # up to this many sites, `dense` is done before another solver has compiled
_MAX_RANK = 4096
_WORST_CONDITION = 1e13  # of S[y,y] P[y,y]; past it, gains are rounding error

diagonal = jax.jit(Shifted.diagonal)
kernel_matrix = jax.jit(Kernel.matrix)


@dataclass(frozen=True)
class Solver:
    """A model's covariance in one structure, and its inverse when first asked for."""

    name: str
    model: Model
    covariance: Shifted
    slots: int

    @cached_property
    def precision(self) -> Shifted:
        structure, shift = self.covariance.structure, self.covariance.shift
        if isinstance(structure, dense.Dense):
            inverse = dense.invert(structure.matrix, shift, self.slots)
        elif isinstance(structure, lowrank.Lowrank):
            inverse = lowrank.invert(structure.factor, shift)
        else:
            assert isinstance(structure, kronecker.Kronecker)
            with np.errstate(divide="ignore"):
                inverse = kronecker.invert(structure, np.float64(self.model.noise))
        return inverse

    @cached_property
    def diagonals(self) -> tuple[jax.Array, jax.Array]:
        """Those of the covariance and of its inverse, if the covariance is positive definite."""
        variances, precisions = diagonal(self.covariance), diagonal(self.precision)
        require_definite(np.asarray(variances), np.asarray(precisions))
        return variances, precisions

    @cached_property
    def neighbourhoods(self) -> "Neighbourhoods":
        from .neighbourhoods import Neighbourhoods  # SciPy's trees are slow to import

        assert isinstance(self.model, GaussianProcess)
        return Neighbourhoods(self.model)


def require_definite(variances: np.ndarray, precisions: np.ndarray) -> None:
    condition = variances * precisions
    sound = ((condition > 0.5) & (condition < _WORST_CONDITION)).all(axis=-1)
    if not sound.all():
        which = f" in matrix {sound.argmin()}" if sound.ndim else ""
        raise InputError(
            f"the covariance is not positive definite{which}, or is singular to rounding: it must "
            "include the noise, so add some to its diagonal or raise the model's"
        )


def choose(model: Model, name: str, slots: int, *, columns_only: bool = False) -> Solver:
    """A solver with room for `slots` sensors.

    With `columns_only` no inverse will be asked for, and columns straight from a kernel are exact.
    """
    name, n = one_of("solver", name, SOLVERS), len(model.support)
    room = memory.on_device()
    loop = 80 * n + 48 * slots**2
    memory.require(loop, f"placing {slots:,} sensors on {n:,} sites", "lower k", room)
    room -= loop

    def made(name: str, structure: Structure) -> Solver:
        shift = model.noise + (model.unseen if isinstance(model, Empirical) else np.zeros(1))
        return Solver(name, model, Shifted(structure, jax.device_put(shift)), slots)

    if isinstance(model, Matrix):
        _offered(name, "a covariance matrix", "dense")
        return made("dense", dense.Dense(jax.device_put(model.matrix)))
    if isinstance(model, Empirical):
        _offered(name, "readings", "lowrank", "dense")
        thin = 2 * len(model.factor) < n and model.noise > 0
        if name == "lowrank" or (name == "auto" and thin):
            job = f"the lowrank solver on {len(model.factor):,} snapshots of {n:,} sites"
            memory.require(4 * model.factor.nbytes, job, "use fewer times or sites", room)
            return made("lowrank", lowrank.Lowrank(jax.device_put(model.factor), 1.0))
        require_dense(n, room)
        return made("dense", dense.gram(model.factor))

    assert isinstance(model, GaussianProcess)
    if name in ("auto", "kronecker") and (product := _kronecker(model, name, slots, room)):
        return made("kronecker", product)
    points = model.sites.positions(model.support)
    if name == "auto" and columns_only and n > SMALL and 8 * n * slots < room:
        name = "local"
    smooth = isinstance(model.kernel, RBF) and n > SMALL and model.noise > 0
    if name == "lowrank" or (name == "auto" and smooth):
        limit = min(n if name == "lowrank" else n // 4, _MAX_RANK, int(room / (32 * n)))
        with progress("finding the kernel's rank", None, slow=n > 100_000):
            factor = pivoted_cholesky(model.kernel, points, limit)
        if factor is not None:
            return made("lowrank", lowrank.Lowrank(factor, 1.0))
        if name == "lowrank":
            raise TooLarge(f"the kernel's rank is over {limit:,}, the most that fits: use auto")
    if name == "dense" or (name == "auto" and DENSE_BYTES * n * n + 16 * n * slots < room):
        require_dense(n, room)
        return made("dense", dense.Dense(kernel_matrix(model.kernel, points, points)))
    if model.noise * _WORST_CONDITION < model.kernel.variance:
        raise InputError("the local solver needs noise: without it the covariance may be singular")
    table = 0 if columns_only else 400 * n
    fits = max(room - table, 0) // (8 * n)
    remedy = f"it would fit {fits:,} sensors on these sites" if fits else "use fewer sites"
    job = f"the local solver with {slots:,} sensors on {n:,} sites"
    memory.require(table + 8 * n * slots, job, remedy, room)
    return made("local", OnTheFly(model.kernel, jax.device_put(points)))


def _kronecker(model: GaussianProcess, name: str, slots: int, room: int) -> Structure | None:
    grid, kernel = model.sites, model.kernel
    whole = grid.mask is None and grid.lon_lat is None
    if not (isinstance(grid, Grid) and isinstance(kernel, RBF) and whole):
        if name == "kronecker":
            raise InputError("the kronecker solver needs an RBF kernel on a full planar grid")
        return None
    lengths = np.broadcast_to(kernel.length, len(grid.axes))
    ranks = [kronecker.rank(axis, length) for axis, length in zip(grid.axes, lengths, strict=True)]
    axes = sum(m * min(m, 3 * r) for m, r in zip(grid.shape, ranks, strict=True))
    size = 40 * axes + 32 * slots * math.prod(ranks[:-1])
    long_line = max(grid.shape) == grid.size > SMALL  # one axis gains nothing over `lowrank`
    if name == "auto" and (size > room or max(ranks) > _MAX_RANK or long_line):
        return None
    memory.require(size, "the kronecker solver on this grid", "use auto, or a smaller k", room)
    return kronecker.diagonalise(kernel, model.noise, grid.axes)


def _offered(name: str, source: str, *names: str) -> None:
    if name not in ("auto", *names):
        raise InputError(f"the {name} solver cannot work from {source}: use {' or '.join(names)}")
