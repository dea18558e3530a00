"""Taking the first of a model's offers that is quick, or the one that the user named."""

import numpy as np

from ... import memory
from ...errors import InputError, TooLarge, one_of
from ..models.model import Model
from .covariance import Covariance, Need, Use

SOLVERS = ("auto", "dense", "kronecker", "lowrank", "local")


def choose(model: Model, name: str, sensors: int, use: Use) -> Covariance:
    """A covariance that is known to be positive definite, with room for so many sensors."""
    name, n = one_of("solver", name, SOLVERS), len(model.support)
    singular = not np.all(model.sensor_noise + model.nugget)  # or may be, until it is inverted
    room, loop = memory.on_device(), 80 * n + 48 * sensors**2
    memory.require(loop, f"placing {sensors:,} sensors on {n:,} sites", "lower k", room)
    offers = model.offers(Need(sensors, "inverse" if singular else use, name != "auto"))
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
