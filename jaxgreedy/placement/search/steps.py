"""Running any strategy for so many steps, in compiled chunks."""

from functools import partial
from typing import NamedTuple

from jaxtyping import Array, Float, Int

from ...runtime import backend, loops
from ...runtime.compiled import jit
from ..covariance.elimination import Live
from ..covariance.layout import TILED
from .network import Memory, Network, Search, Strategy


class Run(NamedTuple):
    """What a loop carries. If there are `bounds`, they are tightened before each step."""

    network: Network
    memory: Memory
    bounds: Float[Array, " slots"] | None = None


def take_step(strategy: Strategy, search: Search, run: Run, live: Live) -> Run:
    """Take one step, which changes no sensor unless `live`."""
    network, memory, bounds = run
    if bounds is not None:
        bounds = search.tighten(network, bounds)
    return Run(*strategy.step(search, network, memory, live), bounds)


def advance(strategy: Strategy, search: Search, run: Run, count: Int[Array, ""]) -> Run:
    """Take `count` steps, which may be no more than the backend's `greedy_steps`."""

    def step(number: Array, run: Run) -> Run:
        return take_step(strategy, search, run, number < count)

    extra = int(run.bounds is not None)  # One idle step more certifies the last prefix.
    return loops.repeat(count + extra, backend.current().greedy_steps + extra, step, run)


jit_fused = partial(jit, compiler_options=loops.FUSED)
_advance = jit_fused(advance, donate_argnames="run")
_advance_serially = jit(advance, donate_argnames="run", compiler_options=loops.SERIAL)


@jit_fused
def start(strategy: Strategy, search: Search, network: Network) -> Memory:
    """Return a strategy's memory before its first step."""
    return strategy.start(search, network)


def take_steps(strategy: Strategy, search: Search, run: Run, count: int) -> Run:
    """Take any number of steps. The arrays of `run` are used up."""
    most = backend.current().greedy_steps
    kernel = _advance if len(search.rules.allowed) > TILED else _advance_serially
    for done in range(0, count, most):
        run = kernel(strategy, search, run, min(most, count - done))
        if backend.current().on_host:  # Otherwise Ctrl-C would wait for a long queue of chunks.
            run.network.filled.block_until_ready()
    return run
