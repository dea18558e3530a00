"""Real records: places that are listed twice, gaps, and stations that have closed."""

import jax
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import jaxgreedy as jg
from jaxgreedy.placement.gaussian import blocks, likelihood
from tests import literal


def globe(lon, lat):
    random = np.random.default_rng(0)
    grid = jg.Grid(lat, lon, axis_names=["lat", "lon"])
    waves = np.cos(random.normal(0, 1 / 1500, (300, 3)) @ grid.positions(np.arange(grid.size)) + 1)
    values = (random.normal(size=(40, 300)) @ waves).reshape(40, *grid.shape)
    return xr.DataArray(np.float32(values), {"time": range(40), "lat": lat, "lon": lon})


def test_a_repeated_longitude_changes_nothing():
    field = globe(np.arange(0, 361, 20), np.arange(-60, 61, 20))
    for make in (
        jg.empirical,
        lambda f: jg.empirical(f.to_numpy()),
        lambda f: jg.GaussianProcess(jg.empirical(f).sites, jg.Matern32(1500), 0.1),
        lambda f: jg.fit(None, f),
    ):
        twice, once = (jg.place(make(f), 5) for f in (field, field[..., :-1]))
        assert twice.value == pytest.approx(once.value)
        assert twice.model.noise == pytest.approx(once.model.noise)
        np.testing.assert_allclose(twice.sites, once.sites)


def test_a_pole_is_one_site():
    field = globe(np.arange(0, 360, 20), np.arange(-90, 91, 30))
    one = field.copy()
    one[:, [0, -1], 1:] = np.nan
    row, cell = (jg.place(jg.empirical(f), 5) for f in (field, one))
    assert len(row.model.support) == 5 * 18 + 2
    assert (row.value, row.model.noise) == pytest.approx((cell.value, cell.model.noise))
    mean = jg.predict(row.model, [3], field[:2].to_numpy().reshape(2, -1)[:, [3]])[0]
    np.testing.assert_allclose(mean[:, :18], field[:2, 0], rtol=1e-6)


def test_a_twin_answers_for_its_place_under_its_own_name():
    grid = jg.Grid(np.float32(np.arange(0.1, 361, 60)), [0, 30], geographic=True)
    model = jg.GaussianProcess(grid, jg.Matern32(5000), 0.1)
    assert len(model.support) == 12
    assert jg.place(model, 1, candidates=[13]).indices.tolist() == [13]
    assert jg.score(model, [0, 12]) == pytest.approx(jg.score(model, [0]))
    assert jg.place(model, 1, candidates=[0, 12, 5], existing=[12]).indices.tolist() == [5]
    assert jg.place(model, costs=np.r_[[9] * 12, 1, 9], budget=1).indices.tolist() == [12]


def test_two_instruments_at_one_place_stay_two_sites_and_a_new_cell_there_is_none():
    sites = jg.Points([[0, 0], [0, 0], [0, 0], [1, 0], [0.3, 1], [0.5, 0.4]], list("abcdef"))
    readings = np.random.default_rng(0).normal(size=(60, 6)).cumsum(axis=1)
    readings[:, 2], readings[:30, 0] = readings[:, 0], np.nan
    model = jg.empirical(readings, 0.1, sites)
    assert model.support.tolist() == [0, 1, 3, 4, 5]
    assert model.mean[0] == pytest.approx(readings[:, 2].mean())
    extended = jg.GaussianProcess(model.sites, jg.RBF(1), 0.1).extend(jg.Grid([0, 1], [0, 1]))
    assert extended.support.tolist() == [0, 1, 3, 4, 5, 7, 9]


def test_the_likelihood_with_gaps_and_its_gradient_are_the_literal_ones(monkeypatch):
    monkeypatch.setattr(blocks, "_WORTH_A_LOOP", 1e5)  # The patterns then come in two sizes.
    random = np.random.default_rng(0)
    S, records = literal.random_covariance(random, 40) + np.eye(40), []
    for gaps in (0, 0.1, 0.5, 0.9):
        record = random.normal(size=(140, 40))
        record[:80][random.random((80, 40)) < gaps] = np.nan
        record[80:130, : int(40 * gaps)] = np.nan  # More times share these than there are sites.
        record[-1] = np.nan
        records.append(record)
    padded = np.pad(S, (0, blocks.padded_sites(40) - 40), constant_values=7.0)
    nudge = 1e-6 * literal.random_covariance(random, 40)
    with jax.enable_x64(True):
        loss_and_gradient = jax.jit(jax.value_and_grad(likelihood.record_loss))
        for record, packed in zip(records, blocks.pack_records(records), strict=True):
            assert len(packed.missing) == 2
            loss, gradient = jax.device_get(loss_and_gradient(padded, packed))
            assert loss == pytest.approx(-literal.log_likelihood(S, record), rel=1e-10)
            below, above = (literal.log_likelihood(S + x, record) for x in (-nudge, nudge))
            assert 2 * np.vdot(gradient[:40, :40], nudge) == pytest.approx(below - above, rel=1e-4)
        value = jax.jit(likelihood.record_loss)(padded, packed)
        assert float(value) == pytest.approx(loss, rel=1e-10)


