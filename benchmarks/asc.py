"""ASC beside batched NumPy and threaded Numba. Each draws, solves and counts the same work."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

import jaxgreedy as jg

from .harness import Row, in_new_process, peak_memory, seconds, timed, versus

STUDY = "n=100, 1000 pairs"


def rows() -> Iterator[Row]:
    from .baselines import asc_numba

    master = jg.gaussian_graph(100)
    for sigma, early in product((125, 25), (False, True)):
        both = (
            partial(jg.information, master, levels=[sigma]),
            partial(asc_numba.information, master, sigma, 1000, early),
        )
        times = [[timed(work, 1)[0] for work in both] for _ in range(8)]
        work = f"{STUDY}, sigma={sigma}, against Numba" + " that stops early too" * early
        yield Row(work, versus(*np.min(times, axis=0)))

    setup = "from benchmarks.baselines import asc_numpy; master = jg.gaussian_graph(100)"
    ours, theirs = (
        min(in_new_process(code, 5, setup, one_core=True)[:-1])
        for code in ("jg.information(master)", "asc_numpy.information(master, 125, 1000)")
    )
    yield Row(f"{STUDY}, sigma=125, against NumPy, each on one core", versus(ours, theirs))

    levels = np.linspace(10, 200, 20)
    sweep, _ = timed(lambda: jg.information(master, levels=levels).excess_stderr, 3)
    apart, _ = timed(lambda: [jg.information(master, levels=[x]).excess_stderr for x in levels], 3)
    yield Row("a sweep of 20 levels", f"{seconds(sweep)}, {sweep / apart:.0%} of 20 studies")

    for n, few in ((100, 1000), (1000, 20)):
        code = f"jg.information(jg.gaussian_graph({n}), trials=%d)"
        small, large = peak_memory(code % few), peak_memory(code % (10 * few))
        work = f"peak memory, n={n}, {few} and {10 * few} trials"
        yield Row(work, f"{small:.2f} and {large:.2f} GB")
