"""The counting rules: the exact sizes and overlaps of approximation sets, at every step.

An approximation set holds the cuts that a run has left open. Cuts are unordered and never trivial,
so n vertices have 2^(n-1) - 1. Every count is a power of two or one less, and is kept in that form,
since n can be thousands.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from ..maxcut.traces import Contraction, Labelling, Trace, join
from ..runtime import loops
from ..runtime.loops import Watch
from ..runtime.selection import get
from .statistics.fixed_point import BIT, to_fixed_point

# Entry k is log2(2^k - 1) - k, in fixed point.
_DEFICIT = to_fixed_point(np.log2(1 - 0.5 ** np.arange(64).clip(1)))


class Count(NamedTuple):
    """A number of cuts: 2^power - 1 where `less_one`, and else 2^power."""

    power: Int[Array, "..."]
    less_one: Bool[Array, "..."]

    @property
    def empty(self) -> Bool[Array, "..."]:
        """Whether the number is 0."""
        return (self.power == 0) & self.less_one

    @property
    def log2(self) -> Int[Array, "..."]:
        """Its logarithm in fixed point, unless it is empty."""
        deficit = jnp.take(_DEFICIT, self.power, mode="clip")
        return self.power.astype(jnp.int64) * BIT + jnp.where(self.less_one, deficit, 0)


def stepwise_information(
    first: Trace, second: Trace
) -> tuple[Int[Array, " steps"], Bool[Array, " steps"]]:
    """Return log2(|C| |shared| / (|C'| |C''|)) in fixed point, and where no cut is shared.

    Such a step counts as 0 bits.
    """
    shared = overlap(first, second)
    n = len(shared.power)
    all_cuts = Count(jnp.asarray(n - 1), jnp.asarray(True))
    bits = all_cuts.log2 + shared.log2 - size(first).log2 - size(second).log2
    return jnp.where(shared.empty, 0, bits), shared.empty


def size(trace: Trace) -> Count:
    """Count the cuts that a run leaves open after each step."""
    return labelling_size(trace) if isinstance(trace, Labelling) else contraction_size(trace)


def overlap(first: Trace, second: Trace) -> Count:
    """Count the cuts that two runs of one algorithm both leave open after each step."""
    if isinstance(first, Labelling) and isinstance(second, Labelling):
        return labelling_overlap(first, second)
    assert isinstance(first, Contraction) and isinstance(second, Contraction)
    return contraction_overlap(first, second)


def labelling_size(trace: Labelling) -> Count:
    """Count 2^k for k unlabelled vertices, less one while a side is empty."""
    unlabelled = _steps(len(trace.order))[::-1]
    return Count(unlabelled, _one_sided(trace))


def labelling_overlap(first: Labelling, second: Labelling) -> Count:
    """Count 2^l for each orientation in which the runs agree, with l vertices labelled in neither.

    They agree as they are, or mirrored, until both have labelled a vertex that contradicts that.
    """
    n = len(first.order)
    steps = _steps(n)
    step_in_first = loops.first_positions(first.order)
    step_in_second = loops.first_positions(second.order)
    step_in_both = jnp.maximum(step_in_first, step_in_second)
    same_side = first.side == second.side
    agree_as_is = steps < jnp.where(same_side, n, step_in_both).min()
    agree_mirrored = steps < jnp.where(same_side, step_in_both, n).min()

    # A vertex is new to the run that labels it earlier, and to the first run if they tie.
    new_to_first = (step_in_second[first.order] >= steps).astype(jnp.int32)
    new_to_second = (step_in_first[second.order] > steps).astype(jnp.int32)
    in_neither = n - loops.running_sum(new_to_first + new_to_second)
    power = jnp.where(agree_as_is & agree_mirrored, in_neither + 1, in_neither)
    agree = agree_as_is | agree_mirrored
    includes_trivial = _one_sided(first) & _one_sided(second)
    return Count(jnp.where(agree, power, 0), ~agree | includes_trivial)


def contraction_size(trace: Contraction) -> Count:
    """Count 2^(k-1) - 1 for k super vertices."""
    n = len(trace.merges) + 2
    super_vertices = jnp.maximum(n - _steps(n), 2)
    return Count(super_vertices - 1, jnp.ones(n, bool))


def contraction_overlap(first: Contraction, second: Contraction) -> Count:
    """Count 2^(c-1) - 1, for c components in the union of the two runs' merges."""
    n = len(first.merges) + 2
    # The first and last steps merge nothing.
    ours, theirs = (jnp.pad(run.merges, ((1, 1), (0, 0))) for run in (first, second))

    def step(components: _Components, t: Array) -> tuple[_Components, Array]:
        components = components.merge(get(ours, t), get(theirs, t))
        return components, components.number - 1

    while_shared = Watch(lambda _, t, power: (None, power > 0))
    _, powers = loops.scan(step, _Components.singletons(n), n, None, while_shared)
    return Count(powers, jnp.ones(n, bool))


def until_disjoint(first: Trace, never: Bool[Array, ""]) -> Watch:
    """Return a watch that ends a second run once it shares no cut with the first, or `never`.

    Its later steps would change no count.
    """
    if isinstance(first, Labelling):
        step_in_first, n = loops.first_positions(first.order), jnp.int32(len(first.order))

        def see_label(
            ends: tuple[Array, Array], t: Array, label: tuple[Array, Array]
        ) -> tuple[tuple[Array, Array], Array]:
            (as_is_ends, mirrored_ends), (v, side) = ends, label
            step_in_both = jnp.maximum(get(step_in_first, v), t)
            same_side = get(first.side, v) == side
            as_is_ends = jnp.minimum(as_is_ends, jnp.where(same_side, n, step_in_both))
            mirrored_ends = jnp.minimum(mirrored_ends, jnp.where(same_side, step_in_both, n))
            return (as_is_ends, mirrored_ends), never | (t < jnp.maximum(as_is_ends, mirrored_ends))

        return Watch(see_label, (n, n))

    def see_merge(components: _Components, t: Array, pair: Array) -> tuple[_Components, Array]:
        components = components.merge(get(first.merges, t), pair)
        return components, never | (components.number > 1)

    return Watch(see_merge, _Components.singletons(len(first.merges) + 2))


def is_valid(trace: Trace) -> Bool[Array, ""]:
    """Tell whether each vertex is labelled once, or each merge joins two super vertices."""
    if isinstance(trace, Labelling):
        return (jnp.sort(trace.order) == _steps(len(trace.order))).all()
    n = len(trace.merges) + 2
    in_range = ((trace.merges >= 0) & (trace.merges < n)).all()
    _, were_apart = loops.fold(join, _steps(n), trace.merges)
    return in_range & were_apart.all()


class _Components(NamedTuple):
    """The connected components that some merges make of the vertices."""

    labels: Int[Array, " n"]
    number: Int[Array, ""]

    @classmethod
    def singletons(cls, n: int) -> "_Components":
        return cls(_steps(n), jnp.int32(n))

    def merge(self, *pairs: Int[Array, " 2"]) -> "_Components":
        labels, number = self
        for pair in pairs:
            labels, were_apart = join(labels, pair)
            number -= were_apart.astype(jnp.int32)
        return _Components(labels, number)


def _one_sided(trace: Labelling) -> Bool[Array, " steps"]:
    """Tell after each step whether all the labelled vertices are on one side."""
    sides, steps = trace.side[trace.order], _steps(len(trace.order))
    return steps < jnp.where(sides == sides[0], len(steps), steps).min()


def _steps(n: int) -> Int[Array, " n"]:
    return jnp.arange(n, dtype=jnp.int32)
