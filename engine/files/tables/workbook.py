"""Reads workbooks of Excel and LibreOffice. Formulas are never worked out: their stored values are read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.core.errors import InputError
from estlab.engine.files.archives import opened
from estlab.engine.files.disk import read_bytes, short_cause
from estlab.engine.files.tables.delimited import read_delimited
from estlab.engine.files.tables.grid import table_of
from estlab.engine.files.tables.reading import Reading
from estlab.engine.files.tables.rows import JOINT, NumberedRow
from estlab.engine.files.tables.table import MAX_BYTES, MAX_CELLS, ParsedTable, check_size

# What a real .xls file starts with: an OLE container, a zip archive, XML, or the oldest binary format.
_WORKBOOK_STARTS = (b"\xd0\xcf", b"PK", b"<", b"\t\0")

_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:(?P<column>[A-Z]+)(?P<row>\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="(?P<column>[A-Z]+)(?P<row>\d+)"[^>/]*>')
_PIECE_BYTES = 2**20
_OVERLAP_BYTES = 200  # Pieces of XML overlap, so that a tag that is cut in one is whole in the next.


@dataclass(frozen=True)
class Worksheet:
    name: str
    rows: Iterator[NumberedRow]  # The cells are text.
    all_names: list[str]  # The names of the workbook's visible sheets.


def read_workbook(path: Path, reading: Reading) -> ParsedTable:
    """Return the table on the chosen sheet, or else on the longest."""
    if is_text_named_xls(path):
        return read_delimited(path, reading)
    sheet = read_sheet(path, reading.sheet)
    table = table_of(path, sheet.rows, reading, is_sheet=True)
    remark = f"sheet {sheet.name}"
    if len(sheet.all_names) > 1 and not reading.sheet:
        remark += f" (the longest of {len(sheet.all_names)})"
    table.remarks.insert(0, remark)
    table.sheets = [sheet.name, *(name for name in sheet.all_names if name != sheet.name)]
    return table


def is_text_named_xls(path: Path) -> bool:
    """Return whether it is a text file with the suffix .xls. Instruments do this so that Excel opens it."""
    return path.suffix.lower() == ".xls" and not read_bytes(path, MAX_BYTES).startswith(_WORKBOOK_STARTS)


def read_sheet(path: Path, name: str = "") -> Worksheet:
    """Return the sheet of this name, or else the longest visible one."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if path.suffix.lower() != ".xls":
        _check_sheet_sizes(path)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = [
                about.name
                for about in book.sheets_metadata
                if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
            ]
            wanted = [each for each in names if each == name or not name]
            if not wanted:
                raise InputError(f"{path} has no sheet {name}. It has: {', '.join(names) or 'none'}.")
            sheets = (book.get_sheet_by_name(each, load_merged_cells=False) for each in wanted)
            longest = max(sheets, key=lambda sheet: sheet.height)
    except InputError:
        raise
    except BaseException as error:  # A panic in the library's Rust code is no Exception.
        raise InputError(f"{path} is damaged, or is not a workbook: {short_cause(error)}") from None
    rows = longest.iter_rows() if longest.height else ()
    texts = ([_as_text(cell) for cell in cells] for cells in rows)
    return Worksheet(longest.name, enumerate(texts, 1), names)


def _as_text(cell: Any) -> str:
    """Return a stored value as text that is read back as the same value."""
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        has_three_decimals = text[-4:-3] == "." and "e" not in text
        return text + "0" if has_three_decimals else text  # 1.234 could mean 1234, but 1.2340 cannot.
    if isinstance(cell, bool):
        return "1" if cell else "0"
    return str(cell).replace(JOINT, "")


def _check_sheet_sizes(path: Path) -> None:
    """Refuse a huge sheet. The library lays one out in full, so one far cell could fill the memory."""
    with opened(path, "a workbook without a password", MAX_BYTES) as archive:
        for member in archive.namelist():
            if member.startswith("xl/worksheets/") and member.endswith(".xml"):
                with archive.open(member) as xml:
                    _check_sheet_size(path, xml)


def _check_sheet_size(path: Path, xml: IO[bytes]) -> None:
    """Refuse one sheet if it has too many cells. Its XML is searched piece by piece, and never parsed."""
    piece = xml.read(_PIECE_BYTES)
    stated = _LAST_CELL.search(piece)
    if stated and int(stated["row"]) * _column_number(stated["column"]) <= MAX_CELLS:
        return
    # Formatting alone may have stretched the stated size, so the filled cells are measured.
    rows = 0
    columns = 0
    while True:
        raise_if_cancelled()
        for cell in _FILLED_CELL.finditer(piece):
            rows = max(rows, int(cell["row"]))
            columns = max(columns, _column_number(cell["column"]))
        check_size(path, rows, columns)
        more = xml.read(_PIECE_BYTES)
        if not more:
            return
        piece = piece[-_OVERLAP_BYTES:] + more


def _column_number(letters: bytes) -> int:
    """Return 1 for A, 26 for Z, and 27 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number
