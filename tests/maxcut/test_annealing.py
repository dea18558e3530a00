"""Annealing, the semidefinite bound, and QUBO and Ising problems, against brute force."""

from itertools import product

import jax
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import softmax

import jaxgreedy as jg
from jaxgreedy.maxcut.anneal import anneal
from jaxgreedy.maxcut.annealing import relaxation
from jaxgreedy.maxcut.annealing.annealer import Annealer
from jaxgreedy.maxcut.annealing.blocks import matrix_blocks
from jaxgreedy.maxcut.annealing.coloured import colour_graph
from jaxgreedy.maxcut.annealing.effort import Seconds
from jaxgreedy.maxcut.annealing.metropolis import Schedule, cool, linear_cooling
from jaxgreedy.maxcut.annealing.recombine import Recombiner
from jaxgreedy.maxcut.inputs import as_graph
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
    monkeypatch.setattr(relaxation, "_DENSE_VERTICES", whole)
    for seed, sweeps in product(range(12), (0, 1, 5)):
        coloured = colour_graph(as_graph(W := small(seed)))
        bound = relaxation.upper_bound(coloured, relaxation.solve(coloured, seed, sweeps), seed)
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
    """SG3 would find it unaided, so the greedy cut is D2Greedy's in a random order."""
    W = torus(24)
    best, poor = W.data.clip(0).sum() / 2, {"algorithm": "d2greedy", "shuffle": True}
    assert jg.cut(W, **poor).value < 0.7 * best
    cut = jg.cut(W, **poor, sweeps=1500, bound=True)
    assert cut.value == pytest.approx(best) and cut.fraction == pytest.approx(1)
    assert jg.cut(W, **poor, seconds=0.05).value > 0.8 * best


def test_sweeps_at_one_temperature_sample_the_boltzmann_distribution():
    W, temperature, sweeps, lanes = small(0)[:4, :4], 2.0, 30, 4000
    random = np.random.default_rng(0)
    schedule = Schedule(
        np.full(sweeps, temperature, np.float32),
        np.arange(sweeps, dtype=np.int32) * 4,
        random.standard_exponential((128 + 1, lanes), np.float32),
    )
    start = random.choice(np.int8([-1, 1]), (4, lanes))
    spins = np.asarray(jax.jit(cool)(start, None, jax.jit(matrix_blocks)(W), schedule))
    states = np.array(list(product((-1, 1), repeat=4)))
    found = (spins.T[:, None] == states).all(axis=2).mean(axis=0)
    np.testing.assert_allclose(found, softmax(weight(W, states) / temperature), atol=0.025)


def test_the_blocks_hold_the_graph_and_no_block_holds_two_neighbours():
    W = nx.to_scipy_sparse_array(nx.gnm_random_graph(200, 900, 0), dtype=float)
    coloured = colour_graph(as_graph(W))
    ends, weights, offsets, used = jax.device_get(coloured.blocks)
    width, rebuilt = ends.shape[-1], np.zeros((coloured.size, coloured.size))
    for block in range(used):
        own, rows = slice(*offsets[block : block + 2]), block * width + np.arange(width)
        np.add.at(rebuilt, (rows, ends[own]), coloured.scale * weights[own])
        assert not rebuilt[np.ix_(rows, rows)].any()
    assert width > 1
    np.testing.assert_allclose(rebuilt[np.ix_(coloured.rows, coloured.rows)], W.toarray(), 1e-6)


def test_a_start_is_annealed_and_not_only_kept():
    """One sweep cannot order a torus from a random start, but it mends a few stray vertices."""
    W = torus(24)
    start = jg.cut(W).side ^ (np.arange(24**2) % 50 == 0)
    options = {"algorithm": "d2greedy", "shuffle": True, "sweeps": 1}
    best = W.data.clip(0).sum() / 2
    assert jg.cut(W, **options).value < weight(W, 2 * start - 1) < best - 10
    assert jg.cut(W, **options, start=start).value == pytest.approx(best)


def test_cooling_is_linear_and_ends_in_a_quench():
    progress = np.linspace(0, 1, 5)
    assert linear_cooling(5, 1, progress, quench=False) == pytest.approx([5, 4, 3, 2, 1])
    assert linear_cooling(5, 1, progress, quench=True) == pytest.approx([5, 4, 3, 0, 0])


def test_cycles_and_rounds_make_every_sweep_that_was_asked_for(monkeypatch):
    made = []

    def count(annealer, spins, temperatures, *_):
        made.append(temperatures)
        return spins

    monkeypatch.setattr(Annealer, "_sweep", count)
    jg.cut(small(0), sweeps=7001, restarts=1)
    temperatures = np.concatenate(made)
    # Three cycles have two rounds each, and each round but the first begins by heating.
    assert (len(temperatures), np.count_nonzero(np.diff(temperatures) > 0)) == (7001, 5)


def test_resampling_replaces_the_worst_replicas_by_the_best():
    coloured = colour_graph(as_graph(W := small(3)))
    state = np.random.default_rng(0).choice(np.int8([-1, 1]), (1, coloured.size, 32))
    before, after = (
        np.sort(weight(W, spins[0, coloured.rows].T))
        for spins in (state, Annealer(coloured, 32, 0)._resample(state))
    )
    assert after == pytest.approx(np.sort([*before[6:], *before[-6:]]))


def test_a_rounded_cut_is_refined_until_no_flip_helps():
    W = nx.to_scipy_sparse_array(nx.gnm_random_graph(200, 900, 0))
    rounded, refined = (2 * jg.cut(W, "gw", 1, refine).side - 1 for refine in (False, True))
    assert max(rounded * (W @ rounded)) > 0 >= max(refined * (W @ refined))


def test_more_hyperplanes_give_a_heavier_cut():
    graph = nx.gnm_random_graph(200, 900, 0)
    one, many = (jg.cut(graph, "gw", count, bound=True) for count in (1, 100))
    assert one.value < many.value and many.fraction > 0.878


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
    assert jg.cut(W, "d2greedy", shuffle=True, sweeps=200).value == pytest.approx(
        W.data.clip(0).sum() / 2
    )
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


def test_the_bound_on_a_frustrated_triangle_is_the_relaxations():
    """Its vectors lie 120 degrees apart, so each of the three couplings adds -1/2 of itself."""
    best = jg.ising(None, np.triu(np.full((3, 3), 0.5), 1), sweeps=5, bound=True)
    assert (best.value, best.bound) == pytest.approx((-0.5, -0.75), rel=1e-3)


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
    graph, seen, split = nx.circulant_graph(2900, [1, 7, 30, 31, 90]), [], Seconds.split
    jg.cut(graph)
    monkeypatch.setattr(Seconds, "split", lambda *a: seen.append(len(compilations)) or split(*a))
    jg.cut(graph, seconds=0.02, restarts=32)
    assert seen[0] == len(compilations)
