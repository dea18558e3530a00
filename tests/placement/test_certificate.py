from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import jaxgreedy as jg
from jaxgreedy.placement.search import driver
from tests import literal


def hadamard_bound(S, picks):
    P, k, bounds = np.linalg.inv(S), len(picks), []
    for M, other in ((S, P), (P, S)):
        for t in range(k + 1):
            A = list(picks[:t])
            base = np.linalg.slogdet(M[np.ix_(A, A)])[1] + np.log(other[A, A]).sum()
            left = M.diagonal() - np.sum(M[A] * np.linalg.solve(M[np.ix_(A, A)], M[A]), axis=0)
            gains = np.log(np.delete(left * other.diagonal(), A))
            bounds.append((base + np.sort(gains)[::-1][:k].sum()) / 2)
    return min(bounds)


@pytest.mark.parametrize("criterion", ["mi", "entropy", "variance"])
def test_the_bound_is_never_under_the_optimum(criterion):
    for seed in range(60):
        S = literal.random_covariance(np.random.default_rng(seed), 9)
        plan = jg.place(S, 5, criterion)
        for k in range(1, 6):
            optimum = max(literal.value(criterion, S, sites) for sites in combinations(range(9), k))
            assert plan.bounds[k - 1] >= optimum - 1e-9
        assert plan.upper_bound >= optimum - 1e-9


@pytest.mark.parametrize(("n", "slack"), [(9, 1e-9), (600, 1e-6), (700, 1e-6)])
def test_the_bound_is_the_least_over_prefixes_and_sides(n, slack):
    for seed in range(4):
        S = literal.random_covariance(np.random.default_rng(seed), n) + np.eye(n)
        plan = jg.place(S, 5)
        assert -1e-9 <= plan.upper_bound - hadamard_bound(S, plan.indices) <= slack


def test_certifying_once_a_chunk_stays_true(monkeypatch):
    monkeypatch.setattr(driver, "_CERTIFY_EVERY_STEP", 0)
    S = literal.random_covariance(np.random.default_rng(3), 9)
    plan = jg.place(S, 5)
    assert hadamard_bound(S, plan.indices) - 1e-9 <= plan.upper_bound < np.inf


@pytest.mark.parametrize(
    ("solver", "criterion"),
    [
        *((solver, "mi") for solver in ("dense", "kronecker", "lowrank", "local")),
        ("dense", "entropy"),
        ("local", "variance"),
    ],
)
def test_all_constraints_at_once(solver, criterion):
    for seed in range(12):
        random = np.random.default_rng(seed)
        grid = jg.Grid(np.sort(random.random(4)), np.sort(random.random(3)))
        model = jg.GaussianProcess(grid, jg.RBF(random.uniform(0.15, 0.5)), 0.1)
        S, points = literal.covariance(model), grid.positions(np.arange(12)).T
        built, *candidates = random.permutation(12)[:10]
        costs = random.uniform(0.2, 1.5, 12)

        def allowed(sites, built=built, costs=costs, points=points):
            return costs[list(sites)].sum() <= 2.5 and pdist(points[[built, *sites]]).min() >= 0.2

        feasible = [s for k in (1, 2, 3) for s in combinations(candidates, k) if allowed(s)]

        def value(sites, S=S):
            of_noise = literal.entropy(0.1 * np.eye(12), sites) * (criterion == "entropy")
            return literal.value(criterion, S, sites, 0.1) - of_noise

        optimum = max(value([built, *sites]) for sites in feasible)
        plan = jg.place(model, 3, criterion, candidates, [built], costs, 2.5, 0.2, True, solver)
        assert set(plan.indices) <= set(candidates) and allowed(plan.indices)
        assert plan.cost == pytest.approx(costs[plan.indices].sum())
        assert plan.value == pytest.approx(value([built, *plan.indices]))
        assert plan.value - 1e-9 <= optimum <= plan.upper_bound + 1e-9


def test_the_bound_with_existing_sensors():
    for seed in range(40):
        S = literal.random_covariance(np.random.default_rng(seed), 9)
        plan = jg.place(S, 3, existing=[0, 1, 2])
        optimum = max(literal.mi(S, [0, 1, 2, *sites]) for sites in combinations(range(3, 9), 3))
        assert plan.baseline == pytest.approx(literal.mi(S, [0, 1, 2]))
        assert plan.value - 1e-9 <= optimum <= plan.upper_bound + 1e-9


def test_the_guarantee_covers_the_whole_range():
    model = jg.GaussianProcess(np.linspace(0, 1, 10), jg.RBF(0.2, 2.0), 0.1)
    shown, S = jg.guarantee(model, eps=0.02), literal.covariance(model)
    optima = np.array([max(literal.mi(S, s) for s in combinations(range(10), k)) for k in shown.k])
    assert shown.k.tolist() == list(range(1, 11))
    assert (shown.mi - 1e-9 <= optima).all() and (optima <= shown.upper_bound + 1e-9).all()
    assert shown.peak == shown.mi.argmax() + 1
    np.testing.assert_allclose(shown.floor, (1 - 1 / np.e) * (shown.upper_bound - 0.02 * shown.k))
    slope = 2.0 / 0.2 * np.exp(-0.5)
    width = 0.02 * 0.1**3 / (4 * 3 * slope * 2 * (0.1 + 2 * 9 * 2 + 6 * 9 * 0.1))
    assert shown.mesh_width[2] == pytest.approx(width, rel=1e-6, abs=0)
