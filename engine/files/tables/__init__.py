"""Users' tables of measurements: delimited text, workbooks, and NumPy or MATLAB arrays."""

from pathlib import Path

from engine.attached import Attached
from engine.errors import InputError
from engine.files.tables.arrays import read_mat, read_numpy
from engine.files.tables.delimited import read_delimited
from engine.files.tables.workbook import read_workbook

_READERS = {".xlsx": read_workbook, ".xlsm": read_workbook, ".npz": read_numpy, ".mat": read_mat}
_SAVE_AGAIN = (".xls", ".ods", ".numbers", ".xlsb")


def read_table(path: Path) -> Attached:
    if path.suffix.lower() in _SAVE_AGAIN:
        raise InputError(f"{path} is in a format that is not read. Save it as .xlsx or .csv.")
    table = _READERS.get(path.suffix.lower(), read_delimited)(path)
    return table.attached(path)
