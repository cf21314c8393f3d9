"""A teacher marks a class, and students share a computer."""

import csv
import os
import time
import zipfile

import pytest
from classroom import LESSON, answered_later, classwork_of, lesson_of, work, work_of, zip_of
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QLineEdit, QPlainTextEdit, QTextEdit

from estlab.engine.course.marking import verify
from estlab.engine.course.store import FOLDER_NAME, Store
from estlab.engine.lessons.lesson import Student
from estlab.engine.workspace import recovery
from estlab.engine.workspace.work_reader import read_work
from estlab.engine.workspace.work_writer import save_work
from estlab.gui.course import pdf
from estlab.gui.course.identity import IdentityDialog
from estlab.gui.course.marking.dialog import MarkingDialog
from estlab.gui.course.marking.matching import MatchingDialog
from estlab.gui.course.marking.preview import GradebookForm, PreviewDialog


def start_marking(app, choices):
    app.press("Ctrl+Shift+V")
    dialog = app.dialog(MarkingDialog)
    for button, path in choices.items():
        app.click(dialog.files.buttons[button])
        app.answer_file_dialog(path)
    app.click(dialog.files.start)
    app.settle()
    return dialog


def type_in(dialog, *keys):
    for each in keys:
        (QTest.keyClicks if isinstance(each, str) else QTest.keyClick)(dialog.focusWidget(), each)


def shown(dialog):
    table = dialog.page.table
    return [[table.item(row, n).text() for n in (0, 2, 3, 4)] for row in range(table.rowCount())]


def test_a_class_of_three_goes_from_a_zip_to_the_gradebook_and_feedback(app, tmp_path, monkeypatch, qtlog):
    enter, tab = Qt.Key.Key_Return, Qt.Key.Key_Tab
    ada, bo = work_of("Ada Byron", "007", why="<b>Noise</b> & $x$"), work_of("Bo", "12")
    download = {
        "Ada Byron_501_assignsubmission_file/a.estlab": ada,
        "Bo Li_502_assignsubmission_file/mine.zip": zip_of({"sheet/b.estlab": bo}),
    }
    (tmp_path / "moodle.zip").write_bytes(zip_of(download))
    (tmp_path / "key.zip").write_bytes(zip_of({"key.md": LESSON}))
    (tmp_path / "class.csv").write_text(
        "First name,Last name,ID number\nAda,Byron,007\nBo,Li,12\n=Cy,Ray,13\n"
    )
    files = {"Zip or file…": "moodle.zip", "Answer key…": "key.zip", "Class list…": "class.csv"}
    dialog = start_marking(app, {button: tmp_path / name for button, name in files.items()})
    assert shown(dialog) == [
        ["Ada Byron", "to do", "", ""],
        ["Bo Li", "to do", "", ""],
        ["=Cy Ray", "", "", "Missing"],
    ]
    answer = dialog.page.card.answer
    assert (answer.text(), answer.textFormat()) == ("<b>Noise</b> & $x$", Qt.TextFormat.PlainText)
    app.wait(lambda: not dialog.page.evidence.figure.image.isNull())

    type_in(dialog, "15", enter)
    assert (dialog.page.message.text(), shown(dialog)[0][1]) == ("A mark is a number from 0 to 1.", "to do")
    type_in(dialog, Qt.Key.Key_Backspace, Qt.Key.Key_Backspace, "0,5", tab, "Say <i>why</i>.", enter, "1")
    type_in(dialog, Qt.Key.Key_PageUp)
    assert (dialog.page.question.id, dialog.page.mark.placeholderText()) == ("mse", "2")
    assert "secret solution" in dialog.page.card.solution.toPlainText()
    type_in(dialog, "1")
    assert [row[2] for row in shown(dialog)] == ["3.5", "3", ""]

    # The marks reach the disk while the window is open, so a crash loses none.
    app.wait(lambda: "mse" in [entry.item for entry in Store(tmp_path / "moodle.zip").entries()])
    dialog.reject()
    dialog = start_marking(app.refocus(), {"Zip or file…": tmp_path / "moodle.zip"})
    assert [row[2] for row in shown(dialog)] == ["3.5", "3", ""]

    for name, late in (("cy", work_of("Cy Ray", "13")), ("bo", answered_later(bo, "why", "On reflection."))):
        save_work(late, tmp_path / f"{name}.estlab")
        app.click(dialog.buttons["Add a late hand-in…"])
        app.answer_file_dialog(tmp_path / f"{name}.estlab")
    assert [row[:2] for row in shown(dialog)] == [
        ["Ada Byron", "0.5"],
        ["Bo Li", "to do"],
        ["=Cy Ray", "to do"],
    ]
    assert "earlier version" in dialog.page.card.findings.text()
    assert (dialog.page.card.answer.text(), dialog.page.mark.text()) == ("On reflection.", "1")
    app.click(dialog.buttons["Gradebook…"])
    assert "no mark yet: 2" in app.answer("Go to the first")
    type_in(dialog, enter, "0", enter)

    app.click(dialog.buttons["Gradebook…"])
    preview = app.dialog(PreviewDialog)
    app.choose(preview.form, GradebookForm.TOTALS)
    app.click(preview.save)
    app.answer_file_dialog(tmp_path / "grades")
    with (tmp_path / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["id", "name", "total"],
            ["007", "Ada Byron", "3.5"],
            ["12", "Bo Li", "3"],
            ["13", "'=Cy Ray", "3"],
        ]

    texts, fill = [], pdf._Document.fill
    monkeypatch.setattr(
        pdf._Document, "fill", lambda self, *a: fill(self, *a) or texts.append(self.toPlainText())
    )
    app.click(dialog.buttons["Feedback…"])
    app.answer("Leave them out")
    app.answer_file_dialog(tmp_path / "feedback")
    with zipfile.ZipFile(tmp_path / "feedback.zip") as archive:
        assert {name: archive.read(name)[:4] for name in archive.namelist()} == {
            "Ada Byron_501_assignsubmission_file_feedback.pdf": b"%PDF",
            "Bo Li_502_assignsubmission_file_feedback.pdf": b"%PDF",
            "=Cy Ray 13_feedback.pdf": b"%PDF",
        }
    assert all(part in texts[0] for part in ("Total: 3.5 of 4", "<b>Noise</b> & $x$", "Say <i>why</i>."))
    assert not any(part in "".join(texts) for part in ("secret", "earlier version"))
    assert [record.message for record in qtlog.records if "Timer" in record.message] == []
    dialog.reject()


