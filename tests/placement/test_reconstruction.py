"""Held-out error and coverage, against kriging each time by itself."""

import numpy as np
import pytest

import jaxgreedy as jg


def literal_scores(model, held, sensors):
    covariance, squares, inside = model.covariance(), [], []
    for anomalies in held - model.mean:
        seen = np.flatnonzero(~np.isnan(anomalies))
        working, others = np.intersect1d(seen, sensors), np.setdiff1d(seen, sensors)
        cross = covariance[np.ix_(working, others)]
        weights = np.linalg.solve(covariance[np.ix_(working, working)], cross)
        errors = anomalies[others] - anomalies[working] @ weights
        variances = covariance.diagonal()[others] - (weights * cross).sum(axis=0)
        squares += [*errors**2, *np.zeros(len(working))]
        inside += [*(abs(errors) <= 1.959964 * np.sqrt(variances))]
    return np.sqrt(np.mean(squares)), np.mean(inside)


@pytest.mark.parametrize("existing", [[], [3, 11]])
def test_held_out_scores_are_those_of_kriging_each_time(existing):
    random = np.random.default_rng(0)
    readings = random.normal(size=(80, 4)) @ random.normal(size=(4, 25))
    readings += 0.5 * random.normal(size=readings.shape)
    readings[56:][random.random((24, 25)) < 0.15] = np.nan
    line = jg.Points(np.linspace(0, 1, 25))
    # The model is wrong on purpose, so that many readings fall outside their intervals.
    model = jg.GaussianProcess(line, jg.Matern32(0.3, variance=3), noise=0.5)
    held = jg.holdout(readings, 6, sites=line, learn=lambda *_: model, existing=existing)
    for k in held.k:
        sensors = np.array([*existing, *held.plan.indices[:k]], int)
        scores = held.error["mi"][k], held.coverage["mi"][k]
        assert scores == pytest.approx(literal_scores(model, readings[56:], sensors))
