"""Opening, saving, exporting and copying."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from engine.errors import InputError
from engine.files.disk import write_files
from engine.files.experiments import read_experiment, save_experiment
from engine.files.exports import PANEL_FORMATS, panel_bytes, panel_table, table_text
from gui.page import Page
from gui.preferences import Preferences

_EXPERIMENTS = {"toml": "Experiments (*.toml)"}
_PANELS = {
    "png": "PNG picture (*.png)",
    "svg": "SVG drawing (*.svg)",
    "pdf": "PDF (*.pdf)",
    "csv": "CSV (*.csv)",
}
_TABLES = {"csv": _PANELS["csv"]}


class Documents(QObject):
    opened = Signal(object)  # an Experiment
    reported = Signal(str)

    def __init__(self, window: QWidget, preferences: Preferences) -> None:
        super().__init__(window)
        self._window, self._preferences = window, preferences
        self.path: Path | None = None  # of the experiment last opened or saved

    def ask_to_open(self) -> None:
        self._ask("Open an experiment", _EXPERIMENTS, None, self.open)

    def open(self, path: Path) -> None:
        try:
            experiment = read_experiment(path)
        except InputError as error:
            self.refuse(str(error))
            return
        self.path = path
        self.opened.emit(experiment)
        self.reported.emit(f"Opened {path.name}")

    def ask_to_save(self, page: Page) -> None:
        """It always asks, since the file that was opened may hold its author's comments."""
        page.form.commit_typing()
        experiment = page.session.experiment

        def save(path: Path) -> None:
            save_experiment(experiment, path)
            self.path = path

        name = self.path.name if self.path else f"{experiment.entry.name}.toml"
        self._ask("Save the experiment", _EXPERIMENTS, name, save)

    def ask_to_export_panel(self, page: Page) -> None:
        if (panel := page.canvas.current_as_shown()) is None:
            return

        def export(path: Path) -> None:
            kind = path.suffix.lower().removeprefix(".")
            if kind not in PANEL_FORMATS:
                raise InputError(f"{path.name} must end in one of {', '.join(PANEL_FORMATS)}.")
            write_files({path: panel_bytes(panel, kind)})

        self._ask(f"Export: {panel.title}", _PANELS, panel.key, export)

    def ask_to_export_table(self, page: Page) -> None:
        run = page.session.run
        name, table = next(iter(run.lab.tables(run.state).items()))
        data = table_text(table).encode()
        self._ask("Export the results", _TABLES, f"{name}.csv", lambda path: write_files({path: data}))

    def copy_picture(self, page: Page) -> None:
        if panel := page.canvas.current_as_shown():
            QGuiApplication.clipboard().setImage(QImage.fromData(panel_bytes(panel, "png")))
            self.reported.emit(f"Copied the picture of: {panel.title}")

    def copy_numbers(self, page: Page) -> None:
        if panel := page.canvas.current_as_shown():
            QGuiApplication.clipboard().setText(table_text(panel_table(panel), "\t"))
            self.reported.emit(f"Copied the numbers of: {panel.title}")

    def refuse(self, message: str) -> None:
        box = QMessageBox(QMessageBox.Icon.Warning, "Estimation Lab", message, parent=self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()

    def _ask(self, title: str, kinds: dict[str, str], name: str | None, act: Callable[[Path], None]) -> None:
        """With a `name` to suggest, it asks where to save. The dialog adds the suffix, so it can warn."""
        dialog = QFileDialog(self._window, title, self._preferences.get("folder", str(Path.home())))
        dialog.setNameFilters(list(kinds.values()))
        if name is None:
            dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        else:
            suffixes = {label: suffix for suffix, label in kinds.items()}
            dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
            dialog.setDefaultSuffix(next(iter(kinds)))
            dialog.filterSelected.connect(lambda label: dialog.setDefaultSuffix(suffixes[label]))
            dialog.selectFile(name)

        def finish(chosen: str) -> None:
            path = Path(chosen)
            self._preferences.put("folder", str(path.parent))
            try:
                act(path)
            except InputError as error:
                self.refuse(str(error))
            else:
                if name is not None:
                    self.reported.emit(f"Saved {path}")

        dialog.fileSelected.connect(finish)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()
