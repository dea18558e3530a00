"""Localised covariances, kriged means, noise by site, sums of kernels, and saved models."""

import json
import warnings
from copy import copy
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.spatial.distance import cdist

import jaxgreedy as jg
from jaxgreedy.placement.learning.snapshots import as_snapshots
from jaxgreedy.placement.models import model as models_module
from jaxgreedy.placement.models import trend
from jaxgreedy.placement.models.matrix import as_model
from tests import literal

AXIS = np.linspace(0, 1, 6)


def record(n, times, seed=0, length=0.15):
    random = np.random.default_rng(seed)
    truth = jg.GaussianProcess(random.random((n, 2)), jg.Matern32(length), 0.05)
    S = literal.covariance(truth)
    return truth.sites, random.normal(size=(times, n)) @ np.linalg.cholesky(S).T, S


@pytest.fixture(scope="module")
def ostia(samples):
    return jg.io.read_field(samples / "ostia_monthly.nc")[:, ::2, ::6]


def test_localising_a_short_record_brings_it_nearer_the_truth():
    sites, readings, S = record(200, 20)
    plain, localised = (jg.empirical(readings, sites=sites, localise=x) for x in (False, True))
    off = [np.linalg.norm(literal.covariance(model) - S) for model in (plain, localised)]
    assert off[1] < 0.7 * off[0]
    np.testing.assert_allclose(plain.factor.T @ plain.factor, np.cov(readings.T), atol=1e-10)


@pytest.mark.parametrize(
    ("solver", "criterion"), [("dense", "mi"), ("local", "mi"), ("local", "variance")]
)
def test_a_localised_model_is_its_formula(solver, criterion):
    sites, readings, _ = record(30, 15)
    readings[np.random.default_rng(0).random(readings.shape) < 0.1] = np.nan
    model = jg.empirical(readings, sites=sites)
    plan = jg.place(model, 5, criterion, solver=solver)
    assert plan.value == pytest.approx(
        literal.value(criterion, literal.covariance(model), plan.indices)
    )


def test_each_stations_own_noise_is_its_excess_of_leave_one_out_error():
    sites, readings, _ = record(30, 15)
    readings[np.random.default_rng(0).random(readings.shape) < 0.1] = np.nan
    model = jg.empirical(readings, sites=sites)
    fold_model, excess = copy(model), np.zeros(30)
    fold_model.noise, fold_model.own = 3 * model.noise, 0
    for fold_model.factor, test, seen in as_snapshots(readings.copy()).folds():
        S = literal.covariance(fold_model)
        for y in range(30):
            rest = np.delete(np.arange(30), y)
            errors = test[:, y] - test[:, rest] @ np.linalg.solve(S[np.ix_(rest, rest)], S[rest, y])
            excess[y] += (errors**2 - literal.variance(S, y, rest)) @ seen[:, y]
    expected = excess / (np.isfinite(readings).sum(axis=0) + 10) + 2 * model.noise
    np.testing.assert_allclose(model.own, expected.clip(0), atol=1e-9)
    assert np.count_nonzero(model.own) > 5


def test_intervals_cover_and_the_error_falls_past_the_records_rank():
    sites, readings, _ = record(200, 40)
    held = jg.holdout(readings, 40, 0.6, sites=sites)
    assert list(held.error) == ["mi", "entropy", "variance", "spread", "random"]
    assert all(0.9 < coverage[40] < 0.98 for coverage in held.coverage.values())
    assert held.error["mi"][40] < 0.75 * held.error["mi"][15]
    chosen, test = held.plan.indices, readings[16:]
    mean, std = jg.predict(held.plan.model, chosen, test[:, chosen])
    inside = np.delete(abs(mean - test) <= 1.959964 * std, chosen, axis=1)
    assert held.coverage["mi"][40] == pytest.approx(inside.mean())


