"""One panel on screen: its title and buttons, its own legend, its plot and its note."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import (
    QAction,
    QColor,
    QContextMenuEvent,
    QFocusEvent,
    QFontMetrics,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
)
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from estlab.engine.core.charts import Panel, Story
from estlab.gui.controls import dim, hold_place, text_label, tool_button
from estlab.gui.layouts import column_of, row_of
from estlab.gui.plot.legend import Legend
from estlab.gui.plot.plot import Plot
from estlab.gui.plot.story import story_height
from estlab.gui.plot.title import Title
from estlab.gui.theme import Theme, rich

# In a card narrower than this many heights of a line, a button gives way. The menus have its action.
_ROOM_FOR_FILL_BUTTON = 12
_ROOM_FOR_COMMAND = 10.5

_MARGINS = 8, 4, 4, 4


class Card(QWidget):
    # These two carry the panel's key.
    selected = Signal(str)
    fill_requested = Signal(str)
    menu_requested = Signal(object)  # It carries the place on the screen.

    def __init__(self, theme: Theme, key: str, inset: bool, command: QAction | None) -> None:
        """An `inset` is a small plot among the settings. A `command` gets a button beside the legend."""
        super().__init__()
        self.key = key
        self.shown: Panel | None = None
        self.is_current = False
        self._theme = theme
        self._inset = inset
        self._hidden: frozenset[str] = frozenset()
        self._keeps_room = False
        self._looks_empty = False  # Every curve is hidden, and none is about to be revealed.
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

        self.title = Title(theme)
        self.legend = Legend(theme, compact=True)
        self.note = text_label("muted")
        self.plot = Plot(theme, zoomable=not inset)
        self.plot.area.zoom_changed.connect(self._show_buttons)
        self.plot.double_clicked.connect(self._request_fill)

        self._buttons = {  # Each key also names the button's icon.
            "fit": tool_button("Show everything again", self.plot.area.reset_zoom),
            "fill": tool_button("Fill the window with this panel, or go back", self._request_fill),
            "more": tool_button("Export or copy this panel", self._request_menu),
        }
        header = row_of(self.title, grows=self.title, gap=0)
        for button in self._buttons.values():
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # The menus have the same actions.
            header.addWidget(button, 0, Qt.AlignmentFlag.AlignTop)
        hold_place(self._buttons["more"])  # It may be what gives the header its height.

        second_line = row_of(self.legend, grows=self.legend)
        self._command_button = _button_for(command) if command else None
        if self._command_button:
            second_line.addWidget(self._command_button)
        column_of(
            header, second_line, self.plot, self.note, on=self, grows=self.plot, margins=_MARGINS, gap=0
        )
        self._show_buttons()
        theme.controls_toggled.connect(self._follow_controls)

    def show_panel(self, panel: Panel, hidden: frozenset[str], keep_room: bool) -> None:
        """With `keep_room` the axes leave room for hidden curves, so that revealing one moves nothing."""
        if panel is self.shown and hidden == self._hidden and keep_room == self._keeps_room:
            return
        restyle = self.shown is None
        self.shown = panel
        self._hidden = hidden
        self._keeps_room = keep_room
        if restyle:
            for name, button in self._buttons.items():
                button.setIcon(self._theme.icon(name))
        self._show_words(panel)
        self.legend.show_entries(panel.legend, hidden)

        visible = panel.without(hidden)
        is_emptied = _has_curves(panel) and not _has_curves(visible)
        self._looks_empty = is_emptied and not keep_room
        self._show_hints()
        whole = panel.limits() if keep_room else visible.limits()
        self.plot.show_panel(visible, whole, restyle)

    def height_for(self, story: Story, width: float) -> float:
        """Give the height at which a card of this width holds the story in full-sized type."""
        left, top, right, bottom = _MARGINS
        words = story_height(self._theme, story, width - left - right)
        return top + self.title.minimumHeight() + words + bottom

    def dim(self, on: bool) -> None:
        """Show that the panel is out of date."""
        self.plot.dim(on)
        dim(self.title, on)

    def forget_style(self) -> None:
        """Make the next `show_panel` take all colours and type from the theme again."""
        self.shown = None

    def mark_current(self, on: bool) -> None:
        if on != self.is_current:
            self.is_current = on
            self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_buttons()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.selected.emit(self.key)
        self.menu_requested.emit(event.globalPos())

    def focusInEvent(self, event: QFocusEvent) -> None:
        self.selected.emit(self.key)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = self._theme.colours
        is_marked = self.is_current and self._theme.shows_controls
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(colours.accent if is_marked else colours.border), 1))
            painter.setBrush(QColor(colours.card))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)

    def _show_words(self, panel: Panel) -> None:
        note_size = self._theme.font(0.88).pointSizeF()
        self.note.setText(f'<span style="font-size: {note_size}pt">{rich(panel.note)}</span>')
        self.note.setVisible(bool(panel.note))
        self.setAccessibleName(panel.title)

    def _follow_controls(self) -> None:
        self._show_buttons()
        self._show_hints()
        self.update()

    def _show_hints(self) -> None:
        """Write the title, and say what the mouse can do unless the controls are away."""
        if self.shown is None:
            return
        shows_hints = self._theme.shows_controls
        remarks = self.shown.subtitle, self.shown.hint if shows_hints else ""
        self.title.show_text(self.shown.title, ": ".join(filter(None, remarks)))
        hint = "Hidden: click the legend" if self._looks_empty and shows_hints else ""
        if hint != self.plot.hint:
            self.plot.hint = hint
            self.plot.viewport().update()

    def _show_buttons(self) -> None:
        """Show the buttons that are of use and have room, unless the controls are away."""
        on = self._theme.shows_controls
        width_in_lines = self.width() / QFontMetrics(self._theme.font()).height()
        can_fill = not self._inset and width_in_lines >= _ROOM_FOR_FILL_BUTTON
        self._buttons["fit"].setVisible(on and self.plot.is_zoomed)
        self._buttons["fill"].setVisible(on and can_fill)
        self._buttons["more"].setVisible(on)
        if self._command_button:
            has_room = width_in_lines >= _ROOM_FOR_COMMAND
            hold_place(self._command_button, has_room)
            self._command_button.setVisible(on and has_room)

    def _request_fill(self) -> None:
        self.fill_requested.emit(self.key)

    def _request_menu(self) -> None:
        button = self._buttons["more"]
        self.selected.emit(self.key)
        self.menu_requested.emit(button.mapToGlobal(button.rect().bottomLeft()))


def _button_for(command: QAction) -> QToolButton:
    button = QToolButton()
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    button.setObjectName("command")
    button.setDefaultAction(command)
    return button


def _has_curves(panel: Panel) -> bool:
    """Tell whether the panel has a mark that the legend can hide."""
    return any(mark.tags for mark in panel.marks)
