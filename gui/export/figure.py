"""The dialog in which the user chooses how a figure looks, beside a preview of it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialogButtonBox,
    QFormLayout,
    QLabel,
    QSpinBox,
    QVBoxLayout,
)

from estlab.engine.core.charts import View
from estlab.engine.core.errors import InputError
from estlab.engine.files.exports import panel_bytes
from estlab.engine.files.look import LARGEST_FONT, SIZES, SMALLEST_FONT, Look, Size, parse_size
from estlab.gui.controls import text_label
from estlab.gui.dialogs import CANCEL, Dialog
from estlab.gui.documents import Documents, export_file
from estlab.gui.layouts import column_of, row_of
from estlab.gui.page import Page
from estlab.gui.theme import plain

_FITTED = "Fit the panels"
_FIGURE_KINDS = {"png": "PNG picture", "svg": "SVG drawing", "pdf": "PDF"}
_AUTOMATIC_FONT = SMALLEST_FONT - 1  # A spin box shows words in place of its lowest value.
_PREVIEW_SIZE = QSize(640, 420)
_PREVIEW_DELAY_MS = 60  # Changes that come together are drawn once.
_LEAST_DPI = 72  # FreeType fails on a font of less than a pixel.
_LONGEST_LABEL = 60
_KEYS_IN_FILE_NAME = 3


class _Choices(NamedTuple):
    size_text: str
    look: Look


class FigureDialog(Dialog):
    """Its choices are kept until the app closes, so that the figures of one paper look alike."""

    title = "Export a figure"
    first_size = _FITTED

    def __init__(self, page: Page, documents: Documents) -> None:
        super().__init__(page.window(), self.title)
        assert page.canvas.view is not None
        self._page = page
        self._documents = documents
        self._shown = replace(page.canvas.panel_state, zooms=page.canvas.zooms())
        self._view = self._shown.arrange(page.canvas.view)
        self._preview_timer = QTimer(self, singleShot=True, interval=_PREVIEW_DELAY_MS)
        self._preview_timer.timeout.connect(self._preview)

        self.form = QFormLayout()
        self._add_panel_switches()
        self._add_sizes()
        self._add_look_switches()
        first_choices = _Choices(self.first_size, Look(marker=False))
        last_choices = self.parent().property(self.title)  # `_accept` leaves them with the window.
        self._recall(_Choices(*last_choices) if last_choices else first_choices)

        self.preview = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.preview.setFixedSize(_PREVIEW_SIZE)
        self.facts = text_label("muted")
        buttons = QDialogButtonBox(CANCEL)  # With no parent yet, Tab reaches it after the choices.
        self.save_button = buttons.addButton("Save…", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self._accept)
        buttons.rejected.connect(self.reject)
        row_of(self.form, column_of(self.preview, self.facts, buttons), on=self)
        self.changed()

    def _add_panel_switches(self) -> None:
        column = QVBoxLayout()
        self.panels: dict[str, QCheckBox] = {}
        for panel in self._view.panels():
            self.panels[panel.key] = self._add_switch(panel.title, column)
            self.panels[panel.key].setChecked(self._starts_chosen(panel.key))
        self.form.addRow("Panels", column)

    def _add_sizes(self) -> None:
        self.size_box = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.size_box.addItems([self.first_size, *(name for name in SIZES if name != self.first_size)])
        self.size_box.setToolTip("Choose one, or type a size such as 3.5x2.5 (inches) or 9x6 cm.")
        self.size_box.currentTextChanged.connect(self.changed)
        self.form.addRow("&Size", self.size_box)
        self.font_size = QSpinBox(minimum=_AUTOMATIC_FONT, maximum=LARGEST_FONT, suffix=" pt")
        self.font_size.setSpecialValueText("Suit the size")
        self.font_size.valueChanged.connect(self.changed)
        self.form.addRow("&Font size", self.font_size)

    def _add_look_switches(self) -> None:
        column = QVBoxLayout()
        self.serif = self._add_switch("Serif font", column)
        self.titles = self._add_switch("Titles and notes", column)
        self.legend = self._add_switch("Legend", column)
        self.marker = self._add_switch("Marker of the current setting", column)
        self.form.addRow("With", column)

    def _add_switch(self, text: str, column: QVBoxLayout) -> QCheckBox:
        box = QCheckBox(text[:_LONGEST_LABEL].replace("&", "&&"))  # Qt takes a single & for a shortcut.
        box.toggled.connect(self.changed)
        column.addWidget(box)
        return box

    def _starts_chosen(self, key: str) -> bool:
        """Return whether this panel is ticked when the dialog opens."""
        current = self._page.canvas.current
        return current is not None and key == current.key

    def _recall(self, choices: _Choices) -> None:
        look = choices.look
        self.size_box.setCurrentText(choices.size_text)
        self.font_size.setValue(round(look.font_size or _AUTOMATIC_FONT))
        self.serif.setChecked(look.serif)
        self.titles.setChecked(look.titles)
        self.legend.setChecked(look.legend)
        self.marker.setChecked(look.marker)

    def changed(self) -> None:
        """Draw the preview again soon."""
        self._preview_timer.start()

    @property
    def keys(self) -> list[str]:
        """The keys of the ticked panels."""
        return [key for key, box in self.panels.items() if box.isChecked()]

    def look(self) -> Look:
        """Return the chosen look. Raise InputError for a choice that cannot be used."""
        if not self.keys:
            raise InputError("Choose at least one panel.")
        points = self.font_size.value()
        return Look(
            self._chosen_size(),
            font_size=None if points == _AUTOMATIC_FONT else points,
            serif=self.serif.isChecked(),
            titles=self.titles.isChecked(),
            legend=self.legend.isChecked(),
            marker=self.marker.isChecked(),
        )

    def _chosen_size(self) -> Size | None:
        text = self.size_box.currentText()
        if text == _FITTED:
            return None
        return SIZES.get(text) or parse_size(text)

    def excerpt(self) -> View:
        """Return the ticked panels, as they are exported."""
        return self._shown.excerpt(self._view, self.keys)

    def describe(self, look: Look) -> str:
        """Return the sentences under the preview."""
        if look.size:
            width, height = look.size
            size = f"{width:.3g} × {height:.3g} inches"
        else:
            size = f"{look.width} inches wide"
        points = look.for_panels(len(self.keys)).points
        return f"{size}, with a font of {points:g} pt. SVG and PDF keep their text as text."

    def _preview(self) -> None:
        """Draw the preview, or say why the choices cannot be used."""
        from estlab.engine.files.figures import font_advice  # matplotlib is slow to import.

        try:
            look = self.look()
        except InputError as error:
            self.preview.clear()
            self.facts.setText(plain(str(error)))
            self.save_button.setEnabled(False)
            return
        excerpt = self.excerpt()
        self.preview.setPixmap(self._small_picture(excerpt, look))
        self.facts.setText(plain(font_advice(excerpt.in_rows()) or self.describe(look)))
        self.save_button.setEnabled(True)

    def _small_picture(self, excerpt: View, look: Look) -> QPixmap:
        """Return the figure at the size of the preview, and as sharp as the screen."""
        from estlab.engine.files.figures import figure_bytes

        sharpness = self.devicePixelRatio()
        longest_side = max(look.size) if look.size else look.width
        dpi = max(round(sharpness * _PREVIEW_SIZE.width() / longest_side), _LEAST_DPI)
        picture = QPixmap()
        picture.loadFromData(figure_bytes(excerpt, "png", replace(look, dpi=dpi)))
        picture = picture.scaled(
            self.preview.size() * sharpness,
            Qt.AspectRatioMode.KeepAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
        picture.setDevicePixelRatio(sharpness)
        return picture

    def _accept(self) -> None:
        try:
            look = self.look()
            ask_and_save = self.saver(look)
        except InputError as error:
            self.facts.setText(plain(str(error)))
            return
        # The window keeps the choices for the next dialog of this kind.
        self.parent().setProperty(self.title, _Choices(self.size_box.currentText(), look))
        self.accept()
        ask_and_save()

    def saver(self, look: Look) -> Callable[[], None]:
        """Return a function that asks for a file and writes it. It outlives the dialog's widgets."""
        from estlab.engine.files.figures import figure_bytes

        page = self._page
        documents = self._documents
        excerpt = self.excerpt()
        name = "-".join(self.keys[:_KEYS_IN_FILE_NAME])
        kinds = dict(_FIGURE_KINDS)
        if len(self.keys) == 1:
            kinds["csv"] = "The panel's numbers"

        def save(path: Path) -> None:
            kind = path.suffix.lower().removeprefix(".")
            if kind == "csv":
                (panel,) = excerpt.in_rows()
                export_file(page, path, panel_bytes(panel, kind))
            else:
                export_file(page, path, figure_bytes(excerpt, kind, look))

        return lambda: documents.ask_where("Save the figure", kinds, name, save)
