"""A marked sheet in the window."""

from classroom import LESSON, lesson_of
from PySide6.QtTest import QTest

from estlab.engine.lessons.lesson import Student
from estlab.engine.lessons.library import for_students

LOCKED = LESSON.replace('free = ["mismatch"]', 'hide = ["answer"]')


def sit(app, text, step):
    lessons = app.window.workspace.lessons
    lessons.sign_in(Student("Ada", "1"))
    lessons.open(for_students(lesson_of(text)), step)
    return app.settle().window.views


def predict(app):
    box = app.window.views.lesson.boxes["guess"]
    app.click(box.choices["Oracle"])
    app.click(box.button)
    app.settle()


def test_a_later_step_leads_back_to_the_prediction_that_it_waits_for(app):
    views = sit(app, LESSON, 0)
    assert not app.canvas.isVisible()
    views.lessons.go(2)
    assert (app.settle().canvas.isVisible(), views.lesson.boxes["why"].isVisible()) == (False, False)
    app.click(views.lesson.back)
    assert (views.lessons.attempt.step, views.lesson.back.isVisible()) == (1, False)


def test_no_key_brings_back_a_hidden_sentence(app):
    sit(app, LOCKED, 1)
    predict(app)
    app.press("A")
    assert app.canvas.hidden == frozenset()
    assert "hides the sentence" in app.canvas.heading.answer.text()


def test_the_settings_close_while_all_are_locked(app):
    views = sit(app, LOCKED, 1)
    assert not views.panes.shows("settings")
    predict(app)
    views.lessons.go(2)
    assert views.panes.shows("settings")
    views.lessons.go(1)
    app.settle().press("F9")
    views.lessons.set_up()
    assert views.panes.shows("settings")


def test_the_arrow_steps_the_phase_once_a_typed_answer_is_kept(app):
    views = sit(app, LESSON, 1)
    predict(app)
    views.lessons.go(2)
    app.settle().press("Home")
    box = app.settle().window.views.lesson.boxes["why"]
    box.essay.setFocus()
    QTest.keyClicks(box.essay, "Because.")
    app.click(box.button)
    app.press("Right")
    assert app.settle().session.run.position == (0, 1)


def test_the_code_editor_makes_room_for_the_next_experiment_and_keeps_the_code(app):
    views = sit(app, LOCKED, 1)
    app.press("F6")
    views.code.editor.replace_text("# mine")
    predict(app)
    assert views.panes.shows("code")
    views.lessons.go(2)
    assert (views.panes.shows("code"), views.panes.shows("settings")) == (False, True)
    app.settle().press("F6")
    assert views.code.editor.text == "# mine"
