"""The table of marks as a CSV file, which the marker may type into with a spreadsheet.

The file is a view of the store. A hidden file beside it, the *ledger*, holds a checksum of each cell as the
app wrote it, and so shows which cells were typed since. Typed marks move into the store. Any other typed
cell, and any further row or column, stays in the file when that is written again.
"""

import csv
import hashlib
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Cell
from estlab.engine.course.classwork import Classwork
from estlab.engine.course.gradebook import Gradebook, Row, as_number
from estlab.engine.course.list_file import read_list_file
from estlab.engine.course.marks_table import Cells, MarksLine, Typable, lines_of
from estlab.engine.course.names import id_sign, name_signs
from estlab.engine.course.store import Kind
from estlab.engine.files.disk import read_bytes, write_files
from estlab.engine.files.exports import as_text

_MAX_BYTES = 200_000_000
_USUAL_NAME = "marks.csv"
_LEDGER_SUFFIX = ".written"
_NUMBER = re.compile(r"-?\d{1,25}([.,]\d{1,25})?([eE][-+]?\d{1,2})?")
# A spreadsheet drops leading zeros, rounds long numbers, and takes 1e5 for a power and 3-4 for a date.
_LOSES_DIGITS = re.compile(r"0\d+|\d{12,}|\d+[eE]\d+|\d+[-/]\d+([-/]\d+)?")
_NUMBER_COLUMNS = ("marks", "out_of", "by_hand", "adjustment", "final_mark")

Checksums = dict[str, str]  # It maps each column of one row to the checksum of its cell.
_LEDGER = TypeAdapter(dict[str, Checksums])


def take_in_spreadsheets(classwork: Classwork) -> list[str]:
    """Move the typed marks into the store, from all marks files beside the hand-ins or written for them.

    Return a warning for each file whose marks could not be taken in.
    """
    folder = classwork.store.folder.parent
    ledgers = sorted(folder.glob(f".?*{_LEDGER_SUFFIX}"))
    beside = [folder / ledger.name.removeprefix(".").removesuffix(_LEDGER_SUFFIX) for ledger in ledgers]
    known = [*beside, *classwork.choices.files(Kind.SPREADSHEET)]
    warnings = []
    for path in dict.fromkeys([*known, folder / _USUAL_NAME]):
        try:
            MarksFile(path).take_in(classwork)
        except InputError as error:
            if path in known:  # A file that only has the usual name may be anything.
                warnings.append(f"Marks that were typed into {path.name} may be missing. {error}")
    return warnings


