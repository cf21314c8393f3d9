"""A seeded random user. It works whatever is on screen, and does not wait for runs to end."""

import faulthandler
import random
import sys
import time
from collections import deque
from unittest import mock

import numpy as np
from classroom import LEAST_SQUARES, LESSON
from picture_files import folder_of_faces
from PySide6.QtCore import QEvent, QEventLoop, QPoint, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QListWidget,
    QMenu,
    QMessageBox,
    QPlainTextEdit,
    QProgressDialog,
    QSlider,
)

from engine.core.errors import InputError
from gui.course.editor import Editor
from gui.course.marking.dialog import MarkingDialog
from gui.tasks import Task

LEFT = Qt.MouseButton.LeftButton
WORDS = [
    "",
    "0",
    "1",
    "2",
    "3",
    "7",
    "20",
    "40",
    "-1",
    "0,5",
    "0.01",
    "1e-3",
    "1e9",
    "1,000",
    "2; 9",
    "<b>",
    "z*a",
    "=",
]
TEXTS = [
    LEAST_SQUARES,
    LESSON,
    "def fit(x, y, told):\n    while True: pass",
    "def fit(:",
    "# A\n```question\n",
]
SUFFIXES = {
    "estlab": "work.estlab",
    "toml": "a.toml",
    "md": "lesson.md",
    "npz": "a.npz",
    "csv": "out.csv",
    "pdf": "a.pdf",
}
KEYS = ["Tab", "Tab", "Space", "F8"] * 2 + ["Shift+Tab", "Return", "Esc", "3", "Backspace"]
KEYS += ["Left", "Right", "Up", "Down", "Home", "End"]
PATIENCE = 120  # seconds for one action, after which the threads' stacks are printed


