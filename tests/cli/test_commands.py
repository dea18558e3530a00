import csv
import json
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import jaxgreedy as jg

NAMES = ["=1+1", "@b", "-c", "d;=e", "<i>f</i>", "007"]


@pytest.fixture
def network(tmp_path):
    random = np.random.default_rng(0)
    sites = pd.DataFrame(
        {"id": NAMES, "lon": [178, 179, 181, 182, 183, 184], "lat": random.random(6)}
    )
    sites.assign(cost=[1, 1, 1, 9, 9, 9]).to_csv(tmp_path / "sites.csv", index=False)
    readings = pd.DataFrame(random.normal(size=(40, 6)).cumsum(axis=1), columns=NAMES)
    readings.to_csv(tmp_path / "readings.csv", index_label="time")
    return ["place", tmp_path / "sites.csv", "--readings", tmp_path / "readings.csv"]


def test_a_grid_as_in_python(command):
    options = shlex.split("place --grid 30x20 --kernel rbf --length 0.2 --noise 0.1 -k 5")
    plan = jg.place(
        jg.GaussianProcess(jg.Grid(np.linspace(0, 1, 30), np.linspace(0, 1, 20)), jg.RBF(0.2), 0.1),
        5,
    )
    status, found, err = command(*options, "--json")
    plan = jg.certify(plan, quick=True)
    assert status == 0 and found.keys() == plan.to_dict().keys() and "kronecker" in err
    assert found["indices"] == plan.indices.tolist() and found["gains"] == pytest.approx(plan.gains)
    assert (
        f"at least {int(1000 * plan.value / plan.upper_bound) / 10:g}% of the best possible"
        in command(*options)[1]
    )


def test_a_field_with_its_holdout_map_and_geojson(command, tmp_path, samples):
    out, picture = tmp_path / "plan.geojson", tmp_path / "plan.png"
    ostia = samples / "ostia_monthly.nc"
    status, found, _ = command(
        "place", ostia, "-k", 20, "--holdout", 0.3, "--json", "--out", out, "--plot", picture
    )
    errors, features = found["holdout"]["error"], json.loads(out.read_text())["features"]
    assert status == 0 and found["solver"] == "local"
    assert errors["mi"][20] < min(0.38, errors["random"][20])
    for (lat, lon), feature in zip(found["sites"], features, strict=True):
        assert feature["geometry"]["coordinates"] == pytest.approx([(lon + 180) % 360 - 180, lat])
    assert imread(picture).std() > 0.1


def test_stations_with_constraints(command, network):
    _, found, _ = command(*network, "--budget", 2, "--existing", "007", "--json")
    assert set(found["sites"]) <= set(NAMES[:3]) and found["existing"] == [5]
    assert found["cost"] <= 2 + 1e-9


def test_stations_with_a_new_grid_across_the_date_line(command, network):
    _, found, _ = command(*network, "-k", 2, "--grid", "8x4", "--length", 100, "--json")
    assert found["existing"] == list(range(6)) and all(
        name.startswith("new") for name in found["sites"]
    )


def test_names_stay_text(command, network, tmp_path):
    command(*network, "-k", 6, "--out", tmp_path / "plan.csv")
    with (tmp_path / "plan.csv").open() as file:
        assert {row["id"] for row in csv.DictReader(file)} == {"'=1+1", "'@b", "'-c", *NAMES[3:]}
    assert '"d;=e"' in (tmp_path / "plan.csv").read_text()
    page = jg.place(pd.DataFrame(np.eye(6), columns=NAMES), 6)._repr_html_()
    assert "&lt;i&gt;f" in page and "<i>" not in page


def test_outputs_are_checked_first_and_never_replace_an_input(command, network, tmp_path):
    before = network[1].read_bytes()
    (tmp_path / "link.csv").symlink_to(network[1])
    for out, cause in [
        ("sites.csv", "inputs"),
        ("link.csv", "inputs"),
        ("no/plan.csv", "does not exist"),
        ("p.xlsx", "end in"),
    ]:
        status, text, err = command(*network, "-k", 2, "--out", tmp_path / out)
        assert (status, text) == (1, "") and cause in err and "model" not in err
    assert network[1].read_bytes() == before


def test_a_covariance_file_and_the_guarantee(command, file, tmp_path):
    path = file("1,0.6\n0.6,1\n")
    assert command("place", path, "-k", 1, "--json")[1]["value"] == pytest.approx(-np.log(0.64) / 2)
    assert (
        command("place", path, "--guarantee", "--json", "--plot", tmp_path / "g.svg")[1]["peak"]
        == 1
    )


def test_cut_prints_one_object_a_graph(command, file, tmp_path):
    paths = file("3 3\n1 2 1\n1 3 3\n2 3 2\n", "a.txt"), file("x y 2.5\ny z 1\n", "b.txt")
    _, found, _ = command(
        "cut", *paths, "--json", "--out", tmp_path / "c.csv", "--plot", tmp_path / "c.png"
    )
    assert [(cut["value"], cut["side"]) for cut in found] == [
        (5, [True, True, False]),
        (pytest.approx(3.5), [True, False, True]),
    ]
    assert pd.read_csv(tmp_path / "c.csv")["vertex"].tolist() == list("123xyz")


def test_asc_saves_resumes_and_matches_python(command, tmp_path):
    options = shlex.split("asc --vertices 12 --levels 10,40 --algorithms sg,ec")
    options += ["--out", tmp_path / "s.csv"]
    assert "chance" in command(*options, "--trials", 20)[1]
    _, found, _ = command(
        *options, "--trials", 40, "--resume", "--json", "--plot", tmp_path / "s.png"
    )
    study = jg.information(
        jg.gaussian_graph(12), levels=[10, 40], algorithms=["sg", "ec"], trials=40
    )
    for name, bits in study.bits.items():
        np.testing.assert_allclose(found["bits"][name], bits)
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "s.csv")["content"], study.to_frame()["content"]
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("place -k 3", "give a file"),
        ("place --grid 10x10", "give -k"),
        ("place --grid 10by10 -k 3", "--grid takes"),
        ("place --grid 10x10 -k 101", "k must be from 1 to 100"),
        ("place --grid 900000x900000 -k 3", "would fit"),
        ("place --grid 10x10 -k 3 --holdout 0.3", "needs readings"),
        ("place absent.nc -k 3", "absent.nc: there is no such file"),
        ("asc --noise reversal --levels 125", "from 0 to 1"),
        ("asc --vertices 4000000000", "16,384"),
        ("asc --levels 1;2", "separated by commas"),
    ],
)
def test_an_error_is_one_line(command, arguments, cause):
    status, out, err = command(*arguments.split())
    assert (status, out) == (1, "") and cause in err.splitlines()[-1] and err.count("error: ") == 1


def test_help_does_not_start_jax():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "jaxgreedy", "place", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    modules = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "--grid" in done.stdout and "typer" in modules and "jax" not in modules
