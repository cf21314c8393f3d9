"""One panel on screen: its title and buttons, its own legend, its plot and its note."""

from collections.abc import Collection

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QAction,
    QColor,
    QContextMenuEvent,
    QFocusEvent,
    QFont,
    QFontMetrics,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
)
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from estlab.engine.core.charts import Panel
from estlab.gui.controls import text_label, tool_button
from estlab.gui.layouts import column_of, row_of
from estlab.gui.plot.legend import Legend
from estlab.gui.plot.plot import Plot
from estlab.gui.theme import Theme, rich, static_text, tooltip

_ROOM_TO_FILL, _ROOM_FOR_COMMAND = 12, 10.5  # of width, in heights of a line


class Title(QWidget):
    """One line, so that plots in a row stay level. The subtitle goes first when room is short."""

    def __init__(self, theme: Theme, whole: bool = False) -> None:
        """With `whole`, a title that does not fit is left out, and not cut."""
        super().__init__()
        self._theme, self._texts, self._whole = theme, ("", ""), whole

    def show_text(self, title: str, subtitle: str) -> None:
        self.setMinimumHeight(QFontMetrics(self._theme.font()).height() + 6)
        if (title, subtitle) != self._texts:
            self._texts = title, subtitle
            self.setToolTip(tooltip(title, subtitle))
            self.update()

    def fitted(self) -> tuple[str, QFont]:
        """The title in smaller type if room is short, and only then cut."""
        title = self._texts[0]
        for scale in (1.0, 0.9, 0.8):
            font = self._theme.font(scale, bold=True)
            if static_text(title, font).size().width() <= self.width():
                return title, font
        cut = QFontMetrics(font).elidedText(title, Qt.TextElideMode.ElideRight, self.width())
        return "" if self._whole else cut, font

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, left = self._theme, 0.0
        parts = (*self.fitted(), theme.colours.text), (self._texts[1], theme.font(0.92), theme.colours.muted)
        baseline = (self.height() + QFontMetrics(theme.font()).capHeight()) / 2
        with QPainter(self) as painter:
            for words, font, colour in parts:
                text = static_text(words, font)
                if left and left + text.size().width() > self.width():
                    break
                painter.setFont(font)
                painter.setPen(QColor(colour))
                painter.drawStaticText(QPointF(left, baseline - painter.fontMetrics().ascent()), text)
                left += text.size().width() + 8


class Card(QWidget):
    selected = Signal(str)
    fill_requested = Signal(str)
    menu_requested = Signal(object)  # where on the screen

    def __init__(self, theme: Theme, key: str, inset: bool = False) -> None:
        super().__init__()
        self._theme, self.key = theme, key
        self._shown: tuple[Panel, frozenset[str], bool] | None = None
        self.is_current = False
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

        self.title, self.note = Title(theme), text_label("muted")
        self.legend = Legend(theme, compact=True)
        self.plot = Plot(theme, zoomable=not inset)
        self.plot.zoomed.connect(self._show_zoom_button)
        self.plot.double_clicked.connect(self._request_fill)
        self._buttons = {
            "fit": tool_button("Show everything again", self.plot.reset_zoom),
            "fill": tool_button("Fill the window with this panel, or go back", self._request_fill),
            "more": tool_button("Export or copy this panel", self._request_menu),
        }

        header = row_of(self.title, grows=self.title, gap=0)
        for button in self._buttons.values():
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the menus have the same actions
            header.addWidget(button, 0, Qt.AlignmentFlag.AlignTop)
        self._second_line = row_of(self.legend, grows=self.legend)
        parts = header, self._second_line, self.plot, self.note
        column_of(*parts, on=self, grows=self.plot, margins=(8, 4, 4, 4), gap=0)
        self._inset = inset
        self._command: QToolButton | None = None

    def resizeEvent(self, event: QResizeEvent) -> None:
        """In a narrow card, buttons give way to the title and the legend. The menus have their actions."""
        lines = self.width() / QFontMetrics(self._theme.font()).height()
        self._buttons["fill"].setHidden(self._inset or lines < _ROOM_TO_FILL)
        if self._command:
            self._command.setHidden(lines < _ROOM_FOR_COMMAND)

    def add_command(self, action: QAction) -> None:
        button = self._command = QToolButton()
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        button.setObjectName("command")
        button.setDefaultAction(action)
        self._second_line.addWidget(button)

    def show_panel(self, panel: Panel, hidden: Collection[str], keep_room: bool) -> None:
        """With `keep_room` the axes leave room for hidden curves, so revealing one moves nothing."""
        wanted = panel, frozenset(hidden), keep_room
        restyle = self._shown is None
        if self._shown and self._shown[0] is panel and self._shown[1:] == wanted[1:]:
            return
        self._shown = wanted
        if restyle:
            for name, button in self._buttons.items():
                button.setIcon(self._theme.icon(name))
        self.title.show_text(panel.title, ": ".join(filter(None, (panel.subtitle, panel.hint))))
        note_size = self._theme.font(0.88).pointSizeF()
        self.note.setText(f'<span style="font-size: {note_size}pt">{rich(panel.note)}</span>')
        self.note.setVisible(bool(panel.note))
        self.setAccessibleName(panel.title)
        self.legend.show_entries(panel.legend, hidden)
        visible = panel.without(hidden)
        emptied = any(m.tags for m in panel.marks) and not any(m.tags for m in visible.marks)
        self.plot.hint = "Hidden: click the legend" * (emptied and not keep_room)
        self.plot.show_panel(visible, (panel if keep_room else visible).limits(), restyle)

    @property
    def shown(self) -> Panel | None:
        return self._shown[0] if self._shown else None

    def forget(self) -> None:
        """The next `show_panel` restyles everything."""
        self._shown = None

    def mark_current(self, on: bool) -> None:
        if on != self.is_current:
            self.is_current = on
            self.update()

    def _show_zoom_button(self) -> None:
        self._buttons["fit"].setVisible(self.plot.is_zoomed)

    def _request_fill(self) -> None:
        self.fill_requested.emit(self.key)

    def _request_menu(self) -> None:
        button = self._buttons["more"]
        self.selected.emit(self.key)
        self.menu_requested.emit(button.mapToGlobal(button.rect().bottomLeft()))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.selected.emit(self.key)
        self.menu_requested.emit(event.globalPos())

    def focusInEvent(self, event: QFocusEvent) -> None:
        self.selected.emit(self.key)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = self._theme.colours
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(colours.accent if self.is_current else colours.border), 1))
            painter.setBrush(QColor(colours.card))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
