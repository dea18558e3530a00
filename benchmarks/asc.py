"""ASC beside batched NumPy and threaded Numba. Each draws, solves and counts the same work."""

from collections.abc import Iterator

import numpy as np

import jaxgreedy as jg

from .baselines import asc_numpy
from .harness import Row, peak_memory, seconds, timed, versus


def rows() -> Iterator[Row]:
    master = jg.gaussian_graph(100)
    ours, study = timed(lambda: jg.information(master, levels=[125], trials=1000), 5)
    theirs, bits = timed(lambda: asc_numpy.information(master, 125, 1000), 5)
    agree = f"; EC has {study.content['ec'][0]:.1f} and {bits['ec'][0].max():.1f} bits"
    work = "n=100, 1000 pairs, five algorithms and chance, against NumPy"
    yield Row(work, versus(ours, theirs) + agree, "8x", theirs > 8 * ours)

    sweep, _ = timed(lambda: jg.information(master, levels=np.linspace(10, 200, 20)), 2, warm=False)
    each = f"{seconds(sweep / 20)} a level, {sweep / 20 / ours:.0%} of one alone"
    yield Row("a sweep of 20 levels", each, "clearly less", sweep / 20 < 0.9 * ours)

    for n, few in ((100, 1000), (1000, 20)):
        code = f"jg.information(jg.gaussian_graph({n}), trials=%d)"
        small, large = peak_memory(code % few), peak_memory(code % (10 * few))
        yield Row(
            f"peak memory, n={n}, {few} and {10 * few} trials",
            f"{small:.2f} and {large:.2f} GB",
            "the same",
            large < 1.1 * small,
        )
    content = jg.information(jg.gaussian_graph(1000), levels=[0], trials=2).content
    error = max(abs(bits[0] - 999) for bits in content.values())
    yield Row("n=1000 without noise, bits from 999", f"{error:.1g}", "0", error < 1e-8)

    from .baselines import asc_numba

    theirs, _ = timed(lambda: asc_numba.information(master, 125, 1000), 5)
    ours, _ = timed(lambda: jg.information(master, levels=[125], trials=1000), 5)
    yield Row(
        "n=100, 1000 pairs, against threaded Numba",
        versus(ours, theirs),
        "level (0.95x)",
        theirs > 0.95 * ours,
    )
