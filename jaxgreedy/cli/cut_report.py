"""The cuts of some files: one line a graph on the screen, and one row a vertex in a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..maxcut.cut import Cut
from ..maxcut.inputs import UserGraph
from ..results import Result, Table, format_table, plain


@dataclass(frozen=True, repr=False)
class CutReport(Result):
    names: list[str]
    graphs: list[UserGraph]
    cuts: Cut

    def to_dict(self) -> Any:
        return [
            {
                "graph": name,
                "value": plain(cut.value),
                "algorithm": cut.algorithm,
                "device": cut.device,
                "side": plain(cut.table()["side"]),
                "vertices": list(graph.nodes or range(graph.size)),
            }
            for name, graph, cut in zip(self.names, self.graphs, self.cuts, strict=True)
        ]

    def table(self) -> Table:
        each = self.to_dict()
        return {
            "graph": [one["graph"] for one in each for _ in one["side"]],
            "vertex": [vertex for one in each for vertex in one["vertices"]],
            "side": [side for one in each for side in one["side"]],
            "value": [one["value"] for one in each for _ in one["side"]],
        }

    def report(self, rows: int | None = None) -> str:
        table = {
            "graph": self.names,
            "vertices": [graph.size for graph in self.graphs],
            "in S": [int(np.sum(cut.table()["side"])) for cut in self.cuts],
            "value": [f"{v:.12g}" if isinstance(v, float) else v for v in self.cuts.value.tolist()],
        }
        return "\n".join([format_table(table, rows), "", *self.summary()])

    def summary(self) -> list[str]:
        return [f"Algorithm: {self.cuts.algorithm} on {self.cuts.device}."]
