"""A table of text, such as a class list, that can be given back with some cells changed and nothing else.

The table reader decodes it and splits it into cells. This module keeps each row's text as it was written.
"""

import codecs
import csv
import io
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from estlab.engine.core.errors import InputError
from estlab.engine.files.disk import DecodedText, check_readable, read_decoded
from estlab.engine.files.tables.separators import split_lines
from estlab.engine.files.tables.workbook import is_text_named_xls, read_sheet

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_SEPARATORS = "\t;,"  # If two do equally well, the first is taken, since names and numbers hold commas.
_ROWS_JUDGED = 100
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_STATED_SEPARATOR = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)  # Excel obeys such a first line.


@dataclass(frozen=True)
class ListRow:
    cells: list[str]
    text: str  # It keeps the file's quotes, spaces and line ending.

    def cell(self, column: int) -> str:
        """Give a cell without spaces around it. A short row has empty cells at its end."""
        return self.cells[column].strip() if column < len(self.cells) else ""


@dataclass(frozen=True)
class ListFile:
    rows: list[ListRow]
    separator: str
    suffix: str  # A workbook's copy is text, so its suffix is .csv.
    codec: str = "utf_8"
    byte_order_mark: bytes = codecs.BOM_UTF8
    worksheet: str = ""  # If the file is a workbook, this names the sheet that was read.

    def with_column(self, column: int, cells: Mapping[int, str], is_new: bool = False) -> bytes:
        """Give the file's bytes with these cells, by the row's index, in a column that may be inserted."""
        texts = [row.text for row in self.rows]
        for index, cell in cells.items():
            texts[index] = self._with_cell(texts[index], column, cell, is_new)
        try:
            return self.byte_order_mark + "".join(texts).encode(self.codec)
        except UnicodeEncodeError as error:
            letter = error.object[error.start]
            raise InputError(
                f"The class list's encoding has no letter {letter}. Choose another name."
            ) from None

    def _with_cell(self, row_text: str, column: int, cell: str, is_new: bool) -> str:
        body = row_text.rstrip("\r\n")
        ending = row_text[len(body) :]
        written = self._as_written(body)
        written += [""] * (column - len(written))
        if is_new or column == len(written):
            written.insert(column, "")
        was_quoted = written[column].startswith('"')
        if was_quoted or self.separator in cell or '"' in cell:
            cell = '"' + cell.replace('"', '""') + '"'
        written[column] = cell
        return self.separator.join(written) + ending

    def _as_written(self, body: str) -> list[str]:
        """Split a row into its cells, each with the quotes and spaces that it has in the file."""
        quoted_start = r'(?: *"(?:[^"]|"")*")?'
        cell = re.compile(f"{quoted_start}[^{re.escape(self.separator)}]*")
        cells = []
        position = 0
        while position <= len(body) and (found := cell.match(body, position)):
            cells.append(found[0])
            position = found.end() + 1
        return cells


def read_list_file(path: Path, max_bytes: int) -> ListFile:
    """Read a text file or a workbook. A workbook is given back as CSV, which course sites take."""
    if path.suffix.lower() in _WORKBOOK_SUFFIXES and not is_text_named_xls(path):
        check_readable(path, max_bytes)
        sheet = read_sheet(path)
        rows = [ListRow(list(cells), _as_csv(cells)) for _, cells in sheet.rows]
        return ListFile(rows, ",", ".csv", worksheet=sheet.name)
    decoded = read_decoded(path, max_bytes)
    lines = _LINE.findall(decoded.text)
    separator = _separator(path, lines)
    codec, byte_order_mark = _encoding(path, decoded)
    return ListFile(_rows(path, lines, separator), separator, path.suffix or ".csv", codec, byte_order_mark)


def _as_csv(cells: Sequence[str]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue()


def _encoding(path: Path, decoded: DecodedText) -> tuple[str, bytes]:
    """Give the codec and the byte-order mark that turn the text into the file's own bytes again."""
    if decoded.encoding == "utf_16":  # Python would write this in its own byte order.
        with path.open("rb") as file:
            is_big_endian = file.read(2) == codecs.BOM_UTF16_BE
        codec = "utf_16_be" if is_big_endian else "utf_16_le"
    else:
        codec = decoded.encoding
    return codec, "\ufeff".encode(codec) if decoded.has_byte_order_mark else b""


def _bare(lines: Sequence[str]) -> list[str]:
    return [line.rstrip("\r\n") for line in lines]


def _separator(path: Path, lines: Sequence[str]) -> str:
    """Give the separator that the file states, or else the one that splits the most rows."""
    if lines and (stated := _STATED_SEPARATOR.fullmatch(lines[0])):
        return stated[1]
    bare = _bare(lines)

    def rows_split_by(separator: str) -> int:
        count = 0
        with suppress(InputError):  # With the wrong separator, quotes may not pair up.
            for _, cells in islice(split_lines(path, bare, separator, has_prose=True), _ROWS_JUDGED):
                if len(cells) > 1:
                    count += 1
        return count

    best = max(_SEPARATORS, key=rows_split_by)
    return best if rows_split_by(best) else ","


def _rows(path: Path, lines: Sequence[str], separator: str) -> list[ListRow]:
    """Pair each row's cells with its text, which takes several lines if a cell does."""
    numbered = list(split_lines(path, _bare(lines), separator, has_prose=True))
    starts = [number - 1 for number, _ in numbered]
    ends = [*starts[1:], len(lines)]
    return [
        ListRow(list(cells), "".join(lines[start:end]))
        for (_, cells), start, end in zip(numbered, starts, ends, strict=False)
    ]
