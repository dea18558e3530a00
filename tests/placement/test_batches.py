"""A batch gives the plans that its problems get alone, and `max_error` as few as it takes."""

import json
import pickle

import jax
import numpy as np
import pytest

import jaxgreedy as jg
from jaxgreedy.placement.batch import prepared, small
from jaxgreedy.placement.stack import greedy
from tests import literal

RANDOM = np.random.default_rng(0)
COSTS, WEIGHTS = RANDOM.uniform(1, 3, 30), RANDOM.random(30)
MODELS = [
    jg.GaussianProcess(RANDOM.random((30, 2)), jg.Matern32(length, 2.0), noise)
    for length, noise in [(0.2, 0.1), (0.4, RANDOM.uniform(0.1, 1, 30)), (0.3, 0.02)]
]
STACK = np.array([model.covariance() for model in MODELS])
BOUND = {"existing": [4, 9], "candidates": range(25), "costs": COSTS, "budget": 7, "spacing": 0.15}


def assert_same(plans, alone):
    assert len(plans) == len(alone)
    for position, (plan, one) in enumerate(zip(plans, alone, strict=True)):
        assert plan.indices.tolist() == plans.indices[position].tolist() == one.indices.tolist()
        assert (plan.solver, plan.notes, plan.model) == (
            one.solver,
            one.notes,
            plans.models[position],
        )
        for name in ("gains", "value", "baseline", "bounds", "upper_bound"):
            for found in (getattr(plan, name), getattr(plans, name)[position]):
                np.testing.assert_allclose(found, getattr(one, name), 1e-6, 1e-9, err_msg=name)


@pytest.fixture
def calls(monkeypatch):
    """The modules whose vmapped kernel has been called."""
    seen = set()

    def watch(module):
        kernel = module._search_each
        monkeypatch.setattr(
            module, "_search_each", lambda *a, **k: seen.add(module) or kernel(*a, **k)
        )

    watch(small)
    watch(prepared)
    return seen


@pytest.mark.parametrize(
    ("criterion", "options"),
    [("mi", BOUND), ("entropy", {"existing": [4]}), ("variance", {"weights": WEIGHTS})],
)
def test_small_models_equal_their_own_plans(criterion, options, calls):
    plans = jg.place(MODELS, 4, criterion, **options)
    assert_same(plans, [jg.place(model, 4, criterion, **options) for model in MODELS])
    assert calls == {small}


def test_budgets_give_plans_of_their_own_lengths(tmp_path):
    budgets = [3, 7, 5]
    plans = jg.place(MODELS[0], 4, **BOUND | {"budget": budgets})
    assert_same(plans, [jg.place(MODELS[0], 4, **BOUND | {"budget": one}) for one in budgets])
    assert len(plans.indices[0]) < len(plans.indices[1])
    np.testing.assert_allclose(plans.cost, [COSTS[indices].sum() for indices in plans.indices])
    assert plans.to_frame().budget.tolist() == np.repeat(budgets, [*map(len, plans.gains)]).tolist()
    assert len(jg.plot.curve(plans).lines) == 3
    jg.io.write(plans, tmp_path / "plans.json")
    saved = json.loads((tmp_path / "plans.json").read_text())
    assert [one["budget"] for one in saved["constraints"]] == budgets


def test_a_stack_keeps_a_leading_axis():
    plans = pickle.loads(pickle.dumps(jg.place(STACK, 4)))
    assert plans.indices.shape == plans.bounds.shape == plans.curve.shape == (3, 4)
    np.testing.assert_allclose(plans.value, [*map(literal.mi, STACK, plans.indices.tolist())])
    assert plans.to_frame().matrix.tolist() == [0] * 4 + [1] * 4 + [2] * 4
    assert plans.to_dict()["solver"] == "dense" and "on average" in repr(plans)
    assert plans[-1].indices.tolist() == plans.indices[2].tolist()
    with pytest.raises(IndexError):
        plans[3]
    with jax.enable_x64(True):
        picks, _, bounds, _ = jax.jit(greedy, static_argnums=2)(STACK[1], np.ones(30, bool), 4)
    assert picks.tolist() == plans.indices[1].tolist()
    np.testing.assert_allclose(bounds, plans.bounds[1])


def test_mixed_shapes_and_solvers_keep_their_order(calls):
    grid = jg.Grid(np.linspace(0, 1, 9), np.linspace(0, 1, 8))
    grids = [jg.GaussianProcess(grid, jg.RBF(length), 0.1) for length in (0.2, 0.3)]
    records = [jg.empirical(RANDOM.normal(size=(8, 30)), noise=0.1) for _ in range(2)]
    models = [grids[0], STACK[0], records[0], STACK[1, :9, :9], grids[1], STACK[2], records[1]]
    plans = jg.place(models, 4)
    assert_same(plans, [jg.place(model, 4) for model in models])
    assert set(plans.solver) == {"dense", "kronecker", "lowrank"} and calls == {small, prepared}
    assert plans.to_frame().x.isna().sum() == 20


def test_many_chunks_of_larger_problems_keep_their_order():
    sites = RANDOM.random((300, 2))
    models = [jg.GaussianProcess(sites, jg.RBF(length), 0.1) for length in (0.3, 0.05, 0.4)]
    plans = jg.place(models, 4)
    assert plans.indices.tolist() == [jg.place(model, 4).indices.tolist() for model in models]
    assert plans[2].notes and not plans[1].notes


