"""Writes what is on screen as lines of Python that use `import estlab`."""

from typing import Any

from estlab.engine.core.charts import View
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import Run
from estlab.engine.labs import Experiment

_LINE = 88  # characters


def python_text(experiment: Experiment, paused: Run | None, view: View, shown: PanelState) -> str:
    """It gives only the settings that differ from the defaults."""
    settings = experiment.settings
    values = {key: getattr(settings, key) for key in settings.differences(experiment.entry.settings())}
    if settings.edits:
        values["edits"] = [{"iteration": edit.iteration, **dict(edit.changes)} for edit in settings.edits]
    if paused:
        values["until"] = paused.progress.done
    if paused and paused.phase:
        values["phase"] = paused.phase

    panels = [panel.key for row in shown.arrange(view).rows for panel in row]
    layout, options = shown.layout(view.tabs), dict[str, Any]()
    if not (shown.filled or shown.rows):
        panels, options = [], {"view": layout.key} if layout else {}
    if (hidden := shown.hidden.intersection(view.curves())) != view.hidden_at_first():
        options["hide"] = sorted(hidden)
    if shown.zooms:
        options["zoom"] = {
            z.panel: [[float(f"{end:.9g}") for end in s] for s in (z.x, z.y)] for z in shown.zooms
        }
    calls = (
        _call("result = estlab.run", [experiment.entry.name], values),
        _call("result.figure", panels, options),
    )
    return "import estlab\n\n" + "".join(calls)


def _call(function: str, arguments: list[str], keywords: dict[str, Any]) -> str:
    parts = [*map(_literal, arguments), *(f"{key}={_literal(value)}" for key, value in keywords.items())]
    line = f"{function}({', '.join(parts)})"
    if len(line) > _LINE or "\n" in line:
        line = "\n".join([f"{function}(", *(f"    {part}," for part in parts), ")"])
    return line + "\n"


def _literal(value: Any) -> str:
    if isinstance(value, DataFile):
        return _literal(value.path)
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(item)}" for key, item in value.items()) + "}"
    if not isinstance(value, str):
        return repr(value)
    if "\n" in value:  # Each line is a string of its own, so that the code can be read and nothing escapes.
        return "(\n" + "".join(f"        {line!r}\n" for line in value.splitlines(keepends=True)) + "    )"
    return repr(value) if '"' in value else f'"{repr(value)[1:-1]}"'