class MarksFile:
    def __init__(self, path: Path) -> None:
        """Read the file if it exists. Any other kind of file is refused."""
        self.path = path
        self.columns: list[str] = []
        self.rows: list[Cells] = []
        self._ledger_path = path.with_name(f".{path.name}{_LEDGER_SUFFIX}")
        self._ledger: dict[str, Checksums] = {}  # Each row is found by its `_key`.
        if path.exists():
            self._read_table()
        with suppress(InputError, ValidationError):
            self._ledger = _LEDGER.validate_json(read_bytes(self._ledger_path, _MAX_BYTES))

    def _read_table(self) -> None:
        rows = [row.cells for row in read_list_file(self.path, _MAX_BYTES).rows if any(row.cells)]
        if not rows:
            return
        names, *records = rows
        if not {"file", "id"} <= set(names):
            cause = "has no columns file and id, so it is not a marks file"
            raise InputError(f"{self.path} {cause}. Choose another name.")
        for number in range(max(map(len, rows))):
            name = names[number] if number < len(names) else ""
            self.columns.append(name if name and name not in self.columns else f"column {number + 1}")
        self.rows = [dict(zip(self.columns, record, strict=False)) for record in records]

    # From the file into the store

    def take_in(self, classwork: Classwork) -> int:
        """Move the typed marks into the store and save it. Return how many cells that were."""
        lines = lines_of(classwork)
        taken = []
        for line, old in zip(lines, _earlier_rows(lines, self.rows), strict=True):
            if old is not None and line.book is not None:
                taken += [(old, column) for column in self._take_in_row(line, line.book, old)]
        if taken:
            classwork.store.save()
            # Only now that they are safe may the cells count as the app's own, which it will write over.
            for old, column in taken:
                self._ledger.setdefault(_key(old), _as_if_written(old))[column] = _checksum(old[column])
            write_files({self._ledger_path: _LEDGER.dump_json(self._ledger)})
        return len(taken)

    def _take_in_row(self, line: MarksLine, book: Gradebook, old: Cells) -> Iterator[str]:
        """Yield the columns that were taken. A cell that is no mark stays in the file as it is."""
        current = line.cells()
        written = self._ledger.get(_key(old))
        for column, meaning in line.typable_columns().items():
            if not _is_typed(column, old, written) or _is_only_automatic(line, meaning, old[column], written):
                continue
            text = str(old[column]).removeprefix("'")
            if _plain(text) == _plain(current[column]):
                yield column
                continue
            try:
                if meaning.kind is Kind.MARK:
                    is_blind = written is None or written.get(column) != _checksum(current[column])
                    is_stale = _shows_other_answer(meaning, old, current, written)
                    book.give(line.row, meaning.question, text, is_blind, is_stale)
                else:
                    book.write(line.row, meaning.kind, text)
            except InputError:
                continue
            yield column

    # From the store into the file

    def write(self, classwork: Classwork) -> int:
        """Bring the file up to date, and return how many typed cells stay in it alone."""
        lines = lines_of(classwork)
        earlier = _earlier_rows(lines, self.rows)
        self._drop_superseded(lines, earlier)
        kept = 0
        for line, old in zip(lines, earlier, strict=True):
            cells = line.cells()
            checksums = {column: _checksum(cell) for column, cell in cells.items()}
            self.columns += [column for column in cells if column not in self.columns]
            if old is None:
                self.rows.append(cells)
            else:
                typed = self._cells_to_keep(line, old, cells)
                kept += len(typed)
                old |= cells | typed
                _explain_uncounted(line, old, typed, checksums)
            self._ledger[_key(old or cells)] = checksums
        write_files({self.path: self._csv_bytes(), self._ledger_path: _LEDGER.dump_json(self._ledger)})
        return kept

    def _drop_superseded(self, lines: Sequence[MarksLine], earlier: Sequence[Cells | None]) -> None:
        """Drop the rows of files that now stand in another row, unless something was typed into them.

        That happens when a file that matched nobody is given to a student who had a row as missing.
        """
        in_use = {id(row) for row in earlier}
        files = {(_plain(file.name), _plain(line.lesson)) for line in lines for file in line.row.person.files}

        def is_superseded(row: Cells) -> bool:
            if id(row) in in_use or (_plain(row.get("file")), _plain(row.get("lesson"))) not in files:
                return False
            return not any(_is_typed(column, row, self._ledger.get(_key(row), {})) for column in row)

        self.rows = [row for row in self.rows if not is_superseded(row)]

    def _cells_to_keep(self, line: MarksLine, old: Cells, new: Cells) -> Cells:
        """Give the typed cells that differ from what the app would write. Answers are never kept."""
        written = self._ledger.get(_key(old))
        typable = line.typable_columns()
        kept = {}
        for column, cell in new.items():
            if column.endswith(" answer") or not _is_typed(column, old, written):
                continue
            if column in typable and _is_only_automatic(line, typable[column], old[column], written):
                continue
            if _plain(old[column]) != _plain(cell):
                kept[column] = old[column]
        return kept

    def _csv_bytes(self) -> bytes:
        """Text is quoted, so that no spreadsheet splits it. Excel needs the byte-order mark."""
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerow(map(as_text, self.columns))
        for row in self.rows:
            writer.writerow(_for_spreadsheet(column, row.get(column)) for column in self.columns)
        return text.getvalue().encode("utf-8-sig", errors="replace")


# Which cells were typed


def _plain(cell: Cell) -> str:
    """Spell a cell so that saving it from a spreadsheet changes nothing."""
    text = "" if cell is None else " ".join(str(cell).replace("'", "").split())
    return f"{float(text.replace(',', '.')):.12g}" if _NUMBER.fullmatch(text) else text


def _checksum(cell: Cell) -> str:
    return hashlib.blake2b(_plain(cell).encode(errors="replace"), digest_size=4).hexdigest()


def _key(row: Cells) -> str:
    return "\n".join(_plain(row.get(column)) for column in ("file", "id", "lesson"))


def _is_typed(column: str, old: Cells, written: Checksums | None) -> bool:
    """Tell whether the marker changed a cell. `written` is the ledger's row, if it has one."""
    if column not in old:
        return False
    if written is None:
        written = _as_if_written(old)
    return _checksum(old[column]) != written.get(column, _checksum(None))


def _as_if_written(old: Cells) -> Checksums:
    """Stand in for a lost ledger: the app wrote all cells, except those that markers usually type."""
    usually_typed = ("marks", "notes", "adjustment", "adjustment_reason", "overall_comment")
    return {
        column: _checksum(cell)
        for column, cell in old.items()
        if column not in usually_typed and not column.endswith(" mark")
    }