class Monkey:
    def __init__(self, window, folder, seed):
        self.window, self.folder, self.rng = window, folder, random.Random(seed)
        self.log = deque(maxlen=25)
        self.checked = 0
        folder_of_faces(folder / "faces", range(25))
        rows = np.random.default_rng(seed).normal(size=(40, 3))
        np.savetxt(folder / "table.csv", rows, delimiter=";", header="a;b;c", comments="")
        (folder / "lesson.md").write_text(LESSON)
        (folder / "broken.estlab").write_bytes(b"PK")

    @mock.patch("gui.documents.QDesktopServices", mock.Mock())  # so that no sound player starts
    def play(self, actions):
        moves = {
            self.menu: 24,
            self.button: 18,
            self.type: 12,
            self.slide: 10,
            self.choose: 10,
            self.poke: 10,
        }
        moves |= {
            self.press: 10,
            self.wait: 8,
            self.write: 2,
            self.drop: 1,
            self.resize: 1,
            self.save_and_reopen: 1,
            self.check: 3,
        }
        try:
            for _ in range(actions):
                faulthandler.dump_traceback_later(PATIENCE, exit=True, file=sys.__stderr__)
                if not self.answer_dialog():
                    self.rng.choices(list(moves), list(moves.values()))[0]()
                self.spin(0)
                error = self.window.views.session.error
                assert error is None or isinstance(error, InputError), (
                    repr(error),
                    self.window.views.session.settings,
                    self.log,
                )
            while self.answer_dialog():
                self.spin(0)
        finally:
            faulthandler.cancel_dump_traceback_later()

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
            button.click()

    def type(self, inside=None):
        if entry := self.pick(QLineEdit, inside):
            self.log.append(word := self.rng.choice(WORDS))
            entry.selectAll()
            QTest.keyClicks(entry, word)
            if self.rng.random() < 0.85:
                QTest.keyClick(entry, Qt.Key.Key_Return)

    def press(self):
        """Wherever the focus happens to be."""
        self.window.activateWindow()
        for key in self.rng.choices(KEYS, k=self.rng.randrange(1, 5)):
            if not QApplication.activeModalWidget():
                self.log.append(key)
                QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(key))
        while popup := QApplication.activePopupWidget():
            popup.close()

    def write(self):
        if (editor := self.pick(QPlainTextEdit)) and not editor.isReadOnly():
            (editor.replace_text if isinstance(editor, Editor) else editor.setPlainText)(
                self.rng.choice(TEXTS)
            )

    def drag(self, widget):
        QTest.mousePress(widget, LEFT, pos=self.spot(widget))
        for _ in range(self.rng.randrange(4)):
            QTest.mouseMove(widget, self.spot(widget))
            self.spin(0)
        QTest.mouseRelease(widget, LEFT, pos=self.spot(widget))

    def slide(self):
        if slider := self.pick(QSlider):
            self.drag(slider)

    def choose(self):
        if (box := self.pick(QComboBox)) and box.count():
            box.setCurrentIndex(index := self.rng.randrange(box.count()))
            self.log.append(box.currentText())
            box.activated.emit(index)

    def poke(self):
        if cards := [card for card in self.window.views.canvas.cards.values() if card.isVisible()]:
            self.log.append((card := self.rng.choice(cards)).key)
            QTest.mouseMove(card.plot.viewport(), self.spot(card.plot))
            self.drag(card.plot.viewport())

    def wait(self):
        self.spin(self.rng.randrange(200))

    def resize(self):
        self.window.resize(self.rng.randrange(700, 1700), self.rng.randrange(500, 1000))

    def drop(self):
        self.log.append(
            path := self.rng.choice([*sorted(self.folder.iterdir()), self.folder / "faces/0.png"])
        )
        self.window.views.open_any(path)

    def save_and_reopen(self):
        self.log.append("save and reopen")
        desk = self.window.views.work
        desk.path = self.folder / "work.estlab"
        desk.save(lambda: self.window.views.documents.open(desk.path))

    def check(self):
        """Once it rests, the screen shows the current settings at the current moment."""
        session, canvas = self.window.views.session, self.window.views.canvas
        self.log.append("check")
        if session.playing:
            session.pause()
        deadline = time.monotonic() + 1.5
        while (session.busy or canvas.drawing) and time.monotonic() < deadline:
            self.spin(5)
        if session.busy:  # a long seek, or code that never returns
            session.stop()
        elif session.has_result and not session.error and not canvas.drawing:
            self.checked += 1
            assert (session.frame.run.lab.settings, session.frame.run.position) == (
                session.settings,
                session.run.position,
            ), self.log
            assert (canvas.view is session.frame.view, session.dimmed) == (True, False), self.log
            for panel in canvas.view.panels():
                card = canvas.cards.get(panel.key)
                assert card is None or not card.isVisible() or card.shown is panel, self.log

    def answer_dialog(self):
        for menu in self.window.findChildren(QMenu):
            if menu.isVisible():
                menu.close()
        dialogs = [dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible()]
        if not dialogs:
            return bool(Task.running(self.window)) and not self.spin(10)
        self.log.append(type(dialog := QApplication.activeModalWidget() or dialogs[-1]).__name__)
        if isinstance(dialog, QProgressDialog):
            self.spin(100)
            if self.rng.random() < 0.05 and dialog in self.window.findChildren(QProgressDialog):
                dialog.cancel(), dialog.canceled.emit()
        elif isinstance(dialog, QMessageBox):
            self.log.append(dialog.text()[:200])
            assert "is damaged" not in dialog.text() or "work.estlab" not in dialog.text(), self.log
            self.button(dialog)
        elif isinstance(dialog, QFileDialog):
            self.answer_file_dialog(dialog)
        elif self.rng.random() < (0.5 if isinstance(dialog, MarkingDialog) else 0.15):
            dialog.reject()
        else:
            for entry in dialog.findChildren(QLineEdit):
                if entry.isEnabled() and self.rng.random() < 0.7:
                    entry.setText(self.rng.choice(WORDS[1:6]))
            if listed := self.pick(QListWidget, dialog):
                listed.setCurrentRow(self.rng.randrange(max(listed.count(), 1)))
                QTest.keyClick(listed, Qt.Key.Key_Space)
            self.button(dialog)
        return True

    def answer_file_dialog(self, dialog):
        if dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
            path = self.folder / SUFFIXES.get(dialog.defaultSuffix(), "a.png")
            dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
        elif dialog.fileMode() == QFileDialog.FileMode.Directory:
            path = self.folder / "faces"
        else:
            path = self.rng.choice([*sorted(self.folder.glob("[!.]*.*")), self.folder / "faces/0.png"])
        self.log.append(path.name)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept() if self.rng.random() < 0.8 else dialog.reject()
