import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jaxgreedy as jg
from jaxgreedy.maxcut.double_greedy import d2greedy
from tests import literal
from tests.asc.drawn import copies

SMALL = jg.gaussian_graph(12)


def test_the_published_peaks_and_nothing_new_to_compile(compilations):
    study = jg.information(jg.gaussian_graph(100), levels=[125], trials=1000)
    assert 6 <= study.content["ec"][0] <= 8.5 and abs(study.best_step["ec"][0] - 58) <= 3
    assert study.mean_peak["ec"][0] == pytest.approx(15.3, rel=0.1)
    assert study.content["ec"] > study.content["d2greedy"] > study.content["sg3"]
    assert study.quality["ec"][0] == pytest.approx(0.48, abs=0.01)

    compilations.clear()
    jg.information(jg.gaussian_graph(100, 1), levels=[20], trials=200, seed=5)
    assert not compilations
    quiet = jg.information(jg.gaussian_graph(100, 1), levels=[0, 20], trials=200, seed=5)
    for name in set(literal.ALGORITHMS) - {"rdgreedy"}:
        assert quiet.content[name][0] == pytest.approx(np.log2(2.0**99 - 1), abs=1e-9)
    assert (quiet.content["ec"][1], quiet.chance["ec"][1]) == pytest.approx((35, 5), abs=3)


def test_reversal_is_all_chance_at_one_half():
    study = jg.information(jg.bipartite_graph(100), "reversal", [0, 0.5, 0.65, 1], ["ec"], 300)
    assert study.content["ec"] == pytest.approx([99, 28, 29, 99], abs=2.5)
    assert study.chance["ec"][1] == pytest.approx(study.content["ec"][1], abs=2)


def test_a_thousand_vertices_do_not_overflow():
    options = {"levels": [0], "algorithms": ["sg3", "ec"], "chance": False, "chunk": 1}
    study = jg.information(jg.gaussian_graph(1100), trials=1, **options)
    np.testing.assert_allclose(study.bits["sg3"][0], np.arange(1100), atol=1e-8)
    np.testing.assert_allclose(study.bits["ec"][0, :1000], np.arange(1000), atol=1e-8)
    assert study.content["ec"][0] == pytest.approx(1099) and study.chance is None


def test_two_vertices_hold_no_information():
    study = jg.information([[0, 1], [1, 0]], levels=[0.1], trials=3)
    assert not any(bits.any() for bits in study.bits.values())


def test_gaussian_copies():
    pairs = copies(SMALL, "gaussian", 30)
    upper = (pairs - SMALL)[..., *np.triu_indices(12, 1)] / 30
    np.testing.assert_allclose(pairs, pairs.mT, rtol=1e-6)
    assert stats.kstest(upper.ravel(), "norm").pvalue > 0.01 and not pairs.diagonal(0, 2, 3).any()
    assert abs(np.corrcoef(upper[:, 0].ravel(), upper[:, 1].ravel())[0, 1]) < 0.06
    assert copies(SMALL, "gaussian", 1000).min() == pytest.approx(0)


def test_reversed_copies():
    master = jg.bipartite_graph(12)
    pairs = copies(master, "reversal", 0.3)[..., *np.triu_indices(12, 1)]
    assert np.unique(pairs.round(6)) == pytest.approx([1, 10])
    assert np.mean(abs(pairs - master[np.triu_indices(12, 1)]) > 1) == pytest.approx(0.3, abs=0.02)


def test_a_users_graph_keeps_its_signs_gaps_and_fine_detail():
    master = literal.random_graph(np.random.default_rng(0), 12, "signed")
    assert np.allclose(copies(master, "gaussian", 0), master, rtol=1e-12, atol=0)
    assert not copies(master, "gaussian", 1, keep_missing=True)[..., master == 0].any()
    assert (copies(master, "gaussian", 1e-9) != master)[..., master != 0].all()


