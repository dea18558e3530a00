"""A network designer's questions: the error left, weights, comparisons and closures."""

from itertools import combinations

import numpy as np
import pytest
import xarray as xr
from scipy.spatial.distance import pdist

import jaxgreedy as jg
from jaxgreedy.placement.covariance import kronecker, local
from tests import literal

AXIS = np.linspace(0, 1, 7)
WEIGHTS = np.random.default_rng(0).random((7, 7)) * (AXIS > 0.4)
GRID = jg.GaussianProcess(jg.Grid(AXIS, AXIS), jg.RBF(0.3, 2.0), 0.1)


def error(S, sites, noise=0.0, weights=None):
    whole = np.average(S.diagonal() - noise, weights=weights)
    return np.sqrt(whole - literal.variance_removed(S, sites, noise, weights))


@pytest.mark.parametrize("criterion", ["mi", "entropy", "variance"])
def test_every_plan_states_the_error_that_it_leaves(criterion):
    S = literal.covariance(GRID)
    for model, noise in ((GRID, 0.1), (S, 0.0)):
        plan = jg.place(model, 4, criterion, existing=[3])
        assert plan.error == pytest.approx(error(S, [3, *plan.indices], noise))
        assert f"Error: {plan.error:.4g}" in str(
            plan
        ) and "possible " + plan.objective.quantity.lower() in str(plan)


def test_the_summary_says_when_mi_has_become_entropy():
    fine = np.linspace(0, 1, 60)
    assert "variance criterion" in str(
        jg.place(jg.GaussianProcess(jg.Grid(fine, fine), jg.RBF(0.3), 0.1), 3)
    )
    assert "variance criterion" not in str(
        jg.place(jg.GaussianProcess(jg.Grid(fine, fine), jg.RBF(0.02), 0.1), 3)
    )


@pytest.mark.parametrize("solver", ["dense", "kronecker", "lowrank", "local"])
def test_weights_say_where_accuracy_matters(solver):
    S, w = literal.covariance(GRID), WEIGHTS.ravel()
    plan = jg.place(GRID, 3, "variance", solver=solver, weights=WEIGHTS)
    for t in range(3):
        options = ([*plan.indices[:t], y] for y in range(49) if y not in plan.indices[:t])
        assert plan.curve[t] == pytest.approx(
            max(literal.variance_removed(S, s, 0.1, w) for s in options)
        )
    assert plan.error == pytest.approx(error(S, plan.indices, 0.1, w))
    assert jg.score(GRID, plan.indices, "variance", weights=WEIGHTS) == pytest.approx(plan.value)
    best = max(literal.variance_removed(S, pair, 0.1, w) for pair in combinations(range(49), 2))
    assert best <= plan.bounds[1]


def test_weights_and_samples_on_many_sites(monkeypatch):
    axis = np.linspace(0, 1, 70)
    weights = np.random.default_rng(0).random((70, 70)) * (axis > 0.4)
    model = jg.GaussianProcess(jg.Grid(axis, axis), jg.RBF(0.3), 0.1)
    plain = jg.place(model, 5, "variance", refine=True, weights=weights)
    assert (
        jg.place(model, 5, "variance", refine=True, weights=weights, solver="local").value
        > 0.999 * plain.value
    )
    monkeypatch.setattr(kronecker, "TILED", 0)
    tiled = jg.place(model, 5, "variance", weights=weights)
    assert tiled.error == pytest.approx(
        error(literal.covariance(model), tiled.indices, 0.1, weights.ravel())
    )
    monkeypatch.setattr(local, "_AVERAGED", 1200)
    rough = jg.place(jg.GaussianProcess(model.sites, jg.Matern32(0.3), 0.1), 5)
    assert rough.error == pytest.approx(
        error(literal.covariance(rough.model), rough.indices, 0.1), rel=5e-3
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"weights": WEIGHTS}, "mi criterion cannot use weights"),
        ({"weights": -WEIGHTS, "criterion": "variance"}, "negative"),
        ({"weights": 0 * WEIGHTS, "criterion": "variance"}, "zero"),
    ],
)
def test_weights_that_cannot_be_used_are_refused(options, cause):
    with pytest.raises(jg.InputError, match=cause):
        jg.place(GRID, 2, **options)


def test_cells_of_a_globe_weigh_their_area():
    globe = jg.Grid(np.arange(0, 361, 10), np.arange(-90, 91, 10), geographic=True)
    plan = jg.place(jg.GaussianProcess(globe, jg.Matern32(2000), 0.1), 20, "variance")
    latitudes = globe.coordinates(plan.model.support)[1]
    assert plan.problem.site_weights[latitudes > 60].sum() == pytest.approx(
        (1 - np.sin(np.radians(65))) / 2, rel=1e-3
    )
    assert np.count_nonzero(abs(plan.sites[:, 1]) > 60) <= 3


def test_a_town_between_the_cells_centres_is_not_missed():
    fine = np.linspace(0, 1, 61)
    people = xr.DataArray(np.zeros((61, 61)), {"y": fine, "x": fine})
    people[13, 42] = 1000
    np.testing.assert_allclose(
        jg.place(GRID, 1, "variance", weights=people).sites, [[4 / 6, 1 / 6]]
    )


