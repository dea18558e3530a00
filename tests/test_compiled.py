import sys
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxgreedy.runtime import compiled
from jaxgreedy.runtime.compiled import jit, rounded


@pytest.fixture
def few_kept(monkeypatch):
    monkeypatch.setattr(compiled, "KEPT", 4)
    monkeypatch.setattr(compiled, "_BETWEEN_COLLECTIONS", 8)
    monkeypatch.setattr(compiled, "_kept", lru_cache(4)(compiled._kept.__wrapped__))


@pytest.mark.parametrize("steps", [1, 2, 3, 8])
def test_each_doubling_has_so_many_sizes(steps):
    sizes = {n: rounded(n, least=16, steps=steps) for n in range(1025)}
    assert all(max(n, 16) <= size <= max(16, n + n / steps + 1) for n, size in sizes.items())
    assert all(sizes[size] == size for size in sizes.values())
    assert len({size for n, size in sizes.items() if n > 512}) == steps


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_old_code_is_freed_and_code_in_use_is_not(few_kept, compilations):
    ours, busy, users = jit(lambda x: x + 1), jit(lambda x: x * 2), jax.jit(lambda x: x * 3)
    maps = []
    for n in range(1, 41):
        ones = np.ones(n, np.int32)
        assert [np.sum(np.asarray(f)) for f in (ours(ones), busy(1), users(1))] == [2 * n, 2, 3]
        maps.append(Path("/proc/self/maps").read_text().count(" r-xp "))
    assert len(compilations) == 42
    assert min(maps[-8:]) < maps[0] + 8


def test_it_stands_in_for_jax_jit(few_kept):
    @jit(static_argnames="times", donate_argnames="x")
    def repeat(x, times, plus=0):
        return jnp.tile(x, times)[: len(x)] + times + plus

    def call(times):
        return int(repeat(jnp.zeros(2, int), times, plus=1)[0])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, [1, 2, 3, 4, 5, 6] * 2)) == [2, 3, 4, 5, 6, 7] * 2
    repeat(donated := jnp.zeros(2, int), times=1)
    assert donated.is_deleted()
    assert jax.jit(jax.vmap(lambda x: repeat(x, 2)))(jnp.eye(2, dtype=int))[0].tolist() == [3, 2]
