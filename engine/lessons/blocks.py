"""The fenced TOML blocks of a lesson. Every mistake is reported with its line."""

import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice, product
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError, ValidationInfo, field_validator

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.panel_state import PanelState, Zoom
from estlab.engine.core.settings import Setting, Settings, did_you_mean
from estlab.engine.files.experiments import edits_of
from estlab.engine.files.resources import find_preset
from estlab.engine.labs import Experiment, find_lab
from estlab.engine.lessons.formulas import check_formula
from estlab.engine.lessons.lesson import Question, Scene
from estlab.engine.lessons.notes import without_notes

Fetch = Callable[[str, Setting | None], DataFile]  # a file that the lesson names; with no setting, a figure
KEY_OF_A_QUESTION = ("answer", "tolerance", "solution")
_COMBINATIONS_TRIED = 200

# A description ends the sentence "The key must be …".
Text = Annotated[str, Field(description="text in quotes")]
Texts = Annotated[list[str], Field(description="a list of texts in quotes")]
Switch = Annotated[bool, Field(description="true or false")]
Count = Annotated[int, Field(ge=0, description="a whole number, 0 or more")]
Amount = Annotated[int | float, Field(ge=0, lt=1e100)]
Edges = Annotated[list[Annotated[float, Field(gt=-1e100, lt=1e100)]], Field(min_length=4, max_length=4)]
Tolerance = Amount | Annotated[str, Field(pattern=r"^\s*\d*\.?\d+(e[-+]?\d+)? ?%?\s*$")]


class Keys(BaseModel, strict=True, extra="forbid"):
    @field_validator("*")
    @classmethod
    def _keeps_its_backslashes(cls, value: Any, info: ValidationInfo) -> Any:
        r"""In double quotes, TOML reads the start of \theta as a tab."""
        texts, key = value if isinstance(value, list) else [value], info.field_name
        if re.search(r"[\t\b\f]|\r(?!\n)|\$[^$]*\n(u|eq|abla)\b", "".join(map(str, texts))):
            raise InputError(f"{key} has a backslash in double quotes. Use 'single quotes' round it.", key)
        return value


K = TypeVar("K", bound=Keys)


class LessonKeys(Keys):
    hand_in: Switch = False


class StepKeys(Keys):
    view: Text = ""
    panel: Text = ""
    rows: list[list[str]] = Field([], description='rows of panels, such as [["a", "b"], ["c"]]')
    zoom: dict[str, Edges] = Field({}, description="a table such as { a = [left, right, bottom, top] }")
    hide: Texts = []
    omit: Texts = []
    position: Count = 0
    phase: Count = 0
    lock: list[str] | str = Field([], description='a list of settings, or "all"')
    free: Texts = []
    claims: Texts = []


class PinKeys(Keys, extra="allow"):
    """Its other keys are settings."""

    position: Count = 0


class QuestionKeys(Keys):
    id: str = Field(
        "", pattern=r"^\w[\w.-]{0,39}$", description="up to 40 letters, digits, points and hyphens"
    )
    type: Literal["number", "choice", "text"] | None = Field(None, description='"number", "choice" or "text"')
    ask: Text = ""
    choices: Texts = []
    predict: Switch = False
    solution: Text = ""
    marks: Amount = Field(1, description="a number, 0 or more")
    answer: int | float | str | None = Field(None, description="a number, or text in quotes")
    tolerance: Tolerance | None = Field(None, description='a number, or a share such as "5%"')


def mistake(line: int, message: str) -> InputError:
    return InputError(f"line {line}: {message}", line=line)


def _public(value: Any) -> Any:
    if isinstance(value, list):
        return [_public(each) for each in value]
    if isinstance(value, str) and (public := without_notes(value)) != value:
        return public.strip()  # a space that is left would give the right choice away
    return value


