"""A labelled matrix is aligned by its labels, or refused."""

import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import jaxgreedy as jg

NAMES = list("abcd")
PATH = pd.DataFrame([[0, 5, 0, 0], [5, 0, 1, 0], [0, 1, 0, 2], [0, 0, 2, 0]], NAMES, NAMES)


def from_text(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


@pytest.mark.parametrize(
    "weights",
    [
        PATH.loc[list("badc")],
        PATH[list("dcab")],
        PATH.reset_index(drop=True),
        PATH.set_axis(range(4), axis=1),
        xr.DataArray(PATH.loc[list("badc")]),
    ],
)
def test_a_cut_follows_the_labels(weights):
    found = jg.cut(weights, bound=True, refine=True)
    assert found.value == found.upper_bound == 8
    assert {frozenset(side) for side in found.partition} == {frozenset("ac"), frozenset("bd")}


def test_a_covariance_follows_the_labels():
    matrix = from_text(",1,2,3\n3,0,0,1\n1,2,1,0\n2,1,2,0\n", index_col=0)
    assert jg.score(matrix, ["1"]) == pytest.approx(-np.log(1 - 0.5**2) / 2)


@pytest.mark.parametrize("solve", [jg.cut, jg.qubo, lambda matrix: jg.place(matrix, 1)])
@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (PATH.set_axis(list("abcx")), "column 'd' and no such row"),
        (PATH.set_axis(list("abcc")), "'c' twice"),
        (PATH.reset_index(), "make it the index"),
        (from_text("1,0\n2,1\n1,2\n"), "labels or mere positions"),
    ],
)
def test_labels_that_do_not_match_are_refused(solve, matrix, cause):
    with pytest.raises(jg.InputError, match=cause):
        solve(matrix)


def test_a_header_alone_names_a_qubos_variables():
    best = jg.qubo(from_text("a,b\n-3,4\n0,-2\n"), sweeps=5)
    assert best.x == {"a": 1, "b": 0} and best.value == pytest.approx(-3)


J = pd.DataFrame([[0, 1], [0, 0]], ["p", "q"], ["p", "q"])


@pytest.mark.parametrize("h", [[3, 0], pd.Series([3, 0]), pd.Series({"q": 0, "p": 3}), {"p": 3}])
def test_the_fields_go_with_a_labelled_matrix(h):
    best = jg.ising(h, J, sweeps=5)
    assert best.spins == {"p": -1, "q": 1} and best.value == pytest.approx(-4)


@pytest.mark.parametrize(
    ("h", "couplings", "cause"),
    [
        ([3, 0], {("p", "q"): 1}, "give h as a dict"),
        ([3, 0], {(1, 2): 1}, "give h as a dict"),
        ([3, 0], J.loc[["q", "p"]], "different orders"),
        ({"r": 1}, J, "which J does not have"),
    ],
)
def test_fields_that_cannot_be_matched_are_refused(h, couplings, cause):
    with pytest.raises(jg.InputError, match=cause):
        jg.ising(h, couplings)
