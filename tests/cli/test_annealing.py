"""`cut` past greedy: annealing, the bound and QUBO."""

import csv
import itertools

import numpy as np
import pytest

Q = np.random.default_rng(3).integers(-9, 10, (9, 9))
CHOICES = np.array(list(itertools.product((0, 1), repeat=len(Q))))
VALUES = np.einsum("ci,ij,cj->c", CHOICES, Q, CHOICES)
RING = "".join(f"v{i} v{(i + 1) % 5}\n" for i in range(5))


def test_greedy_says_how_to_get_more_and_annealing_proves_its_cut(command, file):
    path = file(RING, "ring.txt")
    assert "--sweeps 1000" in command("cut", path)[1]
    (found,) = command("cut", path, "--sweeps", 50, "--bound", "--json")[1]
    assert (found["algorithm"], found["value"], found["upper_bound"]) == ("anneal", 4, 4)
    assert "at least 100% of the best" in command("cut", path, "--algorithm", "gw", "--bound")[1]


@pytest.mark.parametrize("as_list", [False, True])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_qubo_keeps_its_diagonal_and_its_names(command, file, tmp_path, as_list, sign):
    entries = "".join(f"x{i},x{j},{q}\n" for (i, j), q in np.ndenumerate(Q))
    matrix = "".join(",".join(map(str, row)) + "\n" for row in Q)
    path, out = file("source,target,weight\n" + entries if as_list else matrix), tmp_path / "x.csv"
    maximise = ["--maximise"] * (sign < 0)
    assert command("cut", path, "--qubo", "--bound", "--out", out, *maximise)[0] == 0
    rows = list(csv.DictReader(out.read_text().splitlines()))
    x, best = np.array([int(row["x"]) for row in rows]), (sign * VALUES).min()
    assert sign * x @ Q @ x == best == round(sign * float(rows[0]["value"]))
    assert sign * float(rows[0]["bound"]) <= best + 1e-9
    assert rows[2]["variable"] == ("x2" if as_list else "2")


def test_a_qubo_that_is_cut_is_pointed_to_its_option(command, file):
    assert "--qubo" in command("cut", file("1,2\n2,3\n"), "--format", "matrix")[2]


@pytest.mark.parametrize(
    "options", [("--maximise",), ("--qubo", "--shuffle"), ("--sweeps", 5, "--seconds", 1)]
)
def test_options_that_cannot_hold_are_refused(command, file, options):
    status, _, said = command("cut", file(RING, "ring.txt"), *options)
    assert status == 1 and options[0].strip("-") in said


def test_a_qbsolv_file_is_a_qubo(command, file):
    text = "c small\np qubo 0 3 3 2\n0 0 -3\n1 1 -2\n2 2 1\nc pairs\n0 1 4\n1 2 -5\n"
    (found,) = command("cut", file(text, "small.qubo"), "--qubo", "--json")[1]
    assert (found["variables"], found["x"], round(found["value"])) == ([0, 1, 2], [0, 1, 1], -6)
