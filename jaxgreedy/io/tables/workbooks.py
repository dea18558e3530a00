"""The sheets of Excel and OpenDocument files, as text."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ...runtime import memory
from ..source import parsing, refuse_unused, the_one

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_FAULT = re.compile(  # an error, or a formula without a saved result
    r'<c r="([A-Z]+)(\d+)"(?:[^>]* t="e"[^>]*>(?:<f[^>]*>[^<]*(?:</f>)?)?<v>([^<]*)'
    r'|(?![^>]* t="str")[^>]*><f[^>]*>[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>)'
)


def refuse_sheet(paths: list[Path], sheet: Any) -> None:
    if not any(path.suffix.lower() in (*WORKBOOKS, ".zip") for path in paths):
        refuse_unused("a file that is no workbook or zip archive", sheet=sheet)


def read_workbook(path: Path, wanted: str | None) -> dict[str, list[tuple[str, ...]]]:
    """The sheet asked for, or else those that are visible and hold a table."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with parsing("a workbook"), path.open("rb") as file:
        faults = list(_faults(path))
        book = CalamineWorkbook.from_filelike(file)
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = {
            n: book.get_sheet_by_name(n, load_merged_cells=False).to_python(skip_empty_area=False)
            for n in ([the_one("sheet", book.sheet_names, wanted)] if wanted else shown)
        }
    for name, row, column, text in faults:
        if row < len(rows := sheets.get(name, [])) and column < len(rows[row]):
            rows[row][column] = text
    tables = {name: rows for name, rows in sheets.items() if len(rows) > 1 and len(rows[0]) > 1}
    return {name: [tuple(map(cell_text, row)) for row in rows] for name, rows in tables.items()}


def _faults(path: Path) -> Iterator[tuple[str, int, int, str]]:
    """The cells of an .xlsx file that calamine would give as empty, though they are not."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        memory.require(8 * size, "reading it", "save it as CSV or netCDF")
        if "xl/workbook.xml" not in archive.namelist():
            return
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        parts = {link.get("Id"): link.attrib["Target"].removeprefix("/xl/") for link in links}
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("*/{*}sheet"):
            part = next(parts[link] for key, link in sheet.items() if key.endswith("}id"))
            for letters, row, error in _FAULT.findall(archive.read(f"xl/{part}").decode()):
                column = sum(26**i * (ord(c) - 64) for i, c in enumerate(reversed(letters)))
                text = f"{letters}{row}: {error or 'a formula that was never computed'}"
                if error != "#N/A":
                    yield sheet.attrib["name"], int(row) - 1, column - 1, f"cell {text}"


def cell_text(cell: Any) -> str:
    """Whole numbers lose their '.0', so that an id typed as a number is the same text."""
    whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16
    return str(int(cell) if whole else cell).strip()
