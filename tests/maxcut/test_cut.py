import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import jaxgreedy as jg
from tests import literal


@pytest.mark.parametrize("algorithm", literal.ALGORITHMS)
@pytest.mark.parametrize("n", [2, 3])
def test_the_smallest_graphs(algorithm, n):
    W = np.array([[0, 1, 3], [1, 0, 2], [3, 2, 0]])[:n, :n]
    assert jg.cut(W, algorithm, restarts=2, refine=True).value == {2: 1, 3: 5}[n]


@pytest.mark.parametrize("algorithm", literal.ALGORITHMS)
def test_a_batch_equals_its_graphs_and_values_are_the_cuts_weights(algorithm):
    batch = np.array(
        [literal.random_graph(np.random.default_rng(0), 12, k) for k in literal.GRAPH_KINDS]
    )
    cuts = jg.cut(batch + 7 * np.eye(12), algorithm)
    assert cuts.side.shape == (6, 12)
    for W, cut in zip(batch, cuts, strict=True):
        np.testing.assert_array_equal(cut.side, jg.cut(W, algorithm).side)
        assert cut.value == pytest.approx(literal.cut_value(W, cut.side))


@pytest.mark.parametrize("algorithm", ["rdgreedy", "sg3"])
def test_mixed_sizes_share_a_compilation_and_change_nothing(algorithm):
    random = np.random.default_rng(0)
    sizes = zip(
        (12, 5, 12, 12, 5, 150),
        ("real", "tied", "signed", "empty", "negative", "sparse"),
        strict=True,
    )
    graphs = [sparse.csr_array(literal.random_graph(random, n, kind)) for n, kind in sizes]
    for graph, cut in zip(graphs, jg.cut(graphs, algorithm, refine=True), strict=True):
        np.testing.assert_array_equal(cut.side, jg.cut(graph, algorithm, refine=True).side)


@pytest.mark.parametrize("form", [np.asarray, sparse.coo_matrix])
def test_after_refining_no_flip_helps(form):
    for kind in ("real", "signed", "sparse", "empty"):
        W = literal.random_graph(np.random.default_rng(0), 150, kind)
        plain, cut = jg.cut(form(W)), jg.cut(form(W), restarts=5, refine=True)
        spins = np.where(cut.side, 1, -1)
        assert (spins * (W @ spins) < 1e-9).all()
        assert plain.value - 1e-9 < cut.value == pytest.approx(literal.cut_value(W, cut.side))


def test_refining_escapes_the_local_optima_at_which_steepest_ascent_stops():
    leads = []
    for seed in range(6):
        W = literal.random_graph(np.random.default_rng(seed), 150, "signed")
        spins = np.where(jg.cut(W).side, 1, -1)
        while (gains := spins * (W @ spins)).max() > 0:
            spins[gains.argmax()] *= -1
        leads.append(jg.cut(W, refine=True).value - literal.cut_value(W, spins > 0))
    assert min(leads) > -1e-9 and np.count_nonzero(np.array(leads) > 0.5) >= 4


def uneven(random, n, kind):
    """Small weights beside ones so large that float64 cannot add the two."""
    W = literal.random_graph(random, n, "signed").astype(np.int64)
    huge = {"one": [(0, 1)], "triangle": [(0, 1), (1, 2), (0, 2)], "all": np.ndindex(n, n)}[kind]
    for i, j in huge:
        W[i, j] = W[j, i] = W[i, j] + 10**18 * (i < j)
    return W


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda W: W / 4])
@pytest.mark.parametrize("kind", ["one", "triangle", "all"])
def test_huge_edges_hide_no_helpful_flip(kind, form):
    graphs = [form(uneven(np.random.default_rng(seed), 150, kind)) for seed in range(2)]
    for graph, cut in zip(graphs, jg.cut(graphs, refine=True), strict=True):
        W = np.vectorize(lambda w: int(4 * w), [object])(
            sparse.csr_array(graph).toarray().astype(object)
        )
        spins = np.where(cut.side, 1, -1).astype(object)
        assert max(spins * (W @ spins)) <= 0


