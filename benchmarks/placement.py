"""Placement's speed and memory, beside the dense method on LAPACK and the published algorithm."""

from collections.abc import Iterator

import jax
import numpy as np

import jaxgreedy as jg

from .baselines.placement import lazy, on_lapack, published, rbf_covariance
from .harness import Row, in_new_process, seconds, timed, versus
from .problems import points, square


def rows() -> Iterator[Row]:
    small = square(12, 0.2)
    matrix = rbf_covariance(points(small), 0.2, 0.1)
    ours, _ = timed(lambda: jg.place(matrix, 10))
    for name, baseline in (("Algorithm 1 as published", published), ("its lazy variant", lazy)):
        theirs, _ = timed(lambda baseline=baseline: baseline(matrix, 10), 2, warm=False)
        yield Row(f"144 sites, k=10, against {name}", versus(ours, theirs))

    grid = square(100, 0.1)
    theirs, (_, value) = timed(
        lambda: on_lapack(rbf_covariance(points(grid), 0.1, 0.1), 50), 2, warm=False
    )
    ours, plan = timed(lambda: jg.place(grid, 50))
    same = f"; MI {plan.value:.4f} and {value:.4f}"
    yield Row("10^4-site RBF grid, k=50, against LAPACK", versus(ours, theirs) + same)

    for work, call in {
        "10^6-site RBF grid, k=100": "square(1000, 0.03), 100",
        "10^6-site RBF grid, k=1000": "square(1000, 0.03), 1000",
        "masked 1000x1000, Matern 3/2 at 0.03, k=100": "coast(1000, 0.03), 100",
        "masked 1000x1000, Matern 3/2 at 0.05, k=1000": "coast(1000, 0.05), 1000",
        "quarter-degree globe, Matern 3/2, k=100": "globe(0.25, 1000), 100",
    }.items():
        cold, *warm, size = in_new_process(f"jg.place({call})", 3)
        measured = f"{seconds(min(warm))}; {seconds(cold)} cold; {size:.2f} GB"
        yield Row(work, measured)

    yield from _compilations()

    sites = np.random.default_rng(0).random((9000, 2))
    matrix = rbf_covariance(sites, 0.15, 0.1)
    lapack, _ = timed(lambda: on_lapack(matrix, 50), 2, warm=False)
    ours, _ = timed(lambda: jg.place(matrix, 50), 2)
    yield Row("a bare 9,000 x 9,000 covariance, k=50, against LAPACK", versus(ours, lapack))
    ours, _ = timed(lambda: jg.place(jg.GaussianProcess(sites, jg.RBF(0.15), 0.1), 50))
    yield Row("9,000 scattered sites, RBF 0.15, exact, against the same", versus(ours, lapack))


def _compilations() -> Iterator[Row]:
    random, seen = np.random.default_rng(0), []

    def listen(event: str, duration: float, **_: object) -> None:
        seen.extend([event] * event.endswith("backend_compile_duration"))

    def grid(i: int) -> jg.Grid:
        return jg.Grid(np.linspace(0, 1, 20 + 2 * i), np.linspace(0, 1, 23 + 2 * i))

    jax.monitoring.register_event_duration_secs_listener(listen)
    for work, call in {
        "scattered sites": lambda i: jg.place(
            jg.GaussianProcess(random.random((100 + 40 * i, 2)), jg.Matern32(0.2), 0.1), 5 + i
        ),
        "grids": lambda i: jg.place(jg.GaussianProcess(grid(i), jg.RBF(0.1), 0.1), 5 + i),
        "cuts with restarts": lambda i: jg.cut(jg.gaussian_graph(20 + 3 * i), restarts=4),
    }.items():
        jax.clear_caches()
        seen.clear()
        one, *_, total = [call(i) and len(seen) for i in range(40)]
        measured = f"{total} against {one} for one call: {total / one:.1f}x"
        yield Row(f"compilations in 40 calls of new sizes: {work}", measured)
    jax.monitoring.unregister_event_duration_listener(listen)
