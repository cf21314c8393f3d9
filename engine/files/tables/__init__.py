"""Users' tables of measurements: delimited text, workbooks, and NumPy or MATLAB arrays."""

import re
from pathlib import Path

from engine.attached import Attached
from engine.errors import InputError
from engine.files.tables.arrays import read_mat, read_numpy
from engine.files.tables.delimited import read_delimited
from engine.files.tables.workbook import read_workbook

_WORKBOOKS, _SAVE_AGAIN = (".xlsx", ".xlsm"), (".xls", ".ods", ".numbers", ".xlsb", ".npy")
_OPTIONS = re.compile(r"(.*?\.\w{1,4})(?:#(?!row )(.+?))?(?:#row (\d{1,7}))?")


def split_options(path: Path) -> tuple[Path, str, int | None]:
    """book.xlsx#Sheet 2#row 5 names a sheet, and the row of the header. Row 0 means that there is none."""
    found = None if path.exists() else _OPTIONS.fullmatch(path.name)
    if found is None:
        return path, "", None
    return path.with_name(found[1]), found[2] or "", int(found[3]) if found[3] else None


def with_options(path: Path, sheet: str, header_row: int | None) -> Path:
    file = split_options(path)[0]
    return file.with_name(
        file.name + f"#{sheet}" * bool(sheet) + f"#row {header_row}" * (header_row is not None)
    )


def read_table(named: Path) -> Attached:
    path, sheet, header_row = split_options(named)
    suffix = path.suffix.lower()
    if suffix in _SAVE_AGAIN:
        raise InputError(f"{path} is in a format that is not read. Save it as .csv, .xlsx or .npz.")
    if suffix in _WORKBOOKS:
        return read_workbook(path, header_row, sheet).attached(named)
    if sheet:
        raise InputError(f"{path} has no sheets. To name the row of its header, write {path.name}#row 1.")
    arrays = {".npz": read_numpy, ".mat": read_mat}.get(suffix)
    return (arrays(path) if arrays else read_delimited(path, header_row)).attached(named)
