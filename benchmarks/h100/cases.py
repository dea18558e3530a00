"""The front doors at real sizes, and the budgets that are particular to each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import jaxgreedy as jg

from ..baselines.placement import rbf_covariance
from ..batches import rbf_batch
from ..problems import coast, complete_graphs, globe, random_graph, square, waves

_STAND_IN = 4201  # No other length equals this number of sites, so it can be stretched.


class Case(NamedTuple):
    """A job, and the budgets that it must keep.

    Attributes:
        job: calls a front door.
        until: the kernel at which to stop, as `module.function`, if the whole job is too long.
        stretch: lengths of arrays that stand in for larger ones.
        launches: the most launches in all.
        pairs: the most pairs of graphs that one kernel may take, padding included.
        peak: the most bytes on the card.
        on_host: whether the CPU should take all of the job.
        like: a case whose launches a step this one may pass by at most a fifth.
        in_groups: whether the job holds several kernels' arguments at once, so that the peak of
            one kernel may be far below the estimate.
    """

    job: Callable[[], object]
    until: str = ""
    stretch: dict[int, int] | None = None
    launches: int | None = None
    pairs: int | None = None
    peak: float | None = None
    on_host: bool = False
    like: str = ""
    in_groups: bool = False


def scattered(n: int, kernel: jg.Kernel) -> jg.GaussianProcess:
    return jg.GaussianProcess(np.random.default_rng(0).random((n, 2)), kernel, 0.1)


def covariance(n: int, seed: int = 0) -> np.ndarray:
    return rbf_covariance(np.random.default_rng(seed).random((n, 2)), 0.02, 0.1)


def masters(n: int, count: int = 1) -> list[np.ndarray]:
    return [jg.gaussian_graph(n, seed) for seed in range(count)]


def fitted() -> object:
    readings, _, grid = waves((30, 30), 100)
    model = jg.fit(grid, readings.reshape(100, -1), jg.Matern32)
    return jg.predict(model, np.arange(0, 900, 45), np.zeros((50, 20)))


def held_out() -> object:
    readings, _, grid = waves((100, 100), 120)
    return jg.holdout(readings, 20, sites=grid)


class Deviation(jg.Criterion):
    def merits(self, state, part):
        return abs(self.matrix.left(state, part)) ** 0.5


STEP = "steps.advance"
CASES = {
    "10^6 grid, k=1000": Case(lambda: jg.place(square(1000, 0.03), 1000), STEP),
    "4096x4096 grid, k=1000": Case(lambda: jg.place(square(4096, 0.03), 1000), STEP),
    "masked 10^6 Matern grid, k=100": Case(lambda: jg.place(coast(1000, 0.03), 100), STEP),
    "globe, k=1000": Case(lambda: jg.place(globe(0.5, 1000), 1000), STEP),
    "lowrank, 10^5 sites": Case(lambda: jg.place(scattered(10**5, jg.RBF(0.3)), 100)),
    "dense, 40,000 sites": Case(
        lambda: jg.place(covariance(_STAND_IN), 100), stretch={_STAND_IN: 40_000}, peak=40e9
    ),
    "one RBF kernel on a 100x100 grid": Case(lambda: jg.place(square(100, 0.1), 50)),
    "a stack of 1000 covariances": Case(
        lambda: jg.place(np.array([covariance(100, seed) for seed in range(1000)]), 10)
    ),
    "a batch of 256 RBF kernels on a 100x100 grid": Case(
        lambda: jg.place(rbf_batch(256, 100), 50),
        like="one RBF kernel on a 100x100 grid",
        in_groups=True,
    ),
    "refine and certify, 300x300 grid": Case(
        lambda: jg.certify(jg.place(square(300, 0.1), 30, refine=True))
    ),
    "refined variance, masked 300x300 grid": Case(
        lambda: jg.place(coast(300, 0.1), 20, "variance", refine=True)
    ),
    "refined MI, masked 300x300 grid": Case(lambda: jg.place(coast(300, 0.1), 20, refine=True)),
    "budget, spacing and existing, 3000 sites": Case(
        lambda: jg.place(
            scattered(3000, jg.Matern32(0.1)),
            30,
            existing=[0, 1],
            costs=np.linspace(1, 2, 3000),
            budget=30,
            spacing=0.05,
        )
    ),
    "compare, score and guarantee, 3000 sites": Case(
        lambda: [
            jg.compare(model := scattered(3000, jg.Matern32(0.1)), 20),
            jg.score(model, range(20)),
            jg.guarantee(model, 20),
        ]
    ),
    "retire 300 of 3000": Case(
        lambda: jg.retire(scattered(3000, jg.Matern32(0.1)), range(1000), 300)
    ),
    "a criterion of one's own, 3000 sites": Case(
        lambda: jg.score(scattered(3000, jg.Matern32(0.1)), range(20), Deviation())
    ),
    "fit and predict, 900 sites": Case(fitted),
    "empirical and holdout, 10^4 sites": Case(held_out),
    **{
        f"{name} on 10,000 graphs of 100": Case(
            lambda name=name: jg.cut(complete_graphs(100, 100).repeat(100, 0), name),
            "runs.run_chunk",
        )
        for name in ("d2greedy", "rdgreedy", "sg", "sg3", "ec")
    },
    "1000 restarts on 1000 vertices": Case(lambda: jg.cut(jg.gaussian_graph(1000), restarts=1000)),
    "a sparse cut, refined": Case(
        lambda: jg.cut(random_graph(2000, 20_000), refine=True), on_host=True
    ),
    "dense cuts, refined": Case(
        lambda: jg.cut(complete_graphs(50, 100), refine=True), on_host=True
    ),
    "annealing 2000 vertices": Case(
        lambda: jg.cut(random_graph(2000, 20_000), sweeps=50), on_host=True
    ),
    "annealing 10^6 vertices": Case(
        lambda: jg.cut(random_graph(10**6, 3 * 10**6), sweeps=1000), "annealer.cool"
    ),
    "the bound on 10^6 vertices": Case(
        lambda: jg.cut(random_graph(10**6, 3 * 10**6), bound=True), "relaxation.descend"
    ),
    "ASC, n=100, 1000 pairs": Case(lambda: jg.information(masters(100)), launches=2000, pairs=1024),
    "ASC, 20 masters, reversal, own ties": Case(
        lambda: jg.information(masters(100, 20), "reversal", trials=10, ties="own", shuffle=True)
    ),
    "ASC, n=1000": Case(lambda: jg.information(masters(1000)), "stepwise.measure"),
    "measured pairs": Case(lambda: jg.pair_information(masters(100, 200), masters(100, 200))),
    "gamma, n=24, four pairs": Case(
        lambda: jg.gamma_information(masters(24), trials=4), launches=2000
    ),
    "Gibbs, n=20": Case(lambda: jg.gibbs_information(masters(20)), "enumeration.sum"),
    "samples of gw and anneal, n=50": Case(
        lambda: jg.sampled_information(masters(50), sampler=["gw", "anneal"], trials=1, sweeps=10)
    ),
    "transmit, n=100": Case(lambda: jg.transmit(masters(100), trials=1)),
    "an approximation set": Case(
        lambda: jg.approximation_set(jg.gaussian_graph(100), "ec", 58), on_host=True
    ),
}
