"""What the menus hold.

The current lab changes, so an item that acts on it looks it up in a lambda, each time it is used.
"""

from functools import partial

from estlab.engine.core.run import Position
from estlab.engine.labs import LAB_TITLES
from estlab.engine.workspace.playback import Playback
from estlab.gui import help as help_pages
from estlab.gui.course.authoring import SourcePane
from estlab.gui.course.coding import CodePane
from estlab.gui.course.marking.dialog import MarkingDialog
from estlab.gui.export.animation import AnimationDialog
from estlab.gui.export.figure import FigureDialog
from estlab.gui.menus import SEPARATOR, Item, Menu, all_actions, keys_table
from estlab.gui.views import Views


def menu_layout(views: Views) -> dict[str, Menu]:
    """Give each menu by its title."""
    return {
        "&File": _file_menu(views),
        "&Edit": _edit_menu(views),
        "&View": [
            *_lab_items(views),
            SEPARATOR,
            *_pane_items(views),
            SEPARATOR,
            *_panel_items(views),
            SEPARATOR,
            *_curve_items(views),
            SEPARATOR,
            *_scheme_items(views),
        ],
        "&Run": _run_menu(views),
        "&Lesson": [
            *_step_items(views),
            SEPARATOR,
            *_student_items(views),
            SEPARATOR,
            *_teacher_items(views),
        ],
        "&Help": _help_menu(views),
    }


def _file_menu(views: Views) -> Menu:
    documents = views.documents
    panel_item = partial(Item, enabled=views.has_panels)
    return [
        Item("new", "&New work", "Ctrl+N", views.work.replace_with),
        Item("open", "&Open…", "Ctrl+O", partial(documents.ask_to_open, views.open_any)),
        Item("save", "&Save work", "Ctrl+S", views.work.save),
        Item("save_as", "Save work &as…", "Ctrl+Shift+S", views.work.ask_to_save),
        Item("recover", "Re&cover unsaved work…", "Ctrl+Shift+U", views.work.ask_to_recover),
        SEPARATOR,
        Item("save_experiment", "Save e&xperiment…", "Ctrl+T", lambda: documents.ask_to_save(views.page)),
        panel_item(
            "export", "&Export a figure…", "Ctrl+E", lambda: FigureDialog(views.page, documents).open()
        ),
        panel_item(
            "animate",
            "Export an ani&mation…",
            "Ctrl+Shift+G",
            lambda: AnimationDialog(views.page, documents).open(),
        ),
        Item(
            "export_table",
            "Export results &table…",
            "Ctrl+Shift+E",
            lambda: documents.ask_to_export_table(views.page),
            enabled=lambda: views.session.playback.has_result and not views.canvas.covered,
        ),
        Item(
            "save_product",
            "Save &generator or restored pictures…",
            "Ctrl+G",
            lambda: documents.ask_to_save_product(views.page),
            enabled=lambda: views.session.entry.product is not None and not views.canvas.covered,
        ),
        SEPARATOR,
        Item("quit", "&Quit", "Ctrl+Q", views.window.close),
    ]


def _edit_menu(views: Views) -> Menu:
    documents = views.documents
    panel_item = partial(Item, enabled=views.has_panels)
    return [
        Item(
            "undo",
            "&Undo setting",
            "Ctrl+Z",
            lambda: views.session.undo(),
            enabled=lambda: views.session.history.can_move(-1),
        ),
        Item(
            "redo",
            "&Redo setting",
            "Ctrl+Shift+Z; Ctrl+Y",
            lambda: views.session.redo(),
            enabled=lambda: views.session.history.can_move(1),
        ),
        Item(
            "defaults",
            "Reset to &defaults",
            "Ctrl+D",
            lambda: views.session.open(views.session.entry.settings()),
        ),
        Item("preset", "Choose a &preset…", "Ctrl+L", views.choose_preset),
        SEPARATOR,
        panel_item("copy", "&Copy panel as picture", "Ctrl+C", lambda: documents.copy_picture(views.page)),
        panel_item(
            "copy_numbers",
            "Copy panel's &numbers",
            "Ctrl+Shift+C",
            lambda: documents.copy_numbers(views.page),
        ),
        panel_item(
            "copy_python", "Copy as P&ython", "Ctrl+Shift+Y", lambda: documents.copy_python(views.page)
        ),
    ]


