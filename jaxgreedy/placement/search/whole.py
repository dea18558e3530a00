"""A whole greedy search as one pure function, which `vmap` turns into a batch of searches.

It takes the steps that `Driver` takes, without coming back to the host between them.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from ...runtime import loops
from .greedy import Greedy
from .network import Network, Search
from .rules import is_clearly_better
from .steps import Run, take_step
from .ties import no_nearest


class Task(NamedTuple):
    """One problem's search, the cells of its existing sensors, and the most new ones."""

    search: Search
    existing: Int[ArrayLike, " fixed"]
    k: Int[ArrayLike, ""]


class Outcome(NamedTuple):
    """What a search found. The first three are those of its `Network`."""

    cells: Int[Array, " slots"]
    gains: Float[Array, " slots"]
    filled: Int[Array, ""]
    bounds: Float[Array, " slots"] | None


def search_greedily(task: Task, steps: Int[ArrayLike, ""], slots: int, certify: bool) -> Outcome:
    """Place the sensors. Under a budget, take the better of plain and gain-per-cost greedy.

    Args:
        task: the problem.
        steps: the steps to take, at least `task.k`. A batch shares it, and so stays in step.
        slots: more than the sensors in the whole network.
        certify: whether to bound the value with 1, 2 and so on up to k new sensors.
    """
    search, existing, k = task

    def build(network: Network, cell: Array) -> tuple[Network, None]:
        return search.put(network, network.filled, cell), None

    # `Greedy.start` on an empty network would be a constant, which XLA takes minutes to fold.
    built, nearest, bounds = search.empty(slots), no_nearest(search.rules), None
    if jnp.size(existing):
        built = lax.scan(build, built, jnp.asarray(existing))[0]
        nearest = Greedy().start(search, built)
    if certify:
        bounds = jnp.where(jnp.arange(slots) < k, jnp.inf, -jnp.inf).astype(float)
        if jnp.size(existing) and search.criterion.diminishing:
            bounds = search.tighten(built, bounds, online=True)

    def extend(search: Search, bounds: Array | None) -> Outcome:
        def step(number: Array, run: Run) -> Run:
            return take_step(Greedy(), search, run, number < k)

        run = Run(built, nearest, bounds)
        # One idle step more certifies the last prefix.
        count, most = jnp.asarray(steps) + int(certify), slots - jnp.size(existing)
        network, _, bounds = loops.repeat(count, most, step, run)
        return Outcome(network.cells, network.gains, network.filled, bounds)

    plain = extend(search, bounds)
    if search.rules.budget is None:
        return plain
    thrifty = extend(replace(search, rules=replace(search.rules, per_cost=True)), plain.bounds)
    thrift_wins = is_clearly_better(jnp.sum(thrifty.gains), jnp.sum(plain.gains))
    better = jax.tree.map(partial(jnp.where, thrift_wins), thrifty, plain)
    return better._replace(bounds=thrifty.bounds)
