"""Writes what is on screen as a step of a lesson."""

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import Run
from estlab.engine.core.settings import Settings
from estlab.engine.files.experiments import edit_lines, toml_line
from estlab.engine.labs import Experiment
from estlab.engine.lessons.lesson import file_key

# An author copies what is there. Its quotes keep LaTeX whole, even with a prime or an apostrophe in it.
_QUESTION = r"""<!-- To ask a question here, delete this line and the last one.
```question
ask = '''What happens to $\hat\theta$?'''
choices = ['''It nears $\theta$''', '''It stays away''']
answer = 1
solution = '''Say why $\hat\theta$ does that.'''
```
-->
"""


def captured_step(
    experiment: Experiment, paused: Run | None, shown: PanelState, pinned: Run | None = None
) -> str:
    """Return the Markdown of a step that shows this. A file that it names must lie beside the lesson."""
    settings = experiment.settings
    defaults = experiment.entry.settings()
    lines = [toml_line("lab", experiment.entry.name), *_changes(settings, defaults), *edit_lines(settings)]
    if pinned:
        lines += ["", "[pin]", *_pin_lines(pinned, settings)]
    if step := _step_lines(paused, shown):
        lines += ["", "[step]", *step]
    block = "\n".join(lines)
    return f"\n## A new step\n\n```experiment\n{block}\n```\n\nSay what to look at.\n\n{_QUESTION}"


def captured_files(settings: Settings) -> dict[str, DataFile]:
    """Return the files that a captured step names, by their keys in `Lesson.files`."""
    files = {}
    for key, setting in settings.declared().items():
        value = getattr(settings, key)
        if isinstance(value, DataFile):
            files[file_key(_name(value), setting)] = value
    return files


def _name(file: DataFile) -> str:
    """Return the file's path from the lesson. The ./ tells a file from an option of the same name."""
    return f"./{file.name}"


def _changes(settings: Settings, base: Settings) -> list[str]:
    """Return a line for each setting that differs from the base. Code is never written into a lesson."""
    lines = []
    for key in settings.differences(base):
        if key in ("edits", settings.code_key()):
            continue
        value = getattr(settings, key)
        lines.append(toml_line(key, _name(value) if isinstance(value, DataFile) else value))
    return lines


def _pin_lines(pinned: Run, current: Settings) -> list[str]:
    """Return the lines under [pin]."""
    settings = pinned.lab.settings
    lines = _changes(settings, current)
    if not pinned.finished:
        lines.append(toml_line("position", pinned.progress.done))
    if settings.edits != current.edits:
        edits = [line.replace("[[edits]]", "[[pin.edits]]") for line in edit_lines(settings)]
        lines += edits or ["edits = []"]
    return lines


def _step_lines(paused: Run | None, shown: PanelState) -> list[str]:
    """Return the lines under [step]."""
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