def test_marks_that_cannot_be_saved_are_kept_until_they_can(app, tmp_path):
    (tmp_path / "in").mkdir()
    save_work(work_of(), tmp_path / "in/a.estlab")
    dialog = start_marking(app, {"Folder…": tmp_path / "in"})
    store = tmp_path / FOLDER_NAME
    store.rmdir()
    store.write_text("in the way")
    type_in(dialog, "1")
    dialog.reject()
    assert "not saved" in app.answer("Keep it open")
    store.unlink()
    dialog.reject()
    assert [entry.mark for entry in Store(tmp_path / "in").entries()] == [1]


CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Small (5521),Current Score
    Points Possible,,,,,4.00,(read only)
"Byron, Ada",3140,007,abyr,E 1,{},
"Li, Bo",3141,12,boli,E 1,{},
"Ray, Cy",3142,13,cray,E 1,{},
"Orr, Ed",3143,14,eorr,E 1,,
"Student, Test",9921,,3f9a,E 1,,
"""
MOODLE = """Identifier,"Full name",Status,Grade,"Maximum Grade","Last modified (grade)"
"Participant 8810","Ada Byron","Submitted for grading",{},4.00,-
"Participant 8811","Bo Li","Submitted for grading - 2 hours late",{},4.00,-
"Participant 8812","Cy Ray","Submitted for grading",{},4.00,-
"Participant 8813","Ed Orr","No submission",,4.00,-
"""


@pytest.mark.parametrize(
    ("class_list", "prefixes"),
    [
        (CANVAS, ("byronada_3140_801_", "libo_LATE_3141_802_")),
        (MOODLE, ("Ada Byron_8810_assignsubmission_file/", "Bo Li_8811_assignsubmission_file/")),
    ],
    ids=["Canvas", "Moodle"],
)
def test_a_class_goes_from_its_sites_files_to_the_upload(app, tmp_path, class_list, prefixes):
    enter, tab = Qt.Key.Key_Return, Qt.Key.Key_Tab
    ada, bo = prefixes
    download = {
        f"{ada}a.estlab": work("Ada Byron", "007"),
        f"{bo}b.estlab": work("Bo Li", "12"),
        "scan.pdf": b"%PDF",
    }
    (tmp_path / "in.zip").write_bytes(zip_of(download))
    (tmp_path / "key.md").write_text(LESSON)
    (tmp_path / "list.csv").write_bytes(class_list.format("", "", "").encode("utf-8-sig"))
    files = {"Zip or file…": "in.zip", "Answer key…": "key.md", "Class list…": "list.csv"}
    dialog = start_marking(app, {button: tmp_path / name for button, name in files.items()})
    assert [row[3] for row in shown(dialog)] == ["", "Late", "No match", "Missing", "Missing"]

    app.click(dialog.buttons["Match files…"])
    matching = app.dialog(MatchingDialog)
    QTest.keyClicks(matching.search, "ray")
    app.click(matching.give)
    matching.reject()
    assert [row[3] for row in shown(dialog)] == ["", "Late", "No work", "Missing"]

    # After the two written answers, Enter leads to the one total of the student with a PDF.
    type_in(dialog, "1", enter, "0.5", enter, "2", Qt.Key.Key_Up, tab, "-1", enter)
    assert dialog.page.message.text() == "Give a reason for the adjustment."
    type_in(dialog, "Late.", enter)
    assert dialog.counts.text().endswith("all marked")

    app.click(dialog.buttons["Gradebook…"])
    preview = app.dialog(PreviewDialog)
    assert (preview.grade.currentText() in ("Small (5521)", "Grade"), preview.warnings.text()) == (True, "")
    app.click(preview.save)
    app.answer_file_dialog(tmp_path / "upload")
    assert (tmp_path / "upload.csv").read_bytes() == class_list.format(4, 2.5, 2).encode("utf-8-sig")
    dialog.reject()


def test_the_preview_lets_the_marker_overrule_the_columns(app, tmp_path):
    (tmp_path / "in.zip").write_bytes(zip_of({"a.estlab": work("Ada Byron", "007", why="")}))
    (tmp_path / "key.md").write_text(LESSON)
    (tmp_path / "list.csv").write_text("Name,Student,Code,Lab 3\nDr Who,Ada Byron,x1,\n")
    files = {"Zip or file…": "in.zip", "Answer key…": "key.md", "Class list…": "list.csv"}
    dialog = start_marking(app, {button: tmp_path / name for button, name in files.items()})
    app.click(dialog.buttons["Gradebook…"])
    preview = app.dialog(PreviewDialog)
    assert "left out: Ada Byron" in preview.warnings.text()
    app.choose(preview.name, "Student")
    app.choose(preview.id, "Code")
    app.choose(preview.grade, "Code")
    assert not preview.save.isEnabled()
    app.choose(preview.grade, "Lab 3")
    assert [preview.table.item(0, column).text() for column in range(4)] == ["Dr Who", "Ada Byron", "x1", "3"]
    preview.reject()
    assert shown(dialog) == [["Ada Byron", "1", "3", ""]]
    dialog.reject()


@pytest.mark.parametrize(("others", "is_scrolled"), [(4, False), (30, True)])
def test_the_preview_shows_each_total_beside_its_name(app, tmp_path, others, is_scrolled):
    between = ",A long heading" * others
    text = f"Name,ID{between},Grade{between}\nAda Byron,007{',' * (2 * others + 1)}\n"
    classwork = classwork_of(tmp_path, {"a.estlab": work("Ada Byron", "007")}, text)
    preview = PreviewDialog(app.window, app.window.theme, classwork, 0)
    preview.open()
    table = preview.table
    app.settle()
    assert table.viewport().rect().contains(table.visualItemRect(table.item(0, others + 2)).center())
    assert (table.verticalHeader().isVisible(), table.columnAt(0) > 0) == (is_scrolled, is_scrolled)
    assert table.verticalHeaderItem(0).text() == "Ada Byron"
    preview.reject()


def test_names_can_be_hidden_and_another_markers_marks_appear(app, tmp_path):
    ada = work("Ada Byron", "007")
    download = {"byron-1.estlab": ada, "byron-2.estlab": answered_later(ada, "why", "Later.")}
    other = classwork_of(tmp_path, download)
    dialog = start_marking(app, {"Zip or file…": tmp_path / "in.zip"})
    app.click(dialog.hide_names)
    texts = [label.text() for label in dialog.page.findChildren(QLabel)]
    texts += [dialog.page.table.item(0, column).text() for column in range(2)]
    assert "earlier version" in "".join(texts)
    assert [text for text in texts if "byron" in text.lower() or "007" in text] == []

    (book,) = other.books
    book.give(book.rows[0], book.questions[0], "0.5")
    other.store.save()
    app.wait(lambda: shown(dialog)[0][:2] == ["Student 1", "0.5"])
    dialog.reject()


@pytest.fixture
def student(app):
    app.window.workspace.load(work_of("Ada Byron", "1l"))
    return app.settle()


def test_a_corrected_id_keeps_the_answers_and_the_hand_in_passes(student, tmp_path):
    settings = student.session.settings
    student.press("Ctrl+U")
    dialog = student.dialog(IdentityDialog)
    dialog.id.selectAll()
    QTest.keyClicks(dialog.id, "11\r")
    assert student.refocus().window.workspace.lessons.experiment.settings == settings
    student.click(student.window.views.lesson.report)
    student.answer_file_dialog(tmp_path / "ada")
    (verdict,) = verify(tmp_path, lesson_of(), False)
    assert (verdict.id, verdict.problems, verdict.marks["mse"], verdict.report.name) == (
        "11",
        [],
        2,
        "ada.pdf",
    )
    assert verdict.notes == ["The ID was corrected from 1l, which chose the settings."]
    assert read_work(tmp_path / "ada.estlab").student == Student("Ada Byron", "11", "1l")
    assert student.window.workspace.unsaved


def test_after_new_work_nothing_of_the_last_student_shows(student, tmp_path):
    student.press("F6")
    student.window.views.code.editor.replace_text("# Byron")
    student.press("Ctrl+S")
    student.answer_file_dialog(tmp_path / "Byron")
    window = student.window
    assert "Byron" in window.statusBar().currentMessage()
    student.press("Ctrl+N")
    student.session.playback.stop()
    window.views.code.editor.undo()
    student.qtbot.wait(20)
    texts = [window.windowTitle(), window.statusBar().currentMessage(), window.property("last_folder")]
    texts += [each.text() for kind in (QLabel, QLineEdit) for each in window.findChildren(kind)]
    texts += [
        each.toPlainText() for kind in (QPlainTextEdit, QTextEdit) for each in window.findChildren(kind)
    ]
    assert [text for text in texts if "Byron" in text or "Because." in text or str(tmp_path) in text] == []


def test_work_left_on_another_computer_is_recovered_once_its_window_is_silent(open_window, tmp_path):
    copy = recovery.new_copy(tmp_path / "data/estlab/recovery")
    recovery.prepare(copy)
    recovery.write_copy(copy, work_of("Ada", "11"))
    copy.with_name(f"{copy.name}.lock").write_text("1\nestlab\nanother-pc\nanother-id\nanother-boot\n")
    assert not open_window().window.notice.isVisible()
    os.utime(copy, (time.time() - 40,) * 2)
    app = open_window().settle()
    app.click(app.window.notice.recover)
    QTest.keyClicks(app.dialog(IdentityDialog).id, "11\r")
    assert app.settle().window.workspace.lessons.attempt.answers["why"].text == "Because."
    (own,) = recovery.copies(copy.parent)
    assert [path for path in copy.parent.iterdir() if copy.name in path.name] == []

    # An open window keeps its copy fresh, and writes it again if it was taken while the computer slept.
    autosave = app.window.views.work.autosave
    os.utime(own, (time.time() - 40,) * 2)
    autosave.tick(urgent=True)
    autosave.wait()
    assert not recovery.is_silent(own)
    own.unlink()
    for _ in range(2):
        autosave.tick(urgent=True)
        autosave.wait()
    assert recovery.belongs_to(own, Student("", "11"))
