from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.optimize import rosen, rosen_der

import jaxgreedy as jg
from jaxgreedy.placement.gaussian.kernels import basic_kernels, with_basic_kernels
from jaxgreedy.placement.gaussian.minimise import minimise
from tests import literal


def sample(model, times, seed=0, gaps=0.0):
    random, S = np.random.default_rng(seed), literal.covariance(model)
    readings = random.normal(size=(times, len(S))) @ np.linalg.cholesky(S).T
    return np.where(random.random(readings.shape) < gaps, np.nan, readings)


def process(n, kernel=None, noise=0.1):
    return jg.GaussianProcess(
        np.random.default_rng(1).random((n, 2)), kernel or jg.Matern32(0.3), noise
    )


@pytest.mark.parametrize("times", [6, 60])
def test_a_full_record_gives_the_sample_covariance(times):
    readings = sample(process(20), times) + 50
    model = jg.empirical(readings, noise=0.2)
    np.testing.assert_allclose(
        literal.covariance(model), np.cov(readings.T) + 0.2 * np.eye(20), atol=1e-10
    )
    np.testing.assert_allclose(model.mean, readings.mean(axis=0))


def test_gaps_leave_a_valid_covariance_near_the_truth():
    truth = process(40)
    model = jg.empirical(sample(truth, 400, gaps=0.3))
    S, true = literal.covariance(model), literal.covariance(truth)
    assert len(model.support) == 40 and np.linalg.eigvalsh(S).min() > 0
    assert np.linalg.norm(S - true) < 0.25 * np.linalg.norm(true)


def test_a_gappy_station_does_not_look_better_than_a_complete_twin():
    readings = sample(process(30), 200)
    twin = np.where(np.arange(200) % 10 == 0, readings[:, 7], np.nan)
    model = jg.empirical(np.c_[readings, twin])
    assert jg.score(model, [30]) < jg.score(model, [7])


def test_cross_validation_finds_the_noise():
    random = np.random.default_rng(0)
    signal = random.normal(size=(40, 3)) @ random.normal(size=(3, 500))
    for noise in (0.01, 1.0):
        model = jg.empirical(signal + np.sqrt(noise) * random.normal(size=signal.shape))
        assert model.noise == pytest.approx(noise, rel=0.3)


@pytest.mark.parametrize("n", [8, 30])
def test_the_noise_is_the_likeliest_on_held_out_runs(n):
    readings = sample(process(n), 20)

    def held_out_likelihood(noise):
        total = 0
        for held in np.split(np.arange(20), 5):
            kept = np.delete(readings, held, axis=0)
            S = np.cov(kept.T) + noise * np.eye(n)
            total += literal.log_likelihood(S, readings[held] - kept.mean(axis=0))
        return total

    noises = np.geomspace(1e-6, 1, 49) * readings.var(axis=0, ddof=1).mean()
    assert jg.empirical(readings).noise == pytest.approx(max(noises, key=held_out_likelihood))


def test_a_station_without_data_keeps_its_index_and_is_named():
    frame = pd.DataFrame(sample(process(6), 30), columns=["007", "b", "c", "d", "e", "f"])
    frame["b"] = np.nan
    with pytest.warns(UserWarning, match="fewer than two readings: b"):
        plan = jg.place(jg.empirical(frame), 5)
    assert sorted(plan.indices) == [0, 2, 3, 4, 5]
    assert plan.sites == list(frame.columns[plan.indices]) == plan.to_frame()["id"].tolist()


def test_a_numeric_time_column_is_no_station():
    frame = pd.DataFrame(sample(process(3), 30), columns=list("abt")).assign(Year=range(30))
    assert jg.empirical(frame).sites.ids == list("abt")


