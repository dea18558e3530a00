"""The cuts of some files: one line a graph on the screen, and one row a vertex in a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..maxcut.inputs import UserGraph
from ..maxcut.quadratic import Solution
from ..maxcut.result import Cut
from ..results import Result, Table, format_table, plain


@dataclass(frozen=True, repr=False)
class CutReport(Result):
    """A cut of each graph, under its file's name. Its JSON is a list, one object a graph."""

    names: list[str]
    graphs: list[UserGraph]
    cuts: Cut

    def to_dict(self) -> Any:
        return [
            {
                "graph": name,
                "value": plain(cut.value),
                "upper_bound": plain(cut.upper_bound),
                "fraction": plain(cut.fraction),
                "algorithm": cut.algorithm,
                "device": cut.device,
                "side": plain(cut.table()["side"]),
                "vertices": list(graph.nodes or range(graph.size)),
            }
            for name, graph, cut in zip(self.names, self.graphs, self.cuts, strict=True)
        ]

    def table(self) -> Table:
        totals = ["value"] if self.cuts.upper_bound is None else ["value", "upper_bound"]
        return _long_table(self.to_dict(), "graph", {"vertex": "vertices", "side": "side"}, totals)

    def report(self, rows: int | None = None) -> str:
        table = {
            "graph": self.names,
            "vertices": [graph.size for graph in self.graphs],
            "in S": [int(np.sum(cut.table()["side"])) for cut in self.cuts],
            "value": _in_full(self.cuts.value.tolist()),
        }
        if self.cuts.upper_bound is not None:
            table["at most"] = _in_full(self.cuts.upper_bound.tolist())
        return "\n".join([format_table(table, rows), "", *self.summary()])

    def summary(self) -> list[str]:
        ran = f"Algorithm: {self.cuts.algorithm} on {self.cuts.device}."
        return [ran, *self.cuts.remarks("--sweeps 1000")]


@dataclass(frozen=True, repr=False)
class QuboReport(Result):
    """A solution of each QUBO, under its file's name. Its JSON is a list, one object a QUBO."""

    names: list[str]
    matrices: list[UserGraph]
    solutions: list[Solution]

    def to_dict(self) -> Any:
        return [
            {
                "problem": name,
                "value": best.value,
                "bound": plain(best.bound),
                "x": plain(best.x),
                "variables": list(matrix.nodes or range(matrix.size)),
            }
            for name, matrix, best in zip(self.names, self.matrices, self.solutions, strict=True)
        ]

    def table(self) -> Table:
        totals = ["value"] if self.solutions[0].bound is None else ["value", "bound"]
        return _long_table(self.to_dict(), "problem", {"variable": "variables", "x": "x"}, totals)

    def report(self, rows: int | None = None) -> str:
        table = {
            "problem": self.names,
            "variables": [matrix.size for matrix in self.matrices],
            "ones": [int(best.x.sum()) for best in self.solutions],
            "value": _in_full([best.value for best in self.solutions]),
        }
        if self.solutions[0].bound is not None:
            limit = "at most" if self.solutions[0].maximised else "at least"
            table[limit] = _in_full([best.bound for best in self.solutions])
        return "\n".join([format_table(table, rows), "", *self.summary()])

    def summary(self) -> list[str]:
        aim = "highest" if self.solutions[0].maximised else "lowest"
        return [f"The {aim} x'Qx that annealing found. Each entry of Q counts as often as listed."]


def _long_table(
    records: list[dict[str, Any]], name: str, lists: dict[str, str], totals: list[str]
) -> Table:
    """Make a table with one row for each vertex or variable of each record.

    Args:
        records: one for each graph or QUBO.
        name: the key of a record's name, which starts each of its rows.
        lists: for each column that varies by row, the key of the record's list of its values.
        totals: the keys of a record's single numbers, which end each of its rows.
    """
    table: Table = {column: [] for column in (name, *lists, *totals)}
    for record in records:
        for column, key in lists.items():
            table[column] += record[key]
        rows = max(len(record[key]) for key in lists.values())
        for column in (name, *totals):
            table[column] += [record[column]] * rows
    return table


def _in_full(values: list[Any]) -> list[Any]:
    """Write floats with 12 digits, since good cuts often differ only beyond a table's usual 6."""
    return [f"{value:.12g}" if isinstance(value, float) else value for value in values]
