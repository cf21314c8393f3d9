"""Light and dark, and the larger type of presentation mode."""

from dataclasses import dataclass
from functools import lru_cache
from html import escape

from PySide6.QtCore import QByteArray, QObject, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFont,
    QGuiApplication,
    QIcon,
    QImage,
    QPainter,
    QPalette,
    QPixmap,
    QStaticText,
    QTextOption,
)
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication, QWidget

from estlab.engine.core.charts import PALETTE, SUBSCRIPTED, Colour
from estlab.engine.files.resources import resource_text

SCHEMES = ("system", "light", "dark")


@dataclass(frozen=True)
class Colours:
    window: str
    card: str
    text: str
    muted: str
    border: str
    grid: str
    accent: str
    tint: str
    error: str


LIGHT = Colours(
    "#f1f3f6", "#ffffff", "#15181d", "#555e6b", "#cfd5dd", "#e8ebef", "#0060a8", "#dcebf9", "#b3261e"
)
DARK = Colours(
    "#14171c", "#1e2229", "#f1f3f5", "#aab2bd", "#3c434e", "#2d333c", "#6cb2ff", "#243a55", "#ff9c94"
)

_STYLE = """
QSplitter::handle {{ background: transparent; }}
QStatusBar {{ color: {c.muted}; }}
QStatusBar::item {{ border: none; }}
QToolTip {{ color: {c.text}; background: {c.card}; border: 1px solid {c.border}; padding: 5px; }}
QToolButton {{ border: 1px solid transparent; border-radius: 5px; padding: 3px; }}
QToolButton:hover {{ background: {c.grid}; border-color: {c.border}; }}
QToolButton:checked, QToolButton:pressed {{ background: {c.tint}; }}
QToolButton:focus {{ border-color: {c.accent}; }}
QToolButton::menu-indicator {{ image: none; }}
QToolButton#group {{ font-weight: bold; background: transparent; padding: 3px 0; }}
QToolButton#command {{ color: {c.accent}; border-color: {c.border}; padding: 0 3px; }}
QToolButton#tab {{ border-color: {c.border}; padding: 2px 7px; }}
QToolButton#tab:checked {{ color: {c.card}; background: {c.accent}; border-color: {c.accent}; }}
QToolButton#sweep {{ padding: 0; }}
QToolButton#sweep:checked {{ border-color: {c.accent}; }}
QToolButton#stride {{ border-color: {c.border}; padding: 2px 4px; }}
QLineEdit {{ background: {c.card}; border: 1px solid {c.border}; border-radius: 4px; padding: 1px 3px; }}
QLineEdit:focus {{ border-color: {c.accent}; }}
QLineEdit[refused="true"] {{ border-color: {c.error}; }}
QCheckBox::indicator:unchecked {{ background: {c.card}; border: 1px solid {c.muted}; border-radius: 2px;
    width: 12px; height: 12px; }}
QComboBox QAbstractItemView {{ background: {c.card}; border: 1px solid {c.muted}; }}
QSlider {{ min-height: 16px; }}
QSlider::groove {{ height: 4px; background: {c.border}; border-radius: 2px; }}
QSlider::sub-page {{ background: {c.accent}; border-radius: 2px; }}
QSlider::handle {{ width: 10px; margin: -5px 0; border-radius: 7px; background: {c.card};
    border: 2px solid {c.accent}; }}
QSlider::handle:hover, QSlider::handle:focus {{ background: {c.accent}; }}
QLabel#muted {{ color: {c.muted}; }}
QLabel#error {{ color: {c.error}; }}
QLabel#readout {{ background: {c.card}; border: 1px solid {c.muted}; border-radius: 5px; padding: 5px; }}
QFrame#failure {{ background: {c.card}; border: 2px solid {c.error}; border-radius: 6px; }}
QFrame#pane {{ background: {c.card}; border: 1px solid {c.border}; border-radius: 6px; }}
QFrame#deck[full="true"] {{ background: {c.card}; }}
QFrame#pane QScrollArea, QFrame#pane QScrollArea > QWidget {{ background: transparent; }}
QFrame#question, QFrame#notice {{ background: {c.window}; border: 1px solid {c.border}; border-radius: 6px; }}
QListWidget::item {{ padding: 4px; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QTextBrowser#prose {{ background: transparent; border: none; }}
QRadioButton::indicator {{ width: 12px; height: 12px; margin-top: 2px; border-radius: 7px;
    background: {c.card}; border: 1px solid {c.muted}; }}
QRadioButton::indicator:checked {{ background: {c.accent}; border-color: {c.accent}; }}
QRadioButton:focus {{ background: {c.tint}; }}
QLineEdit:disabled {{ background: {c.window}; color: {c.muted}; }}
QLabel:disabled, QComboBox:disabled {{ color: {c.muted}; }}
QSlider::sub-page:disabled {{ background: {c.border}; }}
QSlider::handle:disabled {{ border-color: {c.border}; }}
QToolButton#command:disabled {{ color: {c.border}; }}
QToolButton#command:focus {{ border-color: {c.accent}; }}
QTextBrowser {{ background: {c.card}; border: 1px solid {c.border}; border-radius: 6px; }}
"""


