"""Excel workbooks. Formulas are never worked out: their stored values are read."""

import re
import zipfile
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import Any

from engine.cancel import Cancelled, raise_if_cancelled
from engine.errors import InputError
from engine.files.archives import opened
from engine.files.tables.grid import MAX_BYTES, MAX_CELLS, Columns, Source, check_size, columns_of
from engine.files.tables.layout import Row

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


def _rows(sheet: Any) -> Iterator[Row]:
    return (
        (line, list(map(_text, cells)))
        for line, cells in enumerate(sheet.iter_rows() if sheet.height else (), 1)
    )


def read_workbook(path: Path, header_row: int | None, wanted: str) -> Columns:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with opened(path, "an Excel workbook without a password", MAX_BYTES) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                _check_extent(path, archive, name)
    try:
        with CalamineWorkbook.from_path(path) as book:
            usable = SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible
            names = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == usable]
            if not names or (wanted and wanted not in names):
                raise InputError(f"{path} has no sheet {wanted}. It has: {', '.join(names) or 'none'}.")
            sheets = (
                book.get_sheet_by_name(name, load_merged_cells=False)
                for name in ([wanted] if wanted else names)
            )
            sheet = max(sheets, key=lambda sheet: sheet.height)
            others = f" (the longest of {len(names)})" * (len(names) > 1 and not wanted)
            source = Source(path, sheet.height, header_row, has_margin=True)
            table = columns_of(source, _rows(sheet), [f"sheet {sheet.name}{others}"])
            table.sheets = sorted(names, key=lambda name: name != sheet.name)
            return table
    except (InputError, Cancelled):
        raise
    except BaseException as error:  # a panic in its Rust code is no Exception
        raise InputError(f"{path} is damaged, or is not an Excel workbook: {str(error)[:120]}") from None