@pytest.mark.parametrize("kind", ["one", "triangle", "all"])
def test_huge_edges_hide_no_better_restart(kind):
    graphs = [uneven(np.random.default_rng(seed), 8, kind) for seed in range(6)]
    optima = [max(literal.cut_value(W.tolist(), s) for s in literal.all_cuts(8)) for W in graphs]
    assert jg.cut(graphs, restarts=500, refine=True).value.tolist() == optima
    first, best = (jg.cut(graphs, "d2greedy", restarts).value for restarts in (1, 60))
    assert (best >= first).all() and (best > first).sum() >= 3


def test_restarts_find_the_optimum_of_small_graphs():
    batch = [literal.random_graph(np.random.default_rng(seed), 10, "signed") for seed in range(8)]
    optima = [max(literal.cut_value(W, side) for side in literal.all_cuts(10)) for W in batch]
    assert jg.cut(batch, restarts=32, refine=True).value == pytest.approx(optima)


def test_a_shuffle_follows_its_seed():
    W = literal.random_graph(np.random.default_rng(0), 12, "real")
    cuts = [jg.cut(W, "d2greedy", shuffle=True, seed=seed) for seed in (0, 0, 1, 2, 3)]
    sides = [tuple(cut.side) for cut in cuts]
    assert sides[0] == sides[1] and len(set(sides)) > 2


def test_networkx_is_answered_in_its_own_names():
    graph = nx.MultiGraph(nx.les_miserables_graph())
    graph.add_node("nobody")
    graph.add_edge("Valjean", "Javert", weight=4)
    cut = jg.cut(graph, refine=True)
    assert set(cut.side) == set(graph)
    assert cut.value == nx.cut_size(graph, *cut.partition, weight="weight")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_integers_are_exact_past_float64(form):
    big = 2**62 + 1
    cut = jg.cut(form(np.array([[0, big, big], [big, 0, 1], [big, 1, 0]])))
    assert cut.value == 2 * big and type(cut.value) is int
    assert jg.cut(form(np.array([[0, 200, 200], [200, 0, 0], [200, 0, 0]], np.uint8))).value == 400


def test_a_sparse_graph_stays_sparse():
    ring = sparse.eye_array(200_000, k=1) + sparse.eye_array(200_000, k=199_999)
    assert jg.cut(ring + ring.T).value == pytest.approx(200_000)
    with pytest.raises(jg.TooLarge, match="would fit"):
        jg.cut(ring + ring.T, "ec")


def test_a_users_own_algorithm():
    def by_degree(graph, key):
        order = jnp.argsort(graph.sum(axis=1))
        return jg.Labelling(order, jnp.argsort(order) % 2 == 0)

    assert jg.cut([[0, 1, 3], [1, 0, 2], [3, 2, 0]], by_degree).side.tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("weights", "options", "cause"),
    [
        ([[0, 1], [2, 0]], {}, "not symmetric"),
        (sparse.csr_array([[0, 1], [0, 0]]), {}, "add its transpose"),
        ([[0, np.nan], [np.nan, 0]], {}, "NaN"),
        (sparse.csr_array([[0, np.inf], [np.inf, 0]]), {}, "infinite"),
        (1e308 * np.ones((3, 3)), {}, "overflows"),
        ([[0]], {}, "two vertices"),
        ([1, 2, 3], {}, "square"),
        (nx.DiGraph([(0, 1)]), {}, "directed"),
        (np.ones((2, 2)), {"algorithm": "best"}, "unknown algorithm"),
        (np.ones((2, 2)), {"restarts": 0}, "restarts"),
        (np.ones((2, 2)), {"algorithm": lambda graph, key: graph}, "must return Labelling"),
    ],
)
def test_bad_input_is_named(weights, options, cause):
    with pytest.raises(jg.InputError, match=cause):
        jg.cut(weights, **options)


@pytest.mark.parametrize("name", ["g05_60.0", "g05_100.0", "pm1d_100.0", "pw05_100.0", "w09_100.0"])
def test_proven_optima(data, name):
    rows = dict(
        line.split(",")[::3]
        for line in (data / "graphs/best_known.csv").read_text().split("\n")
        if line
    )
    (graph,) = jg.io.read_graphs(data / "graphs" / name)
    assert jg.cut(graph, restarts=256, refine=True).value == int(rows[name])
