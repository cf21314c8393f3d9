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
from estlab.engine.lessons.library import BUNDLED, bundled_lesson, for_students, with_bundled_figures
from estlab.engine.workspace.handout import HandoutOptions
from estlab.engine.workspace.work_reader import read_work
from estlab.engine.workspace.work_writer import save_work
from estlab.gui.app import dispose, start_qt
from estlab.gui.course.pdf import pdf_bytes
from estlab.gui.handout.command import handout_bytes
from estlab.gui.preferences import Preferences
from estlab.gui.window import Window

_PATIENCE_SECONDS = 30
_COLOURFUL = 60  # A pixel has a colour if its red, green and blue differ by more than this, of 255.
_PROMISED_IMPORTS = "import scipy.linalg, scipy.optimize, scipy.special"  # A student's code may use these.
_SHORT_LESSON = """# A handout

$$ y = x^2 $$

## A run

```experiment
lab = "{lab}"

[step]
position = 1
```
"""


def window_checks(folder: Path) -> Iterator[Check]:
    """Open a window, and yield each check with its name. Files are written to `folder`."""
    app = start_qt()
    errors: list[BaseException] = []
    usual_hook = sys.excepthook
    sys.excepthook = lambda kind, error, trace: errors.append(error)
    store = QSettings(str(folder / "window.ini"), QSettings.Format.IniFormat)
    window = Window(LABS, Preferences(store), None)
    window.views.work.autosave.close()  # It would write to the user's own folder.
    window.show()

    def strictly(check: Callable[..., None], *arguments: object) -> None:
        """Run a check, and raise any error in a slot or in painting, after which Qt would carry on."""
        errors.clear()
        check(window, *arguments)
        if errors:
            raise errors[0]

    try:
        for lab in LABS:
            yield f"window of {lab}, on {app.platformName()}", partial(strictly, _check_lab, lab)
        yield "manual", partial(strictly, _check_manual)
        for name in BUNDLED:
            yield f"lesson of {name}", partial(strictly, _check_lesson, name)
        yield "handout", partial(strictly, _check_handout)
        yield "own estimator, saved work, report and marking", partial(strictly, _check_coursework, folder)
    finally:
        dispose(window)
        sys.excepthook = usual_hook


def _check_lab(window: Window, lab: str) -> None:
    """The lab can seek and step, and each of its panels paints something."""
    window.workspace.labs.show(lab)
    window.views.session.playback.seek(3)
    _wait_for_run(window)
    window.views.session.playback.step(1)
    _wait_for_run(window)
    cards = window.views.canvas.cards
    expect(not window.grab().isNull(), "The window does not paint.")
    expect(cards, "It has no panels.")
    for key, card in cards.items():
        expect(card.isHidden() or _has_colour(card.plot), f"The panel {key} is blank.")


def _check_manual(window: Window) -> None:
    manual = window.views.open_manual("glossary")
    _wait(lambda: manual.text.ready)
    expect("MSE" in manual.text.toPlainText(), "The glossary is missing.")
    expect(any(page.pictures() for page in manual_pages().values()), "Its pictures are missing.")
    manual.close()


def _check_lesson(window: Window, name: str) -> None:
    lesson = bundled_lesson(name)
    pane = window.views.lesson
    window.workspace.lessons.open(lesson)
    _wait(lambda: all(text.ready for text in pane.texts))
    expect(all(text.toPlainText() for text in pane.texts if text.isVisible()), "The lesson is blank.")
    expect(len(for_students(lesson).steps) == len(lesson.steps), "Its copy for students has other steps.")


def _check_handout(window: Window) -> None:
    """Another process plays the run, and its plots and an equation go into a PDF."""
    lesson = with_bundled_figures(_SHORT_LESSON.format(lab=next(iter(LABS))), "the self-test's lesson")
    handout = handout_bytes(lesson, HandoutOptions(), lambda done, total: None)
    expect(handout.count(b"/Type /Page\n") == len(lesson.steps), "It lacks a page.")
    expect(b"/FontFile" in handout, "It has no text.")


def _check_coursework(window: Window, folder: Path) -> None:
    """A student's code runs, and the saved work gives a report and passes marking."""
    window.workspace.load(None, None)
    window.workspace.lessons.sign_in(Student("Self-test", "0"))
    code = window.views.code
    code.open()
    code.editor.appendPlainText(_PROMISED_IMPORTS)
    code.run()
    window.views.session.playback.seek(1)
    _wait_for_run(window)

    path = folder / "work.estlab"
    save_work(window.workspace.snapshot(), path)
    report = pdf_bytes(list(report_parts(read_work(path), None)), {})
    expect(report.startswith(b"%PDF"), "The report is damaged.")
    (verdict,) = verify(path, None, run_code=True)
    expect((verdict.real, verdict.code) == ("yes", "run"), f"Verifying finds: {verdict.problems}")


def _wait(condition: Callable[[], object]) -> None:
    """Run the event loop until the condition holds."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    loop = QEventLoop()
    while not condition():
        expect(time.monotonic() < deadline, f"Nothing happened for {_PATIENCE_SECONDS} s.")
        QTimer.singleShot(10, loop.quit)
        loop.exec()


def _wait_for_run(window: Window) -> None:
    """Wait until the current lab is at rest and drawn, and raise its error if it has failed."""
    session = window.views.session
    _wait(lambda: not session.busy and not window.views.canvas.drawing)
    if session.playback.error:
        raise session.playback.error


def _has_colour(widget: QWidget) -> bool:
    """Tell whether the widget paints any data. Axes, grids and text are all but grey."""
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    rgb = np.frombuffer(image.constBits(), np.uint8).reshape(-1, 4)[:, :3]
    return bool((np.ptp(rgb, axis=1) > _COLOURFUL).any())
