"""The main window: labs, form, plots and lesson, side by side."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QPoint, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QLabel,
    QMainWindow,
    QMenu,
    QSizePolicy,
    QSplitter,
    QStackedWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from engine.errors import InputError
from engine.files.attachments import kind_of
from engine.files.resources import linked_experiment
from engine.lab import LabEntry
from engine.labs import Experiment
from gui.commands import menu_layout
from gui.controls import keep_keys
from gui.dialogs import FOLDER_PROPERTY
from gui.documents import Documents
from gui.lesson import LessonPane
from gui.menus import Menus
from gui.page import Page
from gui.plot.canvas import Canvas
from gui.preferences import Preferences
from gui.session import Session
from gui.tasks import Task
from gui.theme import SCHEMES, Theme
from gui.transport import Transport, status_text

_ROOM_FOR_LESSON = 1500  # pixels of window width


class Window(QMainWindow):
    def __init__(
        self, labs: Mapping[str, LabEntry], preferences: Preferences, first: Experiment | None
    ) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.labs, self._preferences = labs, preferences
        self.pages: dict[str, Page] = {}
        self._interrupted: set[str] = set()  # labs that were playing when the user left them
        self._before_presenting: dict[str, bool] = {}
        self.setWindowTitle("Estimation Lab")
        self.theme = Theme(self)
        scheme = preferences.get("scheme", "system")
        self.theme.choose(scheme if scheme in SCHEMES else "system")
        self.setWindowIcon(self.theme.icon("app"))
        self.documents = Documents(self)
        self.setProperty(FOLDER_PROPERTY, preferences.get("folder", ""))
        self.menus = Menus(self, self.theme, menu_layout(self))

        self.transport = Transport(self.menus.actions)
        self.lesson = LessonPane(self.theme)
        self.status = QLabel(textFormat=Qt.TextFormat.PlainText)
        self._forms, self._stack, self._splitter = QStackedWidget(), QStackedWidget(), QSplitter()
        self._panes: dict[str, QWidget] = {
            "settings": self._forms,
            "lesson": self.lesson,
            "labs": self._rail(),
        }
        self._lay_out()
        self._restore()

        self.theme.changed.connect(self._restyle)
        self.transport.sought.connect(self._seek)
        self.lesson.link_followed.connect(self._try)
        self.documents.opened.connect(self.open_experiment)
        self.documents.handed_over.connect(self._hand_over)
        self.documents.reported.connect(self._report)
        entry = next(iter(labs.values()))
        self.open_experiment(first or Experiment(entry, entry.settings()))
        self._restyle()

    @property
    def page(self) -> Page:
        page = self._stack.currentWidget()
        assert isinstance(page, Page)
        return page

    @property
    def session(self) -> Session:
        return self.page.session

    @property
    def canvas(self) -> Canvas:
        return self.page.canvas

    def has_panels(self) -> bool:
        return self.canvas.view is not None

    def open_experiment(self, experiment: Experiment) -> None:
        if experiment.entry.name in self.pages:
            self.pages[experiment.entry.name].session.apply(experiment.settings)
        else:
            self._add_page(experiment)
        self.show_lab(experiment.entry.name)

    def show_lab(self, name: str) -> None:
        """The lab that is left waits, so that it takes no time from the one in sight."""
        if name not in self.pages:
            self._add_page(Experiment(self.labs[name], self.labs[name].settings()))
        self._stack.setCurrentWidget(self.pages[name])
        self._forms.setCurrentWidget(self.page.form)
        for other, page in self.pages.items():
            page.pacing.setVisible(other == name)
            for action in page.own_actions:
                action.setVisible(other == name)
            if other != name and page.session.playing:
                page.session.pause()
                self._interrupted.add(other)
        if name in self._interrupted and not self.session.playing:
            self.session.play()
        self._interrupted.discard(name)
        self.lesson.show_lab(name)
        self.canvas.setFocus()
        self._refresh()

    def shows_pane(self, name: str) -> bool:
        return not self._panes[name].isHidden()

    def toggle_pane(self, name: str) -> None:
        self._panes[name].setVisible(not self.shows_pane(name))

    def choose_preset(self) -> None:
        self._forms.show()
        self.page.form.ensureWidgetVisible(self.page.form.preset_box)
        self.page.form.preset_box.showPopup()

    def present(self, on: bool) -> None:
        if on:
            self._before_presenting = {name: self.shows_pane(name) for name in self._panes}
        for name, pane in self._panes.items():
            pane.setVisible(not on and self._before_presenting[name])
        self.theme.present(on)
        full = Qt.WindowState.WindowFullScreen
        self.setWindowState(self.windowState() | full if on else self.windowState() & ~full)
        self.canvas.setFocus()

    def escape(self) -> None:
        if self.canvas.filled:
            self.canvas.fill(False)
        else:
            self.present(False)

    def click(self, forwards: bool) -> None:
        """A clicker reveals curves while some are held back, and otherwise steps the run."""
        if self.canvas.revealing:
            self.canvas.reveal(forwards)
        else:
            self.session.step(1 if forwards else -1)

    def _add_page(self, experiment: Experiment) -> None:
        entry = experiment.entry
        groups = {
            g: self._preferences.get(f"{entry.name}/{g}", is_open) for g, is_open in entry.groups.items()
        }
        page = self.pages[entry.name] = Page(experiment, self.theme, groups)
        self._stack.addWidget(page)
        self._forms.addWidget(page.form)
        self.menus.menus["Run"].addActions(page.own_actions)
        self.transport.pacings.addWidget(page.pacing)
        for signal in (page.session.updated, page.session.settings_changed, page.canvas.changed):
            signal.connect(self._refresh)
        page.canvas.menu_requested.connect(self._panel_menu)

    def _rail(self) -> QWidget:
        rail = QWidget()
        column = QVBoxLayout(rail)
        column.setContentsMargins(4, 6, 0, 0)
        for name in self.labs:
            button = keep_keys(QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextUnderIcon))
            button.setIconSize(QSize(24, 24))
            button.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
            button.setDefaultAction(self.menus.actions[f"lab_{name}"])
            column.addWidget(button)
        column.addStretch()
        return rail

    def _lay_out(self) -> None:
        middle = QWidget()
        column = QVBoxLayout(middle)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addWidget(self.transport)
        column.addWidget(self._stack, 1)
        for index, widget in enumerate((self._forms, middle, self.lesson)):
            self._splitter.addWidget(widget)
            self._splitter.setStretchFactor(index, widget is middle)
        self._splitter.setChildrenCollapsible(False)
        self._splitter.setHandleWidth(6)
        central = QWidget()
        row = QHBoxLayout(central)
        row.setContentsMargins(4, 2, 6, 0)
        row.setSpacing(2)
        row.addWidget(self._panes["labs"])
        row.addWidget(self._splitter, 1)
        self.setCentralWidget(central)
        self.status.setContentsMargins(0, 0, 8, 0)
        self.statusBar().addPermanentWidget(self.status)

    def _restore(self) -> None:
        remembered = partial(self._preferences.get, default=QByteArray())
        if not self.restoreGeometry(remembered("geometry")):
            room = self.screen().availableSize()
            self.resize((room * 0.92).boundedTo(QSize(1680, 980)))
            if room.width() < _ROOM_FOR_LESSON:
                self.setWindowState(Qt.WindowState.WindowMaximized)
        if not self._splitter.restoreState(remembered("panes")):
            self._splitter.setSizes([250, 600, 380 if self.width() >= _ROOM_FOR_LESSON else 330])
        self._forms.setVisible(self._preferences.get("show_settings", True))
        self.lesson.setVisible(self._preferences.get("show_lesson", self.width() >= _ROOM_FOR_LESSON))

    def _remember(self) -> None:
        put = self._preferences.put
        put("geometry", self.saveGeometry())
        put("panes", self._splitter.saveState())
        put("folder", self.property(FOLDER_PROPERTY))
        put("scheme", self.theme.scheme)
        put("show_settings", self.shows_pane("settings"))
        put("show_lesson", self.shows_pane("lesson"))
        for name, page in self.pages.items():
            for title, group in page.form.groups.items():
                put(f"{name}/{title}", group.header.isChecked())
        self._preferences.flush()

    def _restyle(self) -> None:
        self.menus.restyle()
        self._refresh()

    def _refresh(self) -> None:
        self.menus.refresh()
        self.menus.show_icon("play", "pause" if self.session.playing else "play")
        self.transport.follow(self.session)
        credit = self.canvas.view.credit if self.canvas.view else ""
        self.status.setText("     ".join(filter(None, (credit, status_text(self.session)))))

    def _report(self, message: str) -> None:
        self.statusBar().showMessage(message, 6000)

    def _seek(self, index: int) -> None:
        self.session.seek(index)

    def _try(self, link: str) -> None:
        self.open_experiment(linked_experiment(link))

    def _hand_over(self, lab: str, changes: Mapping[str, Any]) -> None:
        """The lab keeps its other settings, unless they do not go with these."""
        entry = self.labs[lab]
        try:
            settings = (self.pages[lab].session.settings if lab in self.pages else entry.settings()).changed(
                changes
            )
        except InputError:
            settings = entry.settings.of(changes)
        self.open_experiment(Experiment(entry, settings))

    def _panel_menu(self, at: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addActions(
            [self.menus.actions[name] for name in ("export", "copy", "copy_numbers", "fill", "fit")]
        )
        menu.popup(at)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        urls = event.mimeData().urls()
        event.setAccepted(len(urls) == 1 and urls[0].isLocalFile())

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_dropped(Path(event.mimeData().urls()[0].toLocalFile()))

    def open_dropped(self, path: Path) -> None:
        """Data go to the lab in sight if it has a use for them, and otherwise to the first lab that has."""
        kind = kind_of(path)
        for entry in (self.session.entry, *self.labs.values()) if kind else ():
            if any(setting.control.file == kind for setting in entry.settings.declared().values()):
                self.show_lab(entry.name)
                self._forms.show()
                if self.page.form.take_file(kind, path):
                    return
        self.documents.open(path)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.theme.presenting:
            self.present(False)
        self._remember()
        for task in Task.running(self):
            task.abandon()
        for page in self.pages.values():
            page.session.close()
        self.lesson.close_pool()
        super().closeEvent(event)
