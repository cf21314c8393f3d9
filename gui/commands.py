"""What the menus hold."""

from functools import partial
from typing import TYPE_CHECKING

from gui import help as pages
from gui.course.authoring import SourcePane
from gui.course.coding import CodePane
from gui.course.marking import MarkingDialog
from gui.menus import Item, keys_table

if TYPE_CHECKING:
    from gui.window import Window


def menu_layout(w: "Window") -> dict[str, list[Item | None]]:
    """None is a separator."""
    return {
        "&File": _file(w),
        "&Edit": _edit(w),
        "&View": _view(w),
        "&Run": _run(w),
        "&Lesson": _lesson(w),
        "&Help": _help(w),
    }


def _file(w: "Window") -> list[Item | None]:
    files = w.documents
    return [
        Item("new", "&New work", "Ctrl+N", w.desk.new),
        Item("open", "&Open…", "Ctrl+O", partial(files.ask_to_open, w.open_any)),
        Item("save", "&Save work", "Ctrl+S", w.desk.save),
        Item("save_as", "Save work &as…", "Ctrl+Shift+S", w.desk.ask_to_save),
        Item("recover", "Re&cover unsaved work…", "Ctrl+Shift+U", w.desk.ask_to_recover),
        None,
        Item("save_experiment", "Save e&xperiment…", "Ctrl+T", lambda: files.ask_to_save(w.page)),
        Item("export", "&Export panel…", "Ctrl+E", lambda: files.ask_to_export_panel(w.page), w.has_panels),
        Item(
            "export_table",
            "Export results &table…",
            "Ctrl+Shift+E",
            lambda: files.ask_to_export_table(w.page),
            lambda: w.session.has_result and not w.canvas.covered,
        ),
        Item(
            "save_product",
            "Save &generator or restored pictures…",
            "Ctrl+G",
            lambda: files.ask_to_save_product(w.page),
            lambda: w.session.entry.product is not None and not w.canvas.covered,
        ),
        None,
        Item("quit", "&Quit", "Ctrl+Q", w.close),
    ]


def _edit(w: "Window") -> list[Item | None]:
    files = w.documents
    return [
        Item(
            "undo",
            "&Undo setting",
            "Ctrl+Z",
            lambda: w.session.undo(),
            lambda: w.session.history.can_move(-1),
        ),
        Item(
            "redo",
            "&Redo setting",
            "Ctrl+Shift+Z; Ctrl+Y",
            lambda: w.session.redo(),
            lambda: w.session.history.can_move(1),
        ),
        Item("defaults", "Reset to &defaults", "Ctrl+D", lambda: w.session.apply(w.session.entry.settings())),
        Item("preset", "Choose a &preset…", "Ctrl+L", w.choose_preset),
        None,
        Item("copy", "&Copy panel as picture", "Ctrl+C", lambda: files.copy_picture(w.page), w.has_panels),
        Item(
            "copy_numbers",
            "Copy panel's &numbers",
            "Ctrl+Shift+C",
            lambda: files.copy_numbers(w.page),
            w.has_panels,
        ),
    ]


def _view(w: "Window") -> list[Item | None]:
    def pane(name: str, text: str, key: str) -> Item:
        return Item(
            name,
            text,
            key,
            lambda: w.panes.toggle(name),
            checked=lambda: w.panes.shows(name),
            icon=name,
            brief=name.title(),
        )

    def scheme(name: str, key: str) -> Item:
        choose = partial(w.theme.choose, name)
        return Item(name, f"{name.title()} colours", key, choose, checked=lambda: w.theme.scheme == name)

    def lab(number: int, name: str) -> Item:
        show = partial(w.show_lab, name)
        title = w.labs[name].title
        return Item(
            f"lab_{name}",
            f"{title} lab",
            f"Ctrl+{number}",
            show,
            checked=lambda: w.session.entry.name == name,
            icon=name,
            brief=title,
        )

    return [
        *(lab(number, name) for number, name in enumerate(w.labs, 1)),
        None,
        pane("settings", "&Settings pane", "F9"),
        pane("lesson", "&Lesson pane", "F1"),
        Item(
            "present",
            "&Presentation mode",
            "F5",
            lambda: w.present(not w.theme.presenting),
            checked=lambda: w.theme.presenting,
            icon="present",
            brief="Present",
        ),
        Item("escape", "Back to all the plots, or leave presentation", "Esc", w.escape),
        None,
        Item(
            "fill",
            "&Fill with one panel",
            "F",
            lambda: w.canvas.fill(not w.canvas.filled),
            w.has_panels,
            lambda: w.canvas.filled,
        ),
        Item("next_panel", "&Next panel", "Ctrl+Right", lambda: w.canvas.select_next(1), w.has_panels),
        Item("previous_panel", "Previous panel", "Ctrl+Left", lambda: w.canvas.select_next(-1), w.has_panels),
        Item(
            "read_next",
            "Read the next point's &values",
            "Shift+Right",
            lambda: w.canvas.read_next(1),
            w.has_panels,
        ),
        Item(
            "read_previous",
            "Read the previous point's",
            "Shift+Left",
            lambda: w.canvas.read_next(-1),
            w.has_panels,
        ),
        Item("fit", "Reset &zoom", "Ctrl+0", lambda: w.canvas.reset_zoom(), w.has_panels),
        None,
        Item(
            "hide_all",
            "&Hide curves, to reveal one by one",
            "H",
            lambda: w.canvas.start_revealing(),
            w.has_panels,
        ),
        Item("forward", "&Reveal next curve, or step", "PgDown", lambda: w.click(forwards=True)),
        Item("backward", "Hide last curve, or step back", "PgUp", lambda: w.click(forwards=False)),
        Item("show_all", "Show &all curves", "A", lambda: w.canvas.show_all(), w.has_panels),
        None,
        scheme("system", "Ctrl+Shift+M"),
        scheme("light", "Ctrl+Shift+L"),
        scheme("dark", "Ctrl+Shift+D"),
    ]


