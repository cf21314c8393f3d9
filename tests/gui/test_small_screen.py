"""On a small screen with the side panes open, nothing is cut off."""

import re

import pytest
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLabel, QStyleOptionComboBox, QToolButton, QWidget

from estlab.engine.lessons.lesson import Student
from estlab.engine.lessons.typeset import typeset
from estlab.gui.dialogs import Dialog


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
    for chip in list(app.canvas.cards["risk"].legend.chips.values()):
        app.click(chip)
    assert [key for key, card in app.canvas.cards.items() if card.plot.hint] == ["risk"]
    app.click(app.canvas.heading.buttons["costs"])
    assert len(app.settle().canvas.cards["risks"].plot.panel.marks[0].rows) == 4


def test_inline_equations_sit_on_the_baseline():
    text = typeset("$10^{d/10}$\n\nand $y_k$", {})
    assert re.findall(r"vertical-align: (\w+)", text.html) == ["baseline", "middle"]


@pytest.mark.parametrize("size", [(1280, 680), (960, 480), (850, 440)])
def test_no_pane_enlarges_the_window_or_leaves_it(open_window, size):
    app = open_window(lab="gan", iterations=5).settle()
    window = app.window
    window.resize(*size)
    window.workspace.lessons.sign_in(Student("Ada", "1"))
    for keys in ("F1", "F7", "F9", "F6", "F9", "F7"):
        app.press(keys)
        app.settle().settle()
        assert window.size().toTuple() == size
        buttons = [button for button in window.views.panes.findChildren(QToolButton) if button.isVisible()]
        for button in buttons:
            if not window.views.page.form.isAncestorOf(button):  # The form scrolls.
                assert button.visibleRegion().boundingRect() == button.rect(), (keys, button.text())
        assert squeezed(window.transport) == []
    assert window.views.source.buttons["Save…"] in buttons


def test_the_editor_goes_under_the_lesson_to_leave_room_for_the_settings(app):
    views = app.window.views
    for keys in ("F1", "F7", "F9"):
        app.press(keys)
    app.settle()
    assert all(views.panes.shows(name) for name in ("settings", "lesson", "source"))
    assert views.source.y() > views.lesson.geometry().bottom()
    assert app.canvas.width() >= 400


def test_a_dialog_is_no_larger_than_the_screen(app):
    dialog = Dialog(app.window)
    dialog.resize(5000, 5000)
    dialog.open()
    assert app.window.screen().availableGeometry().contains(dialog.rect())


def test_no_widget_sets_its_own_height_while_it_is_resized(open_window, monkeypatch):
    """That starts the layout again from inside itself, which can overflow the stack."""
    app = open_window(lab="gan", iterations=5, data="drawn").settle()
    app.press("F1")
    pad = app.field("points").pad
    app.wait(lambda: all(text.ready for text in app.window.views.lesson.texts))
    set_heights = []
    monkeypatch.setattr(QWidget, "setFixedHeight", lambda widget, height: set_heights.append(widget))
    for width in (1100, 1400):
        app.window.resize(width, 700)
        app.window.views.page.form.parentWidget().setFixedWidth(width // 4)
        app.settle().settle()
        assert pad.height() == pad.width()
        for text in app.window.views.lesson.texts:
            assert text.isHidden() or text.height() >= text.document().size().height()
    assert set_heights == []
