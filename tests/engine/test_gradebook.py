"""Whose each file is, and whether typed marks find their student again."""

from dataclasses import replace
from functools import cache

import pytest
from classroom import answered_later, lesson_of, work_of, zip_of

from estlab.engine.core.errors import InputError
from estlab.engine.course.class_list import read_class_list
from estlab.engine.course.feedback import feedback_names, feedback_parts
from estlab.engine.course.gradebook import Gradebook
from estlab.engine.course.hand_ins import handed_in
from estlab.engine.course.marking import Marker
from estlab.engine.course.typed_marks import TypedMarks
from estlab.engine.lessons.lesson import Student

SHEET, MARKER = lesson_of(), Marker([lesson_of()], run_code=False)
work = cache(work_of)


def book_of(folder, files, class_list=(), name="in.zip"):
    (folder / name).write_bytes(zip_of(files))
    typed = TypedMarks(folder / name)
    return Gradebook(SHEET, MARKER.verify(handed_in(folder / name)), class_list, typed), typed


def rows_of(book):
    return [(row.name, row.id, row.status) for row in book.rows]


@pytest.mark.parametrize(
    "pattern",
    [
        "{first} {last}_{n}_assignsubmission_file/{file}",
        "{first} {last}_{n}_assignsubmission_file_{file}",
        "{canvas}_LATE_{n}_8{n}_{file}",
        "{first} {last}/{first}-{last}-{file}",
    ],
)
def test_every_student_gets_one_row_whatever_they_sent(tmp_path, pattern):
    sent = {
        ("Ada", "Byron"): {
            "z.estlab": work("Ada Byron", "1"),
            "a.estlab": answered_later(work("Ada Byron", "1"), "why", "Later."),
        },
        ("Bo", "Li"): {
            "all.zip": zip_of(
                {"x/w.estlab": work("Bo Li", "2"), "x/w.pdf": b"%PDF", "__MACOSX/x/._w.estlab": b""}
            )
        },
        ("Zoë", "Ray"): {"report.pdf": b"%PDF"},
        ("Di", "Fox"): {"broken.zip": b"PK"},
    }
    files = {
        pattern.format(first=a, last=b, canvas=(b + a).lower().replace("ë", "e"), n=n, file=file): content
        for n, ((a, b), own) in enumerate(sent.items(), 501)
        for file, content in own.items()
    }
    listed = [Student(" ".join(name), str(n)) for n, name in enumerate([*sent, ("Ed", "Orr")], 1)]
    book, _ = book_of(tmp_path, files, listed)
    assert rows_of(book) == [
        ("Ada Byron", "1", "Note"),
        ("Bo Li", "2", ""),
        ("Di Fox", "4", "No work"),
        ("Zoë Ray", "3", "No work"),
        ("Ed Orr", "5", "Missing"),
    ]
    ada, bo = (row.verdict for row in book.rows[:2])
    assert (ada.answers["why"], "z.estlab. It is the earlier" in ada.notes[0]) == ("Later.", True)
    assert bo.report.read() == b"%PDF"
    assert len(dict(feedback_names(book))) == 4


def test_a_download_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "a.zip").write_bytes(zip_of({"a.estlab": work("Bo Li", "2"), "b.pdf": bytes(99)})[:-200])
    with pytest.raises(InputError, match="cut short"):
        handed_in(tmp_path / "a.zip")


def test_a_pdf_beside_another_students_work_keeps_its_row(tmp_path):
    names = (
        "late/Ada.pdf",
        "late/Bo_Li_report.pdf",
        "Cy_3_assignsubmission_file/my_feedback.pdf",
        "x_feedback.pdf",
    )
    book, _ = book_of(tmp_path, {"late/b.estlab": work("Bo Li", "2"), **dict.fromkeys(names, b"%PDF")})
    assert [(row.name, row.verdict.report.name) for row in book.rows] == list(
        zip(("Ada", "Bo Li", "Cy"), names, strict=False)
    )


