"""A seeded random user. It works whatever is on screen, and does not wait for runs to end."""

import faulthandler
import random
import re
import sys
import time
from collections import Counter, deque
from itertools import product
from unittest import mock

from classroom import LEAST_SQUARES, LESSON
from monkey_files import answer_file_dialog, files_in, lay_out
from PySide6.QtCore import QEvent, QEventLoop, QPoint, QPointF, QSize, Qt, QTimer, QUrl
from PySide6.QtGui import QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMenu,
    QMessageBox,
    QPlainTextEdit,
    QProgressDialog,
    QSlider,
    QToolButton,
)

from estlab.engine.core.errors import InputError
from estlab.engine.files.resources import opening_of, presets
from estlab.engine.labs import LABS
from estlab.engine.lessons.library import BUNDLED, bundled_lesson
from estlab.gui.course.marking.dialog import MarkingDialog
from estlab.gui.course.text_editor import Editor
from estlab.gui.export.figure import FigureDialog
from estlab.gui.form.pad import Pad
from estlab.gui.handout.dialog import HandoutDialog
from estlab.gui.manual import Manual
from estlab.gui.plot.legend import FormulaButton
from estlab.gui.tasks import Task

LEFT = Qt.MouseButton.LeftButton
WORDS = ["", "0", "1", "2", "3", "7", "20", "40", "-1", "0,5", "0.01", "1e-3", "1e9", "1,000", "2; 9"]
WORDS += ["<b>", "z*a", "=", "3x2", "30x1.5", "1.5x1.5", "mean"]
LOSSES = ["t", "-t", "0", "-exp(t)", "exp(t^2)", "log(t)", "1/t", "-t^2", "-abs(t)", "sqrt(t)", "tanh(", "x"]
LOSSES += ["log(sigmoid(t))", "log(1 - sigmoid(t))", "1e30*t", "1e-30*t", "sin(9*t)"]
TEXTS = [
    LEAST_SQUARES,
    LESSON,
    "def fit(x, y, told):\n    while True: pass",
    "def fit(:",
    "# A\n```question\n",
]
KEYS = ["Tab", "Tab", "Space", "F8"] * 2 + ["Shift+Tab", "Return", "Esc", "3", "Backspace"]
KEYS += ["Left", "Right", "Up", "Down", "Home", "End", "PgDown", "PgUp"]
PATIENCE = 120  # seconds for one action, after which the threads' stacks are printed
MOVES = {"menu": 22, "button": 16, "type": 12, "slide": 8, "choose": 8, "press": 8, "wait": 6, "poke": 6}
MOVES |= {"tab": 7, "grab": 9, "preset": 4, "check": 4, "lecture": 3, "manual": 2, "loss": 2, "write": 2}
MOVES |= {"draw": 1, "drop": 2, "resize": 1, "save_and_reopen": 1, "export": 1, "mark": 0.4}
MOVES |= {"formula": 3, "handout": 0.5}
PLACES = {
    *("Export a figure", "Export an animation", "Lessons", "Mark a class", "manual", "speaker's notes"),
    *("slide with plots", "slide without plots", "code editor", "lesson editor", "drawing pad"),
    *("saved a figure", "saved an animation", "typed a mark", "saved a gradebook", "saved feedback"),
    *("photograph", "typed loss", "dragged a handle", "dragged a rule"),
    *("formula pane", "Export a handout", "writing a handout", "a slide's controls"),
}
SAVES = {"Save the figure": "a figure", "Save the animation": "an animation"}
SAVES |= {"Save the gradebook": "a gradebook", "Save the feedback": "feedback"}


def every_place():
    """Give what a long run must reach: the places above, and the views that any preset has."""
    experiments = [*map(opening_of, LABS.values()), *(preset.experiment() for preset in presets().values())]
    return PLACES | {f"{each.entry.name}: {tab.key}" for each in experiments for tab in each.build().tabs}


def is_drawn_from(shown, panel):
    """A lesson's step that omits a curve or a picture shows a copy of the panel, with the same data."""
    if shown.marks is panel.marks:
        return shown.answer == panel.answer
    pixels = [picture.pixels for picture in panel.pictures]
    return bool(shown.pictures) and all(any(each.pixels is p for p in pixels) for each in shown.pictures)