def _lab_items(views: Views) -> Menu:
    def item(number: int, name: str, title: str) -> Item:
        return Item(
            f"lab_{name}",
            f"{title} lab",
            f"Ctrl+{number}",
            partial(views.show_lab, name),
            checked=lambda: views.session.entry.name == name,
            icon=name,
            brief=title,
        )

    return [item(number, name, LAB_TITLES[name]) for number, name in enumerate(views.labs.entries, 1)]


def _pane_items(views: Views) -> Menu:
    def pane_item(name: str, text: str, key: str) -> Item:
        return Item(
            name,
            text,
            key,
            partial(views.panes.toggle, name),
            checked=partial(views.panes.shows, name),
            icon=name,
            brief=name.title(),
        )

    return [
        pane_item("settings", "&Settings pane", "F9"),
        pane_item("lesson", "&Lesson pane", "F1"),
        Item(
            "present",
            "&Presentation mode",
            "F5",
            views.presenter.toggle,
            checked=lambda: views.theme.presenting,
            icon="present",
            brief="Present",
        ),
        Item("escape", "Back to all the plots, or leave presentation", "Esc", views.presenter.escape),
    ]


def _panel_items(views: Views) -> Menu:
    item = partial(Item, enabled=views.has_panels)
    return [
        item("next_view", "Next vie&w of this run", "V", lambda: views.canvas.next_tab(1)),
        item("previous_view", "Previous view", "Shift+V", lambda: views.canvas.next_tab(-1)),
        item(
            "fill",
            "&Fill with one panel",
            "F",
            lambda: views.canvas.fill(not views.canvas.filled),
            checked=lambda: views.canvas.filled,
        ),
        item("next_panel", "&Next panel", "Ctrl+Right", lambda: views.canvas.select_next(1)),
        item("previous_panel", "Previous panel", "Ctrl+Left", lambda: views.canvas.select_next(-1)),
        item("read_next", "Read the next point's &values", "Shift+Right", lambda: views.canvas.read_next(1)),
        item("read_previous", "Read the previous point's", "Shift+Left", lambda: views.canvas.read_next(-1)),
        item("fit", "Reset &zoom", "Ctrl+0", lambda: views.canvas.reset_zoom()),
    ]


def _curve_items(views: Views) -> Menu:
    def has_formulas() -> bool:
        return views.has_panels() and bool(views.canvas.formula_keys())

    return [
        Item(
            "next_formula",
            "Next curve's f&ormula",
            "F2",
            lambda: views.canvas.next_formula(1),
            enabled=has_formulas,
        ),
        Item(
            "previous_formula",
            "Previous curve's formula",
            "Shift+F2",
            lambda: views.canvas.next_formula(-1),
            enabled=has_formulas,
        ),
        Item(
            "hide_all",
            "&Hide curves, to reveal one by one",
            "H",
            lambda: views.canvas.start_revealing(),
            enabled=views.has_panels,
        ),
        Item(
            "forward", "&Reveal next curve, or step", "PgDown", partial(views.presenter.click, forwards=True)
        ),
        Item(
            "backward",
            "Hide last curve, or step back",
            "PgUp",
            partial(views.presenter.click, forwards=False),
        ),
        Item("show_all", "Show &all curves", "A", lambda: views.canvas.show_all(), enabled=views.has_panels),
    ]


def _scheme_items(views: Views) -> Menu:
    def item(scheme: str, key: str) -> Item:
        choose = partial(views.theme.choose, scheme)
        return Item(
            scheme, f"{scheme.title()} colours", key, choose, checked=lambda: views.theme.scheme == scheme
        )

    return [item("system", "Ctrl+Shift+M"), item("light", "Ctrl+Shift+L"), item("dark", "Ctrl+Shift+D")]


def _run_menu(views: Views) -> Menu:
    """Give the menu Run. The current lab's own actions are added after the last separator."""
    return [*_playback_items(views), SEPARATOR, *_comparison_items(views), SEPARATOR]


def _playback_items(views: Views) -> Menu:
    def playback() -> Playback:
        return views.session.playback

    def play_or_pause() -> None:
        if playback().playing:
            playback().pause()
        else:
            playback().play()

    def can_go_back() -> bool:
        return playback().heading_for > Position(playback().run.lab.first)

    def can_go_on() -> bool:
        run = playback().run
        return run.lab.tour is not None or playback().heading_for.steps < run.end

    return [
        Item("play", "&Play or pause", "Space", play_or_pause),
        Item("step", "&Step", "Right", lambda: playback().step(1), enabled=can_go_on, icon="step"),
        Item("back", "Step &back", "Left", lambda: playback().step(-1), enabled=can_go_back, icon="back"),
        Item("rewind", "&Rewind", "Home", lambda: playback().seek(0), enabled=can_go_back),
        Item(
            "newest",
            "On to the &newest step",
            "End",
            lambda: playback().seek(playback().run.furthest),
            enabled=lambda: playback().run.index < playback().run.furthest,
        ),
        Item(
            "stop",
            "S&top",
            "Ctrl+.",
            lambda: playback().stop(),
            enabled=lambda: playback().can_stop,
            icon="stop",
        ),
    ]


