"""Users' own kernels and criteria, and plans at the edge of what rounding allows."""

import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import jaxgreedy as jg
from jaxgreedy.placement.criteria import VarianceReduction
from tests import literal

AXIS = np.linspace(0, 1, 8)
POINTS = jg.Grid(AXIS, AXIS).positions(np.arange(64)).T


class Quadratic(jg.RBF):
    alpha: float = 1.0

    def correlation(self, squared):
        return (1 + squared / (2 * self.alpha)) ** -self.alpha


class Growing(jg.RBF):
    def __call__(self, x, y):
        return super().__call__(x, y) * (1 + x[0]) * (1 + y[0])


@pytest.mark.parametrize("solver", ["auto", "lowrank", "local"])
def test_a_subclass_keeps_its_fields_and_its_formula(solver):
    squared, grown = cdist(POINTS, POINTS, "sqeuclidean") / 0.3**2, 1 + POINTS[:, 0]
    for kernel, K in [
        (Quadratic(0.3, alpha=0.5), (1 + squared) ** -0.5),
        (Growing(0.3), np.exp(-squared / 2) * np.outer(grown, grown)),
    ]:
        plan = jg.place(jg.GaussianProcess(jg.Grid(AXIS, AXIS), kernel, 0.1), 4, solver=solver)
        assert plan.value == pytest.approx(literal.mi(K + 0.1 * np.eye(64), plan.indices))


def test_a_fit_keeps_a_kernels_own_fields():
    K = (1 + cdist(POINTS, POINTS, "sqeuclidean") / 0.3**2) ** -0.5 + 0.1 * np.eye(64)
    readings = np.random.default_rng(0).normal(size=(300, 64)) @ np.linalg.cholesky(K).T
    kernel = jg.fit(POINTS, readings, Quadratic(alpha=0.5)).kernel
    assert (kernel.alpha, *kernel.length * np.ones(1)) == pytest.approx((0.5, 0.3), rel=0.1)


class Deviation(jg.Criterion):
    name = "deviation"

    def merits(self, state, part):
        return jnp.sqrt(abs(self.matrix.left(state, part)))


def test_a_criterion_needs_only_its_merits():
    model = jg.GaussianProcess(np.random.default_rng(0).random((30, 2)), jg.RBF(0.3), 0.1)
    plan, S = jg.place(model, 4, Deviation()), literal.covariance(model)
    assert plan.indices.tolist() == jg.place(model, 4, "entropy").indices.tolist()
    left = [literal.variance(S, y, plan.indices[:t]) for t, y in enumerate(plan.indices)]
    np.testing.assert_allclose(plan.gains, np.sqrt(left))
    assert jg.score(model, plan.indices, Deviation()) == pytest.approx(plan.value)
    assert plan.criterion == "deviation" and "no certificate" in str(plan)


def test_entropy_under_a_budget_has_no_units_and_no_losses():
    random = np.random.default_rng(0)
    points, costs = random.random((40, 2)), random.uniform(1, 5, 40)
    models = [jg.GaussianProcess(points, jg.RBF(0.2, v), 0.1 * v) for v in (1e-6, 1, 1e6)]
    for some in (models, [literal.covariance(model) for model in models]):
        plans = [jg.place(model, None, "entropy", costs=costs, budget=25) for model in some]
        for plan in plans:
            assert plan.indices.tolist() == plans[0].indices.tolist() and (plan.gains > 0).all()
            assert plan.value == pytest.approx(plans[0].value)
    assert "above that of noise" in str(plan)


def test_a_few_cheap_sites_among_many_are_found():
    random = np.random.default_rng(0)
    model = jg.GaussianProcess(random.random((20_000, 2)), jg.Matern32(0.1), 0.1)
    costs, cheap = np.full(20_000, 10.0), random.choice(20_000, 30, replace=False)
    costs[cheap] = 1
    for budget in (9, 10):
        plan = jg.place(model, None, "variance", costs=costs, budget=budget)
        assert plan.solver == "local" and len(plan.indices) == budget
        assert plan.value > 0.98 * jg.place(model, budget, "variance", cheap).value


def test_with_almost_no_noise_the_variance_removed_is_still_true():
    axis = np.linspace(0, 1, 30)
    model = jg.GaussianProcess(jg.Grid(axis, axis), jg.RBF(0.3), 1e-10)
    plan = jg.place(model, 100, "variance")
    left = jg.predict(model, plan.indices, np.zeros(100))[1] ** 2
    assert plan.value == pytest.approx(1 - left.mean(), abs=1e-9)
    assert 1 - 1e-5 < plan.value <= plan.upper_bound <= 1 + 1e-12


def test_a_value_past_its_bound_is_an_error(monkeypatch):
    monkeypatch.setattr(VarianceReduction, "ceilings", lambda *_: np.full(2, 0.1))
    with pytest.raises(jg.InputError, match="past its own bound"):
        jg.place(np.eye(4), 2, "variance")


def test_nearby_sizes_share_compiled_code(compilations):
    random = np.random.default_rng(0)
    for i in range(12):
        jg.place(jg.GaussianProcess(random.random((300 + 50 * i, 2)), jg.RBF(0.2), 0.1), 2 + 5 * i)
        jg.place(jg.GaussianProcess(jg.Grid(range(33 + i), range(64 - i)), jg.RBF(4), 0.1), 2 + i)
        if not i:
            compilations.clear()
    assert not compilations
