import os
import re
import subprocess
import sys
import threading

import jax
import numpy as np
import pytest

import jaxgreedy as jg
from benchmarks.h100 import card
from benchmarks.problems import random_graph, torus
from jaxgreedy.asc.pairs.sources import NoisyPairs
from jaxgreedy.asc.stepwise import Design, _measure
from jaxgreedy.maxcut.algorithms import ALGORITHMS
from jaxgreedy.maxcut.annealing.annealer import Annealer
from jaxgreedy.maxcut.annealing.coloured import colour_graph
from jaxgreedy.maxcut.inputs import as_graph
from jaxgreedy.runtime import backend
from jaxgreedy.runtime.precision import with_x64

JOBS = """
import numpy as np, jaxgreedy as jg
axis = np.linspace(0, 1, 40)
graphs = np.array([jg.bipartite_graph(30, seed) for seed in range(4)])
model = jg.GaussianProcess(jg.Grid(axis, axis), jg.RBF(0.1), 0.1)
x, y = np.meshgrid(*[np.linspace(0, 1, 110)] * 2, indexing="ij")
bay = jg.Grid(x[:, 0], y[0], mask=np.hypot(x - 0.3, y - 0.4) > 0.2)
bay = jg.GaussianProcess(bay, jg.Matern32([0.1, 0.13]), 0.1)
points = np.random.default_rng(0).random((4200, 2))
matrix = np.exp(-np.linalg.norm(points[:, None] - points, axis=2) / 0.1) + 0.1 * np.eye(4200)
masters = [jg.gaussian_graph(14, seed) for seed in range(2)]
plans = (
    jg.place(model, 20),
    jg.place(jg.GaussianProcess(points, jg.Matern32(0.1), 0.1), 8, existing=[3, 4]),
    jg.place(bay, 8, existing=np.array([[0.9, 0.9]])),
    jg.place(matrix, 8),
)
found = {
    "picks": [plan.indices.tolist() for plan in plans],
    "cuts": [
        jg.cut(graphs, "ec", restarts=3, refine=True).side.tolist(),
        jg.cut(graphs, "sg3", restarts=1100).side.tolist(),
    ],
    "bits": jg.information(graphs[0], "reversal", [0.1], trials=50).to_dict()["bits"]
    | {
        "values": [plan.value for plan in plans],
        "gamma": jg.gamma_information(masters, "reversal", 0.1, trials=3).bits.tolist(),
        "gibbs": jg.gibbs_information(masters, "reversal", 0.1, [0.01], 3).bits.tolist(),
    },
}
"""


def agree(found, expected):
    assert (found["picks"], found["cuts"]) == (expected["picks"], expected["cuts"])
    for name, bits in expected["bits"].items():
        np.testing.assert_allclose(found["bits"][name], bits, atol=1e-7)


def here():
    scope = {}
    exec(JOBS, scope)
    return scope["found"]


def test_the_gpu_agrees_with_the_cpu(beside_gpu, monkeypatch):
    monkeypatch.setattr("jaxgreedy.placement.covariance.local.TILED", 8000)
    with jax.default_device(jax.devices("cpu")[0]):
        expected = here()
    agree(here(), expected)


def test_the_users_default_device_is_followed():
    script = """
import jax, jaxgreedy as jg
from jaxgreedy.runtime.parallel import in_parallel
def place(_):
    return jax.numpy.zeros(1).device.id
with jax.default_device(jax.devices()[1]):
    assert set(in_parallel(place, range(8), 0)) == {1}
    assert jg.cut([[0, 2], [2, 0]]).value == 2
with jax.default_device("cpu"):
    assert set(in_parallel(place, range(8), 0)) == {0, 1}
"""
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr


def test_the_loops_of_a_gpu_have_fixed_lengths(monkeypatch):
    """A `while` makes the device wait for the host at every step, and a `scan` does not."""
    monkeypatch.setattr(backend, "current", lambda: backend.GPU)
    for algorithm in ALGORITHMS.values():
        program = str(
            jax.make_jaxpr(lambda W, f=algorithm: f(W, jax.random.key(0)))(jg.gaussian_graph(9))
        )
        assert "scan[" in program and "while[" not in program and "cond[" not in program