@pytest.mark.parametrize(("localise", "digits"), [(True, 9), (False, 9), (False, 2)])
def test_taking_out_monthly_means_does_not_collapse_the_noise(ostia, localise, digits):
    anomalies = ostia.groupby("time.month") - ostia[:36].groupby("time.month").mean()
    model = jg.empirical(anomalies[:36].round(digits), localise=localise)
    chosen = jg.place(model, 20).indices
    mean, std = (x.to_numpy().reshape(18, -1) for x in jg.predict(model, chosen, anomalies[36:]))
    others = np.setdiff1d(model.support, chosen)
    errors = abs(mean - anomalies[36:].to_numpy().reshape(18, -1))[:, others]
    assert np.mean(errors < 1.96 * std[:, others]) > 0.85


def test_a_field_of_low_rank_is_not_taken_for_anomalies():
    random = np.random.default_rng(0)
    signal = random.normal(size=(40, 15)) @ random.normal(size=(15, 500))
    model = jg.empirical(signal + 0.03 * random.normal(size=signal.shape))
    assert model.noise < 0.01


@pytest.fixture(scope="module")
def hills():
    """Stations whose means follow the height, and are read in different seasons."""
    sites, readings, _ = record(120, 60, length=0.4)
    x, y = sites.axes
    height = 1000 * np.sin(7 * x) * np.cos(9 * y) + np.random.default_rng(1).normal(0, 200, 120)
    means = 20 - 0.006 * height + 3 * x + np.sin(4 * y)
    readings = means + 0.3 * readings + 8 * np.sin(np.arange(60) * np.pi / 6)[:, None]
    readings[np.arange(60) % 12 > 5, :20] = np.nan
    table = pd.DataFrame({"x": x, "y": y, "elevation": height}, [f"s{i}" for i in range(120)])
    return table, pd.DataFrame(readings, columns=table.index), means


def test_the_mean_is_kriged_with_its_covariates_and_its_error_is_carried(hills):
    table, readings, means = hills
    known, new = table[:80], table[80:]
    model = jg.fit(known, readings[known.index], jg.Matern32, covariates=known.elevation[::-1])
    np.testing.assert_allclose(model.mean, means[:80], atol=0.2)
    extended = model.extend(new, covariates=new[["elevation"]])
    mean, std = (x[new.index] for x in jg.predict(extended, known.index, readings[known.index]))
    errors = (mean - readings[new.index]).to_numpy()
    assert np.sqrt(np.mean(errors**2)) < 0.25
    assert 0.88 < np.mean(abs(errors) < 1.96 * np.sqrt(std**2 + model.noise)) < 0.995
    with pytest.raises(jg.InputError, match="depends on elevation"):
        model.on(new)


def test_a_new_site_on_a_station_has_its_mean_and_an_unused_height_is_named(hills):
    table, readings, means = hills
    with pytest.warns(UserWarning, match="'elevation' is unused"):
        model = jg.fit(table, readings, jg.Matern32)
    there = table[["y", "x"]][30:33].reset_index(drop=True)
    np.testing.assert_allclose(model.on(there).mean, model.mean[30:33])
    mean, std = jg.predict(model.extend(there), [30], [means[30] + 1])
    np.testing.assert_allclose((mean[120], std[120]), (mean[30], std[30]))


def test_a_sensor_at_a_site_of_unknown_mean_is_conditioned_on_with_that_error(monkeypatch):
    monkeypatch.setattr(trend, "_CHUNK_ENTRIES", 16 * 8)  # The sites then take four chunks.
    random = np.random.default_rng(0)
    old, new = random.random((15, 2)), random.random((10, 2))
    model = jg.GaussianProcess(
        old, jg.RBF(0.3), 0.1, random.normal(size=15) + 4 * old[:, 0]
    ).extend(new)
    (length, rough, own), at, means = (
        model.trend.hyperparameters(),
        np.r_[old, new],
        model.mean[:15],
    )
    plane = np.c_[np.ones(25), (at - old.mean(axis=0)) / np.linalg.norm(old.std(axis=0))]
    M = (
        rough * np.exp(-cdist(at, at) / length)
        + own * np.eye(25)
        + 25 * means.var() * plane @ plane.T
    )
    gain = np.linalg.solve(M[:15, :15], M[:15])
    np.testing.assert_allclose(model.mean, means.mean() + (means - means.mean()) @ gain, atol=1e-8)
    S, chosen = literal.covariance(model) + M - M[:, :15] @ gain, [2, 17, 22]
    K, values = S - 0.1 * np.eye(25), np.array([1.0, 2.0, 3.0])
    weights = np.linalg.solve(S[np.ix_(chosen, chosen)], K[chosen])
    mean, std = jg.predict(model, chosen, values)
    np.testing.assert_allclose(
        mean, model.mean + (values - model.mean[chosen]) @ weights, atol=1e-7
    )
    np.testing.assert_allclose(std**2, K.diagonal() - (weights * K[chosen]).sum(axis=0), atol=1e-7)


