import json
import os
import subprocess
import sys

import jax
import numpy as np
import pytest

import jaxgreedy as jg
from jaxgreedy import runtime
from jaxgreedy.maxcut.algorithms import ALGORITHMS

JOBS = """
import numpy as np, jaxgreedy as jg
axis = np.linspace(0, 1, 40)
graphs = np.array([jg.bipartite_graph(30, seed) for seed in range(4)])
model = jg.GaussianProcess(jg.Grid(axis, axis), jg.RBF(0.1), 0.1)
found = {
    "picks": jg.place(model, 20).indices.tolist(),
    "cuts": jg.cut(graphs, "ec", restarts=3, refine=True).side.tolist(),
    "bits": jg.information(graphs[0], "reversal", [0.1], trials=50).to_dict()["bits"],
}
"""


def agree(found, expected):
    assert (found["picks"], found["cuts"]) == (expected["picks"], expected["cuts"])
    for name, bits in expected["bits"].items():
        np.testing.assert_allclose(found["bits"][name], bits, atol=1e-8)


def here():
    scope = {}
    exec(JOBS, scope)
    return scope["found"]


@pytest.mark.skipif(jax.default_backend() == "cpu", reason="there is no GPU")
def test_the_gpu_agrees_with_the_cpu():
    script = JOBS + "import json; print(json.dumps(found))"
    environment = os.environ | {"JAX_PLATFORMS": "cpu"}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, check=True
    )
    agree(here(), json.loads(done.stdout))


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="the test above covers it")
def test_the_gpus_way_of_batching_agrees_with_the_cpus(monkeypatch):
    expected = here()
    monkeypatch.setattr(runtime, "on_cpu", lambda: False)
    jax.clear_caches()
    try:
        agree(here(), expected)
    finally:
        jax.clear_caches()


def test_the_users_default_device_is_followed():
    script = """
import jax, jaxgreedy as jg
from jaxgreedy import runtime
def place(_):
    return jax.numpy.zeros(1).device.id
with jax.default_device(jax.devices()[1]):
    assert set(runtime.in_parallel(place, range(8), 0)) == {1}
    assert jg.cut([[0, 2], [2, 0]]).value == 2
with jax.default_device("cpu"):
    assert set(runtime.in_parallel(place, range(8), 0)) == {0, 1} and runtime.on_cpu()
"""
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr


def test_the_loops_of_a_gpu_have_fixed_lengths(monkeypatch):
    """A `while` makes the device wait for the host at every step, and a `scan` does not."""
    monkeypatch.setattr(runtime, "on_cpu", lambda: False)
    for algorithm in ALGORITHMS.values():
        program = str(
            jax.make_jaxpr(lambda W, f=algorithm: f(W, jax.random.key(0)))(jg.gaussian_graph(9))
        )
        assert "scan[" in program and "while[" not in program and "cond[" not in program
