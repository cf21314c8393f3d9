"""One store holds the marks of all markers, of the window and of the spreadsheet, and loses none."""

import csv
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from classroom import LESSON, answered_later, book_of, classwork_of, lesson_of, work, zip_of

from estlab.engine import cli
from estlab.engine.core.errors import InputError
from estlab.engine.course.classwork import Classwork
from estlab.engine.course.marking import Marker
from estlab.engine.course.marks_file import MarksFile, take_in_spreadsheets
from estlab.engine.course.store import Kind, Store, StoreEntry

PDF = b"%PDF"
TWO = {"a.estlab": work("Zoë Ray", "007", why="=1+1"), "b.estlab": work("Bo Li", "2")}


def why_marks(book):
    return [book.mark(row, book.questions[2]) for row in book.rows]


def test_markers_who_save_at_the_same_time_lose_nothing_and_write_only_their_own_files(tmp_path):
    def mark(marker):
        store = Store(tmp_path / "in.zip")
        for number in range(50):
            store.add(
                StoreEntry(kind=Kind.MARK, scope="Sheet", item=str(marker), student=(str(number),), mark=1)
            )
            store.save()
            store.refresh()
        return store.own_file

    with ThreadPoolExecutor(4) as pool:
        files = set(pool.map(mark, range(4)))
    store = Store(tmp_path / "in.zip")
    assert len(store.entries()) == 200
    assert set(store.folder.iterdir()) == files


def test_two_marks_for_one_answer_are_flagged_until_somebody_has_seen_both(tmp_path, monkeypatch):
    first, second = classwork_of(tmp_path, TWO), classwork_of(tmp_path, TWO)
    (mine,), (theirs,) = first.books, second.books
    why = mine.questions[2]
    mine.write(mine.rows[1], Kind.COMMENT, "Good.", why)
    mine.give(mine.rows[0], why, "1")
    theirs.give(theirs.rows[0], why, "0")
    theirs.give(theirs.rows[0], why, "0.5")
    theirs.give(theirs.rows[1], why, "1")
    first.store.save()
    second.store.save()
    assert first.store.refresh()
    assert (why_marks(mine), mine.text(mine.rows[1], Kind.COMMENT, why)) == ([0.5, 1], "Good.")
    assert [mine.status(row) for row in mine.rows] == ["Two marks", ""]
    assert mine.findings(mine.rows[0], why) == ["Answer 2 was marked twice: 1, and then 0.5, which counts."]

    monkeypatch.setattr("estlab.engine.course.store.time.time", lambda: 5.0)  # This clock is far behind.
    mine.give(mine.rows[0], why, "1")
    first.store.save()
    monkeypatch.undo()
    book = book_of(tmp_path, TWO)
    assert (why_marks(book), book.status(book.rows[0])) == ([1, 1], "")


def test_marks_follow_the_student_into_a_new_download_and_not_to_whoever_has_their_mistyped_id(tmp_path):
    account = "Ada Byron_5_assignsubmission_file"
    classwork = classwork_of(tmp_path, {f"{account}/r.pdf": PDF, "c.estlab": work("Cy Ray", "2")})
    (book,) = classwork.books
    book.write(book.rows[0], Kind.COMMENT, "From the PDF.")
    book.give(book.rows[0], None, "2")
    book.give(book.rows[1], book.questions[2], "0.5")
    classwork.store.save()
    files = {
        f"{account}/a.estlab": work("Ada Byron", "1"),
        "new.estlab": work("Cy Ray", "2"),
        "b.estlab": TWO["b.estlab"],
    }
    book = book_of(tmp_path, files, name="in (1).zip")
    assert book.text(book.rows[0], Kind.COMMENT) == "From the PDF."
    assert (why_marks(book), book.total(book.rows[0])) == ([None, None, 0.5], None)


def test_a_damaged_file_of_marks_is_named_and_left_alone(tmp_path):
    (tmp_path / "estlab-marks").mkdir()
    (tmp_path / "estlab-marks/other.json").write_text("{")
    with pytest.raises(InputError, match=r"other\.json is damaged"):
        Store(tmp_path / "in.zip")


# The spreadsheet


MARKERS = {}


@pytest.fixture(autouse=True)
def _check_each_file_once(monkeypatch):
    """The command runs many times on the same few files, so it gets a marker that remembers them."""

    def marker(keys, run_code):
        return MARKERS.setdefault(keys[0].text, Marker(keys, run_code))

    monkeypatch.setattr("estlab.engine.cli.course.Marker", marker)