def test_names_that_only_look_like_one_account_stay_apart(tmp_path):
    files = {"sheet_1_2027_ada.estlab": work("Ada Byron", "1"), "sheet_1_2027_bo.estlab": work("Bo Li", "2")}
    book, _ = book_of(tmp_path, files)
    book.give(book.rows[0], book.questions[2], "1")
    assert [(row.name, book.total(row)) for row in book.rows] == [("Ada Byron", 4), ("Bo Li", None)]
    assert len(dict(feedback_names(book))) == 2


def test_a_mistyped_id_is_found_by_name_and_a_borrowed_one_is_flagged(tmp_path):
    borrowed = replace(work("Bo Li", "2"), student=Student("Cy Ray", "3", first_id="2"))
    files = {"a.estlab": work("Ada Byron", "1"), "b.estlab": work("Bo Li", "2"), "c.estlab": borrowed}
    book, _ = book_of(tmp_path, files, [Student("Byron, Ada", "10"), Student("Bo Li", "2")])
    assert rows_of(book) == [
        ("Bo Li", "2", "Problem"),
        ("Byron, Ada", "10", "Note"),
        ("Cy Ray", "3", "Problem"),
    ]
    assert "settings from the same ID as b.estlab" in book.rows[2].findings()[0]
    assert "not on the class list" in book.rows[2].findings()[1]


def test_marks_survive_a_new_download_and_a_second_marker(tmp_path):
    files = {"Ada Byron_5_assignsubmission_file/r.pdf": b"%PDF", "b.estlab": work("Bo Li", "2")}
    (first, typed), (second, other) = book_of(tmp_path, files), book_of(tmp_path, files)
    first.comment(first.rows[0], first.questions[2], "From the PDF.")
    second.give(second.rows[1], second.questions[1], "0.5")
    typed.save()
    other.save()
    files = {
        "Ada Byron_5_assignsubmission_file/a.estlab": work("Ada Byron", "1"),
        "new.estlab": work("Bo Li", "2"),
    }
    book, _ = book_of(tmp_path, files, name="in (1).zip")
    texts = [part.text for part in feedback_parts(book, book.rows[0], with_solutions=True)]
    assert "From the PDF." in texts
    assert f"*Solution:* **{book.rows[0].verdict.expected['mse']}.** secret solution" in texts
    assert book.mark(book.rows[1], book.questions[1]) == 0.5
    book.give(book.rows[1], book.questions[1], "")
    assert book.mark(book.rows[1], book.questions[1]) == 2


@pytest.mark.parametrize(
    "text",
    [
        '"First name","Last name","ID number","Email address"\nAda,Byron,007,a@b\nBo,Li,12,c@d\n',
        "Identifier,Full name,ID number,Status\nParticipant 5,Ada Byron,007,x\nParticipant 6,Bo Li,12,x\n",
        'Student,ID,SIS User ID\n    Points Possible,,\nAda Byron,55,007\nBo Li,56,12\n"Student, Test",57,\n',
        "Vorname;Nachname;Matrikelnummer\nAda;Byron;007\n\nBo;Li;12\n",
        "007\tAda\tByron\n12\tBo\tLi\n",
    ],
)
def test_a_class_list_is_read_as_its_site_saves_it(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8-sig")
    assert read_class_list(tmp_path / "a.csv", {"12"}) == [
        Student("Ada Byron", "007"),
        Student("Bo Li", "12"),
    ]


@pytest.mark.parametrize(("text", "cause"), [("", "0 rows"), ("Name\nAda\n", "no column of student IDs")])
def test_a_class_list_with_no_ids_is_refused(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_class_list(tmp_path / "a.csv", {"12"})


def test_work_on_another_sheet_lends_this_one_no_model_answer(tmp_path):
    (tmp_path / "in.zip").write_bytes(zip_of({"a.estlab": work("Ada Byron", "1")}))
    (verdict,) = MARKER.verify(handed_in(tmp_path / "in.zip"))
    assert verdict.expected
    other = replace(verdict, lesson="Another sheet")
    (row,) = Gradebook(SHEET, [other], (), TypedMarks(tmp_path / "in.zip")).rows
    assert (row.status, row.verdict.expected) == ("No work", {})
