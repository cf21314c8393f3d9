"""Opening files, and saving, exporting or copying what a lab shows."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, QTemporaryDir, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QGuiApplication, QImage
from PySide6.QtWidgets import QWidget

from estlab.engine.core.caches import cached_property
from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Command, Product
from estlab.engine.core.run import Run
from estlab.engine.files.archives import npz_bytes
from estlab.engine.files.data_files import FILE_KINDS
from estlab.engine.files.disk import write_files
from estlab.engine.files.experiments import save_experiment
from estlab.engine.files.exports import panel_bytes, refuse_to_replace_input, table_text
from estlab.engine.files.panel_tables import panel_table
from estlab.engine.files.pictures import PICTURE_NAME, png_bytes
from estlab.engine.files.python_text import python_text
from estlab.engine.files.sounds import wav_bytes
from estlab.engine.labs import LAB_TITLES
from estlab.engine.workspace.documents import Document, read_document
from estlab.engine.workspace.workspace import Workspace
from estlab.gui import dialogs
from estlab.gui.page import Page
from estlab.gui.tasks import Task


class _NewFile(NamedTuple):
    name: str  # The dialog suggests it.
    content: bytes


def export_file(page: Page, path: Path, content: bytes) -> None:
    """Write a file, or raise an InputError if it is one that the lab reads."""
    refuse_to_replace_input(path, page.session.settings)
    write_files({path: content})


class Documents(QObject):
    opened = Signal(object, object)  # It carries a Document and its path.
    reported = Signal(str)  # The status bar shows the message.

    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window = window
        self._workspace = workspace
        self._sound_numbers = count(1)

    def refuse(self, message: str) -> None:
        dialogs.refuse(self._window, message)

    # Opening

    def ask_to_open(self, chosen: Callable[[Path], None]) -> None:
        patterns = (
            "Work, lessons and experiments (*.estlab *.md *.toml)",
            FILE_KINDS["table"].pattern,
            FILE_KINDS["picture"].pattern,
        )
        dialogs.ask_to_open(self._window, "Open", ";;".join(patterns), chosen)

    def open(self, path: Path) -> None:
        """Read work, a lesson or an experiment, and then emit `opened`."""

        def done(document: Document) -> None:
            self.reported.emit(f"Opened {path.name}")
            self.opened.emit(document, path)

        Task(self._window, f"Opening {path.name}", partial(read_document, path), done)

    # Saving

    def ask_where(
        self, title: str, kinds: Mapping[str, str], name: str, save: Callable[[Path], None]
    ) -> None:
        """Ask for a path as `dialogs.ask_to_save` does, call `save`, and say how that went."""

        def finish(path: Path) -> None:
            try:
                save(path)
            except InputError as error:
                self.refuse(str(error))
            else:
                self.reported.emit(f"Saved {path}")

        dialogs.ask_to_save(self._window, title, kinds, name, finish)

    def ask_to_save(self, page: Page) -> None:
        """Save the experiment. It always asks where, since the opened file may hold its author's comments."""
        page.form.commit_typing()
        experiment = page.session.experiment

        def save(path: Path) -> None:
            save_experiment(experiment, path)
            self._workspace.experiment_path = path

        last_path = self._workspace.experiment_path
        name = last_path.name if last_path else f"{experiment.entry.name}.toml"
        self.ask_where("Save the experiment", {"toml": "Experiments"}, name, save)

    def ask_to_export_table(self, page: Page, wanted: str = "", advice: str = "") -> None:
        """Export the lab's main table, or the `wanted` one. If that is empty, the `advice` is shown."""

        def ask(file: _NewFile) -> None:
            save = partial(export_file, page, content=file.content)
            self.ask_where("Export", {"csv": "CSV"}, file.name, save)

        Task(self._window, "Gathering the table", partial(_table_file, page.session.run, wanted, advice), ask)

    def ask_to_save_product(self, page: Page) -> None:
        """Save what the lab has made, such as a generator or restored pictures."""
        run = page.session.run
        product = page.session.entry.product
        assert product is not None
        archives = run.lab.archives(run.state)
        if not archives:
            self.refuse(f"There are no {product.label} to save yet. Let the run go on.")
            return
        archive_name, arrays = next(iter(archives.items()))
        picture = product.picture(run.lab.settings, archives)

        def save(path: Path) -> None:
            if picture is not None and path.suffix.lower() == ".png":
                export_file(page, path, png_bytes(picture))
            else:
                export_file(page, path, npz_bytes(arrays))
            self._offer_to_use(product, run, path)

        title = f"Save the {product.label}"
        if picture is None:
            self.ask_where(title, {"npz": "NumPy arrays"}, f"{archive_name}.npz", save)
        else:
            self.ask_where(title, {"png": "PNG picture", "npz": "NumPy arrays"}, f"{PICTURE_NAME}.png", save)

    def _offer_to_use(self, product: Product, run: Run, path: Path) -> None:
        """Offer to put the saved file to work in another lab, if one can use it."""
        if product.used_by is None:
            return
        lab, kind, changes_for = product.used_by
        changes = changes_for(run.lab.settings, FILE_KINDS[kind].read(path))
        use = partial(self._workspace.labs.hand_over, lab, changes)
        question = f"{path.name} is saved. Use it in the {LAB_TITLES[lab]} lab now?"
        dialogs.ask(self._window, question, {"Use it": use}, no="Not now")

    # Sounds

    def play_or_save(self, page: Page, command: Command) -> None:
        run = page.session.run
        sound = run.lab.sound(run.state, command.sound)
        if not len(sound):
            self.refuse("There is nothing to hear yet. Let the run go on.")
            return
        file = _NewFile(f"{command.sound}.wav", wav_bytes(sound))
        if command.saves:
            save = partial(export_file, page, content=file.content)
            self.ask_where("Save the sound", {"wav": "Sounds"}, file.name, save)
            return
        try:
            self._play(file)
        except InputError as error:
            self.refuse(str(error))

    def _play(self, file: _NewFile) -> None:
        """Hand the sound to the system's own player, so that the app needs no library for playing."""
        folder = self._sound_folder
        if not folder.isValid():
            raise InputError(f"The sound cannot be put in a temporary folder: {folder.errorString()}")
        # A player may still hold the last file, so each has a name of its own.
        path = Path(folder.path(), f"{next(self._sound_numbers)}-{file.name}")
        write_files({path: file.content})
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(path)):
            raise InputError("This computer has no program that plays WAV files. Save the sound instead.")

    @cached_property
    def _sound_folder(self) -> QTemporaryDir:
        """It is made for the first sound, and removed when the app ends."""
        return QTemporaryDir()

    # The clipboard

    def copy_picture(self, page: Page) -> None:
        if panel := page.canvas.current_as_shown():
            QGuiApplication.clipboard().setImage(QImage.fromData(panel_bytes(panel, "png")))
            self.reported.emit(f"Copied the picture of: {panel.title}")

    def copy_numbers(self, page: Page) -> None:
        if panel := page.canvas.current_as_shown():
            QGuiApplication.clipboard().setText(table_text(panel_table(panel), "\t"))
            self.reported.emit(f"Copied the numbers of: {panel.title}")

    def copy_python(self, page: Page) -> None:
        session = page.session
        canvas = page.canvas
        if canvas.view:
            shown = replace(canvas.panel_state, zooms=canvas.zooms())
            text = python_text(session.experiment, session.playback.paused_run, canvas.view, shown)
            QGuiApplication.clipboard().setText(text)
            self.reported.emit("Copied the lines of Python that give this view")


def _table_file(run: Run, wanted: str, advice: str) -> _NewFile:
    tables = run.lab.tables(run.state)
    if wanted and not (wanted in tables and tables[wanted].rows):
        raise InputError(f"There are no {wanted} yet. {advice}")
    name = wanted or next(iter(tables))
    return _NewFile(f"{name}.csv", table_text(tables[name]).encode())
