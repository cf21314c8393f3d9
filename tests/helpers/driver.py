"""Works the window with the mouse and the keyboard, as a person would."""

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QCheckBox, QFileDialog, QLineEdit, QMessageBox, QRadioButton

from estlab.gui.tasks import Task

LEFT = Qt.MouseButton.LeftButton
PATIENCE = 120  # In seconds. It only ends a test that hangs, so it leaves room for a very busy machine.


class Driver:
    def __init__(self, window, qtbot):
        self.window, self.qtbot = window, qtbot

    @property
    def session(self):
        return self.window.views.session

    @property
    def canvas(self):
        return self.window.views.canvas

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=1000 * PATIENCE)

    def settle(self):
        # Tasks come last, since finding them searches every widget.
        self.wait(lambda: not (self.session.busy or self.canvas.drawing or Task.running(self.window)))
        QApplication.processEvents()
        return self

    def field(self, key):
        form = self.window.views.page.form
        field = form.fields[key]
        header = form.groups[field.setting.control.group].header
        if not header.isChecked():
            self.click(header)
        QApplication.processEvents()
        assert field.isVisible()
        form.ensureWidgetVisible(field)
        return field

    def click(self, widget):
        box = isinstance(widget, QCheckBox | QRadioButton)
        QTest.mouseClick(widget, LEFT, pos=QPoint(6, widget.height() // 2) if box else widget.rect().center())

    def press(self, keys):
        QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(keys))

    def type(self, key, text, enter=True):
        entry = self.field(key).entry
        entry.setFocus()
        entry.selectAll()
        QTest.keyClicks(entry, text)
        if enter:
            QTest.keyClick(entry, Qt.Key.Key_Return)

    def set(self, key, text):
        self.type(key, text)
        self.canvas.setFocus()
        return self.settle()

    def choose(self, box, text, settle=True):
        box.showPopup()
        view = box.view()
        view.setCurrentIndex(box.model().index(box.findText(text), 0))
        QTest.keyClick(view, Qt.Key.Key_Return)
        self.window.activateWindow()
        return self.settle() if settle else self

    def drag(self, widget, *points):
        QTest.mousePress(widget, LEFT, pos=points[0])
        for point in points[1:]:
            QTest.mouseMove(widget, point)
            QApplication.processEvents()
        QTest.mouseRelease(widget, LEFT, pos=points[-1])

    def wheel(self, widget, notches):
        at, none = QPointF(widget.rect().center()), Qt.KeyboardModifier.NoModifier
        turn, phase = QPoint(0, 120 * notches), Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(
            at, widget.mapToGlobal(at), QPoint(), turn, Qt.MouseButton.NoButton, none, phase, False
        )
        QApplication.sendEvent(widget, event)
        return event

    def dialog(self, kind):
        (dialog,) = (each for each in self.window.findChildren(kind) if each.isVisible())
        return dialog

    def refocus(self):
        self.window.activateWindow()
        QApplication.processEvents()
        return self

    def answer_file_dialog(self, path, kind=None, settle=True):
        dialog = self.dialog(QFileDialog)
        if kind:
            label = next(label for label in dialog.nameFilters() if kind in label)
            dialog.selectNameFilter(label)
            dialog.filterSelected.emit(label)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.window.activateWindow()
        if settle:
            self.settle()

    def dismiss_message(self):
        box = self.dialog(QMessageBox)
        assert box.textFormat() == Qt.TextFormat.PlainText
        text = box.text()
        box.accept()
        self.refocus()
        return text

    def answer(self, label):
        box = self.dialog(QMessageBox)
        question = box.text()
        self.click(next(button for button in box.buttons() if button.text() == label))
        self.refocus()
        return question

    def pixels(self, widget, colour):
        """How many pixels of the widget have a palette colour."""
        QApplication.processEvents()
        image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
        rgb = np.frombuffer(image.constBits(), np.uint8).reshape(-1, 4)[:, :3].astype(int)
        return int((np.abs(rgb - self.window.theme.ink(colour).getRgb()[:3]).max(axis=1) < 12).sum())

    def curve(self, panel, name):
        return next(mark for mark in self.canvas.cards[panel].plot.panel.marks if mark.name == name)
