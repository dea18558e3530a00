"""Taking the first of a model's offers that is quick, or the one that the user named."""

from functools import cache

import jax
import numpy as np

from ...checks import check_choice
from ...errors import InputError, TooLarge
from ...runtime import backend, memory
from ...runtime.compiled import padded_rank
from ..models.localised import Localised
from ..models.matrix import Matrix
from ..models.model import Model
from ..models.process import GaussianProcess
from ..models.sample import Empirical
from . import dense, kronecker, local, lowrank, pivoted
from .covariance import Covariance, Need, Offer, Use
from .layout import Layout

SOLVERS = ("auto", "dense", "kronecker", "lowrank", "local")


def choose(model: Model, name: str, sensors: int, use: Use) -> Covariance:
    """A covariance that is known to be positive definite, with room for so many sensors."""
    name, n = check_choice("solver", name, SOLVERS), len(model.support)
    singular = not np.all(model.sensor_noise + model.nugget)  # or may be, until it is inverted
    room, loop = backend.free_memory(), 80 * n + 48 * sensors**2
    memory.require(loop, f"placing {sensors:,} sensors on {n:,} sites", "lower k", room)
    offers = _offers(model, Need(sensors, "inverse" if singular else use, name != "auto"))
    for offer in offers:
        if name == offer.name or (name == "auto" and offer.quick):
            job = f"the {offer.name} solver with {sensors:,} sensors on {n:,} sites"
            memory.require(loop + offer.size, job, offer.remedy(room - loop), room)
            if (covariance := offer.build()) is not None:
                if singular:
                    _ = covariance.precision
                return covariance
            if name != "auto":
                raise TooLarge(f"this model's rank is too high for the {name} solver: use auto")
    others = ", ".join(sorted({offer.name for offer in offers}))
    raise InputError(f"the {name} solver needs {_NEEDS[name]}: use auto, or one of {others}")


_NEEDS = {
    "kronecker": "an RBF kernel on a full planar grid, with one noise for MI",
    "lowrank": "a kernel or a plain sample covariance, with noise",
    "local": "a kernel or positions, and noise",
}


def _offers(model: Model, need: Need) -> list[Offer]:
    if isinstance(model, GaussianProcess):
        kernel, points = model.kernel, cache(lambda: model.pairwise()[1])
        nearby = local.offers(model, need, kernel, points, kernel.variance)
        thin = [pivoted.offer(model, need, kernel, points)] if np.all(model.noise) else []
        whole = dense.or_else(nearby, model, need, kernel, points, thin)
        return [*kronecker.offers(model, kernel, need), *whole]
    if isinstance(model, Localised):
        points = cache(lambda: model.pairwise()[1])
        nearby = local.offers(model, need, model.kernel, points, model.variances.max())
        return dense.or_else(nearby, model, need, model.kernel, points)
    if isinstance(model, Empirical):
        rank, n = model.factor.shape

        def factor(layout: Layout) -> jax.Array:
            return layout.put(np.pad(model.factor, ((0, padded_rank(rank, n) - rank), (0, 0))))

        stored = dense.offer(model, need, lambda layout: dense.gram(factor(layout)), quick=True)
        if not np.all(model.noise):
            return [dense.for_lack_of_noise(stored, model)]
        return [lowrank.offer(model, need, rank, factor, quick=2 * rank < n), stored]
    assert isinstance(model, Matrix)

    def entries(layout: Layout) -> jax.Array:
        if isinstance(model.matrix, jax.Array):
            return model.matrix
        return jax.device_put(dense.zero_padded(model.matrix, len(layout.places)))

    stored = dense.offer(model, need, entries, quick=True)
    return [stored._replace(size=stored.size - model.bytes_on_device)]
