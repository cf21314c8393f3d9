"""Chooses what an animation shows, and writes it behind a progress bar."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QLabel, QLineEdit, QSpinBox

from estlab.engine.core.errors import InputError
from estlab.engine.core.setting_text import parse_setting
from estlab.engine.core.settings import Setting, spell
from estlab.engine.files.disk import write_files
from estlab.engine.files.exports import refuse_to_replace_input
from estlab.engine.files.look import SCREEN_DPI, Look
from estlab.engine.files.storyboard import (
    MAX_FRAMES,
    MOTION_FRAMES,
    USUAL_FRAMES,
    Shot,
    phase_shots,
    run_shots,
    sweep_shots,
    sweep_values,
    sweepable,
)
from estlab.gui import dialogs
from estlab.gui.documents import Documents
from estlab.gui.export.figure import FigureDialog
from estlab.gui.layouts import row_of
from estlab.gui.page import Page
from estlab.gui.tasks import Task

_RUN, _PHASES = "The whole run", "Phases, from this moment"
_KINDS = {"gif": "Animated GIF", "png": "Numbered frames for Beamer"}
_SWEEP_FRAMES = 20


class AnimationDialog(FigureDialog):
    title = "Export an animation"
    first_size = "Slide"

    def __init__(self, page: Page, documents: Documents) -> None:
        super().__init__(page, documents)
        self._experiment, self._run = page.session.experiment, page.session.run
        self.subject = QComboBox(maxVisibleItems=20)
        self.subject.addItems([_RUN, _PHASES] if self._run.lab.phases(0) else [_RUN])
        for setting in sweepable(self._experiment.settings):
            self.subject.addItem(f"Sweep: {setting.control.label}", setting.key)
        self.first, self.last = QLineEdit(), QLineEdit()
        self._range = row_of(self.first, QLabel("to"), self.last)
        self.count, self._count_label = QSpinBox(minimum=2, maximum=MAX_FRAMES), QLabel()
        self.form.insertRow(0, "&Animate", self.subject)
        self.form.insertRow(1, "From", self._range)
        self.form.insertRow(2, self._count_label, self.count)
        self.subject.currentIndexChanged.connect(self._follow_subject)
        self._follow_subject()

    def _starts_chosen(self, key: str) -> bool:
        return any(panel.key == key for panel in self._view.in_rows())

    @property
    def _swept(self) -> Setting | None:
        return self._experiment.settings.setting(key) if (key := self.subject.currentData()) else None

    def _follow_subject(self) -> None:
        swept, by_phase = self._swept, self.subject.currentText() == _PHASES
        self.form.setRowVisible(self._range, swept is not None)
        if swept and swept.control.slider:
            for entry, value in zip((self.first, self.last), swept.control.slider, strict=True):
                entry.setText(spell(value))
        self._count_label.setText("Phases" if by_phase else "Frames")
        self.count.setValue(
            len(self._run.lab.phases(0)) if by_phase else _SWEEP_FRAMES if swept else USUAL_FRAMES
        )
        self.changed()

    def describe(self, look: Look) -> str:
        width, height = (round(side * SCREEN_DPI) for side in look.size or (0, 0))
        runs = (
            " Each frame of a sweep is a run of its own, as far as this one has gone." if self._swept else ""
        )
        return f"{width} × {height} pixels. The axes stay fixed, and cover every frame.{runs}"

    def _shots(self) -> Iterable[Shot]:
        count = self.count.value()
        if swept := self._swept:
            ends = [parse_setting(swept, entry.text()) for entry in (self.first, self.last)]
            if refused := [end for end in ends if not swept.allows(end)]:
                raise swept.refusal(refused[0])
            return sweep_shots(
                self._experiment, self._run, swept.key, sweep_values(swept, ends[0], ends[1], count)
            )
        return (phase_shots if self.subject.currentText() == _PHASES else run_shots)(self._run, count)

    def saver(self, look: Look) -> Callable[[], None]:
        from estlab.engine.files.animation import animation_files, frames_of  # It loads matplotlib.

        window, documents, settings = self._page.window(), self._documents, self._experiment.settings
        shots, count, keys = self._shots(), self.count.value(), self.keys
        most = count * (MOTION_FRAMES + 1 if self.subject.currentText() == _PHASES else 1)
        look, shown = look.for_animation(most), self._shown

        def write(path: Path, earlier: list[Path]) -> str:
            frames = frames_of(shots, count, shown, keys)
            files = animation_files(frames, path.suffix.lower().removeprefix("."), path.stem, look)
            contents = {
                path if len(files) == 1 else path.with_name(name): data for name, data in files.items()
            }
            for target in (*contents, *earlier):
                refuse_to_replace_input(target, settings)
            write_files(contents, remove=[old for old in earlier if old not in contents])
            names = [target.name for target in contents]
            return f"Saved {next(iter(contents))}" + (f" to {names[-1]}" if len(names) > 1 else "")

        def save(path: Path) -> None:
            earlier = _frames_named_after(path) if path.suffix.lower() == ".png" else []
            start = partial(
                Task, window, "Drawing the animation", partial(write, path, earlier), documents.reported.emit
            )
            if earlier:
                question = f"{len(earlier)} files with names like {earlier[0].name} exist."
                dialogs.ask(window, question, {"Replace them": start}, cautious=True)
            else:
                start()

        return partial(
            dialogs.ask_to_save, window, "Save the animation", _KINDS, self._experiment.entry.name, save
        )


def _frames_named_after(path: Path) -> list[Path]:
    pattern = re.compile(rf"{re.escape(path.stem)}-\d+\.png", re.IGNORECASE)
    try:
        return sorted(other for other in path.parent.iterdir() if pattern.fullmatch(other.name))
    except OSError as error:
        raise InputError(f"The folder {path.parent} cannot be read: {error.strerror}.") from None
