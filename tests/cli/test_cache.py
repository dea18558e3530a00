"""The compilation cache. JAX opens it once in a process, so its repair is tested in a new one."""

import json
import os
import subprocess
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import jax
import pytest

from jaxgreedy.cli import cache

pytestmark = pytest.mark.skipif(os.name != "posix", reason="permissions are those of POSIX")

SCRIPT = """
import contextlib, io, json, pathlib
import jax
from jaxgreedy.cli import main

folder = pathlib.Path("jaxgreedy/compiled")

def run():
    jax.clear_caches()
    said = io.StringIO()
    with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
        with contextlib.suppress(SystemExit):
            main(["cut", "graph.txt"])
    sizes = {entry.name: entry.stat().st_size for entry in folder.glob("*-cache")}
    return {"said": said.getvalue(), "sizes": sizes}

clean = run()
largest = folder / max(clean["sizes"], key=clean["sizes"].get)
largest.write_bytes(largest.read_bytes()[:100])
truncated = run()

# A kill between JAX's two writes leaves an entry without its time of last use.
largest.unlink()
(folder / "jit_other-0-cache").write_bytes(b"x")
print(json.dumps([largest.name, clean, truncated, run(), run()]))
"""


def test_a_damaged_cache_is_repaired_in_silence(tmp_path, file):
    file("1 2 3\n2 3 4\n3 4 5\n", "graph.txt")
    root = Path(cache.__file__).parents[2]
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "PYTHONPATH": str(root)}
    script = [sys.executable, "-W", "ignore", "-c", SCRIPT]  # The repair must work even so.
    done = subprocess.run(script, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    largest, clean, truncated, orphaned, last = json.loads(done.stdout)
    assert clean["said"] == truncated["said"] == orphaned["said"] == last["said"]
    assert truncated["sizes"][largest] > 100 and last["sizes"][largest] > 100
    assert clean["sizes"].keys() <= last["sizes"].keys()


@pytest.fixture
def settings(tmp_path, monkeypatch):
    """JAX's settings as a new process has them, in a dict that `cache.start` changes instead."""
    values = {"jax_enable_compilation_cache": True, "jax_compilation_cache_dir": None}
    config = SimpleNamespace(values=values, update=values.__setitem__)
    monkeypatch.setattr(cache, "jax", SimpleNamespace(config=config, __file__=jax.__file__))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR", raising=False)
    with warnings.catch_warnings():
        yield values


def test_the_cache_is_private_and_bounded(settings, tmp_path):
    cache.start()
    folder = Path(settings["jax_compilation_cache_dir"])
    assert folder.parent == tmp_path / "jaxgreedy"
    assert {one.stat().st_mode & 0o777 for one in (folder, folder.parent)} == {0o700}
    assert settings["jax_compilation_cache_max_size"] == 256 * 2**20


@pytest.mark.parametrize("shared", ["jaxgreedy", "jaxgreedy/compiled"])
def test_a_folder_that_others_can_write_is_not_used(shared, settings, tmp_path):
    (tmp_path / shared).mkdir(parents=True)
    (tmp_path / shared).chmod(0o777)
    cache.start()
    assert settings["jax_compilation_cache_dir"] is None


def test_a_moved_cache_keeps_apart_from_the_users_files(settings, tmp_path, monkeypatch):
    settings["jax_compilation_cache_dir"] = str(tmp_path / "moved")
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path / "moved"))
    for _ in range(2):
        cache.start()
        assert settings["jax_compilation_cache_dir"] == str(tmp_path / "moved/jaxgreedy/compiled")


def test_other_warnings_are_shown_and_leave_the_cache_alone(settings):
    shown = []
    warnings.simplefilter("always")
    warnings.showwarning = lambda message, *_: shown.append(str(message))
    cache.start()
    entry = Path(settings["jax_compilation_cache_dir"]) / "entry"
    entry.touch()
    try:
        raise KeyError
    except KeyError:
        warnings.warn("ours", stacklevel=1)
        warnings.warn_explicit("JAX's, inside our handler", UserWarning, jax.__file__, 1)
    warnings.warn_explicit("JAX's", UserWarning, jax.__file__, 1)
    assert len(shown) == 3 and entry.exists()
