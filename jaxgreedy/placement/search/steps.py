"""Running any strategy for so many steps, in compiled chunks."""

from functools import partial
from typing import Any, NamedTuple

from jax import lax
from jaxtyping import Array, Float

from ... import runtime
from ...compiled import jit
from ..bounds.hadamard import tighten
from ..covariance.layout import TILED
from ..covariance.structure import Slot
from .network import Network, Search, Strategy

CHUNK = 50
_GPU_STEPS = 10


class Run(NamedTuple):
    network: Network
    memory: Any  # the strategy's own
    bounds: Float[Array, " slots"] | None = None  # tightened before each step, if they are here


def advance(strategy: Strategy, search: Search, run: Run, count: Slot) -> Run:
    """Take `count` steps. A GPU, which must not wait for the host, takes up to `_GPU_STEPS`."""

    def step(number: Array, run: Run) -> Run:
        network, memory, bounds = run
        if bounds is not None:
            bounds = tighten(search.criterion, search.rules, network, bounds)
        return Run(*strategy.step(search, network, memory, number < count), bounds)

    # One step more, which does nothing, certifies the last prefix.
    steps = count if runtime.on_cpu() else _GPU_STEPS
    return lax.fori_loop(0, steps + int(run.bounds is not None), step, run)


fused = partial(jit, compiler_options=runtime.FUSED)
_advance = fused(advance, donate_argnames="run")
_advance_small = jit(advance, donate_argnames="run", compiler_options=runtime.SERIAL)


@fused
def start(strategy: Strategy, search: Search, network: Network) -> Any:
    return strategy.start(search, network)


def take_steps(strategy: Strategy, search: Search, run: Run, count: int) -> Run:
    most = CHUNK if runtime.on_cpu() else _GPU_STEPS
    kernel = _advance if len(search.rules.allowed) > TILED else _advance_small
    for done in range(0, count, most):
        run = kernel(strategy, search, run, min(most, count - done))
        if runtime.on_cpu():  # so that Ctrl-C does not wait for a queue of chunks
            run.network.filled.block_until_ready()
    return run
