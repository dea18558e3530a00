import threading
from concurrent.futures import CancelledError
from types import SimpleNamespace

import pytest

import jaxgreedy as jg
from jaxgreedy.runtime import backend, cgroups, memory
from jaxgreedy.runtime.parallel import checkpoint, in_parallel

MB = 10**6
UNIFIED = {
    "proc/cgroup": "0::/slurm/job_7/step_0/task_0\n",
    "proc/mountinfo": "30 24 0:26 / HERE/fs rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n",
    "fs/slurm/job_7/memory.max": 90 * MB,
    "fs/slurm/job_7/memory.current": 50 * MB,
    "fs/slurm/job_7/memory.stat": f"anon 1\ninactive_file {15 * MB}\nactive_file {5 * MB}\n",
    "fs/slurm/job_7/cpu.max": "50000 100000",
    "fs/slurm/job_7/step_0/memory.max": 80 * MB,
    "fs/slurm/job_7/step_0/task_0/memory.max": "max",
    "fs/slurm/job_7/step_0/task_0/cpu.max": "max 100000",
    "fs/slurm/job_8/memory.max": 1,
}
SEPARATE = {
    "proc/cgroup": "4:memory:/pod/job_7/step_0\n2:cpu,cpuacct:/pod/job_7\n0::/\n",
    "proc/mountinfo": "40 36 0:36 /pod HERE/memory rw - cgroup cgroup rw,memory\n"
    "41 36 0:37 / HERE/cpu rw - cgroup cgroup rw,cpu,cpuacct\n",
    "memory/job_7/memory.limit_in_bytes": 90 * MB,
    "memory/job_7/memory.usage_in_bytes": 50 * MB,
    "memory/job_7/memory.stat": f"inactive_file 7\ntotal_inactive_file {20 * MB}\n",
    "memory/job_7/step_0/memory.limit_in_bytes": 2**63 - 4096,
    "cpu/pod/cpu.cfs_quota_us": 100_000,
    "cpu/pod/cpu.cfs_period_us": 100_000,
    "cpu/pod/job_7/cpu.cfs_quota_us": -1,
    "cpu/pod/job_7/cpu.cfs_period_us": 100_000,
}


@pytest.mark.parametrize("files", [UNIFIED, SEPARATE])
def test_limits_on_a_group_above_hold(files, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(text).replace("HERE", str(tmp_path)))
    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path / "proc")
    assert (memory.on_host(), backend.cores()) == (60 * MB, 1)


def test_a_system_without_groups_has_no_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)
    assert not [*cgroups.free_memory(), *cgroups.cpu_quotas()]


@pytest.mark.parametrize("cap", ["0.04", "4e-2", "0.04G", ".04 gb", "40M", "40MiB", "40000K"])
def test_the_users_cap_may_have_a_unit(cap, monkeypatch):
    monkeypatch.setenv("JAXGREEDY_MEMORY_GB", cap)
    assert memory.on_host() == pytest.approx(40 * MB)


@pytest.mark.parametrize("cap", ["lots", "-1", "nan", "4,5", "4X"])
def test_a_cap_that_is_no_size_is_named(cap, monkeypatch):
    monkeypatch.setenv("JAXGREEDY_MEMORY_GB", cap)
    with pytest.raises(jg.InputError, match="JAXGREEDY_MEMORY_GB must be"):
        memory.on_host()


@pytest.mark.parametrize(
    ("limit", "cap", "expected"), [(9000, "", 8000), (9000, "2", 2000), (0, "40M", 40)]
)
def test_a_cards_memory_is_its_pool_within_the_users_cap(limit, cap, expected, monkeypatch):
    stats = {"bytes_limit": limit * MB, "bytes_in_use": 1000 * MB}
    monkeypatch.setattr(backend, "devices", lambda: [SimpleNamespace(memory_stats=lambda: stats)])
    monkeypatch.setenv("JAXGREEDY_MEMORY_GB", cap)
    assert backend.free_memory() == expected * MB


def test_a_caller_that_stops_does_not_wait_and_its_chunks_end(monkeypatch):
    monkeypatch.setattr(backend, "lanes", lambda: backend.devices()[:1])
    started, running, go, ended = [], threading.Event(), threading.Event(), threading.Event()

    def work(chunk):
        started.append(chunk)
        if chunk:
            running.set()
            with pytest.raises(CancelledError):
                checkpoint(go.wait(30))
            ended.set()

    results = in_parallel(work, range(100), 0)
    next(results)
    assert running.wait(30)
    results.close()
    go.set()
    assert ended.wait(30) and started == [0, 1]
