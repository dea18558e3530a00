"""Set up `.venv` with nothing but Python, then run the demo or the checks in it.

python3 scripts/run.py demo           both main jobs on built-in input
python3 scripts/run.py test           ruff, mypy and pytest; further arguments go to pytest
python3 scripts/run.py rehearse       the solvers' tests, with a second CPU device acting as a GPU
python3 scripts/run.py gpu-compile    every kernel, compiled for an H100; it needs Linux and no card
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTEST = "-m", "pytest", "-q", "-n", "auto", "--maxprocesses", "4"
REHEARSED = "tests/test_devices.py", "tests/placement", "tests/maxcut", "tests/asc"


def python(home: Path, *arguments: str) -> None:
    program = home / ("Scripts" if os.name == "nt" else "bin") / "python"
    if status := subprocess.call([program, *arguments], cwd=ROOT):
        sys.exit(status)


def install(home: Path, requirement: str, then: str = "") -> None:
    """Once for each state of `pyproject.toml`. `then` is Python to run afterwards."""
    wanted = hashlib.sha256(requirement.encode() + (ROOT / "pyproject.toml").read_bytes())
    if not (stamp := home / f"installed-{wanted.hexdigest()[:12]}").exists():
        print(f"Installing into {home} ...", file=sys.stderr)
        if Path(sys.prefix).resolve() != home.resolve():  # a running Python cannot be replaced
            venv.create(home, with_pip=True)
        python(home, "-m", "pip", "install", "--quiet", "--editable", requirement)
        python(home, "-c", then)
        stamp.touch()


# XLA's compiler for CUDA, without the libraries that only a run needs.
COMPILER = """
import importlib.metadata, subprocess, sys
plugin = "jax-cuda13-plugin==" + importlib.metadata.version("jaxlib")
subprocess.check_call([sys.executable, "-m", "pip", "install", "-q", plugin, "nvidia-cuda-nvcc"])
"""


def main(job: str = "", *rest: str) -> None:
    if job == "demo":
        install(VENV, ".")
        python(VENV, "-m", "jaxgreedy", "demo", *rest)
    elif job == "test":
        install(VENV, ".[gis,test,lint]")
        python(VENV, "-m", "ruff", "check")
        python(VENV, "-m", "ruff", "format", "--check")
        python(VENV, "-m", "mypy")
        python(VENV, *PYTEST, *rest)
    elif job == "rehearse":
        install(VENV, ".[gis,test,lint]")
        python(VENV, *PYTEST, "--rehearse-gpu", *(rest or REHEARSED))
    elif job == "gpu-compile":
        # Apart, since JAX complains of a plugin with no card. Python's version decides JAX's.
        home = VENV / "gpu-{}.{}".format(*sys.version_info)
        install(home, ".", COMPILER)
        python(home, "-m", "benchmarks.h100", *rest)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(*sys.argv[1:])
