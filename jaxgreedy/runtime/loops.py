"""Loops that take one form on a CPU and another on a GPU, and give the same result on both."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata

from . import backend
from .selection import argmin, get, lazy_argmin, put

T = TypeVar("T")

# Options for XLA's CPU compiler, given to single functions. LLVM vectorises a plain reduction
# better than the tree that XLA would make of it, and a native loop cannot call XLA's libraries.
FUSED = {"xla_disable_hlo_passes": "tree_reduction_rewriter"}
NATIVE = FUSED | {"xla_cpu_experimental_ynn_fusion_type": ""}
WIDE = NATIVE | {"xla_cpu_prefer_vector_width": 512}  # where the processor has such registers
# Handing half of a small array to another thread takes longer than the work.
SERIAL = {"xla_disable_hlo_passes": "tree_reduction_rewriter,cpu-parallel-task-assigner"}
SERIAL_WIDE = SERIAL | {"xla_cpu_prefer_vector_width": 512}


class Watch(NamedTuple):
    """Ends a `scan` early. `see(memory, t, output)` gives its new memory, and whether to go on."""

    see: Callable[[Any, jax.Array, Any], tuple[Any, jax.Array]]
    memory: Any = None


def scan(
    step: Callable[[T, jax.Array], tuple[T, Any]],
    state: T,
    length: int,
    used: jax.Array | None,
    watch: Watch | None = None,
    small: bool = True,
) -> tuple[T, Any]:
    """`lax.scan` over the steps' numbers, of which the last may not be wanted.

    Those from `used` on are padding, and those after a `watch` has seen enough are wasted. A CPU
    skips them and leaves their outputs 0. A GPU runs them, since a loop of unknown length would
    wait for the host at every step. `small` steps go through `fold`.
    """
    if (used is None and watch is None) or not length or not backend.current().dynamic_loops:
        return (fold if small else lax.scan)(step, state, jnp.arange(length, dtype=jnp.int32))
    step = jax.jit(step, inline=True)  # traced once, for its shapes and for the loop
    see, memory = watch or Watch(lambda memory, t, output: (memory, jnp.array(True)))
    end = length if used is None else used

    def body(carried: tuple[Any, ...]) -> tuple[Any, ...]:
        t, _, state, outputs, memory = carried
        state, output = step(state, t)
        memory, more = see(memory, t, output)
        outputs = jax.tree.map(lambda rows, row: put(rows, t, row), outputs, output)
        return t + 1, more, state, outputs, memory

    shapes = jax.eval_shape(step, state, jnp.int32(0))[1]
    outputs = jax.tree.map(lambda row: jnp.zeros((length, *row.shape), row.dtype), shapes)
    start = jnp.int32(0), jnp.array(True), state, outputs, memory
    return lax.while_loop(lambda now: (now[0] < end) & now[1], body, start)[2:4]


def fold(step: Callable[[T, Any], tuple[T, Any]], state: T, items: Any) -> tuple[T, Any]:
    """`lax.scan` for steps so small that on a GPU the loop's own kernels would outnumber theirs."""
    return lax.scan(step, state, items, unroll=backend.current().unroll)


def each(
    kernel: Callable[..., T],
    *batch: Any,
    shared: tuple[Any, ...] = (),
    native: bool = True,
    used: jax.Array | None = None,
) -> T:
    """`kernel(*item, *shared)` for each item of a batch, in a function compiled with `NATIVE`.

    On a GPU this is `vmap`. On a CPU, XLA spends longer dispatching one of these kernels' tiny
    steps than running it, and a vmapped batch falls out of the cache. The attribute below asks for
    the whole loop as one native function, which XLA makes unasked only of the smallest loops.
    Such a kernel may not sort, scatter, call LAPACK or close over a traced array, so one that runs
    a user's code is not `native`. Items from `used` on are padding, as in `scan`.
    """
    if not (native and backend.current().dynamic_loops):
        return jax.vmap(lambda *item: kernel(*item, *shared))(*batch)

    @jax.jit
    def loop(batch: Any, shared: Any, used: Any) -> tuple[T, Any]:
        def step(_: None, i: jax.Array) -> tuple[None, T]:
            return None, kernel(*jax.tree.map(lambda items: get(items, i), batch), *shared)

        if used is None:
            mapped = lax.map(lambda item: kernel(*item, *shared), batch)
        else:
            mapped = scan(step, None, len(jax.tree.leaves(batch)[0]), used)[1]
        # XLA aborts on a native function with an unused argument, so each is handed back.
        return mapped, lax.optimization_barrier((batch, shared, used))

    marked = set_xla_metadata(
        loop(batch, shared, used), xla_cpu_small_call="true", inlineable="false"
    )
    return lax.optimization_barrier(marked)[0]


def across(kernel: Callable[..., T], *batch: Any) -> T:
    """`vmap`, except that a batch of one keeps the plain slices, branches and LAPACK calls."""
    if len(jax.tree.leaves(batch)[0]) > 1:
        return jax.vmap(kernel)(*batch)
    result = kernel(*jax.tree.map(lambda items: items[0], batch))
    return jax.tree.map(lambda item: item[None], result)


