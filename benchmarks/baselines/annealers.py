"""`dwave-samplers` and `openjij`, with tuned temperatures, on as many cores as jaxgreedy has."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from scipy import sparse

PEERS = ("dwave-samplers", "openjij")
RANGES = ((0.5, 0.08), (0.4, 0.12), (0.32, 0.16), (0.3, 0.06))  # Shares of the RMS field.

_models = {}


def ising(weights):
    """Return the dimod model whose ground state is a graph's heaviest cut."""
    import dimod

    edges = sparse.triu(sparse.coo_array(weights), 1)
    couplings = edges.row, edges.col, edges.data.astype(float)
    return dimod.BQM.from_numpy_vectors(np.zeros(edges.shape[0]), couplings, 0, "SPIN")


def _load(name, weights):
    import openjij

    _models.clear()
    model = ising(weights)
    norm = np.sqrt((weights.astype(float) ** 2).sum() / weights.shape[0])
    _models[name] = model, norm, weights.sum() / 2
    if "openjij" in name:  # It gets its own graph now, so that no run pays for converting one.
        _models["graph"] = openjij.cxxjij.graph.CSRSparse(
            sparse.csr_matrix(sparse.block_diag([weights, [[1.0]]]), dtype=float)
        )
    time.sleep(0.3)  # This makes each process get one of these calls.


def _run(name, sweeps, temperatures, seed):
    """Anneal once, and return the cut's weight and the seconds that it took."""
    model, norm, total = _models[name]
    # These are inverse temperatures, and a flip changes the energy by twice its gain.
    hot, cold = (0.5 / (norm * share) for share in temperatures)
    betas = 1 / np.linspace(1 / hot, 1 / cold, sweeps)
    if name == "dwave-samplers":
        from dwave.samplers import SimulatedAnnealingSampler

        found = SimulatedAnnealingSampler().sample(
            model, beta_schedule_type="custom", beta_schedule=betas, seed=seed
        )
        return (total - found.record.energy.min()) / 2, found.info["timing"]["sampling_ns"] / 1e9
    from openjij import cxxjij

    graph, steps = _models["graph"], min(sweeps, 200)
    start = np.random.default_rng(seed).choice([-1, 1], model.num_variables).tolist()
    system = cxxjij.system.make_classical_ising(start, graph)
    schedule = [(beta, sweeps // steps) for beta in 1 / np.linspace(1 / hot, 1 / cold, steps)]
    began = time.perf_counter()
    cxxjij.algorithm.Algorithm_SingleSpinFlip_run(system, seed, schedule)
    spent = time.perf_counter() - began
    spins = np.array(cxxjij.result.get_solution(system), np.int8)
    return (total - model.energies((spins[None], range(len(spins))))[0]) / 2, spent


class Peers:
    """One process a core. A run is the best of one anneal in each."""

    def __init__(self, cores):
        self.cores, self.pool = cores, ProcessPoolExecutor(cores, get_context("spawn"))

    def load(self, name, weights):
        """Give a graph to one peer in every process."""
        self.name = name
        list(self.pool.map(_load, [name] * self.cores, [weights] * self.cores))

    def run(self, sweeps, temperatures, seed):
        """Return the best cut's weight and the longest time, over one anneal on each core."""
        jobs = [
            self.pool.submit(_run, self.name, sweeps, temperatures, self.cores * seed + i)
            for i in range(self.cores)
        ]
        return np.max([job.result() for job in jobs], axis=0)

    def tuned(self):
        """Return the best temperatures in runs of 50 ms, and the seconds that a sweep takes."""
        each = self.run(200, RANGES[0], 0)[1] / 200
        trials = {
            r: np.mean([self.run(int(0.05 / each), r, seed) for seed in range(3)], axis=0)
            for r in RANGES
        }
        best = max(trials, key=lambda r: trials[r][0])
        return best, trials[best][1] / int(0.05 / each)
