"""The main window: a workspace's views, with the menus, the transport bar and the status bar around them."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QLabel, QMainWindow, QMenu

from estlab.engine.core.lab import LabEntry
from estlab.engine.files.resources import opening_of
from estlab.engine.labs import Experiment
from estlab.engine.workspace.workspace import Workspace
from estlab.gui.commands import menu_layout
from estlab.gui.course.notice import RecoveryNotice
from estlab.gui.dialogs import FOLDER_PROPERTY
from estlab.gui.manual import Manual
from estlab.gui.menus import Menus
from estlab.gui.page import Page
from estlab.gui.preferences import Preferences
from estlab.gui.tasks import Task
from estlab.gui.theme import SCHEMES, Theme
from estlab.gui.transport import Transport, status_text
from estlab.gui.views import Views


class Window(QMainWindow):
    def __init__(
        self, labs: Mapping[str, LabEntry], preferences: Preferences, first: Experiment | None
    ) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self._preferences, self._may_close = preferences, False
        self.theme = Theme(self)
        scheme = preferences.get("scheme", "system")
        self.theme.choose(scheme if scheme in SCHEMES else "system")
        self.setWindowIcon(self.theme.icon("app"))
        self.setProperty(FOLDER_PROPERTY, preferences.get("folder", ""))
        self.workspace = workspace = Workspace(labs)
        self.views = views = Views(self, workspace, self.theme, preferences)
        self.notice = RecoveryNotice(workspace, views.work, preferences)
        self.menus = Menus(self, self.theme, menu_layout(views))
        self.transport = Transport(self.menus.actions)
        self.status = QLabel(textFormat=Qt.TextFormat.PlainText)
        self.status.setContentsMargins(0, 0, 8, 0)
        self.status.setMinimumWidth(1)  # A long credit must not widen the window.
        self.statusBar().addPermanentWidget(self.status)
        views.panes.add_bars(
            [self.menus.actions[f"lab_{name}"] for name in labs],
            [self.menus.actions[name] for name in ("lessons", "manual")],
            (self.notice, self.transport),
        )
        self.setCentralWidget(views.panes)
        views.panes.restore(preferences)

        self.theme.changed.connect(self._restyle)
        self.transport.sought.connect(lambda index: views.session.playback.seek(index))
        views.page_added.connect(self._add_page)
        views.changed.connect(self._refresh)
        for event in (workspace.lessons.changed, workspace.loaded, workspace.saved):
            event.connect(self._show_owner)
        workspace.loaded.connect(self._forget_messages)
        for source in (views.work, views.documents):
            source.reported.connect(self.report)
        workspace.labs.open(first or opening_of(next(iter(labs.values()))))
        self._restyle()

    def _add_page(self, page: Page) -> None:
        self.menus.menus["Run"].addActions(page.own_actions)
        self.transport.pacings.addWidget(page.pacing)
        page.session.updated.connect(self._refresh)
        page.session.settings_changed.connect(self._refresh)
        page.session.refused.connect(self.report)
        page.canvas.changed.connect(self._refresh)
        page.canvas.menu_requested.connect(self._panel_menu)

    def _remember(self) -> None:
        put = self._preferences.put
        self.views.panes.remember(self._preferences)
        if self.workspace.lessons.student is None:  # A student's folder is not for the next one to open on.
            put("folder", self.property(FOLDER_PROPERTY))
        put("scheme", self.theme.scheme)
        for session, page in self.views.pages.items():
            for title, group in page.form.groups.items():
                put(f"{session.entry.name}/{title}", group.header.isChecked())
        self._preferences.flush()

    def _restyle(self) -> None:
        self.menus.restyle()
        self._refresh()

    def _refresh(self) -> None:
        session, view = self.views.session, self.views.canvas.view
        self.menus.refresh()
        self.menus.show_icon("play", "pause" if session.playback.playing else "play")
        self.transport.follow(session)
        self.views.code.follow(session)
        self.status.setText("     ".join(filter(None, (view.credit if view else "", status_text(session)))))

    def report(self, message: str) -> None:
        self.statusBar().showMessage(message, 10_000)

    def _forget_messages(self) -> None:
        """The last message may name the last student's file. Opening a file leaves a message of its own."""
        if self.workspace.path is None:
            self.statusBar().clearMessage()

    def _show_owner(self) -> None:
        student, path = self.workspace.lessons.student, self.workspace.path
        parts = [path.name if path else "", student.name if student else "", "Estimation Lab"]
        self.setWindowTitle(" – ".join(filter(None, parts)))
        self.menus.actions["lesson"].setIconText(
            "Lesson" if self.workspace.lessons.under_way else "Guided lesson"
        )
        self.menus.refresh()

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
        self.views.open_any(Path(event.mimeData().urls()[0].toLocalFile()))

    def close_without_asking(self) -> None:
        self._may_close = True
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_close and self.workspace.unsaved:
            event.ignore()
            self.views.work.when_saved(self.close_without_asking)
            return
        self.views.present(False)
        self._remember()
        for task in Task.running(self):
            task.abandon()
        self.workspace.labs.close()
        for other in (self.views.speaker, *self.findChildren(Manual)):
            other.close()
        self.views.typesetter.shutdown(cancel_futures=True)
        self.views.work.autosave.close()
        super().closeEvent(event)