def test_a_stations_mean_counts_for_less_the_larger_its_error():
    random = np.random.default_rng(0)
    at, means, errors = random.random((20, 2)), random.normal(size=15), random.lognormal(size=15)
    old = at[:15]
    plane = np.c_[np.ones(20), (at - old.mean(axis=0)) / np.linalg.norm(old.std(axis=0))]
    M = 2 * np.exp(-cdist(at, at) / 0.3) + 25 * means.var() * plane @ plane.T
    weights = np.linalg.solve(M[:15, :15] + np.diag(0.1 + errors), means - means.mean())
    found = trend.Trend(old.T, means, errors, learnt=(0.3, 2.0, 0.1)).mean(at.T)
    np.testing.assert_allclose(found, np.r_[means, means.mean() + weights @ M[:15, 15:]])


@pytest.mark.parametrize(
    ("solver", "criterion"),
    [
        ("dense", "mi"),
        ("lowrank", "mi"),
        ("local", "mi"),
        ("kronecker", "entropy"),
        ("kronecker", "variance"),
    ],
)
def test_noise_may_be_one_a_site(solver, criterion):
    noise = np.random.default_rng(0).lognormal(-2, 1, (6, 5))
    labelled = xr.DataArray(noise.T, {"y": AXIS[:5], "x": AXIS})
    model = jg.GaussianProcess(jg.Grid(AXIS, AXIS[:5]), jg.RBF(0.3), labelled)
    S, plan = literal.covariance(model), jg.place(model, 4, criterion, solver=solver)
    np.testing.assert_allclose(S.diagonal(), 1 + noise.ravel())
    for t in range(4):
        options = ([*plan.indices[:t], y] for y in range(30) if y not in plan.indices[:t])
        best = max(literal.value(criterion, S, sites, noise.ravel()) for sites in options)
        assert plan.curve[t] == pytest.approx(best)


COMPOSITE = 0.5 * (jg.Matern12(0.1) + jg.RBF([0.4, 0.8], 2.0)) * jg.Matern52(0.9) + jg.RBF(0.3)


def test_kernels_add_and_multiply_and_print_as_written():
    a, b = jg.Matern12(length=5), jg.RBF(length=200)
    names = {"a": a, "b": b, "np": np}
    for written in ("a + b + a", "a * b + a", "2.0 * (a + b) * b", "(a + b) * (b + 3 * a)"):
        printed = repr(eval(written, names))
        assert printed.replace(repr(a), "a").replace(repr(b), "b") == written
    assert repr(a * 2.0) == repr(np.float64(2) * a) == f"2.0 * {a}"
    assert ((a + b) * (b + 3 * a)).variance == pytest.approx(8)
    with pytest.raises(TypeError):
        a + 1
    for wrong, cause in [(-2 * a + b, "factor"), (a * jg.RBF([1, 2]), "2 lengths for 1 axes")]:
        with pytest.raises(jg.InputError, match=cause):
            jg.GaussianProcess(AXIS, wrong, 0.1)


@pytest.mark.parametrize("solver", ["dense", "lowrank", "local"])
def test_a_composite_kernel_is_its_formula(solver):
    model = jg.GaussianProcess(jg.Grid(AXIS, AXIS[:5]), COMPOSITE, 0.1)
    plan = jg.place(model, 4, solver=solver)
    assert plan.value == pytest.approx(literal.mi(literal.covariance(model), plan.indices))