class Monkey:
    def __init__(self, window, folder, seed):
        self.window, self.views, self.folder, self.rng = window, window.views, folder, random.Random(seed)
        self.log, self.visited = deque(maxlen=25), Counter()
        self.actions = self.checked = 0
        lay_out(folder, seed)

    # With these mocks, no sound player or PDF viewer starts.
    @mock.patch("estlab.gui.documents.QDesktopServices", mock.Mock())
    @mock.patch("estlab.gui.course.marking.dialog.QDesktopServices", mock.Mock())
    @mock.patch("estlab.gui.export.animation.MAX_FRAMES", 3)  # Each frame takes a good part of a second.
    def play(self, actions):
        try:
            for _ in range(actions):
                faulthandler.dump_traceback_later(PATIENCE, exit=True, file=sys.__stderr__)
                self.actions += 1
                if not self.answer_dialog():
                    self.log.append(move := self.rng.choices(list(MOVES), list(MOVES.values()))[0])
                    getattr(self, move)()
                self.spin(0)
                self.look()
            while self.answer_dialog():
                self.actions += 1
                self.spin(0)
        finally:
            faulthandler.cancel_dump_traceback_later()

    def look(self):
        """Count what is in sight. Any error but a refusal is a fault."""
        views, session, canvas = self.views, self.views.session, self.views.canvas
        error, settings = session.playback.error, dict(session.settings)
        if not isinstance(error, InputError | None):
            raise AssertionError(session.settings, self.log) from error
        drawn = session.playback.frame and canvas.isVisible() and canvas.view is session.playback.frame.view
        tab = canvas.panel_state.layout(canvas.view.tabs) if drawn else None
        places = {
            f"{session.entry.name}: {tab and tab.key}": tab,
            "slide without plots": views.deck.is_full,
            "slide with plots": views.deck.slide and not views.deck.is_full,
            "a slide's controls": views.deck.slide and views.theme.shows_controls,
            "formula pane": canvas.formula.isVisible(),
            "speaker's notes": views.speaker.isVisible(),
            "code editor": views.code.isVisible(),
            "lesson editor": views.source.isVisible(),
            "photograph": drawn and type(session.run.lab).__name__ == "PhotoLab",
            "typed loss": drawn and settings.get("loss") == "typed",
        }
        self.visited.update(place for place, in_sight in places.items() if in_sight)

    def spin(self, milliseconds):
        loop = QEventLoop()
        QTimer.singleShot(milliseconds, loop.quit)
        loop.exec()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def pick(self, kind, inside=None):
        found = [w for w in (inside or self.window).findChildren(kind) if w.isVisible() and w.isEnabled()]
        widget = self.rng.choice(found) if found else None
        self.log.append((kind.__name__, widget and (widget.accessibleName() or widget.toolTip()[:40])))
        return widget

    def spot(self, widget):
        return QPoint(self.rng.randrange(max(widget.width(), 1)), self.rng.randrange(max(widget.height(), 1)))

    def menu(self):
        actions = [a for menu in self.window.menus.menus.values() for a in menu.actions()]
        usable = [a for a in actions if a.isEnabled() and a.isVisible() and a.text() not in ("", "&Quit")]
        self.log.append((action := self.rng.choice(usable)).text())
        action.trigger()

    def button(self, inside=None):
        if button := self.pick(QAbstractButton, inside):
            self.log.append(button.text())
            if isinstance(button, QToolButton) and button.menu():  # Its click waits until the menu closes.
                QTimer.singleShot(0, button.menu().close)
            button.click()

    def type(self, inside=None, words=WORDS):
        if entry := self.pick(QLineEdit, inside):
            self.log.append(word := self.rng.choice(words))
            entry.selectAll()
            QTest.keyClicks(entry, word)
            if self.rng.random() < 0.85:
                QTest.keyClick(entry, Qt.Key.Key_Return)

    def press(self, inside=None):
        """Wherever the focus happens to be."""
        (inside or self.window).activateWindow()
        for key in self.rng.choices(KEYS, k=self.rng.randrange(1, 5)):
            if QApplication.activeModalWidget() is inside:
                self.log.append(key)
                QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(key))
        while popup := QApplication.activePopupWidget():
            popup.close()

    def write(self):
        if (editor := self.pick(QPlainTextEdit)) and not editor.isReadOnly():
            (editor.replace_text if isinstance(editor, Editor) else editor.setPlainText)(
                self.rng.choice(TEXTS)
            )

    def drag(self, widget, start=None):
        QTest.mousePress(widget, LEFT, pos=start or self.spot(widget))
        for _ in range(self.rng.randrange(4)):
            QTest.mouseMove(widget, self.spot(widget))
            self.spin(0)
        QTest.mouseRelease(widget, LEFT, pos=self.spot(widget))

    def slide(self):
        if slider := self.pick(QSlider):
            self.drag(slider)

    def choose(self, inside=None):
        if box := self.pick(QComboBox, inside):
            self.choose_in(box)

    def choose_in(self, box):
        if box.count():
            box.setCurrentIndex(index := self.rng.randrange(box.count()))
            self.log.append(box.currentText())
            box.activated.emit(index)

    def row(self, inside):
        if rows := self.pick(QAbstractItemView, inside):
            QTest.mouseClick(rows.viewport(), LEFT, pos=self.spot(rows.viewport()) / self.rng.choice([1, 4]))
            QTest.keyClick(rows, Qt.Key.Key_Space)

    def plots(self):
        return [card.plot for card in self.views.canvas.cards.values() if card.isVisible()]

    def poke(self):
        if plots := self.plots():
            self.log.append((plot := self.rng.choice(plots)).panel.key)
            QTest.mouseMove(plot.viewport(), spot := self.spot(plot))
            turn, phase = QPoint(0, 120 * self.rng.randrange(-9, 9)), Qt.ScrollPhase.NoScrollPhase
            none = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
            if self.rng.random() < 0.3:
                wheel = QWheelEvent(spot, plot.mapToGlobal(spot), QPoint(), turn, *none, phase, False)
                QApplication.sendEvent(plot.viewport(), wheel)
            self.drag(plot.viewport())

    def grab(self):
        """Look for something that can be dragged, since a random press seldom hits it."""
        plots, takes_rules = self.plots(), self.rng.random() < 0.5
        for _, plot in product(range(200), self.rng.sample(plots, len(plots))):
            rule = plot.targets().rule_at(QPointF(spot := self.spot(plot)))
            if takes_rules if rule else plot.targets().stroke_at(QPointF(spot)):
                self.log.append((plot.panel.key, spot))
                self.visited["dragged a rule" if rule else "dragged a handle"] += 1
                self.drag(plot.viewport(), spot)
                return

    def draw(self):
        self.window.menus.actions["lab_gan"].trigger()
        self.fill_in("data", "Draw")
        self.spin(0)
        if pad := self.pick(Pad):
            self.visited["drawing pad"] += 1
            self.drag(pad)

    def fill_in(self, key, option):
        """Choose an option in the form, unless a lesson has locked it."""
        if not (pane := self.window.menus.actions["settings"]).isChecked():
            pane.trigger()
        field = self.views.page.form.fields[key]
        if not (header := self.views.page.form.groups[field.setting.control.group].header).isChecked():
            header.click()
        if (box := field.findChild(QComboBox)).isEnabled():
            box.setCurrentIndex(index := box.findText(option, Qt.MatchFlag.MatchStartsWith))
            assert index >= 0
            box.activated.emit(index)

    def loss(self):
        if self.views.session.entry.name == "gan":
            self.fill_in("loss", "Design")
            for key in self.rng.choices(["phi", "psi"], k=2):
                self.type(self.views.page.form.fields[key], LOSSES)

    def rarest(self, names):
        return min(names, key=lambda name: (self.visited[name], self.rng.random()))

    def tab(self):
        if buttons := self.views.canvas.heading.buttons:
            names = {f"{self.views.session.entry.name}: {key}": button for key, button in buttons.items()}
            self.log.append(name := self.rarest(names) if self.rng.random() < 0.5 else None)
            (names.get(name) or self.rng.choice(list(buttons.values()))).click()
            self.rest(0.3)

    def preset(self):
        """Each has its turn, by the link that lessons and the manual use."""
        self.log.append(name := self.rarest(presets()))
        self.visited[name] += 1
        self.views.lesson.link_followed.emit(name)
        self.rest(0.5)

    def lecture(self):
        if not self.views.deck.slide:
            self.log.append(name := self.rng.choice(BUNDLED))
            self.views.lessons.open(bundled_lesson(self.rng.choice([name, "lecture"])))
            self.views.presenter.present(True)
        self.log.append(name := self.rng.choice(["forward", "next_step", "next_step", "backward"]))
        for _ in range(self.rng.randrange(1, 9)):
            self.window.menus.actions[name].trigger()
            self.spin(0)
        if self.rng.random() < 0.7:
            self.window.menus.actions["escape"].trigger()

    def manual(self):
        if not ((manual := self.window.findChild(Manual)) and manual.isVisible()):
            self.window.menus.actions["manual"].trigger()
            return
        self.visited["manual"] += 1
        links = re.findall(r'href="([^"]*)"', manual.text.toHtml())
        if links and self.rng.random() < 0.4:
            self.log.append(link := self.rng.choice(links))
            manual.text.anchorClicked.emit(QUrl(link))
        else:
            self.rng.choice([self.type, self.row, self.row, Manual.close])(manual)

    def export(self):
        self.window.menus.actions[self.rng.choice(["export", "animate"])].trigger()

    def formula(self):
        """Open a curve's formula with its button. If none is in sight, go to a lab that has some."""
        if not self.views.canvas.formula_keys():
            self.views.follow_link("classical-fit")
            self.rest(0.5)
        QTest.mouseMove(self.window.windowHandle(), self.spot(self.window))  # It wakes a slide's buttons.
        if button := self.pick(FormulaButton):
            button.click()

    def handout(self):
        self.window.menus.actions["handout"].trigger()

    def mark(self):
        self.window.menus.actions["verify"].trigger()

    def rest(self, seconds):
        deadline = time.monotonic() + seconds
        while (self.views.session.busy or self.views.canvas.drawing) and time.monotonic() < deadline:
            self.spin(5)

    def wait(self):
        self.spin(self.rng.randrange(200))

    def resize(self):
        size = QSize(self.rng.randrange(700, 1700), self.rng.randrange(500, 1000))
        has_a_screen = QApplication.platformName() != "offscreen"
        self.window.resize(size.boundedTo(self.window.screen().size()) if has_a_screen else size)

    def drop(self):
        self.log.append(path := self.rng.choice([*files_in(self.folder), self.folder / "faces"]))
        self.views.open_any(path)

    def save_and_reopen(self):
        path = self.window.workspace.path = self.folder / "saved/work.estlab"
        self.views.work.save(lambda: self.views.documents.open(path))

    def check(self):
        """Once it rests, the screen shows the current settings at the current moment."""
        session, canvas = self.views.session, self.views.canvas
        if session.playback.playing:
            session.playback.pause()
        self.rest(1)
        if session.busy:  # a long seek, or code that never returns
            session.playback.stop()
        elif session.playback.has_result and not session.playback.error and not canvas.drawing:
            self.checked += 1
            assert (session.playback.frame.run.lab.settings, session.playback.frame.run.position) == (
                session.settings,
                session.run.position,
            ), self.log
            assert (canvas.view is session.playback.frame.view, session.playback.dimmed) == (True, False), (
                self.log
            )
            panels = {panel.key: panel for panel in canvas.view.panels()}
            wanted = {panel.key for panel in canvas.panel_state.arrange(canvas.view).panels()}
            for key, card in canvas.cards.items():
                if card.isVisible():
                    assert key in wanted, (key, canvas.panel_state, self.log)
                    assert is_drawn_from(card.shown, panels[key]), self.log

    def answer_dialog(self):
        for menu in self.window.findChildren(QMenu):
            if menu.isVisible():
                menu.close()
        dialogs = [dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible()]
        if not dialogs:
            return bool(Task.running(self.window)) and not self.spin(10)
        self.log.append(type(dialog := QApplication.activeModalWidget() or dialogs[-1]).__name__)
        if isinstance(dialog, QProgressDialog):
            self.actions -= 1  # Watching a progress bar is no action.
            self.spin(100)
            if self.rng.random() < 0.02 and dialog in self.window.findChildren(QProgressDialog):
                dialog.cancel(), dialog.canceled.emit()
        elif isinstance(dialog, QMessageBox):
            self.log.append(dialog.text()[:200])
            assert "is damaged" not in dialog.text() or "work.estlab" not in dialog.text(), self.log
            self.button(dialog)
        elif isinstance(dialog, QFileDialog):
            title = dialog.windowTitle()
            self.log.append(answer_file_dialog(dialog, self.folder, self.rng).name)
            self.visited[f"saved {SAVES.get(title)}"] += title in SAVES and dialog.result()
        else:
            self.visited[dialog.windowTitle()] += 1
            self.work_in(dialog)
        return True

    def work_in(self, dialog):
        if self.rng.random() < (0.06 if isinstance(dialog, MarkingDialog) else 0.12):
            dialog.reject()
        elif isinstance(dialog, MarkingDialog):
            self.mark_in(dialog)
        elif isinstance(dialog, HandoutDialog) and dialog.is_writing:
            self.visited["writing a handout"] += 1
            self.spin(100)
        elif isinstance(dialog, HandoutDialog):
            self.button(dialog) if self.rng.random() < 0.5 else dialog.save_button.click()
        elif isinstance(dialog, FigureDialog):
            move = self.rng.choice(
                [self.button, self.choose, self.type, lambda _: dialog.save_button.click()]
            )
            move(dialog)
            self.spin(self.rng.choice([0, 80]))  # The longer wait lets the preview be drawn.
        else:
            for entry in dialog.findChildren(QLineEdit):
                if entry.isEnabled() and self.rng.random() < 0.7:
                    entry.setText(self.rng.choice(WORDS[1:6]))
            self.row(dialog)
            self.choose(dialog)
            self.button(dialog)

    def mark_in(self, dialog):
        if not dialog.files.isVisible():
            before = dialog.page.mark.text()
            move = self.rng.choice([self.button, self.button, self.type, self.press, self.choose, self.row])
            move(dialog)
            self.visited["typed a mark"] += move == self.type and dialog.page.mark.text() != before
        elif self.rng.random() < 0.3:
            self.button(dialog)
        elif not dialog.files.source.path:
            dialog.files.buttons["Zip or file…"].click()
        else:
            self.rng.choice([dialog.files.start, dialog.files.buttons["Answer key…"]]).click()
