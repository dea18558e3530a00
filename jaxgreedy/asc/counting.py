"""Exact sizes and overlaps of approximation sets, at every step.

Cuts are unordered and never trivial, so n vertices have 2^(n-1) - 1. Every count is a power of two
or one less, and is kept in that form: n can be thousands.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int

from ..maxcut.traces import Contraction, Labelling, Trace, join
from ..runtime import backend, loops
from ..runtime.loops import Watch
from ..runtime.selection import get, put

BIT = 2**32  # logarithms are in fixed point, so that their sums do not depend on the order
_DEFICIT = np.round(BIT * np.log2(1 - 0.5 ** np.arange(64).clip(1))).astype(np.int64)


class Count(NamedTuple):
    """2^power - 1 where `less_one`, else 2^power."""

    power: Int[Array, "..."]
    less_one: Bool[Array, "..."]

    @property
    def empty(self) -> Bool[Array, "..."]:
        return (self.power == 0) & self.less_one

    @property
    def log2(self) -> Int[Array, "..."]:
        deficit = jnp.take(_DEFICIT, self.power, mode="clip")
        return self.power.astype(jnp.int64) * BIT + jnp.where(self.less_one, deficit, 0)


class Union(NamedTuple):
    """Of two runs' partitions."""

    groups: Int[Array, " n"]
    components: Int[Array, ""]

    @classmethod
    def of(cls, n: int) -> "Union":
        return cls(_steps(n), jnp.int32(n))

    def joined(self, *pairs: Int[Array, " 2"]) -> "Union":
        groups, components = self
        for pair in pairs:
            groups, apart = join(groups, pair)
            components -= apart.astype(jnp.int32)
        return Union(groups, components)


def bits(first: Trace, second: Trace) -> Int[Array, " steps"]:
    """log2(|C| |shared| / (|C'| |C''|)) in units of 1 / BIT, or 0 where no cut is shared."""
    return compared(first, second)[0]


def compared(first: Trace, second: Trace) -> tuple[Int[Array, " steps"], Bool[Array, " steps"]]:
    """`bits`, and where no cut is shared."""
    shared = overlap(first, second)
    everything = Count(jnp.asarray(len(shared.power) - 1), jnp.asarray(True))
    ratio = everything.log2 + shared.log2 - size(first).log2 - size(second).log2
    return jnp.where(shared.empty, 0, ratio), shared.empty


def size(trace: Trace) -> Count:
    """The cuts still open after each step."""
    if isinstance(trace, Labelling):  # k unlabelled vertices leave 2^k, less one if a side is empty
        return Count(_steps(len(trace.order))[::-1], _one_sided(trace))
    n = len(trace.merges) + 2  # k super vertices leave 2^(k-1) - 1
    return Count(jnp.maximum(n - _steps(n), 2) - 1, jnp.ones(n, bool))


def overlap(first: Trace, second: Trace) -> Count:
    """The cuts still open in both runs after each step."""
    if isinstance(first, Labelling) and isinstance(second, Labelling):
        return _labellings_overlap(first, second)
    assert isinstance(first, Contraction) and isinstance(second, Contraction)
    return _contractions_overlap(first, second)


def _labellings_overlap(first: Labelling, second: Labelling) -> Count:
    """2^l for each orientation in which the two agree, with l vertices labelled in neither."""
    n = len(first.order)
    steps = _steps(n)
    when_first, when_second = _when(first), _when(second)
    in_both = jnp.maximum(when_first, when_second)
    same = first.side == second.side
    as_is = steps < jnp.where(same, n, in_both).min()
    mirrored = steps < jnp.where(same, in_both, n).min()
    new = (when_second[first.order] >= steps), (when_first[second.order] > steps)
    free = n - _running_sum(new[0].astype(jnp.int32) + new[1].astype(jnp.int32))
    power = jnp.where(as_is & mirrored, free + 1, free)
    agree, trivial = as_is | mirrored, _one_sided(first) & _one_sided(second)
    return Count(jnp.where(agree, power, 0), ~agree | trivial)


def _contractions_overlap(first: Contraction, second: Contraction) -> Count:
    """2^(c-1) - 1, for c components in the union of the two partitions."""
    n = len(first.merges) + 2
    ours, theirs = (jnp.pad(run.merges, ((1, 1), (0, 0))) for run in (first, second))  # idle steps

    def step(union: Union, t: Array) -> tuple[Union, Array]:
        union = union.joined(get(ours, t), get(theirs, t))
        return union, union.components - 1

    while_shared = Watch(lambda _, t, power: (None, power > 0))
    return Count(loops.scan(step, Union.of(n), n, None, while_shared)[1], jnp.ones(n, bool))


def until_parted(first: Trace, never: Bool[Array, ""]) -> Watch:
    """Ends a second run once it shares no cut with the first. Later steps would change no count."""
    if isinstance(first, Labelling):
        when, n = _when(first), jnp.int32(len(first.order))

        def see_label(ends: Any, t: Array, step: tuple[Array, Array]) -> tuple[Any, Array]:
            (as_is, mirrored), (v, side) = ends, step
            in_both, same = jnp.maximum(get(when, v), t), get(first.side, v) == side
            as_is = jnp.minimum(as_is, jnp.where(same, n, in_both))
            mirrored = jnp.minimum(mirrored, jnp.where(same, in_both, n))
            return (as_is, mirrored), never | (t < jnp.maximum(as_is, mirrored))

        return Watch(see_label, (n, n))

    def see_merge(union: Union, t: Array, pair: Array) -> tuple[Union, Array]:
        union = union.joined(get(first.merges, t), pair)
        return union, never | (union.components > 1)

    return Watch(see_merge, Union.of(len(first.merges) + 2))


def is_valid(trace: Trace) -> Bool[Array, ""]:
    """Whether each vertex is labelled once, or each merge joins two super vertices."""
    if isinstance(trace, Labelling):
        return (jnp.sort(trace.order) == _steps(len(trace.order))).all()
    n = len(trace.merges) + 2
    inside = ((trace.merges >= 0) & (trace.merges < n)).all()
    return inside & loops.fold(join, _steps(n), trace.merges)[1].all()


def _when(trace: Labelling) -> Int[Array, " n"]:
    """The step at which each vertex is first labelled, or the last step if it never is."""
    steps = _steps(len(trace.order))
    if not backend.current().dynamic_loops:
        return jnp.full_like(steps, steps[-1]).at[trace.order].min(steps)

    def mark(when: Array, t: Array) -> tuple[Array, None]:  # a native loop cannot scatter
        return put(when, get(trace.order, t), t), None

    return lax.scan(mark, jnp.full_like(steps, steps[-1]), steps, reverse=True)[0]


def _running_sum(values: Int[Array, " n"]) -> Int[Array, " n"]:
    if not backend.current().dynamic_loops:
        return values.cumsum(dtype=jnp.int32)
    return lax.scan(lambda total, value: (total + value,) * 2, jnp.int32(0), values)[1]


def _one_sided(trace: Labelling) -> Bool[Array, " steps"]:
    sides, steps = trace.side[trace.order], _steps(len(trace.order))
    return steps < jnp.where(sides == sides[0], len(steps), steps).min()


def _steps(n: int) -> Int[Array, " n"]:
    return jnp.arange(n, dtype=jnp.int32)
