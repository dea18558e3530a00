"""Refinement by gradient, and the order of a refined plan."""

import jax
import numpy as np
import pytest
from scipy.spatial.distance import pdist

import jaxgreedy as jg
from jaxgreedy.placement.covariance.strata import pooled
from jaxgreedy.placement.problem import Problem
from jaxgreedy.placement.search import descent, refinement
from jaxgreedy.placement.search.nearest import NearestSites
from jaxgreedy.placement.search.refinement import Refinement
from jaxgreedy.runtime.precision import with_x64
from tests import literal

RANDOM = np.random.default_rng(0)
AXIS = np.linspace(0, 1, 50)
X, Y = np.meshgrid(AXIS, AXIS, indexing="ij")
SQUARE = jg.GaussianProcess(jg.Grid(AXIS, AXIS), jg.Matern32(0.1), 0.1)
SMALL = jg.GaussianProcess(jg.Grid(AXIS[:20], AXIS[:20]), jg.Matern32(0.1), 0.1)


def assert_in_greedy_order(criterion, S, plan):
    for step in range(len(plan.rows) - len(plan.indices), len(plan.rows)):
        before = plan.rows[:step]
        values = [literal.value(criterion, S, [*before, row], 0.1) for row in plan.rows[step:]]
        assert values[0] >= max(values) - 1e-9


@pytest.mark.parametrize("criterion", ["mi", "entropy", "variance"])
def test_a_refined_plan_is_in_greedy_order(criterion):
    for seed in range(4):
        model = jg.GaussianProcess(np.random.default_rng(seed).random((30, 2)), jg.RBF(0.3), 0.1)
        plan = jg.place(model, 6, criterion, existing=[seed], refine=True)
        assert_in_greedy_order(criterion, literal.covariance(model), plan)


def test_under_a_budget_the_order_is_by_gain_even_if_no_sensor_moves():
    S = np.kron(np.diag([0.9, 0.85, 0.8]), [[0, 1], [1, 0]]) + np.eye(6)
    options = {"costs": [9, 9, 1.5, 1.5, 0.5, 0.5], "budget": 2}
    assert jg.place(S, **options, refine=True).indices.tolist() == [2, 4]
    options = {"costs": [2, 2, 1.5, 1.5, 0.5, 0.5], "budget": 2}
    assert jg.place(S, **options).indices.tolist() == [4, 2]
    assert jg.place(S, **options, refine=True).indices.tolist() == [2, 4]


def test_the_gradient_alone_passes_the_best_peer(monkeypatch):
    monkeypatch.delattr(Refinement, "_by_swaps")
    plan = jg.place(SQUARE, 60, "variance", refine=True)
    assert plan.error <= 0.5697
    S = literal.covariance(SQUARE)
    assert plan.value == pytest.approx(literal.variance_removed(S, plan.indices, 0.1))
    assert (np.diff(plan.gains) < 1e-12).all()


def test_many_sensors_are_ranked_without_the_last_swaps(monkeypatch):
    monkeypatch.delattr(Refinement, "_by_swaps")
    monkeypatch.setattr(refinement, "_MOST_SWAPPED", 0)
    monkeypatch.setattr(refinement, "_MOST_LOSS_UNSWAPPED", 1)
    assert (np.diff(jg.place(SQUARE, 60, "variance", refine=True).gains) < 1e-12).all()


def test_it_keeps_every_constraint_and_beats_greedy():
    allowed, costs = (np.hypot(X - 0.2, Y - 0.2) > 0.06)[:20, :20], 1 + 3 * X[:20, :20]
    options = {"existing": [210], "candidates": allowed, "weights": Y[:20, :20], "spacing": 0.09}
    options |= {"costs": costs, "budget": 12}
    greedy, plan = (jg.place(SMALL, None, "variance", refine=r, **options) for r in (False, True))
    assert plan.rows[0] == 210 and allowed.ravel()[plan.indices].all()
    assert costs.ravel()[plan.indices].sum() <= 12 + 1e-9
    assert pdist(SMALL.sites.positions(plan.rows).T).min() >= 0.09
    assert plan.value > greedy.value + 1e-4


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [9, 5, 4]),  # The second finds its nearest site taken.
        ({"spacing": 2}, [9, 5, 3]),
        ({"candidates": [0, 1, 2, 6]}, [9, 6, 2]),
        ({"costs": np.arange(10.0), "budget": 6}, [9, 4, 2]),
    ],
)
def test_sensors_move_as_near_to_their_goals_as_is_permitted(options, expected):
    line = jg.GaussianProcess(np.arange(10.0), jg.RBF(1), 0.1)
    nearest = NearestSites(Problem.of(line, 2, {"existing": [9], **options}))
    moved = nearest.move_towards(np.array([9, 0, 2]), np.array([[5.1], [4.9]]))
    assert moved.tolist() == expected


def test_a_sensor_that_is_blocked_tries_again():
    line = jg.GaussianProcess(np.arange(10.0), jg.RBF(1), 0.1)
    nearest = NearestSites(Problem.of(line, 2, {"spacing": 3}))
    assert nearest.move_towards(np.array([0, 4]), np.array([[3.0], [9.0]])).tolist() == [3, 9]


@with_x64
def test_on_the_globe_a_sensor_crosses_the_pole_away_from_one_that_stays():
    globe = jg.Grid(np.arange(0, 360, 15), np.arange(-82.5, 90, 15), geographic=True)
    model = jg.GaussianProcess(globe, jg.Matern32(10_000), 0.1)
    rows = np.array([1, 10])  # At 0 E, one is at 67.5 S and the other at 67.5 N.
    relaxed = descent.Descent(model, Problem.of(model, 1, {"existing": rows[:1]}))
    start = relaxed.nearest.points[rows]
    (fixed, moved), _ = relaxed.descend(start, rows)
    np.testing.assert_allclose(fixed, start[0])
    assert moved[0] < 0 < moved[2]  # It is still in the north, and now at 180 E.


@with_x64
def test_patches_conditioned_on_their_nearest_sensors_give_the_true_variance():
    model = jg.GaussianProcess(SQUARE.sites, jg.Matern12([0.1, 0.2]), RANDOM.uniform(0.1, 1, 2500))
    rows, weights = RANDOM.permutation(2500)[:200], 1 + X.ravel()
    relaxed = descent.Descent(model, Problem.of(model, 200, {"weights": weights}))
    removed = literal.variance_removed(literal.covariance(model), rows, model.noise, weights)
    assert relaxed.variance_left(rows) == pytest.approx(1 - removed, rel=1e-3)


def test_pooling_keeps_the_weight_and_its_centre():
    coordinates, weights = RANDOM.random((2, 5000)), RANDOM.pareto(1, 5000)
    centres, totals = pooled(coordinates, weights, 200)
    assert len(totals) < 260 and totals.sum() == pytest.approx(weights.sum())
    np.testing.assert_allclose(centres @ totals, coordinates @ weights)


@with_x64
def test_a_kernel_that_calls_back_to_the_host_has_no_gradient():
    class OnHost(jg.Kernel):
        def correlation(self, squared):
            return jax.pure_callback(np.exp, squared, -squared, vmap_method="expand_dims")

    assert not descent.is_differentiable(OnHost(), 2)
    assert descent.is_differentiable(jg.Matern12() + jg.RBF(), 2)
