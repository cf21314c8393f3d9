"""What a class sees of a slide, on a screen of 1280 by 720 pixels."""

from dataclasses import replace

import numpy as np
import pytest
from classroom import lesson_of
from PySide6.QtCore import QPoint
from PySide6.QtGui import QFontInfo, QPainter
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel

from estlab.engine.core.charts import Axis, Line, Panel, Story, Style, View
from estlab.engine.lessons.library import LECTURES, bundled_lesson

TALK = """# A talk

## Pairs

```experiment
lab = "linear"
n_x = 4
n_y = 3
trials = 5

[step]
rows = [["pairs", "mse_vs_n_t"]]
```

Two rules start.
"""
STAGE = '# A\n## B\n```experiment\nlab = "gan"\n[step]\nposition = 1\n```\nA game.'


def project(app, lesson, step=0):
    app.window.workspace.lessons.open(lesson, step)
    app.window.views.presenter.present(True)
    app.window.showNormal()
    app.window.resize(1280, 720)
    return app.refocus().settle().window.views.deck


def move_mouse(app, x):
    QTest.mouseMove(app.window.windowHandle(), QPoint(x, 300))
    QApplication.processEvents()


def rest_mouse(app):
    app.window.views.idle.timer.start(0)
    app.wait(lambda: not app.window.theme.shows_controls)
    QApplication.processEvents()


def plots(app):
    return [card.plot for card in app.canvas.cards.values() if card.isVisible()]


def places(app):
    return [(plot.mapTo(app.window, QPoint()), plot.area.in_pixels()) for plot in plots(app)]


@pytest.fixture
def painted(monkeypatch):
    """Gathers each text that the app paints by hand, with the size of its type in pixels."""
    found = {}

    def spy_on(name):
        paint = getattr(QPainter, name)

        def spy(painter, *arguments):
            text = arguments[-1] if name == "drawText" else arguments[-1].text()
            if text:
                found[text] = QFontInfo(painter.font()).pixelSize() * painter.transform().m11()
            paint(painter, *arguments)

        monkeypatch.setattr(QPainter, name, spy)

    spy_on("drawText")
    spy_on("drawStaticText")
    return found


def test_the_controls_wait_for_the_mouse_and_move_nothing(app, painted):
    deck = project(app, lesson_of(TALK), 1)

    def in_sight():
        painted.clear()
        app.window.grab()
        buttons = [each for each in app.window.findChildren(QAbstractButton) if each.isVisible()]
        return {
            "buttons": any(not hasattr(button, "entry") for button in buttons),  # other than the legend's
            "transport": app.window.transport.isVisible(),
            "seed": any(
                "seed" in each.text() for each in app.window.findChildren(QLabel) if each.isVisible()
            ),
            "hint": any("drag" in text for text in painted),
        }

    rest_mouse(app)
    at_rest = places(app)
    assert (deck.number.text(), deck.number.isVisible()) == ("1 / 1", True)
    assert not any(in_sight().values())
    move_mouse(app, 500)
    move_mouse(app, 510)
    assert all(in_sight().values()), in_sight()
    assert places(app) == at_rest
    assert app.window.transport.mapTo(app.window, app.window.transport.rect().bottomLeft()).y() < 50
    rest_mouse(app)
    assert not any(in_sight().values())

    app.window.report("This step locks n_x.")
    assert (deck.status.text(), deck.status.isVisible()) == ("This step locks n_x.", True)
    rest_mouse(app)
    app.press("Esc")
    assert (app.window.theme.shows_controls, app.window.transport.isVisible()) == (True, True)


@pytest.mark.parametrize(("key", "keeps_line"), [("hide", True), ("omit", False)])
def test_a_sentence_keeps_its_line_only_if_a_click_will_show_it(app, key, keeps_line):
    project(app, lesson_of(TALK.replace("[step]", f'[step]\n{key} = ["answer"]')), 1)
    assert app.canvas.heading.answer.isVisible() == keeps_line


