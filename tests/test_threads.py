"""Calls from several threads. They run in a new process, since the faults are hangs and crashes."""

import os
import subprocess
import sys
import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from jaxgreedy.runtime.threads import single_threaded_blas

SCRIPT = """
from concurrent.futures import ThreadPoolExecutor
import numpy as np, jaxgreedy as jg

random = np.random.default_rng(0)
sites, readings = random.random((80, 2)), random.normal(size=(40, 80))
scattered = jg.GaussianProcess(random.random((500, 2)), jg.Matern32(0.1), 0.1)
stack = np.array([np.cov(random.normal(size=(90, 200))) for _ in range(20)])
jg.io.write(jg.empirical(readings, sites=sites), "model.nc")

def saved(number):
    jg.io.write(jg.load_model("model.nc"), f"{number}.nc")
    return jg.load_model(f"{number}.nc").factor.sum()

for job, count in (
    (lambda _: jg.empirical(readings, sites=sites).blend.taper, 4),
    (lambda _: jg.place(scattered, 40, solver="local").value, 8),
    (lambda _: jg.place(stack, 3).value.sum(), 8),
    (saved, 40),
):
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_allclose(list(pool.map(job, range(count))), job(0), rtol=1e-6)
"""


def test_threads_get_the_answers_of_a_lone_call(tmp_path):
    pytest.importorskip("netCDF4")
    environment = os.environ | {"PYTHONPATH": os.getcwd()}
    script = [sys.executable, "-c", SCRIPT]
    done = subprocess.run(script, cwd=tmp_path, env=environment, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()


def test_overlapping_threads_give_blas_its_threads_back():
    def counts():
        return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}

    entered, left = threading.Event(), threading.Event()

    def second():
        with single_threaded_blas():
            entered.set()
            left.wait(30)

    with threadpool_limits(2, "blas"):
        thread = threading.Thread(target=second)
        with single_threaded_blas():
            thread.start()
            entered.wait(30)
            assert counts() == {1}
        left.set()
        thread.join()
        assert counts() == {2}
