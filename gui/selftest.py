"""The part of `estlab selftest` that paints. It leaves the user's preferences alone."""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from estlab.engine.cli.selftest import Check, expect
from estlab.engine.course.marking import verify
from estlab.engine.course.report import report_parts
from estlab.engine.files.manual import manual_pages
from estlab.engine.labs import LABS
from estlab.engine.lessons.lesson import Student
from estlab.engine.lessons.library import BUNDLED, bundled_lesson, for_students
from estlab.engine.workspace.work_reader import read_work
from estlab.engine.workspace.work_writer import save_work
from estlab.gui.app import dispose, start_qt
from estlab.gui.course.pdf import pdf_bytes
from estlab.gui.preferences import Preferences
from estlab.gui.window import Window

_PATIENCE = 30  # seconds


def window_checks(folder: Path) -> Iterator[Check]:
    app = start_qt()
    errors: list[BaseException] = []
    hook, sys.excepthook = sys.excepthook, lambda kind, error, trace: errors.append(error)
    window = Window(
        LABS, Preferences(QSettings(str(folder / "window.ini"), QSettings.Format.IniFormat)), None
    )
    window.views.work.autosave.close()  # it would write to the user's own folder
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
        yield "manual", partial(strictly, _manual, "glossary")
        for name in BUNDLED:
            yield f"lesson of {name}", partial(strictly, _lesson, name)
        yield (
            "own estimator, saved work, report and marking",
            partial(strictly, partial(_class, folder), "work"),
        )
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
    window.workspace.labs.show(lab)
    session = window.views.session
    for move in (partial(session.playback.seek, 3), partial(session.playback.step, 1)):
        move()
        _wait(lambda: not session.busy and not window.views.canvas.drawing)
        if session.playback.error:
            raise session.playback.error
    expect(not window.grab().isNull(), "The window does not paint.")
    expect(window.views.canvas.cards, "It has no panels.")
    for key, card in window.views.canvas.cards.items():
        expect(card.isHidden() or _has_colour(card.plot), f"The panel {key} is blank.")


def _manual(window: Window, page: str) -> None:
    manual = window.views.open_manual(page)
    _wait(lambda: manual.text.ready)
    expect("MSE" in manual.text.toPlainText(), "The glossary is missing.")
    expect(any(each.pictures() for each in manual_pages().values()), "Its pictures are missing.")
    manual.close()


def _lesson(window: Window, name: str) -> None:
    lesson = bundled_lesson(name)
    window.workspace.lessons.open(lesson)
    _wait(lambda: all(text.ready for text in window.views.lesson.texts))
    expect(
        all(text.toPlainText() for text in window.views.lesson.texts if text.isVisible()),
        "The lesson is blank.",
    )
    expect(len(for_students(lesson).steps) == len(lesson.steps), "Its copy for students has other steps.")


def _class(folder: Path, window: Window, name: str) -> None:
    """A student's code, saved work, a report and marking."""
    window.workspace.load(None, None)
    window.workspace.lessons.sign_in(Student("Self-test", "0"))
    window.views.code.open()
    window.views.code.editor.appendPlainText(
        "import scipy.linalg, scipy.optimize, scipy.special"
    )  # as promised
    window.views.code.run()
    window.views.session.playback.seek(1)
    _wait(lambda: not window.views.session.busy)
    if window.views.session.playback.error:
        raise window.views.session.playback.error
    work, path = window.workspace.snapshot(), folder / f"{name}.estlab"
    save_work(work, path)
    expect(
        pdf_bytes(list(report_parts(read_work(path), None)), {}).startswith(b"%PDF"), "The report is damaged."
    )
    (verdict,) = verify(path, None, run_code=True)
    expect((verdict.real, verdict.code) == ("yes", "run"), f"Verifying finds: {verdict.problems}")
