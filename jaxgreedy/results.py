"""What every result can do: print in a terminal or a notebook, and become a table or JSON."""

import html
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

Table = dict[str, Any]
_ROWS = 40


class Result(ABC):
    exported: ClassVar[tuple[str, ...]]

    @abstractmethod
    def table(self) -> Table:
        """The result as named columns of one length."""

    @abstractmethod
    def summary(self) -> list[str]:
        """The sentences printed under the table."""

    def shown(self) -> Table:
        """The table as it is printed."""
        return self.table()

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.table())

    def to_dict(self) -> dict[str, Any]:
        """The attributes as plain Python values, ready for JSON."""
        return {name: plain(getattr(self, name)) for name in self.exported}

    def report(self, rows: int | None = None) -> str:
        return "\n".join([format_table(self.shown(), rows), "", *self.summary()])

    def __repr__(self) -> str:
        return self.report(_ROWS)

    def _repr_html_(self) -> str:
        import pandas as pd

        table = pd.DataFrame(self.shown()).to_html(index=False, max_rows=_ROWS)
        return table + "".join(f"<p>{html.escape(line)}</p>" for line in self.summary())


def plain(value: Any) -> Any:
    """`value` in JSON's types, with null for a number that is not finite."""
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
    """Aligned text. A table of more than `rows` rows shows its two ends."""
    columns = []
    for name, values in table.items():
        if rows and len(values) > rows:
            values = [*values[: rows // 2], "...", *values[-rows // 2 :]]
        cells = [_cell(name), *map(_cell, values)]
        width = max(map(len, cells))
        columns.append([cell.rjust(width) for cell in cells])
    return "\n".join("  ".join(row) for row in zip(*columns, strict=True))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e5 or abs(value) > 1e15 else f"{value:.1f}"
    return str(value) if str(value).isprintable() else repr(value)
