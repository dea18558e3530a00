import json
import os
import signal
import socket
import subprocess
import sys
import time

import pytest

import jaxgreedy as jg
from jaxgreedy.cli.slurm import memory_share, own_gpus

STUDY = "asc --vertices 12 --algorithms ec --json --resume --out"


@pytest.mark.parametrize(
    ("visible", "tasks", "task", "more", "expected"),
    [
        ("0,1,2,3", "4(x2)", 2, {}, [2]),
        ("0,1,2,3", "1(x2)", 0, {}, [0, 1, 2, 3]),
        ("0,1,2,3", "4,2", 1, {}, [1, 3]),
        ("3", "4(x2)", 3, {}, [0]),
        ("3", "4(x2)", 3, {"SLURM_GPUS_PER_TASK": "1"}, []),
        ("2,3", "2(x2)", 1, {"SLURM_TRES_PER_TASK": "cpu=4,gres/gpu=2"}, []),
        ("", "2(x2)", 1, {}, []),
        ("0,1", "2(x2)", 1, {"JAX_LOCAL_DEVICE_IDS": "0"}, None),
    ],
)
def test_a_task_takes_its_share_of_the_gpus(visible, tasks, task, more, expected):
    environment = {"CUDA_VISIBLE_DEVICES": visible, "SLURM_STEP_TASKS_PER_NODE": tasks}
    environment |= {"SLURM_NODEID": "1", "SLURM_LOCALID": str(task)}
    assert own_gpus(environment | more) == expected


@pytest.mark.parametrize(
    ("visible", "tasks", "more", "fraction"),
    [
        ("0", "4", {}, 0.1875),
        ("0,1", "3", {}, 0.375),
        ("0,1", "2", {}, None),
        ("0", "4", {"SLURM_GPUS_PER_TASK": "1"}, None),
        ("0", "6", {"SLURM_NTASKS_PER_GPU": "3"}, 0.25),
        ("0", "4", {"XLA_PYTHON_CLIENT_MEM_FRACTION": ".1"}, None),
    ],
)
def test_tasks_on_one_card_divide_its_memory(visible, tasks, more, fraction):
    environment = {"CUDA_VISIBLE_DEVICES": visible, "SLURM_STEP_TASKS_PER_NODE": tasks}
    found = memory_share(environment | {"SLURM_NODEID": "0"} | more)
    assert [*map(float, found.values())] == pytest.approx([fraction] if fraction else [])


def job(path, trials):
    """Two tasks on loopback."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    shared = os.environ | {
        "JAX_PLATFORMS": "cpu",
        "JAX_COORDINATOR_ADDRESS": address,
        "JAX_COORDINATOR_BIND_ADDRESS": address,
        "SLURM_STEP_NODELIST": "127.0.0.1",
        "SLURM_JOB_ID": "1",
        "SLURM_NTASKS": "2",
        "SLURM_GPUS_PER_TASK": "1",
        "XDG_CACHE_HOME": str(path.parent),
    }
    line = [
        sys.executable,
        "-m",
        "jaxgreedy",
        *STUDY.split(),
        path,
        "--slurm",
        f"--trials={trials}",
    ]
    return [
        subprocess.Popen(
            line, env=shared | {"SLURM_PROCID": i, "SLURM_LOCALID": i}, stdout=subprocess.PIPE
        )
        for i in "01"
    ]


def test_a_job_saves_on_sigterm_and_resumes_to_the_numbers_of_one_process(tmp_path):
    tasks = job(path := tmp_path / "s.json", 10**9)
    try:
        while not path.exists() and all(task.poll() is None for task in tasks):
            time.sleep(0.02)
        first = jg.load_study(path).trials
        time.sleep(0.7)  # the next save is not due yet
        for task in tasks:
            task.send_signal(signal.SIGTERM)
        assert all(task.wait(60) for task in tasks)
        trials = jg.load_study(path).trials
        assert trials >= first
        tasks = job(path, trials + 700)
        printed = [task.communicate(timeout=200)[0] for task in tasks]
    finally:
        for task in tasks:
            task.kill()
    alone = jg.information(jg.gaussian_graph(12), algorithms="ec", trials=trials + 700)
    assert json.loads(printed[0])["bits"]["ec"][0] == pytest.approx(alone.bits["ec"][0])
    assert not printed[1]


def test_sigterm_saves_what_was_done_since_the_last_save(command, monkeypatch, tmp_path):
    from jaxgreedy.asc import information

    def stopped(*arguments):
        for done, tally in enumerate(tallies(*arguments)):
            if done == 3:
                signal.raise_signal(signal.SIGTERM)
            yield tally

    tallies = information.running_tallies
    monkeypatch.setattr(information, "running_tallies", stopped)
    monkeypatch.setattr(information, "chunk_size", lambda *_: 256)
    monkeypatch.setattr("jaxgreedy.asc.saved.long_runs._SAVE_EVERY", 1e9)
    status, _, message = command(*STUDY.split(), tmp_path / "s.json", "--trials", 10**6)
    assert status and "--resume" in message and jg.load_study(tmp_path / "s.json").trials == 3 * 256
