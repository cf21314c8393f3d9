"""A legend entry opens its formula, and a colour bar has its label."""

from dataclasses import replace

import numpy as np
import pytest
from gated_lab import Gate, GatedLab
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from estlab.engine.core.charts import Axis, Heat, LegendEntry, Panel, Style, View

PLAIN = LegendEntry("plain", "Plain", Style("ink"))
MEAN = LegendEntry("mean", "Mean", Style("blue"), formula=r"$$\bar x$$ It is told the samples.")
OWN = LegendEntry("own", "<b>Own", Style("green"), formula="It is told nothing.")


class FormulaLab(GatedLab):
    def view(self, state, phase=0, wanted=()):
        ends = np.array([0.0, 1])
        lines = tuple(entry.line(ends, ends * slope) for slope, entry in enumerate((PLAIN, MEAN, OWN)))
        curves = Panel("curves", "Curves", Axis("x"), Axis("y"), lines, legend=(OWN,))
        heat = Heat("Gain", (), np.eye(2), ((0, 1), (0, 1)))
        label = f"Gain at level {self.settings.level}"
        field = Panel("map", "Map", Axis("x"), Axis("y"), (heat,), colour_range=(0, 1), colour_label=label)
        return View(((curves, field),), (PLAIN, MEAN))


@pytest.fixture
def app(open_window):
    gate = Gate(allowed=10)
    entry = replace(gate.labs()["linear"], build=lambda settings: FormulaLab(settings, gate))
    return open_window({"linear": entry}).settle()


def formula(app):
    pane = app.canvas.formula
    app.settle().wait(lambda: pane.text.ready)
    return pane.text.toPlainText().strip() if pane.isVisible() else None


def test_the_button_opens_the_formula_and_the_rest_of_the_entry_hides_the_curve(app):
    chips = app.canvas.legend.chips
    assert [key for key, chip in chips.items() if chip.formula_button.isVisible()] == ["mean"]
    app.click(chips["mean"].formula_button)
    assert "told the samples" in formula(app)
    assert 'src="picture:0"' in app.canvas.formula.text.toHtml()
    assert not app.canvas.hidden
    assert not any(
        card.geometry().intersects(app.canvas.formula.geometry()) for card in app.canvas.cards.values()
    )

    QTest.mouseClick(chips["mean"], Qt.MouseButton.LeftButton, pos=QPoint(10, 10))
    assert app.canvas.hidden == {"mean"}
    assert "told the samples" in formula(app.set("level", "2"))
    app.click(chips["mean"].formula_button)
    assert formula(app) is None


def test_keys_go_through_the_formulas_while_presenting(app):
    app.press("F5")
    app.refocus().press("F2")
    assert "told the samples" in formula(app)
    assert app.canvas.formula.text.type_size >= 16
    app.press("F2")
    assert formula(app) == "It is told nothing."
    assert "&lt;b&gt;Own" in app.canvas.formula.title.text()
    app.press("F2")
    assert formula(app) is None
    app.press("Shift+F2")
    assert formula(app) == "It is told nothing."
    app.press("Esc")
    assert (formula(app), app.window.theme.presenting) == (None, True)


def test_the_colour_bar_follows_its_label(app):
    axis = app.canvas.cards["map"].plot.getAxis("right")
    app.set("level", "3")
    assert axis.label.isVisible()
    assert axis.label.toPlainText().strip() == "Gain at level 3"