def test_a_comparison_keeps_the_constraints_and_variance_wins():
    axis = np.linspace(0, 1, 20)
    model = jg.GaussianProcess(jg.Grid(axis, axis), jg.Matern32(0.2), 0.1)
    costs, allowed = np.random.default_rng(0).uniform(1, 2, 400), np.arange(400) % 3 > 0
    options = {
        "existing": [210],
        "candidates": allowed,
        "costs": costs,
        "budget": 12,
        "spacing": 0.15,
    }
    shown, S = jg.compare(model, 8, **options), literal.covariance(model)
    assert list(shown.plans) == ["mi", "entropy", "variance", "spread", "random"]
    for name, plan in shown.plans.items():
        assert allowed[plan.indices].all() and costs[plan.indices].sum() <= 12
        assert pdist(model.sites.positions(plan.rows).T).min() >= 0.15
        assert shown.error[name] == pytest.approx(error(S, plan.rows, 0.1))
    assert min(shown.error, key=shown.error.get) == "variance"


def test_the_even_spread_is_k_means():
    corners = np.array([[0, 0], [0, 9], [9, 0], [9, 9]])
    points = (corners[:, None] + np.indices((3, 3)).reshape(2, -1).T).reshape(-1, 2)
    shown = jg.compare(jg.GaussianProcess(points, jg.RBF(1), 0.1), 3, existing=[0])
    assert sorted(shown.plans["spread"].indices) == [13, 22, 31]


def network(seed, kind):
    random = np.random.default_rng(seed)
    if kind == "kernel":
        return jg.GaussianProcess(
            random.random((16, 2)), jg.Matern32(0.4), random.uniform(0.05, 0.3, 16)
        )
    return jg.empirical(random.normal(size=(9, 16)).cumsum(axis=1), noise=0.2)


@pytest.mark.parametrize("kind", ["kernel", "record"])
def test_closures_are_in_order_and_no_swap_helps(kind):
    for seed in range(5):
        model, stations, weights = network(seed, kind), list(range(3, 14)), np.arange(16.0)
        S, found = (
            literal.covariance(model),
            jg.retire(model, stations, 5, keep=[3], weights=weights),
        )

        def left(closed, S=S, noise=model.sensor_noise):
            return error(S, np.setdiff1d(range(3, 14), closed), noise, np.arange(16.0))

        assert sorted([*found.closed, *found.kept]) == stations and 3 in found.kept
        np.testing.assert_allclose(
            [found.before, *found.error], [left(found.closed[:t]) for t in range(6)]
        )
        assert left(found.closed[:1]) <= min(left([c]) for c in found.closed) + 1e-12
        for i, other in np.ndindex(5, 14):
            if other in found.kept[1:]:
                assert left([*np.delete(found.closed, i), other]) >= found.error[-1] - 1e-9


def test_closing_to_save_a_sum_comes_near_the_best():
    for seed in range(5):
        model, costs = network(seed, "kernel"), np.random.default_rng(seed).uniform(1, 5, 16)
        S, found = literal.covariance(model), jg.retire(model, range(9), costs=costs, savings=10)
        kept = (c for size in range(1, 9) for c in combinations(range(9), size))
        best = min(
            error(S, c, model.noise) for c in kept if costs[:9].sum() - costs[list(c)].sum() >= 10
        )
        assert found.saved[-1] >= 10 and best - 1e-9 <= found.error[-1] <= 1.05 * best


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"count": 1}, "give existing"),
        ({"existing": [1, 2], "count": 2, "keep": [1]}, "from 1 to 1"),
        ({"existing": [1, 2], "count": 1, "keep": [5]}, "not an existing"),
        ({"existing": [1, 2], "costs": 1, "savings": 3}, "saves only 2"),
        ({"existing": [1, 2]}, "give either"),
    ],
)
def test_closures_that_cannot_be_made_say_why(options, cause):
    with pytest.raises(jg.InputError, match=cause):
        jg.retire(GRID, **options)


def test_a_station_with_quirks_of_its_own_is_kept():
    random = np.random.default_rng(0)
    sites = np.r_[random.random((30, 2)), 0.5 + 0.01 * random.random((3, 2))]
    S = literal.covariance(jg.GaussianProcess(sites, jg.Matern32(0.5), 0.02))
    readings = random.normal(size=(30, 33)) @ np.linalg.cholesky(S).T
    readings[:, 31] += random.normal(0, 0.6, 30)
    model = jg.empirical(readings, sites=sites)
    assert model.own.argmax() == 31 and 31 in jg.retire(model, count=15).kept


def test_every_station_may_close():
    assert jg.retire(GRID, [1, 30], 2).error[-1] == pytest.approx(np.sqrt(2))


@pytest.mark.parametrize("n", [4100, 5000, 10_000])
def test_variance_is_true_whatever_size_its_sample_has(n):
    points = np.random.default_rng(n).random((n, 2))
    plan = jg.place(
        jg.GaussianProcess(points, jg.Matern12(0.2), 0.1), 5, "variance", solver="local"
    )
    columns = np.exp(-np.linalg.norm(points[plan.indices, None] - points, axis=2) / 0.2)
    removed = columns * np.linalg.solve(columns[:, plan.indices] + 0.1 * np.eye(5), columns)
    assert plan.value == pytest.approx(removed.sum(axis=0).mean())
