"""Sites at one position are one site only if they agree in everything."""

import numpy as np
import pandas as pd
import pytest

import jaxgreedy as jg
from jaxgreedy.placement.sites.readings import as_readings
from jaxgreedy.placement.sites.weights import mean_weights
from tests import literal

KERNEL = jg.RBF(0.3)


def test_an_instrument_keeps_its_own_noise():
    model = jg.GaussianProcess([0, 0, 1], KERNEL, [0.01, 4, 1])
    assert jg.predict(model, [1], [5.0])[0][0] == pytest.approx(5 / (1 + 4))
    both = (5 / 0.01 + 3 / 4) / (1 + 1 / 0.01 + 1 / 4)
    assert jg.predict(model, [0, 1], [5.0, 3.0])[0][0] == pytest.approx(both)


def test_cheap_instruments_leave_the_error_of_their_own_noise():
    positions, noise = np.array([0.0, 1, 0, 1]), np.array([0.01, 0.01, 2, 2])
    model = jg.GaussianProcess(positions, jg.Matern12(1.0), noise)
    plan = jg.place(model, criterion="variance", costs=[5, 5, 1, 1], budget=2)
    S = np.exp(-abs(positions[:, None] - positions)) + np.diag(noise)
    assert sorted(plan.indices) == [2, 3]
    assert plan.error**2 == pytest.approx(1 - literal.variance_removed(S, [2, 3], noise))


def test_sites_are_split_into_the_groups_that_agree():
    model = jg.GaussianProcess([0, 0, 0, 0, 0, 1], KERNEL, [1, 2, 1, 2, 2, 1], [0, 0, 0, 0, 7, 0])
    assert model.support.tolist() == [0, 1, 4, 5]
    assert model.rows(np.arange(6)).tolist() == [0, 1, 0, 1, 2, 3]


def test_a_model_leaves_the_users_sites_alone():
    sites = jg.Points([0, 0, 1])
    assert len(jg.GaussianProcess(sites, KERNEL, [1, 2, 1]).support) == 3
    assert len(jg.GaussianProcess(sites, KERNEL, 1).support) == 2


def test_a_given_noise_tells_equal_records_apart():
    readings = np.random.default_rng(0).normal(size=(9, 2))[:, [0, 0, 1]]
    model = jg.empirical(readings, [0.1, 3, 1], [0, 0, 1], localise=False)
    np.testing.assert_allclose(model.noise, [0.1, 3, 1])


def test_a_new_site_on_a_station_is_its_twin_only_with_the_same_noise(tmp_path):
    stations = jg.GaussianProcess([0, 1], KERNEL, 0.5)
    assert len(stations.extend([0, 0.5]).support) == 3
    extended = stations.extend([0, 0.5], noise=4)
    assert jg.predict(extended, [2], [5.0])[0][0] == pytest.approx(1)
    assert jg.place(extended, 1, existing=np.array([[0.0]])).existing.tolist() == [0]
    pytest.importorskip("netCDF4")
    jg.io.write(extended, tmp_path / "m.nc")
    assert jg.predict(jg.load_model(tmp_path / "m.nc"), [2], [5.0])[0][0] == pytest.approx(1)


def test_twins_pool_their_weights():
    model = jg.GaussianProcess([0, 1, 1], KERNEL, 0.1)
    S = literal.covariance(model)
    for weights, pooled in (([1, 0, 9], [1, 9]), ([3, 2, 2], [3, 4])):
        plan = jg.place(model, 1, "variance", weights=weights)
        assert plan.indices.tolist() == [1]
        assert plan.value == pytest.approx(literal.variance_removed(S, [1], 0.1, pooled))
    assert jg.place(model, 1, "variance", weights=np.array([False, False, True])).indices[0] == 1


def test_different_instruments_at_a_pole_divide_its_area():
    grid = jg.Grid([0, 90, 180, 270], [30, 60, 90], geographic=True)
    noises = 1.0, 1 + 1e-9 * np.arange(12)
    plans = [
        jg.place(jg.GaussianProcess(grid, jg.Matern12(5000), n), 1, candidates=[0]) for n in noises
    ]
    assert [len(plan.model.support) for plan in plans] == [9, 12]
    assert plans[1].error == pytest.approx(plans[0].error)


def test_a_position_that_two_instruments_share_names_both_or_is_refused():
    sites = pd.DataFrame({"x": [0.0, 0, 1]}, ["rough", "fine", "far"])
    model, origin = jg.GaussianProcess(sites, KERNEL, [4, 0.01, 1]), np.array([[0.0]])
    assert jg.place(model, 1, "variance", candidates=origin).sites == ["fine"]
    with pytest.raises(jg.InputError, match="rough and fine differ"):
        jg.place(model, 1, existing=origin)


def test_a_pole_weighs_as_much_as_its_cap():
    globe = jg.Grid([0, 90, 180, 270, 360], [-90, -30, 30, 90], geographic=True)
    weights = mean_weights(globe, globe.distinct, None)
    cap = (1 - np.sin(np.radians(60))) / 2  # This share of a sphere lies beyond 60 degrees.
    np.testing.assert_allclose(weights[[0, 3]], cap)


def test_twins_fill_each_others_gaps_only_if_their_records_overlap():
    gap = np.nan
    record = np.array([[1, 1, 5, gap], [2, gap, gap, 6], [gap, 3, gap, 7]])
    readings, sites = as_readings(record, [0, 0, 1, 1])
    assert sites.distinct.tolist() == [0, 2, 3]
    np.testing.assert_allclose(readings[:, 0], [1, 2, 3])
