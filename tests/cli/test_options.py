"""Groups of options, and the options that are refused because others leave them without effect."""

from dataclasses import dataclass
from typing import Annotated

import pytest
import typer
from typer.testing import CliRunner

from jaxgreedy.cli.groups import expand_groups

SITES = "id,x,y,a\nP,0,0,1\nQ,1,0,2\nR,0,1,4\n"
READINGS = "time,P,Q,R\n1,1,2,3\n2,2,1,5\n3,4,4,2\n4,0,3,1\n"


@dataclass(frozen=True)
class Inner:
    count: Annotated[int, typer.Option("-k")] = 1


@dataclass(frozen=True)
class Outer:
    inner: Inner
    loud: bool = False


def test_nested_groups_are_built_from_flat_options():
    received, app = [], typer.Typer()

    def command(name: str, options: Outer):
        received.append((name, options))

    app.command()(expand_groups(command))
    for line in ("a", "b -k 3 --loud"):
        CliRunner().invoke(app, line)
    assert received == [("a", Outer(Inner(1), False)), ("b", Outer(Inner(3), True))]


def test_two_options_cannot_share_a_name():
    def command(inner: Inner, count: int): ...

    with pytest.raises(ValueError, match="count"):
        expand_groups(command)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("place --grid 5 --guarantee --refine", "plain greedy MI"),
        ("place --grid 5 --guarantee --spacing 0", "plain greedy MI"),
        ("place --grid 5 --guarantee --solver dense", "plain greedy MI"),
        ("place --grid 5 -k 1 --compare --certify", "makes every plan"),
        ("place --grid 5 --save-model m.nc --out p.csv", "give -k"),
        ("place --grid 5 -k 1 --costs 2", "goes with a --budget"),
        ("place --grid 5 --budget 2", "needs a cost"),
        ("place --grid 5 -k 1 --candidate-column a", "--candidate-column does not apply"),
        ("place --grid 5 -k 1 --existing a", "takes site indices"),
        ("place --model m.nc -k 1 --no-localise", "whole model"),
        ("place matrix.csv -k 1 --noise 1", "whole model"),
        ("place matrix.csv -k 1 --gap T", "--gap does not apply"),
        ("place sites.csv -k 1", "needs --readings"),
        ("place sites.csv -k 1 --length 1 --covariate a", "there are none"),
        ("place sites.csv -k 1 --format csv --format csv", "is given once"),
        ("place sites.csv readings.csv -k 1 --variance 2", "goes with --length"),
        ("place sites.csv readings.csv -k 1 --kernel rbf --noise 1", "learns the noise"),
        ("place sites.csv readings.csv -k 1 --covariate b", "no column 'b'"),
        ("place --grid 5 -k 1 --candidates sites.csv --out sites.csv", "one of the inputs"),
        ("retire --grid 5 -k 1 --keep sites.csv --out sites.csv", "one of the inputs"),
        ("retire --grid 5", "give either"),
        ("retire --grid 5 --close half", "--close takes"),
        ("retire --grid 5 --savings 2", "needs each station's cost"),
    ],
)
def test_an_option_is_never_ignored(line, cause, command, file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file(SITES, "sites.csv")
    file(READINGS, "readings.csv")
    file("1,0.6\n0.6,1\n", "matrix.csv")
    status, out, err = command(*line.split())
    assert (status, out) == (1, "") and cause in err
