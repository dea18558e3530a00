import os
import signal
import socket
import subprocess
import sys
import time
from itertools import islice

import jax
import numpy as np
import pytest

import jaxgreedy as jg
from jaxgreedy.asc import information
from jaxgreedy.locks import exclusively

MASTER = jg.gaussian_graph(16)
SETTINGS = {"levels": [20, 80], "algorithms": ["rdgreedy", "ec"], "seed": 3, "per_pair": True}
STUDY = f"jg.information(jg.gaussian_graph(16), **{SETTINGS}, %s)"


def python(code, **environment):
    environment = os.environ | {"JAX_PLATFORMS": "cpu"} | environment
    script = f"import jax, jaxgreedy as jg\n{code}"
    return subprocess.Popen([sys.executable, "-c", script], env=environment, stderr=subprocess.PIPE)


def numbers(study):
    found = {k: v for k, v in study.to_dict().items() if k not in ("settings", "device", "verdict")}
    return jax.tree.leaves(found) + study.per_pair.bits["ec"][1, :, 8].tolist()


def same(study):
    """One trial more or less would move the numbers a thousand times further."""
    return pytest.approx(numbers(study), rel=1e-6, abs=1e-9)


@pytest.fixture(scope="module")
def unbroken():
    return same(jg.information(MASTER, **SETTINGS, trials=700))


def test_the_chunk_size_changes_nothing(unbroken):
    assert numbers(jg.information(MASTER, **SETTINGS, trials=700, chunk=13)) == unbroken


def test_the_device_count_changes_nothing(unbroken, tmp_path):
    code = (
        "assert jax.device_count() == 3\n"
        + STUDY % f"trials=700, chunk=50, out='{tmp_path}/s.json'"
    )
    process = python(code, JAX_NUM_CPU_DEVICES="3")
    assert process.wait(200) == 0, process.stderr.read()
    assert numbers(jg.load_study(tmp_path / "s.json")) == unbroken