def test_a_data_array_keeps_its_coordinates_in_any_order_of_dimensions():
    values = sample(process(12), 20).reshape(20, 3, 4)
    values[:, 0, 0] = np.nan
    coords = {
        "time": pd.date_range("2020", periods=20),
        "lat": [30, 20, 5],
        "lon": [170, 180, 190, 200],
    }
    field = xr.DataArray(values, coords)
    plans = [
        jg.place(jg.empirical(f, noise=0.1), 3)
        for f in (field, field.transpose("lon", "time", "lat"))
    ]
    tables = [plan.to_frame()[["lon", "lat", "gain"]] for plan in plans]
    pd.testing.assert_frame_equal(*tables)
    seen = xr.DataArray(
        values.reshape(20, 12)[:, plans[0].indices], {"time": field.time}, ["time", "sensor"]
    )
    mean, _ = jg.predict(plans[0].model, plans[0].indices, seen)
    lat, lon = plans[0].sites[0]
    np.testing.assert_allclose(mean.sel(lat=lat, lon=lon), field.sel(lat=lat, lon=lon))
    assert mean.sel(lat=30, lon=170).isnull().all()


@pytest.mark.parametrize(
    ("n", "times", "gaps", "kernel", "tolerance"),
    [
        (60, 100, 0.2, jg.Matern32(0.25, 3.0), 0.15),
        (600, 1, 0.1, jg.RBF(0.08, 3.0), 0.35),
        (1500, 20, 0.0, jg.Matern52(np.array([0.05, 0.2]), 3.0), 0.15),
    ],
)
def test_fit_recovers_known_parameters(n, times, gaps, kernel, tolerance):
    truth = process(n, kernel, 0.3)
    readings = 280 + sample(truth, times, gaps=gaps).squeeze()
    model = jg.fit(truth.sites, readings, type(kernel), per_axis=np.size(kernel.length) > 1)
    assert model.converged
    np.testing.assert_allclose(model.kernel.length, kernel.length, rtol=tolerance)
    assert (model.kernel.variance, model.noise) == pytest.approx((3.0, 0.3), rel=tolerance)


def assert_is_likeliest(model, anomalies):
    """Moving any length or variance, or the noise, must lower the literal likelihood."""
    points, parts = model.sites.axes.T, basic_kernels(model.kernel)

    def likelihood(parts, noise):
        K = literal.kernel_matrix(with_basic_kernels(model.kernel, parts), points)
        return literal.log_likelihood(K + noise * np.eye(len(K)), anomalies)

    best = likelihood(parts, model.noise)
    for factor in (0.99, 1.01):
        assert likelihood(parts, model.noise * factor) < best
        for p, part in enumerate(parts):
            for name in ("length", "variance"):
                moved = replace(part, **{name: getattr(part, name) * factor})
                assert likelihood([*parts[:p], moved, *parts[p + 1 :]], model.noise) < best


def test_fit_maximises_the_literal_likelihood():
    truth = process(80)
    snapshot = sample(truth, 1)[0]
    model = jg.fit(truth.sites, snapshot, "matern32")
    assert_is_likeliest(model, [snapshot - snapshot.mean()])
    with pytest.warns(RuntimeWarning, match="still rising after 1 steps"):
        assert jg.fit(truth.sites, snapshot, "matern32", steps=1).converged is False
    with pytest.warns(RuntimeWarning, match="do not settle the length"):
        jg.fit(truth.sites, np.random.default_rng(0).normal(size=80), "matern32")


def test_a_sum_is_fitted_with_its_terms_in_the_order_of_their_lengths():
    truth = process(80, jg.RBF(0.6, 3.0) + jg.RBF(0.08))
    readings = sample(truth, 60)
    model = jg.fit(truth.sites, readings, jg.RBF(10) + jg.RBF(1))
    long, short = model.kernel.parts
    assert model.converged
    assert (long.length, short.length, short.variance) == pytest.approx((0.6, 0.08, 1), rel=0.15)
    assert_is_likeliest(model, (readings - readings.mean(axis=0)) * np.sqrt(60 / 59))


def test_a_product_is_fitted_with_one_free_variance():
    truth = process(80, jg.Matern12(0.5, 3.0) * jg.RBF(0.2))
    readings = sample(truth, 60)
    model = jg.fit(truth.sites, readings, 2 * jg.Matern12() * jg.RBF())
    assert model.kernel.parts[1].variance == pytest.approx(1)
    assert model.kernel.variance == pytest.approx(3, rel=0.15)
    assert_is_likeliest(model, (readings - readings.mean(axis=0)) * np.sqrt(60 / 59))