def test_a_study_is_the_measure_of_its_own_pairs_and_levels_share_draws():
    master, pairs = SMALL, copies(SMALL, "gaussian", 40)
    sweep = jg.information(master, levels=[10, 40], algorithms=["sg", "ec"], trials=40)
    measured = jg.pair_information(pairs[:, 0], pairs[:, 1], ["sg", "ec"])
    for name in ("sg", "ec"):
        np.testing.assert_allclose(sweep.bits[name][1], measured.bits[name][0])
        np.testing.assert_allclose(sweep.chance_bits[name][1], measured.chance_bits[name][0])


def test_a_users_own_noise_and_algorithms():
    def dropout(key, graph, p):
        return jnp.where(jax.random.uniform(key, graph.shape) < p, 0, graph)

    def chain(graph, key):
        order = jnp.argsort(graph.sum(axis=1))
        return jg.Contraction(jnp.stack([order[:-2], order[1:-1]], axis=1))

    algorithms = {"mine": lambda graph, key: d2greedy(graph), "theirs": "d2greedy", "chain": chain}
    study = jg.information(SMALL, dropout, [0, 0.1], algorithms, 50, shuffle=True)
    np.testing.assert_allclose(study.bits["mine"], study.bits["theirs"])
    assert study.content["chain"][0] == pytest.approx(np.log2(2**11 - 1))
    assert study.content["chain"][1] < 6


def test_the_gamma_sets_carry_everything_without_noise():
    exact = jg.gamma_information(SMALL, level=0, trials=3)
    assert (exact.content, exact.best_gamma) == pytest.approx((np.log2(2**11 - 1), 0))
    noisy = jg.gamma_information(SMALL, level=60, trials=100)
    assert noisy.best_gamma > 0 and noisy.content > noisy.chance and noisy.bits[-1] < 0.1


def test_work_in_parts_gives_the_numbers_of_the_whole(monkeypatch):
    def both():
        exact = jg.gamma_information(jg.gaussian_graph(16), level=60, trials=3)
        return exact.bits, jg.transmit(jg.gaussian_graph(130), "gaussian", 25, "sg", 6, 2).errors

    whole = both()
    monkeypatch.setattr("jaxgreedy.asc.enumeration._CALL_ROWS", 8)
    monkeypatch.setattr("jaxgreedy.asc.channel._BLOCKS_AT_ONCE", 1)
    for ours, theirs in zip(both(), whole, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-8)


def test_the_decoder_beats_guessing_only_while_there_is_signal():
    clean, noisy, lost = (
        jg.transmit(jg.gaussian_graph(20), level=s, rate=5, trials=150, step=14)
        for s in (0, 25, 1e4)
    )
    assert not clean.error.any()
    assert (np.diff(noisy.error) > 0).all() and (
        noisy.error < noisy.table()["guessing"] - 0.1
    ).all()
    np.testing.assert_allclose(lost.error, lost.table()["guessing"], atol=0.08)
    np.testing.assert_allclose(clean.errors[:, 0], clean.table()["guessing"], atol=1e-9)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"levels": [-1]}, "standard deviation"),
        ({"levels": [np.nan]}, "NaN"),
        ({"noise": "reversal", "levels": [1.5]}, "from 0 to 1"),
        ({"noise": "pink"}, "unknown noise"),
        ({"trials": 0}, "trials"),
        ({"algorithms": []}, "one algorithm or more"),
        ({"resume": True}, "name the study's file"),
        (
            {"noise": lambda key, graph, level: graph * jnp.nan, "levels": [1], "algorithms": "sg"},
            "NaN",
        ),
        (
            {"algorithms": lambda graph, key: jg.Contraction(jnp.zeros((10, 2)))},
            "cannot be counted",
        ),
    ],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(jg.InputError, match=cause):
        jg.information(SMALL, **options)


@pytest.mark.parametrize("study", [jg.gamma_information, jg.transmit])
def test_noise_that_makes_nan_is_refused_by_every_study(study):
    with pytest.raises(jg.InputError, match="the noise made weights that are NaN"):
        study(SMALL, lambda key, graph, level: graph * jnp.nan, 1, trials=2)
