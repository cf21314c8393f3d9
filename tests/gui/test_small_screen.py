"""At 1280 x 720 with the side panes open, nothing is cut off."""

import re

import pytest
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLabel, QStyleOptionComboBox

from estlab.engine.lessons.lesson import Student
from estlab.engine.lessons.typeset import typeset


def squeezed(parent):
    found = (
        parent.findChildren(QAbstractButton) + parent.findChildren(QComboBox) + parent.findChildren(QLabel)
    )
    return [w for w in found if w.isVisible() and w.width() < w.minimumSizeHint().width()]


@pytest.mark.parametrize("editor", [False, True])
def test_the_run_bar_and_the_editor_keep_their_words(open_window, editor):
    app = open_window(lab="gan", iterations=5).settle()
    app.press("F1")
    if editor:
        app.window.workspace.lessons.sign_in(Student("Ada", "1"))
        app.press("F6")
    app.settle()
    assert app.window.views.page.pacing.speed.box.isVisible()
    assert squeezed(app.window.transport) + squeezed(app.window.views.code) == []
    for card in app.canvas.cards.values():
        assert all(card.legend.rect().contains(chip.geometry()) for chip in card.legend.chips.values())


def test_a_long_choice_ends_in_an_ellipsis(app):
    box, option = app.window.views.page.form.preset_box, QStyleOptionComboBox()
    box.addItem("A long title " * 9)
    box.setCurrentIndex(box.count() - 1)
    box.initStyleOption(option)
    assert re.fullmatch("A long title.*…", option.currentText)


def test_a_panel_says_so_when_all_its_curves_are_hidden(open_window):
    app = open_window(lab="bayes", iterations=20).settle()
    app.click(app.canvas.heading.buttons["learning"])
    app.click(app.settle().canvas.legend.chips["neural"])
    assert [key for key, card in app.canvas.cards.items() if card.plot.hint] == ["risk"]
    app.click(app.canvas.heading.buttons["costs"])
    assert len(app.settle().canvas.cards["risks"].plot.panel.marks[0].rows) == 4


def test_inline_equations_sit_on_the_baseline():
    text = typeset("$10^{d/10}$ and $y_k$", {})
    assert re.findall(r"vertical-align: (\w+)", text.html) == ["baseline", "middle"]
