"""The window's panes: where they lie, which are in sight, and what is remembered of that."""

from collections.abc import Iterable, Mapping, Sequence

from PySide6.QtCore import QByteArray, QSize, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QBoxLayout,
    QSizePolicy,
    QSplitter,
    QToolButton,
    QWidget,
)

from estlab.engine.workspace.slides import Slide
from estlab.gui.controls import keep_keys
from estlab.gui.layouts import FLUSH, column_of, row_of
from estlab.gui.preferences import Preferences

ROOM_FOR_LESSON = 1500  # pixels of window width
_MARGINS = 4, 2, 6, 0
_EDITORS = ("code", "source")


class Panes(QWidget):
    toggled = Signal()

    def __init__(self, middle: QWidget, sides: Mapping[str, QWidget]) -> None:
        """The sides are the settings, the lesson and the two editors."""
        super().__init__()
        self._panes = {"labs": QWidget(), **sides}
        self._before_presenting: dict[str, bool] = {}
        self._settings_made_room = False
        centre, self._bars = QWidget(), QWidget()
        self._column = column_of(self._bars, middle, on=centre, grows=middle, margins=FLUSH, gap=2)
        self._splitter = QSplitter(childrenCollapsible=False, handleWidth=6)
        for index, widget in enumerate(
            (sides["settings"], centre, *(sides[name] for name in ("lesson", *_EDITORS)))
        ):
            self._splitter.addWidget(widget)
            self._splitter.setStretchFactor(index, widget is centre)
        self._row = row_of(
            self._panes["labs"], self._splitter, on=self, grows=self._splitter, margins=_MARGINS, gap=2
        )

    def add_bars(self, labs: Sequence[QAction], guides: Sequence[QAction], above: Iterable[QWidget]) -> None:
        """Add buttons at the left, with the guides at the bottom, and these widgets above the plots."""
        column_of(*above, on=self._bars, margins=FLUSH, gap=2)
        rail = column_of(on=self._panes["labs"], margins=(4, 6, 0, 0))
        for action in (*labs, *guides):
            button = keep_keys(QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextUnderIcon))
            button.setIconSize(QSize(24, 24))
            button.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
            button.setDefaultAction(action)
            rail.addWidget(button)
        rail.insertStretch(len(labs))

    def shows(self, name: str) -> bool:
        return not self._panes[name].isHidden()

    def toggle(self, name: str) -> None:
        self._panes[name].setVisible(not self.shows(name))
        self.toggled.emit()

    def show_lesson(self) -> None:
        """While presenting, the slides stand in for the pane until the presentation ends."""
        if self._before_presenting:
            self._before_presenting["lesson"] = True
        else:
            self._panes["lesson"].show()

    def present(self, on: bool) -> None:
        before, self._before_presenting = self._before_presenting, {}
        for name, pane in self._panes.items():
            if on:
                self._before_presenting[name] = self.shows(name)
            pane.setVisible(before.get(name, False))

    def show_slide(self, slide: Slide | None) -> None:
        """Under a slide's plots the bars go to the bottom, and a slide with no plots has the whole screen."""
        is_full = slide is not None and not slide.has_plots
        self._row.setContentsMargins(*(FLUSH if is_full else _MARGINS))
        self._bars.setVisible(not is_full)
        self._column.setDirection(
            QBoxLayout.Direction.BottomToTop if slide else QBoxLayout.Direction.TopToBottom
        )

    def show_editor(self, pane: QWidget) -> None:
        """On a small screen the settings make room for it."""
        for name in _EDITORS:
            self._panes[name].setVisible(self._panes[name] is pane)
        if self.window().width() < ROOM_FOR_LESSON and self.shows("settings"):
            self._panes["settings"].hide()
            self._settings_made_room = True

    def give_room_back(self) -> None:
        if self._settings_made_room:
            self._settings_made_room = False
            self._panes["settings"].show()

    def restore(self, preferences: Preferences) -> None:
        window = self.window()
        if not window.restoreGeometry(preferences.get("geometry", QByteArray())):
            room = window.screen().availableSize()
            window.resize((room * 0.92).boundedTo(QSize(1680, 980)))
            if room.width() < ROOM_FOR_LESSON:
                window.setWindowState(Qt.WindowState.WindowMaximized)
        roomy = window.width() >= ROOM_FOR_LESSON
        self._splitter.setSizes([250, 600, 380 if roomy else 330, 420, 420])
        self._splitter.restoreState(preferences.get("panes", QByteArray()))
        self._panes["settings"].setVisible(preferences.get("show_settings", True))
        self._panes["lesson"].setVisible(preferences.get("show_lesson", roomy))

    def remember(self, preferences: Preferences) -> None:
        preferences.put("geometry", self.window().saveGeometry())
        preferences.put("panes", self._splitter.saveState())
        preferences.put("show_settings", self.shows("settings") or self._settings_made_room)
        preferences.put("show_lesson", self.shows("lesson"))
