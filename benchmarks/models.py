"""Whether the models tell the truth: held-out error and coverage on published records."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

import jaxgreedy as jg

from .harness import DATA, Row, in_new_process, seconds, timed
from .problems import record

SENSORS = {
    "ostia": (5, 10, 20, 30, 60),
    "ozone": (5, 10, 20, 30),
    "pm10": (5, 10, 20, 30),
    "wind": (2, 3, 4, 6),
    "colorado": (15, 30),
}


def rows() -> Iterator[Row]:
    code, setup = "jg.place(jg.empirical(*field), 100)", "field = waves((500, 1000), 100)"
    time, size = in_new_process(code, 1, setup)
    measured = f"{seconds(time)}, cold; {size:.2f} GB"
    yield Row("500,000 cells x 100 times, model and 100 sensors", measured)
    if DATA:
        with warnings.catch_warnings(action="ignore"):
            yield from _learning_times()
            yield from _anomalies()
            yield from _withheld_stations()
            yield from _held_out()


def _learning_times() -> Iterator[Row]:
    """Colorado has another pattern of gaps every month, and NOAA a long record with few."""
    for name, stations, record_file in (
        ("Colorado", "colorado_stations", "colorado_readings"),
        ("NOAA", "noaa_stations", "noaa_tmax"),
    ):
        found = jg.io.read_stations(*(DATA / f"fields/{x}.csv" for x in (stations, record_file)))
        fit_time, _ = timed(partial(jg.fit, found.sites, found.readings), 1)
        empirical_time, _ = timed(partial(jg.empirical, found.readings, sites=found.sites), 1)
        measured = f"{seconds(fit_time)}; {seconds(empirical_time)}"
        yield Row(f"{name}, warm: `fit`; localised `empirical`", measured)


def _held_out() -> Iterator[Row]:
    from .baselines.pysensors_best import best_error

    def plain(sites, readings):
        return jg.empirical(readings, sites=sites, localise=False)

    for name, ks in SENSORS.items():
        readings, sites = record(name)
        held, before = (jg.holdout(readings, max(ks), sites=sites, learn=x) for x in (None, plain))
        usable = readings[:, held.plan.model.support]
        for k in ks:
            mi, variance, spread = (held.error[plan][k] for plan in ("mi", "variance", "spread"))
            peer = best_error(usable[: -held.times], usable[-held.times :], k)[0]
            covered = held.coverage["mi"][k]
            measured = (
                f"{mi:.3f}, covering {covered:.0%}; `variance` {variance:.3f}, spread {spread:.3f},"
                f" not localised {before.error['mi'][k]:.3f}, PySensors {peer:.3f}"
            )
            yield Row(f"{name}, k={k}", measured)


def _anomalies() -> Iterator[Row]:
    field, shares = jg.io.read_field(DATA / "fields/ostia_monthly.nc"), []
    for months in (36, 42, 48):
        anomalies = field.groupby("time.month") - field[:months].groupby("time.month").mean()
        shares.append(jg.holdout(anomalies, 20, 1 - months / len(field)).coverage["mi"][20])
    work = "OSTIA less the monthly means of 36, 42 and 48 months, k=20: coverage"
    yield Row(work, ", ".join(f"{share:.0%}" for share in shares))


def _withheld_stations() -> Iterator[Row]:
    """Beside each month's regression on elevation, its residuals weighted by 1 / distance^2."""
    table = pd.read_csv(DATA / "fields/colorado_stations.csv", dtype={"station": str}, index_col=0)
    readings = pd.read_csv(DATA / "fields/colorado_readings.csv", index_col=0)
    long = readings.columns[readings.count() > 200]
    for seed in range(3):
        out = np.random.default_rng(seed).choice(long, 40, replace=False)
        known, new, last = table.loc[long.drop(out)], table.loc[out], readings[-24:]
        model = jg.fit(known, readings[known.index][:-24], jg.Matern32, covariates=known.elevation)
        extended = model.extend(new, covariates=new.elevation)
        mean, std = (x[out] for x in jg.predict(extended, known.index, last[known.index]))
        errors = (mean - last[out]).to_numpy()
        covered = np.mean(
            (abs(errors) < 1.96 * np.sqrt(std**2 + model.noise)).to_numpy()[~np.isnan(errors)]
        )

        at, theirs = extended.sites.positions(np.arange(len(long))).T, []
        nearness = cdist(at[len(known) :], at[: len(known)]) ** -2
        for _, month in last.iterrows():
            seen = month[known.index].notna().to_numpy()
            heights, values = known.elevation[seen], month[known.index][seen]
            line = np.polynomial.Polynomial.fit(heights, values, 1)
            around = nearness[:, seen] @ (values - line(heights)) / nearness[:, seen].sum(axis=1)
            theirs.append(line(new.elevation) + around - month[out])
        ours, peer = (np.sqrt(np.nanmean(np.square(x))) for x in (errors, np.array(theirs)))
        work = f"Colorado, 40 withheld stations, with elevation, draw {seed + 1}"
        measured = f"{ours:.3f}, covering {covered:.0%}; regression and inverse distance {peer:.3f}"
        yield Row(work, measured)
