"""Files in `saved/` were written by the release of their version, and may never be rewritten."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxgreedy as jg

SAVED = Path(__file__).parent / "saved"


def assert_holds(found, expected):
    for key in expected.keys() - {"format", "version", "sums", "groups", "per_pair", "device"}:
        if key == "settings":
            assert found[key].items() >= expected[key].items()
        elif key == "verdict":
            assert found[key] == expected[key]
        elif isinstance(expected[key], dict):
            loose = {"rtol": 0.2} if key == "excess_stderr" else {"rtol": 1e-5, "atol": 1e-7}
            for name, values in expected[key].items():
                np.testing.assert_allclose(found[key][name], values, **loose, err_msg=key)
        else:
            assert found[key] == pytest.approx(expected[key])


@pytest.mark.parametrize("name", ["v1.json", "v1_defaults.json", "v2.json"])
def test_a_file_opens_whole(name):
    study = jg.load_study(SAVED / name)
    assert_holds(study.to_dict(), json.loads((SAVED / name).read_text()))
    assert "excess" in str(study) and jg.plot.excess(study).lines


def test_version_1_goes_on_under_the_command_that_began_it(command, tmp_path):
    """Its defaults were sigma=125, noise on missing edges and shared coins."""
    path = shutil.copy(SAVED / "v1_defaults.json", tmp_path)
    for trials in (25, 40):
        status, found, _ = command(
            "asc", SAVED / "ring.txt", "--trials", trials, "--out", path, "--resume", "--json"
        )
    assert status == 0
    assert_holds(found, json.loads((SAVED / "v1_defaults_at_40.json").read_text()))
    assert found["test_quality"]["ec"] == found["disjoint"]["ec"] == [None]
    with pytest.raises(jg.InputError, match="paired test"):
        jg.load_study(path).compare("ec", "sg")
    status, _, message = command(
        "asc", SAVED / "ring.txt", "--out", path, "--resume", "--coins", "own"
    )
    assert status == 1 and "coins shared, not own" in message


def test_version_2_goes_on(command, tmp_path):
    path = shutil.copy(SAVED / "v2.json", tmp_path)
    line = "asc --vertices 5 --masters 2 --algorithms rdgreedy,ec --trials 30 --json --per-pair"
    # The file gives the vertices, the masters and the algorithms.
    bare = "asc --trials 30 --json --resume --per-pair"
    resumed = command(*bare.split(), tmp_path / "a.csv", "--out", path)[1]
    assert_holds(resumed, command(*line.split(), tmp_path / "b.csv")[1])
    tables = (pd.read_csv(tmp_path / name) for name in ("a.csv", "b.csv"))
    pd.testing.assert_frame_equal(*tables, rtol=1e-6)
    assert command("asc", "--json", "--resume", "--out", path)[1]["pairs"] == 60
    status, _, message = command("asc", "--resume", "--out", path, "--masters", 3)
    assert status == 1 and "masters 2, not 3" in message


def test_a_file_that_names_no_planned_trials_goes_on_to_the_default(command, tmp_path):
    path = shutil.copy(SAVED / "v2.json", tmp_path)
    assert command("asc", "--json", "--resume", "--out", path)[1]["trials"] == 1000


def test_what_version_1_never_summed_is_shown_as_unknown():
    study = jg.load_study(SAVED / "v1.json")
    assert study.shown()["disjoint"] == study.shown()["test_quality"] == ["?"]
    # Without groups, the errors are those of two independent means.
    assert (study.excess_bits_stderr["ec"] >= study.stderr["ec"]).all()
    assert study.excess_stderr["ec"] > study.excess_bits_stderr["ec"][0, study.excess_step["ec"]]
