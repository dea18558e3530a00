import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


# The tests share these jobs and a cache, so that only the first has to compile them.
PLACE = "place --grid 60 -k 5"
ASC = "asc --vertices 60 --levels 0 --algorithms ec --trials 2"


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_both_jobs_run_from_an_installed_copy(source, tmp_path, cache):
    pytest.importorskip("hatchling")

    def run(*arguments):
        environment = os.environ | cache | {"PYTHONPATH": str(tmp_path / "site")}
        done = subprocess.run(
            list(map(str, arguments)), cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    pip = sys.executable, "-m", "pip"
    offline = "--no-deps", "--no-build-isolation", "--no-index"
    if source == "wheel":
        run(*pip, "wheel", *offline, ROOT)
        package = next(tmp_path.glob("*.whl"))
    elif (ROOT / ".git").exists() and shutil.which("git"):
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    run(*pip, "install", *offline, "--no-compile", "--target", tmp_path / "site", package)

    assert run(sys.executable, "-c", "import jaxgreedy; print(jaxgreedy.__file__)").startswith(
        str(tmp_path)
    )
    program = tmp_path / "site/bin/jaxgreedy"
    plan = json.loads(run(program, *PLACE.split(), "--json"))
    study = json.loads(run(program, *ASC.split(), "--json"))
    assert plan["value"] == pytest.approx(5.473492608)
    assert study["content"]["ec"] == pytest.approx([59])


OFFLINE = """
import sys
absent = "beartype platformdirs cf_xarray netCDF4 cftime python_calamine openpyxl dimod geopandas"
sys.modules.update(dict.fromkeys([*absent.split(), "pyproj", "shapely", "rioxarray"]))

import numpy as np, xarray as xr, jaxgreedy as jg
from jaxgreedy.cli import main

readings = np.random.default_rng(0).normal(size=(9, 2, 3))
east, north = ("b", [1, 2, 3], {"units": "degrees_east"}), ("a", [5, 6], {"units": "degree_N"})
field = xr.DataArray(readings, {"a": north, "b": east}, ("time", "a", "b"))
assert jg.empirical(field, localise=False).sites.lon_lat == (1, 0)
open("sites.csv", "w").write("id,lon,lat\\nA,1,5\\nB,2,5\\nC,3,6\\n")
for line in sys.argv[1:]:
    try:
        main(line.split())
    except SystemExit as stop:
        print("status", stop.code)
"""


def test_both_jobs_run_with_the_packages_of_an_offline_gpu_host(tmp_path, cache):
    environment = os.environ | cache | {"PYTHONPATH": str(ROOT)}
    lines = [
        "place sites.csv --length 100 -k 1",
        f"{ASC} --out study.json",
        "place --grid 5 --save-model model.nc",
    ]
    script = [sys.executable, "-c", OFFLINE, *lines]
    done = subprocess.run(script, cwd=tmp_path, env=environment, capture_output=True, text=True)
    statuses = [line for line in done.stdout.splitlines() if line.startswith("status")]
    assert statuses == ["status 0", "status 0", "status 1"], done.stderr
    assert "needs the package netCDF4" in done.stderr
