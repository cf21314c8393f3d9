"""Paints a handout's pages into a PDF in memory, one at a time, while later runs are still being played."""

from concurrent.futures import wait

from PySide6.QtCore import QBuffer, QEvent, QMarginsF, QSizeF
from PySide6.QtGui import QGuiApplication, QPageSize, QPainter, QPdfWriter
from PySide6.QtWidgets import QApplication

from estlab.engine import VERSION
from estlab.engine.lessons.lesson import Lesson, filled_in
from estlab.engine.workspace.handout import HandoutOptions, handout_pages
from estlab.engine.workspace.handout_runs import HandoutRuns
from estlab.gui.handout.paper import Paper


class HandoutWriter:
    """Call `advance` until it `is_done`, and then `content`. It must be closed in any case."""

    def __init__(self, lesson: Lesson, options: HandoutOptions) -> None:
        self.pages = list(handout_pages(lesson, options))
        self.written = 0  # pages
        self._buffer = QBuffer()
        self._buffer.open(QBuffer.OpenModeFlag.WriteOnly)
        self._pdf = QPdfWriter(self._buffer)
        # With the screen's resolution, a widget's pixel and its type's point keep their ratio.
        self._pdf.setResolution(round(QGuiApplication.primaryScreen().logicalDotsPerInchY()))
        self._pdf.setPageMargins(QMarginsF())
        self._pdf.setTitle(filled_in(lesson.title, self.pages[0].experiment))
        self._pdf.setCreator(f"Estimation Lab {VERSION}")
        self._painter = QPainter()
        self._runs = HandoutRuns(self.pages)

    @property
    def is_done(self) -> bool:
        return self.written == len(self.pages)

    def advance(self, patience: float) -> None:
        """Write the next page, if its run ends within this many seconds. It may raise an InputError."""
        page = self.pages[self.written]
        result = None
        if page.step.scene and page.needs_run:
            coming = self._runs.results[page.step.scene]
            if not wait([coming], patience).done:
                return
            result = coming.result()
        paper = Paper(page, result)
        try:
            self._write(paper)
        finally:
            paper.deleteLater()
            QApplication.sendPostedEvents(paper, QEvent.Type.DeferredDelete)
        self.written += 1

    def content(self) -> bytes:
        """End the PDF, and give its bytes."""
        self._painter.end()
        return bytes(self._buffer.data().data())

    def close(self) -> None:
        if self._painter.isActive():
            self._painter.end()
        self._runs.close()

    def _write(self, paper: Paper) -> None:
        """Paint the paper on a new page of its own size."""
        inches = QSizeF(paper.page_size()) * (1 / self._pdf.resolution())
        self._pdf.setPageSize(
            QPageSize(inches, QPageSize.Unit.Inch, "", QPageSize.SizeMatchPolicy.ExactMatch)
        )
        if self._painter.isActive():
            self._pdf.newPage()
        else:
            self._painter.begin(self._pdf)
        paper.paint_page(self._painter)
