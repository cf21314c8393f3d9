"""test_worked_lab.py runs these, in a copy of the project that has the lab of docs/development.md."""

import pytest

import estlab
from estlab.engine.course.marking import verify
from estlab.engine.lessons.lesson import Student
from estlab.engine.lessons.library import bundled_lesson
from estlab.engine.lessons.rehearsal import rehearse
from estlab.gui.export.figure import FigureDialog


def test_uniform_goes_through_the_form_export_saving_and_marking(open_window, tmp_path):
    app, lesson = open_window(lab="uniform").settle(), bundled_lesson("uniform")
    lessons = app.window.workspace.lessons
    before = app.curve("mse", "Twice the mean").y
    assert app.set("theta", "3").curve("mse", "Twice the mean").y == pytest.approx(9 * before)

    app.press("Ctrl+E")
    app.dialog(FigureDialog).save_button.click()
    app.answer_file_dialog(tmp_path / "figure", "svg")
    assert "Twice the mean" in (tmp_path / "figure.svg").read_text("utf-8")

    lessons.sign_in(Student("Ada", "1"))
    lessons.open(lesson, 1)
    app.settle()
    lessons.answer(lesson.steps[1].questions[0], f"{before[-1]:.3g}")
    app.press("Ctrl+S")
    app.answer_file_dialog(tmp_path / "work.estlab")
    (verdict,) = verify(tmp_path / "work.estlab", lesson, run_code=False)
    assert (verdict.real, verdict.marks, verdict.problems) == ("yes", {"mse": 1}, [])
    assert estlab.load(tmp_path / "work.estlab").tables["mse"]["mse"][:5] == pytest.approx(before)
    assert all(sound for sound, _ in rehearse(lesson, None))


def test_uniform_meets_its_exact_curves():
    mean, exact_mean, largest, exact_largest = estlab.run("uniform", trials=4000).figure().axes[0].lines
    # A squared error's sd is at most √8 times its mean here, so 4 standard errors are 18%, or 0.09 in log10.
    assert mean.get_ydata() == pytest.approx(exact_mean.get_ydata(), abs=0.09)
    assert largest.get_ydata() == pytest.approx(exact_largest.get_ydata(), abs=0.09)
