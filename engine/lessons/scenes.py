"""Reads an `experiment` block of a lesson, with its tables [step], [vary] and [pin]."""

import tomllib
from collections.abc import Callable
from itertools import islice, product
from typing import Annotated, Any

from pydantic import Field

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.panel_state import PanelState, Zoom
from estlab.engine.core.settings import Setting, Settings
from estlab.engine.files.experiments import edits_of
from estlab.engine.files.resources import find_preset
from estlab.engine.labs import Experiment, find_lab
from estlab.engine.lessons.blocks import Count, FencedBlock, Keys, Text, Texts
from estlab.engine.lessons.formulas import check_formula
from estlab.engine.lessons.lesson import Scene, result_keys

# It gives the file that a lesson names for a setting. With no setting, the file is a figure.
Fetch = Callable[[str, Setting | None], DataFile]
Edges = Annotated[list[Annotated[float, Field(gt=-1e100, lt=1e100)]], Field(min_length=4, max_length=4)]

_MOST_VARIED = 100
_COMBINATIONS_TRIED = 200  # There may be millions, and reading a lesson must stay quick.


class StepKeys(Keys):
    view: Text = ""
    panel: Text = ""
    rows: list[list[str]] = Field([], description='rows of panels, such as [["a", "b"], ["c"]]')
    zoom: dict[str, Edges] = Field({}, description="a table such as { a = [left, right, bottom, top] }")
    hide: Texts
    omit: Texts
    position: Count = 0
    phase: Count = 0
    lock: list[str] | str = Field([], description='a list of settings, or "all"')
    free: Texts
    claims: Texts


class PinKeys(Keys, extra="allow"):
    """Its other keys are settings."""

    position: Count = 0


def scene_of(block: FencedBlock, fetch: Fetch, strict: bool) -> Scene:
    """Return the scene that the block sets up. Unless `strict`, retired settings are passed over."""
    values = block.values()
    step = block.read(StepKeys, values.pop("step", {}), "[step]")
    vary = values.pop("vary", {})
    pin = block.read(PinKeys, values.pop("pin"), "[pin]", after="[pin]") if "pin" in values else None

    with block.blamed():
        experiment = _experiment(values, fetch, strict)
    settings = experiment.settings
    with block.blamed(after="[vary]"):
        varied = _varied(settings, vary)
    with block.blamed("lock"):
        locked = _setting_keys(settings, _lock_list(step, settings), strict)
    with block.blamed("free"):
        locked -= _setting_keys(settings, step.free, strict)
    with block.blamed("claims"):
        for claim in step.claims:
            check_formula(claim, type(settings))
    with block.blamed(after="[step]"):
        position = _position(step, experiment)
        panels = _panel_state(step)
    with block.blamed(after="[pin]"):
        pinned = _pinned(block.line, pin, values, varied, fetch, strict) if pin else None
    return Scene(
        line=block.line,
        experiment=experiment,
        vary=varied,
        locked=frozenset({*locked, *varied}),
        panels=panels,
        position=position,
        phase=step.phase,
        claims=tuple(step.claims),
        pinned=pinned,
    )


def _experiment(values: dict[str, Any], fetch: Fetch, strict: bool) -> Experiment:
    """Return the experiment that these keys set, on top of their preset if they name one."""
    values = _with_preset(values)
    if "lab" not in values:
        raise InputError('an experiment needs a line such as lab = "linear" or preset = "linear-note".')
    entry = find_lab(values.pop("lab"))
    edits = edits_of(values.pop("edits", []))
    if not strict:
        values = entry.settings.without_retired(values)
    for key, value in values.items():
        if key in (*StepKeys.model_fields, "hand_in") and key not in entry.settings.declared():
            raise InputError(f"{key} belongs under a line [step], after the settings.", key)
        setting = entry.settings.setting(key)
        if setting.names_a_file(value):
            try:
                values[key] = fetch(value, setting)
            except InputError as error:
                raise InputError(str(error), key) from None
    return Experiment(entry, entry.settings.of(values | {"edits": edits}))