def test_the_rows_of_a_table_are_evenly_spaced_with_or_without_equations(app):
    table = "| Name |\n|---|\n| Plain |\n| Deep $x_j$ |\n| Flat $x$ |\n| Last |"
    text = project(app, lesson_of(f"# A\n## B\n{table}"), 1).text
    app.wait(lambda: text.ready)
    document = text.document()
    cells = [document.find(word).block() for word in ("Plain", "Deep", "Flat", "Last")]
    tops = [document.documentLayout().blockBoundingRect(cell).top() for cell in cells]
    assert np.ptp(np.diff(tops)) <= 1


def test_a_formula_opens_on_a_slide_by_key_and_by_mouse(app):
    project(app, lesson_of(STAGE.replace("gan", "classical")), 1)
    rest_mouse(app)
    app.press("F2")
    assert app.canvas.formula.isVisible()
    app.press("Esc")
    move_mouse(app, 400)
    move_mouse(app, 410)
    button = app.canvas.legend.chips[app.canvas.formula_keys()[0]].formula_button
    assert button.isVisible()
    app.click(button)
    assert app.canvas.formula.isVisible()


def test_a_long_story_gets_a_higher_box_which_then_stays(app, painted):
    project(app, lesson_of(STAGE), 1)
    view = app.canvas.view

    def tell(sentence):
        story = Story(sentence, ("One", "Two"), "One", ("a = b",))
        app.canvas.show_view(
            view.mapped(lambda p: replace(p, marks=(story,)) if p.is_story else p), together=True
        )
        QApplication.processEvents()
        painted.clear()
        app.canvas.cards["story"].grab()
        return app.canvas.cards["story"].height(), max(
            size for text, size in painted.items() if "Word" in text
        )

    short_height, usual_type = tell("Word.")
    long_height, long_type = tell("Words and words. " * 22)
    assert (long_height > short_height, long_type) == (True, usual_type)
    assert tell("Word.") == (long_height, usual_type)


def test_a_square_plot_is_square_as_soon_as_it_is_drawn(app):
    for top in (1, 1e5, 1):  # The labels of the ticks change their width.
        line = Line("a", (), Style("blue"), np.array([0.0, 1.0]), np.array([0, top]))
        panel = Panel("square", "A", Axis("x"), Axis("y"), (line,), square=True)
        app.canvas.show_panel_state(replace(app.canvas.panel_state, rows=(("square",),)))
        app.canvas.show_view(View(((panel,),), ()), together=True)
        area = app.canvas.cards["square"].plot.area
        assert area.width() == pytest.approx(area.height(), abs=1.5)


@pytest.mark.parametrize("name", LECTURES)
def test_every_slide_of_a_lecture_can_be_read_from_the_back_row(app, painted, name):
    """Each run is held at its first result, whose layout is that of the last."""
    lesson = bundled_lesson(name)
    held = {step.scene: replace(step.scene, position=0, pinned=None) for step in lesson.steps if step.scene}
    steps = tuple(replace(step, scene=held.get(step.scene)) for step in lesson.steps)
    deck = project(app, replace(lesson, steps=steps))
    lessons = app.window.workspace.lessons
    faults = []

    def look():
        if deck.slide.has_plots:
            app.settle()
        QApplication.processEvents()
        app.wait(lambda: deck.title.ready and deck.text.ready)
        painted.clear()
        app.window.grab()
        labels = [each for each in app.window.findChildren(QLabel) if each.isVisible() and each.text()]
        sizes = painted | {each.text(): each.fontInfo().pixelSize() for each in labels}
        found = [f"{size:.0f} px: {text}" for text, size in sizes.items() if size < 16]
        for text in (deck.title, deck.text):
            if text.isVisible() and text.verticalScrollBar().isVisible():
                found.append(f"too long for 16 px: {text.toPlainText()}")
        heights = [plot.height() for plot in plots(app) if not plot.panel.is_picture]
        if heights and max(heights) < 440:
            found.append(f"the main plot is {max(heights)} px high")
        faults.extend(f"{lessons.attempt.step}, {deck.slide.title}: {fault}" for fault in found)

    for number in range(len(steps)):
        lessons.go(number)
        look()
        if lessons.awaits_prediction:
            lessons.reveal()
            look()
        while lessons.reveal_answer():
            look()
    assert faults == []