def _run(w: "Window") -> list[Item | None]:
    def can_go_back() -> bool:
        return w.session.heading_for > (w.session.run.lab.first, 0)

    def can_go_on() -> bool:
        return w.session.heading_for.steps < w.session.run.lab.steps

    return [
        Item(
            "play",
            "&Play or pause",
            "Space",
            lambda: w.session.pause() if w.session.playing else w.session.play(),
        ),
        Item("step", "&Step", "Right", lambda: w.session.step(1), can_go_on, icon="step"),
        Item("back", "Step &back", "Left", lambda: w.session.step(-1), can_go_back, icon="back"),
        Item("rewind", "&Rewind", "Home", lambda: w.session.seek(0), can_go_back),
        Item(
            "newest",
            "On to the &newest step",
            "End",
            lambda: w.session.seek(w.session.run.furthest),
            lambda: w.session.run.index < w.session.run.furthest,
        ),
        Item("stop", "S&top", "Ctrl+.", lambda: w.session.stop(), lambda: w.session.can_stop, icon="stop"),
        None,
        Item(
            "pin",
            "Pi&n this run, to compare the next with it",
            "P",
            lambda: w.session.pin(w.session.pinned is None),
            lambda: w.session.has_result or w.session.pinned is not None,
            lambda: w.session.pinned is not None,
            icon="pin",
            brief="Pin",
        ),
        Item(
            "forget",
            "&Forget other branches",
            "Ctrl+B",
            lambda: w.session.forget_branches(),
            lambda: bool(w.session.branches.runs),
        ),
        None,
    ]


def _lesson(w: "Window") -> list[Item | None]:
    def run_editor() -> None:
        (w.code.run if w.code.isVisible() else w.source.preview)()

    def toggle(pane: CodePane | SourcePane) -> None:
        (pane.put_away if pane.isVisible() else pane.open)()

    return [
        Item("lessons", "&Choose a lesson…", "Ctrl+Shift+O", w.choose_lesson),
        Item("next_step", "&Next step", "Ctrl+PgDown", lambda: w.move_in_lesson(1)),
        Item("previous_step", "&Previous step", "Ctrl+PgUp", lambda: w.move_in_lesson(-1)),
        Item("next_question", "Next &question", "F8", w.lesson.focus_next),
        Item(
            "set_up",
            "Set up this step a&gain",
            "Ctrl+Home",
            w.tutor.set_up,
            lambda: w.tutor.scene is not None,
        ),
        None,
        Item("student", "Name and &ID…", "Ctrl+U", w.desk.ask_student),
        Item("code", "Your own &estimator", "F6", lambda: toggle(w.code)),
        Item(
            "run_editor",
            "Run the code, or preview the lesson",
            "Ctrl+Return; Ctrl+Enter",
            run_editor,
            lambda: w.code.isVisible() or w.source.isVisible(),
        ),
        Item("report", "Write the &report…", "Ctrl+R", w.write_report),
        None,
        Item("source", "&Write or edit the lesson", "F7", lambda: toggle(w.source)),
        Item("add_view", "&Add this view to the lesson", "Ctrl+Shift+A", w.source.add_view),
        Item("student_copy", "Save a copy for &students…", "Ctrl+Shift+K", w.source.ask_to_save_copy),
        Item("verify", "&Verify and mark…", "Ctrl+Shift+V", lambda: MarkingDialog(w).open()),
    ]


def _help(w: "Window") -> list[Item | None]:
    def keys() -> None:
        pages.show_page(w, "Mouse and keys", pages.MOUSE + keys_table(w.menus.menus.values()), 620)

    return [
        Item("keys", "Mouse and &keys", "Ctrl+K", keys),
        Item("about", "&About", "Ctrl+I", lambda: pages.show_page(w, "About", pages.about(), 480)),
    ]
