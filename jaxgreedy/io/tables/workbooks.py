"""The sheets of Excel and OpenDocument files, as text."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from ...runtime import memory
from ..source import choose_one, parsing, refuse_unused

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_MEMORY_PER_BYTE = 8  # Reading a workbook takes about so many bytes for each byte of its XML.
_LARGEST_PLAIN_FLOAT = 1e16  # From here on, Python writes a float with an exponent.
# This matches a cell that holds an error, or a formula without a saved result.
_FAULTY_CELL = re.compile(
    r'<c r="([A-Z]+)(\d+)"(?:[^>]* t="e"[^>]*>(?:<f[^>]*>[^<]*(?:</f>)?)?<v>([^<]*)'
    r'|(?![^>]* t="str")[^>]*><f[^>]*>[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>)'
)


def refuse_sheet(paths: list[Path], sheet: object) -> None:
    """Refuse the argument `sheet` unless one of the files could have sheets."""
    if not any(path.suffix.lower() in (*WORKBOOKS, ".zip") for path in paths):
        refuse_unused("a file that is no workbook or zip archive", sheet=sheet)


def read_workbook(path: Path, wanted: str | None) -> dict[str, list[tuple[str, ...]]]:
    """Return the rows of the `wanted` sheet, or else of each visible one that holds a table."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with parsing("a workbook"), path.open("rb") as file:
        faults = list(_find_faulty_cells(path))
        book = CalamineWorkbook.from_filelike(file)
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = {}
        for name in [choose_one("sheet", book.sheet_names, wanted)] if wanted else shown:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            sheets[name] = sheet.to_python(skip_empty_area=False)
    for name, row, column, text in faults:
        rows = sheets.get(name, [])
        if row < len(rows) and column < len(rows[row]):
            rows[row][column] = text
    tables = {name: rows for name, rows in sheets.items() if len(rows) > 1 and len(rows[0]) > 1}
    return {name: [tuple(map(_cell_text, row)) for row in rows] for name, rows in tables.items()}


def _find_faulty_cells(path: Path) -> Iterator[tuple[str, int, int, str]]:
    """Yield the sheet, row, column and a text for each .xlsx cell that only seems to be empty."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        memory.require(_MEMORY_PER_BYTE * size, "reading it", "save it as CSV or netCDF")
        if "xl/workbook.xml" not in archive.namelist():
            return
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        parts = {link.get("Id"): link.attrib["Target"].removeprefix("/xl/") for link in links}
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("*/{*}sheet"):
            part = next(parts[link] for key, link in sheet.items() if key.endswith("}id"))
            for letters, row, error in _FAULTY_CELL.findall(archive.read(f"xl/{part}").decode()):
                if error != "#N/A":  # That error is how a spreadsheet marks a gap.
                    text = f"cell {letters}{row}: {error or 'a formula that was never computed'}"
                    yield sheet.attrib["name"], int(row) - 1, _column_index(letters), text


def _column_index(letters: str) -> int:
    """Return 0 for a spreadsheet's column A, 26 for AA, and so on."""
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def _cell_text(cell: object) -> str:
    """Return a cell as text. An integer loses its '.0', so that a numeric id is the same text."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _LARGEST_PLAIN_FLOAT:
        return str(int(cell))
    return str(cell).strip()
