import json
import os
from pathlib import Path

import jax
import pytest
from hypothesis import settings
from jaxtyping import install_import_hook

import tests.shapes  # noqa: F401

# The kernels' annotated shapes are checked whenever they are traced.
LAYERS = "covariance", "criteria", "search", "bounds"
install_import_hook([f"jaxgreedy.placement.{layer}" for layer in LAYERS], "tests.shapes.checked")

from jaxgreedy.cli import main  # noqa: E402

jax.config.update("jax_numpy_rank_promotion", "raise")
jax.config.update("jax_numpy_dtype_promotion", "strict")
jax.config.update("jax_enable_compilation_cache", False)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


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