def test_the_likelihood_passes_through_vmap_and_grad_and_scores_only_what_it_is_told_to():
    random = np.random.default_rng(0)
    stack = np.array([literal.random_covariance(random, 6) + np.eye(6) for _ in range(2)])
    readings, scored = random.normal(size=(6, 4)), np.tile(np.arange(6)[:, None] >= 2, 4)

    def loss(S, readings):
        return likelihood.negative_log_likelihood(S, readings, scored=scored)

    def literally(S, readings):
        given = literal.log_likelihood(S[:2, :2], readings[:2].T)
        return given - literal.log_likelihood(S, readings.T)

    with jax.enable_x64(True):
        batched = jax.jit(jax.vmap(jax.value_and_grad(loss, (0, 1)), (0, None)))
        values, (by_covariance, by_readings) = jax.device_get(batched(stack, readings))
    np.testing.assert_allclose(values, [literally(S, readings) for S in stack])
    dS, dy = 1e-6 * literal.random_covariance(random, 6), 1e-6 * random.normal(size=(6, 4))
    change = literally(stack[1] + dS, readings + dy) - literally(stack[1] - dS, readings - dy)
    predicted = np.vdot(by_covariance[1], dS) + np.vdot(by_readings[1], dy)
    assert 2 * predicted == pytest.approx(change, rel=1e-5)


@pytest.mark.parametrize(("n", "times"), [(100, 1000), (400, 300)])
def test_outages_in_the_stormy_season_do_not_hide_the_storms(n, times):
    random = np.random.default_rng(0)
    truth = jg.GaussianProcess(random.random((n, 2)), jg.Matern32(0.1), 0.1)
    stormy = np.arange(times) % 100 < 40
    full = random.normal(size=(times, n)) @ np.linalg.cholesky(literal.covariance(truth)).T
    full *= np.where(stormy, 2.5, 1)[:, None]
    gappy = np.where(stormy[:, None] & (random.random(full.shape) < 0.03), np.nan, full)
    with_gaps, without = (jg.fit(truth.sites, record, jg.Matern32) for record in (gappy, full))
    assert with_gaps.kernel.variance == pytest.approx(without.kernel.variance, rel=0.05)
    assert without.kernel.variance == pytest.approx(0.4 * 2.5**2 + 0.6, rel=0.1)


def test_a_sample_of_the_times_takes_no_notice_of_the_gaps(monkeypatch):
    monkeypatch.setattr(blocks, "MOST_WORK", 1e7)
    record = np.random.default_rng(0).normal(size=(1000, 30))
    record[:500][np.random.default_rng(1).random((500, 30)) < 0.2] = np.nan
    (block,) = blocks.split_record(np.zeros((2, 30)), record)
    assert np.isnan(block.anomalies).any(axis=1).mean() == pytest.approx(0.5, abs=0.03)
    assert len(block.anomalies) < 0.2 * len(record)


@pytest.fixture
def closing():
    random = np.random.default_rng(0)
    names = [f"s{i}" for i in range(20)]
    sites = pd.DataFrame(random.random((20, 2)), pd.Index(names, name="id"), ["x", "y"])
    S = literal.covariance(jg.GaussianProcess(sites, jg.Matern32(0.4), 0.1))
    readings = pd.DataFrame(random.normal(size=(200, 20)) @ np.linalg.cholesky(S).T, columns=names)
    readings.iloc[130:, :8] = np.nan
    readings.iloc[-3:, 8] = np.nan
    return sites, readings


def test_a_holdout_puts_no_sensor_at_a_closed_station(closing):
    held = jg.holdout(closing[1], 12, sites=closing[0])
    assert sorted(held.plan.indices) == list(range(8, 20))
    assert (np.diff(held.error["mi"]) < 0).all() and held.error["random"][-1] < 0.1
    assert "12 sites that still report; 8 more" in str(held)


def test_a_holdout_past_the_memory_cap_is_refused(monkeypatch):
    monkeypatch.setenv("JAXGREEDY_MEMORY_GB", "5M")
    with pytest.raises(jg.TooLarge, match="a holdout on 100,000 readings"):
        jg.holdout(np.random.default_rng(0).normal(size=(100, 1000)), 5)


def test_only_stations_that_still_report_count_as_built(closing, command, tmp_path):
    closing[0].to_csv(sites := tmp_path / "sites.csv")
    closing[1].to_csv(readings := tmp_path / "readings.csv", index_label="time")
    for model in (["--kernel", "matern32"], ["--length", 0.4]):
        options = "--readings", readings, "--grid", "6x6", "-k", 2, "--json", *model
        _, found, err = command("place", sites, *options)
        assert found["existing"] == list(range(8, 20)) and "12 of 20 stations" in err
