"""Chooses how a figure looks, beside a preview of it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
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
from estlab.engine.files.look import FONT_SIZES, SIZES, Look, parse_size
from estlab.gui.controls import text_label
from estlab.gui.dialogs import CANCEL, Dialog
from estlab.gui.documents import Documents, export_file
from estlab.gui.layouts import column_of, row_of
from estlab.gui.page import Page
from estlab.gui.theme import plain

_FITTED = "Fit the panels"
_PREVIEW = 640, 420  # pixels
_LEAST_DPI = 72  # FreeType fails on a font of less than a pixel.


class FigureDialog(Dialog):
    """Its choices are kept until the app closes, so that the figures of one paper look alike."""

    title = "Export a figure"
    first_size = _FITTED

    def __init__(self, page: Page, documents: Documents) -> None:
        super().__init__(page.window(), self.title)
        self._page, self._documents = page, documents
        assert page.canvas.view is not None
        self._shown = replace(page.canvas.panel_state, zooms=page.canvas.zooms())
        self._view = self._shown.arrange(page.canvas.view)
        self._soon = QTimer(self, singleShot=True, interval=60)
        self._soon.timeout.connect(self._preview)

        self.form, column = QFormLayout(), QVBoxLayout()
        self.panels = {panel.key: self._switch(panel.title, column) for panel in self._view.panels()}
        for key, box in self.panels.items():
            box.setChecked(self._starts_chosen(key))
        self.form.addRow("Panels", column)
        self.size_box = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.size_box.addItems(list(dict.fromkeys((self.first_size, *SIZES))))
        self.size_box.setToolTip("Choose one, or type a size such as 3.5x2.5 (inches) or 9x6 cm.")
        self.font_size = QSpinBox(minimum=FONT_SIZES[0] - 1, maximum=FONT_SIZES[1], suffix=" pt")
        self.font_size.setSpecialValueText("Suit the size")
        self.form.addRow("&Size", self.size_box)
        self.form.addRow("&Font size", self.font_size)
        column = QVBoxLayout()
        self.serif = self._switch("Serif font", column)
        self.keeps = [
            self._switch(text, column)
            for text in ("Titles and notes", "Legend", "Marker of the current setting")
        ]
        self.form.addRow("With", column)
        self._recall(self.parent().property(self.title) or (self.first_size, Look(marker=False)))
        self.size_box.currentTextChanged.connect(self.changed)
        self.font_size.valueChanged.connect(self.changed)

        self.preview, self.facts = QLabel(alignment=Qt.AlignmentFlag.AlignCenter), text_label("muted")
        self.preview.setFixedSize(*_PREVIEW)
        buttons = QDialogButtonBox(CANCEL)  # With no parent yet, Tab reaches it after the choices.
        self.save_button = buttons.addButton("Save…", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self._accept)
        buttons.rejected.connect(self.reject)
        row_of(self.form, column_of(self.preview, self.facts, buttons), on=self)
        self.changed()

    def _switch(self, text: str, column: QVBoxLayout) -> QCheckBox:
        box = QCheckBox(text.replace("&", "&&")[:60])
        box.toggled.connect(self.changed)
        column.addWidget(box)
        return box

    def _starts_chosen(self, key: str) -> bool:
        current = self._page.canvas.current
        return current is not None and key == current.key

    def _recall(self, choices: tuple[str, Look]) -> None:
        size, look = choices
        self.size_box.setCurrentText(size)
        self.font_size.setValue(round(look.font_size or 0))
        switches = look.serif, look.titles, look.legend, look.marker
        for box, on in zip((self.serif, *self.keeps), switches, strict=True):
            box.setChecked(on)

    def changed(self) -> None:
        self._soon.start()

    @property
    def keys(self) -> list[str]:
        return [key for key, box in self.panels.items() if box.isChecked()]

    def look(self) -> Look:
        """Raises InputError for a choice that cannot be used."""
        if not self.keys:
            raise InputError("Choose at least one panel.")
        text, points = self.size_box.currentText(), self.font_size.value()
        size = None if text == _FITTED else SIZES.get(text) or parse_size(text)
        titles, legend, marker = (box.isChecked() for box in self.keeps)
        return Look(
            size, points if points >= FONT_SIZES[0] else None, self.serif.isChecked(), titles, legend, marker
        )

    def excerpt(self) -> View:
        return self._shown.excerpt(self._view, self.keys)

    def describe(self, look: Look) -> str:
        size = f"{look.size[0]:.3g} × {look.size[1]:.3g} inches" if look.size else f"{look.width} inches wide"
        return f"{size}, with a font of {look.points:g} pt. SVG and PDF keep their text as text."

    def _preview(self) -> None:
        from estlab.engine.files.figures import figure_bytes  # matplotlib is slow to import

        try:
            look = self.look()
        except InputError as error:
            self.preview.clear()
            self.facts.setText(plain(str(error)))
            self.save_button.setEnabled(False)
            return
        sharpness, picture = self.devicePixelRatio(), QPixmap()
        dpi = round(sharpness * _PREVIEW[0] / max(look.width, look.size[1] if look.size else 0))
        picture.loadFromData(figure_bytes(self.excerpt(), "png", replace(look, dpi=max(dpi, _LEAST_DPI))))
        fit = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        picture = picture.scaled(self.preview.size() * sharpness, *fit)
        picture.setDevicePixelRatio(sharpness)
        self.preview.setPixmap(picture)
        self.facts.setText(plain(self.describe(look)))
        self.save_button.setEnabled(True)

    def _accept(self) -> None:
        try:
            look = self.look()
            ask_where = self.saver(look)
        except InputError as error:
            self.facts.setText(plain(str(error)))
            return
        self.parent().setProperty(self.title, (self.size_box.currentText(), look))
        self.accept()
        ask_where()

    def saver(self, look: Look) -> Callable[[], None]:
        """Give what asks for a file and writes it. That outlives the dialog, so it may not read a widget."""
        from estlab.engine.files.figures import figure_bytes

        page, documents, excerpt, keys = self._page, self._documents, self.excerpt(), self.keys
        kinds = {"png": "PNG picture", "svg": "SVG drawing", "pdf": "PDF"}
        if len(keys) == 1:
            kinds["csv"] = "The panel's numbers"

        def save(path: Path) -> None:
            kind = path.suffix.lower().removeprefix(".")
            content = (
                panel_bytes(excerpt.rows[0][0], kind) if kind == "csv" else figure_bytes(excerpt, kind, look)
            )
            export_file(page, path, content)

        return lambda: documents.ask_where("Save the figure", kinds, "-".join(keys[:3]), save)
