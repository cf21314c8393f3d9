"""Small widgets that behave well beside a scrolling form and single-key shortcuts."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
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

AnyWidget = TypeVar("AnyWidget", bound=QWidget)

DIMMED = 0.3  # What is out of date has this opacity.

_KEEPS_KEYS_PROPERTY = "keeps_keys"
_BUTTON_KEYS = (Qt.Key.Key_Space,)
_CHOICE_KEYS = (Qt.Key.Key_Space, Qt.Key.Key_Up, Qt.Key.Key_Down)
_SLIDER_KEYS = (
    Qt.Key.Key_Left,
    Qt.Key.Key_Right,
    Qt.Key.Key_Up,
    Qt.Key.Key_Down,
    Qt.Key.Key_Home,
    Qt.Key.Key_End,
)
_HANDLE_WIDTH = 14  # The style sheet gives a slider's handle so many pixels.


class _KeyKeeper(QObject):
    """The event filter of `keep_keys`.

    It filters only the widget that has the focus. A new theme sends thousands of events to all widgets, and
    a filter in Python would wait for the interpreter lock at each, while a run holds it.

    Before Qt treats a key as a shortcut, it sends a ShortcutOverride event to the widget with the focus.
    If that event is accepted, the widget gets the key instead.
    """

    def follow_focus(self) -> None:
        widget = QApplication.focusWidget()
        if widget is not None and widget.property(_KEEPS_KEYS_PROPERTY):
            widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut:
            watched.removeEventFilter(self)
        if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
            return False
        if isinstance(watched, QLineEdit):
            return _settle_key_in_field(watched, event)
        event.setAccepted(event.key() in _keys_that_work(watched))
        return True


@cache
def _key_keeper() -> _KeyKeeper:
    """Give the application's one filter, which starts to follow the focus when it is first asked for."""
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    keeper = _KeyKeeper(app)
    app.focusChanged.connect(keeper.follow_focus)
    return keeper


def _keys_that_work(widget: QObject) -> tuple[Qt.Key, ...]:
    if isinstance(widget, QSlider):
        return _SLIDER_KEYS
    return _CHOICE_KEYS if isinstance(widget, QComboBox) else _BUTTON_KEYS


def _settle_key_in_field(field: QLineEdit, event: QKeyEvent) -> bool:
    """Give Esc and undo to the field only while something is typed in it. Return False for other keys."""
    if field.isModified():
        event.setAccepted(event.key() == Qt.Key.Key_Escape)
        return event.isAccepted()
    event.ignore()
    return event.matches(QKeySequence.StandardKey.Undo) or event.matches(QKeySequence.StandardKey.Redo)


def keep_keys(widget: AnyWidget) -> AnyWidget:
    """Let the widget keep the keys that work it while it has the focus.

    A click on a button or a list does not give it the focus, so Space goes on driving the run.
    """
    is_clicked_in_passing = isinstance(widget, QAbstractButton | QComboBox)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus if is_clicked_in_passing else Qt.FocusPolicy.StrongFocus)
    widget.setProperty(_KEEPS_KEYS_PROPERTY, True)
    _key_keeper()
    return widget


def release_keys(widget: QWidget) -> None:
    """Let Space and the arrows drive the run again. Tab goes on from here."""
    parent = widget.parentWidget()
    if parent and widget.hasFocus():
        parent.setFocus()


def named(widget: AnyWidget, name: str) -> AnyWidget:
    """Give the widget the name that a screen reader says."""
    widget.setAccessibleName(name)
    return widget


def hold_place(widget: QWidget, on: bool = True) -> None:
    """Let the widget keep its place in its layout while it is hidden, so that nothing moves when it shows."""
    policy = widget.sizePolicy()
    policy.setRetainSizeWhenHidden(on)
    widget.setSizePolicy(policy)


