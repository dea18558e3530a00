"""Annealing, the semidefinite bound, and QUBO and Ising problems, against brute force."""

from itertools import product

import jax
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import jaxgreedy as jg
from jaxgreedy.maxcut import relaxation
from jaxgreedy.maxcut.anneal import anneal
from jaxgreedy.maxcut.colouring import lay
from jaxgreedy.maxcut.effort import Seconds
from jaxgreedy.maxcut.inputs import as_graph
from jaxgreedy.maxcut.recombine import Recombiner
from jaxgreedy.runtime import backend

SPINS = np.array(list(product((-1, 1), repeat=12)))


def small(seed):
    """Twelve vertices, with weights of one of four kinds."""
    random = np.random.default_rng(seed)
    weights = [
        random.integers(-3, 4, (12, 12)),
        random.normal(size=(12, 12)) * 1e-9,
        random.pareto(0.7, (12, 12)),
        random.normal(600, 50, (12, 12)),
    ][seed % 4]
    upper = np.triu(weights * (random.random((12, 12)) < (1, 0.25)[seed % 3 > 0]), 1)
    return upper + upper.T


def weight(W, spins):
    return (W.sum() - ((spins @ W) * spins).sum(axis=-1)) / 4


def torus(side, seed=0):
    """Weights that one cut satisfies all at once, so its weight is known."""
    ring = nx.to_scipy_sparse_array(nx.grid_2d_graph(side, side, periodic=True))
    hidden = sparse.diags_array(np.random.default_rng(seed).choice([-1.0, 1.0], side**2))
    return -(hidden @ ring @ hidden).tocsr()


def test_annealing_finds_the_optimum_and_the_bound_holds():
    graphs = [small(seed) for seed in range(24)]
    cuts = jg.cut(graphs, sweeps=100, bound=True)
    for W, cut in zip(graphs, cuts, strict=True):
        best = weight(W, SPINS).max()
        assert cut.value == pytest.approx(best, rel=1e-9, abs=0)
        assert best * (1 - 1e-12) <= cut.upper_bound <= 1.35 * best
    assert "% of the best possible" in str(cuts)


@pytest.mark.parametrize("whole", [500, 0])
def test_the_bound_holds_at_any_stopping_point(monkeypatch, whole):
    monkeypatch.setattr(relaxation, "_WHOLE", whole)
    for seed, sweeps in product(range(12), (0, 1, 5)):
        laid = lay(as_graph(W := small(seed)))
        bound = relaxation.upper_bound(laid, relaxation.vectors(laid, seed, sweeps), seed)
        assert bound >= weight(W, SPINS).max() * (1 - 1e-12)


def test_the_relaxation_of_an_odd_cycle_is_the_known_one():
    cut = jg.cut(nx.to_numpy_array(nx.cycle_graph(5)) / 3, "gw", bound=True)
    assert 3 * cut.upper_bound == pytest.approx(2.5 * (1 + np.cos(np.pi / 5)), rel=1e-4)
    assert (cut.algorithm, 3 * cut.value) == ("gw", pytest.approx(4))


def test_lanczos_with_its_margin_is_just_under_the_least_eigenvalue():
    upper = sparse.random_array((600, 600), density=0.01, rng=0)
    matrix = (upper + upper.T).tocsr()
    least = np.linalg.eigvalsh(matrix.toarray())[0]
    assert least - 0.01 < relaxation._least_eigenvalue(matrix, 0) < least


def test_a_planted_cut_is_found_and_proved():
    W = torus(24)
    cut = jg.cut(W, sweeps=1500, bound=True)
    assert cut.value == pytest.approx(W.data.clip(0).sum() / 2) and cut.fraction == pytest.approx(1)
    assert jg.cut(W, seconds=0.05).value >= jg.cut(W).value


def test_one_seed_gives_one_answer_in_any_batch_on_any_cores(monkeypatch):
    graphs = [nx.gnm_random_graph(200, 900, seed) for seed in range(3)]
    together = jg.cut(graphs, sweeps=20, seed=3)
    monkeypatch.setattr(backend, "cores", lambda: 1)
    assert [jg.cut(graph, sweeps=20, seed=3).side for graph in graphs] == together.side
    assert jg.cut(graphs[0], sweeps=20, seed=4).side != together.side[0]


def test_it_never_returns_less_than_greedy_or_its_start():
    graph = nx.relabel_nodes(nx.gnm_random_graph(200, 900, 0), str)
    good = jg.cut(graph, sweeps=500)
    assert good.value > jg.cut(graph, sweeps=1, restarts=1).value >= jg.cut(graph).value
    for start in (good, dict(reversed(good.side.items()))):
        assert jg.cut(graph, sweeps=1, start=start).value >= good.value
    assert jg.cut(graph, refine=True, start=good).value >= good.value