def test_a_large_matrix_stays_in_float64_and_is_charged_once(monkeypatch, tmp_path):
    monkeypatch.setattr(backend, "current", lambda: backend.GPU)
    n, correlation = 4100, 1 - 1e-9  # In float32 this would be 1.
    matrix = np.eye(n)
    matrix[0, 1] = matrix[1, 0] = correlation
    np.save(tmp_path / "matrix.npy", matrix)
    model = jg.io.read_covariance(tmp_path / "matrix.npy")
    monkeypatch.setattr(backend, "free_memory", lambda: 20 * n * n)  # Of 26 n^2, it holds 8 n^2.
    assert jg.place(model, 1).value == pytest.approx(-np.log1p(-(correlation**2)) / 2, rel=1e-6)


def test_another_number_of_trials_compiles_nothing(monkeypatch, compilations):
    monkeypatch.setattr(backend, "current", lambda: backend.GPU)
    jg.information(jg.gaussian_graph(7), algorithms="sg", trials=3)
    compilations.clear()
    assert jg.information(jg.gaussian_graph(7), algorithms="sg", trials=700).pairs == 700
    assert not compilations


def test_a_study_leaves_the_order_of_no_float_sum_to_the_compiler(monkeypatch):
    monkeypatch.setattr(backend, "current", lambda: backend.GPU)
    design = Design((), tuple(ALGORITHMS.values()), True, True, True, True)

    @with_x64
    def program():
        batch = next(NoisyPairs(jg.gaussian_graph(9), "gaussian", [25], 0, True).batches(np.r_[0]))
        return str(jax.make_jaxpr(lambda: _measure.__wrapped__(design, batch))())

    sums = re.findall(r":([a-z]+)\d+\[[\d,]*\] = (?:reduce_sum|cumsum|dot_general)", program())
    assert sums and "f" not in sums


def test_beside_a_gpu_the_graphs_that_stay_on_the_cpu_share_all_its_cores(monkeypatch, beside_gpu):
    monkeypatch.setattr(backend, "cores", lambda: 5)
    together = threading.Barrier(5, timeout=60)

    def run(annealer, *_, **__):
        together.wait()
        return np.ones(len(annealer.graph.rows))

    monkeypatch.setattr(Annealer, "run", run)
    assert jg.cut([random_graph(2000, 20_000)] * 5, sweeps=1).device == "cpu"


@pytest.mark.parametrize(("entry", "cause"), [(0.5, "not symmetric"), (np.nan, "NaN at")])
def test_a_large_matrix_that_fails_on_the_device_is_explained(monkeypatch, entry, cause):
    monkeypatch.setattr(backend, "current", lambda: backend.GPU)
    matrix = np.eye(4100)
    matrix[7, 4000] = entry
    with pytest.raises(jg.InputError, match=cause):
        jg.place(matrix, 2)


def test_a_gpu_anneals_only_what_fills_its_launches(monkeypatch):
    monkeypatch.setattr(backend, "current", lambda: backend.GPU)
    jax.clear_caches()
    small, large = (abs(torus(side, 100)) for side in (4, 100))
    try:
        assert with_x64(colour_graph)(as_graph(small)).on_cpu
        assert not with_x64(colour_graph)(as_graph(large)).on_cpu
        cut = jg.cut(large, "d2greedy", sweeps=301, bound=True, start=np.ones(10_000), restarts=2)
        assert cut.value == 20_000 and cut.upper_bound == pytest.approx(20_000)
        signed = torus(100, 100)  # its ground state is near 0.70 a vertex over half the weight
        assert jg.cut(signed, sweeps=301, restarts=2).value - signed.sum() / 4 > 6750
    finally:
        jax.clear_caches()


def test_compiled_code_is_counted():
    text = """
%body (p: f32[4]) -> f32[4] {
  %p = f32[1024,1024] parameter(0)
  %copy.1 = f32[1024,1024]{1,0} copy(%p)
  ROOT %f = (f32[4], s32[]) fusion(%copy.1), kind=kLoop, calls=%fused
}

ENTRY %main (a: f32[4]) -> f32[4] {
  %a = f32[4] parameter(0)
  %w = f32[4] while(%a), condition=%c, body=%body, backend_config={"known_trip_count":{"n":"7"}}
  %v = f32[4] while(%w), condition=%c, body=%body
  ROOT %d = f32[4] dot(%v, %v)
}
"""
    counts = card.count(text)
    assert (counts.launches, counts.step, counts.step_waits) == (7 * 2 + 2 + 1, 2, 1)
    assert (counts.copies, counts.tf32) == (2, 1)
