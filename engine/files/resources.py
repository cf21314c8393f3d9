"""The presets, lessons and icons that ship with the app."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import takewhile
from urllib.parse import parse_qsl

from estlab.engine.core.caches import cached_property
from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import LabEntry
from estlab.engine.core.settings import did_you_mean
from estlab.engine.files.experiments import Changes, parse_experiment
from estlab.engine.labs import Experiment

_PACKAGE = "estlab.resources"


@dataclass(frozen=True)
class Preset:
    """An experiment file whose opening comment is a title, a description, and perhaps `View: KEY`."""

    name: str
    title: str
    description: str
    view: str  # If it is empty, the lab shows the view that it opens on.
    text: str

    @cached_property
    def lab(self) -> str:
        """The name of its lab, which is found without checking the settings."""
        return str(tomllib.loads(self.text)["lab"])

    def experiment(self, changes: Changes = ()) -> Experiment:
        return parse_experiment(self.text, self.name, changes)


def resource_text(folder: str, name: str) -> str:
    return (files(_PACKAGE) / folder / name).read_text(encoding="utf-8")


def resource_bytes(folder: str, name: str) -> bytes:
    return (files(_PACKAGE) / folder / name).read_bytes()


@cache
def presets() -> dict[str, Preset]:
    """Return the presets by name, in the order of their files, which are called NUMBER-name.toml."""
    file_names = sorted(entry.name for entry in (files(_PACKAGE) / "presets").iterdir())
    found = [_read_preset(name) for name in file_names if name.endswith(".toml")]
    return {preset.name: preset for preset in found}


def _read_preset(file_name: str) -> Preset:
    """Return the preset in this file, with the title, the description and the view from its first comment."""
    _, _, name = file_name.removesuffix(".toml").partition("-")
    text = resource_text("presets", file_name)
    comments = takewhile(lambda line: line.startswith("#"), text.splitlines())
    title, *further_lines = (line.removeprefix("#").strip() for line in comments)
    description, _, view = " ".join(further_lines).partition(" View: ")
    return Preset(name, title, description, view, text)


def find_preset(name: str) -> Preset:
    """Return the preset of this name. A refusal suggests the nearest name."""
    if name not in presets():
        raise InputError(f"there is no preset {name}.{did_you_mean(name, presets())}", "preset")
    return presets()[name]


def opening_of(entry: LabEntry) -> Experiment:
    """Return the experiment that the window shows when a lab is first opened."""
    if entry.opening:
        return presets()[entry.opening].experiment()
    return Experiment(entry, entry.settings())


def linked_experiment(link: str) -> Experiment:
    """Return the experiment of a lesson's link, which is PRESET?key=value&key=value."""
    name, _, query = link.partition("?")
    preset = find_preset(name)
    model = preset.experiment().entry.settings
    changes = []
    for key, value in parse_qsl(query):
        control = model.setting(key).control
        if control.file or control.widget == "code":  # A click must not read a file or bring in code.
            raise InputError(f"a link cannot set {key}. Use an experiment block.")
        changes.append(f"{key}={value}")
    return preset.experiment(changes)


def preset_view(experiment: Experiment) -> str:
    """Return the key of the view that a preset opens, if the experiment is that preset. Else it is empty."""
    if experiment.settings == experiment.entry.settings():  # A lab's defaults open on its first view.
        return ""
    for preset in presets().values():
        if preset.view and preset.lab == experiment.entry.name and preset.experiment() == experiment:
            return preset.view
    return ""
