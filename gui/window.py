"""The main window: a workspace's views, with the menus, the transport bar and the status bar around them."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QLabel, QMainWindow, QMenu

from estlab.engine.core.lab import LabEntry
from estlab.engine.files.resources import opening_of
from estlab.engine.labs import Experiment
from estlab.engine.workspace.workspace import Workspace
from estlab.gui.commands import menu_layout
from estlab.gui.dialogs import FOLDER_PROPERTY
from estlab.gui.handout.dialog import HandoutDialog
from estlab.gui.manual import Manual
from estlab.gui.menus import Menus
from estlab.gui.page import Page
from estlab.gui.preferences import Preferences
from estlab.gui.recovery.notice import RecoveryNotice
from estlab.gui.tasks import Task
from estlab.gui.theme import SCHEMES, Theme
from estlab.gui.transport import Transport, status_text
from estlab.gui.views import Views

# Without a least size of its own, Qt would enlarge the window to what its content asks, even past the screen.
_LEAST_SIZE = QSize(720, 400)
_MESSAGE_MS = 10_000
_PANEL_MENU = ("export", "copy", "copy_numbers", "fill", "fit")


class Window(QMainWindow):
    def __init__(
        self, labs: Mapping[str, LabEntry], preferences: Preferences, first: Experiment | None
    ) -> None:
        """It opens on the `first` experiment, or with none on the first lab."""
        super().__init__()
        self.setAcceptDrops(True)
        self.setAnimated(False)  # It has no docks to slide, and Qt would start an animation at each layout.
        self.setMinimumSize(_LEAST_SIZE.boundedTo(self.screen().availableSize()))
        self.setProperty(FOLDER_PROPERTY, preferences.get("folder", ""))
        self._preferences = preferences
        self._may_close = False

        self.theme = Theme(self)
        scheme = preferences.get("scheme", "system")
        self.theme.choose(scheme if scheme in SCHEMES else "system")
        self.setWindowIcon(self.theme.icon("app"))

        self.workspace = Workspace(labs)
        self.views = Views(self, self.workspace, self.theme, preferences)
        self.menus = Menus(self, self.theme, menu_layout(self.views))
        work = self.views.work
        self.notice = RecoveryNotice(self.workspace, work.autosave, preferences, work.ask_to_recover)
        self.transport = Transport(self.menus.actions)
        self.status = QLabel(textFormat=Qt.TextFormat.PlainText)

        self._lay_out()
        self._connect()
        self.workspace.labs.open(first or opening_of(next(iter(labs.values()))))
        self._restyle()

    def report(self, message: str) -> None:
        """Show a message in the status bar for a while."""
        self.statusBar().showMessage(message, _MESSAGE_MS)
        self.views.idle.wake(_MESSAGE_MS)

    def close_without_asking(self) -> None:
        self._may_close = True
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_close and self.workspace.unsaved:
            event.ignore()
            self.views.work.when_saved(self.close_without_asking)
            return
        self.views.presenter.present(False)
        self._remember()
        for other_window in (self.views.speaker, *self.findChildren(Manual)):
            other_window.close()
        self._end_threads()
        super().closeEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        urls = event.mimeData().urls()
        event.setAccepted(len(urls) == 1 and urls[0].isLocalFile())

    def dropEvent(self, event: QDropEvent) -> None:
        (url,) = event.mimeData().urls()
        self.views.open_any(Path(url.toLocalFile()))

    def _lay_out(self) -> None:
        self.status.setContentsMargins(0, 0, 8, 0)
        self.status.setMinimumWidth(1)  # A long credit is cut, and pushes nothing aside.
        self.statusBar().addPermanentWidget(self.status)
        actions = self.menus.actions
        self.views.panes.add_bars(
            labs=[actions[f"lab_{name}"] for name in self.workspace.labs.entries],
            guides=[actions["lessons"], actions["manual"]],
            above=[self.notice, self.transport],
        )
        self.setCentralWidget(self.views.panes)
        self.views.panes.restore(self._preferences)

    def _connect(self) -> None:
        workspace = self.workspace
        views = self.views
        self.theme.changed.connect(self._restyle)
        self.transport.sought.connect(lambda index: views.session.playback.seek(index))
        self.statusBar().messageChanged.connect(self._refresh)
        views.page_added.connect(self._add_page)
        views.changed.connect(self._refresh)
        views.work.reported.connect(self.report)
        views.documents.reported.connect(self.report)
        for event in (workspace.lessons.changed, workspace.loaded, workspace.saved):
            event.connect(self._show_owner)
        workspace.loaded.connect(self._forget_messages)

    def _add_page(self, page: Page) -> None:
        self.menus.menus["Run"].addActions(page.own_actions)
        self.transport.pacings.addWidget(page.pacing)
        page.session.updated.connect(self._refresh)
        page.session.settings_changed.connect(self._refresh)
        page.session.refused.connect(self.report)
        page.canvas.changed.connect(self._refresh)
        page.canvas.menu_requested.connect(self._show_panel_menu)

    def _restyle(self) -> None:
        self.menus.restyle()
        self._refresh()

    def _refresh(self) -> None:
        """Make the menus and the bars follow the current lab."""
        if not self.views.pages:  # The window is still being built.
            return
        session = self.views.session
        self.menus.refresh()
        self.menus.show_icon("play", "pause" if session.playback.playing else "play")
        self.transport.follow(session, self.views.page.pacing)
        self.views.code.follow(session)
        view = self.views.canvas.view
        credit = f"{view.credit}     " if view and view.credit else ""
        status = status_text(session)
        self.status.setText(credit + status)
        self.views.deck.show_status(status, self.statusBar().currentMessage())

    def _show_owner(self) -> None:
        """Put the file and the student in the title bar, and name the lesson's button."""
        lessons = self.workspace.lessons
        names = []
        if self.workspace.path:
            names.append(self.workspace.path.name)
        if lessons.student and lessons.student.name:
            names.append(lessons.student.name)
        self.setWindowTitle(" – ".join([*names, "Estimation Lab"]))
        self.menus.actions["lesson"].setIconText("Lesson" if lessons.under_way else "Guided lesson")
        self.menus.refresh()

    def _forget_messages(self) -> None:
        """The last message may name the last student's file. Opening a file leaves a message of its own."""
        if self.workspace.path is None:
            self.statusBar().clearMessage()

    def _show_panel_menu(self, place: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addActions([self.menus.actions[name] for name in _PANEL_MENU])
        menu.popup(place)

    def _remember(self) -> None:
        preferences = self._preferences
        self.views.panes.remember(preferences)
        if self.workspace.lessons.student is None:  # A student's folder is not for the next one to open on.
            preferences.put("folder", self.property(FOLDER_PROPERTY))
        preferences.put("scheme", self.theme.scheme)
        for session, page in self.views.pages.items():
            for title, group in page.form.groups.items():
                preferences.put(f"{session.entry.name}/{title}", group.header.isChecked())
        preferences.flush()

    def _end_threads(self) -> None:
        for task in Task.running(self):
            task.abandon()
        for handout in self.findChildren(HandoutDialog):
            handout.reject()
        self.workspace.labs.close()
        self.views.typesetter.shutdown(cancel_futures=True)
        self.views.work.autosave.close()