def test_a_composite_is_refused_only_if_all_of_it_is_too_short():
    short, long = jg.RBF(1e-3), jg.Matern12(0.5)
    jg.GaussianProcess(AXIS, short + long, 0.1).require_informative(2)
    for kernel in (short * long, short + 2 * short):
        with pytest.raises(jg.InputError, match=r"length, 0\.001, is far below"):
            jg.GaussianProcess(AXIS, kernel, 0.1).require_informative(2)


def test_a_composites_lipschitz_constant_bounds_its_slope():
    kernel = 3 * jg.Matern12(2.0) * jg.Matern12(4.0, 2.0) + jg.Matern12(0.5)
    assert kernel.lipschitz() == pytest.approx(6 * (1 / 2 + 1 / 4) + 2, rel=1e-4)


def test_every_kernel_has_a_finite_gradient_in_its_positions_and_its_own_numbers():
    kernel = jg.Matern12(0.5) * jg.Matern32(0.5) + 2.0 * jg.Matern52(0.5) + jg.RBF(0.5)
    points = np.array([[0.0, 0.0, 0.3], [0.0, 0.0, 0.4]])
    with jax.enable_x64(True):
        total = jax.jit(jax.grad(lambda kernel, x: kernel.matrix(x, x).sum(), (0, 1)))
        by_kernel, by_points = jax.device_get(total(kernel, points))
    assert np.isfinite(jax.tree.leaves(by_kernel)).all() and np.isfinite(by_points).all()
    nudge = np.array([[0, 0, 1e-6], [0, 0, 0]])
    above, below = (literal.kernel_matrix(kernel, (points + x).T).sum() for x in (nudge, -nudge))
    assert by_points[0, 2] == pytest.approx((above - below) / 2e-6, rel=1e-5)


def make_models():
    sites, readings, S = record(12, 20)
    table = pd.DataFrame(np.add(sites.axes.T, [8, 50]), range(1, 13), ["lon", "lat"])
    grid = jg.Grid(8 + AXIS, 50 + AXIS, mask=np.add.outer(AXIS, AXIS) < 1.5, geographic=True)
    fitted = jg.fit(table, readings + np.arange(12), covariates=np.arange(12.0) ** 1.1)
    yield "fitted", fitted.extend(grid, covariates=np.arange(36.0).reshape(6, 6), noise=0.3)
    yield "localised", jg.empirical(readings, sites=table)
    yield "plain", jg.empirical(pd.DataFrame(np.c_[readings, readings[:, 0]]).add_prefix("=é"))
    yield "grid", jg.GaussianProcess(jg.Grid(AXIS, AXIS), jg.RBF([0.2, 0.4], 2.0), 0.1, 3.0)
    yield "matrix", jg.place(S, 1).model
    yield "composite", jg.GaussianProcess(jg.Grid(AXIS, AXIS[:5]), COMPOSITE, 0.1, 3.0)


@pytest.fixture(scope="module")
def models():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the fit did not converge")
        return dict(make_models())


@pytest.mark.parametrize("name", ["fitted", "localised", "plain", "grid", "matrix", "composite"])
def test_every_model_gives_its_covariance(models, name, monkeypatch):
    monkeypatch.setattr(models_module, "_TILE", 16)
    model = models[name]
    S = record(12, 20)[2] if name == "matrix" else literal.covariance(model)
    np.testing.assert_allclose(model.covariance(), S, atol=1e-12)
    mask = np.isin(np.arange(model.sites.size), model.support[[2, 7]])
    np.testing.assert_allclose(model.covariance(mask), S[np.ix_([2, 7], [2, 7])], atol=1e-12)


