"""Writes a report as a PDF."""

from collections.abc import Callable, Mapping
from functools import partial
from html import escape
from pathlib import Path

from PySide6.QtCore import QBuffer, QUrl
from PySide6.QtGui import QFont, QGuiApplication, QImage, QPageSize, QPdfWriter, QTextDocument
from PySide6.QtWidgets import QWidget

from engine import VERSION
from engine.core.data_file import DataFile
from engine.course.report import Part, report_parts
from engine.files.disk import write_files
from engine.lessons.typeset import typeset
from engine.workspace.workspace import Workspace
from gui import dialogs
from gui.course.prose import draw
from gui.tasks import Task

_WIDTH = 630  # of an A4 page inside its margins, in the pixels that HTML counts
_SHARPER = 3
_MOST_LISTED = 12
_LOOKS = {
    "title": "<h1>{}</h1>",
    "heading": "<h3 style='margin-top: 18px'>{}</h3>",
    "fact": "<p><b>{}</b></p>",
    "answer": "<blockquote style='white-space: pre-wrap; color: #0060a8'>{}</blockquote>",
    "missing": "<p style='color: #b3261e'>{}</p>",
    "code": "<pre style='white-space: pre-wrap; font-size: 8.5pt'>{}</pre>",
    "small": "<p style='color: #555e6b; font-size: 8pt'>{}</p>",
}


def pdf_bytes(parts: list[Part], files: Mapping[str, DataFile]) -> bytes:
    document, html, count = QTextDocument(), [], 0
    document.setDefaultFont(QFont(QGuiApplication.font().family(), 10))
    document.setDefaultStyleSheet("blockquote { color: #0060a8; }")

    def add(image: QImage, width: float) -> str:
        nonlocal count
        count += 1
        document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(f"image:{count}"), image)
        return f'src="image:{count}" width="{width:.0f}"'

    for part in parts:
        if part.kind == "figures":
            width = _WIDTH * (0.46 if len(part.figures) > 1 else 0.72)
            cells = "".join(f"<td><img {add(QImage.fromData(png), width)}></td>" for png in part.figures)
            html.append(f"<table cellspacing=0 style='margin-top: 6px'><tr>{cells}</tr></table>")
        elif part.kind == "markdown":
            text = typeset(part.text, files)
            html.append(text.html)
            for number, picture in enumerate(text.pictures):
                image = draw(picture, "#000000", False, 13, _WIDTH, _SHARPER)
                image.setDevicePixelRatio(1)
                html[-1] = html[-1].replace(f'src="picture:{number}"', add(image, image.width() / _SHARPER))
        else:
            html.append(_LOOKS[part.kind].format(escape(part.text)))
    document.setHtml("".join(html))
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setTitle(parts[0].text)
    writer.setCreator(f"Estimation Lab {VERSION}")
    document.print_(writer)
    return bytes(buffer.data().data())


def ask_to_report(window: QWidget, workspace: Workspace, report: Callable[[str], object]) -> None:
    """On the lesson in sight if it has questions, and otherwise on the labs as they stand."""
    lessons = workspace.lessons
    if not lessons.keep_typing():
        return
    attempt = next((each for each in lessons.attempts if list(each.lesson.questions())), None)

    def write(path: Path) -> None:
        def finish(parts: list[Part]) -> None:
            write_files({path: pdf_bytes(parts, attempt.lesson.files if attempt else {})})
            reminder = " Save your work too: the .estlab file is what gets checked." * workspace.unsaved
            report(f"Saved {path}.{reminder}")

        parts = report_parts(workspace.snapshot(), attempt)
        Task(window, "Drawing the report's figures", lambda: list(parts), finish)

    ask = partial(
        dialogs.ask_to_save, window, "Write the report", {"pdf": "PDF"}, workspace.file_name(".pdf"), write
    )
    if attempt and (missing := attempt.unanswered(lessons.student)):
        lines = [f"{question.id}, in step {n}: {attempt.lesson.steps[n].title}" for n, question in missing]
        lines[_MOST_LISTED:] = [f"and {len(lines) - _MOST_LISTED} more"] * (len(lines) > _MOST_LISTED)
        back = partial(lessons.open, attempt.lesson, missing[0][0])
        dialogs.ask(
            window,
            "\n".join(["Not answered yet:", "", *lines]),
            {"Go to the first": back, "Write it anyway": ask},
        )
    else:
        ask()
