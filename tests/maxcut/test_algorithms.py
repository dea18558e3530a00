import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import sparse

from jaxgreedy import InputError
from jaxgreedy.maxcut.algorithms import ALGORITHMS
from jaxgreedy.maxcut.inputs import as_graph
from jaxgreedy.runtime import backend, loops
from jaxgreedy.runtime.precision import with_x64
from tests import literal


def graphs(n, count=8):
    random = np.random.default_rng(n)
    return np.array([literal.random_graph(random, n, kind) for kind in literal.GRAPH_KINDS * count])


@with_x64
def run(name, batch, native):
    def solve(batch, key):
        return loops.each(ALGORITHMS[name], batch, shared=(key,), native=native)

    return jax.device_get(jax.jit(solve, compiler_options=loops.NATIVE)(batch, jax.random.key(0)))


def steps(trace, i):
    return [(v, trace.side[i, v]) for v in trace.order[i]]


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize("name", literal.ALGORITHMS[:4])
def test_a_labelling_is_the_slides_own(name, native):
    batch = graphs(9)
    coins, trace = np.asarray(jax.random.uniform(jax.random.key(0), (9,))), run(name, batch, native)
    for i, W in enumerate(batch):
        assert steps(trace, i) == literal.labelling(W, name, coins)


@pytest.mark.parametrize(("native", "cpu"), [(True, True), (False, True), (False, False)])
def test_ec_is_the_slides_own(native, cpu, monkeypatch):
    forms = backend.CPU if cpu and jax.default_backend() == "cpu" else backend.GPU
    monkeypatch.setattr(backend, "current", lambda: forms)
    batch = graphs(11)
    for W, merges in zip(batch, run("ec", batch, native).merges, strict=True):
        history = literal.contraction(W)
        for (i, j), before, after in zip(merges, history, history[1:], strict=False):
            assert [i, j] == [group[0] for group in before if group not in after]


@pytest.mark.parametrize("name", literal.ALGORITHMS[:4])
def test_sparse_graphs_take_the_steps_of_dense_ones(name):
    batch = graphs(37, 3)
    laid = [as_graph(sparse.csr_array(W)).compressed(37, 37 * 37) for W in batch]
    thin = run(name, jax.tree.map(lambda *parts: np.stack(parts), *laid), True)
    for ours, theirs in zip(thin, run(name, batch, True), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("name", literal.ALGORITHMS)
def test_the_kernels_take_any_real_type_and_ignore_the_diagonal(name):
    """The weights fit every type, and their sums fit no narrow one."""
    upper = np.triu(np.random.default_rng(0).integers(0, 128, (24, 24)), 1)
    key, loops = jax.random.key(0), np.diag(np.arange(24) * 5)
    coins, kernel = np.asarray(jax.random.uniform(key, (24,))), ALGORITHMS[name]

    def expected(W):
        if name == "ec":
            return [v in literal.contraction(W)[-1][0] for v in range(24)]
        return [side for _, side in sorted(literal.labelling(W, name, coins))]

    W = upper + upper.T
    kinds = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    given = [(W + loops).astype(jnp.dtype(kind)) for kind in [*kinds, "float16", "bfloat16"]]
    given += [W + np.diag(np.full(24, np.inf)), W + loops > 60]
    solve = jax.jit(kernel)
    sides = jax.jit(lambda given: [solve(graph, key).side for graph in given])(given)
    assert np.array(sides).tolist() == [expected(W)] * 11 + [expected(1 * (W > 60))]
    for bad in (np.ones((2, 3)), np.ones((1, 1)), np.ones((2, 2), complex)):
        with pytest.raises(InputError, match="takes a real"):
            kernel(bad, key)


def test_the_kernels_run_under_a_users_jit_and_vmap_in_float32():
    batch = graphs(9, 1)[1:].astype(np.float32)
    for name, algorithm in ALGORITHMS.items():
        sides = jax.jit(jax.vmap(lambda W, f=algorithm: f(W, jax.random.key(0)).side))(batch)
        trace = run(name, batch.astype(float), True)
        np.testing.assert_array_equal(sides, jax.vmap(lambda trace: trace.side)(trace))
