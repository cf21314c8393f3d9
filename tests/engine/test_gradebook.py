"""Whose each file is, and what the gradebook and the feedback say of each student."""

from dataclasses import replace

import pytest
from classroom import LESSON, answered_later, book_of, classwork_of, lesson_of, work, zip_of

from estlab.engine.core.errors import InputError
from estlab.engine.course.aliases import Aliases
from estlab.engine.course.feedback import StudentsQuestion, feedback_names, feedback_parts
from estlab.engine.course.gradebook import Gradebook
from estlab.engine.course.hand_ins import handed_in
from estlab.engine.course.report import report_parts
from estlab.engine.course.store import Kind
from estlab.engine.lessons.lesson import Student

PDF = b"%PDF"
CLASS = """Name,ID,Login
Ada Byron,1,abyr
Bo Li,2,boli7
Zoë Ray,3,zray
Di Fox,4,dfox
Ed Orr,5,eorr
"""


def rows_of(book):
    return [(row.name, row.id, book.status(row)) for row in book.rows]


def texts_of(book, row):
    return [part.text for part in feedback_parts(book, row, with_solutions=True)]


@pytest.mark.parametrize(
    "pattern",
    [
        "{first} {last}_{n}_assignsubmission_file/{file}",
        "{first} {last}_{n}_assignsubmission_file_{file}",
        "{canvas}_{n}_8{n}_{file}",
        "{first} {last}/{file}",
        "55{n}-90417 - {first} {last} - Nov 1, 2026 205 PM/{file}",
        "Lab 1/Abgaben/{last}_{first}_{login}_60{n}/{file}",
        "Lab 1_{login}_attempt_2026-11-02-14-10-00_{file}",
    ],
)
def test_every_student_gets_one_row_whatever_they_sent_through_whichever_site(tmp_path, pattern):
    ada = work("Ada Byron", "1")
    bos_zip = zip_of({"x/w.estlab": work("Bo Li", "2"), "x/w.pdf": PDF, "__MACOSX/x/._w.estlab": b""})
    sent = {
        ("Ada", "Byron", "abyr"): {"z.estlab": ada, "a.estlab": answered_later(ada, "why", "Later.")},
        ("Bo", "Li", "boli7"): {"all.zip": bos_zip},
        ("Zoë", "Ray", "zray"): {"with-bo-li.pdf": PDF},
        ("Di", "Fox", "dfox"): {"broken.zip": b"PK"},
    }
    files = {"index.html": b""}
    for n, ((first, last, login), own) in enumerate(sent.items(), 501):
        canvas = (last + first).lower().replace("ë", "e")
        for file, content in own.items():
            files[pattern.format(first=first, last=last, login=login, canvas=canvas, n=n, file=file)] = (
                content
            )
    book = book_of(tmp_path, files, CLASS)
    assert rows_of(book) == [
        ("Ada Byron", "1", "Note"),
        ("Bo Li", "2", ""),
        ("Di Fox", "4", "No work"),
        ("Zoë Ray", "3", "No work"),
        ("Ed Orr", "5", "Missing"),
    ]
    ada, bo = (row.verdict for row in book.rows[:2])
    assert ada.answers["why"] == "Later."
    assert "z.estlab. It is the earlier" in ada.notes[0]
    assert bo.report.read() == PDF
    assert len(dict(feedback_names(book))) == 4


@pytest.mark.parametrize(
    ("path", "student"),
    [
        ("Participant_8812_assignsubmission_file/r.pdf", "Wei Wang 2"),
        ("Wei Wang_8811_assignsubmission_file/r.pdf", "Wei Wang 1"),
        ("Wei Wang Li/r.pdf", "Wei Wang Li 3"),
        ("Wuerfel_Jonas/essay.docx", "Jonas Würfel 4"),
        ("mail/j.w@example.edu.pdf", "Jonas Würfel 4"),
        ("scan 2026-11-02 412207.pdf", "Jonas Würfel 4"),
        ("Wei Wang/r.pdf", None),
        ("scan 88-11.pdf", None),
    ],
)
def test_a_file_finds_its_student_by_anything_that_the_list_holds(tmp_path, path, student):
    class_list = """Identifier,Full name,ID number,Email address,Other number
Participant 8811,Wei Wang,1,ww1@example.edu,0412001
Participant 8812,Wei Wang,2,ww2@example.edu,0412002
Participant 8813,Wei Wang Li,3,ww3@example.edu,0412003
Participant 8814,Jonas Würfel,4,j.w@example.edu,0412207
"""
    people = classwork_of(tmp_path, {path: PDF, "nobody.pdf": PDF}, class_list).people
    (owner,) = (person for person in people if path in [file.name for file in person.files])
    assert (None if owner.is_unknown else f"{owner.name} {owner.id}") == student