def verify(folder, files, name="in.zip", key=LESSON, out="marks.csv"):
    """Run the command, and give the rows of its file by name."""
    (folder / name).write_bytes(zip_of(files))
    (folder / "key.md").write_text(key)
    cli.main(
        ["verify", str(folder / name), "--lesson", str(folder / "key.md"), "--out", str(folder / out)], None
    )
    return {row["name"]: row for row in MarksFile(folder / out).rows}


def type_into(path, changes, separator=",", encoding="utf-8-sig"):
    """Save the file as a spreadsheet does, with these cells changed in its first row."""
    file = MarksFile(path)
    file.rows[0] |= changes
    for row in file.rows:
        row |= {key: cell.removeprefix("'") for key, cell in row.items()}
        row["mse answer"] = row["mse answer"].replace(".", "," if separator == ";" else ".")
    with path.open("w", encoding=encoding, newline="") as stream:
        writer = csv.DictWriter(stream, list(dict.fromkeys([*file.columns, *changes])), delimiter=separator)
        writer.writeheader()
        writer.writerows(reversed(file.rows))


def as_the_window_opens(folder, files):
    classwork = classwork_of(folder, files)
    take_in_spreadsheets(classwork)
    return classwork, classwork.books[0]


@pytest.mark.parametrize(
    ("separator", "encoding", "mark", "has_ledger"),
    [(",", "utf-8-sig", "0.5", True), (";", "cp1252", "0,5", False)],
)
def test_a_late_hand_in_keeps_all_that_was_typed(tmp_path, separator, encoding, mark, has_ledger):
    verify(tmp_path, TWO)
    typed = {"why mark": mark, "mse mark": "1", "notes": "Ask her.", "comment": "Good"}
    typed |= {"adjustment": "-1", "adjustment_reason": "Late."}
    type_into(tmp_path / "marks.csv", typed, separator, encoding)
    if not has_ledger:
        (tmp_path / ".marks.csv.written").unlink()
    for files in ({"c.estlab": work("Cy Ray", "3")}, TWO, TWO):
        rows = verify(tmp_path, files)
    assert list(rows) == ["Bo Li", "Zoë Ray", "Cy Ray"]
    expected = typed | {"why mark": "0.5", "id": "'007", "why answer": "'=1+1", "final_mark": "1.5"}
    assert {key: rows["Zoë Ray"][key] for key in expected} == expected


@pytest.mark.parametrize("out", ["marks.csv", "elsewhere/mine.csv"])
def test_the_window_and_the_spreadsheet_share_their_marks(tmp_path, out):
    verify(tmp_path, TWO, out=out)
    type_into(tmp_path / out, {"why mark": "1"})
    classwork, book = as_the_window_opens(tmp_path, TWO)
    assert why_marks(book) == [None, 1]
    for row in book.rows:
        book.give(row, book.questions[2], "0.25")
    classwork.store.save()
    assert why_marks(as_the_window_opens(tmp_path, TWO)[1]) == [0.25, 0.25]
    assert [(row["why mark"], row["notes"]) for row in verify(tmp_path, TWO, out=out).values()] == [
        ("0.25", "")
    ] * 2

    type_into(tmp_path / out, {"why mark": ""})
    assert why_marks(as_the_window_opens(tmp_path, TWO)[1]) == [None, 0.25]


def test_automatic_marks_follow_a_corrected_key_and_a_changed_answer_waits_again(tmp_path):
    verify(tmp_path, {"a.estlab": TWO["a.estlab"], "b.estlab": b"damaged"})
    type_into(tmp_path / "marks.csv", {"why mark": "1"})
    files = {"v2.estlab": answered_later(TWO["a.estlab"], "why", "Since."), "b.estlab": TWO["b.estlab"]}
    rows = verify(tmp_path, files, key=LESSON.replace("answer = 1", "answer = 2"))
    assert sorted(rows) == ["Bo Li", "Zoë Ray"]
    cells = [rows["Zoë Ray"][key] for key in ("file", "guess mark", "why mark", "why answer", "notes")]
    changed = "Answer 2 has changed since it was given 1, so it needs its mark again."
    assert cells == ["v2.estlab", "0", "", "Since.", changed]