def dim(widget: QWidget, on: bool) -> None:
    """Show that the widget's content is out of date."""
    effect = widget.graphicsEffect()
    if effect is None:
        effect = QGraphicsOpacityEffect(widget, opacity=DIMMED)
        widget.setGraphicsEffect(effect)
    effect.setEnabled(on)


def text_label(name: str = "", html: str = "") -> QLabel:
    """Make a label for the app's own text, or for text that has been through `theme.plain` or `rich`.

    `name` chooses its look in the style sheet: "muted", "error" or "large".
    """
    label = QLabel(html, wordWrap=True, textFormat=Qt.TextFormat.RichText)
    label.setObjectName(name)
    return label


def say(label: QLabel, text: str) -> None:
    """Show text as it is in a `text_label`. With no text, the label takes no room."""
    label.setText(plain(text))
    label.setVisible(bool(text))


def command_button(text: str, on_click: Callable[[], object]) -> QToolButton:
    """Make a small framed button with a text."""
    button = keep_keys(QToolButton())
    button.setText(text)
    button.setObjectName("command")
    button.clicked.connect(lambda: on_click())  # The lambda drops Qt's argument `checked`.
    return button


def tool_button(about: str, on_click: Callable[[], None]) -> QToolButton:
    """Make a button for an icon, with `about` as its tooltip."""
    button = keep_keys(named(QToolButton(), about))
    button.setToolTip(about)
    button.clicked.connect(on_click)
    return button


class DropDown(QComboBox):
    """A drop-down list that takes the wheel only while it has the focus. Otherwise the form scrolls."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()


class Choice(DropDown):
    """A drop-down list. A text that is too long ends in an ellipsis, and is whole in the open list."""

    def __init__(self, name: str) -> None:
        super().__init__(maxVisibleItems=24)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        keep_keys(named(self, name))

    def showPopup(self) -> None:
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)
        super().showPopup()

    def initStyleOption(self, option: QStyleOptionComboBox) -> None:
        super().initStyleOption(option)
        control = QStyle.ComplexControl.CC_ComboBox
        field = self.style().subControlRect(control, option, QStyle.SubControl.SC_ComboBoxEditField, self)
        room = field.width() - 2  # Qt draws the text a pixel inside each end of the field.
        text = self.fontMetrics().elidedText(self.currentText(), Qt.TextElideMode.ElideRight, room)
        option.currentText = text  # type: ignore[attr-defined]


class Slider(QSlider):
    """A click moves the handle to the mouse, and a drag can start from there."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.gesture: object = None  # It is one object for the length of a drag, and None between drags.
        keep_keys(self)

    def show_value(self, value: int) -> None:
        """Move the handle without a signal, unless the user is holding it."""
        if not self.isSliderDown():
            with QSignalBlocker(self):
                self.setValue(value)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()  # The form scrolls instead.

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.gesture = object()
        travel = self.width() - _HANDLE_WIDTH
        mouse = round(event.position().x()) - _HANDLE_WIDTH // 2
        handle = QStyle.sliderPositionFromValue(self.minimum(), self.maximum(), self.value(), travel)
        is_on_handle = abs(mouse - handle) < _HANDLE_WIDTH // 2
        if event.button() == Qt.MouseButton.LeftButton and not is_on_handle:
            at_mouse = QStyle.sliderValueFromPosition(self.minimum(), self.maximum(), mouse, travel)
            self.setSliderPosition(at_mouse)
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        self.gesture = None
        release_keys(self)


class Scroller(QScrollArea):
    """It has no frame, and scrolls only up and down."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # A picture shrinks beside the bar, and may then need no bar. So the bar always keeps its room,
        # and is made invisible while there is nothing to scroll.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        bar = self.verticalScrollBar()
        invisibility = QGraphicsOpacityEffect(bar, opacity=0)
        bar.setGraphicsEffect(invisibility)
        bar.rangeChanged.connect(lambda low, high: invisibility.setEnabled(low == high))
