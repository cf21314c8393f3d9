"""The figure and the code behind one answer."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QPlainTextEdit, QSplitter, QWidget

from estlab.engine.course.hand_ins import HandedFile
from estlab.engine.course.report import figure_of
from estlab.engine.files.disk import short_cause
from estlab.engine.files.look import Look
from estlab.engine.workspace.work_reader import read_work
from estlab.gui.controls import named

_LOOK = Look(size=(8.4, 3.6), font_size=10, dpi=170)
_POLL_MS = 30


class AnswerLocation(NamedTuple):
    """Where to find an answer."""

    file: HandedFile
    lesson_title: str
    question_id: str


class _Drawn(NamedTuple):
    png: bytes = b""
    code: str = ""


@lru_cache(maxsize=16)
def _draw(saved: AnswerLocation) -> _Drawn:
    """Give the answer's figure and code. The file is read again, as a class's runs would fill the memory."""
    work = read_work(Path(saved.file.path.name), saved.file.read(), try_views=False)
    for attempt in work.attempts:
        answer = attempt.answers.get(saved.question_id)
        if attempt.lesson.title == saved.lesson_title and answer and answer.evidence:
            png = figure_of(answer.evidence, answer.panel_state, _LOOK)
            return _Drawn(png, answer.evidence.run.lab.settings.own_code)
    return _Drawn()


class Figure(QWidget):
    """A picture that fills its room, or a few words in its place."""

    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.words = ""
        self.setMinimumSize(240, 100)

    def show_png(self, png: bytes, words: str = "") -> None:
        """The words are shown if there is no picture."""
        self.image = QImage.fromData(png)
        self.words = words
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.image.isNull():
                painter.drawText(
                    self.rect(), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.words
                )
                return
            ratio = self.devicePixelRatioF()
            image = self.image.scaled(
                self.size() * ratio,
                Qt.AspectRatioMode.KeepAspectRatio,
                Qt.TransformationMode.SmoothTransformation,
            )
            area = QRectF(0, 0, image.width() / ratio, image.height() / ratio)
            area.moveCenter(QRectF(self.rect()).center())
            painter.drawImage(area, image)


class EvidencePane(QSplitter):
    """Figures are drawn on another thread, and the next student's is drawn ahead."""

    def __init__(self) -> None:
        super().__init__(childrenCollapsible=False)
        self.figure = named(Figure(), "The student's figure")
        self.code = named(QPlainTextEdit(readOnly=True, tabChangesFocus=True), "The student's code")
        self.code.setStyleSheet("font-family: monospace, Consolas, Menlo;")
        self.code.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.addWidget(self.figure)
        self.addWidget(self.code)
        self.setSizes([500, 400])

        self._pool = ThreadPoolExecutor(1, "estlab-evidence")
        self._wanted: Future[_Drawn] | None = None
        self._ahead: Future[_Drawn] | None = None
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)

    @property
    def ready(self) -> bool:
        return not self._timer.isActive()

    def show_answer(self, saved: AnswerLocation | None, ahead: AnswerLocation | None) -> None:
        """Show the evidence of one answer, and start to draw that of the next."""
        for future in (self._wanted, self._ahead):
            if future:
                future.cancel()
        self._wanted = self._pool.submit(_draw, saved) if saved else None
        self._ahead = self._pool.submit(_draw, ahead) if ahead else None
        self.figure.show_png(b"", "Drawing the figure…" if saved else "")
        self.code.hide()
        if saved:
            self._timer.start()
        else:
            self._timer.stop()

    def close_pool(self) -> None:
        self._timer.stop()
        self._pool.shutdown(cancel_futures=True)
        _draw.cache_clear()

    def _poll(self) -> None:
        """Show the wanted figure and its code, once the other thread has drawn it."""
        if self._wanted is None or not self._wanted.done():
            return
        self._timer.stop()
        if error := self._wanted.exception():  # A changed file can break any assumption of any lab.
            self.figure.show_png(b"", f"The figure cannot be drawn: {short_cause(error)}")
            return
        drawn = self._wanted.result()
        self.figure.show_png(drawn.png, "This answer has no figure.")
        self.code.setPlainText(drawn.code)
        self.code.setVisible(bool(drawn.code))
