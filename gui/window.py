"""The main window: labs, form, plots and lesson, side by side."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QLabel,
    QMainWindow,
    QMenu,
    QStackedWidget,
)

from engine.course.documents import Document, data_kinds
from engine.course.lesson import Lesson
from engine.course.work import Work
from engine.errors import InputError
from engine.lab import LabEntry
from engine.labs import Experiment
from gui.commands import menu_layout
from gui.course.authoring import LessonChooser, SourcePane
from gui.course.coding import CodePane
from gui.course.desk import Desk
from gui.course.notice import RecoveryNotice
from gui.course.pane import LessonPane
from gui.course.report import ask_to_report
from gui.course.tutor import Tutor
from gui.dialogs import FOLDER_PROPERTY
from gui.documents import Documents
from gui.menus import Menus
from gui.page import Page
from gui.panes import Panes
from gui.plot.canvas import Canvas
from gui.preferences import Preferences
from gui.session import Session
from gui.tasks import Task
from gui.theme import SCHEMES, Theme
from gui.transport import Transport, status_text

_FOR_OWN_DATA = ("measured", "images", "restore")


class Window(QMainWindow):
    def __init__(
        self, labs: Mapping[str, LabEntry], preferences: Preferences, first: Experiment | None
    ) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.labs, self._preferences = labs, preferences
        self.pages: dict[str, Page] = {}
        self._interrupted: set[str] = set()  # labs that were playing when the user left them
        self.setWindowTitle("Estimation Lab")
        self.theme = Theme(self)
        scheme = preferences.get("scheme", "system")
        self.theme.choose(scheme if scheme in SCHEMES else "system")
        self.setWindowIcon(self.theme.icon("app"))
        self.documents = Documents(self)
        self.setProperty(FOLDER_PROPERTY, preferences.get("folder", ""))
        self._may_close = False
        self.tutor = Tutor(self)
        self.lesson, self.code, self.source = (
            LessonPane(self.theme, self.tutor),
            CodePane(self),
            SourcePane(self),
        )
        self.desk = Desk(self)
        self.notice = RecoveryNotice(self.desk, preferences)
        self.menus = Menus(self, self.theme, menu_layout(self))

        self.transport = Transport(self.menus.actions)
        self.status = QLabel(textFormat=Qt.TextFormat.PlainText)
        self.status.setContentsMargins(0, 0, 8, 0)
        self.status.setMinimumWidth(1)  # a long credit must not widen the window
        self.statusBar().addPermanentWidget(self.status)
        self._forms, self._stack = QStackedWidget(), QStackedWidget()
        sides = {"settings": self._forms, "lesson": self.lesson, "code": self.code, "source": self.source}
        buttons = (self.menus.actions[f"lab_{name}"] for name in labs)
        self.panes = Panes(buttons, (self.notice, self.transport, self._stack), sides)
        self.setCentralWidget(self.panes)
        self.panes.restore(preferences)

        self.theme.changed.connect(self._restyle)
        self.transport.sought.connect(self._seek)
        self.tutor.choice_wanted.connect(self.choose_lesson)
        self.tutor.report_wanted.connect(self.write_report)
        self.tutor.student_wanted.connect(self.desk.ask_student)
        for signal in (self.tutor.changed, self.desk.changed):
            signal.connect(self._show_owner)
        for editor in (self.code, self.source):
            editor.closed.connect(self._give_room_back)
        self.desk.autosave.failed.connect(self.report)
        self.documents.opened.connect(self.open_document)
        self.documents.handed_over.connect(self._hand_over)
        self.documents.reported.connect(self.report)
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
        return self.canvas.view is not None and not self.canvas.covered

    def open_document(self, document: Document, path: Path | None) -> None:
        if isinstance(document, Work):
            self.desk.when_saved(partial(self.desk.show, document, path))
        elif isinstance(document, Lesson):
            self.tutor.open(document)
        else:
            self.documents.path = path
            self.open_experiment(document)

    def replace_labs(self, work: Work | None) -> None:
        old, self.pages, self._interrupted = self.pages, {}, set()
        for page in old.values():
            page.session.close()
        for lab in work.labs.values() if work else ():
            page = self._add_page(Experiment(lab.current.entry, lab.current.run.lab.settings))
            page.session.restore(lab)
            page.canvas.show_sight(lab.sight)
        self.show_lab(work.lab if work else next(iter(self.labs)))
        for page in old.values():
            for action in page.own_actions:
                action.setVisible(False)
            for widget in (page.pacing, page.form, page):
                widget.hide()
                widget.deleteLater()

    def choose_lesson(self) -> None:
        LessonChooser(self).open()

    def move_in_lesson(self, by: int) -> None:
        self.lesson.show()
        self.tutor.move(by)

    def write_report(self) -> None:
        self.desk.with_student(partial(ask_to_report, self))

    def show_editor(self, pane: CodePane | SourcePane) -> None:
        self.panes.show_editor(pane)
        pane.editor.setFocus()
        self.menus.refresh()

    def _give_room_back(self) -> None:
        self.panes.give_room_back()
        self.canvas.setFocus()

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
        self.tutor.lab_shown(name)
        self.canvas.setFocus()
        self._refresh()

    def choose_preset(self) -> None:
        self._forms.show()
        self.page.form.ensureWidgetVisible(self.page.form.preset_box)
        self.page.form.preset_box.showPopup()

    def present(self, on: bool) -> None:
        if on == self.theme.presenting:
            return
        self.panes.present(on, with_lesson=self.tutor.under_way)
        self.theme.present(on)
        full = Qt.WindowState.WindowFullScreen
        self.setWindowState(self.windowState() | full if on else self.windowState() & ~full)
        self.canvas.setFocus()

    def escape(self) -> None:
        if self.canvas.filled:
            self.canvas.fill(False)
        else:
            self.present(False)
        self.canvas.read_next(0)
        self.canvas.setFocus()

    def click(self, forwards: bool) -> None:
        """A clicker reveals curves while some are held back, or plays the lesson, or else steps the run."""
        playing_lesson = self.theme.presenting and self.tutor.under_way
        if self.canvas.revealing and (self.canvas.hidden or not playing_lesson):
            self.canvas.reveal(forwards)
        elif playing_lesson:
            self.tutor.click(forwards)
        else:
            self.session.step(1 if forwards else -1)

    def _add_page(self, experiment: Experiment) -> Page:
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
        page.form.editor_wanted.connect(self.code.open)
        page.table_wanted.connect(partial(self.documents.ask_to_export_table, page))
        page.reveal_wanted.connect(self.tutor.reveal)
        page.session.leaving.connect(self.lesson.keep_sound_typing)
        page.session.refused.connect(self.report)
        return page

    def _remember(self) -> None:
        put = self._preferences.put
        self.panes.remember(self._preferences)
        if self.tutor.student is None:  # a student's folder is not for the next one to open on
            put("folder", self.property(FOLDER_PROPERTY))
        put("scheme", self.theme.scheme)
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
        self.code.follow(self.session)
        credit = self.canvas.view.credit if self.canvas.view else ""
        self.status.setText("     ".join(filter(None, (credit, status_text(self.session)))))

    def report(self, message: str) -> None:
        self.statusBar().showMessage(message, 10_000)

    def _seek(self, index: int) -> None:
        self.session.seek(index)

    def _show_owner(self) -> None:
        student, path = self.tutor.student, self.desk.path
        parts = [path.name if path else "", student.name if student else "", "Estimation Lab"]
        self.setWindowTitle(" – ".join(filter(None, parts)))
        if self.pages:
            self.menus.refresh()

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
        self.open_any(Path(event.mimeData().urls()[0].toLocalFile()))

    def open_any(self, path: Path) -> None:
        """Data go to the lab in sight if it has a use for them, and otherwise to the first lab that has."""
        kinds = data_kinds(path)
        for entry in (self.session.entry, *(self.labs[name] for name in _FOR_OWN_DATA)) if kinds else ():
            settings = self.session.settings if entry is self.session.entry else entry.settings()
            for key, setting in settings.declared().items():
                if setting.control.file in kinds and settings.applies(key):
                    self.show_lab(entry.name)
                    self._forms.show()
                    self.page.form.take_file(key, path)
                    return
        self.documents.open(path)

    def close_without_asking(self) -> None:
        self._may_close = True
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_close and self.desk.unsaved:
            event.ignore()
            self.desk.when_saved(self.close_without_asking)
            return
        if self.theme.presenting:
            self.present(False)
        self._remember()
        for task in Task.running(self):
            task.abandon()
        for page in self.pages.values():
            page.session.close()
        self.lesson.close_pool()
        self.desk.autosave.close()
        super().closeEvent(event)
