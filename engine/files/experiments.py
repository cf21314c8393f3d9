"""Reads and writes experiments. An experiment is a lab's name and its settings, as flat TOML."""

import re
import textwrap
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w

from estlab.engine import VERSION
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import LabEntry
from estlab.engine.core.setting_text import parse_setting
from estlab.engine.core.settings import MAX_EDITS, Edit, Settings
from estlab.engine.files.data_files import path_from, with_files
from estlab.engine.files.disk import read_text, write_files
from estlab.engine.labs import LABS, Experiment, find_lab

MAX_BYTES = 200_000
SIGNATURE = "# Written by Estimation Lab"

Changes = Sequence[str] | Mapping[str, Any]  # The key=value words of --set, or values by their keys.

_LAB_LINE = re.compile(r"^ *lab *=", re.MULTILINE)
_ITERATION_LIMIT = 10**9
_QUOTED_CHARACTERS = 80
_COMMENT_WIDTH = 98


def read_experiment(path: Path, changes: Changes = ()) -> Experiment:
    """Return the experiment in a file, with the changes made."""
    return parse_experiment(read_text(path, MAX_BYTES), str(path), changes, path.parent)


def names_a_lab(path: Path) -> bool:
    """Return whether the file has a line `lab = ...`. That tells an experiment saved as .txt from a table."""
    try:
        return _LAB_LINE.search(read_text(path, MAX_BYTES)) is not None
    except InputError:
        return False


def parse_experiment(text: str, source: str, changes: Changes = (), folder: Path = Path()) -> Experiment:
    """Return the experiment that the text describes, with the changes made. `source` names it in messages.

    The text's paths start from `folder`, and those of the changes from the working folder.
    """
    entry, values = _lab_and_values(text, source)
    overrides = _values_of(entry, changes)
    kept = {key: value for key, value in values.items() if key not in overrides}
    try:
        values = with_files(entry.settings, kept, folder) | with_files(entry.settings, overrides, Path())
        return Experiment(entry, entry.settings.of(values))
    except InputError as error:
        if error.key not in overrides:
            raise InputError(f"{source}: {error}", error.key) from None
        if isinstance(changes, Mapping):  # These came from Python, where the setting's name says enough.
            raise
        raise InputError(f"--set: {error}", error.key) from None


def changed_experiment(experiment: Experiment, changes: Changes) -> Experiment:
    """Return the experiment with the changes made. Their paths start from the working folder."""
    entry = experiment.entry
    values = with_files(entry.settings, _values_of(entry, changes), Path())
    return Experiment(entry, experiment.settings.changed(values))


def edits_of(tables: Any) -> list[Edit]:
    """Return the changes during a run that the [[edits]] tables describe. Anything else is refused."""
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError("edits must be [[edits]] tables, each with its iteration.", "edits")
    if len(tables) > MAX_EDITS:
        raise InputError(f"edits has more than {MAX_EDITS} entries.", "edits")
    edits = []
    for number, table in enumerate(tables, 1):
        changes = dict(table)
        iteration = changes.pop("iteration", None)
        is_number = type(iteration) in (int, float)  # `isinstance` would let true and false pass.
        if not (is_number and 0 <= iteration < _ITERATION_LIMIT and iteration % 1 == 0):
            raise InputError(f"[[edits]] table {number} needs a line such as iteration = 500.", "edits")
        edits.append(Edit(int(iteration), tuple(changes.items())))
    return edits


def _lab_and_values(text: str, source: str) -> tuple[LabEntry, dict[str, Any]]:
    """Return the lab that the text names, and its settings' values."""
    values = _parse_toml(text, source)
    try:
        if "lab" not in values:
            example = next(iter(LABS))
            raise InputError(f'the line lab = "{example}", which names the lab, is missing.', "lab")
        entry = find_lab(values.pop("lab"))
        return entry, values | {"edits": edits_of(values.get("edits", []))}
    except InputError as error:
        raise InputError(f"{source}: {error}", error.key) from None


