"""The figure and the code behind one answer."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QPlainTextEdit, QSplitter, QWidget

from estlab.engine.course.hand_ins import HandedFile
from estlab.engine.course.report import figure_of
from estlab.engine.files.look import Look
from estlab.engine.workspace.work_reader import read_work
from estlab.gui.controls import named

_LOOK = Look(size=(8.4, 3.6), font_size=10, dpi=170)

Place = tuple[HandedFile, str, str]  # the file, the lesson's title and the question


@lru_cache(maxsize=16)
def _evidence(file: HandedFile, title: str, question: str) -> tuple[bytes, str]:
    work = read_work(Path(file.path.name), file.read(), try_views=False)
    attempts = (each for each in work.attempts if each.lesson.title == title)
    answer = next((each.answers[question] for each in attempts if question in each.answers), None)
    if not (answer and answer.evidence):
        return b"", ""
    return figure_of(answer.evidence, answer.panel_state, _LOOK), answer.evidence.run.lab.settings.own_code


class Figure(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image, self.words = QImage(), ""
        self.setMinimumSize(240, 140)

    def show_png(self, png: bytes, words: str = "") -> None:
        self.image, self.words = QImage.fromData(png), words
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.image.isNull():
                painter.drawText(
                    self.rect(), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.words
                )
                return
            ratio, smooth = self.devicePixelRatioF(), Qt.TransformationMode.SmoothTransformation
            image = self.image.scaled(self.size() * ratio, Qt.AspectRatioMode.KeepAspectRatio, smooth)
            area = QRectF(0, 0, image.width() / ratio, image.height() / ratio)
            area.moveCenter(QRectF(self.rect()).center())
            painter.drawImage(area, image)


class Evidence(QSplitter):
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
        self._asked: list[Future[tuple[bytes, str]]] = []
        self._timer = QTimer(self, interval=30)
        self._timer.timeout.connect(self._poll)

    @property
    def ready(self) -> bool:
        return not self._timer.isActive()

    def show_place(self, place: Place | None, following: Place | None) -> None:
        for future in self._asked:
            future.cancel()
        self._asked = [self._pool.submit(_evidence, *each) for each in (place, following) if each]
        self.figure.show_png(b"", "Drawing the figure…" if place else "")
        self.code.hide()
        if place:
            self._timer.start()
        else:
            self._timer.stop()

    def close_pool(self) -> None:
        self._timer.stop()
        self._pool.shutdown(cancel_futures=True)
        _evidence.cache_clear()

    def _poll(self) -> None:
        if not (future := self._asked[0]).done():
            return
        self._timer.stop()
        if error := future.exception():  # A changed file can break any assumption of any lab.
            self.figure.show_png(b"", f"The figure cannot be drawn: {str(error)[:200]}")
            return
        png, code = future.result()
        self.figure.show_png(png, "This answer has no figure.")
        self.code.setPlainText(code)
        self.code.setVisible(bool(code))
