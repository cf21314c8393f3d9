"""File dialogs and message boxes. None blocks: each calls back with its answer."""

import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QMessageBox, QWidget

OK, CANCEL = QDialogButtonBox.StandardButton.Ok, QDialogButtonBox.StandardButton.Cancel
CLOSE = QDialogButtonBox.StandardButton.Close
FOLDER_PROPERTY = "last_folder"  # of the window, which remembers it

_FILE_TYPE = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,3}")  # as in a.xlsx, but not in "SNR 0.5" or "Dr. Lee"


class Dialog(QDialog):
    """It is deleted when it closes."""

    def __init__(self, parent: QWidget | None, title: str = "Estimation Lab") -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

    def button_box(self, kinds: QDialogButtonBox.StandardButton) -> QDialogButtonBox:
        box = QDialogButtonBox(kinds, self)
        box.rejected.connect(self.reject)
        return box


def _file_dialog(widget: QWidget, title: str, chosen: Callable[[Path], object]) -> QFileDialog:
    window = widget.window()
    dialog = QFileDialog(window, title, window.property(FOLDER_PROPERTY) or str(Path.home()))

    def finish(result: int) -> None:
        dialog.setHistory([])  # Qt would remember this student's folders for the next
        dialog.deleteLater()
        if result and dialog.selectedFiles():
            path = Path(dialog.selectedFiles()[0])
            window.setProperty(FOLDER_PROPERTY, str(path.parent))
            chosen(path)

    dialog.finished.connect(finish)
    return dialog


def ask_to_open(widget: QWidget, title: str, pattern: str, chosen: Callable[[Path], object]) -> None:
    """With no pattern, it asks for a folder."""
    dialog = _file_dialog(widget, title, chosen)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile if pattern else QFileDialog.FileMode.Directory)
    if pattern:
        dialog.setNameFilter(f"{pattern};;All files (*)")
    dialog.open()


def ask_to_save(
    widget: QWidget, title: str, kinds: Mapping[str, str], name: str, chosen: Callable[[Path], object]
) -> None:
    """kinds: each suffix's label. `chosen` gets a path with one of them, which the user agreed to replace.

    The suffix is added here, since some systems' dialogs add it after they have looked for the file.
    """
    suffixes = {f"{label} (*.{suffix})": suffix for suffix, label in kinds.items()}

    def finish(path: Path) -> None:
        if path.suffix.lower().removeprefix(".") in kinds:
            chosen(path)
        elif _FILE_TYPE.fullmatch(path.suffix):
            endings = " or ".join(f".{suffix}" for suffix in kinds)
            refuse(
                widget,
                f"Nothing was saved: this cannot be a {path.suffix} file. Its name must end in {endings}.",
            )
        else:
            suffix = suffixes.get(dialog.selectedNameFilter(), next(iter(kinds)))
            whole = path.with_name(f"{path.name.rstrip('.')}.{suffix}")
            if os.path.lexists(whole):
                ask(widget, f"{whole.name} exists.", {"Replace it": partial(chosen, whole)}, cautious=True)
            else:
                chosen(whole)

    dialog = _file_dialog(widget, title, finish)
    dialog.setNameFilters(list(suffixes))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.selectFile(name)
    dialog.open()


def _box(widget: QWidget, icon: QMessageBox.Icon, message: str) -> QMessageBox:
    box = QMessageBox(icon, "Estimation Lab", message, parent=widget.window())
    box.setTextFormat(Qt.TextFormat.PlainText)
    return box


def refuse(widget: QWidget, message: str) -> None:
    box = _box(widget, QMessageBox.Icon.Warning, message)
    box.finished.connect(box.deleteLater)
    box.open()


def ask(
    widget: QWidget,
    question: str,
    answers: Mapping[str, Callable[[], object]],
    no: str = "Cancel",
    cautious: bool = False,
) -> None:
    """`no` and Escape do nothing. Enter gives the first answer, or `no` if the question is cautious."""
    box = _box(widget, QMessageBox.Icon.Question, question)
    buttons = {box.addButton(label, QMessageBox.ButtonRole.AcceptRole): act for label, act in answers.items()}
    refusal = box.addButton(no, QMessageBox.ButtonRole.RejectRole)
    box.setEscapeButton(refusal)
    box.setDefaultButton(refusal if cautious else next(iter(buttons)))

    def finish() -> None:
        box.deleteLater()
        for button, act in buttons.items():
            if button is box.clickedButton():
                act()

    box.finished.connect(finish)
    box.open()
