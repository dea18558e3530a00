import jax
import numpy as np
import pytest
from scipy import sparse

import jaxgreedy as jg
from jaxgreedy.maxcut.algorithms import ALGORITHMS
from jaxgreedy.maxcut.greedy import chunks
from jaxgreedy.maxcut.inputs import as_graph
from jaxgreedy.maxcut.shuffles import padded_permutation, sorting_rounds
from jaxgreedy.runtime.precision import with_x64
from tests import literal


def tenths(n, kind):
    """Weights whose sums tie or not according to the order of adding."""
    return literal.random_graph(np.random.default_rng(n), n, kind) / 10


def sides(cuts):
    return [cut.side.tolist() for cut in cuts]


@pytest.mark.parametrize("algorithm", literal.ALGORITHMS)
def test_padded_graphs_take_the_slides_steps(algorithm):
    random = np.random.default_rng(0)
    graphs = [literal.random_graph(random, n, kind) for n in (2, 9) for kind in literal.GRAPH_KINDS]
    coins = np.asarray(
        jax.random.uniform(jax.random.split(jax.random.fold_in(jax.random.key(0), 0))[0], (9,))
    )
    for W, side in zip(graphs, sides(jg.cut(graphs, algorithm)), strict=True):
        if algorithm == "ec":
            assert side == [v in literal.contraction(W)[-1][0] for v in range(len(W))]
        else:
            assert side == [s for _, s in sorted(literal.labelling(W, algorithm, coins))]


@pytest.mark.parametrize(
    ("algorithm", "form"), [("rdgreedy", np.asarray), ("ec", np.asarray), ("sg3", sparse.csr_array)]
)
def test_a_cut_depends_on_neither_padding_nor_company(algorithm, form, monkeypatch):
    graphs = [form(tenths(131, kind)) for kind in ("tied", "signed", "sparse", "negative")]
    options = {"restarts": 6, "refine": True, "seed": 1}
    padded = sides(jg.cut([*graphs, form(tenths(140, "tied"))], algorithm, **options))
    exact = chunks.Shape(131, 0 if form is np.asarray else 131**2)
    monkeypatch.setattr(chunks, "_shape", lambda *_, **__: exact)
    monkeypatch.setattr(chunks, "_MOST_STARTS", 2)
    assert sides(jg.cut(graphs, algorithm, **options)) == padded[:-1]


def test_refining_a_pass_at_a_time_changes_nothing(monkeypatch):
    graphs = [sparse.csr_array(tenths(131, kind)) for kind in ("signed", "sparse")]
    whole = sides(jg.cut(graphs, refine=True, shuffle=True))
    monkeypatch.setattr(chunks, "_SLOW_EDGES", 0)
    assert sides(jg.cut(graphs, refine=True, shuffle=True)) == whole


@pytest.mark.parametrize("n", [2, 100, 1625, 1626, 2048])
@with_x64
def test_a_padded_shuffle_is_jaxs_own(n):
    key = jax.random.key(n)
    order, rank = jax.jit(padded_permutation, static_argnums=1)(
        key, 2048, np.int32(n), sorting_rounds(n)
    )
    assert order.tolist() == [*jax.random.permutation(key, n).tolist(), *range(n, 2048)]
    assert rank.tolist() == np.argsort(order).tolist()


def test_new_sizes_batches_and_restarts_compile_nothing(compilations):
    jg.cut(jg.gaussian_graph(20), restarts=4)
    compilations.clear()
    graphs = [jg.gaussian_graph(n) for n in range(3, 123, 3)]
    for count, graph in enumerate(graphs, 1):
        jg.cut(graph, restarts=1 + count)
        jg.cut(graphs[:count], restarts=4)
    assert not compilations


@pytest.mark.parametrize(
    ("count", "n", "restarts"), [(1000, 100, 1), (20, 700, 1), (1, 60, 256), (1, 5000, 1)]
)
def test_heavy_work_is_hardly_padded(count, n, restarts):
    graph = as_graph(sparse.csr_array((n, n), dtype=int))
    plan = chunks.plan_chunks([graph] * count, ALGORITHMS["ec"], restarts, False)
    assert all(n <= chunk.shape.size < 1.1 * n for chunk in plan)
    assert sum(len(chunk.members) * len(chunk.starts) for chunk in plan) == count * restarts