def test_a_year_in_every_path_is_not_taken_for_the_student_who_has_it_as_a_number(tmp_path):
    signers = [("Ada Byron", "1"), ("Bo Li", "2"), ("Cy Ray", "3")]
    files = {f"2026/{number}.estlab": work(name, number) for name, number in signers}
    book = book_of(tmp_path, files, "Name,ID,No\nAda Byron,1,2024\nBo Li,2,2025\nCy Ray,3,2026\n")
    assert rows_of(book) == [(name, number, "") for name, number in signers]


@pytest.mark.parametrize("class_list", [CLASS, None])
def test_in_a_teams_folder_each_keeps_their_pdf_and_the_marker_assigns_the_rest(tmp_path, class_list):
    team = "Bench 1_71_assignsubmission_file"
    files = {f"{team}/a.estlab": work("Ada Byron", "1"), f"{team}/b.estlab": work("Bo Li", "2")}
    files |= {f"{team}/{name}.pdf": PDF for name in ("a", "bo-li-report", "report")}
    classwork = classwork_of(tmp_path, files, class_list)
    (book,) = classwork.books
    reports = {row.name: row.verdict.report.path.stem for row in book.rows if row.verdict}
    assert (reports.pop("Ada Byron"), reports.pop("Bo Li")) == ("a", "bo-li-report")
    (stray,) = (row for row in book.rows if row.name in reports)
    assert {"Ada Byron 1_feedback.pdf", "Bo Li 2_feedback.pdf"} < set(dict(feedback_names(book)))
    if class_list is None:
        return

    assert book.status(stray) == "No match"
    book.give(stray, None, "3")
    (di,) = (person for person in classwork.people if person.name == "Di Fox")
    classwork.assign(stray.verdict.source, di)
    classwork.store.save()
    book = book_of(tmp_path, files, class_list)
    assert [(row.name, book.total(row)) for row in book.rows if not row.has_work and row.verdict] == [
        ("Di Fox", 3)
    ]


def test_a_team_upload_in_each_members_folder_gives_each_their_own_work(tmp_path):
    both = {
        "a.estlab": work("Ada Byron", "1"),
        "b.estlab": answered_later(work("Bo Li", "2"), "why", "Bo's."),
    }
    folders = ("Bench 1-Ada Byron_501_assignsubmission_file", "Bench 1-Bo Li_502_assignsubmission_file")
    book = book_of(
        tmp_path, {f"{folder}/{name}": each for folder in folders for name, each in both.items()}, CLASS
    )
    assert [(row.verdict.name, row.verdict.problems) for row in book.rows[:2]] == [
        ("Ada Byron", []),
        ("Bo Li", []),
    ]


def test_a_download_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "a.zip").write_bytes(zip_of({"a.estlab": work("Bo Li", "2"), "b.pdf": bytes(99)})[:-200])
    with pytest.raises(InputError, match="cut short"):
        handed_in(tmp_path / "a.zip")


def test_with_no_list_a_pdf_beside_another_students_work_keeps_its_row(tmp_path):
    names = ("late/Bo_Li_report.pdf", "Cy_3_assignsubmission_file/my_feedback.pdf", "late/Ada.pdf")
    book = book_of(
        tmp_path, {"late/b.estlab": work("Bo Li", "2"), **dict.fromkeys((*names, "x_feedback.pdf"), PDF)}
    )
    assert [row.name for row in book.rows] == ["Bo Li", "Cy", "late/Ada.pdf"]
    assert tuple(row.verdict.report.name for row in book.rows) == names


def test_names_that_only_look_like_one_account_stay_apart(tmp_path):
    files = {"sheet_1_2027_ada.estlab": work("Ada Byron", "1"), "sheet_1_2027_bo.estlab": work("Bo Li", "2")}
    book = book_of(tmp_path, files)
    book.give(book.rows[0], book.questions[2], "1")
    assert [(row.name, book.total(row)) for row in book.rows] == [("Ada Byron", 4), ("Bo Li", None)]
    assert len(dict(feedback_names(book))) == 2


def test_a_mistyped_id_is_found_by_name_and_a_borrowed_one_is_flagged(tmp_path):
    borrowed = replace(work("Bo Li", "2"), student=Student("Cy Ray", "3", first_id="2"))
    files = {"a.estlab": work("Ada Byron", "1"), "b.estlab": work("Bo Li", "2"), "c.estlab": borrowed}
    book = book_of(tmp_path, files, 'Name,ID\n"Byron, Ada",10\nBo Li,2\nDi Fox,1\n')
    assert rows_of(book) == [
        ("Bo Li", "2", "Problem"),
        ("Byron, Ada", "10", "Note"),
        ("Cy Ray", "3", "No match"),
        ("Di Fox", "1", "Missing"),
    ]
    assert "settings from the same ID as b.estlab" in book.findings(book.rows[2], None)[0]

    aliases = Aliases(book)
    hidden = " ".join(aliases.disguised(text) for row in book.rows for text in book.findings(row, None))
    assert f"a .estlab file of {aliases.names[book.rows[0]]}" in hidden
    assert not any(secret in hidden for secret in ("b.estlab", "c.estlab", "ID 1", "from 2"))


