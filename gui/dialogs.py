"""File dialogs and message boxes. None blocks: each calls back with its answer."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

FOLDER_PROPERTY = "last_folder"  # of the window, which remembers it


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
    """kinds: each suffix's label. The dialog adds the suffix itself, so it can warn before it overwrites."""
    dialog = _file_dialog(widget, title, chosen)
    suffixes = {f"{label} (*.{suffix})": suffix for suffix, label in kinds.items()}
    dialog.setNameFilters(list(suffixes))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(next(iter(kinds)))
    dialog.filterSelected.connect(lambda label: dialog.setDefaultSuffix(suffixes[label]))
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
    widget: QWidget, question: str, answers: Mapping[str, Callable[[], object]], no: str = "Cancel"
) -> None:
    """The first answer is the default. `no` and Escape do nothing."""
    box = _box(widget, QMessageBox.Icon.Question, question)
    buttons = {box.addButton(label, QMessageBox.ButtonRole.AcceptRole): act for label, act in answers.items()}
    box.setEscapeButton(box.addButton(no, QMessageBox.ButtonRole.RejectRole))
    box.setDefaultButton(next(iter(buttons)))

    def finish() -> None:
        box.deleteLater()
        for button, act in buttons.items():
            if button is box.clickedButton():
                act()

    box.finished.connect(finish)
    box.open()
