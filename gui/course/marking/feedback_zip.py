"""Packs a PDF of feedback for each student into one zip."""

import io
import zipfile

from estlab.engine.core.cancel import report_progress
from estlab.engine.course.feedback import feedback_names, feedback_parts
from estlab.engine.course.gradebook import Gradebook
from estlab.gui.course.pdf import pdf_bytes_in_background


def feedback_zip(book: Gradebook, with_solutions: bool) -> bytes:
    """Give the zip's bytes. This is slow, and is meant to run in a `Task`."""
    buffer = io.BytesIO()
    files = list(feedback_names(book))
    with zipfile.ZipFile(buffer, "w") as archive:
        for done, (name, row) in enumerate(files):
            report_progress(done, len(files))
            parts = list(feedback_parts(book, row, with_solutions))
            archive.writestr(name, pdf_bytes_in_background(parts, book.sheet.files))
    return buffer.getvalue()
