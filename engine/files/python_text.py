"""Writes what is on screen as lines of Python that use `import estlab`."""

from collections.abc import Sequence
from typing import Any

from estlab.engine.core.charts import Span, View
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import Run
from estlab.engine.labs import Experiment

_LINE_LENGTH = 88
_ZOOM_DIGITS = 9


def python_text(experiment: Experiment, paused: Run | None, view: View, shown: PanelState) -> str:
    """Return a script that runs the experiment, up to any `paused` moment, and draws what is shown."""
    run_call = _call("result = estlab.run", [experiment.entry.name], _run_keywords(experiment, paused))
    return f"import estlab\n\n{run_call}\n{_figure_call(view, shown)}\n"


def _run_keywords(experiment: Experiment, paused: Run | None) -> dict[str, Any]:
    """Return the settings that differ from the defaults, and the moment at which to stop."""
    settings = experiment.settings
    defaults = experiment.entry.settings()
    keywords = {key: getattr(settings, key) for key in settings.differences(defaults)}
    if settings.edits:
        keywords["edits"] = [edit.as_table() for edit in settings.edits]
    if paused:
        keywords["until"] = paused.progress.done
        if paused.phase:
            keywords["phase"] = paused.phase
    return keywords


def _figure_call(view: View, shown: PanelState) -> str:
    """Return the call that draws the panels in sight, with their hidden curves and their zooms."""
    panels = []
    keywords: dict[str, Any] = {}
    tab = shown.layout(view.tabs)
    if shown.filled or shown.rows:  # No named view has just these panels.
        panels = [panel.key for panel in shown.arrange(view).in_rows()]
    elif tab:
        keywords["view"] = tab.key
    hidden = shown.hidden.intersection(view.curves())
    if hidden != view.hidden_at_first():
        keywords["hide"] = sorted(hidden)
    if shown.zooms:
        keywords["zoom"] = {zoom.panel: [_rounded(zoom.x), _rounded(zoom.y)] for zoom in shown.zooms}
    return _call("result.figure", panels, keywords)


def _rounded(span: Span) -> list[float]:
    return [float(f"{end:.{_ZOOM_DIGITS}g}") for end in span]


def _call(function: str, arguments: Sequence[str], keywords: dict[str, Any]) -> str:
    """Return the call on one line if it fits, and else with a line for each argument."""
    parts = [_literal(argument) for argument in arguments]
    parts += [f"{key}={_literal(value)}" for key, value in keywords.items()]
    one_line = f"{function}({', '.join(parts)})"
    if len(one_line) <= _LINE_LENGTH and "\n" not in one_line:
        return one_line
    lines = "".join(f"    {part},\n" for part in parts)
    return f"{function}(\n{lines})"


def _literal(value: Any) -> str:
    """Return the value as Python code. A file is given by its path."""
    match value:
        case DataFile():
            return _string_literal(value.path)
        case str():
            return _string_literal(value)
        case tuple() | list():
            return "[" + ", ".join(map(_literal, value)) + "]"
        case dict():
            return "{" + ", ".join(f"{_literal(key)}: {_literal(item)}" for key, item in value.items()) + "}"
    return repr(value)


def _string_literal(text: str) -> str:
    """Return the text in quotes, which are double where that needs no escape."""
    if "\n" in text:  # Each line is a string of its own, so that a student's code stays readable.
        lines = "".join(f"        {line!r}\n" for line in text.splitlines(keepends=True))
        return f"(\n{lines}    )"
    if '"' in text:
        return repr(text)
    escaped = repr(text)[1:-1]
    return f'"{escaped}"'