@dataclass(frozen=True)
class Block:
    kind: str
    line: int  # of its opening fence
    text: str

    def values(self) -> dict[str, Any]:
        """A question's texts come without the lecturer's notes."""
        values = self._as_written()
        for key in ("ask", "choices", "answer", "solution") if self.kind == "question" else ():
            if key in values:
                values[key] = _public(values[key])
        return values

    def _as_written(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except (ValueError, RecursionError) as error:
            found = re.search(r" \(at line (\d+).*\)", str(error))
            line = int(found[1]) if found else self.text.count("\n")
            cause = str(error).removesuffix(found[0] if found else "")
            rules = (
                "Text takes straight quotes, and 'single' ones if it has a backslash. Decimals take a point."
            )
            raise mistake(self.line + line, f"this is not valid TOML: {cause}. {rules}") from None

    def line_of(self, key: str | None, after: str = "") -> int:
        start = max(self.text.find(after), 0)
        found = re.compile(rf"^[ \t\[]*{re.escape(key or ' ')}[ \t]*[=\].]", re.MULTILINE).search(
            self.text, start
        )
        return self.line + (1 + self.text.count("\n", 0, found.start()) if found else 0)

    @contextmanager
    def blamed(self, key: str | None = None, after: str = "") -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise mistake(self.line_of(key or error.key, after), str(error)) from None

    def read(self, model: type[K], values: Any, where: str, after: str = "") -> K:
        with self.blamed(after=after):
            try:
                return model.model_validate(values)
            except ValidationError as error:
                if not (place := error.errors()[0]["loc"]):
                    raise InputError(f"{where} must be a table.") from None
                if (key := str(place[0])) in (known := model.model_fields):
                    raise InputError(f"{key} must be {known[key].description}.", key) from None
                hint = did_you_mean(key, known) or f" It takes {', '.join(known)}."
                raise InputError(f"{key} is not a key of {where}.{hint}", key) from None


def scene_of(block: Block, fetch: Fetch) -> Scene:
    values = block.values()
    step, vary = block.read(StepKeys, values.pop("step", {}), "[step]"), values.pop("vary", {})
    pin = block.read(PinKeys, values.pop("pin"), "[pin]", after="[pin]") if "pin" in values else None
    with block.blamed():
        experiment = _experiment(dict(values), fetch)
    settings = experiment.settings
    with block.blamed(after="[vary]"):
        vary = _varied(settings, vary)
    with block.blamed("lock"):
        lock = [step.lock] if isinstance(step.lock, str) else step.lock
        if step.lock == "all":
            controls = {key: setting.control for key, setting in settings.declared().items()}
            lock = [key for key, c in controls.items() if c.effect != "redraw" and c.widget != "code"]
        locked = _known(experiment, lock)
    with block.blamed("free"):
        locked -= _known(experiment, step.free)
    with block.blamed("claims"):
        for claim in step.claims:
            check_formula(claim, type(settings))
    with block.blamed(after="[step]"):
        position, panels = _position(step, experiment), _panels(step)
    with block.blamed(after="[pin]"):
        pinned = _pinned(block.line, pin, values, vary, fetch) if pin else None
    locks, claims = frozenset({*locked, *vary}), tuple(step.claims)
    return Scene(block.line, experiment, vary, locks, panels, position, step.phase, claims, pinned)


def _position(keys: StepKeys | PinKeys, experiment: Experiment) -> int | None:
    lab = experiment.build()
    if keys.position > (end := lab.progress(lab.steps)).total:
        raise InputError(f"position is past the run's end, at {end.total:,} {end.unit}.", "position")
    return keys.position if {"position", "phase"} & keys.model_fields_set else None


def _panels(step: StepKeys) -> PanelState:
    named = [key for row in step.rows for key in row]
    if len(set(named)) < len(named) or not all(step.rows):
        raise InputError("rows may name a panel only once, and each row needs a panel.", "rows")
    zooms = tuple(
        Zoom(key, (left, right), (low, high)) for key, (left, right, low, high) in step.zoom.items()
    )
    if any(start >= end for zoom in zooms for start, end in (zoom.x, zoom.y)):
        raise InputError("zoom takes [left, right, bottom, top], each pair with its lower end first.", "zoom")
    rows, hidden = tuple(map(tuple, step.rows)), frozenset({*step.hide, *step.omit})
    return PanelState(step.panel, bool(step.panel), hidden, step.view, rows, zooms, frozenset(step.omit))


def _pinned(line: int, pin: PinKeys, values: dict[str, Any], vary: dict[str, Any], fetch: Fetch) -> Scene:
    """The pinned run has the step's settings, varied ones too, except those that [pin] gives."""
    changes = pin.model_extra or {}
    for key in {"lab", "preset"} & changes.keys():
        raise InputError(f"[pin] takes the settings that differ from the step's, and no {key}.", key)
    experiment = _experiment(values | changes, fetch)
    shared = {key: list(each) or True for key, each in vary.items() if key not in changes}
    return Scene(line, experiment, _varied(experiment.settings, shared), position=_position(pin, experiment))


def _experiment(values: dict[str, Any], fetch: Fetch) -> Experiment:
    if "preset" in values:
        name = str(values.pop("preset"))
        preset = tomllib.loads(find_preset(name).text)
        if values.get("lab", preset["lab"]) != preset["lab"]:
            raise InputError(f"the preset {name} belongs to the {preset['lab']} lab.", "lab")
        values = preset | values
    if "lab" not in values:
        raise InputError('an experiment needs a line such as lab = "linear" or preset = "linear-note".')
    entry = find_lab(values.pop("lab"))
    values = entry.migration.settings(values)
    for key, value in values.items():
        if key in (*StepKeys.model_fields, "hand_in") and key not in entry.settings.declared():
            raise InputError(f"{key} belongs under a line [step], after the settings.", key)
        if key != "edits" and entry.settings.setting(key).names_a_file(value):
            try:
                values[key] = fetch(value, entry.settings.setting(key))
            except InputError as error:
                raise InputError(str(error), key) from None
    return Experiment(entry, entry.settings.of(values | {"edits": edits_of(values.get("edits", []))}))


def _known(experiment: Experiment, keys: list[str]) -> set[str]:
    return {
        experiment.settings.setting(key).key for key in keys if key not in experiment.entry.migration.dropped
    }


def _varied(settings: Settings, vary: Any) -> dict[str, tuple[Any, ...]]:
    if not isinstance(vary, dict):
        raise InputError("vary must be a table, under a line [vary].", "vary")
    for key, values in vary.items():
        settings.setting(key)
        if not ((key == "seed" and values is True) or (isinstance(values, list) and 0 < len(values) <= 100)):
            raise InputError(f"under [vary], {key} takes a list of up to 100 values, or for seed, true.", key)
    lists = {key: values for key, values in vary.items() if values is not True}
    singly = ({key: value} for key, values in lists.items() for value in values)
    together = (dict(zip(lists, values, strict=True)) for values in product(*lists.values()))
    firsts = {key: values[0] for key, values in lists.items()}
    for changes in (*singly, *islice(together, _COMBINATIONS_TRIED)):
        settings.changed(firsts | changes)
    return {key: tuple(lists.get(key, ())) for key in vary}


def question_of(block: Block, number: int, scene: Scene | None) -> Question:
    keys = block.read(QuestionKeys, block.values(), "a question")
    choices, answer, has_tolerance = tuple(keys.choices), keys.answer, keys.tolerance is not None
    kind = keys.type or ("choice" if choices else "text" if answer is None else "number")
    with block.blamed():
        if not keys.ask.strip():
            raise InputError('a question needs a line ask = "…".')
        if (kind == "choice") != bool(choices) or len(set(choices)) != len(choices) or len(choices) == 1:
            raise InputError(
                'choices takes two or more different texts, and only for type "choice".', "choices"
            )
        if keys.predict and scene is None:
            raise InputError(
                "a prediction needs an experiment to cover, in its step or before it.", "predict"
            )
        if has_tolerance and (answer is None or kind != "number"):
            raise InputError("tolerance needs a numeric answer.", "tolerance")
    with block.blamed("answer"):
        answer = None if answer is None else _key(kind, answer, choices, scene, has_tolerance)
    size, percent, _ = str(keys.tolerance or 0).partition("%")
    key = answer, float(size) / (100 if percent else 1), bool(percent), keys.solution
    name = keys.id or f"q{number}"
    return Question(block.line, name, kind, keys.ask, choices, keys.predict, keys.marks, *key)


def _key(
    kind: str, answer: Any, choices: tuple[str, ...], scene: Scene | None, has_tolerance: bool
) -> str | float:
    if kind == "text":
        raise InputError("a text question is marked by hand. Give its model answer as solution.")
    if kind == "choice":
        if type(answer) is int and str(answer) in choices and choices.index(str(answer)) + 1 != answer:
            raise InputError(
                f'{answer} could be a choice or its place. Write the choice in quotes, as "{answer}".'
            )
        if answer in choices or (type(answer) is int and 1 <= answer <= len(choices)):
            return answer if answer in choices else choices[answer - 1]
        raise InputError(f"answer must be one of the choices, or its number from 1 to {len(choices)}.")
    if isinstance(answer, str):
        check_formula(answer, type(scene.experiment.settings) if scene else None)
    elif not abs(answer) < 1e100:
        raise InputError("answer must be a finite number.")
    if not has_tolerance and type(answer) is not int:
        raise InputError('this answer needs a tolerance, such as tolerance = 0.1 or tolerance = "5%".')
    return answer if isinstance(answer, str) else float(answer)
