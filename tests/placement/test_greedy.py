import jax
import numpy as np
import pytest

import jaxgreedy as jg
from jaxgreedy.placement.covariance import dense
from tests import literal


def scattered(random, kernel=jg.RBF):
    return jg.GaussianProcess(random.random((24, 2)), kernel(random.uniform(0.1, 0.6), 2.0), 0.05)


def gridded(random, shape=(6, 4)):
    axes = [np.sort(random.random(m)) for m in shape]
    return jg.GaussianProcess(
        jg.Grid(*axes), jg.RBF(random.uniform(0.1, 0.5, len(shape)), 1.5), 0.2
    )


def snapshots(random):
    readings = random.normal(size=(8, 24)) * random.lognormal(size=24)
    readings[random.random(readings.shape) < 0.1] = np.nan
    return jg.empirical(readings, noise=0.3)


CASES = [
    ("dense", scattered),
    ("lowrank", scattered),
    ("lowrank", snapshots),
    ("kronecker", gridded),
    ("kronecker", lambda random: gridded(random, (2, 4, 3))),
    ("local", lambda random: scattered(random, jg.Matern32)),
]


def test_the_worked_example():
    model = jg.GaussianProcess(np.linspace(0, 1, 60), jg.RBF(length=0.1), noise=0.1)
    plan = jg.place(model, k=5)
    assert sorted(plan.indices) in ([2, 13, 29, 46, 57], [2, 13, 30, 46, 57])
    assert plan.value == pytest.approx(5.473492608, abs=1e-9)
    assert {0, 59} <= set(jg.place(model, k=5, criterion="entropy").indices)


@pytest.mark.parametrize(("solver", "make"), CASES)
def test_each_pick_maximises_the_variance_ratio(solver, make):
    for seed in range(4):
        model = make(np.random.default_rng(seed))
        S, plan = literal.covariance(model), jg.place(model, 6, solver=solver)
        assert plan.solver == solver
        for t, pick in enumerate(plan.indices):
            chosen = list(plan.indices[:t])
            gains = {
                y: np.log(literal.variance_ratio(S, y, chosen)) / 2
                for y in range(24)
                if y not in chosen
            }
            assert gains[pick] == pytest.approx(max(gains.values()), abs=1e-9)
            assert plan.gains[t] == pytest.approx(gains[pick], abs=1e-9)
        assert jg.score(model, plan.indices, solver=solver) == pytest.approx(
            literal.mi(S, plan.indices)
        )


@pytest.mark.parametrize("criterion", ["entropy", "variance"])
@pytest.mark.parametrize(("solver", "make"), CASES)
def test_the_other_criteria_pick_their_best(solver, make, criterion):
    model = make(np.random.default_rng(1))
    S, noise = literal.covariance(model), model.noise * isinstance(model, jg.GaussianProcess)
    plan = jg.place(model, 6, criterion, solver=solver)
    for t in range(6):
        chosen = list(plan.indices[:t])
        best = max(
            literal.value(criterion, S, [*chosen, y], noise) for y in range(24) if y not in chosen
        )
        assert plan.curve[t] == pytest.approx(best, abs=1e-9)
    assert jg.score(model, plan.indices, criterion, solver) == pytest.approx(plan.value)


@pytest.mark.parametrize("kernel", literal.SMOOTHNESS)
def test_kernels_match_scikit_learn(kernel):
    model = scattered(np.random.default_rng(0), kernel)
    assert jg.score(model, [3, 7, 11]) == pytest.approx(
        literal.mi(literal.covariance(model), [3, 7, 11])
    )


def test_a_thin_factor_is_exact_to_rounding():
    model = jg.GaussianProcess(np.random.default_rng(0).random((1700, 2)), jg.RBF(0.3), 0.01)
    thin, full = jg.place(model, 12), jg.place(literal.covariance(model), 12)
    assert (thin.solver, full.solver) == ("lowrank", "dense")
    np.testing.assert_array_equal(thin.indices, full.indices)
    np.testing.assert_allclose(thin.gains, full.gains, atol=1e-9)


def test_truncated_axes_are_exact_to_rounding():
    model = jg.GaussianProcess(
        jg.Grid(np.linspace(0, 1, 150), np.linspace(0, 1, 5)), jg.RBF(0.15), 0.1
    )
    plan = jg.place(model, 8)
    assert plan.solver == "kronecker"
    assert plan.value == pytest.approx(
        literal.mi(literal.covariance(model), plan.indices), abs=1e-9
    )


