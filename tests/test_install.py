import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_both_jobs_run_from_an_installed_copy(source, tmp_path):
    def run(*arguments):
        environment = os.environ | {
            "PYTHONPATH": str(tmp_path / "site"),
            "XDG_CACHE_HOME": str(tmp_path),
        }
        done = subprocess.run(
            list(map(str, arguments)), cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    pip, offline = (
        (sys.executable, "-m", "pip"),
        ("--no-deps", "--no-build-isolation", "--no-index"),
    )
    if source == "wheel":
        run(*pip, "wheel", *offline, ROOT)
        package = next(tmp_path.glob("*.whl"))
    elif (ROOT / ".git").exists() and shutil.which("git"):
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    run(*pip, "install", *offline, "--target", tmp_path / "site", package)

    assert run(sys.executable, "-c", "import jaxgreedy; print(jaxgreedy.__file__)").startswith(
        str(tmp_path)
    )
    program = tmp_path / "site/bin/jaxgreedy"
    plan = json.loads(run(program, "place", "--grid", 60, "-k", 5, "--json"))
    study = json.loads(
        run(
            program,
            "asc",
            "--vertices",
            60,
            "--levels",
            0,
            "--algorithms",
            "ec",
            "--trials",
            2,
            "--json",
        )
    )
    assert plan["value"] == pytest.approx(5.473492608)
    assert study["content"]["ec"] == pytest.approx([59])