def test_a_covariance_takes_ids_twins_and_stacks_and_refuses_what_is_too_large(models):
    S = literal.covariance(models["plain"])
    found = models["plain"].covariance(["=é5", "=é12", "=é0"])  # The last two are twins.
    np.testing.assert_allclose(found, S[np.ix_([5, 0, 0], [5, 0, 0])])
    stack = as_model(np.array([S, 2 * S]))
    np.testing.assert_allclose(stack.covariance([3, 1])[1], 2 * S[np.ix_([3, 1], [3, 1])])
    with pytest.raises(jg.InputError, match="is repeated"):
        stack.covariance([3, 3])
    huge = jg.GaussianProcess(jg.Grid(range(1000), range(1000)), jg.RBF(5), 0.1)
    with pytest.raises(jg.TooLarge, match="covariance of 1,000,000 sites"):
        huge.covariance()


def answers(model):
    plan = jg.place(model, 3)
    values = [plan.value, *np.ravel(jg.predict(model, plan.indices, [1.0, 2.0, 3.0]))]
    return {"sites": plan.to_dict()["sites"], "values": np.nan_to_num(values).tolist()}


def test_a_saved_model_gives_the_same_answers(models, tmp_path):
    pytest.importorskip("netCDF4")
    for name, model in models.items():
        jg.io.write(model, tmp_path / f"{name}.nc")
        loaded = jg.load_model(tmp_path / f"{name}.nc")
        with xr.open_dataset(tmp_path / f"{name}.nc") as file:
            assert file.attrs["version"] == (2 if name == "composite" else 1)
        assert repr(loaded) == repr(model) and loaded.sites.ids == model.sites.ids
        np.testing.assert_array_equal(loaded.reporting, model.reporting)
        np.testing.assert_allclose(answers(loaded)["values"], answers(model)["values"])


@pytest.mark.parametrize(
    ("version", "name"),
    [(1, "fitted"), (1, "localised"), (1, "plain"), (1, "grid"), (1, "matrix"), (2, "composite")],
)
def test_the_models_of_every_version_open_whole(version, name):
    pytest.importorskip("netCDF4")
    folder = Path(__file__).with_name(f"models_v{version}")
    expected = json.loads((folder / "answers.json").read_text())[name]
    found = answers(jg.load_model(folder / f"{name}.nc"))
    np.testing.assert_allclose(found["values"], expected["values"], rtol=1e-6, atol=1e-6)


def test_what_cannot_be_saved_or_opened_says_why(tmp_path, samples):
    class Own(jg.RBF):
        pass

    with pytest.raises(jg.InputError, match="Own kernel"):
        jg.io.write(jg.GaussianProcess(AXIS, jg.RBF(1) + Own(0.2), 0.1), tmp_path / "m.nc")
    with pytest.raises(jg.InputError, match="not a saved model"):
        jg.load_model(samples / "ostia_monthly.nc")
    xr.Dataset(attrs={"format": "jaxgreedy-model", "version": 3}).to_netcdf(tmp_path / "m.nc")
    with pytest.raises(jg.InputError, match="newer jaxgreedy"):
        jg.load_model(tmp_path / "m.nc")


def test_a_plan_records_how_it_was_made():
    model = jg.GaussianProcess(AXIS, jg.Matern12(0.2), 0.1)
    made = json.loads(json.dumps(jg.place(model, 1, candidates=[1, 2], spacing=0.1).to_dict()))
    assert made["model"]["kernel"] == "Matern12" and made["version"] == jg.__version__
    assert made["constraints"]["candidates"]["values"] == [1, 2]
    assert made["constraints"]["spacing"] == pytest.approx(0.1)


def test_a_plan_describes_a_composite_kernel_and_a_blend(models):
    made = json.loads(json.dumps(jg.place(models["composite"], 3).to_dict()))["model"]
    assert (made["kernel"], made["variance"]) == ("Sum", pytest.approx(2.5))
    scaled = made["parts"][0]["parts"][0]
    assert scaled["factor"] == pytest.approx(0.5)
    assert scaled["parts"][0]["parts"][1]["length"] == pytest.approx([0.4, 0.8])
    localised = models["localised"]
    assert localised.describe()["share"] == pytest.approx(localised.blend.shrinkage)
