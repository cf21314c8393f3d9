"""Light and dark colours, the larger type of presentation mode, and text and icons drawn in them."""

from dataclasses import dataclass, replace
from functools import lru_cache
from html import escape

from PySide6.QtCore import QByteArray, QObject, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetricsF,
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
from estlab.gui.style_sheet import DARK, LIGHT, Colours, style_sheet

SCHEMES = ("system", "light", "dark")
PLOT_TYPE = 0.95  # The ticks, tags and legends of plots are this much smaller than their titles.
SMALLEST_PRESENTED_TYPE = 16  # The back row can still read type of so many pixels.

_POINTS_IN_AN_INCH = 72
_SMALLEST_BASE_POINTS = 9  # It holds even if the system's own type is smaller.
_PAPER_BASE_PX = 12  # On most screens, 9 points are so many pixels.
_ICON_SIDES_PX = (16, 24, 32, 48, 96)
_DISABLED_ICON_ALPHA = 80  # Qt counts it from 0 to 255.


@dataclass(frozen=True)
class _Sizes:
    """The two sizes of type are multiples of the system's, and the line's width is in pixels."""

    control_type: float
    content_type: float  # Plots and lessons have this one.
    line_width: float


_AT_A_DESK = _Sizes(control_type=1.0, content_type=1.05, line_width=2.0)
_PRESENTED = _Sizes(control_type=1.34, content_type=1.55, line_width=3.4)


class Theme(QObject):
    changed = Signal()
    controls_toggled = Signal()  # `shows_controls` has changed.
    on_paper = False  # What is painted goes into a PDF.

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.scheme = "system"
        self.presenting = False
        self.shows_controls = True  # A slide hides its buttons, hints and status while the mouse rests.
        self.dark = False
        self._window = window
        self._base_font = QGuiApplication.font()
        self._base_size = max(self._base_font.pointSizeF(), _SMALLEST_BASE_POINTS)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self.apply)

    @property
    def colours(self) -> Colours:
        return DARK if self.dark else LIGHT

    @property
    def line_width(self) -> float:
        """The width of an ordinary curve, in pixels."""
        return self._sizes.line_width

    @property
    def _sizes(self) -> _Sizes:
        return _PRESENTED if self.presenting else _AT_A_DESK

    def font(self, scale: float = 1.0, bold: bool = False) -> QFont:
        """Give the type of plots and lessons. While presenting, it is never too small for the back row."""
        points = self._points(scale * self._sizes.content_type)
        if self.presenting:
            least_points = SMALLEST_PRESENTED_TYPE * _POINTS_IN_AN_INCH / self._window.logicalDpiY()
            points = max(points, least_points)
        return QFont(_font(self._base_font, points, bold))

    def plot_font(self, bold: bool = False) -> QFont:
        """Give the type of the words inside a plot."""
        return self.font(PLOT_TYPE, bold)

    def line_height(self) -> float:
        """Give the height of a line of `plot_font` in pixels, which is the unit of a plot's layout."""
        return QFontMetricsF(self.plot_font()).height()

    def ink(self, colour: Colour, opacity: float = 1.0) -> QColor:
        """Give one of the palette's colours, in the shade that suits the ground."""
        ink = QColor(shade_of(colour, self.dark))
        ink.setAlphaF(opacity)
        return ink

    def icon(self, name: str) -> QIcon:
        """Give resources/icons/NAME.svg in the colour of text."""
        return _icon(name, self.colours.text)

    def choose(self, scheme: str) -> None:
        """Change to one of the SCHEMES."""
        self.scheme = scheme
        self.apply()

    def present(self, on: bool) -> None:
        self.presenting = on
        self.apply()

    def show_controls(self, on: bool) -> None:
        if on != self.shows_controls:
            self.shows_controls = on
            self.controls_toggled.emit()

    def apply(self) -> None:
        """Restyle the window, and tell all that paint by hand."""
        if self.scheme == "system":
            self.dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        else:
            self.dark = self.scheme == "dark"
        QApplication.setPalette(_palette(self.colours))
        self._window.setStyleSheet(self._style_sheet())
        self.changed.emit()

    def _style_sheet(self) -> str:
        control_points = self._points(self._sizes.control_type)
        content_points = self._points(self._sizes.content_type)
        return style_sheet(self.colours, control_points, content_points)

    def _points(self, scale: float) -> float:
        return round(self._base_size * scale, 1)


