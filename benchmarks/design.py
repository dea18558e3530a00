"""Designing a network: refined `variance` beside an even spread, closures, and certificates."""

import warnings
from collections.abc import Iterator
from importlib.util import find_spec

import numpy as np

import jaxgreedy as jg

from .harness import DATA, Row, in_new_process, seconds, timed, versus
from .problems import coast, globe, points, record, square


def rows() -> Iterator[Row]:
    with warnings.catch_warnings(action="ignore"):
        yield from _comparisons()
        yield from _closures()
        yield from _certificates()
        yield from _refinements()
        yield _against_sgptools()


def _learnt(name: str):
    readings, sites = record(name)
    return jg.empirical(readings, sites=sites)


def _comparisons() -> Iterator[Row]:
    scattered = np.random.default_rng(0).random((30_000, 2)) ** 1.5
    cases = {
        "300x300 grid, RBF 0.1, k=50": (square(300, 0.1), 50),
        "masked 1000x1000, Matern 3/2 at 0.05, k=100": (coast(1000, 0.05), 100),
        "masked 200x200, Matern 3/2 at 0.2, k=30": (coast(200, 0.2), 30),
        "30,000 uneven sites, Matern 1/2, k=40": (
            jg.GaussianProcess(scattered, jg.Matern12(0.2), 0.1),
            40,
        ),
        "2-degree globe, Matern 3/2, k=20": (globe(2, 3000), 20),
    } | {f"{name}, k=20": (_learnt(name), 20) for name in ("ostia", "ozone") if DATA}
    for work, (model, k) in cases.items():
        time, shown = timed(lambda model=model, k=k: jg.compare(model, k), 1, warm=False)
        errors = ", ".join(f"{name} {error:.4g}" for name, error in shown.error.items())
        yield Row(f"error left: {work}", f"{errors}; {seconds(time)}")


def _refinements() -> Iterator[Row]:
    for k in (100, 1000):
        for work, model in {
            "10^6-site RBF grid": "square(1000, 0.03)",
            "masked 1000x1000, Matern 3/2 at 0.1": "coast(1000, 0.1)",
        }.items():
            call = f"plan = jg.place({model}, {k}, 'variance', refine=True)"
            # The last numbers printed are the second run's error, its time, and the peak.
            error, warm, size = in_new_process(f"{call}; print(plan.error)", 2)
            measured = f"error {error:.5f}; {seconds(warm)}; {size:.2f} GB"
            yield Row(f"refined `variance`: {work}, k={k}", measured)


def _against_sgptools() -> Row:
    model = jg.GaussianProcess(square(50, 0.1).sites, jg.Matern32(0.1), 0.1)
    work = "refined `variance`: 50x50 grid, Matern 3/2 at 0.1, k=60, against `sgptools`"
    ours, plan = timed(lambda: jg.place(model, 60, "variance", refine=True))
    if find_spec("sgptools") is None:  # It needs TensorFlow, so the `bench` extra leaves it out.
        return Row(work, f"error {plan.error:.4f} in {seconds(ours)}; `sgptools` is not installed")
    from .baselines.sparse_gp import continuous_sgp

    theirs, sensors = timed(lambda: continuous_sgp(points(model), 60, 0.1, 0.1))
    error = np.sqrt(1 - jg.score(model, np.unique(sensors), "variance"))
    return Row(work, f"{versus(ours, theirs)}; errors {plan.error:.4f} and {error:.4f}")


def _closures() -> Iterator[Row]:
    for name in ("pm10", "ozone", "colorado") if DATA else ():
        readings, sites = record(name)
        held = round(0.3 * len(readings))
        model, test = jg.empirical(readings[:-held], sites=sites), readings[-held:]
        live, count = model.reporting, round(0.3 * len(model.reporting))

        def error(kept: np.ndarray, model=model, test=test, live=live) -> float:
            errors = jg.predict(model, kept, test[:, kept])[0] - test
            return np.sqrt(np.nanmean(errors[:, live] ** 2))

        time, found = timed(lambda model=model, count=count: jg.retire(model, count=count), 1)
        draws = [error(np.random.default_rng(s).permutation(live)[count:]) for s in range(20)]
        ours = error(found.kept)
        measured = (
            f"{ours:.3f} in {seconds(time)}; random {np.mean(draws):.3f}, at best {min(draws):.3f}"
        )
        work = f"held-out error with {count} of {len(live)} closed: {name}"
        yield Row(work, measured)


def _certificates() -> Iterator[Row]:
    matern = jg.GaussianProcess(square(200, 0.1).sites, jg.Matern32(0.2), 0.1)
    published = {"ostia": 20, "ozone": 10, "pm10": 10} if DATA else {}
    for work, model, k in (
        *((name, _learnt(name), k) for name, k in published.items()),
        ("200x200 grid, RBF 0.1", square(200, 0.1), 100),
        ("200x200 grid, Matern 3/2 at 0.2", matern, 60),
        ("10^6-site RBF grid, unrefined", square(1000, 0.03), 1000),
    ):
        plan = jg.place(model, k, refine=k < 1000)
        time, certified = timed(lambda plan=plan: jg.certify(plan), 1, warm=False)
        measured = f"{certified.fraction:.1%} in {seconds(time)}; {plan.fraction:.0%} without"
        yield Row(f"proved by `certify`: {work}, k={k}", measured)
