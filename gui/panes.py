"""The window's panes: where they lie, which are in sight, and what is remembered of that.

From the left, there are the rail of labs, the settings, the plots, the lesson and an editor. The panes
never make the window larger. When width runs short, the editor goes under the lesson. If that is not
enough, the side that was not just opened is closed.
"""

from collections.abc import Iterable, Mapping, Sequence

from PySide6.QtCore import QByteArray, QEvent, QObject, QSize, Qt, Signal
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QSplitter, QWidget

from estlab.engine.workspace.slides import Slide
from estlab.gui.layouts import FLUSH, column_of, row_of
from estlab.gui.preferences import Preferences
from estlab.gui.rail import Rail

# These are in pixels.
_WIDE_WINDOW = 1500  # From this width on, there is room for all the panes.
_LARGEST_FIRST_SIZE = QSize(1680, 980)
_NARROWEST_PLOTS = 320
_COMFORTABLE_PLOTS = 420  # The side panes are narrowed or stacked to leave the plots this width.
_HANDLE_WIDTH = 6
_MARGINS = 4, 2, 6, 0
_FIRST_WIDTHS = {"settings": 250, "lesson": 330, "code": 420, "source": 420}
_LESSON_IN_A_WIDE_WINDOW = 380

_BARS_ROW = 0
_PLOTS_ROW = 1

_EDITORS = ("code", "source")
_RIGHT_SIDE = ("lesson", *_EDITORS)