def test_late_work_is_flagged_from_the_sites_own_signs(tmp_path):
    files = {
        "byronada_LATE_501_8501_a.estlab": work("Ada Byron", "1"),
        "libo_502_8502_b.estlab": work("Bo Li", "2"),
    }
    assert [bool(row.late) for row in book_of(tmp_path, files).rows] == [True, False]
    worksheet = """Identifier,Full name,Status
Participant 1,Ada Byron,Submitted for grading - Extension granted until: 2 November
Participant 2,Bo Li,Zur Bewertung abgegeben - 36 Tage 10 Stunden zu spät -  -
"""
    book = book_of(tmp_path, {"a.estlab": work("Ada Byron", "1"), "b.estlab": work("Bo Li", "2")}, worksheet)
    assert [row.late for row in book.rows] == ["", "the class list says “36 Tage 10 Stunden zu spät”"]
    assert [book.status(row) for row in book.rows] == ["", ""]


def test_an_adjustment_counts_once_it_has_a_reason_and_the_student_reads_both(tmp_path):
    book = book_of(tmp_path, {"a.estlab": work("Ada Byron", "1")})
    (row,) = book.rows
    book.give(row, book.questions[2], "1")
    with pytest.raises(InputError, match="such as -2"):
        book.write(row, Kind.ADJUSTMENT, "some")
    book.write(row, Kind.ADJUSTMENT, "-10%")
    assert (book.total(row), book.to_do(row)) == (None, [None])
    book.write(row, Kind.REASON, "A day late.")
    book.write(row, Kind.COMMENT, "Well argued.")
    assert texts_of(book, row)[2:5] == [
        "Total: 3.6 of 4",
        "You earned 4, adjusted by −10%: A day late.",
        "Well argued.",
    ]
    assert book.csv_bytes(each_question=True).decode("utf-8-sig").splitlines() == [
        '"id","name","1a","1b","2","adjustment","reason","late","total"',
        '"1","Ada Byron",1,2,1,-0.4,"A day late.","",3.6',
    ]
    for adjustment, total in (("+0,5", 4.5), ("−9", 0), ("", 4)):
        book.write(row, Kind.ADJUSTMENT, adjustment)
        assert book.total(row) == total


def test_a_pdf_alone_needs_one_total_or_else_a_mark_for_each_answer(tmp_path):
    files = {"Ada Byron/r.pdf": PDF}
    book = book_of(tmp_path, files, CLASS)
    row = book.rows[0]
    assert book.to_do(row) == [None]
    book.give(row, book.questions[0], "1")
    assert [question.id for question in book.to_do(row)] == ["mse", "why"]
    with pytest.raises(InputError, match="from 0 to 4"):
        book.give(row, None, "5")
    book.give(row, None, "2.5")
    assert (book.unfinished(), book.total(row)) == ([], 2.5)
    assert "not marked" not in " ".join(texts_of(book, row))


def test_a_pdf_gets_its_model_solution_only_from_the_id_that_chose_its_settings(tmp_path):
    sheet = lesson_of(
        LESSON.replace("\"value('mse', 'oracle')\"\ntol", '"2 * n_t"\ntol').replace(
            "The oracle's MSE", "Twice {{n_t}}"
        )
    )
    pairs = {
        number: sheet.steps[1].scene.experiment_for(Student("", number)).settings.n_t for number in "123456"
    }
    typed = next(number for number in pairs if pairs[number] != pairs["1"])
    classwork = classwork_of(tmp_path, {"Ada Byron/r.pdf": PDF}, CLASS)
    book = Gradebook(sheet, classwork.people, classwork.store)
    row = book.rows[0]
    assert StudentsQuestion(book, row, book.questions[1]).model_solution() == "secret solution"
    assert "Twice …?" in texts_of(book, row)
    book.write(row, Kind.SETTINGS_ID, typed)
    assert {f"Twice {pairs[typed]}?", f"*Solution:* **{2 * pairs[typed]}.** secret solution"} <= set(
        texts_of(book, row)
    )

    corrected = replace(work("Ada Byron", "1"), student=Student("Ada Byron", "7", first_id="1"))
    _, signature, *_ = (part.text for part, _ in zip(report_parts(corrected, None), range(2), strict=False))
    assert "the ID 1 chose the settings" in signature


def test_work_on_another_sheet_lends_this_one_no_model_answer(tmp_path):
    classwork = classwork_of(tmp_path, {"a.estlab": work("Ada Byron", "1")})
    assert classwork.people[0].verdicts[0].expected
    book = Gradebook(lesson_of(LESSON.replace("# Small", "# Another")), classwork.people, classwork.store)
    (row,) = book.rows
    assert (book.status(row), row.verdict.expected) == ("No work", {})
