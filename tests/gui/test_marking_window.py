"""A teacher marks a class, and students share a computer."""

import csv
import os
import time
import zipfile

import pytest
from classroom import LESSON, answered_later, lesson_of, work_of, zip_of
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QLineEdit, QPlainTextEdit, QTextEdit

from estlab.engine.course.marking import verify
from estlab.engine.course.typed_marks import FILE_NAME
from estlab.engine.lessons.lesson import Student
from estlab.engine.workspace import recovery
from estlab.engine.workspace.work_reader import read_work
from estlab.engine.workspace.work_writer import save_work
from estlab.gui.course import pdf
from estlab.gui.course.identity import IdentityDialog
from estlab.gui.course.marking.dialog import MarkingDialog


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


def test_a_class_of_three_goes_from_a_zip_to_the_gradebook_and_feedback(app, tmp_path, monkeypatch):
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

    # The marks reach the disk while the window is open, so a second one finds them as after a crash.
    app.wait(lambda: '"mse"' in (tmp_path / FILE_NAME).read_text())
    crashed = (tmp_path / FILE_NAME).read_bytes()
    dialog.reject()
    (tmp_path / FILE_NAME).write_bytes(crashed)
    dialog = start_marking(app.refocus(), {"Zip or file…": tmp_path / "moodle.zip"})
    assert [row[2] for row in shown(dialog)] == ["3.5", "3", ""]

    for name, work in (("cy", work_of("Cy Ray", "13")), ("bo", answered_later(bo, "why", "On reflection."))):
        save_work(work, tmp_path / f"{name}.estlab")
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
    dialog.reject()


def test_marks_that_cannot_be_saved_are_kept_until_they_can(app, tmp_path):
    (tmp_path / "in").mkdir()
    save_work(work_of(), tmp_path / "in/a.estlab")
    dialog = start_marking(app, {"Folder…": tmp_path / "in"})
    (tmp_path / FILE_NAME).write_text("{")
    type_in(dialog, "1")
    dialog.reject()
    assert "not saved" in app.answer("Keep it open")
    assert (tmp_path / FILE_NAME).read_text() == "{"
    (tmp_path / FILE_NAME).unlink()
    dialog.reject()
    assert '"mark": 1.0' in (tmp_path / FILE_NAME).read_text()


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
