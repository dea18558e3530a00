import jax
import numpy as np
import pytest

import jaxgreedy as jg
from jaxgreedy.asc import counting
from jaxgreedy.asc.gamma import gamma_counts
from jaxgreedy.asc.pairs import streams
from jaxgreedy.asc.statistics.fixed_point import BIT
from jaxgreedy.maxcut.algorithms import ALGORITHMS
from jaxgreedy.maxcut.shuffles import permutation
from jaxgreedy.runtime.precision import with_x64
from tests import literal


def as_integers(count):
    return (2 ** np.asarray(count.power, int) - np.asarray(count.less_one)).tolist()


@pytest.mark.parametrize("name", literal.ALGORITHMS)
@with_x64
def test_every_size_and_overlap_is_exact(name):
    n, key, random = 7, jax.random.key(1), np.random.default_rng(0)
    coins = np.asarray(jax.random.uniform(key, (n,), np.float32))

    @jax.jit
    def count(first, second):
        a, b = (ALGORITHMS[name](graph, key) for graph in (first, second))
        return counting.size(a), counting.overlap(a, b), counting.stepwise_information(a, b)[0]

    for kind in literal.GRAPH_KINDS * 10:
        first, other = (literal.random_graph(random, n, kind) for _ in range(2))
        changed = np.triu(random.random((n, n)) < random.choice([0.1, 1]))
        second = np.where(changed | changed.T, other, first)
        sets = list(zip(*(literal.open_cuts(W, name, coins) for W in (first, second)), strict=True))
        size, overlap, bits = count(first, second)
        assert as_integers(size) == [len(a) for a, _ in sets]
        assert as_integers(overlap) == [len(a & b) for a, b in sets]
        expected = [literal.bits(a, b, n) for a, b in sets]
        np.testing.assert_allclose(np.asarray(bits) / BIT, expected, atol=1e-9)


def test_measured_pairs_give_the_literal_means():
    random, names = np.random.default_rng(0), ["d2greedy", "sg", "sg3", "ec"]
    first = np.array([literal.random_graph(random, 7, "real") for _ in range(9)])
    second = first + np.array([literal.random_graph(random, 7, "real") for _ in range(9)]) / 2
    study = jg.pair_information(first, second, names)
    for name in names:
        runs = [
            [literal.open_cuts(W, name) for W in pair] for pair in zip(first, second, strict=True)
        ]
        bits = np.array(
            [[literal.bits(a, b, 7) for a, b in zip(*run, strict=True)] for run in runs]
        )
        shares = [
            literal.cut_value(W, *run[0][-1]) / (W.sum() / 2)
            for W, run in zip(first, runs, strict=True)
        ]
        np.testing.assert_allclose(study.bits[name][0], bits.mean(axis=0), atol=1e-9)
        np.testing.assert_allclose(study.stderr[name][0], bits.std(axis=0, ddof=1) / 3, atol=1e-9)
        assert study.content[name][0] == pytest.approx(bits.mean(axis=0).max())
        assert study.mean_peak[name][0] == pytest.approx(bits.max(axis=1).mean())
        assert study.quality[name][0] == pytest.approx(np.mean(shares))


@pytest.mark.parametrize("n", [5, 13])
@with_x64
def test_gamma_sets_are_exact(n):
    random, cuts = np.random.default_rng(0), np.array(literal.all_cuts(n), float)
    gammas = np.array([0.0, 1, 2, 5, 20, 1000])
    for kind in ("tied", "signed", "negative"):
        graphs = np.array([literal.random_graph(random, n, kind) for _ in range(2)])
        values = np.einsum("ci,gij,cj->gc", cuts, graphs, 1 - cuts)
        within = (values.max(axis=1, keepdims=True) - values)[..., None] <= gammas
        (sizes,), (shared,) = gamma_counts(graphs[None], gammas)
        np.testing.assert_array_equal(sizes, within.sum(axis=1))
        np.testing.assert_array_equal(shared[0], within.all(axis=0).sum(axis=0))


@with_x64
def test_the_unrolled_generator_is_jaxs_threefry():
    key = jax.random.key(123456789012)
    np.testing.assert_array_equal(
        streams.random_words(key, 100), jax.random.bits(key, (100,), np.uint64)
    )


def test_permutations_are_uniform():
    keys = jax.random.split(jax.random.key(0), 6000)
    kinds, counts = np.unique(
        jax.vmap(lambda key: permutation(key, 3))(keys), axis=0, return_counts=True
    )
    assert (
        (np.sort(kinds) == [0, 1, 2]).all() and len(kinds) == 6 and abs(counts - 1000).max() < 120
    )
