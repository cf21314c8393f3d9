"""File dialogs and message boxes. None blocks: each calls back with its answer."""

import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QMessageBox, QWidget

OK = QDialogButtonBox.StandardButton.Ok
CANCEL = QDialogButtonBox.StandardButton.Cancel
CLOSE = QDialogButtonBox.StandardButton.Close
FOLDER_PROPERTY = "last_folder"  # The window has this Qt property, and file dialogs open there.

# It matches the end of a.xlsx, but not that of "SNR 0.5" or "Dr. Lee".
_FILE_TYPE = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,3}")
_WINDOW_FRAME = QSize(16, 48)  # A window's size leaves out its title bar and borders.


class Dialog(QDialog):
    """It opens no larger than the screen, and is deleted when it closes."""

    def __init__(self, parent: QWidget | None, title: str = "Estimation Lab") -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

    def button_box(self, kinds: QDialogButtonBox.StandardButton) -> QDialogButtonBox:
        """Make a row of standard buttons, in which Cancel and Close already work."""
        box = QDialogButtonBox(kinds, self)
        box.rejected.connect(self.reject)
        return box

    def setVisible(self, visible: bool) -> None:
        if visible:
            shrink_to_screen(self)
        super().setVisible(visible)


def shrink_to_screen(window: QWidget) -> None:
    """Make a window smaller if it would not fit on its screen."""
    fitting = window.size().boundedTo(window.screen().availableSize() - _WINDOW_FRAME)
    if fitting != window.size():
        window.resize(fitting)


def ask_to_open(widget: QWidget, title: str, pattern: str, chosen: Callable[[Path], object]) -> None:
    """Ask for a file that matches a pattern such as "Tables (*.csv)". With no pattern, ask for a folder."""
    dialog = _file_dialog(widget, title, chosen)
    if pattern:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        dialog.setNameFilter(f"{pattern};;All files (*)")
    else:
        dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.open()


def ask_to_save(
    widget: QWidget, title: str, kinds: Mapping[str, str], name: str, chosen: Callable[[Path], object]
) -> None:
    """Ask where to save. `kinds` holds a label for each suffix, such as {"csv": "Tables"}.

    `chosen` gets a path with one of those suffixes. If the file exists, the user has agreed to replace it.
    """
    suffix_of_filter = {f"{label} (*.{suffix})": suffix for suffix, label in kinds.items()}

    def check_suffix(path: Path) -> None:
        if path.suffix.lower().removeprefix(".") in kinds:
            chosen(path)
        elif _FILE_TYPE.fullmatch(path.suffix):
            endings = " or ".join(f".{suffix}" for suffix in kinds)
            cause = f"this cannot be a {path.suffix} file. Its name must end in {endings}."
            refuse(widget, f"Nothing was saved: {cause}")
        else:
            suffix = suffix_of_filter.get(dialog.selectedNameFilter(), next(iter(kinds)))
            _add_suffix(widget, path, suffix, chosen)

    dialog = _file_dialog(widget, title, check_suffix)
    dialog.setNameFilters(list(suffix_of_filter))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.selectFile(name)
    dialog.open()


def refuse(widget: QWidget, message: str) -> None:
    """Show a warning over the widget's window."""
    box = _message_box(widget, QMessageBox.Icon.Warning, message)
    box.finished.connect(box.deleteLater)
    box.open()


def ask(
    widget: QWidget,
    question: str,
    answers: Mapping[str, Callable[[], object]],
    no: str = "Cancel",
    cautious: bool = False,
) -> None:
    """Offer a button for each answer, and one labelled `no` that does nothing, as Escape does.

    Enter gives the first answer, or `no` if the question is `cautious`.
    """
    box = _message_box(widget, QMessageBox.Icon.Question, question)
    acts = {box.addButton(label, QMessageBox.ButtonRole.AcceptRole): act for label, act in answers.items()}
    no_button = box.addButton(no, QMessageBox.ButtonRole.RejectRole)
    box.setEscapeButton(no_button)
    box.setDefaultButton(no_button if cautious else next(iter(acts)))

    def finish() -> None:
        box.deleteLater()
        for button, act in acts.items():
            if button is box.clickedButton():
                act()

    box.finished.connect(finish)
    box.open()


def _add_suffix(widget: QWidget, path: Path, suffix: str, chosen: Callable[[Path], object]) -> None:
    """Some systems' dialogs add a suffix after they have looked for the file, so it is done here."""
    whole = path.with_name(f"{path.name.rstrip('.')}.{suffix}")
    if os.path.lexists(whole):
        ask(widget, f"{whole.name} exists.", {"Replace it": partial(chosen, whole)}, cautious=True)
    else:
        chosen(whole)


def _file_dialog(widget: QWidget, title: str, chosen: Callable[[Path], object]) -> QFileDialog:
    """Make a dialog that opens in the window's last folder."""
    window = widget.window()
    dialog = QFileDialog(window, title, window.property(FOLDER_PROPERTY) or str(Path.home()))

    def finish(accepted: int) -> None:
        dialog.setHistory([])  # Qt would remember this student's folders for the next.
        dialog.deleteLater()
        if accepted and dialog.selectedFiles():
            path = Path(dialog.selectedFiles()[0])
            window.setProperty(FOLDER_PROPERTY, str(path.parent))
            chosen(path)

    dialog.finished.connect(finish)
    return dialog


def _message_box(widget: QWidget, icon: QMessageBox.Icon, message: str) -> QMessageBox:
    box = QMessageBox(icon, "Estimation Lab", message, parent=widget.window())
    box.setTextFormat(Qt.TextFormat.PlainText)
    return box
