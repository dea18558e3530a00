import numpy as np
import pytest

import jaxgreedy as jg
from jaxgreedy.placement.covariance import neighbourhoods
from jaxgreedy.placement.criteria import objective
from jaxgreedy.runtime import precise
from tests import literal

AXIS = np.linspace(0, 1, 30)
COAST = np.hypot(*np.meshgrid(AXIS - 0.3, AXIS)) > 0.3


@pytest.mark.parametrize(("length", "noise"), [(0.05, 0.01), (0.3, 0.01), (0.05, 1), (0.3, 1)])
def test_local_is_nearly_exact_and_its_value_is_a_lower_bound(length, noise):
    model = jg.GaussianProcess(jg.Grid(AXIS, AXIS, COAST), jg.Matern32(length), noise)
    local, exact = jg.place(model, 20, solver="local"), jg.place(model, 20)
    true = jg.score(model, local.indices)
    assert (exact.solver, exact.exact, local.exact) == ("dense", True, False)
    assert 0.99 * exact.value <= local.value <= true + 1e-9
    assert local.upper_bound >= exact.value
    assert "lower bound" in str(local)


def test_the_grid_stencil_gives_the_precisions_that_the_tree_does():
    grid = jg.Grid(AXIS, 1.37 * AXIS, COAST)
    points = grid.positions(np.flatnonzero(COAST)).T
    found = [
        precise(neighbourhoods.Neighbourhoods.precision)(
            neighbourhoods.Neighbourhoods(jg.GaussianProcess(sites, jg.Matern12(0.1), 0.1))
        ).initial
        for sites in (grid, points)
    ]
    np.testing.assert_allclose(*found, rtol=1e-3)


def test_local_takes_sites_that_coincide():
    model = jg.GaussianProcess(np.repeat([0.0, 0.3, 1.0], 40), jg.Matern32(0.3), 0.1)
    plan = jg.place(model, 3, solver="local")
    assert sorted(plan.indices // 40) == [0, 1, 2]
    assert plan.value == pytest.approx(literal.mi(literal.covariance(model), plan.indices))


def test_sampled_variance_reports_its_true_value(monkeypatch):
    monkeypatch.setattr(objective, "_TARGETS", 200)
    monkeypatch.setattr(objective, "_CANDIDATES", 100)
    model = jg.GaussianProcess(np.random.default_rng(0).random((700, 2)), jg.Matern32(0.2), 0.1)
    plan = jg.place(model, 10, "variance", existing=[5], solver="local")
    true = literal.variance_removed(literal.covariance(model), [5, *plan.indices], 0.1)
    assert plan.value == pytest.approx(true)
    assert plan.value > 0.97 * jg.place(model, 10, "variance", existing=[5]).value


def test_auto_turns_to_local_when_nothing_exact_fits(monkeypatch):
    monkeypatch.setattr("jaxgreedy.memory.on_device", lambda: 10**7)
    model = jg.GaussianProcess(jg.Grid(AXIS, AXIS, COAST), jg.Matern32(0.1), 0.1)
    assert jg.place(model, 20).solver == "local"
    with pytest.raises(jg.TooLarge, match=r"needs about .* would fit 5.. sites"):
        jg.place(model, 20, solver="dense")


def test_a_huge_grid_is_refused_before_it_is_allocated():
    with pytest.raises(jg.TooLarge, match=r"810,000,000,000 sites.*would fit"):
        jg.Grid(np.arange(900_000), np.arange(900_000))


THIN = np.random.default_rng(0).normal(size=(3, 8))


@pytest.mark.parametrize("criterion", ["mi", "entropy", "variance"])
@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ([[1, 0.5], [0.4, 1]], r"not symmetric: \[0, 1\]"),
        ([[1, 2], [2, 1]], "not positive definite"),
        (THIN.T @ THIN, "not positive definite"),
        ([[1, np.nan], [np.nan, 1]], "NaN"),
        ([[np.inf, 0], [0, 1]], "infinite"),
        (np.ones((2, 3)), "square"),
        ([np.eye(2), -np.eye(2)], "not positive definite"),
    ],
)
def test_a_bad_matrix_is_named(matrix, cause, criterion):
    with pytest.raises(jg.InputError, match=cause):
        jg.place(matrix, 1, criterion)


def test_asymmetry_is_found_in_any_tile():
    matrix = np.eye(600)
    matrix[590, 20] = 0.1
    with pytest.raises(jg.InputError, match=r"\[20, 590\]"):
        jg.place(matrix, 1)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: jg.GaussianProcess(AXIS, jg.RBF(-1), 0.1), "length"),
        (lambda: jg.GaussianProcess(AXIS, jg.RBF([1, 2]), 0.1), "2 lengths for 1 axes"),
        (lambda: jg.GaussianProcess(AXIS, jg.RBF(1), np.nan), "noise"),
        (lambda: jg.GaussianProcess([0, np.nan], jg.RBF(1), 0.1), "NaN"),
        (lambda: jg.GaussianProcess(AXIS, jg.RBF(1), 0), "not positive definite"),
        (lambda: jg.GaussianProcess(jg.Grid(AXIS, AXIS), jg.RBF(1), 0), "not positive definite"),
        (lambda: jg.Points([[10, 120]], geographic=True), "latitude of 120"),
        (lambda: jg.Grid(AXIS, AXIS, mask=COAST[1:]), "mask"),
    ],
)
def test_a_bad_model_is_named(make, cause):
    with pytest.raises(jg.InputError, match=cause):
        jg.place(make(), 1)
