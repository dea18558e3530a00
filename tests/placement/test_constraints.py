import numpy as np
import pandas as pd
import pytest

import jaxgreedy as jg
from tests import literal


@pytest.fixture
def line():
    sites = jg.Points(np.linspace(0, 1, 11), ids=list("abcdefghijk"))
    return jg.GaussianProcess(sites, jg.RBF(0.15), 0.1)


def test_other_sites_still_count_as_places_to_predict(line):
    plan, S = jg.place(line, 2, candidates=["a", "b", "k"]), literal.covariance(line)
    assert plan.sites == ["b", "k"]
    assert plan.value == pytest.approx(literal.mi(S, [1, 10]))


def test_existing_sensors_continue_the_greedy_order(line):
    whole = jg.place(line, 4)
    rest = jg.place(line, 2, existing=whole.indices[:2])
    np.testing.assert_array_equal(rest.indices, whole.indices[2:])
    assert rest.value == pytest.approx(whole.value)


def test_a_budget_takes_the_better_of_plain_and_per_cost_greedy():
    def pairs(*correlations):
        return np.kron(np.diag(correlations), [[0, 1], [1, 0]]) + np.eye(2 * len(correlations))

    thrifty = jg.place(pairs(0.9, 0.85, 0.85), costs=[2, 2, 1, 1, 1, 1], budget=2)
    plain = jg.place(pairs(0.99, 0.7, 0.1), costs=[2, 2, 0.1, 0.1, 2, 2], budget=2)
    assert (thrifty.indices.tolist(), plain.indices.tolist()) == ([2, 4], [0])


def test_a_budget_is_not_lost_to_rounding_or_spent_on_losses(line):
    assert len(jg.place(line, costs=0.1, budget=0.3).indices) == 3
    assert (jg.place(line, costs=0.1, budget=100).gains > 0).all()


def test_costs_are_matched_by_id(line):
    costs = pd.Series([1.0] + [9.0] * 10, index=list("kjihgfedcba"))
    assert jg.place(line, costs=costs, budget=2).sites == ["k"]


def test_a_spacing_equal_to_the_grid_step_allows_neighbours(line):
    assert len(jg.place(line, 11, spacing=0.1).indices) == 11


@pytest.mark.parametrize("criterion", ["mi", "entropy", "variance"])
def test_after_refining_no_swap_helps(criterion):
    improved = 0
    for seed in range(4):
        model = jg.GaussianProcess(np.random.default_rng(seed).random((30, 2)), jg.RBF(0.3), 0.1)
        S, plan = literal.covariance(model), jg.place(model, 5, criterion, refine=True)
        assert plan.value == pytest.approx(literal.value(criterion, S, plan.indices, 0.1))
        for slot, site in np.ndindex(5, 30):
            if site not in plan.indices:
                swapped = [*np.delete(plan.indices, slot), site]
                assert literal.value(criterion, S, swapped, 0.1) <= plan.value + 1e-8
        improved += plan.value > jg.place(model, 5, criterion).value + 1e-6
    assert improved


def test_refining_passes_the_best_peer():
    axis = np.linspace(0, 1, 100)
    assert (
        jg.place(jg.GaussianProcess(jg.Grid(axis, axis), jg.RBF(0.1), 0.1), 50, refine=True).value
        >= 56.3
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"k": 0}, "k must be"),
        ({"k": 12}, "k must be from 1 to 11"),
        ({"k": 2.5}, "whole number"),
        ({}, "give k"),
        ({"k": 3, "candidates": [1, 2]}, "k must be from 1 to 2"),
        ({"k": 1, "candidates": [1], "existing": [1]}, "no candidate"),
        ({"k": 1, "existing": [11]}, "out of range"),
        ({"k": 1, "existing": [1, 1]}, "repeated"),
        ({"k": 1, "existing": ["z"]}, "no site has the id 'z'"),
        ({"k": 4, "spacing": 0.6}, "fits only"),
        ({"costs": 2, "budget": 1}, "buys no sensor"),
        ({"costs": -np.ones(11), "budget": 1}, "missing or negative"),
        ({"k": 1, "budget": 1}, "go together"),
        ({"k": 1, "criterion": "luck"}, "unknown criterion"),
        ({"k": 1, "solver": "kronecker"}, "full planar grid"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(line, options, cause):
    with pytest.raises(jg.InputError, match=cause):
        jg.place(line, **options)
