"""Experiments as flat TOML."""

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

Changes = Sequence[str] | Mapping[str, Any]  # the key=value words of --set, or values by their keys


def read_experiment(path: Path, changes: Changes = ()) -> Experiment:
    return parse_experiment(read_text(path, MAX_BYTES), str(path), changes, path.parent)


def names_a_lab(path: Path) -> bool:
    """Tells an experiment that Notepad saved as .txt from a table."""
    try:
        return bool(re.search(r"^ *lab *=", read_text(path, MAX_BYTES), re.MULTILINE))
    except InputError:
        return False


def parse_experiment(text: str, source: str, changes: Changes = (), folder: Path = Path()) -> Experiment:
    """The changes override the text. The text's paths start from `folder`."""
    values = _parse_toml(text, source)
    try:
        if "lab" not in values:
            raise InputError(f'the line lab = "{next(iter(LABS))}", which names the lab, is missing.', "lab")
        entry = find_lab(values.pop("lab"))
        values = entry.migration.settings(values) | {"edits": edits_of(values.get("edits", []))}
    except InputError as error:
        raise InputError(f"{source}: {error}", error.key) from None
    overrides = _values_of(entry, changes)
    try:
        kept = {key: value for key, value in values.items() if key not in overrides}
        values = with_files(entry.settings, kept, folder) | with_files(entry.settings, overrides, Path())
        return Experiment(entry, entry.settings.of(values))
    except InputError as error:
        if error.key in overrides and isinstance(changes, Mapping):
            raise
        raise InputError(f"{'--set' if error.key in overrides else source}: {error}", error.key) from None


def changed_experiment(experiment: Experiment, changes: Changes) -> Experiment:
    entry = experiment.entry
    values = with_files(entry.settings, _values_of(entry, changes), Path())
    return Experiment(entry, experiment.settings.changed(values))


def _values_of(entry: LabEntry, changes: Changes) -> dict[str, Any]:
    return dict(changes if isinstance(changes, Mapping) else (_assignment(entry, word) for word in changes))


def _parse_toml(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        found = re.search(r"line (\d+)", str(error))
        lines = text.split("\n")
        line = lines[int(found[1]) - 1].strip() if found else text.strip().rpartition("\n")[2]
        quoted = f" The line reads: {repr(line[:80])[1:-1]}"  # which shows invisible characters
        rules = " Text takes straight quotes, decimals take a point, and lists take [brackets]."
        raise InputError(f"{source} is not valid TOML: {error}.{rules}{quoted}") from None


def edits_of(tables: Any) -> list[Edit]:
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError("edits must be [[edits]] tables, each with its iteration.", "edits")
    if len(tables) > MAX_EDITS:
        raise InputError(f"edits has more than {MAX_EDITS} entries.", "edits")
    edits = []
    for number, table in enumerate(tables, 1):
        iteration = table.get("iteration")
        if type(iteration) not in (int, float) or not (0 <= iteration < 1e9 and iteration % 1 == 0):
            raise InputError(f"[[edits]] table {number} needs a line such as iteration = 500.", "edits")
        edits.append(Edit(int(iteration), tuple(pair for pair in table.items() if pair[0] != "iteration")))
    return edits


def _assignment(entry: LabEntry, word: str) -> tuple[str, Any]:
    key, equals, text = (part.strip() for part in word.partition("="))
    if not equals:
        raise InputError(f"--set takes key=value, not {word}.")
    setting = entry.settings.setting(key)
    if text.startswith(("[", '"', "'")):
        return key, _parse_toml(f"{key} = {text}", f"--set {key}")[key]
    return key, parse_setting(setting, text)


def experiment_text(experiment: Experiment, folder: Path | None = None) -> str:
    """Every setting is written, so that a later change of a default cannot change the result."""
    lines = [f"{SIGNATURE} {VERSION}", toml_line("lab", experiment.entry.name)]
    for key in experiment.settings.declared():
        value = getattr(experiment.settings, key)
        lines.append(toml_line(key, path_from(folder, value) if isinstance(value, DataFile) else value))
    return "\n".join([*lines, *edit_lines(experiment.settings)]) + "\n"


def edit_lines(settings: Settings) -> list[str]:
    tables = ((("iteration", edit.iteration), *edit.changes) for edit in settings.edits)
    return [line for pairs in tables for line in ("", "[[edits]]", *(toml_line(*pair) for pair in pairs))]


def save_experiment(experiment: Experiment, path: Path) -> None:
    write_files({path: experiment_text(experiment, path.parent).encode()})


def template_text(entry: LabEntry) -> str:
    lines = ["# An experiment for Estimation Lab. A setting that is left out takes the value shown here."]
    lines.append(toml_line("lab", entry.name))
    for group in entry.groups:
        lines += ["", f"# ---- {group} ----"]
        for key, setting in entry.settings.declared().items():
            if setting.control.group == group:
                about = f"{setting.control.help} It is {setting.expects()}."
                lines += ["", *textwrap.wrap(about, 98, initial_indent="# ", subsequent_indent="# ")]
                lines.append(toml_line(key, setting.default))
    if live := [key for key, s in entry.settings.declared().items() if s.control.effect == "branch"]:
        about = f"These can change during a run, in tables at the end of the file: {', '.join(live)}."
        lines += ["", *textwrap.wrap(about, 98, initial_indent="# ", subsequent_indent="# "), "# [[edits]]"]
        lines += ["# iteration = 500", f"# {toml_line(live[0], entry.settings.setting(live[0]).default)}"]
    return "\n".join(lines) + "\n"


def toml_line(key: str, value: Any) -> str:
    return f"{key} = {toml_value(value)}"


def toml_value(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    return tomli_w.dumps({"value": value}, multiline_strings=True).removeprefix("value = ").strip()
