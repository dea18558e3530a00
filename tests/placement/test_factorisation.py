from itertools import combinations

import numpy as np
import pytest
from scipy import optimize

import jaxgreedy as jg
from jaxgreedy.placement.bounds import factorisation, working_set
from jaxgreedy.placement.bounds.simplex import Simplex
from jaxgreedy.runtime.precision import with_x64
from tests import literal


@with_x64
def test_it_is_the_determinant_at_a_set_and_concave_between():
    random = np.random.default_rng(0)
    for _ in range(50):
        K, k = literal.random_covariance(random, 8), int(random.integers(1, 7))
        relaxed, chosen = factorisation.Relaxed(K, k), random.permutation(8)[:k]
        at_set = relaxed(np.isin(np.arange(8), chosen) * 1.0)
        assert at_set.value == pytest.approx(
            np.linalg.slogdet(K[np.ix_(chosen, chosen)] + np.eye(k))[1]
        )
        x, y = random.random((2, 8)) ** 3
        here, there, nearby = relaxed(x), relaxed(y), relaxed(x + 1e-7 * y)
        assert there.value <= here.value + here.gradient @ (y - x) + 1e-9
        assert (nearby.value - here.value) / 1e-7 == pytest.approx(here.gradient @ y, rel=1e-4)


@pytest.mark.parametrize("whole", [250, 0])
@pytest.mark.parametrize("criterion", ["mi", "entropy"])
@pytest.mark.parametrize("solver", ["matrix", "dense", "kronecker", "lowrank", "local"])
def test_the_bound_is_never_under_the_optimum(monkeypatch, solver, criterion, whole):
    monkeypatch.setattr(working_set, "WHOLE", whole)
    monkeypatch.setattr(working_set, "size_for", lambda k: k + 3)
    tighter = 0
    for seed in range(9):
        random = np.random.default_rng(seed)
        grid = jg.Grid(np.sort(random.random(4)), np.sort(random.random(3)))
        noise = 0.1 if solver == "kronecker" else random.uniform(0.05, 0.3, 12)
        model = jg.GaussianProcess(grid, jg.RBF(random.uniform(0.15, 0.6)), noise)
        S, (*built, _) = literal.covariance(model), random.permutation(12)[: 1 + seed % 3]
        candidates, costs = (
            np.setdiff1d(random.permutation(12)[:11], built),
            random.uniform(0.2, 1.5, 12),
        )
        budget = {"costs": costs, "budget": 2.5} if seed % 2 else {}
        model, name = (S, "auto") if solver == "matrix" else (model, solver)
        plan = jg.place(model, 4, criterion, candidates, built, solver=name, **budget)
        sizes = range(1, 5) if budget else [4]
        feasible = [
            s
            for k in sizes
            for s in combinations(candidates, k)
            if not budget or costs[list(s)].sum() <= 2.5
        ]
        # Under a budget, entropy is counted above that of noise.
        least = 1 / np.linalg.inv(S).diagonal().max() if solver == "matrix" else np.min(noise)
        each = np.log(2 * np.pi * np.e * least) / 2 if budget and criterion == "entropy" else 0
        optimum = max(
            literal.value(criterion, S, [*built, *s]) - each * (len(built) + len(s))
            for s in feasible
        )
        certified = jg.certify(plan, quick=solver == "local")
        assert optimum - 1e-9 <= certified.upper_bound <= plan.upper_bound
        tighter += certified.upper_bound < plan.upper_bound - 1e-6
    assert tighter >= 3


def test_it_proves_a_plan_on_a_fine_grid_near_the_best():
    axis = np.linspace(0, 1, 60)
    plan = jg.place(jg.GaussianProcess(jg.Grid(axis, axis), jg.RBF(0.2), 0.1), 30, refine=True)
    certified = jg.certify(plan)
    assert plan.fraction < 0.8 and certified.fraction > 0.97
    assert certified.indices.tolist() == plan.indices.tolist()


def test_a_stack_is_certified_matrix_by_matrix():
    stack = np.array([literal.random_covariance(np.random.default_rng(s), 9) for s in range(3)])
    alone = [jg.certify(jg.place(S, 4)).upper_bound for S in stack]
    np.testing.assert_allclose(jg.certify(jg.place(stack, 4)).upper_bound, alone)


@pytest.mark.parametrize("k", [1, 3, 11])
@pytest.mark.parametrize("spread", [0.1, 5.0])
def test_projected_weights_are_scaled_alike_and_capped_at_one(k, spread):
    logs = np.random.default_rng(k).normal(0, spread, 12)
    shift = optimize.brentq(lambda s: np.exp(logs - s).clip(max=1).sum() - k, -50, 50)
    assert Simplex(k).project(logs) == pytest.approx(np.exp(logs - shift).clip(max=1))
