"""Lengths, noises, budgets and weights at the ends of their ranges."""

import numpy as np
import pytest

import jaxgreedy as jg
from tests import literal


@pytest.mark.parametrize("criterion", ["mi", "entropy", "variance"])
@pytest.mark.parametrize("length", [2, 10])
def test_a_length_in_degrees_is_refused(length, criterion):
    sites = jg.Points([[-94, 38], [-97, 35], [-96, 41], [-90, 35], [-93, 36]], geographic=True)
    with pytest.raises(jg.InputError, match=r"far below the sites' spacing.*km, not degrees"):
        jg.place(jg.GaussianProcess(sites, jg.RBF(length), 0.1), 2, criterion)


def test_a_short_length_serves_where_enough_sites_are_close():
    model = jg.GaussianProcess([0, 10, 20, 30, 0.4, 40, 50], jg.RBF(0.1), 0.1)
    assert jg.place(model, 1).value == pytest.approx(literal.mi(literal.covariance(model), [0]))


def test_independent_sites_give_no_information_and_no_complaint():
    variances = np.random.default_rng(0).uniform(0.5, 2, 30)
    for k in range(1, 6):
        assert jg.place(np.diag(variances), k).upper_bound == pytest.approx(0, abs=1e-12)


def test_a_noiseless_site_among_many_is_named(monkeypatch):
    monkeypatch.setenv("JAXGREEDY_MEMORY_GB", "10")
    noise = np.where(np.arange(70_000) == 123, 0, 0.1)
    model = jg.GaussianProcess(np.linspace(0, 1, 70_000), jg.Matern32(0.1), noise)
    with pytest.raises(jg.TooLarge, match="the noise at site 123 is 0"):
        jg.place(model, 5)


def test_a_budget_reserves_memory_only_for_the_sensors_that_the_spacing_allows(monkeypatch):
    monkeypatch.setenv("JAXGREEDY_MEMORY_GB", "1")
    axis = np.linspace(0, 1, 160)
    model = jg.GaussianProcess(jg.Grid(axis, axis), jg.RBF(0.1), 0.1)
    free, capped = (jg.place(model, k, costs=1, budget=25_000, spacing=0.2) for k in (None, 60))
    assert 15 < len(free.indices) < 60 and free.indices.tolist() == capped.indices.tolist()


@pytest.mark.filterwarnings("ignore:the fit did not converge")
@pytest.mark.parametrize("seed", range(3))
def test_anomalies_have_a_mean_of_nothing_at_new_sites(seed):
    random = np.random.default_rng(seed)
    sites = random.random((30, 2))
    readings = np.sin(np.outer(random.normal(0, 3, 60), sites[:, 0]) + random.random((60, 1)) * 7)
    readings += random.normal(0, 0.2, readings.shape)
    readings[random.integers(60, size=10), np.arange(10)] = np.nan
    fitted = jg.fit(sites, readings - np.nanmean(readings, axis=0))
    mean, std = jg.predict(fitted.extend(random.random((5, 2))), [0, 31], [0.0, 0.0])
    assert abs(mean).max() < 0.1 and np.isfinite(std).all()


def test_the_local_solver_finds_a_few_heavy_sites():
    axis, towns = np.linspace(0, 1, 400), np.random.default_rng(0).choice(160_000, 30, False)
    model = jg.GaussianProcess(jg.Grid(axis, axis), jg.Matern32(0.01), 0.1)
    weights = np.where(np.isin(np.arange(160_000), towns), 1e5, 1)
    at_towns = np.sqrt(1 - jg.score(model, towns, "variance", weights=weights))
    plan = jg.place(model, 30, "variance", weights=weights)
    assert plan.solver == "local" and plan.error < 1.02 * at_towns
    assert plan.error == pytest.approx(np.sqrt(1 - plan.value), rel=1e-3)

    beside = jg.place(model, 30, "variance", weights=weights, candidates=weights == 1)
    assert beside.error**2 < 1.02**2 * (1 - jg.score(model, towns + 1, "variance", weights=weights))