def test_recombining_takes_the_better_of_each_domain():
    W = torus(12)
    best = np.where(jg.cut(W, sweeps=500).side, 1, -1).astype(np.int8)
    one, other = best.copy(), -best
    one[[0, 1, 13]], other[[70, 71, 100]] = -one[[0, 1, 13]], -other[[70, 71, 100]]
    assert weight(W, Recombiner(W)(one, other)) == pytest.approx(weight(W, best))
    for seed in range(20):
        pair, W = SPINS[np.random.default_rng(seed).choice(4096, 2)], small(seed)
        assert (
            weight(W, Recombiner(sparse.csr_array(W))(*pair))
            >= weight(W, pair).max() - 1e-9 * abs(W).sum()
        )


def test_a_graph_without_edges():
    cut = jg.cut(np.zeros((3, 3)), sweeps=5, bound=True)
    assert (cut.value, cut.upper_bound, cut.fraction) == pytest.approx((0, 0, 1))


def test_the_pure_kernel_and_the_gpus_form_of_it(monkeypatch):
    graphs, key = np.array([small(0), small(3)], np.float32), jax.random.key(0)
    best = [weight(W, SPINS).max() for W in graphs]
    for forms in (backend.CPU, backend.GPU):
        monkeypatch.setattr(backend, "current", lambda forms=forms: forms)
        kernel = jax.vmap(lambda W: anneal(W, key, sweeps=50))
        found = [
            weight(W, 2 * side - 1)
            for W, side in zip(graphs, np.array(jax.jit(kernel)(graphs)), strict=True)
        ]
        assert found == pytest.approx(best)
    assert "while[" not in str(jax.make_jaxpr(kernel)(graphs))
    W = torus(10)
    assert jg.cut(W, sweeps=200).value == pytest.approx(W.data.clip(0).sum() / 2)
    jax.clear_caches()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda W: jax.jit(jg.cut)(W), "pure kernels.*anneal"),
        (lambda W: jg.cut(W, sweeps=5, seconds=1), "not both"),
        (lambda W: jg.cut(W, sweeps=0), "sweeps"),
        (lambda W: jg.cut(W, start=[1] * 12), "give sweeps"),
        (lambda W: jg.cut(W, sweeps=5, start=[1, 0]), "each of 12"),
        (lambda W: jg.qubo(W[1:]), "square"),
        (lambda W: jg.ising([1, 2], W), "each of the 12"),
    ],
)
def test_what_cannot_be_done_says_why(call, cause):
    with pytest.raises(jg.InputError, match=cause):
        call(small(0))


@pytest.mark.parametrize("maximise", [False, True])
def test_qubo_and_ising_reach_the_optimum(maximise):
    for seed in range(6):
        random, top = np.random.default_rng(seed), max if maximise else min
        Q, h, x = random.integers(-9, 10, (12, 12)), random.normal(size=12), (SPINS + 1) // 2
        options = {"sweeps": 100, "bound": True, "maximise": maximise}
        for found, values, own in [
            (jg.qubo(Q, **options), ((x @ Q) * x).sum(axis=1), lambda s, Q=Q: s.x @ Q @ s.x),
            (
                jg.ising(h, sparse.csr_array(Q), **options),
                ((SPINS @ Q + h) * SPINS).sum(axis=1),
                lambda s, Q=Q, h=h: (s.spins @ Q + h) @ s.spins,
            ),
        ]:
            assert found.value == pytest.approx(top(values)) == pytest.approx(own(found))
            assert top(found.bound, found.value) == pytest.approx(found.bound)


def test_variables_keep_their_names():
    Q = {("a", "a"): -3, ("b", "b"): -2, ("a", "b"): 4, ("c", "c"): -1}
    table = pd.Series(Q).unstack().fillna(0)
    for form in (Q, table, table[["c", "a", "b"]]):
        assert jg.qubo(form, sweeps=20).x == {"a": 1, "b": 0, "c": 1}
    assert jg.ising({"u": 1}, {("u", "v"): 2}, sweeps=20).spins == {"u": -1, "v": 1}


def test_a_dimod_model_keeps_its_type_and_offset():
    dimod = pytest.importorskip("dimod")
    for kind in ("BINARY", "SPIN"):
        model = dimod.generators.gnp_random_bqm(list("abcdefgh"), 0.6, kind, random_state=0)
        model.add_linear_from((v, -1) for v in "abcdefgh")
        best = dimod.ExactSolver().sample(model).first
        for found in (jg.qubo(model, sweeps=50), jg.ising(model, sweeps=50)):
            assert found.value == pytest.approx(best.energy)
            assert (found.x if kind == "BINARY" else found.spins) == best.sample


def test_nothing_compiles_while_the_seconds_run(compilations, monkeypatch):
    graph, seen, parts = nx.circulant_graph(2900, [1, 7, 30, 31, 90]), [], Seconds.parts
    jg.cut(graph)
    monkeypatch.setattr(Seconds, "parts", lambda *a: seen.append(len(compilations)) or parts(*a))
    jg.cut(graph, seconds=0.02, restarts=32)
    assert seen[0] == len(compilations)
