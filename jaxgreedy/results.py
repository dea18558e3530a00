"""What every result can do: print in a terminal or a notebook, and become a table or JSON."""

import html
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

Table = dict[str, Any]  # Columns of one length, by name.
_ROWS = 40  # A longer table shows only its two ends at a prompt or in a notebook.


class Result(ABC):
    """The base of every result. A subclass gives its `table`, `summary` and `exported` names.

    Attributes:
        exported: the names of the attributes that `to_dict` holds.

    >>> class Tally(Result):
    ...     exported = ("counts",)
    ...     counts = np.array([3, 12])
    ...     def table(self):
    ...         return {"side": ["S", "T"], "count": self.counts}
    ...     def summary(self):
    ...         return ["15 in all."]
    >>> Tally()
    side  count
       S      3
       T     12
    <BLANKLINE>
    15 in all.
    >>> Tally().to_dict()
    {'counts': [3, 12]}
    """

    exported: ClassVar[tuple[str, ...]]

    @abstractmethod
    def table(self) -> Table:
        """Return the result as named columns of one length."""

    @abstractmethod
    def summary(self) -> list[str]:
        """Return the sentences that are printed under the table."""

    def shown(self) -> Table:
        """Return the table as it is printed, which may be shorter or rounder than `table`."""
        return self.table()

    def to_frame(self) -> "pd.DataFrame":
        """Return the table as a pandas DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.table())

    def to_dict(self) -> dict[str, Any]:
        """Return the exported attributes as plain Python values, ready for JSON."""
        return {name: plain(getattr(self, name)) for name in self.exported}

    def report(self, rows: int | None = None) -> str:
        """Return the table and its summary as text. Past `rows` rows, only the ends are shown."""
        return "\n".join([format_table(self.shown(), rows), "", *self.summary()])

    def __repr__(self) -> str:
        return self.report(_ROWS)

    def _repr_html_(self) -> str:
        import pandas as pd

        table = pd.DataFrame(self.shown()).to_html(index=False, max_rows=_ROWS)
        return table + "".join(f"<p>{html.escape(line)}</p>" for line in self.summary())


def plain(value: Any) -> Any:
    """Return `value` in JSON's types, with null for a number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def format_table(table: Table, rows: int | None = None) -> str:
    """Write a table as aligned text. One of more than `rows` rows shows only its two ends."""
    columns = []
    for name, values in table.items():
        if rows and len(values) > rows:
            values = [*values[: rows // 2], "...", *values[-rows // 2 :]]
        cells = [_format_cell(name), *map(_format_cell, values)]
        width = max(map(len, cells))
        columns.append([cell.rjust(width) for cell in cells])
    return "\n".join("  ".join(row) for row in zip(*columns, strict=True))


def _format_cell(value: object) -> str:
    if isinstance(value, float):  # Large values, such as map coordinates, keep all their digits.
        return f"{value:.6g}" if abs(value) < 1e5 or abs(value) > 1e15 else f"{value:.1f}"
    return str(value) if str(value).isprintable() else repr(value)
