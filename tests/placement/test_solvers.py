import numpy as np
import pytest
from scipy.spatial.distance import cdist

import jaxgreedy as jg
from jaxgreedy.placement.covariance import neighbourhoods, sampled
from jaxgreedy.runtime import backend
from jaxgreedy.runtime.precision import with_x64
from tests import literal

AXIS = np.linspace(0, 1, 30)
COAST = np.hypot(*np.meshgrid(AXIS - 0.3, AXIS)) > 0.3


@pytest.mark.parametrize(("length", "noise"), [(0.05, 0.01), (0.3, 0.01), (0.05, 1), (0.3, 1)])
def test_local_is_nearly_exact_and_its_value_is_a_lower_bound(length, noise):
    model = jg.GaussianProcess(jg.Grid(AXIS, AXIS, mask=COAST), jg.Matern32(length), noise)
    local, exact = jg.place(model, 20, solver="local"), jg.place(model, 20)
    true = jg.score(model, local.indices)
    assert (exact.solver, exact.exact, local.exact) == ("dense", True, False)
    assert 0.99 * exact.value <= local.value <= true + 1e-9
    assert local.upper_bound >= exact.value
    assert "lower bound" in str(local)


@pytest.mark.parametrize(
    ("grid", "length"),
    [
        (jg.Grid(AXIS, 1.37 * AXIS, mask=COAST), 0.1),
        (jg.Grid(np.arange(0, 360, 9), np.linspace(-90, 90, 26), geographic=True), 2000),
        (jg.Grid(70 * AXIS, 40 + 31 * AXIS, mask=COAST, geographic=True), 300),
    ],
)
def test_stencils_find_the_neighbours_that_a_search_does(grid, length):
    model = jg.GaussianProcess(grid, jg.Matern12(length), 0.1)
    points = grid.positions(model.support)
    near = neighbourhoods.Neighbourhoods(model, model.kernel, points)
    table, found = with_x64(near.precisions)(len(model.support))
    apart, S = cdist(points.T, points.T), literal.covariance(model)
    reached = np.take_along_axis(apart, table, axis=1)
    np.testing.assert_allclose(reached[:, ::-1], np.sort(apart)[:, :33], atol=1e-9)
    exact = [1 / literal.variance(S, row[-1], row[:-1]) for row in table]
    np.testing.assert_allclose(found, exact, rtol=1e-9)


def test_sampled_variance_reports_its_true_value(monkeypatch):
    monkeypatch.setattr(sampled, "_TARGETS", 200)
    monkeypatch.setattr(sampled, "_CANDIDATES", 100)
    model = jg.GaussianProcess(np.random.default_rng(0).random((700, 2)), jg.Matern32(0.2), 0.1)
    plan = jg.place(model, 10, "variance", existing=[5], solver="local")
    true = literal.variance_removed(literal.covariance(model), [5, *plan.indices], 0.1)
    assert plan.value == pytest.approx(true)
    assert plan.value > 0.97 * jg.place(model, 10, "variance", existing=[5]).value


def test_auto_goes_by_the_problem_and_never_by_free_memory(monkeypatch):
    model = jg.GaussianProcess(jg.Grid(AXIS, AXIS, mask=COAST), jg.Matern32(0.1), 0.1)
    axis = np.linspace(0, 1, 120)
    larger = jg.GaussianProcess(jg.Grid(axis, axis), jg.Matern32(0.1), 0.1)
    free = jg.place(larger, 20)
    # A GPU factorises the neighbourhoods in larger chunks.
    monkeypatch.setenv("JAXGREEDY_MEMORY_GB", "0.015" if backend.current().on_host else "0.11")
    assert free.solver == "local" and (jg.place(larger, 20).indices == free.indices).all()
    monkeypatch.setenv("JAXGREEDY_MEMORY_GB", "0.015")
    with pytest.raises(jg.TooLarge, match=r"needs about .* would fit [67].. sites.* local solver"):
        jg.place(model, 20)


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