def test_a_cell_that_is_no_mark_stays_and_is_called_uncounted(tmp_path):
    verify(tmp_path, TWO)
    type_into(tmp_path / "marks.csv", {"why mark": "good"})
    for _ in range(2):
        row = verify(tmp_path, TWO)["Zoë Ray"]
        assert (row["why mark"], row["final_mark"], row["notes"].count("Not counted")) == ("good", "", 1)


def test_each_sheet_of_a_student_has_its_own_row_and_marks(tmp_path):
    verify(tmp_path, {"a.pdf": PDF})
    type_into(tmp_path / "marks.csv", {"marks": "3"})
    verify(tmp_path, {"a.pdf": PDF}, key=LESSON.replace("# Small", "# Other"))
    assert [(row["lesson"], row["marks"]) for row in MarksFile(tmp_path / "marks.csv").rows] == [
        ("Small", "3"),
        ("Other", ""),
    ]


def test_a_file_that_is_given_to_a_missing_student_leaves_no_row_behind(tmp_path):
    classwork = classwork_of(tmp_path, {"scan.pdf": PDF}, "Name,ID\nDi Fox,4\n")
    MarksFile(tmp_path / "marks.csv").write(classwork)
    type_into(tmp_path / "marks.csv", {"marks": "3"})
    assert take_in_spreadsheets(classwork) == []
    classwork.assign(classwork.files[0], classwork.people[0])
    MarksFile(tmp_path / "marks.csv").write(classwork)
    (row,) = MarksFile(tmp_path / "marks.csv").rows
    assert [row[key] for key in ("file", "id", "final_mark")] == ["scan.pdf", "4", "3"]

    (tmp_path / "marks.csv").write_text('file,id\n"scan.pdf,4\n')
    assert "typed into marks.csv may be missing" in take_in_spreadsheets(classwork)[0]


def test_another_kind_of_file_is_left_alone(tmp_path):
    (tmp_path / "marks.csv").write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match="not a marks file"):
        verify(tmp_path, TWO)
    assert (tmp_path / "marks.csv").read_text() == "x,y\n1,2\n"


# Release 0.4.0 wrote the files in saved/marks-0.4. Its window marked Ada, Cy and Di, and into its
# spreadsheet were typed marks for Bo, Cy and Ed.


@pytest.mark.parametrize("has_ledger", [True, False])
def test_all_that_was_typed_in_release_0_4_carries_over(tmp_path, has_ledger):
    shutil.copytree(Path(__file__).with_name("saved") / "marks-0.4", tmp_path, dirs_exist_ok=True)
    if not has_ledger:
        (tmp_path / ".marks.csv.written").unlink()
    old = (tmp_path / "estlab-marks.json").read_bytes()
    files = {
        "Ada Byron_501_assignsubmission_file/a.estlab": work("Ada Byron", "007"),
        "b.estlab": work("Bo Li", "2"),
        "c.estlab": work("Cy Ray", "3"),
        "Di Fox/report.pdf": PDF,
        "Ed Orr/report.pdf": PDF,
    }
    (tmp_path / "in.zip").write_bytes(zip_of(files))
    (tmp_path / "list.csv").write_text("Name,ID\nAda Byron,007\nBo Li,2\nCy Ray,3\nDi Fox,4\nEd Orr,5\n")
    classwork = Classwork(tmp_path / "in.zip")
    classwork.check(Marker([lesson_of()], run_code=False), tmp_path / "list.csv")
    take_in_spreadsheets(classwork)
    (book,) = classwork.books
    assert [book.total(row) for row in book.rows] == [2.5, 3.75, 3.25, 2.5, 3]
    assert book.text(book.rows[0], Kind.COMMENT, book.questions[2]) == "Say why."
    assert book.findings(book.rows[2], None) == ["Answer 2 was marked twice: 1, and then 0.25, which counts."]
    assert classwork.choices.file(Kind.KEY) == tmp_path / "key.md"

    rows = verify(tmp_path, files)
    assert [row["final_mark"] for row in rows.values()] == ["2.5", "2.5", "3", "3.75", "3.25"]
    assert [rows["Bo Li"][key] for key in ("notes", "comment", "overall_comment")] == [
        "Ask him.",
        "Private",
        "",
    ]
    assert (tmp_path / "estlab-marks.json").read_bytes() == old