def over(kernel: Callable[[Any], T], few: Any) -> T:
    """Map over a few items inside a kernel of `each`."""
    return lax.map(kernel, few) if backend.current().dynamic_loops else jax.vmap(kernel)(few)


def repeat(count: jax.Array, most: int, step: Callable[[jax.Array, T], T], state: T) -> T:
    """Take `count` steps. A GPU takes `most`, so a step from `count` on must change nothing."""
    return lax.fori_loop(0, count if backend.current().dynamic_loops else most, step, state)


def only_if(needed: Callable[[], jax.Array], update: Callable[[], T], unchanged: T) -> T:
    """Return `update()`, which equals `unchanged` unless `needed()`. A CPU asks that first."""
    if not backend.current().dynamic_loops:
        return update()
    return lax.cond(needed(), update, lambda: unchanged)


def sum_of_squares(rows: jax.Array, start: int = 0) -> jax.Array:
    """Sum the squares of a matrix's rows from `start` on.

    A CPU goes row by row, since XLA's sum over the first axis would copy, at ten times the cost.
    """
    if not backend.current().dynamic_loops:
        return (rows[start:] ** 2).sum(axis=0)
    zero = jnp.zeros(rows.shape[1])
    return lax.fori_loop(start, len(rows), lambda r, sum_: sum_ + get(rows, r) ** 2, zero, unroll=8)


def transposed(matrix: jax.Array) -> jax.Array:
    """Write the transpose out, since XLA's quick product on a CPU takes no other left side."""
    return lax.optimization_barrier(matrix.T)


def running_sum(values: jax.Array) -> jax.Array:
    """Return the cumulative sum of a vector of integers, inside a kernel of `each`."""
    if not backend.current().dynamic_loops:
        return values.cumsum(dtype=values.dtype)

    def add(total: jax.Array, value: jax.Array) -> tuple[jax.Array, jax.Array]:
        return total + value, total + value

    return lax.scan(add, jnp.zeros((), values.dtype), values)[1]


def first_positions(items: jax.Array) -> jax.Array:
    """Find where each of 0 to n - 1 first occurs among n items. One that never does gets n - 1."""
    positions = jnp.arange(len(items), dtype=jnp.int32)
    never = jnp.full_like(positions, positions[-1])
    if not backend.current().dynamic_loops:
        return never.at[items].min(positions)

    def mark(found: jax.Array, position: jax.Array) -> tuple[jax.Array, None]:
        return put(found, get(items, position), position), None

    # A native loop cannot scatter. Going backwards, the first occurrence is written last.
    return lax.scan(mark, never, positions, reverse=True)[0]


def matrix_argmin(
    floors: jax.Array, row: Callable[[jax.Array], jax.Array], whole: Callable[[], jax.Array]
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Find a matrix's first least entry, with the arguments and results of `lazy_argmin`.

    A CPU reads only the rows whose floors are lowest. A GPU reads the `whole` matrix.
    """
    if backend.current().dynamic_loops:
        return lazy_argmin(floors, row)
    matrix = whole()
    return floors, *jnp.divmod(argmin(matrix.ravel()), matrix.shape[1])


def fold_segments(
    add: Callable[[T, jax.Array, jax.Array], jax.Array],
    finish: Callable[[T, jax.Array, jax.Array, jax.Array | bool], T],
    state: T,
    zero: jax.Array,
    *,
    offsets: jax.Array,
    used: jax.Array,
    length: int,
) -> T:
    """Total the items of each segment in turn, and update a state with that total.

    A CPU nests a loop over the items in one over the segments. A GPU makes one flat loop over all
    the items, padding included, since the inner loop's length would depend on the data.

    Args:
        add: `add(state, item, total)` returns the total with one more item.
        finish: `finish(state, segment, total, complete)` returns the new state. It must change
            nothing unless the total is `complete`.
        state: the state before the first segment.
        zero: the total of no items.
        offsets: segment s has the items from `offsets[s]` to `offsets[s + 1]`, at least one.
        used: the number of segments that are not padding.
        length: the number of items, padding included.
    """

    def by_segment(segment: jax.Array, state: T) -> T:
        start, stop = get(offsets, segment), get(offsets, segment + 1)
        total = lax.fori_loop(start, stop, lambda item, total: add(state, item, total), zero)
        return finish(state, segment, total, True)

    def by_item(carried: tuple[Any, ...], item: jax.Array) -> tuple[tuple[Any, ...], None]:
        state, segment, total = carried
        total = add(state, item, total)
        complete = (segment < used) & (item + 1 == get(offsets, segment + 1))
        state = finish(state, segment, total, complete)
        return (state, segment + complete.astype(jnp.int32), jnp.where(complete, 0, total)), None

    if backend.current().dynamic_loops:
        return lax.fori_loop(jnp.int32(0), used, by_segment, state)
    items = jnp.arange(length, dtype=jnp.int32)
    return lax.scan(by_item, (state, jnp.int32(0), zero), items)[0][0]