def _is_only_automatic(line: MarksLine, meaning: Typable, cell: Cell, written: Checksums | None) -> bool:
    """Tell whether a cell with no checksum holds the automatic mark, which the marker then did not type."""
    if line.book is None or meaning.question is None:
        return False
    has_checksum = written is not None and f"{meaning.question.id} mark" in written
    return not has_checksum and _plain(cell) == _plain(line.book.automatic(line.row, meaning.question))


def _shows_other_answer(meaning: Typable, old: Cells, current: Cells, written: Checksums | None) -> bool:
    """Tell whether the file showed another answer beside the mark than the one that is handed in now."""
    if meaning.question is None:
        return False
    column = f"{meaning.question.id} answer"
    shown = (written or {}).get(column, _checksum(old.get(column)))
    return shown != _checksum(current[column])


def _explain_uncounted(line: MarksLine, row: Cells, typed: Cells, checksums: Checksums) -> None:
    """Add a note about typed marks that the store refused, so that nobody takes them for counted."""
    refused = [column for column in typed if column in line.typable_columns()]
    if not refused:
        return
    note = f"Not counted, since they are out of range or no numbers: {', '.join(refused)}."
    if note not in str(row["notes"]):
        row["notes"] = f"{row['notes']} {note}".strip()
    if "notes" not in typed:
        checksums["notes"] = _checksum(row["notes"])


def _for_spreadsheet(column: str, cell: Cell) -> Cell:
    """Write typed numbers as numbers, and guard text that a spreadsheet would change or run."""
    if not isinstance(cell, str):
        return cell
    if (column in _NUMBER_COLUMNS or column.endswith(" mark")) and _NUMBER.fullmatch(cell):
        return as_number(float(_plain(cell)))
    return f"'{cell}" if _LOSES_DIGITS.fullmatch(cell) else as_text(cell)


# Which row is whose


def _earlier_rows(lines: Sequence[MarksLine], rows: Sequence[Cells]) -> list[Cells | None]:
    """Find each line's row in the file, also if the student's file was renamed or was damaged before."""
    by_clue: dict[str, list[int]] = defaultdict(list)
    for number, row in enumerate(rows):
        for clue in (_plain(row.get("file")), id_sign(_plain(row.get("id"))), _plain(row.get("name"))):
            by_clue[clue].append(number)

    found: list[Cells | None] = [None] * len(lines)
    taken: set[int] = set()
    for is_match in _WAYS_TO_MATCH:
        for place, line in enumerate(lines):
            clues = {_file_of(line.row), *_ids_of(line.row), _plain(line.row.name)} - {""}
            for number in sorted({number for clue in clues for number in by_clue.get(clue, ())}):
                is_free = found[place] is None and number not in taken
                if is_free and is_match(rows[number], line.row) and _is_same_lesson(rows[number], line):
                    found[place] = rows[number]
                    taken.add(number)
    return found


def _file_of(row: Row) -> str:
    return _plain(row.verdict.file) if row.verdict else ""


def _ids_of(row: Row) -> set[str]:
    """Give the signs of the ID in the work and of that on the class list, since the file may have either."""
    return {id_sign(_plain(row.id)), id_sign(_plain(row.verdict.id if row.verdict else ""))} - {""}


def _has_id(old: Cells, row: Row) -> bool:
    return id_sign(_plain(old.get("id"))) in _ids_of(row)


def _has_file(old: Cells, row: Row) -> bool:
    return _plain(old.get("file")) == _file_of(row)


def _has_name(old: Cells, row: Row) -> bool:
    return not name_signs(str(old.get("name", ""))).isdisjoint(name_signs(row.name))


# They are tried in turn.
_WAYS_TO_MATCH: tuple[Callable[[Cells, Row], bool], ...] = (
    lambda old, row: _has_file(old, row) and _has_id(old, row),
    _has_id,
    lambda old, row: _has_file(old, row) and _has_name(old, row),
    lambda old, row: _has_file(old, row) and bool(old.get("file")) and not (old.get("id") and row.id),
    lambda old, row: _has_name(old, row) and not old.get("file") and not old.get("id"),
)


def _is_same_lesson(old: Cells, line: MarksLine) -> bool:
    """Tell whether the row may be about this line's sheet.

    Release 0.4 named no lesson in a row without work. The file's columns then show which sheets it is about.
    """
    if old.get("lesson"):
        return _plain(old["lesson"]) == _plain(line.lesson)
    theirs = {column for column in old if column.endswith(" answer")}
    answered = {column for column in theirs if old[column]}
    ours = {f"{question.id} answer" for question in line.book.questions} if line.book else set()
    return answered <= ours and (ours <= theirs or not theirs)
