"""The dialog in which the user chooses what an animation shows. It is then written behind a progress bar."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QComboBox, QLabel, QLineEdit, QSpinBox, QWidget

from estlab.engine.core.charts import View
from estlab.engine.core.errors import InputError
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.setting_text import parse_setting
from estlab.engine.core.settings import Setting, Settings, spell
from estlab.engine.files.disk import write_files
from estlab.engine.files.exports import refuse_to_replace_input
from estlab.engine.files.look import SCREEN_DPI, SLIDE, Look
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

_WHOLE_RUN = "The whole run"
_PHASES = "Phases, from this moment"
_KINDS = {"gif": "Animated GIF", "png": "Numbered frames for Beamer"}
_SWEEP_FRAMES = 20  # Each is a run of its own, so there are fewer than usual.


class AnimationDialog(FigureDialog):
    """It adds the animation's subject to the choices of a figure."""

    title = "Export an animation"
    first_size = "Slide"

    def __init__(self, page: Page, documents: Documents) -> None:
        super().__init__(page, documents)
        self._experiment = page.session.experiment
        self._run = page.session.run

        self.subject = QComboBox(maxVisibleItems=20)
        self.subject.addItem(_WHOLE_RUN)
        if self._run.lab.phases(0):
            self.subject.addItem(_PHASES)
        for setting in sweepable(self._experiment.settings):
            self.subject.addItem(f"Sweep: {setting.control.label}", setting.key)
        self.form.insertRow(0, "&Animate", self.subject)

        self.first = QLineEdit()
        self.last = QLineEdit()
        self._range = row_of(self.first, QLabel("to"), self.last)
        self.form.insertRow(1, "From", self._range)

        self.count = QSpinBox(minimum=2, maximum=MAX_FRAMES)
        self._count_label = QLabel()
        self.form.insertRow(2, self._count_label, self.count)

        self.subject.currentIndexChanged.connect(self._follow_subject)
        self._follow_subject()

    def _starts_chosen(self, key: str) -> bool:
        return any(panel.key == key for panel in self._view.in_rows())

    @property
    def _swept(self) -> Setting | None:
        """The setting that is swept, if the subject is a sweep."""
        key = self.subject.currentData()
        return self._experiment.settings.setting(key) if key else None

    @property
    def _is_by_phase(self) -> bool:
        return self.subject.currentText() == _PHASES

    def _follow_subject(self) -> None:
        """Show the controls that the subject needs, with their usual values."""
        swept = self._swept
        self.form.setRowVisible(self._range, swept is not None)
        self._count_label.setText("Phases" if self._is_by_phase else "Frames")
        if swept and swept.control.slider:
            low, high = swept.control.slider
            self.first.setText(spell(low))
            self.last.setText(spell(high))
            self.count.setValue(_SWEEP_FRAMES)
        elif self._is_by_phase:
            self.count.setValue(len(self._run.lab.phases(0)))
        else:
            self.count.setValue(USUAL_FRAMES)
        self.changed()

    def describe(self, look: Look) -> str:
        width, height = (round(side * SCREEN_DPI) for side in look.size or SLIDE)
        text = f"{width} × {height} pixels. The axes stay fixed, and cover every frame."
        if self._swept:
            text += " Each frame of a sweep is a run of its own, as far as this one has gone."
        return text

    def _small_picture(self, excerpt: View, look: Look) -> QPixmap:
        return super()._small_picture(excerpt, look.for_animation(1))

    def _shots(self) -> Iterable[Shot]:
        """Return the shots, which are run only when they are asked for. A bad range is refused now."""
        count = self.count.value()
        swept = self._swept
        if swept:
            values = sweep_values(swept, _typed(swept, self.first), _typed(swept, self.last), count)
            return sweep_shots(self._experiment, self._run, swept.key, values)
        if self._is_by_phase:
            return phase_shots(self._run, count)
        return run_shots(self._run, count)

    def saver(self, look: Look) -> Callable[[], None]:
        count = self.count.value()
        frames_per_shot = MOTION_FRAMES + 1 if self._is_by_phase else 1
        look = look.for_animation(count * frames_per_shot)
        export = _Export(self._shots(), count, self._shown, self.keys, look, self._experiment.settings)
        window = self._page.window()
        save = partial(_save, export, window, self._documents.reported.emit)
        return partial(
            dialogs.ask_to_save, window, "Save the animation", _KINDS, self._experiment.entry.name, save
        )


def _typed(setting: Setting, entry: QLineEdit) -> float:
    """Return the value in the box, or refuse one that the setting cannot have."""
    value: float = parse_setting(setting, entry.text())
    if not setting.allows(value):
        raise setting.refusal(value)
    return value


@dataclass(frozen=True)
class _Export:
    """All that is needed to draw the animation after the dialog has closed."""

    shots: Iterable[Shot]
    count: int
    shown: PanelState
    keys: list[str]
    look: Look
    settings: Settings

    def write(self, path: Path, earlier: list[Path]) -> str:
        """Write the animation in place of the `earlier` frames. Return a message that names its files."""
        from estlab.engine.files.animation import animation_files, frames_of  # It loads matplotlib.

        frames = frames_of(self.shots, self.count, self.shown, self.keys)
        files = animation_files(frames, path.suffix.lower().removeprefix("."), path.stem, self.look)
        paths = [path] if len(files) == 1 else [path.with_name(name) for name in files]
        for target in (*paths, *earlier):
            refuse_to_replace_input(target, self.settings)
        stale = [old for old in earlier if old not in paths]
        write_files(dict(zip(paths, files.values(), strict=True)), remove=stale)
        return f"Saved {path}" if len(paths) == 1 else f"Saved {paths[0]} to {paths[-1].name}"


def _save(export: _Export, window: QWidget, report: Callable[[str], None], path: Path) -> None:
    """Start the export. The file dialog has not asked about numbered frames that exist, so this does."""
    earlier = _frames_named_after(path) if path.suffix.lower() == ".png" else []
    start = partial(Task, window, "Drawing the animation", partial(export.write, path, earlier), report)
    if earlier:
        question = f"{len(earlier)} files with names like {earlier[0].name} exist."
        dialogs.ask(window, question, {"Replace them": start}, cautious=True)
    else:
        start()


def _frames_named_after(path: Path) -> list[Path]:
    """Return the files such as snr-0.png and snr-1.png that lie beside snr.png."""
    pattern = re.compile(rf"{re.escape(path.stem)}-\d+\.png", re.IGNORECASE)
    try:
        return sorted(other for other in path.parent.iterdir() if pattern.fullmatch(other.name))
    except OSError as error:
        raise InputError(f"The folder {path.parent} cannot be read: {error.strerror}.") from None