def _comparison_items(views: Views) -> Menu:
    def is_pinned() -> bool:
        return views.session.comparison.pinned is not None

    return [
        Item(
            "pin",
            "Pi&n this run, to compare the next with it",
            "P",
            lambda: views.session.pin(not is_pinned()),
            enabled=lambda: views.session.playback.has_result or is_pinned(),
            checked=is_pinned,
            icon="pin",
            brief="Pin",
        ),
        Item(
            "forget",
            "&Forget other branches",
            "Ctrl+B",
            lambda: views.session.comparison.forget_branches(),
            enabled=lambda: bool(views.session.comparison.branches),
        ),
    ]


def _step_items(views: Views) -> Menu:
    def toggle_speaker() -> None:
        if views.speaker.isVisible():
            views.speaker.close()
        else:
            views.speaker.open(all_actions(views.window))

    return [
        Item(
            "lessons",
            "&Choose a lesson…",
            "Ctrl+Shift+O",
            views.choose_lesson,
            icon="lessons",
            brief="Lessons",
        ),
        Item("next_step", "&Next step", "Ctrl+PgDown", partial(views.move_in_lesson, 1)),
        Item("previous_step", "&Previous step", "Ctrl+PgUp", partial(views.move_in_lesson, -1)),
        Item("next_question", "Next &question", "F8", views.lesson.focus_next),
        Item(
            "set_up",
            "Set up this step a&gain",
            "Ctrl+Home",
            views.lessons.set_up,
            enabled=lambda: views.lessons.scene is not None,
        ),
        Item(
            "speaker",
            "Spea&ker's notes, for a second screen",
            "Shift+F5",
            toggle_speaker,
            checked=views.speaker.isVisible,
        ),
    ]


def _student_items(views: Views) -> Menu:
    def run_editor() -> None:
        if views.code.isVisible():
            views.code.run()
        else:
            views.source.preview()

    return [
        Item("student", "Name and &ID…", "Ctrl+U", views.work.ask_student),
        Item("code", "Your own &estimator", "F6", partial(_toggle_editor, views.code)),
        Item(
            "run_editor",
            "Run the code, or preview the lesson",
            "Ctrl+Return; Ctrl+Enter",
            run_editor,
            enabled=lambda: views.code.isVisible() or views.source.isVisible(),
        ),
        Item("report", "Write the &report…", "Ctrl+R", views.write_report),
        Item("hand_in", "&Hand in…", "Ctrl+Shift+H", views.hand_in),
    ]


def _teacher_items(views: Views) -> Menu:
    return [
        Item("source", "&Write or edit the lesson", "F7", partial(_toggle_editor, views.source)),
        Item(
            "add_view",
            "&Add this view to the lesson",
            "Ctrl+Shift+A",
            lambda: views.source.add_view(views.canvas.zooms()),
        ),
        Item("handout", "Export a han&dout…", "Ctrl+P", views.export_handout),
        Item("student_copy", "Save a copy for &students…", "Ctrl+Shift+K", views.source.ask_to_save_copy),
        Item(
            "verify",
            "&Mark a class…",
            "Ctrl+Shift+V",
            lambda: MarkingDialog(views.window, views.theme).open(),
        ),
    ]


def _toggle_editor(pane: CodePane | SourcePane) -> None:
    if pane.isVisible():
        pane.put_away()
    else:
        pane.open()


def _help_menu(views: Views) -> Menu:
    window = views.window
    return [
        Item(
            "manual",
            "&Manual",
            "Shift+F1",
            lambda: views.open_manual(views.session.entry.name),
            icon="manual",
            brief="Help",
        ),
        Item("glossary", "&Glossary", "Ctrl+F1", partial(views.open_manual, "glossary")),
        Item("keys", "Mouse and &keys", "Ctrl+K", lambda: help_pages.show_keys(window, keys_table(window))),
        Item("about", "&About", "Ctrl+I", partial(help_pages.show_about, window)),
    ]
