import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import jaxgreedy as jg
from jaxgreedy.asc.pairs.streams import trial_keys
from jaxgreedy.asc.statistics.curves import Curve
from jaxgreedy.asc.statistics.fixed_point import to_fixed_point
from jaxgreedy.asc.statistics.tally import Tally, add_up, group_count, group_of
from jaxgreedy.runtime.precision import random_key, with_x64
from tests import literal
from tests.asc.drawn import copies

MASTERS = [jg.gaussian_graph(12, seed) for seed in range(6)]


def blind(graph, key):
    return jg.Labelling(jnp.arange(len(graph)), jax.random.bernoulli(key, shape=(len(graph),)))


@with_x64
def coins(count, n):
    keys = [trial_keys(random_key(0), trial) for trial in range(count)]
    return np.array(
        [[jax.random.uniform(c, (n,), jnp.float32) for c in (k.coins, k.other_coins)] for k in keys]
    )


@with_x64
def tally_of(values, masters=1):
    trials = np.arange(len(values))
    groups = group_of(trials, masters), group_count(masters)
    sums = add_up(to_fixed_point(values), trials >= 0, *groups)
    return Tally(masters=masters).plus(len(values), *map(np.asarray, sums))


@pytest.mark.parametrize("tossed", ["own", "shared"])
def test_a_blind_algorithm_has_no_excess(tossed):
    study = jg.information(MASTERS[0], algorithms=blind, trials=200, coins=tossed)
    assert study.excess["blind"] == pytest.approx([0], abs=1e-9)
    assert "level with chance" in str(study)
    assert (study.content["blind"][0] > 10) == (tossed == "shared")


def test_pure_noise_has_no_excess_and_signal_has():
    study = jg.information(jg.gaussian_graph(100), levels=[10, 1e5], trials=500)
    assert study.content["ec"][1] > study.content["ec"][0] - 5 and study.excess["ec"][0] > 40
    assert [verdict[1] for verdict in study.verdict.values()] == ["level with chance"] * 5
    assert study.verdict["ec"][0] == "above chance" and study.content["rdgreedy"][0] < 1
    # A cut fits its own graph's noise, and only the other graph shows that.
    assert study.quality["sg3"][1] > study.quality["sg3"][0] + 0.05
    assert study.test_quality["sg3"][1] < study.test_quality["sg3"][0]
    assert list(study.table())[:4] == ["level", "algorithm", "excess", "excess_stderr"]


def test_ties_broken_apart_take_away_what_ties_gave():
    options = {"noise": "reversal", "algorithms": "ec", "trials": 300}
    shared, own = (
        jg.information(jg.bipartite_graph(100), **options, ties=t) for t in ("shared", "own")
    )
    assert shared.content["ec"][0] > 25 and 3 < own.content["ec"][0] < 7
    untied = jg.information(MASTERS[0], trials=50).bits
    nudged = jg.information(MASTERS[0], algorithms="sg3", trials=50, ties="own").bits
    np.testing.assert_allclose(nudged["sg3"], untied["sg3"], atol=1e-8)


