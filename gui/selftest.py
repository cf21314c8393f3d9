"""The part of `estlab selftest` that paints. It leaves the user's preferences alone."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from html import unescape
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from engine.files.resources import linked_experiment
from engine.labs import LABS
from engine.selftest import Check, expect
from gui.app import dispose, start_qt
from gui.preferences import Preferences
from gui.typeset import typeset_lesson
from gui.window import Window

_PATIENCE = 30  # seconds


def window_checks(folder: Path) -> Iterator[Check]:
    app = start_qt()
    errors: list[BaseException] = []
    hook, sys.excepthook = sys.excepthook, lambda kind, error, trace: errors.append(error)
    window = Window(
        LABS, Preferences(QSettings(str(folder / "window.ini"), QSettings.Format.IniFormat)), None
    )
    window.show()

    def strictly(check: Callable[[Window, str], None], lab: str) -> None:
        """Qt carries on after an error in a slot or in painting."""
        errors.clear()
        check(window, lab)
        if errors:
            raise errors[0]

    try:
        for lab in LABS:
            yield f"window of {lab}, on {app.platformName()}", partial(strictly, _window, lab)
            yield f"lesson of {lab}", partial(strictly, _lesson, lab)
    finally:
        dispose(window)
        sys.excepthook = hook


def _wait(condition: Callable[[], object]) -> None:
    deadline, loop = time.monotonic() + _PATIENCE, QEventLoop()
    while not condition():
        expect(time.monotonic() < deadline, f"Nothing happened for {_PATIENCE} s.")
        QTimer.singleShot(10, loop.quit)
        loop.exec()


def _has_colour(widget: QWidget) -> bool:
    """Axes, grids and text are all but grey."""
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    return bool((np.ptp(np.frombuffer(image.constBits(), np.uint8).reshape(-1, 4)[:, :3], axis=1) > 60).any())


def _window(window: Window, lab: str) -> None:
    window.show_lab(lab)
    session = window.session
    for move in (partial(session.seek, 3), partial(session.step, 1)):
        move()
        _wait(lambda: not session.busy and not window.canvas.drawing)
        if session.error:
            raise session.error
    expect(not window.grab().isNull(), "The window does not paint.")
    expect(window.canvas.cards, "It has no panels.")
    for key, card in window.canvas.cards.items():
        expect(card.isHidden() or _has_colour(card.plot), f"The panel {key} is blank.")


def _lesson(window: Window, lab: str) -> None:
    lesson = typeset_lesson(lab)
    for link in re.findall(r'href="try:([^"]+)"', lesson.html):
        linked_experiment(unescape(link)).build()
    window.lesson.clear()
    window.lesson.show()
    window.lesson.show_lab(lab)
    _wait(window.lesson.toPlainText)
    expect(not window.lesson.grab().isNull(), "The lesson does not paint.")
    window.lesson.hide()
