"""The entry points of `place` and `retire`, which import JAX only once they run."""

from ..common import start_jax
from .options import PlaceOptions, RetireOptions


def place(options: PlaceOptions) -> None:
    """Choose sites for sensors, and certify how near to the best they are."""
    start_jax()
    from .place import run

    run(options)


def retire(options: RetireOptions) -> None:
    """Choose stations to close with the least loss of accuracy."""
    start_jax()
    from .retire import run

    run(options)