class Theme(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.scheme, self.presenting, self.dark = "system", False, False
        self._base_font = QGuiApplication.font()
        self._base_size = max(self._base_font.pointSizeF(), 9)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self.apply)

    @property
    def colours(self) -> Colours:
        return DARK if self.dark else LIGHT

    @property
    def line_width(self) -> float:
        return 3.4 if self.presenting else 2.0

    def font(self, scale: float = 1.0, bold: bool = False) -> QFont:
        """Give the type of plots and lessons, which grow more than the controls do when presenting."""
        return self._scaled(scale * (1.55 if self.presenting else 1.05), bold)

    def ink(self, colour: Colour, opacity: float = 1.0) -> QColor:
        result = QColor(PALETTE[colour][self.dark])
        result.setAlphaF(opacity)
        return result

    def icon(self, name: str) -> QIcon:
        return _icon(name, self.colours.text)

    def choose(self, scheme: str) -> None:
        self.scheme = scheme
        self.apply()

    def present(self, on: bool) -> None:
        self.presenting = on
        self.apply()

    def apply(self) -> None:
        system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        self.dark = self.scheme == "dark" or (self.scheme == "system" and system_is_dark)
        QApplication.setPalette(_palette(self.colours))
        window = self.parent()
        assert isinstance(window, QWidget)
        size = self._scaled(1.34 if self.presenting else 1.0).pointSizeF()
        plot_size = self.font().pointSizeF()
        fonts = f"* {{ font-size: {size:.1f}pt; }} #large, #large * {{ font-size: {plot_size:.1f}pt; }}"
        window.setStyleSheet(fonts + _STYLE.format(c=self.colours))
        self.changed.emit()

    def _scaled(self, scale: float, bold: bool = False) -> QFont:
        return QFont(_font(self._base_font, round(self._base_size * scale, 1), bold))


@lru_cache(maxsize=256)
def _font(base: QFont, size: float, bold: bool) -> QFont:
    font = QFont(base)
    font.setPointSizeF(size)
    font.setBold(bold)
    return font


def _palette(colours: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(colours.card), QColor(colours.window))
    for colour, roles in (
        (colours.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (colours.card, (role.Base, role.HighlightedText, role.ToolTipBase)),
        (colours.accent, (role.Highlight, role.Link, role.Accent)),
        (colours.muted, (role.PlaceholderText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    faded = QColor(colours.muted)
    faded.setAlphaF(0.55)
    palette.setColor(
        QPalette.ColorGroup.Disabled, role.Text, QColor(colours.muted)
    )  # a locked value is still read
    for each in (role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, faded)
    return palette


def plain(text: str) -> str:
    """Turn text into HTML that shows it as it is."""
    return f"<span>{escape(text)}</span>"


def rich(text: str) -> str:
    """Do as `plain` does, and also lower the subscripts of the known symbols."""
    return SUBSCRIPTED.sub(r"\1<sub>\2</sub>", plain(text))


def static_text(text: str, font: QFont, width: float | None = None) -> QStaticText:
    """Lay text out for painting: on one line, or wrapped at a width."""
    return _static_text(text, font.toString(), width)


@lru_cache(maxsize=320)
def _static_text(text: str, font_description: str, width: float | None) -> QStaticText:
    font, static = QFont(), QStaticText(rich(text))
    font.fromString(font_description)
    static.setTextFormat(Qt.TextFormat.RichText)
    if width is None:
        static.setText(static.text().replace(" ", "&nbsp;"))
        one_line = QTextOption()
        one_line.setWrapMode(QTextOption.WrapMode.NoWrap)
        static.setTextOption(one_line)
    else:
        static.setTextWidth(width)
    static.prepare(font=font)
    return static


def tooltip(*paragraphs: str) -> str:
    return "".join(f"<p>{rich(paragraph)}</p>" for paragraph in paragraphs if paragraph)


def svg_image(svg: str, size: QSize) -> QImage:
    image = QImage(size, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(QByteArray(svg.encode())).render(painter)
    return image


@lru_cache(maxsize=64)
def _icon(name: str, colour: str) -> QIcon:
    svg = resource_text("icons", f"{name}.svg").replace("currentColor", colour)
    icon = QIcon()
    for side in (16, 24, 32, 48, 96):
        image = svg_image(svg, QSize(side, side))
        icon.addPixmap(QPixmap.fromImage(image))
        with QPainter(image) as painter:  # Qt's own grey would be as bright as ever on a dark ground
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_DestinationIn)
            painter.fillRect(image.rect(), QColor(0, 0, 0, 80))
        icon.addPixmap(QPixmap.fromImage(image), QIcon.Mode.Disabled)
    return icon
