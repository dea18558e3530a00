"""The options that say how to read a file, and what the commands say that they read."""

import numpy as np
import pytest

VALUES = np.random.default_rng(0).normal(12, 3, (9, 3)).round(1)


@pytest.fixture
def stations(file):
    """A file a station, each with its position."""
    header = "STATION,DATE,LATITUDE,LONGITUDE,TEMP,WIND\n"
    texts = (
        "".join(f"S{s},2020-01-0{t + 1},{40 + s},{s},{v},3\n" for t, v in enumerate(VALUES[:, s]))
        for s in range(3)
    )
    return [file(header + text, f"{s}.csv") for s, text in enumerate(texts)]


def test_files_as_a_shell_lists_them_make_one_record(command, stations, file):
    sites = file("id,x,y\nS0,0,0\nS1,1,0\nS2,0,2\n", "sites.csv")
    for before in (), ("--readings",), (sites, "--readings"):
        status, _, said = command("place", *before, *stations, "--variable", "TEMP", "-k", 1)
        assert status == 0 and "0.csv and 2 more: 3 sites by 9 times; id 'STATION'" in said
        assert f"values 'TEMP' from {VALUES.min():g} to {VALUES.max():g}, 0.0% gaps" in said


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "with --variable: one of 'TEMP', 'WIND'"),
        (("--mask", "sea"), "--mask does not apply"),
        (("--sheet", "Data"), "--sheet does not apply"),
        (("--encoding", "klingon"), "unknown --encoding"),
        (("--format", "pdf"), "unknown --format"),
        (("--select", "WIND=4"), "--select leaves no row"),
    ],
)
def test_a_refusal_names_the_flag(command, stations, options, cause):
    status, _, said = command("place", *stations, "-k", 1, *options)
    assert status == 1 and cause in said


def test_gap_marks_add_up(command, file):
    path = file("t,a,b\n1,T,2\n2,3,bad\n3,4,1\n4,2,5\n5,1,1\n")
    status, _, said = command("place", "--readings", path, "--gap", "T", "--gap", "bad", "-k", 1)
    assert status == 0 and "20.0% gaps" in said


def test_cut_takes_an_encoding_and_a_column_of_weights(command, file):
    path = file("from,to,age,flow\nä,b,1,4\nb,c,1,5\n".encode("utf-16"))
    assert "--encoding" in command("cut", path)[2]
    assert "--weight-column" in command("cut", path, "--encoding", "utf-16")[2]
    _, _, said = command("cut", path, "--encoding", "utf-16", "--weight-column", "flow")
    assert "3 vertices, 2 edges; weights from 4 to 5, in 'flow'" in said
