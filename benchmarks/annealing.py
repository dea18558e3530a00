"""Annealing beside its peers, and the semidefinite bound."""

from collections.abc import Iterator

import networkx as nx
import numpy as np
from scipy import sparse

import jaxgreedy as jg
from jaxgreedy.runtime.backend import cores

from .baselines.annealers import PEERS, RANGES, Peers
from .harness import DATA, Row, in_new_process, seconds, timed
from .problems import best_known, random_graph

GSET = "G1", "G11", "G22", "G14", "G55", "G81"
BOUNDED = "G1", "G14", "G22", "G55"


def rows() -> Iterator[Row]:
    peers = Peers(cores())
    graphs = {name: jg.io.read_graphs(DATA / "graphs" / name)[0].matrix for name in GSET if DATA}
    with peers.pool:
        for name, graph in (graphs | _other_families()).items():
            yield from _in_half_the_time(name, graph, peers, (0.1, 1) if name in GSET else (0.4,))
        yield _huge(peers)
    for name, graph in graphs.items():
        value, best = jg.cut(graph, seconds=4.9).value, best_known()[name]
        yield Row(f"{name} in 5 s", f"{value}: {value / best:.2%} of the best known")
    for name in BOUNDED if DATA else ():
        time, cut = timed(lambda name=name: jg.cut(graphs[name], "gw", bound=True), 1)
        measured = f"{cut.upper_bound:.0f} in {seconds(time)}; `gw` cuts {cut.value}"
        yield Row(f"bound on {name}", measured)


def _other_families() -> dict[str, sparse.csr_array]:
    random = np.random.default_rng(0)

    def weighted(graph: nx.Graph, draw) -> sparse.csr_array:
        upper = sparse.triu(nx.to_scipy_sparse_array(graph, dtype=float), format="csr")
        upper.data = draw(upper.nnz)
        return (upper + upper.T).tocsr()

    return {
        "hubs, 5000 vertices": weighted(nx.barabasi_albert_graph(5000, 4, 0), np.ones),
        "3-D torus of side 14, normal weights": weighted(
            nx.grid_graph([14] * 3, periodic=True), random.standard_normal
        ),
        "heavy-tailed weights, 3000 vertices": weighted(
            nx.gnm_random_graph(3000, 15_000, 0), lambda m: random.standard_t(1.5, m)
        ),
    }


def _in_half_the_time(name: str, graph, peers: Peers, limits: tuple[float, ...]) -> Iterator[Row]:
    """Compare our cut with the best peer's, giving ours under half of the peer's time."""
    theirs = {limit: [] for limit in limits}
    for peer in PEERS:
        peers.load(peer, graph)
        temperatures, each = peers.tuned()
        for limit in limits:
            runs = [
                peers.run(int(limit / each), temperatures, s)
                for s in range(3 if limit > 0.3 else 8)
            ]
            theirs[limit].append((*np.mean(runs, axis=0), peer))
    jg.cut(graph, seconds=0.3)
    for limit in limits:
        value, time, peer = max(theirs[limit])
        runs = [
            timed(lambda s=s, time=time: jg.cut(graph, seconds=0.42 * time, seed=s), 1, warm=False)
            for s in range(3 if limit > 0.3 else 8)
        ]
        took, ours = np.mean([(took, cut.value) for took, cut in runs], axis=0)
        measured = f"{ours:.1f} in {seconds(took)}; {peer} {value:.1f} in {seconds(time)}"
        yield Row(f"{name}, mean cut", measured)


def _huge(peers: Peers) -> Row:
    setup = "graph = random_graph(10**6, 5 * 10**6)"
    time, size = in_new_process("jg.cut(graph, sweeps=100)", 1, setup)
    graph, theirs = random_graph(10**6, 5 * 10**6), []
    ours = jg.cut(graph, sweeps=100).value
    for peer in PEERS:
        loading = timed(lambda peer=peer: peers.load(peer, graph), 1, warm=False)[0]
        running, (value, _) = timed(lambda: peers.run(100, RANGES[0], 0), 1, warm=False)
        theirs.append((peer, value, loading + running))
    measured = f"{ours} in {seconds(time)}, cold, and {size:.1f} GB; "
    measured += "; ".join(f"{peer} {value:.0f} in {seconds(took)}" for peer, value, took in theirs)
    return Row("10^6 vertices, 5 million edges, 100 sweeps, set-up included", measured)
