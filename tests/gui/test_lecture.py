"""Writing a lecture in the app, and giving it with a clicker."""

import numpy as np
import pytest
from classroom import lesson_of
from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtGui import QImage
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from scipy import ndimage

from estlab.engine.files.manual import manual_pages
from estlab.engine.lessons.equations import drawn_equation
from estlab.engine.lessons.lesson import Student
from estlab.engine.lessons.library import BUNDLED, bundled_lesson
from estlab.gui.course.chooser import LessonChooser
from estlab.gui.manual import Manual

TALK = r"""# A talk

Welcome.

## The rule {.slide}

<!-- Say this slowly. -->

$$\hat y = Ax + b$$

## The race

```experiment
lab = "linear"
n_x = 4
n_y = 3
trials = 20
estimators = ["oracle", "generative", "ridge"]

[step]
rows = [["mse_vs_n_t"]]
hide = ["generative"]
omit = ["ridge"]
```

Two rules start.

```question
ask = "Who wins?"
choices = ["Oracle", "Generative"]
answer = 1
predict = true
solution = "It knows H."
```

## Reasons

- One
- Two
"""


def present(app, text=TALK):
    app.window.workspace.lessons.open(lesson_of(text))
    app.press("F5")
    return app.refocus()


def words(app, widget):
    QApplication.processEvents()
    app.wait(lambda: widget.ready)
    return " ".join(widget.toPlainText().split())


def ink_of(app, text):
    image = app.window.grab(text.rect().translated(text.mapTo(app.window, QPoint()))).toImage()
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    grey = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4)[..., 1].astype(int)
    return abs(grey - grey[0, 0]) > 100


def test_a_clicker_alone_gives_a_talk(app):
    deck, seen = present(app).window.views.deck, []
    for _ in range(6):
        cards = [key for key, card in app.settle().canvas.cards.items() if card.isVisible()]
        seen.append((deck.slide.place, words(app, deck.text), cards, "generative" in app.canvas.hidden))
        assert not app.window.statusBar().isVisible()
        assert not cards or not deck.text.geometry().intersects(app.window.views.page.parent().geometry())
        app.press("PgDown")
    assert seen == [
        ("title", "Welcome.", [], False),
        ("full", "\ufffc", [], False),
        ("full", "Two rules start. Who wins? A) Oracle B) Generative", [], True),
        ("below", "Answer: Oracle. It knows H.", ["mse_vs_n_t"], True),
        ("below", "Answer: Oracle. It knows H.", ["mse_vs_n_t"], False),
        ("beside", "One Two", ["mse_vs_n_t"], False),
    ]
    assert (app.canvas.hidden, "ridge" in app.canvas.legend.chips) == ({"ridge"}, False)
    assert not app.window.workspace.unsaved
    app.press("Esc")
    assert (deck.slide, app.window.views.lesson.isVisible(), app.window.menuBar().isVisible()) == (
        None,
        True,
        True,
    )


@pytest.mark.parametrize(("hand_in", "shown"), [("false", "Why? Because."), ("true", "The end")])
def test_a_clicker_shows_an_answer_unless_the_lesson_is_marked(app, hand_in, shown):
    question = '```question\nask = "Why?"\nsolution = "Because."\n```'
    app.window.workspace.lessons.sign_in(Student("Ada", "1"))
    present(app, f"# A\n```lesson\nhand_in = {hand_in}\n```\n{question}\n## B\nThe end").press("PgDown")
    assert words(app, app.window.views.deck.text) == shown


def test_another_view_of_the_same_experiment_does_not_run_it_again(app):
    block = '```experiment\nlab = "linear"\nn_x = 4\ntrials = 20\n[step]\npanel = "{}"\n```'
    present(app, f"# A\n## B\n{block.format('mse_vs_n_t')}\n## C\n{block.format('mse_vs_snr_db')}").press(
        "PgDown"
    )
    state = app.settle().session.run.state
    app.press("PgDown")
    assert (app.settle().session.run.state is state, app.canvas.current.key) == (True, "mse_vs_snr_db")


