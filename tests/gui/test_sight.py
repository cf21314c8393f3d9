"""What is hidden and zoomed: how long it lasts, and where it stops."""

import numpy as np
import pytest
from classroom import lesson_of
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from estlab.engine.core.panel_state import ANSWER
from estlab.engine.workspace.work_reader import read_work
from estlab.engine.workspace.work_writer import save_work

LESSON = """# Hiding

## The race

```experiment
lab = "linear"
n_x = 4
n_y = 3
trials = 20
estimators = ["oracle", "generative", "discriminative"]

[step]
rows = [["mse_vs_n_t"]]
hide = ["generative", "answer"]
omit = ["discriminative"]
```
"""


def choose_a_preset(app):
    box = app.window.views.page.form.preset_box
    app.choose(box, box.itemText(0), settle=False)


@pytest.mark.parametrize(
    "leave",
    [
        choose_a_preset,
        lambda app: app.press("Ctrl+D"),
        lambda app: app.window.views.follow_link("linear-correlated-noise"),
        lambda app: app.window.workspace.lessons.open(lesson_of("# Another\n\nWords.")),
    ],
)
def test_what_a_step_hid_comes_back_with_another_experiment_or_lesson(app, leave):
    app.window.workspace.lessons.open(lesson_of(LESSON), 1)
    assert "The lesson hides" in app.settle().canvas.heading.answer.text()
    app.click(app.canvas.legend.chips["oracle"])
    app.set("n_t", "30")
    assert app.canvas.hidden == {"oracle", "generative", "discriminative", ANSWER}
    leave(app)
    app.wait(lambda: "discriminative" in app.canvas.legend.chips)
    assert app.canvas.hidden - app.canvas.view.hidden_at_first() == {"oracle"}
    assert app.canvas.panel_state.rows == ()


@pytest.mark.parametrize(("link", "view"), [("linear-claimed?trials=20", "claims"), ("linear-tall", "why")])
def test_a_link_opens_the_view_that_its_preset_names_and_else_keeps_the_view(app, link, view):
    app.canvas.show_tab("why")
    app.window.views.follow_link(link)
    assert app.canvas.panel_state.tab == view


@pytest.mark.parametrize(("notches", "scale"), [(-5, 8), (5, 0.001)])
def test_the_wheel_stops_at_the_limit_of_the_zoom(app, notches, scale):
    plot = app.canvas.cards["mse_vs_snr_db"].plot
    corner = plot.area.in_pixels().topLeft() + QPointF(15, 15)
    under_mouse = plot.area.position_at(corner)
    keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    for _ in range(12):
        turn = QWheelEvent(corner, plot.mapToGlobal(corner), QPoint(), QPoint(0, 120 * notches), *keys, False)
        QApplication.sendEvent(plot.viewport(), turn)
    assert np.diff(plot.area.ranges) == pytest.approx(scale * np.diff(plot.area.whole))
    # Longer tick labels move the area by a few pixels, which is a small share of the whole range.
    slack = 0.01 * np.diff(plot.area.whole).ravel()
    for position, (low, high), spare in zip(under_mouse, plot.area.ranges, slack, strict=True):
        assert low - spare < position < high + spare


def test_saved_work_keeps_zooms_even_of_a_view_out_of_sight(app, tmp_path):
    app.wheel(app.canvas.cards["mse_vs_n_t"].plot.viewport(), 2)
    (zoom,) = app.canvas.zooms()
    app.canvas.show_tab("trial")
    workspace = app.settle().window.workspace
    for path in (tmp_path / "first.estlab", tmp_path / "again.estlab"):
        save_work(workspace.snapshot(), path)
        workspace.load(read_work(path), path)
        assert app.settle().canvas.zooms() == ()
    app.canvas.show_tab("")
    (restored,) = app.settle().canvas.zooms()
    assert restored.panel == zoom.panel
    assert (*restored.x, *restored.y) == pytest.approx((*zoom.x, *zoom.y))


def test_hiding_the_card_with_the_focus_starts_no_second_layout(app, monkeypatch):
    canvas = app.canvas
    lay_out = canvas._lay_out
    depths = [0]

    def counted(at_once):
        depths.append(depths[-1] + 1)
        lay_out(at_once)
        depths.append(depths[-1] - 1)

    monkeypatch.setattr(canvas, "_lay_out", counted)
    for tab in canvas.view.tabs[::-1]:
        next(card for card in canvas.cards.values() if card.isVisible()).setFocus()
        canvas.show_tab(tab.key)
        assert app.settle().canvas.panel_state.panel == ""
    assert max(depths) == 1
