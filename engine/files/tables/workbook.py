"""Workbooks of Excel and LibreOffice. Formulas are never worked out: their stored values are read."""

import re
import zipfile
from functools import partial, reduce
from pathlib import Path
from typing import Any

from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.core.errors import InputError
from estlab.engine.files.archives import opened
from estlab.engine.files.disk import read_bytes
from estlab.engine.files.tables.delimited import read_delimited
from estlab.engine.files.tables.grid import table_of
from estlab.engine.files.tables.reading import Reading
from estlab.engine.files.tables.table import MAX_BYTES, MAX_CELLS, Table, check_size

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*>')


def _extent(letters: bytes, digits: bytes) -> tuple[int, int]:
    return int(digits), reduce(lambda number, letter: 26 * number + letter - 64, letters, 0)


def _check_extent(path: Path, archive: zipfile.ZipFile, name: str) -> None:
    """The library lays a sheet out in full, so one stray cell far away could take all the memory."""
    with archive.open(name) as sheet:
        block = sheet.read(2**20)
        rows, columns = _extent(*found.groups()) if (found := _DIMENSION.search(block)) else (MAX_CELLS, 2)
        if rows * columns <= MAX_CELLS:
            return
        rows = columns = 0  # formatting alone may have stretched it
        while block:
            raise_if_cancelled()
            for row, column in (_extent(*place) for place in _FILLED_CELL.findall(block)):
                rows, columns = max(rows, row), max(columns, column)
            check_size(path, rows, columns)
            block = (more := sheet.read(2**20)) and block[-200:] + more


def _text(cell: Any) -> str:
    if type(cell) is not float:
        return str(int(cell) if type(cell) is bool else cell).replace("\0", "")
    text = repr(cell).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and "e" not in text else text  # 1.234 would have two readings


def read_workbook(path: Path, reading: Reading) -> Table:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if path.suffix.lower() != ".xls":
        with opened(path, "a workbook without a password", MAX_BYTES) as archive:
            for name in archive.namelist():
                if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                    _check_extent(path, archive, name)
    elif not read_bytes(path, MAX_BYTES).startswith((b"\xd0\xcf", b"PK", b"<", b"\t\0")):
        return read_delimited(path, reading)  # instruments save text under this name, so that Excel opens it
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            usable, wanted = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible), reading.sheet
            names = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == usable]
            if not names or (wanted and wanted not in names):
                raise InputError(f"{path} has no sheet {wanted}. It has: {', '.join(names) or 'none'}.")
            sheets = map(
                partial(book.get_sheet_by_name, load_merged_cells=False), [wanted] if wanted else names
            )
            sheet = max(sheets, key=lambda sheet: sheet.height)
    except InputError:
        raise
    except BaseException as error:  # a panic in its Rust code is no Exception
        raise InputError(f"{path} is damaged, or is not a workbook: {str(error)[:120]}") from None
    rows = (list(map(_text, cells)) for cells in (sheet.iter_rows() if sheet.height else ()))
    table = table_of(path, enumerate(rows, 1), reading, has_notes=True)
    others = f" (the longest of {len(names)})" if len(names) > 1 and not wanted else ""
    table.remarks.insert(0, f"sheet {sheet.name}{others}")
    table.sheets = sorted(names, key=lambda name: name != sheet.name)
    return table
