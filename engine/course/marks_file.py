"""The marker's CSV file. Writing it again keeps whatever was typed into it.

A hidden file beside it holds a checksum of each cell as the app wrote it. That shows which cells were typed.
"""

import csv
import hashlib
import io
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Cell, Table
from estlab.engine.course.verdicts import Verdict
from estlab.engine.files.disk import read_text, write_files
from estlab.engine.files.exports import as_text

BRIEF = ("file", "name", "id", "lesson", "status", "real", "code", "marks", "out_of", "by_hand")
_COLUMNS = (*(name for name in BRIEF if name != "lesson"), "problems", "notes", "lesson")
_MAX_BYTES = 200_000_000
_NUMBER = re.compile(r"-?\d+([.,]\d+)?([eE][-+]?\d+)?")
_LOSES_DIGITS = re.compile(r"0\d+|\d{12,}|\d+[eE]\d+|\d+[-/]\d+([-/]\d+)?")
# A row of the file is a hand-in's if they agree in one of these ways, which are tried in turn.
_MATCHES = (("file", "id"), ("id",), ("file", "name"))

Row = dict[str, Cell]
Checksums = dict[str, dict[str, str]]  # by row and by column


def _row(verdict: Verdict) -> Row:
    row: Row = dict.fromkeys(_COLUMNS)
    row |= {name: getattr(verdict, name) for name in ("file", "name", "id", "real", "code", "lesson")}
    row |= {"problems": " ".join(verdict.problems), "notes": " ".join(verdict.notes)}
    row["status"] = "failed" if verdict.problems else "ok"
    if verdict.marks:
        given = [mark for mark in verdict.marks.values() if mark is not None]
        row |= {"marks": sum(given) if given else None, "out_of": verdict.out_of}
        row["by_hand"] = len(verdict.marks) - len(given)
    for key, answer in verdict.answers.items():
        row |= {f"{key} answer": answer, f"{key} mark": verdict.marks[key]}
    return row


def brief_table(verdicts: Sequence[Verdict]) -> Table:
    return Table(BRIEF, [[row[name] for name in BRIEF] for row in map(_row, verdicts)])


def read_marks(path: Path) -> tuple[list[str], list[Row]]:
    """Give the columns and rows of an earlier marks file, and refuse any other file."""
    if not (path.exists() and (text := read_text(path, _MAX_BYTES)).strip()):
        return [], []
    separator = max(",;\t", key=text.partition("\n")[0].count)
    try:
        names, *lines = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    except csv.Error as error:
        raise InputError(f"{path} cannot be read, so it is left alone: {error}.") from None
    if not {"file", "id"} <= set(names):
        raise InputError(
            f"{path} has no columns file and id, so it is not a marks file. Choose another name."
        )
    names += [""] * (max(map(len, lines), default=0) - len(names))
    columns = [name if name and name not in names[:n] else f"column {n + 1}" for n, name in enumerate(names)]
    return columns, [dict(zip(columns, line, strict=False)) for line in lines if any(line)]


def save_marks(verdicts: Sequence[Verdict], path: Path) -> int:
    """Merge the verdicts into the file, and return how many typed cells were kept."""
    (columns, rows), fresh = read_marks(path), list(map(_row, verdicts))
    ledger, kept = path.with_name(f".{path.name}.written"), 0
    written: Checksums = {}
    with suppress(InputError, ValueError):
        written = json.loads(read_text(ledger, _MAX_BYTES))
    for new, old in zip(fresh, _earlier_rows(fresh, rows), strict=True):
        checksums = {name: _checksum(cell) for name, cell in new.items()}
        if old is None:
            rows.append(new)
        else:
            kept += _merge(old, new, written.get(_key(old)))
        written[_key(old or new)] = checksums
    columns = list(dict.fromkeys([*columns, *(name for row in fresh for name in row)]))
    write_files({path: _csv_bytes(columns, rows), ledger: json.dumps(written).encode()})
    return kept


def _plain(cell: Cell) -> str:
    """Spell a cell so that saving it from a spreadsheet changes nothing."""
    text = "" if cell is None else " ".join(str(cell).replace("'", "").split())
    return f"{float(text.replace(',', '.')):.12g}" if _NUMBER.fullmatch(text) and len(text) < 30 else text


def _checksum(cell: Cell) -> str:
    return hashlib.blake2b(_plain(cell).encode(errors="replace"), digest_size=4).hexdigest()


def _key(row: Row) -> str:
    return "\n".join(_plain(row.get(name)) for name in ("file", "id", "lesson"))


def _earlier_rows(fresh: list[Row], rows: list[Row]) -> list[Row | None]:
    """Find each hand-in's earlier row, also if its file was renamed or was damaged before."""
    found: list[Row | None] = [None] * len(fresh)
    free = dict(enumerate(rows))
    for names in (*_MATCHES, ("file",)):
        index: dict[tuple[str, ...], list[int]] = {}
        for number, row in free.items():
            if names in _MATCHES or not row.get("id"):
                index.setdefault(tuple(_plain(row.get(name)) for name in names), []).append(number)
        for place, new in enumerate(fresh):
            key = tuple(_plain(new[name]) for name in names)
            for number in index.get(key, []) if found[place] is None and any(key) else []:
                if number in free and _is_same_lesson(free[number], new):
                    found[place] = free.pop(number)
                    break
    return found


def _is_same_lesson(old: Row, new: Row) -> bool:
    if old.get("lesson"):
        return _plain(old["lesson"]) == _plain(new["lesson"])
    return all(name in new for name, cell in old.items() if name.endswith(" answer") and cell)


def _merge(old: Row, new: Row, written: dict[str, str] | None) -> int:
    """Bring the old row up to date, and count the typed cells that stay.

    With no checksums, any mark or note that differs from the new one is taken to be typed.
    """
    kept, outdated = 0, []
    for name, cell in new.items():
        before = old.get(name)
        if _plain(before) == _plain(cell):
            is_typed = False
        elif written is None:
            is_typed = bool(before) and (name in ("marks", "notes") or name.endswith(" mark"))
        else:
            is_typed = name in old and _checksum(before) != written.get(name, _checksum(None))
        if name.endswith(" answer") and _checksum(cell) != (written or {}).get(name, _checksum(before)):
            is_typed = False
            outdated.append(name.removesuffix(" answer"))
        old[name], kept = before if is_typed else cell, kept + is_typed
    for key in outdated:
        if _plain(old[f"{key} mark"]) != _plain(new[f"{key} mark"]):
            old["notes"] = f"{old['notes']} Answer {key} has changed since you typed its mark.".strip()
    return kept


def _csv_bytes(columns: list[str], rows: list[Row]) -> bytes:
    """Text is quoted, so that no spreadsheet splits it. Excel needs the byte-order mark."""

    def guarded(name: str, cell: Cell) -> Cell:
        if not isinstance(cell, str):
            return cell
        if (name in ("marks", "out_of", "by_hand") or name.endswith(" mark")) and _NUMBER.fullmatch(cell):
            number = float(_plain(cell))
            return int(number) if number.is_integer() else number
        return f"'{cell}" if _LOSES_DIGITS.fullmatch(cell) else as_text(cell)

    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(as_text, columns))
    writer.writerows([guarded(name, row.get(name)) for name in columns] for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")
