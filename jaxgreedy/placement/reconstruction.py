"""How well some sensors rebuild readings that their model has not seen."""

from itertools import pairwise

import numpy as np

from .covariance.posterior import Posterior
from .problem import Problem

_INTERVAL = 1.959964**2  # a 95% interval's half-width, squared, in variances
_ENTRIES = 2**20  # of the columns that are held at once


def score_on(
    posterior: Posterior, problem: Problem, anomalies: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """The root mean square error and the coverage, with the first so many sensors."""
    places, run = posterior.places, max(1, _ENTRIES // anomalies.shape[1])
    model = problem.model
    weights = problem.site_weights if problem.weighted else np.ones(len(problem.site_weights))
    squares, inside, others = np.zeros((3, len(counts)))
    for times, root in posterior.patterns(anomalies[:, places]):
        unknown, left = ~np.isnan(anomalies[times]), np.nan_to_num(anomalies[times])
        news, variance = left[:, places] @ root.T, posterior.prior + model.sensor_noise
        held, fields = 0, root[:0]  # from that sensor on
        count, scratch = np.count_nonzero(unknown), np.empty_like(left)
        gappy = count < left.size
        for mark, (start, stop) in enumerate(pairwise([0, *counts])):
            sensors = places[start:stop]
            while start < stop:
                if start >= held + len(fields):
                    held, fields = start, posterior.fields(root[start : start + run])
                some = fields[start - held : stop - held]
                product = np.multiply if len(some) == 1 else np.matmul
                left -= product(news[:, start : start + len(some)], some, out=scratch)
                variance -= np.einsum("ts,ts->s", some, some)
                start += len(some)
            count -= np.count_nonzero(unknown[:, sensors])
            errors = np.square(left, out=scratch)
            errors[:, places[:stop]] = 0
            if gappy:
                errors *= unknown
            squares[mark] += (errors @ weights).sum()
            inside[mark] += count - np.count_nonzero(errors > _INTERVAL * variance.clip(0))
            others[mark] += count
    with np.errstate(invalid="ignore"):
        return np.stack(
            [
                np.sqrt(squares / (np.count_nonzero(~np.isnan(anomalies), axis=0) @ weights)),
                inside / others,
            ]
        )
