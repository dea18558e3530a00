"""Numbers and names as people type them, and text on its way to a terminal."""

import pytest

SITES = "id,x,y,a,b\nP,0,0,1,5\nQ,1,0,2,3\nR,0,1,4,4\nS,1,1,3,1\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--costs 1,000 --budget 3000", "could be 1 or 1000"),
        ("-k 1 --noise 1,250", "could be 1.25 or 1250"),
        ("-k 1 --variable a,b", "'a,b' names 2 columns"),
        ("-k 1 --x-column x,a --y-column y", "'x,a' names 2 columns"),
        ("--budget 3 --cost-column a,b", "'a,b' names 2 columns"),
        ("-k 1 --length 1,050", "commas separate numbers"),
    ],
)
def test_what_could_mean_two_things_is_refused(options, cause, command, file):
    status, _, message = command("place", file(SITES), "--length", 1, *options.split())
    assert status == 1 and cause in message


@pytest.mark.parametrize(
    ("costs", "each"), [("1,000 --decimal .", 1000), ("1,000.0", 1000), ("1,5", 1.5), ("1.000", 1)]
)
def test_a_cost_that_means_one_thing_is_taken(costs, each, command, file):
    line = f"--length 1 --json --budget {1.2 * each} --costs {costs}"
    assert command("place", file(SITES), *line.split())[1]["cost"] == pytest.approx(each)


def test_escape_codes_reach_no_terminal(command, file):
    readings = file("time,A,B,C\x1b[2J,D\x9b\n1,1,2,3,1\n2,2,1,,3\n3,4,4,,2\n4,0,3,,5\n")
    for options in ("-k 3", "-k 1 --existing C\x1b[2J"):
        _, out, err = command("place", "--readings", readings, *options.split())
        assert "C\\x1b[2J" in err and not {"\x1b", "\x9b"} & set(out + err)
