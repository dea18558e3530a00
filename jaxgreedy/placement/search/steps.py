"""Running any strategy for so many steps, in compiled chunks."""

from functools import partial
from typing import Any, NamedTuple

from jaxtyping import Array, Float, Int

from ...runtime import backend, loops
from ...runtime.compiled import jit
from ..bounds.hadamard import tighten
from ..covariance.layout import TILED
from .network import Network, Search, Strategy

CHUNK = 50


class Run(NamedTuple):
    network: Network
    memory: Any  # the strategy's own
    bounds: Float[Array, " slots"] | None = None  # tightened before each step, if they are here


def advance(strategy: Strategy, search: Search, run: Run, count: Int[Array, ""]) -> Run:
    """Take `count` steps. A GPU, which must not wait for the host, takes a fixed number."""

    def step(number: Array, run: Run) -> Run:
        network, memory, bounds = run
        if bounds is not None:
            bounds = tighten(search.criterion, search.rules, network, bounds)
        return Run(*strategy.step(search, network, memory, number < count), bounds)

    # One step more, which does nothing, certifies the last prefix.
    extra = int(run.bounds is not None)
    return loops.repeat(count + extra, backend.current().greedy_steps + extra, step, run)


fused = partial(jit, compiler_options=loops.FUSED)
_advance = fused(advance, donate_argnames="run")
_advance_small = jit(advance, donate_argnames="run", compiler_options=loops.SERIAL)


@fused
def start(strategy: Strategy, search: Search, network: Network) -> Any:
    return strategy.start(search, network)


def take_steps(strategy: Strategy, search: Search, run: Run, count: int) -> Run:
    most = backend.current().greedy_steps
    kernel = _advance if len(search.rules.allowed) > TILED else _advance_small
    for done in range(0, count, most):
        run = kernel(strategy, search, run, min(most, count - done))
        if backend.current().dynamic_loops:  # so that Ctrl-C does not wait for a queue of chunks
            run.network.filled.block_until_ready()
    return run
