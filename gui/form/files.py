"""Fields whose value is not typed: a file or its columns, pixels that were painted, or code."""

from functools import partial
from pathlib import Path
from typing import Any

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.files.data_files import FILE_KINDS, read_data_file
from estlab.gui import dialogs
from estlab.gui.controls import Choice, command_button, say, text_label
from estlab.gui.form.columns import ColumnsDialog
from estlab.gui.form.field import Field
from estlab.gui.tasks import Task
from estlab.gui.theme import plain

# The form is narrow, so it names only the first few columns, and only the start of each name.
_NAMES_SHOWN = 3
_LETTERS_SHOWN = 24


class FileField(Field):
    """The built-in choices, the file in use, and a way to choose another."""

    def build(self) -> None:
        self._pattern = FILE_KINDS[self.setting.control.file].pattern
        self.box = Choice(self.setting.control.label)
        self.about = text_label("muted")
        self.box.activated.connect(self._choose)
        self.add_row(self.box, grows=self.box)
        self.column.addWidget(self.about)

    def show_value(self, value: Any) -> None:
        options = self.setting.control.options
        self.box.clear()
        self.box.addItems(list(options.values()))
        if isinstance(value, DataFile):
            self.box.addItem(value.name)
            self.box.setCurrentIndex(len(options))
            self.box.setToolTip(plain(value.path))
            say(self.about, value.about)
        else:
            self.box.setCurrentIndex(list(options).index(value))
            self.box.setToolTip("")
            say(self.about, "")
        self.box.addItem("Choose a file…" if self._pattern else "Choose a folder…")

    def load(self, path: Path, dropped: bool = False) -> None:
        """Read the file on another thread, and then put it to use."""

        def refuse(message: str) -> None:
            if self.setting.control.file == "table" and path.is_file():
                ColumnsDialog(self, self._session, self.setting, str(path.absolute()), message).open()
            else:
                self.show_message(message)

        take = partial(self._take, dropped=dropped)
        Task(self, f"Reading {path.name}", partial(read_data_file, self.setting, path), take, refuse)

    def _take(self, value: str | DataFile, dropped: bool = False) -> None:
        """Use an option or a file. A table is shown first, so that its columns can be picked."""
        if isinstance(value, DataFile) and self.setting.control.file == "table":
            ColumnsDialog(self, self._session, self.setting, value).open()
            return
        settings = self._session.settings
        changes = {self.setting.key: value}
        roles = [settings.setting(key) for key in self.setting.control.roles]
        for role in roles:
            if role.control.widget:  # It names columns of the table that is being left.
                changes[role.key] = role.default
        try:
            changes = settings.with_table(changes) if roles else settings.with_file(changes, dropped)
            self._session.change(changes)
        except InputError as error:
            self.show_value(self._shown)
            self.show_message(str(error))

    def _choose(self, index: int) -> None:
        options = list(self.setting.control.options)
        if index < len(options):
            self._take(options[index])
        elif index == self.box.count() - 1:
            self.show_value(self._shown)
            dialogs.ask_to_open(self, self.setting.control.label, self._pattern, self.load)


class PaintedField(Field):
    """Pixels that are painted on a picture. Here they can only be cleared."""

    def build(self) -> None:
        self.clear = command_button("Clear", partial(self.propose, ()))
        self.add_row(self.clear)
        self.label.setWordWrap(True)

    def show_value(self, value: Any) -> None:
        self.clear.setEnabled(bool(value))


class CodeField(Field):
    """A student's estimator. The form joins its button to the editor."""

    def build(self) -> None:
        self.edit = command_button("Write…", lambda: None)
        self.remove = command_button("Remove", partial(self.propose, ""))
        self.add_row(self.edit, self.remove)
        self.label.setWordWrap(True)

    def show_value(self, value: Any) -> None:
        self.edit.setText("Edit…" if value else "Write…")
        self.remove.setVisible(bool(value))


class NameField(Field):
    """One of the names that the other settings offer, such as a table's columns, or none."""

    def build(self) -> None:
        self.box = Choice(self.setting.control.label)
        self.box.activated.connect(lambda index: self.propose(self.box.itemData(index)))
        self.add_row(self.box, grows=self.box)

    def value(self) -> Any:
        return super().value(), self._session.settings.names_for(self.setting.key)

    def show_value(self, value: Any) -> None:
        chosen, names = value
        self.box.clear()
        for name in dict.fromkeys(("", *names, chosen)):
            self.box.addItem(name or "None", name)
        self.box.setCurrentIndex(self.box.findData(chosen))


class ColumnsField(Field):
    """Some of a table's columns, which are picked in a dialog."""

    def build(self) -> None:
        self.choose = command_button("Choose…", self._choose)
        self.names = text_label("muted")
        self.add_row(self.choose)
        self.column.addWidget(self.names)

    def value(self) -> Any:
        return self._session.settings.in_use(self.setting.key)

    def show_value(self, value: Any) -> None:
        text = ", ".join(name[:_LETTERS_SHOWN] for name in value[:_NAMES_SHOWN])
        if len(value) > _NAMES_SHOWN:
            text += f" and {len(value) - _NAMES_SHOWN} more"
        self.names.setText(plain(text))

    def _choose(self) -> None:
        settings = self._session.settings
        file = next(each for each in settings.declared().values() if self.setting.key in each.control.roles)
        ColumnsDialog(self, self._session, file, getattr(settings, file.key)).open()
