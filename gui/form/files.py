"""Fields whose value is not typed: a file, pixels that were painted, or code."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QComboBox, QSizePolicy

from engine.attached import Attached
from engine.files.attachments import FILE_KINDS, attach
from gui import dialogs
from gui.controls import command_button, keep_keys, text_label
from gui.form.fields import Field
from gui.tasks import Task
from gui.theme import plain


class FileField(Field):
    """The built-in choices, the file in use, and a way to choose another."""

    def build(self) -> None:
        self._pattern = FILE_KINDS[self.setting.control.file].pattern
        self.box, self.about = keep_keys(QComboBox()), text_label("muted")
        self.box.setAccessibleName(self.setting.control.label)
        self.box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.box.activated.connect(self._choose)
        self.add_row(self.box, stretch=1)
        self.column.addWidget(self.about)

    def show_value(self, value: Any) -> None:
        options, is_file = self.setting.control.options, isinstance(value, Attached)
        self.box.clear()
        self.box.addItems([*options.values(), *([value.name] if is_file else [])])
        self.box.addItem("Choose a file…" if self._pattern else "Choose a folder…")
        self.box.setCurrentIndex(len(options) if is_file else list(options).index(value))
        self.box.setToolTip(plain(value) if is_file else "")
        self.about.setText(plain(value.about if is_file else ""))
        self.about.setVisible(is_file and bool(value.about))

    def load(self, path: Path) -> None:
        Task(
            self, f"Reading {path.name}", partial(attach, self.setting, path), self.propose, self.show_message
        )

    def _choose(self, index: int) -> None:
        options = list(self.setting.control.options)
        if index < len(options):
            self.propose(options[index])
        elif index == self.box.count() - 1:
            self.show_value(self._shown)
            dialogs.ask_to_open(self, self.setting.control.label, self._pattern, self.load)


class PaintedField(Field):
    def build(self) -> None:
        self.clear = command_button("Clear", partial(self.propose, ()))
        self.add_row(self.clear)
        self.label.setWordWrap(True)

    def show_value(self, value: Any) -> None:
        self.clear.setEnabled(bool(value))


class CodeField(Field):
    def build(self) -> None:
        self.edit = command_button("Write…", lambda: None)
        self.remove = command_button("Remove", partial(self.propose, ""))
        self.add_row(self.edit, self.remove)
        self.label.setWordWrap(True)

    def show_value(self, value: Any) -> None:
        self.edit.setText("Edit…" if value else "Write…")
        self.remove.setVisible(bool(value))
