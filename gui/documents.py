"""Opening, saving, exporting and copying."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import count
from pathlib import Path

from PySide6.QtCore import QObject, QTemporaryDir, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QGuiApplication, QImage
from PySide6.QtWidgets import QWidget

from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Command
from estlab.engine.files.archives import npz_bytes
from estlab.engine.files.data_files import FILE_KINDS
from estlab.engine.files.disk import write_files
from estlab.engine.files.experiments import save_experiment
from estlab.engine.files.exports import panel_bytes, refuse_to_replace_input, table_text
from estlab.engine.files.panel_tables import panel_table
from estlab.engine.files.pictures import PICTURE_NAME, png_bytes
from estlab.engine.files.python_text import python_text
from estlab.engine.files.sounds import wav_bytes
from estlab.engine.labs import LABS
from estlab.engine.workspace.documents import Document, read_document
from estlab.engine.workspace.workspace import Workspace
from estlab.gui import dialogs
from estlab.gui.page import Page
from estlab.gui.tasks import Task


def export_file(page: Page, path: Path, content: bytes) -> None:
    refuse_to_replace_input(path, page.session.settings)
    write_files({path: content})


class Documents(QObject):
    opened = Signal(object, object)  # a Document, and its path
    reported = Signal(str)

    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace
        self._plays = count(1)

    def ask_to_open(self, chosen: Callable[[Path], None]) -> None:
        patterns = (
            "Work, lessons and experiments (*.estlab *.md *.toml)",
            *(FILE_KINDS[kind].pattern for kind in ("table", "picture")),
        )
        dialogs.ask_to_open(self._window, "Open", ";;".join(patterns), chosen)

    def open(self, path: Path) -> None:
        def show(document: Document) -> None:
            self.reported.emit(f"Opened {path.name}")
            self.opened.emit(document, path)

        Task(self._window, f"Opening {path.name}", partial(read_document, path), show)

    def ask_to_save(self, page: Page) -> None:
        """It always asks, since the file that was opened may hold its author's comments."""
        page.form.commit_typing()
        experiment = page.session.experiment

        def save(path: Path) -> None:
            save_experiment(experiment, path)
            self._workspace.experiment_path = path

        last = self._workspace.experiment_path
        name = last.name if last else f"{experiment.entry.name}.toml"
        self.ask_where("Save the experiment", {"toml": "Experiments"}, name, save)

    def ask_to_export_table(self, page: Page, wanted: str = "", advice: str = "") -> None:
        """The lab's main table, unless another is wanted."""
        run = page.session.run

        def text() -> tuple[str, bytes]:
            tables = run.lab.tables(run.state)
            name = wanted or next(iter(tables))
            if wanted and not (name in tables and tables[name].rows):
                raise InputError(f"There are no {name} yet. {advice}")
            return name, table_text(tables[name]).encode()

        def ask(found: tuple[str, bytes]) -> None:
            self.ask_where(
                "Export", {"csv": "CSV"}, f"{found[0]}.csv", lambda path: export_file(page, path, found[1])
            )

        Task(self._window, "Gathering the table", text, ask)

    def ask_to_save_product(self, page: Page) -> None:
        run, product = page.session.run, page.session.entry.product
        assert product is not None
        if not (archives := run.lab.archives(run.state)):
            self.refuse(f"There are no {product.label} to save yet. Let the run go on.")
            return
        name, arrays = next(iter(archives.items()))
        picture, kinds = product.picture(run.lab.settings, archives), {"npz": "NumPy arrays"}
        if picture is not None:
            name, kinds = PICTURE_NAME, {"png": "PNG picture", **kinds}

        def save(path: Path) -> None:
            as_png = path.suffix.lower() == ".png"
            export_file(
                page, path, png_bytes(picture) if picture is not None and as_png else npz_bytes(arrays)
            )
            if product.used_by:
                lab, kind, changes = product.used_by
                use = partial(
                    self._workspace.labs.hand_over,
                    lab,
                    changes(run.lab.settings, FILE_KINDS[kind].read(path)),
                )
                question = f"{path.name} is saved. Use it in the {LABS[lab].title} lab now?"
                dialogs.ask(self._window, question, {"Use it": use}, no="Not now")

        self.ask_where(f"Save the {product.label}", kinds, f"{name}.{next(iter(kinds))}", save)

    def play_or_save(self, page: Page, command: Command) -> None:
        """The system's own player plays it, so that the app needs no audio library."""
        run = page.session.run
        if not len(sound := run.lab.sound(run.state, command.sound)):
            self.refuse("There is nothing to hear yet. Let the run go on.")
            return
        name, content = f"{command.sound}.wav", wav_bytes(sound)
        if command.saves:
            self.ask_where(
                "Save the sound", {"wav": "Sounds"}, name, lambda to: export_file(page, to, content)
            )
            return
        if not self._played.isValid():
            self.refuse(f"The sound cannot be put in a temporary folder: {self._played.errorString()}")
            return
        # A player may still hold the last file, so each has a name of its own.
        path = Path(self._played.path(), f"{next(self._plays)}-{name}")
        try:
            write_files({path: content})
            if not QDesktopServices.openUrl(QUrl.fromLocalFile(path)):
                raise InputError("This computer has no program that plays WAV files. Save the sound instead.")
        except InputError as error:
            self.refuse(str(error))

    @cached_property
    def _played(self) -> QTemporaryDir:
        """It is removed when the app ends."""
        return QTemporaryDir()

    def copy_picture(self, page: Page) -> None:
        if panel := page.canvas.current_as_shown():
            QGuiApplication.clipboard().setImage(QImage.fromData(panel_bytes(panel, "png")))
            self.reported.emit(f"Copied the picture of: {panel.title}")

    def copy_numbers(self, page: Page) -> None:
        if panel := page.canvas.current_as_shown():
            QGuiApplication.clipboard().setText(table_text(panel_table(panel), "\t"))
            self.reported.emit(f"Copied the numbers of: {panel.title}")

    def copy_python(self, page: Page) -> None:
        session, canvas = page.session, page.canvas
        if canvas.view:
            shown = replace(canvas.panel_state, zooms=canvas.zooms())
            QGuiApplication.clipboard().setText(
                python_text(session.experiment, session.playback.paused_run, canvas.view, shown)
            )
            self.reported.emit("Copied the lines of Python that give this view")

    def refuse(self, message: str) -> None:
        dialogs.refuse(self._window, message)

    def ask_where(
        self, title: str, kinds: Mapping[str, str], name: str, save: Callable[[Path], None]
    ) -> None:
        def finish(path: Path) -> None:
            try:
                save(path)
            except InputError as error:
                self.refuse(str(error))
            else:
                self.reported.emit(f"Saved {path}")

        dialogs.ask_to_save(self._window, title, kinds, name, finish)
