"""A second CPU device that takes every branch that a GPU would take.

JAX must have been started with `JAX_NUM_CPU_DEVICES=2`. The first device plays the host.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from unittest.mock import patch

import jax
import jaxtyping

from jaxgreedy.runtime import backend, compiled

# A watcher takes a jitted function and the arguments of one call, and returns that call's result.
Watcher = Callable[[Callable, tuple, dict], object]

_unchecking = Lock()


@contextmanager
def standing_in(watcher: Watcher, gpu: backend.Backend = backend.GPU) -> Iterator[None]:
    """Make the second device the default, and pass each kernel that runs there to `watcher`."""
    stand_in, before = jax.local_devices(backend="cpu")[1], jax.default_device.value
    kept = compiled._kept

    def current() -> backend.Backend:
        return gpu if backend.devices() == [stand_in] else backend.CPU

    def watched(build, *signature):
        code = kept(build, *signature)

        def call(*args, **kwargs):
            traced = any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves((args, kwargs)))
            if traced or backend.current().on_host:
                return code(*args, **kwargs)
            return watcher(code, args, kwargs)

        return call

    watched.cache_info, watched.cache_clear = kept.cache_info, kept.cache_clear
    jax.config.update("jax_default_device", stand_in)  # Unlike the context, this reaches threads.
    try:
        with (
            patch.object(compiled, "_kept", watched),
            patch.object(backend, "current", current),
        ):
            yield
    finally:
        jax.config.update("jax_default_device", before)


def call_and_delete_donated(code: Callable, args: tuple, kwargs: dict) -> object:
    """A GPU always takes a donated buffer, whereas a CPU leaves one that NumPy still views."""
    traced = code.trace(*args, **kwargs)
    # JAX finds these by rebuilding the arguments around placeholders, which shape checks refuse.
    with _unchecking, patch.object(jaxtyping.config, "jaxtyping_disable", True):
        donated = traced.donate_argnums
    result = jax.block_until_ready(code(*args, **kwargs))
    leaves = jax.tree.leaves((args, kwargs))  # No kernel that donates has a static argument.
    for leaf in (leaves[i] for i in donated):
        if isinstance(leaf, jax.Array) and not leaf.is_deleted():
            leaf.delete()
    return result
