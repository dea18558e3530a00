"""Gaussian conditioning, and the criteria as functions of the sensors' positions."""

import jax
import numpy as np
import pytest

import jaxgreedy as jg
from jaxgreedy.placement.gaussian.conditioning import observe
from jaxgreedy.runtime.precision import with_x64
from tests import literal

RANDOM = np.random.default_rng(0)
POINTS = RANDOM.random((30, 2))
GLOBE = jg.Grid(np.arange(0, 360, 60), np.linspace(-60, 60, 5), geographic=True)
MODELS = {
    "plain": jg.GaussianProcess(POINTS, jg.RBF([0.2, 0.4], 2.0), 0.1),
    "noise by site": jg.GaussianProcess(POINTS, jg.Matern12(0.3), RANDOM.uniform(0.1, 1, 30)),
    "globe": jg.GaussianProcess(GLOBE, jg.Matern32(5000), 0.1),
}
SENSORS = np.array([3, 11, 17, 29])


@with_x64
def test_conditioning_ignores_absent_readings():
    S, present = literal.random_covariance(RANDOM, 7), np.array([True, False, True, True])
    given, observed = np.flatnonzero(present), observe(S[:4, :4], present)
    left = S.diagonal() - observed.explained_variance(S[:4])
    np.testing.assert_allclose(left[4:], [literal.variance(S, y, given) for y in range(4, 7)])
    weights = np.linalg.solve(S[np.ix_(given, given)], S[given])
    np.testing.assert_allclose(observed.solve(S[:4])[given], weights, atol=1e-12)
    np.testing.assert_allclose(observed.explained_covariance(S[:4]), S[given].T @ weights)


@pytest.mark.parametrize("name", MODELS)
@with_x64
def test_at_the_sites_it_is_the_literal_value(name):
    model, weights = MODELS[name], np.arange(30.0)
    S, positions = literal.covariance(model), model.sites.coordinates(SENSORS).T
    removed = jax.jit(jg.objective(model, "variance", weights=weights))(positions)
    assert removed == pytest.approx(literal.variance_removed(S, SENSORS, model.noise, weights))
    entropy = jax.jit(jg.objective(model, "entropy"))(positions)
    assert entropy == pytest.approx(literal.entropy(S, SENSORS))


@with_x64
def test_on_many_cells_of_unequal_area_it_equals_score():
    grid = jg.Grid(np.linspace(0, 90, 71), np.linspace(0, 80, 61), geographic=True)
    model, sensors = jg.GaussianProcess(grid, jg.Matern32(2000), 0.1), np.array([5, 900, 4000])
    found = jax.jit(jg.objective(model))(grid.coordinates(sensors).T)
    assert found == pytest.approx(jg.score(model, sensors, "variance"))


@pytest.mark.parametrize(
    ("name", "criterion"),
    [("plain", "entropy"), ("noise by site", "variance"), ("globe", "variance")],
)
@with_x64
def test_the_gradient_is_that_of_finite_differences(name, criterion):
    model = MODELS[name]
    value, positions = jg.objective(model, criterion), model.sites.coordinates(SENSORS).T
    steps = 1e-6 * np.eye(8).reshape(8, 4, 2)
    moved = positions + np.concatenate([steps, -steps, 0 * steps[:1]])
    values, gradients = jax.jit(jax.vmap(jax.value_and_grad(value)))(moved)
    np.testing.assert_allclose(gradients[-1].ravel(), (values[:8] - values[8:16]) / 2e-6, atol=1e-5)


def test_it_follows_jaxs_precision():
    found = jax.jit(jg.objective(MODELS["plain"]))(POINTS[SENSORS])
    expected = literal.variance_removed(literal.covariance(MODELS["plain"]), SENSORS, 0.1)
    assert found.dtype == np.float32 and found == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: jg.objective(np.eye(3)), "needs a kernel"),
        (lambda: jg.objective(MODELS["plain"], "mi"), "only at the sites"),
        (lambda: jg.objective(MODELS["plain"], "entropy", weights=1), "cannot use weights"),
        (lambda: jg.objective(MODELS["plain"])(np.zeros((2, 3))), "2 coordinates"),
    ],
)
def test_what_it_cannot_do_is_refused(call, cause):
    with pytest.raises(jg.InputError, match=cause):
        call()