def _with_preset(values: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of the values, in which the key `preset` is replaced by that preset's settings."""
    values = dict(values)
    if "preset" not in values:
        return values
    name = str(values.pop("preset"))
    preset = tomllib.loads(find_preset(name).text)
    if values.get("lab", preset["lab"]) != preset["lab"]:
        raise InputError(f"the preset {name} belongs to the {preset['lab']} lab.", "lab")
    return preset | values


def _lock_list(step: StepKeys, settings: Settings) -> list[str]:
    """Return the keys that `lock` names. "all" leaves out the display settings and the student's code."""
    named = [step.lock] if isinstance(step.lock, str) else step.lock
    keys = [key for key in named if key != "all"]
    return keys + result_keys(settings) if "all" in named else keys


def _setting_keys(settings: Settings, keys: list[str], strict: bool) -> set[str]:
    """Return the keys as a set, or refuse one that is no setting."""
    if not strict:
        keys = [key for key in keys if key not in settings.retired]
    return {settings.setting(key).key for key in keys}


def _position(keys: StepKeys | PinKeys, experiment: Experiment) -> int | None:
    """Return where the run pauses, or None if it plays to its end."""
    lab = experiment.build()
    end = lab.progress(lab.steps)
    if keys.position > end.total:
        raise InputError(f"position is past the run's end, at {end.total:,} {end.unit}.", "position")
    if "position" in keys.model_fields_set:
        return keys.position
    if "phase" not in keys.model_fields_set:
        return None
    return end.total if lab.tour else 0  # A tour shows the trained model, unless the step says otherwise.


def _panel_state(step: StepKeys) -> PanelState:
    """Return which panels and curves the step shows."""
    named = [key for row in step.rows for key in row]
    if len(set(named)) < len(named) or not all(step.rows):
        raise InputError("rows may name a panel only once, and each row needs a panel.", "rows")
    zooms = []
    for key, (left, right, bottom, top) in step.zoom.items():
        if left >= right or bottom >= top:
            raise InputError(
                "zoom takes [left, right, bottom, top], each pair with its lower end first.", "zoom"
            )
        zooms.append(Zoom(key, (left, right), (bottom, top)))
    return PanelState(
        panel=step.panel,
        filled=bool(step.panel),
        hidden=frozenset({*step.hide, *step.omit}),
        tab=step.view,
        rows=tuple(map(tuple, step.rows)),
        zooms=tuple(zooms),
        omitted=frozenset(step.omit),
    )


def _pinned(
    line: int,
    pin: PinKeys,
    values: dict[str, Any],
    varied: dict[str, tuple[Any, ...]],
    fetch: Fetch,
    strict: bool,
) -> Scene:
    """Return the pinned run's scene. It has the step's settings, varied ones too, except those in [pin]."""
    changes = pin.model_extra or {}
    for key in ("lab", "preset"):
        if key in changes:
            raise InputError(f"[pin] takes the settings that differ from the step's, and no {key}.", key)
    experiment = _experiment(values | changes, fetch, strict)
    shared = {key: choices for key, choices in varied.items() if key not in changes}
    _check_combinations(experiment.settings, shared)
    return Scene(line, experiment, shared, position=_position(pin, experiment))


def _varied(settings: Settings, vary: Any) -> dict[str, tuple[Any, ...]]:
    """Return the values that each varied setting can take. `seed = true` has none, since any will do."""
    if not isinstance(vary, dict):
        raise InputError("vary must be a table, under a line [vary].", "vary")
    varied: dict[str, tuple[Any, ...]] = {}
    for key, choices in vary.items():
        settings.setting(key)  # It refuses an unknown key.
        if key == "seed" and choices is True:
            varied[key] = ()
        elif isinstance(choices, list) and 0 < len(choices) <= _MOST_VARIED:
            varied[key] = tuple(choices)
        else:
            takes = f"a list of up to {_MOST_VARIED} values, or for seed, true"
            raise InputError(f"under [vary], {key} takes {takes}.", key)
    _check_combinations(settings, varied)
    return varied


def _check_combinations(settings: Settings, varied: dict[str, tuple[Any, ...]]) -> None:
    """Refuse values that some student could not run. Each is tried, and so are the first combinations."""
    lists = {key: choices for key, choices in varied.items() if choices}
    firsts = {key: choices[0] for key, choices in lists.items()}
    for key, choices in lists.items():
        for value in choices:
            settings.changed(firsts | {key: value})
    for combination in islice(product(*lists.values()), _COMBINATIONS_TRIED):
        settings.changed(dict(zip(lists, combination, strict=True)))
