"""Set up `.venv` with nothing but Python, then run the demo or the checks in it.

python3 scripts/run.py demo    both main jobs on built-in input
python3 scripts/run.py test    ruff, mypy and pytest; further arguments go to pytest
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts" if os.name == "nt" else "bin") / "python"


def python(*arguments: str) -> None:
    if status := subprocess.call([PYTHON, "-m", *arguments], cwd=ROOT):
        sys.exit(status)


def install(requirement: str) -> None:
    """Once for each state of `pyproject.toml`."""
    wanted = hashlib.sha256(requirement.encode() + (ROOT / "pyproject.toml").read_bytes())
    if not (stamp := VENV / f"installed-{wanted.hexdigest()[:12]}").exists():
        print(f"Installing into {VENV} ...", file=sys.stderr)
        venv.create(VENV, with_pip=True)
        python("pip", "install", "--quiet", "--editable", requirement)
        stamp.touch()


def main(job: str = "", *rest: str) -> None:
    if job == "demo":
        install(".")
        python("jaxgreedy", "demo", *rest)
    elif job == "test":
        install(".[gis,test,lint]")
        python("ruff", "check")
        python("ruff", "format", "--check")
        python("mypy")
        python("pytest", "-q", "-n", "auto", "--maxprocesses", "4", *rest)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(*sys.argv[1:])
