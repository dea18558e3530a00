"""Cut quality on the published graphs, and speed, beside `dwave-samplers` annealing."""

import csv
import time
from collections.abc import Iterator

import dimod
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from scipy import sparse

import jaxgreedy as jg

from .harness import DATA, Row, peak_memory, seconds, timed, versus
from .problems import complete_graphs

SHARES = {"G1": 0.99, "G14": 0.985, "G22": 0.98, "G55": 0.97}


def ising(weights) -> dimod.BQM:
    edges = sparse.triu(sparse.coo_array(weights), 1)
    couplings = edges.row, edges.col, edges.data.astype(float)
    return dimod.BQM.from_numpy_vectors(np.zeros(edges.shape[0]), couplings, 0, "SPIN")


def anneal(model: dimod.BQM, seed: int, **options) -> float:
    """The weight of the cut that one run of 1000 sweeps finds."""
    found = SimulatedAnnealingSampler().sample(model, num_sweeps=1000, seed=seed, **options)
    return (model.to_numpy_vectors().quadratic.biases.sum() - found.record.energy.min()) / 2


def rows() -> Iterator[Row]:
    graphs = complete_graphs(1000, 100)
    ours, cuts = timed(lambda: jg.cut(graphs, refine=True))
    models, half = [ising(graph) for graph in graphs], graphs.sum() / 4
    theirs, values = timed(
        lambda: [anneal(m, 1, beta_range=(1e-3, 1e-2)) for m in models], 1, warm=False
    )
    share = (cuts.value.sum() - half) / (sum(values) - half)
    work = "1000 complete graphs, n=100, refined, against annealing on one core"
    yield Row(work, versus(ours, theirs), "20x", theirs > 20 * ours)
    yield Row(
        "their gain over half the weight, as a share of annealing's",
        f"{share:.2%}",
        "98%",
        share >= 0.98,
    )
    if DATA is None:
        return

    with (DATA / "graphs/best_known.csv").open() as file:
        known = list(csv.DictReader(file))
    for entry in known:
        name, best = entry["name"], int(entry["value"])
        (graph,) = jg.io.read_graphs(DATA / "graphs" / name)
        ours, cut = timed(lambda graph=graph: jg.cut(graph, restarts=256, refine=True), 1)
        model, runs, start = ising(graph.matrix), [], time.perf_counter()
        while not runs or time.perf_counter() - start < ours:
            runs.append(anneal(model, len(runs)))
        theirs = time.perf_counter() - start
        measured = (
            f"{cut.value} ({cut.value / best:.2%}) in {seconds(ours)}; "
            f"annealing {max(runs):.0f} ({max(runs) / best:.2%}) in {seconds(theirs)}"
        )
        least = 1 if entry["status"] == "optimal" else SHARES.get(name)
        target = (f"{100 * least:g}%", cut.value >= least * best) if least else ()
        yield Row(f"{name}, 256 restarts, refined", measured, *target)
    size = peak_memory(f"jg.cut(jg.io.read_graphs({str(DATA / 'graphs/G81')!r}))")
    yield Row("G81, one SG3 run, peak memory", f"{1000 * size:.0f} MB", "500 MB", size < 0.5)