class Panes(QWidget):
    toggled = Signal()

    def __init__(self, middle: QWidget, sides: Mapping[str, QWidget]) -> None:
        """The `sides` are named "settings", "lesson", "code" and "source"."""
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._sides = sides
        # They follow the user's drags, and not the squeezing in a narrow window.
        self._widths = dict(_FIRST_WIDTHS)
        self._shown_before_presenting: set[str] | None = None
        self._settings_made_room = False  # They were closed for another pane, and come back when they can.
        self._settings_are_needed = True  # They are not while a lesson's step locks them all.

        self._bars = QWidget()
        self._bars.setObjectName("ground")
        centre = QWidget()
        centre.setMinimumWidth(_NARROWEST_PLOTS)
        self._rows = QGridLayout(centre)
        self._rows.setContentsMargins(*FLUSH)
        self._rows.setSpacing(2)
        self._rows.addWidget(middle, _PLOTS_ROW, 0)
        self._rows.addWidget(self._bars, _BARS_ROW, 0)
        self._rows.setRowStretch(_PLOTS_ROW, 1)
        self._right = self._splitter_of([sides[name] for name in _RIGHT_SIDE])
        self._across = self._splitter_of([sides["settings"], centre, self._right])
        self._across.setStretchFactor(self._across.indexOf(centre), 1)
        self._rail = Rail()
        self._row = row_of(self._rail, self._across, on=self, grows=self._across, margins=_MARGINS, gap=2)
        for pane in sides.values():
            pane.installEventFilter(self)

    def add_bars(self, labs: Sequence[QAction], guides: Sequence[QAction], above: Iterable[QWidget]) -> None:
        """Put the labs and the guides on the rail, and these widgets above the plots."""
        self._rail.add_actions(labs, guides)
        column_of(*above, on=self._bars, margins=FLUSH, gap=2)

    # Showing and hiding

    def shows(self, name: str) -> bool:
        return not self._sides[name].isHidden()

    def toggle(self, name: str) -> None:
        if name == "settings":
            self._settings_made_room = False
        self._sides[name].setVisible(not self.shows(name))
        self.toggled.emit()

    def show_lesson(self) -> None:
        """While presenting, the slides stand in for the pane until the presentation ends."""
        if self._shown_before_presenting is None:
            self._sides["lesson"].show()
        else:
            self._shown_before_presenting.add("lesson")

    def need_settings(self, needed: bool) -> None:
        """Close the settings while a lesson's step locks them all. The user can still open them."""
        if needed == self._settings_are_needed:
            return
        self._settings_are_needed = needed
        if needed:
            self._bring_settings_back()
        else:
            self._put_settings_aside()
            self.toggled.emit()

    def show_editor(self, pane: QWidget) -> None:
        """Show one editor in place of the other. Unless the window is wide, the settings make room."""
        if self.window().width() < _WIDE_WINDOW:
            self._put_settings_aside()
        pane.show()
        for name in _EDITORS:
            self._sides[name].setVisible(self._sides[name] is pane)

    def present(self, on: bool) -> None:
        """Hide all the panes, or bring back those that were in sight before."""
        to_show = self._shown_before_presenting or set()
        self._shown_before_presenting = set(self._shown(self._sides)) if on else None
        self._rail.setHidden(on)
        for name, pane in self._sides.items():
            pane.setVisible(name in to_show)
        self._bring_settings_back()

    def show_slide(self, slide: Slide | None, with_bars: bool, title_height: int) -> None:
        """A slide with no plots has the whole screen. On any other, the bars lie over the title.

        There they cover no data, and move nothing when they come and go.
        """
        is_full = slide is not None and not slide.has_plots
        self._row.setContentsMargins(*(FLUSH if is_full else _MARGINS))
        self._rows.removeWidget(self._bars)
        self._rows.addWidget(self._bars, _PLOTS_ROW if slide else _BARS_ROW, 0, Qt.AlignmentFlag.AlignTop)
        self._bars.setMinimumHeight(title_height if slide else 0)
        self._bars.setVisible(with_bars and not is_full)
        self._bars.raise_()

    # Remembering

    def restore(self, preferences: Preferences) -> None:
        """Give the window and the panes the sizes that they had, or else sizes that suit the screen."""
        window = self.window()
        if not window.restoreGeometry(preferences.get("geometry", QByteArray())):
            screen = window.screen().availableSize()
            window.resize((screen * 0.92).boundedTo(_LARGEST_FIRST_SIZE))
            if screen.width() < _WIDE_WINDOW:
                window.setWindowState(Qt.WindowState.WindowMaximized)
        is_wide = window.width() >= _WIDE_WINDOW
        if is_wide:
            self._widths["lesson"] = _LESSON_IN_A_WIDE_WINDOW
        self._widths = {name: preferences.get(f"{name}_width", width) for name, width in self._widths.items()}
        self._sides["settings"].setVisible(preferences.get("show_settings", True))
        self._sides["lesson"].setVisible(preferences.get("show_lesson", is_wide))

    def remember(self, preferences: Preferences) -> None:
        preferences.put("geometry", self.window().saveGeometry())
        for name, width in self._widths.items():
            preferences.put(f"{name}_width", width)
        preferences.put("show_settings", self.shows("settings") or self._settings_made_room)
        preferences.put("show_lesson", self.shows("lesson"))

    # Sharing the width

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Share the width again whenever a pane is shown or hidden, whoever does it."""
        is_settings = watched is self._sides["settings"]
        if event.type() == QEvent.Type.ShowToParent:
            self._make_room(keep_settings=is_settings)
            self._share_width()
        elif event.type() == QEvent.Type.HideToParent:
            if not is_settings:
                self._bring_settings_back()
            self._share_width()
        return False

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._make_room(keep_settings=False)
        self._bring_settings_back()
        self._share_width()

    def _splitter_of(self, widgets: Sequence[QWidget]) -> QSplitter:
        splitter = QSplitter(childrenCollapsible=False, handleWidth=_HANDLE_WIDTH)
        for widget in widgets:
            splitter.addWidget(widget)
        splitter.splitterMoved.connect(self._note_widths)
        return splitter

    def _note_widths(self) -> None:
        for name in self._shown(self._sides):
            self._widths[name] = self._sides[name].width()

    def _shown(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self.shows(name)]

    def _least_width(self, name: str) -> int:
        """Give the width that a pane and its handle cannot do without."""
        pane = self._sides[name]
        return (pane.minimumWidth() or pane.minimumSizeHint().width()) + _HANDLE_WIDTH

    def _room(self) -> int:
        """Give the width that the plots and the side panes share."""
        margins = self._row.contentsMargins()
        rail = 0 if self._rail.isHidden() else self._rail.sizeHint().width() + self._row.spacing()
        return self.window().width() - margins.left() - margins.right() - rail

    def _settings_fit(self) -> bool:
        """Tell whether the settings fit beside the narrowest plots, if the panes on the right are stacked."""
        right = max(map(self._least_width, self._shown(_RIGHT_SIDE)), default=0)
        return self._least_width("settings") + _NARROWEST_PLOTS + right <= self._room()

    def _make_room(self, keep_settings: bool) -> None:
        """Close one side, if both are open and do not fit."""
        right = self._shown(_RIGHT_SIDE)
        if not right or not self.shows("settings") or self._settings_fit():
            return
        if keep_settings:
            for name in right:
                self._sides[name].hide()
        else:
            self._put_settings_aside()
        self.toggled.emit()

    def _put_settings_aside(self) -> None:
        if self.shows("settings"):
            self._sides["settings"].hide()
            self._settings_made_room = True

    def _bring_settings_back(self) -> None:
        """Show the settings that made room, once no editor is open and they fit."""
        is_presenting = self._shown_before_presenting is not None
        are_wanted = self._settings_made_room and self._settings_are_needed
        if are_wanted and not (is_presenting or self._shown(_EDITORS)) and self._settings_fit():
            self._settings_made_room = False
            self._sides["settings"].show()
            self.toggled.emit()

    def _share_width(self) -> None:
        """Give each pane its remembered width, or less if the plots would be squeezed."""
        shown = self._shown(self._sides)
        right = self._shown(_RIGHT_SIDE)
        for_sides = self._room() - _COMFORTABLE_PLOTS
        is_stacked = len(right) > 1 and sum(map(self._least_width, shown)) > for_sides
        self._right.setVisible(bool(right))
        self._right.setOrientation(Qt.Orientation.Vertical if is_stacked else Qt.Orientation.Horizontal)

        left_width = self._widths["settings"] if "settings" in shown else 0
        wanted = [self._widths[name] for name in right]
        right_width = max(wanted) if is_stacked else sum(wanted)
        right_width = max(min(right_width, for_sides - left_width), 0)  # Qt keeps each at its least width.
        self._across.setSizes([left_width, self._room() - left_width - right_width, right_width])
        self._right.setSizes([self._widths[name] for name in _RIGHT_SIDE])