def _values_of(entry: LabEntry, changes: Changes) -> dict[str, Any]:
    """Return the changes as values by their keys."""
    if isinstance(changes, Mapping):
        return dict(changes)
    return dict(_parse_assignment(entry, word) for word in changes)


def _parse_assignment(entry: LabEntry, word: str) -> tuple[str, Any]:
    """Return the key and the value in `key=value`. The value is TOML, or is typed as in the form."""
    key, equals, text = (part.strip() for part in word.partition("="))
    if not equals:
        raise InputError(f"--set takes key=value, not {word}.")
    setting = entry.settings.setting(key)
    if text.startswith(("[", '"', "'")):
        return key, _parse_toml(f"{key} = {text}", f"--set {key}")[key]
    return key, parse_setting(setting, text)


def _parse_toml(text: str, source: str) -> dict[str, Any]:
    """Return the text's values. A refusal quotes the line, and gives the rules that are most often broken."""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = _line_at_fault(text, str(error))[:_QUOTED_CHARACTERS]
        escaped = repr(line)[1:-1]  # This shows any invisible characters.
        rules = "Text takes straight quotes, decimals take a point, and lists take [brackets]."
        raise InputError(f"{source} is not valid TOML: {error}. {rules} The line reads: {escaped}") from None


def _line_at_fault(text: str, message: str) -> str:
    """Return the line that the parser's message names. It names none for a fault at the end of the text."""
    found = re.search(r"line (?P<number>\d+)", message)
    if found is None:
        return text.strip().split("\n")[-1]
    return text.split("\n")[int(found["number"]) - 1].strip()


def save_experiment(experiment: Experiment, path: Path) -> None:
    write_files({path: experiment_text(experiment, path.parent).encode()})


def experiment_text(experiment: Experiment, folder: Path | None = None) -> str:
    """Return the text of an experiment file that will lie in `folder`.

    Every setting is written, so that a later change of a default cannot change the result.
    """
    lines = [f"{SIGNATURE} {VERSION}", toml_line("lab", experiment.entry.name)]
    for key in experiment.settings.declared():
        value = getattr(experiment.settings, key)
        if isinstance(value, DataFile):
            value = path_from(folder, value)
        lines.append(toml_line(key, value))
    lines += edit_lines(experiment.settings)
    return "\n".join(lines) + "\n"


def edit_lines(settings: Settings) -> list[str]:
    """Return the lines of an [[edits]] table for each change during the run."""
    lines = []
    for edit in settings.edits:
        lines += ["", "[[edits]]"]
        lines += [toml_line(key, value) for key, value in edit.as_table().items()]
    return lines


def template_text(entry: LabEntry) -> str:
    """Return an experiment file with every default of the lab, each under a comment that explains it."""
    settings = entry.settings.declared().values()
    lines = [
        "# An experiment for Estimation Lab. A setting that is left out takes the value shown here.",
        toml_line("lab", entry.name),
    ]
    for group in entry.groups:
        lines += ["", f"# ---- {group} ----"]
        for setting in settings:
            if setting.control.group == group:
                lines += _comment(f"{setting.control.help} It is {setting.expects()}.")
                lines.append(toml_line(setting.key, setting.default))

    changeable = [setting for setting in settings if setting.control.effect == "branch"]
    if changeable:
        keys = ", ".join(setting.key for setting in changeable)
        example = changeable[0]
        lines += _comment(f"These can change during a run, in tables at the end of the file: {keys}.")
        lines += ["# [[edits]]", "# iteration = 500", f"# {toml_line(example.key, example.default)}"]
    return "\n".join(lines) + "\n"


def _comment(text: str) -> list[str]:
    """Return a blank line, and then the text as lines of comment."""
    return ["", *textwrap.wrap(text, _COMMENT_WIDTH, initial_indent="# ", subsequent_indent="# ")]


def toml_line(key: str, value: Any) -> str:
    return f"{key} = {toml_value(value)}"


def toml_value(value: Any) -> str:
    """Return the value as TOML. A tuple stays on one line, where the library would give each item its own."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    return tomli_w.dumps({"value": value}, multiline_strings=True).removeprefix("value = ").strip()