def test_each_pair_is_as_the_slides_define_it():
    n, count = 7, 12
    masters = [jg.gaussian_graph(n, seed) for seed in range(3)]
    kept = jg.information(masters, levels=[40], trials=count // 3, per_pair=True).per_pair
    graphs, tossed = copies(masters, "gaussian", 40, count=count, chance=True), coins(count, n)
    assert abs(graphs[:, 0] - np.array(masters)[kept.master]).max() < 200
    for name in literal.ALGORITHMS:
        for i, three in enumerate(graphs):
            first, *others = (
                literal.open_cuts(g, name, tossed[i, min(j, 1)]) for j, g in enumerate(three)
            )
            for found, other in zip((kept.bits, kept.chance_bits), others, strict=True):
                bits = [literal.bits(a, b, n) for a, b in zip(first, other, strict=True)]
                np.testing.assert_allclose(found[name][0, i], bits, atol=1e-8)
            empty = [not (a & b) for a, b in zip(first, others[0], strict=True)]
            assert kept.disjoint[name][0, i].tolist() == empty
            if name != "rdgreedy":
                shares = [
                    literal.cut_value(g, jg.cut(three[0], name).side) / g.sum() * 2
                    for g in three[:2]
                ]
                found = kept.quality[name][0, i], kept.test_quality[name][0, i]
                assert found == pytest.approx(shares, rel=1e-5)


@pytest.mark.parametrize("early", [False, True])
def test_the_numba_baseline_agrees(early):
    pytest.importorskip("numba")
    from benchmarks.baselines.asc_numba import measure

    master = jg.gaussian_graph(40)
    kept = jg.information(master, levels=[20], trials=20, per_pair=True).per_pair
    graphs = copies(master, "gaussian", 20, count=20, chance=True).astype(np.float32)
    theirs = np.array([measure(*one, early) for one in zip(graphs, coins(20, 40), strict=True)])
    for name, rows in zip(kept.bits, theirs.transpose(1, 2, 0, 3), strict=True):
        for ours, row in zip((kept.bits, kept.chance_bits, kept.disjoint), rows, strict=True):
            np.testing.assert_allclose(ours[name][0], row[:, :40], atol=1e-8)
        np.testing.assert_allclose(kept.quality[name][0], rows[0, :, -2], rtol=1e-5)
        np.testing.assert_allclose(kept.test_quality[name][0], rows[0, :, -1], rtol=1e-5)


def test_errors_and_the_paired_test_are_those_over_the_masters():
    study = jg.information(MASTERS, levels=[10], trials=100, per_pair=True)
    kept, step = study.per_pair, study.best_step["d2greedy"][0]
    assert (study.trials, study.pairs) == (100, 600)

    def by_master(values):
        return values.reshape(100, 6).mean(axis=0)

    bits = kept.bits["d2greedy"][0, :, step]
    assert study.content_stderr["d2greedy"][0] == pytest.approx(
        stats.sem(by_master(bits)), rel=1e-3
    )
    assert study.content_stderr["d2greedy"][0] > 2 * stats.sem(bits)
    assert study.disjoint["d2greedy"][0] == pytest.approx(
        kept.disjoint["d2greedy"][0, :, step].mean()
    )
    gaps = (kept.bits["ec"] - kept.chance_bits["ec"])[0].mean(axis=0)
    assert study.excess["ec"][0] == pytest.approx(gaps.max())

    ours = study.compare("sg3", "sg", by="test_quality")
    theirs = stats.ttest_rel(*(by_master(kept.test_quality[name][0]) for name in ("sg3", "sg")))
    assert ours.p_value[0] == pytest.approx(theirs.pvalue, rel=0.02)
    lead = study.compare("ec", "sg")
    assert lead.difference == pytest.approx(study.excess["ec"] - study.excess["sg"])
    assert study.compare("ec", "ec").p_value == pytest.approx([1])


def test_masters_that_differ_widely_are_still_above_chance():
    even = np.ones((12, 12)) * 600
    study = jg.information([MASTERS[0], even], levels=[10], algorithms="ec", trials=200)
    assert study.excess["ec"][0] < 2 * study.excess_stderr["ec"][0]
    assert study.verdict["ec"][0] == "above chance"


@pytest.mark.parametrize("masters", [1, 3, 20, 100])
@pytest.mark.parametrize("hill", [0, 1])
def test_the_error_of_a_peak_covers_the_truth_and_is_not_much_wider(masters, hill):
    random, truth = np.random.default_rng(0), hill * np.sin(np.linspace(0, np.pi, 30))
    scores = []
    for _ in range(200):
        tally = tally_of(truth + random.normal(size=(300, 30)), masters)
        curve = Curve.from_tally(tally, tally.mean())
        scores.append((curve.peak - truth.max()) / curve.stderr())
    assert np.mean(np.abs(scores) < 2) > 0.92 and np.quantile(scores, 0.95) > 0.9


def test_defaults_follow_a_users_graph():
    ring = nx.cycle_graph(12)
    assert jg.information(ring, algorithms="sg", trials=2).levels == pytest.approx([0.2])
    assert jg.information(1000 * MASTERS[0], trials=2).levels == pytest.approx([125_000])
    kept, filled = (
        jg.information(ring, levels=[0.3], algorithms="sg3", trials=50, **more).quality["sg3"][0]
        for more in ({}, {"keep_missing": False})
    )
    assert kept == pytest.approx(1) and filled < 0.9
    with pytest.raises(jg.InputError, match="keep_missing=False"):
        jg.information(ring, "reversal")
    with pytest.raises(jg.InputError, match="one number of vertices"):
        jg.information([ring, nx.cycle_graph(5)])


def test_measured_pairs_come_in_any_form_and_are_matched_by_name():
    pairs, names = copies(MASTERS[0], "gaussian", 20, count=3), list("abcdefghijkl")
    expected = jg.pair_information(pairs[:, 0], pairs[:, 1]).bits
    frames = [[pd.DataFrame(g, names, names) for g in pairs[:, i]] for i in (0, 1)]
    backwards = [frame.iloc[::-1, ::-1] for frame in frames[1]]
    for first, second in [
        ([*map(sparse.csr_array, pairs[:, 0])], list(pairs[:, 1])),
        (frames[0], backwards),
        (frames[0], [*map(nx.from_pandas_adjacency, backwards)]),
    ]:
        for name, bits in jg.pair_information(first, second).bits.items():
            np.testing.assert_allclose(bits, expected[name], atol=1e-8)
    with pytest.raises(jg.InputError, match="in one graph of a pair"):
        jg.pair_information(frames[0][0], pairs[0, 1])
    with pytest.raises(jg.InputError, match="3 first graphs and 2 second"):
        jg.pair_information(pairs[:, 0], pairs[:2, 1])
