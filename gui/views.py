"""Builds the widgets that show a workspace, connects them, and does what involves several of them."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QMainWindow, QStackedWidget

from estlab.engine.core.settings import Settings
from estlab.engine.files.resources import find_preset, linked_experiment
from estlab.engine.lessons.lesson import Lesson, Scene
from estlab.engine.lessons.typeset import typeset
from estlab.engine.workspace.documents import Document, data_kinds
from estlab.engine.workspace.session import Session
from estlab.engine.workspace.slides import current_slide, speaker_texts
from estlab.engine.workspace.work import Work
from estlab.engine.workspace.workspace import Workspace
from estlab.gui.course.authoring import SourcePane
from estlab.gui.course.chooser import LessonChooser
from estlab.gui.course.coding import CodePane
from estlab.gui.course.deck import Deck
from estlab.gui.course.editor import EditorPane
from estlab.gui.course.pane import LessonPane
from estlab.gui.course.report import ask_to_hand_in, ask_to_report
from estlab.gui.course.speaker import SpeakerWindow
from estlab.gui.course.work_dialogs import WorkDialogs
from estlab.gui.dialogs import FOLDER_PROPERTY
from estlab.gui.documents import Documents
from estlab.gui.handout.dialog import ask_for_handout
from estlab.gui.idle import IdleWatch
from estlab.gui.manual import Manual
from estlab.gui.page import Page
from estlab.gui.panes import Panes
from estlab.gui.plot.canvas import Canvas
from estlab.gui.preferences import Preferences
from estlab.gui.presenter import Presenter
from estlab.gui.theme import Theme


class Views(QObject):
    page_added = Signal(object)  # It carries the Page.
    changed = Signal()  # Another lab or pane is in sight.

    def __init__(
        self, window: QMainWindow, workspace: Workspace, theme: Theme, preferences: Preferences
    ) -> None:
        super().__init__(window)
        self.window = window
        self.workspace = workspace
        self.theme = theme
        self.labs = workspace.labs
        self.lessons = workspace.lessons
        self._preferences = preferences
        self._last_scene: Scene | None = None

        self.work = WorkDialogs(window, workspace)
        self.documents = Documents(window, workspace)
        self.typesetter = ThreadPoolExecutor(1, "estlab-typeset")

        self.pages: dict[Session, Page] = {}
        self._page_stack = QStackedWidget()
        self._form_stack = QStackedWidget()
        self.lesson = LessonPane(theme, self.typesetter, workspace)
        self.code = CodePane(theme, workspace, self.work)
        self.source = SourcePane(theme, workspace, self.documents)
        self.deck = Deck(theme, self.typesetter, self._page_stack)
        sides = {
            "settings": self._form_stack,
            "lesson": self.lesson,
            "code": self.code,
            "source": self.source,
        }
        self.panes = Panes(self.deck, sides)
        self.idle = IdleWatch(self.panes, theme)
        self.speaker = SpeakerWindow(window, theme, self.typesetter, self.lessons)
        self.presenter = Presenter(
            window, theme, self.lessons, self.panes, self.deck, self.source, lambda: self.page
        )

        self._connect_workspace()
        self._connect_widgets()

    def _connect_workspace(self) -> None:
        self.labs.added.connect(self._add_page)
        self.labs.removed.connect(lambda session: self.pages.pop(session).discard())
        self.labs.shown.connect(self._show_page)
        self.lessons.uncovered.connect(lambda: self.canvas.setFocus())
        self.lessons.opened.connect(self.panes.show_lesson)
        self.lessons.changed.connect(self._follow_lesson)
        self.lessons.changed.connect(self._follow_scene)
        self.lessons.changed.connect(lambda: self.panes.need_settings(self.lessons.needs_settings))
        self.workspace.loaded.connect(self._follow_work)

    def _connect_widgets(self) -> None:
        self.theme.changed.connect(self._follow_lesson)
        self.theme.controls_toggled.connect(self._place_bars)
        self.panes.toggled.connect(self._follow_lesson)
        self.panes.toggled.connect(self.changed)
        self.work.about_to_save.connect(lambda: self.page.form.commit_typing())
        self.documents.opened.connect(self.open_document)
        self.deck.text.link_followed.connect(self.follow_link)
        self.lesson.link_followed.connect(self.follow_link)
        self.lesson.choice_wanted.connect(self.choose_lesson)
        self.lesson.report_wanted.connect(self._finish_lesson)
        self.lesson.student_wanted.connect(self.work.ask_student)
        for editor in (self.code, self.source):
            editor.wanted.connect(partial(self._show_editor, editor))
            editor.closed.connect(lambda: self.canvas.setFocus())

    # The current lab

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

    # What the user asks for

    def show_lab(self, name: str) -> None:
        self.labs.show(name)
        self.lessons.look_at_lab()

    def follow_link(self, link: str) -> None:
        """Open the experiment of a link, in its preset's view if that names one. `link` follows "try:"."""
        self.labs.open(linked_experiment(link))
        preset_name, _, _ = link.partition("?")
        if view := find_preset(preset_name).view:
            self.canvas.show_tab(view)
        self.lessons.look_at_lab()

    def open_document(self, document: Document, path: Path | None) -> None:
        if isinstance(document, Work):
            self.work.replace_with(document, path)
        elif isinstance(document, Lesson):
            self.lessons.open(document)
        else:
            self.workspace.experiment_path = path
            self.labs.open(document)
            self.lessons.look_at_lab()

    def open_any(self, path: Path) -> None:
        """Open a document, or give data to the current lab, or else to the first lab that can use them."""
        kinds = data_kinds(path)
        if not (kinds and self._give_to_a_lab(path, kinds)):
            self.documents.open(path)

    def open_manual(self, page: str) -> Manual:
        manual = self.window.findChild(Manual)
        if manual is None:
            manual = Manual(self.window, self.theme, self.typesetter)
            manual.text.link_followed.connect(self._try_preset)
        manual.open_at(page)
        return manual

    def choose_preset(self) -> None:
        form = self.page.form
        self._form_stack.show()
        form.ensureWidgetVisible(form.preset_box)
        form.preset_box.showPopup()

    def choose_lesson(self) -> None:
        LessonChooser(self.window, self.lessons, self.source).open()

    def move_in_lesson(self, by: int) -> None:
        self.panes.show_lesson()
        self.lessons.move(by)

    def write_report(self) -> None:
        self.work.with_student(partial(ask_to_report, self.window, self.workspace, self.work.reported.emit))

    def hand_in(self) -> None:
        self.work.with_student(partial(ask_to_hand_in, self.window, self.workspace, self.work.reported.emit))

    def export_handout(self) -> None:
        """Export the lesson in the lesson pane, as it stands in the editor."""
        self.source.when_up_to_date(
            partial(ask_for_handout, self.window, self.lessons, self.work.reported.emit)
        )

    def _give_to_a_lab(self, path: Path, kinds: list[str]) -> bool:
        """Give a file of data to the first lab that can use it, and tell whether there was one."""
        for name, settings in self._labs_for_data():
            if key := _setting_for_file(settings, kinds):
                self.labs.show(name)
                self._form_stack.show()
                self.page.form.take_file(key, path)
                return True
        return False

    def _labs_for_data(self) -> Iterator[tuple[str, Settings]]:
        """Yield the current lab, and then those for users' data. Each is imported only when it is reached."""
        yield self.session.entry.name, self.session.settings
        for name, entry in self.labs.entries.items():
            if entry.for_own_data:
                yield name, entry.settings()

    def _finish_lesson(self) -> None:
        if self.lessons.attempt.lesson.hand_in:
            self.hand_in()
        else:
            self.write_report()

    def _try_preset(self, name: str) -> None:
        self.follow_link(name)
        self.canvas.show_tab(find_preset(name).view)

    # Following the workspace

    def _add_page(self, session: Session) -> None:
        open_groups = {
            group: self._preferences.get(f"{session.entry.name}/{group}", starts_open)
            for group, starts_open in session.entry.groups.items()
        }
        page = Page(session, self.theme, self.typesetter, open_groups)
        self.pages[session] = page
        self._page_stack.addWidget(page)
        self._form_stack.addWidget(page.form)
        page.form.editor_wanted.connect(self.code.open)
        page.sound_wanted.connect(partial(self.documents.play_or_save, page))
        page.table_wanted.connect(partial(self.documents.ask_to_export_table, page))
        page.reveal_wanted.connect(self.lessons.reveal)
        self.page_added.emit(page)

    def _show_page(self) -> None:
        self._page_stack.setCurrentWidget(self.page)
        self._form_stack.setCurrentWidget(self.page.form)
        for page in self.pages.values():
            page.show_controls(page is self.page)
            if page is not self.page:
                page.canvas.free_memory()
        self.canvas.setFocus()
        self.changed.emit()

    def _follow_lesson(self) -> None:
        """A slide takes the place of the lab's question, of the menu bar and of the status bar."""
        deck = self.deck
        had_focus = deck.hasFocus()
        self._show_slide()
        self.idle.switch(deck.slide is not None)
        self._place_bars()
        self.window.statusBar().setVisible(deck.slide is None)
        self.window.menuBar().setVisible(deck.slide is None)
        for page in self.pages.values():
            page.canvas.put_on_slide(deck.slide is not None)
        if had_focus and not deck.is_full:
            self.canvas.setFocus()

    def _follow_scene(self) -> None:
        """Close the code editor when a lesson goes on to another experiment, which needs the room."""
        scene = self.lessons.scene
        if scene is None or scene is self._last_scene:
            return
        if self._last_scene is not None:
            self.code.put_away()
        self._last_scene = scene

    def _show_slide(self) -> None:
        """Show the lesson's current slide, or none unless a lesson is being presented."""
        if not (self.theme.presenting and self.lessons.under_way):
            self.deck.show_slide(None, with_text=False)
            return
        slide = current_slide(self.lessons)
        is_new = slide != self.deck.slide
        self.deck.show_slide(slide, with_text=not (slide.has_plots and self.panes.shows("lesson")))
        if is_new:  # The next slide's equations go into the cache.
            self.typesetter.submit(typeset, speaker_texts(self.lessons).next_step, {})

    def _place_bars(self) -> None:
        self.panes.show_slide(self.deck.slide, self.theme.shows_controls, self.deck.title_height)

    def _follow_work(self) -> None:
        if self.lessons.under_way:
            self.panes.show_lesson()
        path = self.workspace.path
        self.window.setProperty(FOLDER_PROPERTY, str(path.parent) if path else "")

    def _show_editor(self, pane: EditorPane) -> None:
        self.panes.show_editor(pane)
        pane.editor.setFocus()
        self.changed.emit()


def _setting_for_file(settings: Settings, kinds: list[str]) -> str | None:
    """Give the key of the first setting in use that takes a file of one of these kinds."""
    for key, setting in settings.declared().items():
        if setting.control.file in kinds and settings.applies(key):
            return key
    return None
