"""The preset list and the folding groups of fields."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from estlab.engine.core.lab import LabEntry
from estlab.engine.core.settings import Setting, Settings
from estlab.engine.files.resources import Preset, presets
from estlab.engine.workspace.session import Session
from estlab.gui.controls import Choice, Scroller, keep_keys
from estlab.gui.form.choices import ChoiceField, ChoicesField, PairField, SwitchField
from estlab.gui.form.drawing import DrawingField
from estlab.gui.form.edits import EditList
from estlab.gui.form.field import Field
from estlab.gui.form.files import CodeField, ColumnsField, FileField, NameField, PaintedField
from estlab.gui.form.scales import rounded
from estlab.gui.form.sweep_button import SweepButton
from estlab.gui.form.table import TableField
from estlab.gui.form.typed import ListField, NumberField, TypedField
from estlab.gui.layouts import FLUSH, column_of
from estlab.gui.theme import Theme, tooltip

# These are in pixels.
_INSET_HEIGHT = 170
_NARROWEST = 244
_NARROWEST_WHILE_PRESENTING = 305  # The type is larger then.

_SPECIAL_FIELDS: dict[str, type[Field]] = {
    "painted": PaintedField,
    "code": CodeField,
    "columns": ColumnsField,
    "name": NameField,
    "pair": PairField,
}


class _Offer(NamedTuple):
    """A preset in the list, with the settings that it stands for."""

    preset: Preset
    settings: Settings


class Group(QWidget):
    """Fields under a title, which folds them away."""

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


def _field_for(setting: Setting, session: Session, theme: Theme) -> Field:
    """Return the kind of field that suits the setting."""
    control = setting.control
    if control.table:
        return TableField(setting, session)
    if control.file:
        return FileField(setting, session)
    if control.widget:
        return _SPECIAL_FIELDS[control.widget](setting, session)
    if setting.kind is tuple:
        return DrawingField(setting, session, theme)
    if control.options:
        return ChoicesField(setting, session) if setting.is_list else ChoiceField(setting, session)
    if setting.is_list:
        return ListField(setting, session)
    if setting.kind is bool:
        return SwitchField(setting, session)
    if setting.kind is str:
        return TypedField(setting, session)
    return NumberField(setting, session)


def _offers_for(entry: LabEntry) -> list[_Offer]:
    """Return the lab's presets, each with its settings."""
    offers = []
    for preset in presets().values():
        if preset.lab == entry.name:
            experiment = preset.experiment()
            if experiment.entry is entry:
                offers.append(_Offer(preset, experiment.settings))
    return offers


def _has_a_field(setting: Setting, session: Session) -> bool:
    """The pace is set beside Play, and a table's first column has the field for them all."""
    if table := setting.control.table:
        return session.settings.columns(table)[0] is setting
    return setting.key != session.entry.speed


class Form(Scroller):
    """All of one lab's settings. It follows the session, and holds no values of its own."""

    editor_wanted = Signal()
    view_wanted = Signal(str)

    def __init__(self, session: Session, theme: Theme, open_groups: Mapping[str, bool]) -> None:
        super().__init__()
        self._session = session
        self._theme = theme
        self._in_force = session.settings_in_force
        self._offers = _offers_for(session.entry)
        self.preset_box = self._make_preset_box()
        self.groups = {title: Group(title, is_open, theme) for title, is_open in open_groups.items()}
        self.fields = {
            key: _field_for(setting, session, theme)
            for key, setting in session.settings.declared().items()
            if _has_a_field(setting, session)
        }
        self.sweep_buttons: dict[str, SweepButton] = {}
        for field in self.fields.values():
            self._place(field)
        self.edits = EditList(session)

        body = QWidget()
        column = column_of(self.preset_box, 4, *self.groups.values(), on=body, margins=(6, 6, 8, 6), gap=1)
        column.addWidget(self.edits)
        column.addStretch()
        self.setWidget(body)

        session.settings_changed.connect(self._refresh)
        session.updated.connect(self._follow_run)
        theme.changed.connect(self._fit_width)
        self._refresh()
        self._fit_width()

    def _make_preset_box(self) -> Choice:
        box = Choice("Preset")
        box.setPlaceholderText("Your own settings")
        for index, offer in enumerate(self._offers):
            box.addItem(offer.preset.title)
            box.setItemData(index, tooltip(offer.preset.description), Qt.ItemDataRole.ToolTipRole)
        box.activated.connect(self._load_preset)
        return box

    def _place(self, field: Field) -> None:
        """Put the field into its group, and join it to what it works with."""
        self.groups[field.setting.control.group].add(field)
        swept = self.fields.get(field.setting.control.sweeps)
        if isinstance(field, ListField) and isinstance(swept, NumberField):
            self.sweep_buttons[swept.setting.key] = SweepButton(swept, field, self._theme)
        if isinstance(field, CodeField):
            field.edit.clicked.connect(self.editor_wanted)

    def add_inset(self, key: str, inset: QWidget) -> None:
        """Show a small plot under this setting's field."""
        inset.setFixedHeight(_INSET_HEIGHT)
        inset.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)  # Or it gets no room.
        self.fields[key].column.addWidget(inset)

    def drag(self, key: str, value: float, gesture: object) -> None:
        """Take a setting that was dragged on a plot."""
        field = self.fields[key]
        field.propose(rounded(field.setting, value), gesture)

    def take_file(self, key: str, path: Path) -> None:
        """Give a file that was dropped on the window to this setting."""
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
        preset, settings = self._offers[index]
        self._session.open(settings)
        self._refresh()
        if self.preset_box.currentIndex() == index:  # A lock may have refused it.
            self.view_wanted.emit(preset.view)

    def _follow_run(self) -> None:
        """The fields show what holds at the moment on screen."""
        if self._session.settings.edits and self._session.settings_in_force != self._in_force:
            self._refresh()

    def _refresh(self) -> None:
        self._in_force = self._session.settings_in_force
        self.edits.refresh()
        for field in self.fields.values():
            field.refresh()
            field.show_lock(not self._session.locked.isdisjoint(field.keys()))
            field.setVisible(self._in_force.applies(field.setting.key))
        for button in self.sweep_buttons.values():
            button.refresh()
        for group in self.groups.values():
            group.setVisible(not all(field.isHidden() for field in group.fields))
        self._show_matching_preset()

    def _show_matching_preset(self) -> None:
        for index, offer in enumerate(self._offers):
            if not offer.settings.changes_from(self._session.settings):
                self.preset_box.setCurrentIndex(index)
                self.preset_box.setToolTip(tooltip(offer.preset.description))
                return
        self.preset_box.setCurrentIndex(-1)
        self.preset_box.setToolTip(tooltip("Presets"))

    def _fit_width(self) -> None:
        self.setMinimumWidth(_NARROWEST_WHILE_PRESENTING if self._theme.presenting else _NARROWEST)