def test_a_grid_needs_no_noise_if_it_is_well_conditioned():
    model = jg.GaussianProcess(jg.Grid(np.arange(6), np.arange(4)), jg.RBF(0.7), 0)
    plan = jg.place(model, 6)
    assert plan.value == pytest.approx(literal.mi(literal.covariance(model), plan.indices))


def test_both_inverse_roots_agree():
    S = literal.random_covariance(np.random.default_rng(0), 30)
    with jax.enable_x64(True):
        roots = (
            dense.inverse_factor(S, np.array([0.5])),
            dense._invert_on_host(S, np.full(30, 0.5), False),
        )
    for root in map(np.asarray, roots):
        np.testing.assert_allclose(root.T @ root @ (S + 0.5 * np.eye(30)), np.eye(30), atol=1e-9)


def test_ties_go_to_the_farthest_and_then_the_first():
    lonely = jg.GaussianProcess(jg.Grid(np.arange(16), np.arange(16)), jg.RBF(0.01), 0.1)
    assert jg.place(lonely, 5, "entropy").indices.tolist() == [0, 255, 15, 240, 119]
    assert jg.place(np.eye(6), 3).indices.tolist() == [0, 1, 2]


def test_a_stack_equals_its_matrices():
    stack = np.array(
        [literal.random_covariance(np.random.default_rng(seed), 9) for seed in range(5)]
    )
    for options in ({}, {"existing": [2], "refine": True}):
        plans = jg.place(stack, 3, **options)
        for i, matrix in enumerate(stack):
            alone = jg.place(matrix, 3, **options)
            np.testing.assert_array_equal(plans.indices[i], alone.indices)
            assert (plans.value[i], plans.upper_bound[i]) == pytest.approx(
                (alone.value, alone.upper_bound)
            )
    np.testing.assert_allclose(jg.score(stack, [0, 1]), [literal.mi(S, [0, 1]) for S in stack])


def test_mi_returns_to_zero_and_the_peak_is_reported():
    model = jg.GaussianProcess(np.linspace(0, 1, 60), jg.RBF(0.1), 0.1)
    plan = jg.place(model, 60)
    assert sorted(plan.indices) == list(range(60))
    assert plan.value == pytest.approx(0, abs=1e-9)
    assert plan.peak == plan.curve.argmax() + 1
    assert f"peaked at k={plan.peak}" in str(plan)


def test_masked_indices_are_positions_in_the_full_grid():
    mask = np.random.default_rng(0).random((6, 5)) < 0.7
    model = jg.GaussianProcess(jg.Grid(np.arange(6), np.arange(5), mask=mask), jg.RBF(1.5), 0.1)
    plan = jg.place(model, 4)
    np.testing.assert_allclose(plan.sites, np.column_stack(np.unravel_index(plan.indices, (6, 5))))
    assert mask.ravel()[plan.indices].all()
    places = np.searchsorted(np.flatnonzero(mask), plan.indices)
    assert plan.value == pytest.approx(literal.mi(literal.covariance(model), places))


def test_the_date_line_is_no_edge():
    random = np.random.default_rng(0)
    lon, lat = random.uniform(-10, 10, 24), random.uniform(50, 60, 24)
    plans = [
        jg.place(
            jg.GaussianProcess(jg.Points(np.c_[east, lat], geographic=True), jg.Matern32(300), 0.1),
            6,
        )
        for east in (lon, (lon + 360) % 360 - 180)
    ]
    np.testing.assert_array_equal(plans[0].indices, plans[1].indices)
    assert plans[0].value == pytest.approx(plans[1].value)


def test_lengths_on_the_earth_are_km():
    degree = jg.GaussianProcess(
        jg.Points([[179.5, 0], [-179.5, 0]], geographic=True), jg.RBF(111.195), 0
    )
    assert jg.score(degree, [0]) == pytest.approx(-np.log(1 - np.exp(-1)) / 2, rel=1e-4)


def test_settings_are_left_alone_and_new_numbers_compile_nothing(compilations):
    jg.place(scattered(np.random.default_rng(0)), 6)
    compilations.clear()
    plan = jg.place(scattered(np.random.default_rng(1)), 6)
    assert not compilations
    assert not jax.config.jax_enable_x64
    assert type(plan.gains) is np.ndarray and plan.gains.dtype == np.float64
