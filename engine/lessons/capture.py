"""Writes what is on screen as a step of a lesson."""

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import Run
from estlab.engine.core.settings import Settings
from estlab.engine.files.experiments import edit_lines, toml_line
from estlab.engine.labs import Experiment
from estlab.engine.lessons.lesson import file_key


def captured_step(
    experiment: Experiment, paused: Run | None, shown: PanelState, pinned: Run | None = None
) -> str:
    """It gives only the settings that differ from the defaults. A file must lie beside the lesson."""
    settings = experiment.settings
    lines = [toml_line("lab", experiment.entry.name), *_changes(settings, experiment.entry.settings())]
    lines += edit_lines(settings)
    if pinned:
        theirs = pinned.lab.settings
        lines += ["", "[pin]", *_changes(theirs, settings)]
        if not pinned.finished:
            lines.append(toml_line("position", pinned.progress.done))
        if theirs.edits != settings.edits:
            edits = [line.replace("[[edits]]", "[[pin.edits]]") for line in edit_lines(theirs)]
            lines += edits or ["edits = []"]
    if step := _step_lines(paused, shown):
        lines += ["", "[step]", *step]
    block = "\n".join(lines)
    return f"\n## A new step\n\n```experiment\n{block}\n```\n\nSay what to look at.\n"


def captured_files(settings: Settings) -> dict[str, DataFile]:
    """Give the files that a captured step names, by their keys in `Lesson.files`."""
    values = ((setting, getattr(settings, key)) for key, setting in settings.declared().items())
    return {
        file_key(_name(value), setting): value for setting, value in values if isinstance(value, DataFile)
    }


def _name(file: DataFile) -> str:
    return f"./{file.name}"


def _changes(settings: Settings, base: Settings) -> list[str]:
    keys = (key for key in settings.differences(base) if key not in ("edits", settings.code_key()))
    values = ((key, getattr(settings, key)) for key in keys)
    return [toml_line(key, _name(value) if isinstance(value, DataFile) else value) for key, value in values]


def _step_lines(paused: Run | None, shown: PanelState) -> list[str]:
    values = {
        "view": "" if shown.rows else shown.tab,
        "rows": shown.rows,
        "panel": shown.panel if shown.filled else "",
        "hide": tuple(sorted(shown.hidden - shown.omitted)),
        "omit": tuple(sorted(shown.omitted)),
    }
    lines = [toml_line(key, value) for key, value in values.items() if value]
    lines += [toml_line(f"zoom.{zoom.panel}", (*zoom.x, *zoom.y)) for zoom in shown.zooms]
    if paused:
        lines.append(toml_line("position", paused.progress.done))
        if paused.phase:
            lines.append(toml_line("phase", paused.phase))
    return lines