def test_a_member_near_to_singular_is_as_exact_as_alone():
    stack = np.array(
        [jg.GaussianProcess(MODELS[0].sites, jg.RBF(2.0), x).covariance() for x in (1e-11, 0.1)]
    )
    assert_same(jg.place(stack, 4), [jg.place(matrix, 4) for matrix in stack])


def test_constraints_are_aligned_with_each_members_sites():
    sites = MODELS[0].sites.axes.T
    models = [
        jg.GaussianProcess(sites[order], jg.Matern32(0.2), 0.1) for order in (..., np.s_[::-1])
    ]
    assert np.ravel(jg.place(models, 4, "entropy", existing=sites[[4]]).existing).tolist() == [
        4,
        25,
    ]


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (np.array([STACK[0], STACK[1], -STACK[2]]), {}, "matrix 2 .* not positive definite"),
        ([STACK[0], STACK[1, :3, :3]], {}, "matrix 1 .* k must be"),
        ([MODELS[0], "soil"], {}, "model 1 "),
        ([MODELS[0], STACK], {}, "model 1 .* not a stack"),
        (MODELS[0], {"costs": 2, "budget": [4, 1]}, "budget 1 .* buys no sensor"),
        (MODELS, {"costs": 2, "budget": [4, 5]}, "2 budgets for 3 models"),
        ([], {}, "empty"),
        (
            [*MODELS[:2], jg.GaussianProcess(MODELS[0].sites, jg.Matern32(1e-4), 0.1)],
            BOUND,
            "model 2 .* far below the sites' spacing",
        ),
    ],
)
def test_a_bad_member_is_named(models, options, message):
    with pytest.raises(jg.InputError, match=message):
        jg.place(models, 4, **options)


def test_the_error_curve_is_that_of_each_prefix():
    plan = jg.place(MODELS[0], 3, "variance", existing=[4])
    field, sensors = STACK[0] - 0.1 * np.eye(30), [4, *plan.indices]
    for count, error in enumerate(plan.error_curve, 1):
        some = sensors[:count]
        explained = field[:, some] @ np.linalg.solve(STACK[0][np.ix_(some, some)], field[some])
        assert error == pytest.approx(np.sqrt(np.diag(field - explained).mean()))
    assert count == 4 and f"With no new sensor it is {plan.error_curve[0]:.4g}." in plan.summary()


def test_max_error_takes_as_few_sensors_as_reach_it():
    model, seven = MODELS[0], jg.place(MODELS[0], 7, "variance")
    limit = seven.error_curve[-2:].mean()
    plan = jg.place(model, criterion="variance", max_error=limit)
    assert plan.indices.tolist() == seven.indices.tolist()
    assert (plan.error, plan.upper_bound) == pytest.approx((seven.error, seven.upper_bound))
    refined = jg.place(model, criterion="variance", max_error=limit, refine=True)
    assert refined.refined and len(refined.indices) <= 7 and refined.error <= limit

    plans = jg.place([model, MODELS[1]], criterion="variance", max_error=1.5)
    assert plans.indices.size == 0 and "No new sensor is needed." in repr(jg.certify(plans)[0])
    for options, reason in [
        ({}, "every candidate"),
        ({"k": 5}, "larger k"),
        ({"spacing": 0.5}, "fits"),
    ]:
        with pytest.raises(jg.InputError, match=f"the least is .* {reason}"):
            jg.place(model, criterion="variance", max_error=0.01, **options)


def test_the_command_takes_budgets_and_an_error(command):
    line = "place", "--grid", "9x8", "--length", 0.2, "--no-certify"
    _, found, _ = command(*line, "--costs", 2, "--budget", "2,4,8", "--json")
    assert [len(indices) for indices in found["indices"]] == [1, 2, 4]
    _, found, _ = command(*line, "--max-error", 0.8, "--json")
    assert found["error_curve"][-2] > 0.8 >= found["error"]
    for more in (["1,000"], ["2,x"], ["2,4", "--compare"]):
        status, _, error = command(*line[:-1], "--costs", 2, "--budget", *more)
        assert status == 1 and "--budget" in error


def test_a_list_of_models_is_scored_member_by_member():
    line = np.linspace(0, 1, 30)
    models = [jg.GaussianProcess(line, jg.RBF(length), 0.1) for length in (0.1, 0.3)]
    blocks = [model.covariance([2, 9]) for model in models]
    entropies = [np.linalg.slogdet(2 * np.pi * np.e * block)[1] / 2 for block in blocks]
    assert jg.score(models, [2, 9], "entropy") == pytest.approx(entropies)


@pytest.mark.parametrize("kind", ["stack", "list", "points", "grid"])
def test_plans_do_not_change_when_their_input_is_reused(kind):
    def models(array):
        if kind in ("stack", "list"):
            return array if kind == "stack" else list(array)
        sites = array if kind == "points" else [jg.Grid(axis) for axis in array]
        return [jg.GaussianProcess(one, jg.Matern32(0.3), 0.1) for one in sites]

    array = np.sort(np.random.default_rng(0).random((2, 30)))
    if kind in ("stack", "list"):
        array = np.exp(-abs(array[:, None] - array[..., None])) + 0.1 * np.eye(30)
    expected, plans = jg.place(models(array.copy()), 3), jg.place(models(array), 3)
    array *= 7
    assert plans.upper_bound == pytest.approx(expected.upper_bound)
    assert plans.error == pytest.approx(expected.error)
