"""Small widgets that behave well beside a scrolling form and single-key shortcuts."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QMouseEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QFrame,
    QGraphicsOpacityEffect,
    QLabel,
    QLineEdit,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QStyle,
    QStyleOptionComboBox,
    QToolButton,
    QWidget,
)

from estlab.gui.theme import plain

W = TypeVar("W", bound=QWidget)

_UP_DOWN = (Qt.Key.Key_Up, Qt.Key.Key_Down)
_ARROWS = (Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Home, Qt.Key.Key_End, *_UP_DOWN)
_HANDLE = 14  # pixels, as in the style sheet

DIMMED = 0.3  # the opacity of what is out of date


class _Manners(QObject):
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Wheel and isinstance(watched, QWidget) and not watched.hasFocus():
            event.ignore()  # the form scrolls
            return True
        if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
            return False
        if isinstance(watched, QLineEdit):
            # With nothing typed, undo means the settings and not the text.
            undoing = event.matches(QKeySequence.StandardKey.Undo) or event.matches(
                QKeySequence.StandardKey.Redo
            )
            event.setAccepted(event.key() == Qt.Key.Key_Escape and watched.isModified())
            return event.isAccepted() or (undoing and not watched.isModified())
        own_keys = (
            _ARROWS
            if isinstance(watched, QSlider)
            else (Qt.Key.Key_Space, *_UP_DOWN * isinstance(watched, QComboBox))
        )
        event.setAccepted(event.key() in own_keys)
        return True


def keep_keys(widget: W) -> W:
    """The widget keeps the keys that work it while it has the focus, and takes the wheel only then."""
    clicked_in_passing = isinstance(widget, QAbstractButton | QComboBox)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus if clicked_in_passing else Qt.FocusPolicy.StrongFocus)
    widget.installEventFilter(_Manners(widget))
    return widget


def named(widget: W, name: str) -> W:
    """Give it the name that a screen reader says."""
    widget.setAccessibleName(name)
    return widget


def release_keys(widget: QWidget) -> None:
    """Space and the arrows drive the run again, and Tab goes on from here."""
    if widget.hasFocus() and (parent := widget.parentWidget()):
        parent.setFocus()


class Choice(QComboBox):
    """A text that is too long for its room ends in an ellipsis, and is whole in the list."""

    def __init__(self, name: str) -> None:
        super().__init__(maxVisibleItems=24)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        keep_keys(named(self, name))

    def showPopup(self) -> None:
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)
        super().showPopup()

    def initStyleOption(self, option: QStyleOptionComboBox) -> None:
        super().initStyleOption(option)
        control, part = QStyle.ComplexControl.CC_ComboBox, QStyle.SubControl.SC_ComboBoxEditField
        room = self.style().subControlRect(control, option, part, self).width() - 2
        text = self.fontMetrics().elidedText(self.currentText(), Qt.TextElideMode.ElideRight, room)
        option.currentText = text  # type: ignore[attr-defined]


class Slider(QSlider):
    """A click moves the handle to the mouse, and a drag can start from there."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.gesture: object = None  # one object for the length of a drag
        keep_keys(self)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.gesture = object()
        x, span = round(event.position().x()) - _HANDLE // 2, self.width() - _HANDLE
        handle = QStyle.sliderPositionFromValue(self.minimum(), self.maximum(), self.value(), span)
        if event.button() == Qt.MouseButton.LeftButton and abs(x - handle) >= _HANDLE // 2:
            self.setSliderPosition(QStyle.sliderValueFromPosition(self.minimum(), self.maximum(), x, span))
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        self.gesture = None
        release_keys(self)

    def show_value(self, value: int) -> None:
        if not self.isSliderDown():
            with QSignalBlocker(self):
                self.setValue(value)


def text_label(name: str = "", html: str = "") -> QLabel:
    """Make a label for the app's own text, or for text that has been through `theme.plain` or `rich`."""
    label = QLabel(html, wordWrap=True, textFormat=Qt.TextFormat.RichText)
    label.setObjectName(name)
    return label


def say(label: QLabel, text: str) -> None:
    """Show text as it is in a `text_label`. With no text, the label takes no room."""
    label.setText(plain(text))
    label.setVisible(bool(text))


class Scroller(QScrollArea):
    """It has no frame, and scrolls only up and down."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # A picture shrinks beside the bar, and may then need no bar. So the bar always keeps its room.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        bar = self.verticalScrollBar()
        bar.setGraphicsEffect(unseen := QGraphicsOpacityEffect(bar, opacity=0))
        bar.rangeChanged.connect(lambda low, high: unseen.setEnabled(low == high))


def command_button(text: str, on_click: Callable[[], object]) -> QToolButton:
    button = keep_keys(QToolButton())
    button.setText(text)
    button.setObjectName("command")
    button.clicked.connect(lambda: on_click())  # without the argument `checked`
    return button


def dim(widget: QWidget, on: bool) -> None:
    """Show that its content is out of date."""
    if (effect := widget.graphicsEffect()) is None:
        widget.setGraphicsEffect(effect := QGraphicsOpacityEffect(widget, opacity=DIMMED))
    effect.setEnabled(on)


def tool_button(about: str, on_click: Callable[[], None]) -> QToolButton:
    button = keep_keys(QToolButton())
    button.setToolTip(about)
    button.setAccessibleName(about)
    button.clicked.connect(on_click)
    return button