def test_the_type_of_a_slide_shrinks_until_its_text_fits(app):
    steps = "".join(f"## Some\n\n{'Many words. ' * count}\n\n" for count in (2, 90, 2000))
    text, seen = present(app, f"# A\n\n{steps}").window.views.deck.text, []
    for _ in range(3):
        app.press("Right")
        words(app, text)
        seen.append((text.type_size, text.verticalScrollBar().maximum() > 0))
    assert seen[0][0] > seen[1][0] > seen[2][0] == 16
    assert [scrolls for _, scrolls in seen] == [False, False, True]


def test_an_equation_in_a_line_stands_on_the_baseline(app):
    text = present(app, "# A\n\n## B\n\nH $\\mathrm{H} \\qquad\\qquad y$").window.views.deck.text
    app.press("PgDown")
    words(app, text)
    ink, size = ink_of(app, text), text.type_size
    letter, equation = (
        np.flatnonzero(ink[:, at : at + 3 * size // 4].any(axis=1)).max() for at in (0, size + 4)
    )
    assert abs(letter - equation) <= 1


@pytest.mark.parametrize(
    "line",
    [
        r"| H | $\mathrm{H}$ | $\mathrm{H} \qquad \phantom{\hat{y}_p^2}$ | H |" + "\n|-|-|-|-|",
        r"H $\mathrm{H}$ $\mathrm{H} \qquad \phantom{\hat{y}_p^2}$ $\mathrm{H} \phantom{(}$",
    ],
)
def test_equations_of_any_height_share_the_baseline_of_their_row_or_line(app, line):
    text = present(app, f"# A\n\n## B\n\n{line}").window.views.deck.text
    app.press("PgDown")
    words(app, text)
    letters, count = ndimage.label(ink_of(app, text), np.ones((3, 3)))
    feet = [rows.stop for rows, _ in ndimage.find_objects(letters)]
    assert count >= 4
    assert max(feet) - min(feet) <= 1


def test_a_slide_gives_way_to_a_lab_until_the_next_step(app):
    present(app).press("Ctrl+1")
    assert app.canvas.isVisible()
    app.press("PgDown")
    assert not app.canvas.isVisible()


def test_only_the_speaker_sees_the_notes_and_the_clicker_works_there_too(app):
    views = present(app).window.views
    app.press("Shift+F5")
    views.speaker.activateWindow()
    app.wait(views.speaker.isActiveWindow)
    QTest.keyClick(views.speaker, Qt.Key.Key_PageDown)
    assert words(app, views.speaker.notes) == "The rule Say this slowly."
    assert words(app, views.speaker.next).startswith("Next: The race Two rules start. Who wins?")
    assert "slowly" not in words(app, views.deck.text)
    QTest.keyClick(views.speaker, Qt.Key.Key_PageDown)
    assert "Oracle It knows H." in words(app, views.speaker.notes)


def test_an_accent_at_the_start_of_a_row_is_inside_its_picture():
    svg = drawn_equation(r"\begin{aligned}\hat{\mathbf y} &= 1 \\ a &= 2\end{aligned}").svg
    renderer = QSvgRenderer(
        svg.replace("currentColor", "black")
        .replace("<path", '<g id="ink"><path', 1)
        .replace("</svg>", "</g></svg>")
        .encode()
    )
    assert (
        renderer.viewBoxF().left()
        <= renderer.boundsOnElement("ink").left()
        < renderer.boundsOnElement("ink").right()
    )


def test_a_newcomer_starts_the_guided_lesson_and_chooses_another_by_keyboard(app):
    button, lessons = app.window.transport.buttons["lesson"], app.window.workspace.lessons
    assert (button.text(), button.toolButtonStyle()) == (
        "Guided lesson",
        Qt.ToolButtonStyle.ToolButtonTextBesideIcon,
    )
    app.click(button)
    app.click(app.window.views.lesson.onward)
    assert (lessons.attempt.lesson, lessons.attempt.step) == (bundled_lesson("linear"), 1)
    app.press("Ctrl+Shift+O")
    chooser = app.dialog(LessonChooser)
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Return):
        QTest.keyClick(chooser.focusWidget(), key)
    assert lessons.attempt.lesson is bundled_lesson(BUNDLED[1])


def test_a_question_shows_its_marks_and_not_its_id(app):
    app.window.workspace.lessons.open(lesson_of(), 1, preview=True)
    boxes = app.window.views.lesson.boxes.values()
    assert [box.state.text() for box in boxes] == ["<span>1 mark</span>", "<span>2 marks</span>"]


def test_help_opens_at_the_lab_and_follows_links_and_searches(app):
    app.press("Shift+F1")
    manual = app.dialog(Manual)
    assert words(app, manual.text).startswith(manual_pages()["linear"].title)
    manual.text.anchorClicked.emit(QUrl("lessons.md#formulas"))
    assert words(app, manual.text).startswith("Writing a lesson")
    assert manual.text.verticalScrollBar().value() > 500
    QTest.keyClicks(manual.search, "lower bound: 1/(n")
    words(app, manual.text)
    assert manual.list.currentItem().text() == "Glossary"
    assert manual.text.textCursor().selectedText() == "lower bound: 1/(n"
    manual.open_at("gan")
    words(app, manual.text)
    assert 'href="try:gan-ring8"' in manual.text.toHtml()
    manual.text.anchorClicked.emit(QUrl("try:gan-ring8"))
    assert app.session.entry.name == "gan"


def test_a_closed_manual_is_let_go_and_opens_again(app):
    app.press("Shift+F1")
    app.dialog(Manual).close()
    app.wait(lambda: app.window.findChild(Manual) is None)
    manual = app.window.views.open_manual("gan")
    assert words(app, manual.text).startswith(manual_pages()["gan"].title)


def test_an_added_view_keeps_its_zoom_and_its_pinned_run(app):
    app.press("P")
    app.settle().set("snr_db", "3")
    key, card = next((key, card) for key, card in app.canvas.cards.items() if card.isVisible())
    app.wheel(card.plot.viewport(), 2)
    zooms, pinned = app.canvas.zooms(), app.session.comparison.pinned
    assert [zoom.panel for zoom in zooms] == [key]
    app.press("Ctrl+Shift+A")
    lesson = app.settle().window.workspace.lessons.attempt.lesson

    app.window.workspace.load(None)
    app.window.workspace.lessons.open(lesson, len(lesson.steps) - 1, preview=True)
    again = app.settle().session.comparison.pinned
    assert again.lab.tables(again.state) == pinned.lab.tables(pinned.state)
    assert np.array(app.canvas.zooms()[0][1:]) == pytest.approx(np.array(zooms[0][1:]))
    app.window.workspace.lessons.move(-1)
    assert (app.session.comparison.pinned, app.canvas.zooms()) == (None, ())


@pytest.mark.parametrize("closes_editor", [False, True])
def test_presenting_takes_the_editors_text_and_stops_at_a_mistake(app, closes_editor):
    source = app.window.views.source
    app.window.workspace.lessons.open(lesson_of(TALK), 3)
    app.press("F7")
    source.editor.replace_text(TALK.replace("n_x = 4", "n_x = many"))
    if closes_editor:
        app.press("F7")
    app.press("F5")
    assert not app.settle().window.theme.presenting
    assert not app.window.menus.actions["present"].isChecked()
    assert source.message.isVisible()
    source.editor.replace_text(TALK.replace("- Two", "- Three"))
    app.refocus().press("F5")
    assert "Three" in app.settle().window.views.deck.slide.text
