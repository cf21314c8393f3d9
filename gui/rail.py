"""The column of buttons at the far left: the labs at the top, and the lessons and the manual below."""

from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from estlab.gui.controls import keep_keys
from estlab.gui.layouts import column_of

_ICON_PX = 24
_BUTTON_PADDING = 16  # A button needs this many pixels of height besides its icon and its name.
_WITH_NAME = Qt.ToolButtonStyle.ToolButtonTextUnderIcon
_ICON_ONLY = Qt.ToolButtonStyle.ToolButtonIconOnly


class Rail(QWidget):
    """In a low window, the buttons lose their names, which their tooltips still give."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Ignored)
        self._column = column_of(on=self, margins=(4, 6, 0, 0), gap=0)
        self._buttons: list[QToolButton] = []

    def add_actions(self, upper: Sequence[QAction], lower: Sequence[QAction]) -> None:
        for action in (*upper, *lower):
            button = keep_keys(QToolButton(toolButtonStyle=_WITH_NAME))
            button.setIconSize(QSize(_ICON_PX, _ICON_PX))
            button.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
            button.setDefaultAction(action)
            self._column.addWidget(button)
            self._buttons.append(button)
        self._column.insertStretch(len(upper))

    def resizeEvent(self, event: QResizeEvent) -> None:
        named_height = _ICON_PX + self.fontMetrics().height() + _BUTTON_PADDING
        has_room = self.height() >= named_height * len(self._buttons)
        for button in self._buttons:
            button.setToolButtonStyle(_WITH_NAME if has_room else _ICON_ONLY)
