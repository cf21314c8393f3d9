"""What the menus hold."""

from functools import partial

from PySide6.QtWidgets import QMenu

from estlab.gui import help as pages
from estlab.gui.course.authoring import SourcePane
from estlab.gui.course.coding import CodePane
from estlab.gui.course.marking.dialog import MarkingDialog
from estlab.gui.export.animation import AnimationDialog
from estlab.gui.export.figure import FigureDialog
from estlab.gui.menus import Item, keys_table
from estlab.gui.views import Views


def menu_layout(v: Views) -> dict[str, list[Item | None]]:
    """None is a separator."""
    return {
        "&File": _file(v),
        "&Edit": _edit(v),
        "&View": _view(v),
        "&Run": _run(v),
        "&Lesson": _lesson(v),
        "&Help": _help(v),
    }


def _file(v: Views) -> list[Item | None]:
    files, on_panels = v.documents, partial(Item, enabled=v.has_panels)
    return [
        Item("new", "&New work", "Ctrl+N", v.work.replace_with),
        Item("open", "&Open…", "Ctrl+O", partial(files.ask_to_open, v.open_any)),
        Item("save", "&Save work", "Ctrl+S", v.work.save),
        Item("save_as", "Save work &as…", "Ctrl+Shift+S", v.work.ask_to_save),
        Item("recover", "Re&cover unsaved work…", "Ctrl+Shift+U", v.work.ask_to_recover),
        None,
        Item("save_experiment", "Save e&xperiment…", "Ctrl+T", lambda: files.ask_to_save(v.page)),
        on_panels("export", "&Export a figure…", "Ctrl+E", lambda: FigureDialog(v.page, files).open()),
        on_panels(
            "animate", "Export an ani&mation…", "Ctrl+Shift+G", lambda: AnimationDialog(v.page, files).open()
        ),
        Item(
            "export_table",
            "Export results &table…",
            "Ctrl+Shift+E",
            lambda: files.ask_to_export_table(v.page),
            lambda: v.session.playback.has_result and not v.canvas.covered,
        ),
        Item(
            "save_product",
            "Save &generator or restored pictures…",
            "Ctrl+G",
            lambda: files.ask_to_save_product(v.page),
            lambda: v.session.entry.product is not None and not v.canvas.covered,
        ),
        None,
        Item("quit", "&Quit", "Ctrl+Q", v.window.close),
    ]


def _edit(v: Views) -> list[Item | None]:
    files, on_panels = v.documents, partial(Item, enabled=v.has_panels)
    return [
        Item(
            "undo",
            "&Undo setting",
            "Ctrl+Z",
            lambda: v.session.undo(),
            lambda: v.session.history.can_move(-1),
        ),
        Item(
            "redo",
            "&Redo setting",
            "Ctrl+Shift+Z; Ctrl+Y",
            lambda: v.session.redo(),
            lambda: v.session.history.can_move(1),
        ),
        Item("defaults", "Reset to &defaults", "Ctrl+D", lambda: v.session.open(v.session.entry.settings())),
        Item("preset", "Choose a &preset…", "Ctrl+L", v.choose_preset),
        None,
        on_panels("copy", "&Copy panel as picture", "Ctrl+C", lambda: files.copy_picture(v.page)),
        on_panels(
            "copy_numbers", "Copy panel's &numbers", "Ctrl+Shift+C", lambda: files.copy_numbers(v.page)
        ),
        on_panels("copy_python", "Copy as P&ython", "Ctrl+Shift+Y", lambda: files.copy_python(v.page)),
    ]


def _view(v: Views) -> list[Item | None]:
    on_panels = partial(Item, enabled=v.has_panels)

    def pane(name: str, text: str, key: str) -> Item:
        return Item(
            name,
            text,
            key,
            lambda: v.panes.toggle(name),
            checked=lambda: v.panes.shows(name),
            icon=name,
            brief=name.title(),
        )

    def scheme(name: str, key: str) -> Item:
        choose = partial(v.theme.choose, name)
        return Item(name, f"{name.title()} colours", key, choose, checked=lambda: v.theme.scheme == name)

    def lab(number: int, name: str) -> Item:
        show = partial(v.show_lab, name)
        title = v.labs.entries[name].title
        return Item(
            f"lab_{name}",
            f"{title} lab",
            f"Ctrl+{number}",
            show,
            checked=lambda: v.session.entry.name == name,
            icon=name,
            brief=title,
        )

    return [
        *(lab(number, name) for number, name in enumerate(v.labs.entries, 1)),
        None,
        pane("settings", "&Settings pane", "F9"),
        pane("lesson", "&Lesson pane", "F1"),
        Item(
            "present",
            "&Presentation mode",
            "F5",
            lambda: v.present(not v.theme.presenting),
            checked=lambda: v.theme.presenting,
            icon="present",
            brief="Present",
        ),
        Item("escape", "Back to all the plots, or leave presentation", "Esc", v.escape),
        None,
        on_panels("next_view", "Next vie&w of this run", "V", lambda: v.canvas.next_tab(1)),
        on_panels("previous_view", "Previous view", "Shift+V", lambda: v.canvas.next_tab(-1)),
        Item(
            "fill",
            "&Fill with one panel",
            "F",
            lambda: v.canvas.fill(not v.canvas.filled),
            v.has_panels,
            lambda: v.canvas.filled,
        ),
        on_panels("next_panel", "&Next panel", "Ctrl+Right", lambda: v.canvas.select_next(1)),
        on_panels("previous_panel", "Previous panel", "Ctrl+Left", lambda: v.canvas.select_next(-1)),
        on_panels("read_next", "Read the next point's &values", "Shift+Right", lambda: v.canvas.read_next(1)),
        on_panels("read_previous", "Read the previous point's", "Shift+Left", lambda: v.canvas.read_next(-1)),
        on_panels("fit", "Reset &zoom", "Ctrl+0", lambda: v.canvas.reset_zoom()),
        None,
        on_panels("hide_all", "&Hide curves, to reveal one by one", "H", lambda: v.canvas.start_revealing()),
        Item("forward", "&Reveal next curve, or step", "PgDown", lambda: v.click(forwards=True)),
        Item("backward", "Hide last curve, or step back", "PgUp", lambda: v.click(forwards=False)),
        on_panels("show_all", "Show &all curves", "A", lambda: v.canvas.show_all()),
        None,
        scheme("system", "Ctrl+Shift+M"),
        scheme("light", "Ctrl+Shift+L"),
        scheme("dark", "Ctrl+Shift+D"),
    ]


