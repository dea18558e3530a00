"""How good the sensors are: `local` beside exact greedy, and all of it beside PySensors."""

import warnings
from collections.abc import Iterator
from itertools import product

import numpy as np

import jaxgreedy as jg

from .baselines.placement import rbf_covariance
from .harness import DATA, Row, timed, versus
from .problems import coast, points, square

SENSORS = {
    "ostia": (5, 10, 20, 30),
    "ozone": (5, 10, 20, 30),
    "pm10": (5, 10, 20, 30),
    "wind": (2, 3, 4, 6),
}


def rows() -> Iterator[Row]:
    scattered = np.random.default_rng(0).random((2500, 2))
    for length, noise in product((0.03, 0.1, 0.5), (0.01, 1)):
        models = coast(56, length, noise), jg.GaussianProcess(scattered, jg.Matern32(length), noise)
        shares = [
            jg.score(m, jg.place(m, 50, solver="local").indices) / jg.place(m, 50).value
            for m in models
        ]
        work = f"`local` over exact greedy's MI, length {length}, noise {noise}"
        yield Row(
            work,
            "masked grid {:.2%}, scattered {:.2%}".format(*shares),
            "99.5%",
            min(shares) >= 0.995,
        )

    from .baselines.pysensors_best import best_error, qr_sensors

    grid = square(100, 0.1)
    axis = np.linalg.eigh(rbf_covariance(points(grid)[:100], 0.1, 0))
    root = axis.eigenvectors * np.sqrt(axis.eigenvalues.clip(0))
    snapshots = (root @ np.random.default_rng(0).normal(size=(500, 100, 100)) @ root.T).reshape(
        500, -1
    )
    theirs, sensors = timed(lambda: qr_sensors(snapshots, 50))
    ours, plan = timed(lambda: jg.place(grid, 50, refine=True))
    peer = jg.score(grid, sensors)
    values = f"{plan.value:.2f}; greedy {jg.place(grid, 50).value:.2f}, PySensors QR {peer:.2f}"
    yield Row(
        "MI on the 100x100 grid, RBF 0.1, k=50, refined",
        values,
        "56.3",
        plan.value >= max(56.3, peer),
    )
    yield Row(
        "its time, against PySensors QR on 500 snapshots",
        versus(ours, theirs),
        "2x",
        theirs > 2 * ours,
    )

    for name, ks in SENSORS.items() if DATA else ():
        readings = _readings(name)
        with warnings.catch_warnings(action="ignore"):
            held = {c: jg.holdout(readings, max(ks), criterion=c) for c in ("mi", "variance")}
        usable, times = readings[:, held["mi"].plan.model.support], held["mi"].times
        for k in ks:
            peer, setting = best_error(usable[:-times], usable[-times:], k)
            mi, variance = (result.error[criterion][k] for criterion, result in held.items())
            errors = f"{mi:.3f} (`variance` {variance:.3f}); PySensors {peer:.3f} ({setting})"
            yield Row(f"held-out error, {name}, k={k}", errors, "lower", mi < peer)


def _readings(name: str) -> np.ndarray:
    if name == "ostia":
        field = jg.io.read_field(DATA / "fields/ostia_monthly.nc")
        return field.to_numpy().reshape(len(field), -1)
    files = (DATA / f"fields/{name}_{part}.csv" for part in ("stations", "readings"))
    return jg.io.read_stations(*files).readings
