"""The views of a workspace, side by side, and the actions that involve several of them."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QMainWindow, QStackedWidget

from estlab.engine.core.panel_state import ANSWER
from estlab.engine.files.resources import find_preset, linked_experiment
from estlab.engine.lessons.lesson import Lesson
from estlab.engine.workspace.documents import Document, data_kinds
from estlab.engine.workspace.session import Session
from estlab.engine.workspace.work import Work
from estlab.engine.workspace.workspace import Workspace
from estlab.gui.course.authoring import LessonChooser, SourcePane
from estlab.gui.course.coding import CodePane
from estlab.gui.course.deck import Deck
from estlab.gui.course.editor import EditorPane
from estlab.gui.course.pane import LessonPane
from estlab.gui.course.report import ask_to_hand_in, ask_to_report
from estlab.gui.course.speaker import SpeakerWindow
from estlab.gui.course.work_dialogs import WorkDialogs
from estlab.gui.dialogs import FOLDER_PROPERTY
from estlab.gui.documents import Documents
from estlab.gui.manual import Manual
from estlab.gui.page import Page
from estlab.gui.panes import Panes
from estlab.gui.plot.canvas import Canvas
from estlab.gui.preferences import Preferences
from estlab.gui.theme import Theme


class Views(QObject):
    page_added = Signal(object)
    changed = Signal()

    def __init__(
        self, window: QMainWindow, workspace: Workspace, theme: Theme, preferences: Preferences
    ) -> None:
        super().__init__(window)
        self.window, self.workspace, self.theme, self._preferences = window, workspace, theme, preferences
        self.labs, self.lessons = workspace.labs, workspace.lessons
        self.pages: dict[Session, Page] = {}
        self.work, self.documents = WorkDialogs(window, workspace), Documents(window, workspace)
        self.typesetter = ThreadPoolExecutor(1, "estlab-typeset")
        self.lesson = LessonPane(theme, self.typesetter, workspace)
        self.speaker = SpeakerWindow(window, theme, self.typesetter, self.lessons)
        self.code = CodePane(theme, workspace, self.work)
        self.source = SourcePane(theme, workspace, self.documents)
        self._forms, self._stack = QStackedWidget(), QStackedWidget()
        sides = {"settings": self._forms, "lesson": self.lesson, "code": self.code, "source": self.source}
        self.deck = Deck(theme, self.typesetter, self.lessons, self._stack)
        self.panes = Panes(self.deck, sides)

        self.labs.added.connect(self._add_page)
        self.labs.removed.connect(lambda session: self.pages.pop(session).discard())
        self.labs.shown.connect(self._show_page)
        self.lessons.uncovered.connect(lambda: self.canvas.setFocus())
        self.lessons.opened.connect(self.panes.show_lesson)
        self.lessons.changed.connect(self._follow_lesson)
        self.panes.toggled.connect(self._follow_lesson)
        theme.changed.connect(self._follow_lesson)
        self.deck.turned.connect(self.click)
        self.deck.left.connect(partial(self.present, False))
        for source in (self.lesson, self.deck.text):
            source.link_followed.connect(self.follow_link)
        workspace.loaded.connect(self._follow_work)
        self.work.about_to_save.connect(lambda: self.page.form.commit_typing())
        self.documents.opened.connect(self.open_document)
        self.lesson.choice_wanted.connect(self.choose_lesson)
        self.lesson.report_wanted.connect(
            lambda: self.hand_in() if self.lessons.attempt.lesson.hand_in else self.write_report()
        )
        self.lesson.student_wanted.connect(self.work.ask_student)
        for editor in (self.code, self.source):
            editor.wanted.connect(partial(self._show_editor, editor))
            editor.closed.connect(self._give_room_back)

    @property
    def session(self) -> Session:
        return self.labs.current

    @property
    def page(self) -> Page:
        return self.pages[self.session]

    @property
    def canvas(self) -> Canvas:
        return self.page.canvas

    def has_panels(self) -> bool:
        return self.canvas.view is not None and not self.canvas.covered

    def _add_page(self, session: Session) -> None:
        entry, remembered = session.entry, self._preferences.get
        groups = {
            group: remembered(f"{entry.name}/{group}", is_open) for group, is_open in entry.groups.items()
        }
        page = self.pages[session] = Page(session, self.theme, groups)
        self._stack.addWidget(page)
        self._forms.addWidget(page.form)
        page.form.editor_wanted.connect(self.code.open)
        page.sound_wanted.connect(partial(self.documents.play_or_save, page))
        page.table_wanted.connect(partial(self.documents.ask_to_export_table, page))
        page.reveal_wanted.connect(self.lessons.reveal)
        self.page_added.emit(page)

    def _show_page(self) -> None:
        self._stack.setCurrentWidget(self.page)
        self._forms.setCurrentWidget(self.page.form)
        for page in self.pages.values():
            page.show_controls(page is self.page)
        self.canvas.setFocus()
        self.changed.emit()

    def _follow_lesson(self) -> None:
        """A slide takes the place of the lab's question, and one with no plots takes that of every bar."""
        deck, had_keys = self.deck, self.deck.hasFocus()
        deck.follow(with_text=not self.panes.shows("lesson"))
        self.panes.show_slide(deck.slide)
        self.window.statusBar().setVisible(not deck.is_full)
        self.window.menuBar().setVisible(deck.slide is None)
        for page in self.pages.values():
            page.canvas.heading.give_way(deck.slide is not None)
        if had_keys and not deck.is_full:
            self.canvas.setFocus()

    def _follow_work(self) -> None:
        if self.lessons.under_way:
            self.panes.show_lesson()
        self.window.setProperty(
            FOLDER_PROPERTY, str(self.workspace.path.parent) if self.workspace.path else ""
        )

    def _show_editor(self, pane: EditorPane) -> None:
        self.panes.show_editor(pane)
        pane.editor.setFocus()
        self.changed.emit()

    def _give_room_back(self) -> None:
        self.panes.give_room_back()
        self.canvas.setFocus()

    def open_document(self, document: Document, path: Path | None) -> None:
        if isinstance(document, Work):
            self.work.replace_with(document, path)
        elif isinstance(document, Lesson):
            self.lessons.open(document)
        else:
            self.workspace.experiment_path = path
            self.labs.open(document)
            self.lessons.look_at_lab()

    def show_lab(self, name: str) -> None:
        self.labs.show(name)
        self.lessons.look_at_lab()

    def follow_link(self, link: str) -> None:
        self.labs.open(linked_experiment(link))
        self.lessons.look_at_lab()

    def _try_preset(self, name: str) -> None:
        self.follow_link(name)
        self.canvas.show_tab(find_preset(name).view)

    def open_any(self, path: Path) -> None:
        """Data go to the current lab if it has a use for them, and otherwise to the first lab that has."""
        kinds, for_data = data_kinds(path), (lab for lab in self.labs.entries.values() if lab.for_own_data)
        for entry in (self.session.entry, *for_data) if kinds else ():
            settings = self.session.settings if entry is self.session.entry else entry.settings()
            for key, setting in settings.declared().items():
                if setting.control.file in kinds and settings.applies(key):
                    self.labs.show(entry.name)
                    self._forms.show()
                    self.page.form.take_file(key, path)
                    return
        self.documents.open(path)

    def choose_lesson(self) -> None:
        LessonChooser(self.window, self.lessons, self.source).open()

    def open_manual(self, page: str) -> Manual:
        if (manual := self.window.findChild(Manual)) is None:
            manual = Manual(self.window, self.theme, self.typesetter)
            manual.text.link_followed.connect(self._try_preset)
        manual.open_at(page)
        return manual

    def choose_preset(self) -> None:
        self._forms.show()
        self.page.form.ensureWidgetVisible(self.page.form.preset_box)
        self.page.form.preset_box.showPopup()

    def move_in_lesson(self, by: int) -> None:
        self.panes.show_lesson()
        self.lessons.move(by)

    def write_report(self) -> None:
        self.work.with_student(partial(ask_to_report, self.window, self.workspace, self.work.reported.emit))

    def hand_in(self) -> None:
        self.work.with_student(partial(ask_to_hand_in, self.window, self.workspace, self.work.reported.emit))

    def present(self, on: bool) -> None:
        if on == self.theme.presenting:
            return
        self.panes.present(on)
        self.theme.present(on)
        state, full = self.window.windowState(), Qt.WindowState.WindowFullScreen
        self.window.setWindowState(state | full if on else state & ~full)
        (self.deck if self.deck.is_full else self.canvas).setFocus()

    def escape(self) -> None:
        if self.canvas.filled and not self.deck.is_full:
            self.canvas.fill(False)
        else:
            self.present(False)
        self.canvas.read_next(0)
        self.canvas.setFocus()

    def _turn_page(self, by: int) -> None:
        if by < 0 or not self.lessons.reveal_answer():
            self.lessons.move(by)

    def click(self, forwards: bool) -> None:
        """A clicker reveals what is held back. Then it goes on in the phases, the lesson or the run."""
        canvas, scene, by = self.canvas, self.lessons.scene, 1 if forwards else -1
        playing_lesson = self.theme.presenting and self.lessons.under_way
        legends = canvas.legend, *(card.legend for card in canvas.cards.values() if card.isVisible())
        held = [
            key
            for key in (*(key for legend in legends for key in legend.chips), ANSWER)
            if scene and key in (scene.panels.hidden - scene.panels.omitted) & canvas.hidden
        ]
        if self.deck.is_full and forwards and self.lessons.awaits_prediction:
            self.lessons.reveal()
        elif self.deck.is_full:
            self._turn_page(by)
        elif canvas.revealing and (canvas.hidden or not playing_lesson):
            canvas.reveal(forwards)
        elif not playing_lesson:
            self.session.playback.step(by)
        elif forwards and self.lessons.covering():
            self.lessons.reveal()
        elif forwards and held:
            canvas.toggle(held[0])
        elif self.lessons.has_phase_to_show(by):
            self.session.playback.step(by)
        else:
            self._turn_page(by)
