"""The preset list and the folding groups of fields."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from estlab.engine.core.settings import Setting
from estlab.engine.files.resources import presets
from estlab.engine.workspace.session import Session
from estlab.gui.controls import Choice, Scroller, keep_keys
from estlab.gui.form.edits import EditList
from estlab.gui.form.fields import Field, ListField, NumberField, TypedField, field_for
from estlab.gui.form.files import CodeField, ColumnsField, FileField, NameField, PaintedField
from estlab.gui.form.scales import rounded
from estlab.gui.form.sweep_button import SweepButton
from estlab.gui.form.table import TableField
from estlab.gui.layouts import FLUSH, column_of
from estlab.gui.theme import Theme, tooltip


class Group(QWidget):
    def __init__(self, title: str, is_open: bool, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.fields: list[Field] = []
        self.header = keep_keys(QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon))
        self.header.setObjectName("group")
        self.header.setText(title)
        self.header.setCheckable(True)
        self.header.setChecked(is_open)
        self.header.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._body = QWidget()
        self._column = column_of(on=self._body, margins=(4, 0, 0, 3), gap=3)
        column_of(self.header, self._body, on=self, margins=FLUSH, gap=0)
        self.header.toggled.connect(self._fold)
        theme.changed.connect(self._fold)
        self._fold()

    def add(self, field: Field) -> None:
        self.fields.append(field)
        self._column.addWidget(field)

    def _fold(self) -> None:
        self._body.setVisible(self.header.isChecked())
        self.header.setIcon(self._theme.icon("open" if self.header.isChecked() else "folded"))


def _field(setting: Setting, session: Session, theme: Theme) -> Field:
    control = setting.control
    widgets = {"painted": PaintedField, "code": CodeField, "columns": ColumnsField, "name": NameField}
    special = TableField if control.table else FileField if control.file else widgets.get(control.widget)
    return special(setting, session) if special else field_for(setting, session, theme)


def _is_later_column(session: Session, setting: Setting) -> bool:
    """A table's first column stands for them all."""
    return bool(setting.control.table) and session.settings.columns(setting.control.table)[0] is not setting


class Form(Scroller):
    editor_wanted = Signal()
    view_wanted = Signal(str)

    def __init__(self, session: Session, theme: Theme, open_groups: Mapping[str, bool]) -> None:
        super().__init__()
        self._session, self._theme = session, theme
        self._in_force = session.settings_in_force
        own = (preset for preset in presets().values() if preset.lab == session.entry.name)
        experiments = ((preset, preset.experiment()) for preset in own)
        self._presets = [(preset, e.settings) for preset, e in experiments if e.entry is session.entry]

        self.preset_box = Choice("Preset")
        self.preset_box.setPlaceholderText("Your own settings")
        for index, (preset, _) in enumerate(self._presets):
            self.preset_box.addItem(preset.title)
            self.preset_box.setItemData(index, tooltip(preset.description), Qt.ItemDataRole.ToolTipRole)
        self.preset_box.activated.connect(self._load_preset)

        self.edits = EditList(session)
        self.groups = {title: Group(title, is_open, theme) for title, is_open in open_groups.items()}
        self.fields = {
            key: _field(s, session, theme)
            for key, s in session.settings.declared().items()
            if key != session.entry.speed and not _is_later_column(session, s)
        }
        body = QWidget()
        column = column_of(self.preset_box, 4, *self.groups.values(), on=body, margins=(6, 6, 8, 6), gap=1)
        self.sweep_buttons: dict[str, SweepButton] = {}
        for field in self.fields.values():
            self.groups[field.setting.control.group].add(field)
            swept = self.fields.get(field.setting.control.sweeps)
            if isinstance(field, ListField) and isinstance(swept, NumberField):
                self.sweep_buttons[swept.setting.key] = SweepButton(swept, field, theme)
            if isinstance(field, CodeField):
                field.edit.clicked.connect(self.editor_wanted)
        column.addWidget(self.edits)
        column.addStretch()
        self.setWidget(body)

        session.settings_changed.connect(self._refresh)
        session.updated.connect(self._follow_run)
        theme.changed.connect(self._fit_width)
        self._refresh()
        self._fit_width()

    def add_inset(self, key: str, inset: QWidget) -> None:
        inset.setFixedHeight(170)
        inset.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)  # or it gets no room
        self.fields[key].column.addWidget(inset)

    def drag(self, key: str, value: float, gesture: object) -> None:
        """Take a setting that was dragged on a plot."""
        field = self.fields[key]
        field.propose(rounded(field.setting, value), gesture)

    def take_file(self, key: str, path: Path) -> None:
        field = self.fields[key]
        assert isinstance(field, FileField)
        self.groups[field.setting.control.group].header.setChecked(True)
        if field.isEnabled():
            field.load(path, dropped=True)

    def commit_typing(self) -> None:
        """A menu does not take the focus, so text that was just typed is not yet a setting."""
        for field in self.fields.values():
            if isinstance(field, TypedField | TableField):
                field.commit()

    def _load_preset(self, index: int) -> None:
        preset, settings = self._presets[index]
        self._session.open(settings)
        self._refresh()
        if self.preset_box.currentIndex() == index:  # A lock may have refused it.
            self.view_wanted.emit(preset.view)

    def _follow_run(self) -> None:
        """The fields show what holds at the moment on screen."""
        if self._session.settings.edits and self._session.settings_in_force != self._in_force:
            self._refresh()

    def _refresh(self) -> None:
        settings, self._in_force = self._session.settings, self._session.settings_in_force
        self.edits.refresh()
        for field in self.fields.values():
            field.refresh()
            field.show_lock(not self._session.locked.isdisjoint(field.keys()))
            field.setVisible(self._in_force.applies(field.setting.key))
        for button in self.sweep_buttons.values():
            button.refresh()
        for group in self.groups.values():
            group.setVisible(not all(field.isHidden() for field in group.fields))
        matches = (i for i, (_, preset) in enumerate(self._presets) if not preset.changes_from(settings))
        index = next(matches, -1)
        self.preset_box.setCurrentIndex(index)
        self.preset_box.setToolTip(tooltip(self._presets[index][0].description if index >= 0 else "Presets"))

    def _fit_width(self) -> None:
        self.setMinimumWidth(round(244 * (1.25 if self._theme.presenting else 1)))