def _run(v: Views) -> list[Item | None]:
    def can_go_back() -> bool:
        return v.session.playback.heading_for > (v.session.run.lab.first, 0)

    def can_go_on() -> bool:
        return v.session.playback.heading_for.steps < v.session.run.end

    return [
        Item(
            "play",
            "&Play or pause",
            "Space",
            lambda: v.session.playback.pause() if v.session.playback.playing else v.session.playback.play(),
        ),
        Item("step", "&Step", "Right", lambda: v.session.playback.step(1), can_go_on, icon="step"),
        Item("back", "Step &back", "Left", lambda: v.session.playback.step(-1), can_go_back, icon="back"),
        Item("rewind", "&Rewind", "Home", lambda: v.session.playback.seek(0), can_go_back),
        Item(
            "newest",
            "On to the &newest step",
            "End",
            lambda: v.session.playback.seek(v.session.run.furthest),
            lambda: v.session.run.index < v.session.run.furthest,
        ),
        Item(
            "stop",
            "S&top",
            "Ctrl+.",
            lambda: v.session.playback.stop(),
            lambda: v.session.playback.can_stop,
            icon="stop",
        ),
        None,
        Item(
            "pin",
            "Pi&n this run, to compare the next with it",
            "P",
            lambda: v.session.pin(v.session.comparison.pinned is None),
            lambda: v.session.playback.has_result or v.session.comparison.pinned is not None,
            lambda: v.session.comparison.pinned is not None,
            icon="pin",
            brief="Pin",
        ),
        Item(
            "forget",
            "&Forget other branches",
            "Ctrl+B",
            lambda: v.session.comparison.forget_branches(),
            lambda: bool(v.session.comparison.branches),
        ),
        None,
    ]


def _lesson(v: Views) -> list[Item | None]:
    def run_editor() -> None:
        (v.code.run if v.code.isVisible() else v.source.preview)()

    def toggle(pane: CodePane | SourcePane) -> None:
        (pane.put_away if pane.isVisible() else pane.open)()

    def speaker() -> None:
        if v.speaker.isVisible():
            v.speaker.close()
        else:
            v.speaker.open(
                action for menu in v.window.menuBar().findChildren(QMenu) for action in menu.actions()
            )

    return [
        Item(
            "lessons", "&Choose a lesson…", "Ctrl+Shift+O", v.choose_lesson, icon="lessons", brief="Lessons"
        ),
        Item("next_step", "&Next step", "Ctrl+PgDown", lambda: v.move_in_lesson(1)),
        Item("previous_step", "&Previous step", "Ctrl+PgUp", lambda: v.move_in_lesson(-1)),
        Item("next_question", "Next &question", "F8", v.lesson.focus_next),
        Item(
            "set_up",
            "Set up this step a&gain",
            "Ctrl+Home",
            v.lessons.set_up,
            lambda: v.lessons.scene is not None,
        ),
        Item(
            "speaker",
            "Spea&ker's notes, for a second screen",
            "Shift+F5",
            speaker,
            checked=v.speaker.isVisible,
        ),
        None,
        Item("student", "Name and &ID…", "Ctrl+U", v.work.ask_student),
        Item("code", "Your own &estimator", "F6", lambda: toggle(v.code)),
        Item(
            "run_editor",
            "Run the code, or preview the lesson",
            "Ctrl+Return; Ctrl+Enter",
            run_editor,
            lambda: v.code.isVisible() or v.source.isVisible(),
        ),
        Item("report", "Write the &report…", "Ctrl+R", v.write_report),
        Item("hand_in", "&Hand in…", "Ctrl+Shift+H", v.hand_in),
        None,
        Item("source", "&Write or edit the lesson", "F7", lambda: toggle(v.source)),
        Item(
            "add_view",
            "&Add this view to the lesson",
            "Ctrl+Shift+A",
            lambda: v.source.add_view(v.canvas.zooms()),
        ),
        Item("student_copy", "Save a copy for &students…", "Ctrl+Shift+K", v.source.ask_to_save_copy),
        Item("verify", "&Mark a class…", "Ctrl+Shift+V", lambda: MarkingDialog(v.window, v.theme).open()),
    ]


def _help(v: Views) -> list[Item | None]:
    def keys() -> None:
        pages.show_page(v.window, "Mouse and keys", pages.MOUSE + keys_table(v.window), 620)

    return [
        Item(
            "manual",
            "&Manual",
            "Shift+F1",
            lambda: v.open_manual(v.session.entry.name),
            icon="manual",
            brief="Help",
        ),
        Item("glossary", "&Glossary", "Ctrl+F1", lambda: v.open_manual("glossary")),
        Item("keys", "Mouse and &keys", "Ctrl+K", keys),
        Item("about", "&About", "Ctrl+I", lambda: pages.show_page(v.window, "About", pages.about(), 480)),
    ]
