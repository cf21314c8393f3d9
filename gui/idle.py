"""Puts a slide's controls away while the mouse rests, and brings them back when it moves."""

from PySide6.QtCore import QEvent, QObject, QPointF, Qt, QTimer
from PySide6.QtGui import QHoverEvent
from PySide6.QtWidgets import QApplication, QWidget

from estlab.gui.theme import Theme

_REST_MS = 2500


class IdleWatch(QObject):
    """It watches the mouse over a widget and all its children, and tells the theme."""

    def __init__(self, widget: QWidget, theme: Theme) -> None:
        super().__init__(widget)
        self.timer = QTimer(self, singleShot=True)
        self.timer.timeout.connect(self._rest)
        self._widget = widget
        self._theme = theme
        self._is_on = False
        self._last_place = QPointF()
        widget.setAttribute(Qt.WidgetAttribute.WA_Hover)

    def switch(self, on: bool) -> None:
        """Start with the controls away, or stop watching and bring them back for good."""
        if on == self._is_on:
            return
        self._is_on = on
        self.timer.stop()
        self._theme.show_controls(not on)
        if on:
            self._widget.installEventFilter(self)
        else:
            self._widget.removeEventFilter(self)

    def wake(self, milliseconds: int = _REST_MS) -> None:
        """Show the controls for at least this long."""
        if self._is_on:
            self._theme.show_controls(True)
            self.timer.start(max(milliseconds, self.timer.remainingTime()))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QHoverEvent) or event.type() != QEvent.Type.HoverMove:
            return False
        # Qt also reports a move when another widget comes to lie under a mouse that is still.
        if event.globalPosition() != self._last_place:
            self._last_place = event.globalPosition()
            self.wake()
        return False

    def _rest(self) -> None:
        """Put the controls away, unless one of them is in use."""
        is_pressed = QApplication.mouseButtons() != Qt.MouseButton.NoButton
        if is_pressed or QApplication.activePopupWidget():
            self.wake()
        else:
            self._theme.show_controls(False)