def test_the_host_count_changes_nothing(unbroken, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    code = f"""
from jax.experimental.multihost_utils import sync_global_devices
jax.distributed.initialize('{address}', 2, HOST, coordinator_bind_address='{address}',
                           cluster_detection_method='deactivate', initialization_timeout=60)
for trials in (300, 700):
    {STUDY % f"trials=trials, chunk=8, out='{tmp_path}/s.json', resume=True"}
    sync_global_devices('saved')
try:
    {STUDY % f"out='{tmp_path}/busy.json'"}
    raise SystemExit('a second run was let in')
except jg.InputError:
    pass
"""
    processes = [python(code.replace("HOST", str(host))) for host in range(2)]
    try:
        with exclusively(tmp_path / "busy.json"):
            for process in processes:
                assert process.wait(200) == 0, process.stderr.read()
    finally:
        for process in processes:
            process.kill()
    assert numbers(jg.load_study(tmp_path / "s.json")) == unbroken


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_study_keeps_others_out_and_once_stopped_resumes_to_the_same_numbers(stop, tmp_path):
    path = tmp_path / "s.json"
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    process = python(listen + STUDY % f"trials=10**5, out='{path}'")
    while not path.exists() and process.poll() is None:
        time.sleep(0.02)
    (link := tmp_path / "link.json").symlink_to(path)
    try:
        for out, resume in [(path, False), (path, True), (link, True)]:
            with pytest.raises(jg.InputError, match="another run is writing"):
                jg.information(MASTER, **SETTINGS, trials=10, out=out, resume=resume)
    finally:
        process.send_signal(stop)
    assert process.wait(100) != 0
    trials = jg.load_study(path).trials + 333
    resumed = jg.information(MASTER, **SETTINGS, trials=trials, out=path, resume=True)
    assert numbers(resumed) == same(jg.information(MASTER, **SETTINGS, trials=trials))


def test_trials_can_be_added_and_other_settings_are_refused(unbroken, tmp_path):
    path = tmp_path / "s.json"
    jg.information(MASTER, **SETTINGS, trials=101, out=path)
    before = path.read_bytes()
    for master, change, cause in [
        (MASTER, {"seed": 4}, "seed 3, not 4"),
        (MASTER, {"levels": [20]}, "levels"),
        (MASTER + 1, {}, "another master graph"),
        (MASTER, {"trials": 50}, "already holds 101"),
        (MASTER, {"resume": False}, "exists"),
    ]:
        with pytest.raises(jg.InputError, match=cause):
            jg.information(master, **SETTINGS | {"trials": 700, "resume": True} | change, out=path)
        assert path.read_bytes() == before
    jg.information(MASTER, **SETTINGS, trials=700, out=path, resume=True)
    assert numbers(jg.load_study(path)) == unbroken
    assert [entry.name for entry in tmp_path.iterdir()] == ["s.json"]


def test_resuming_takes_from_the_file_every_setting_that_is_not_given(tmp_path, monkeypatch):
    unusual = {"noise": "reversal", "levels": [0.1], "algorithms": ["rdgreedy"], "seed": 3}
    unusual |= {"chance": False, "shuffle": True, "coins": "shared", "ties": "own"}
    unusual |= {"keep_missing": False, "per_pair": True, "trials": 40, "chunk": 8}
    master, path = jg.bipartite_graph(7, light=0), tmp_path / "s.json"
    whole = jg.information(master, **unusual, out=tmp_path / "whole.json")
    with monkeypatch.context() as patch:
        tallies = information.running_tallies
        patch.setattr(
            information, "running_tallies", lambda *a: (t for t in islice(tallies(*a), 2))
        )
        jg.information(master, **unusual, out=path)
    assert jg.load_study(path).trials == 16

    for name, other in {"seed": 0, "per_pair": False}.items():
        with pytest.raises(jg.InputError, match=f"{name} {unusual[name]}, not {other}"):
            jg.information(master, **{name: other}, out=path, resume=True, chunk=8)
    resumed = jg.information(master, out=path, resume=True, chunk=8)
    assert resumed.trials == 40 and resumed.settings == whole.settings
    np.testing.assert_allclose(resumed.per_pair.bits["rdgreedy"], whole.per_pair.bits["rdgreedy"])


@pytest.mark.parametrize("resume", [[], ["--resume"]])
def test_a_table_that_is_no_studys_is_left_whole(command, file, resume):
    path = file("a,b\n1,2\n")
    status, _, message = command("asc", "--vertices", 5, "--trials", 2, "--out", path, *resume)
    assert status == 1 and "exists" in message
    assert path.read_text() == "a,b\n1,2\n" and list(path.parent.iterdir()) == [path]


def test_a_changed_function_of_the_same_name_is_refused(tmp_path):
    def scaled(factor):
        return lambda key, graph, level: (
            graph + factor * level * jax.random.normal(key, graph.shape)
        )

    options = {"levels": [20], "algorithms": "ec", "out": tmp_path / "s.json", "resume": True}
    jg.information(MASTER, scaled(1), trials=10, **options)
    with pytest.raises(jg.InputError, match="other numbers"):
        jg.information(MASTER, scaled(2), trials=20, **options)
    with pytest.raises(jg.InputError, match="without its noise, the function <lambda>"):
        jg.information(MASTER, **options)


def test_a_study_of_your_own_algorithm_needs_it_again(tmp_path):
    path = tmp_path / "s.json"
    jg.information(jg.gaussian_graph(7), algorithms={"mine": "sg"}, trials=3, out=path)
    with pytest.raises(jg.InputError, match="without its algorithm mine"):
        jg.information(jg.gaussian_graph(7), out=path, resume=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": "jaxgreedy-study", "version": 3}', "newer"),
        ('{"format": "jaxg', "not a study"),
        ("[]", "not a study"),
    ],
)
def test_another_file_is_left_whole(file, text, cause):
    path = file(text, "s.json")
    with pytest.raises(jg.InputError, match=cause):
        jg.information(MASTER, **SETTINGS, out=path, resume=True)
    assert path.read_text() == text
