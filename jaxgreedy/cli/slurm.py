"""Running as one task of a SLURM job."""

import math
import os
import re
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from ..errors import InputError

_DEFAULT_POOL = 0.75  # The share of a card's memory that JAX takes by default.


def join_job() -> None:
    """Connect this process to the other tasks of its job step, and give it its own GPUs."""
    import jax

    from ..runtime.hosts import from_all_hosts

    if "SLURM_STEP_NODELIST" not in os.environ:
        raise InputError("--slurm works inside a job step: start the command with srun")
    os.environ.update(memory_share(os.environ))
    # The preemption service would swallow SIGTERM, and the study would not be saved.
    jax.config.update("jax_enable_preemption_service", False)
    jax.distributed.initialize(
        cluster_detection_method="slurm", local_device_ids=own_gpus(os.environ)
    )
    # Gloo greets on stdout when the hosts first meet, and stdout is for the result.
    stdout = os.dup(1)
    os.dup2(2, 1)
    from_all_hosts(0)
    os.dup2(stdout, 1)
    os.close(stdout)


def own_gpus(environment: Mapping[str, str]) -> list[int] | None:
    """Choose this task's GPUs, by their numbers among those that it can see.

    JAX would take number SLURM_LOCALID, which a task with GPUs of its own does not have, and which
    leaves the rest idle under a node's only task.

    Returns:
        The numbers. An empty list leaves the task every GPU, and None leaves the user's choice.
    """
    if "JAX_LOCAL_DEVICE_IDS" in environment:
        return None
    if not (cards := _shared_cards(environment)):
        return []
    task = int(environment["SLURM_LOCALID"])
    return list(range(task % cards, cards, _tasks_on_node(environment)))


def memory_share(environment: Mapping[str, str]) -> dict[str, str]:
    """Return the setting by which tasks on one card divide JAX's pool, unless the user gave one."""
    if {"XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION"} & environment.keys():
        return {}
    tasks = int(environment.get("SLURM_NTASKS_PER_GPU", 0))
    if not tasks and (cards := _shared_cards(environment)):
        tasks = math.ceil(_tasks_on_node(environment) / cards)
    return {"XLA_CLIENT_MEM_FRACTION": f"{_DEFAULT_POOL / tasks:.4f}"} if tasks > 1 else {}


def _shared_cards(environment: Mapping[str, str]) -> int:
    """Count the GPUs that a node's tasks have in common. It is 0 if each task has its own."""
    if "SLURM_GPUS_PER_TASK" in environment or "gpu" in environment.get("SLURM_TRES_PER_TASK", ""):
        return 0
    visible = [card for card in environment.get("CUDA_VISIBLE_DEVICES", "").split(",") if card]
    return len(visible) or int(environment.get("SLURM_GPUS_ON_NODE", 0))


def _tasks_on_node(environment: Mapping[str, str]) -> int:
    """Count this node's tasks. SLURM writes 2, 2, 2 and 1 tasks on four nodes as `2(x3),1`."""
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", environment["SLURM_STEP_TASKS_PER_NODE"])
    by_node = [int(count) for count, nodes in runs for _ in range(int(nodes or 1))]
    return by_node[int(environment["SLURM_NODEID"])]


@contextmanager
def stopping_on_sigterm() -> Iterator[None]:
    """Make a scheduler's request to stop act as Ctrl-C does, so that the study is saved first."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before or signal.SIG_DFL)
