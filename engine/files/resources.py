"""The presets, lessons and icons that ship with the app."""

import tomllib
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from itertools import takewhile
from urllib.parse import parse_qsl

from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import LabEntry
from estlab.engine.core.settings import did_you_mean
from estlab.engine.files.experiments import Changes, parse_experiment
from estlab.engine.labs import Experiment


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
        return str(tomllib.loads(self.text)["lab"])

    def experiment(self, changes: Changes = ()) -> Experiment:
        return parse_experiment(self.text, self.name, changes)


def resource_text(folder: str, name: str) -> str:
    return (files("estlab.resources") / folder / name).read_text(encoding="utf-8")


def resource_bytes(folder: str, name: str) -> bytes:
    return (files("estlab.resources") / folder / name).read_bytes()


@cache
def presets() -> dict[str, Preset]:
    """In the order of their files, which are called NUMBER-name.toml."""
    found = {}
    for file in sorted(entry.name for entry in (files("estlab.resources") / "presets").iterdir()):
        if file.endswith(".toml"):
            name, text = file.removesuffix(".toml").partition("-")[2], resource_text("presets", file)
            title, *rest = (line[1:].strip() for line in takewhile(_is_comment, text.splitlines()))
            description, _, view = " ".join(rest).partition(" View: ")
            found[name] = Preset(name, title, description, view, text)
    return found


def find_preset(name: str) -> Preset:
    if name not in presets():
        raise InputError(f"there is no preset {name}.{did_you_mean(name, presets())}", "preset")
    return presets()[name]


def opening_of(entry: LabEntry) -> Experiment:
    """Give the experiment that the window shows when a lab is first opened."""
    return presets()[entry.opening].experiment() if entry.opening else Experiment(entry, entry.settings())


def linked_experiment(link: str) -> Experiment:
    """Open a lesson's link, which is PRESET?key=value&key=value."""
    name, _, query = link.partition("?")
    model, changes = find_preset(name).experiment().entry.settings, parse_qsl(query)
    for key, _ in changes:
        if model.setting(key).control.file or model.setting(key).control.widget == "code":
            raise InputError(f"a link cannot set {key}. Use an experiment block.")
    return presets()[name].experiment([f"{key}={value}" for key, value in changes])


def _is_comment(line: str) -> bool:
    return line.startswith("#")


def preset_view(experiment: Experiment) -> str:
    """Name the view that shows this experiment's effect, if it is a preset that has one."""
    if experiment.settings == experiment.entry.settings():  # A lab's name stands for its first view too.
        return ""
    named = (preset for preset in presets().values() if preset.view and preset.lab == experiment.entry.name)
    return next((preset.view for preset in named if preset.experiment() == experiment), "")
