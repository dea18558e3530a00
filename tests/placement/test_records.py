"""Real records: places that are listed twice, gaps, and stations that have closed."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import multivariate_normal

import jaxgreedy as jg
from jaxgreedy.placement.gaussian import likelihood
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


@pytest.mark.parametrize("gaps", [0, 0.1, 0.5, 0.9])
def test_the_likelihood_with_gaps_is_the_literal_one(gaps):
    random = np.random.default_rng(0)
    S, record = literal.random_covariance(random, 9) + np.eye(9), random.normal(size=(40, 9))
    record[random.random(record.shape) < gaps] = np.nan

    def literally(S):
        seen = [(row, np.flatnonzero(~np.isnan(row))) for row in record if np.isfinite(row).any()]
        logs = (multivariate_normal(cov=S[np.ix_(o, o)]).logpdf(row[o]) for row, o in seen)
        return -2 * sum(logs) - np.log(2 * np.pi) * np.isfinite(record).sum()

    loss, slope = likelihood.Block(np.arange(9), record).loss(S)
    nudge = 1e-6 * literal.random_covariance(random, 9)
    assert loss == pytest.approx(literally(S))
    assert 2 * np.vdot(slope, nudge) == pytest.approx(
        literally(S + nudge) - literally(S - nudge), rel=1e-4
    )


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
    monkeypatch.setattr(likelihood, "_WHOLE", 1e7)
    record = np.random.default_rng(0).normal(size=(1000, 30))
    record[:500][np.random.default_rng(1).random((500, 30)) < 0.2] = np.nan
    (block,) = likelihood.blocks(np.zeros((2, 30)), record)
    complete = sum(p.times for p in block.patterns if not len(p.sites))
    assert complete / sum(p.times for p in block.patterns) == pytest.approx(0.5, abs=0.03)
    assert block.readings < 0.2 * record.size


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