class PaperTheme(Theme):
    """The look of a presented slide at rest, on white, whatever look the system or the window has."""

    on_paper = True

    def __init__(self, paper: QWidget) -> None:
        super().__init__(paper)
        self.presenting = True
        self.shows_controls = False
        self._base_size = _PAPER_BASE_PX * _POINTS_IN_AN_INCH / paper.logicalDpiY()
        self.apply()

    @property
    def colours(self) -> Colours:
        return replace(LIGHT, window=LIGHT.card)

    def apply(self) -> None:
        """The application's palette belongs to the window, so the colour of text is set by a rule."""
        self._window.setStyleSheet(f"* {{ color: {self.colours.text}; }} {self._style_sheet()}")


def shade_of(colour: Colour, dark: bool) -> str:
    """Give one of the palette's colours as #rrggbb, for a dark ground or a light one."""
    on_light, on_dark = PALETTE[colour]
    return on_dark if dark else on_light


def plain(text: str) -> str:
    """Turn text into HTML that shows it as it is."""
    return f"<span>{escape(text)}</span>"


def rich(text: str) -> str:
    """Do as `plain` does, and also lower the subscripts of the known symbols, as in n_t."""
    return SUBSCRIPTED.sub(r"\1<sub>\2</sub>", plain(text))


def tooltip(*paragraphs: str) -> str:
    """Give HTML of those paragraphs that are not empty."""
    return "".join(f"<p>{rich(paragraph)}</p>" for paragraph in paragraphs if paragraph)


def static_text(text: str, font: QFont, width: float | None = None) -> QStaticText:
    """Lay text out for painting: on one line, or wrapped at a width."""
    return _static_text(text, font.toString(), width)


def svg_image(svg: str, size: QSize) -> QImage:
    """Draw an SVG on a clear ground."""
    image = QImage(size, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(QByteArray(svg.encode())).render(painter)
    return image


@lru_cache(maxsize=256)
def _font(base: QFont, points: float, bold: bool) -> QFont:
    font = QFont(base)
    font.setPointSizeF(points)
    font.setBold(bold)
    return font


@lru_cache(maxsize=320)
def _static_text(text: str, font_description: str, width: float | None) -> QStaticText:
    font = QFont()
    font.fromString(font_description)
    static = QStaticText(rich(text))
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


@lru_cache(maxsize=64)
def _icon(name: str, colour: str) -> QIcon:
    svg = resource_text("icons", f"{name}.svg").replace("currentColor", colour)
    icon = QIcon()
    for side in _ICON_SIDES_PX:
        image = svg_image(svg, QSize(side, side))
        icon.addPixmap(QPixmap.fromImage(image))
        # Qt's own grey for a disabled icon would be as bright as ever on a dark ground, so it is faded.
        with QPainter(image) as painter:
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_DestinationIn)
            painter.fillRect(image.rect(), QColor(0, 0, 0, _DISABLED_ICON_ALPHA))
        icon.addPixmap(QPixmap.fromImage(image), QIcon.Mode.Disabled)
    return icon


def _palette(colours: Colours) -> QPalette:
    """Give Qt's own palette, for all that the style sheet does not colour."""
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

    disabled = QPalette.ColorGroup.Disabled
    faded = QColor(colours.muted)
    faded.setAlphaF(0.55)
    palette.setColor(disabled, role.WindowText, faded)
    palette.setColor(disabled, role.ButtonText, faded)
    palette.setColor(disabled, role.Text, QColor(colours.muted))  # A locked value must still be read.
    return palette
