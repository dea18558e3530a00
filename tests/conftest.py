import json
import os
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import jax
import pytest
from hypothesis import settings
from jaxtyping import install_import_hook

if find_spec("beartype"):  # It checks the kernels' annotated shapes whenever they are traced.
    import tests.shapes  # noqa: F401

    LAYERS = "covariance", "criteria", "search", "bounds"
    install_import_hook([f"jaxgreedy.placement.{one}" for one in LAYERS], "tests.shapes.checked")

from benchmarks.h100.stand_in import call_and_delete_donated, standing_in
from jaxgreedy.cli import main
from jaxgreedy.runtime import backend

jax.config.update("jax_numpy_rank_promotion", "raise")
jax.config.update("jax_numpy_dtype_promotion", "strict")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    text = "let a second CPU device take the branches that a GPU takes"
    parser.addoption("--rehearse-gpu", action="store_true", help=text)


def pytest_configure(config):
    if config.getoption("--rehearse-gpu"):
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_num_cpu_devices", 2)


@pytest.fixture(scope="session", autouse=True)
def compilation_cache(tmp_path_factory):
    """Most of the suite's time is compiling, so its processes share what one run compiles."""
    own = tmp_path_factory.getbasetemp()
    folder = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    jax.config.update("jax_compilation_cache_dir", str(folder / "compiled"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


@pytest.fixture(scope="session", autouse=True)
def rehearsal(request):
    if not request.config.getoption("--rehearse-gpu"):
        yield
        return
    # A CPU would take seconds over each of a GPU's chunks, of which most tests fill a hundredth.
    with standing_in(call_and_delete_donated, replace(backend.GPU, most_pairs=64)):
        yield


@pytest.fixture
def beside_gpu():
    if backend.current().on_host:
        pytest.skip("this needs a GPU, or --rehearse-gpu")


@pytest.fixture(scope="session")
def samples():
    """The folder of the Iris sample data, which is all netCDF."""
    pytest.importorskip("netCDF4")
    return Path(pytest.importorskip("iris_sample_data").path)


@pytest.fixture
def data():
    if "JAXGREEDY_DATA" not in os.environ:
        pytest.skip("JAXGREEDY_DATA is not set")
    return Path(os.environ["JAXGREEDY_DATA"])


@pytest.fixture
def file(tmp_path):
    def write(text, name="file.csv"):
        path = tmp_path / name
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


@pytest.fixture
def command(capsys):
    """Run the command line in this process: its status, stdout (parsed if JSON) and stderr."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return stop.value.code, json.loads(out) if "--json" in arguments and out else out, err

    return run


@pytest.fixture
def compilations():
    """A list that grows by one whenever XLA compiles."""
    seen = []

    def listen(event, duration, **_):
        if event.endswith("backend_compile_duration"):
            seen.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield seen
    jax.monitoring.unregister_event_duration_listener(listen)