@pytest.mark.parametrize(
    ("lower", "upper", "expected"),
    [([-5, -5], [5, 5], [1, 1]), ([-5, -5], [0.5, 5], [0.5, 0.25]), ([-2, -5], [-2, 5], [-2, 4])],
)
def test_the_minimiser_keeps_to_its_bounds_and_backs_out_of_nan(lower, upper, expected):
    def loss(x):
        return (np.nan, x * np.nan) if x[1] > 4.2 else (rosen(x), rosen_der(x))

    options = {"steps": 100, "gradient_tolerance": 1e-7, "value_tolerance": 0}
    with jax.enable_x64(True):
        best, _ = minimise(loss, np.array([-1.2, 3.9]), np.array([lower, upper]), **options)
    np.testing.assert_allclose(best.parameters, expected, atol=1e-5)


def test_a_fit_on_stations_places_on_a_new_grid():
    truth = process(60)
    names = [f"s{i}" for i in range(60)]
    stations = pd.DataFrame(truth.sites.axes.T * [0.5, 1], index=names, columns=["x", "y"])
    readings = pd.DataFrame(sample(truth, 100, gaps=0.2), columns=names)
    model = jg.fit(stations, readings[names[::-1]], jg.Matern32)
    plain = jg.fit(stations.to_numpy(), readings.to_numpy(), jg.Matern32)
    assert model.kernel.length == pytest.approx(plain.kernel.length, rel=1e-9)
    grid = jg.Grid(np.linspace(0, 1, 10), np.linspace(0, 1, 10))
    assert jg.place(model.on(grid), 3).sites.shape == (3, 2)
    assert (jg.place(model.extend(grid), 3, existing=names).to_frame()["x"] > 0.5).all()


@pytest.mark.parametrize(
    "sites", [jg.Grid(np.arange(4), np.arange(5)), np.random.default_rng(0).random((20, 2)) * 4]
)
def test_predict_is_the_textbook_posterior(sites):
    model = jg.GaussianProcess(sites, jg.RBF(1.5), 0.1, mean=2.0)
    K, chosen = literal.covariance(model) - 0.1 * np.eye(20), np.array([3, 8, 17])
    values = np.array([[1.0, 2.5, 3.0], [0.5, np.nan, 1.0], [np.nan] * 3])
    mean, std = jg.predict(model, chosen, values)
    for t, row in enumerate(values):
        A = chosen[~np.isnan(row)]
        weights = np.linalg.solve(K[np.ix_(A, A)] + 0.1 * np.eye(len(A)), K[A])
        np.testing.assert_allclose(mean[t], 2 + (row[~np.isnan(row)] - 2) @ weights, atol=1e-10)
        np.testing.assert_allclose(std[t] ** 2, 1 - (weights * K[A]).sum(axis=0), atol=1e-10)


def test_predict_matches_a_data_frame_by_id():
    frame = pd.DataFrame(sample(process(6), 30), columns=list("abcdef"))
    model = jg.empirical(frame)
    mean, std = jg.predict(model, ["b", "e"], frame[["e", "a", "b"]])
    np.testing.assert_allclose(mean, jg.predict(model, [1, 4], frame[["b", "e"]].to_numpy())[0])
    assert list(std.columns) == list("abcdef")


def test_holdout_is_the_error_of_predict_on_the_last_times():
    readings = sample(process(30), 100, gaps=0.05)
    held = jg.holdout(readings, 6, 0.3)
    model, test = jg.empirical(readings[:70]), readings[70:]
    chosen = jg.place(model, 6).indices
    for k in (1, 6):
        errors = jg.predict(model, chosen[:k], test[:, chosen[:k]])[0] - test
        assert held.error["mi"][k] == pytest.approx(np.sqrt(np.nanmean(errors**2)))
    for curve in held.error.values():
        assert curve[0] == pytest.approx(np.sqrt(np.nanmean((test - model.mean) ** 2)))
    assert held.error["mi"][6] < held.error["random"][6]
