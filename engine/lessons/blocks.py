"""The fenced TOML blocks of a lesson. Every mistake is reported with its line."""

import math
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

from engine.core.data_file import DataFile
from engine.core.errors import InputError
from engine.core.panel_state import PanelState
from engine.core.settings import Setting, Settings, did_you_mean
from engine.files.experiments import edits_of
from engine.files.resources import presets
from engine.labs import Experiment, find_lab
from engine.lessons.formulas import check_formula
from engine.lessons.lesson import Question, Scene
from engine.lessons.notes import without_notes

Fetch = Callable[[str, Setting | None], DataFile]  # a file that the lesson names; with no setting, a figure
Kinds = Mapping[str, tuple[tuple[type, ...], str]]

_TEXT, _SWITCH, _WHOLE = ((str,), "text in quotes"), ((bool,), "true or false"), ((int,), "a whole number")
_WORDS = ((list,), "a list of texts in quotes")
_STEP: Kinds = {
    **{"view": _TEXT, "panel": _TEXT, "hide": _WORDS, "position": _WHOLE, "phase": _WHOLE},
    **{"lock": ((list, str), 'a list of settings, or "all"'), "free": _WORDS, "claims": _WORDS},
}
_QUESTION: Kinds = {
    **{"id": _TEXT, "type": _TEXT, "ask": _TEXT, "choices": _WORDS, "predict": _SWITCH, "solution": _TEXT},
    "marks": ((int, float), "a number"),
    "answer": ((int, float, str), "a number, or text in quotes"),
    "tolerance": ((int, float, str), 'a number, or a share such as "5%"'),
}
KEY_OF_A_QUESTION = ("answer", "tolerance", "solution")
_COMBINATIONS_TRIED = 200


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
        found = re.compile(rf"^[ \t\[]*{re.escape(key or ' ')}[ \t]*[=\]]", re.MULTILINE).search(
            self.text, start
        )
        return self.line + (1 + self.text.count("\n", 0, found.start()) if found else 0)

    @contextmanager
    def blamed(self, key: str | None = None, after: str = "") -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise mistake(self.line_of(key or error.key, after), str(error)) from None

    def checked(self, values: Any, kinds: Kinds, where: str) -> dict[str, Any]:
        with self.blamed():
            if not isinstance(values, dict):
                raise InputError(f"{where} must be a table.")
            for key, value in values.items():
                if key not in kinds:
                    hint = did_you_mean(key, kinds) or f" It takes {', '.join(kinds)}."
                    raise InputError(f"{key} is not a key of {where}.{hint}", key)
                types, wanted = kinds[key]
                if type(value) not in types or (type(value) is list and {*map(type, value)} - {str}):
                    raise InputError(f"{key} must be {wanted}.", key)
                if re.search(
                    r"[\t\b\f]|\r(?!\n)|\$[^$]*\n(u|eq|abla)\b",
                    "".join(value) if type(value) in (str, list) else "",
                ):
                    raise InputError(
                        f"{key} has a backslash in double quotes. Use 'single quotes' round it.", key
                    )
                if type(value) in (int, float) and key != "answer" and not 0 <= value < math.inf:
                    raise InputError(f"{key} must be 0 or more.", key)
        return values


def hands_in(block: Block) -> bool:
    return block.checked(block.values(), {"hand_in": _SWITCH}, "a lesson block").get("hand_in", False)


def scene_of(block: Block, fetch: Fetch) -> Scene:
    values = block.values()
    step, vary = block.checked(values.pop("step", {}), _STEP, "[step]"), values.pop("vary", {})
    with block.blamed():
        experiment = _experiment(values, fetch)
    settings = experiment.settings
    with block.blamed(after="[vary]"):
        vary = _varied(settings, vary)
    with block.blamed("lock"):
        lock = step.get("lock", [])
        if lock == "all":
            everything = settings.declared().items()
            lock = [
                key for key, s in everything if s.control.effect != "redraw" and s.control.widget != "code"
            ]
        locked = _known(experiment, [lock] if isinstance(lock, str) else lock)
    with block.blamed("free"):
        locked -= _known(experiment, step.get("free", []))
    with block.blamed("claims"):
        for claim in step.get("claims", []):
            check_formula(claim, type(settings))
    position = step.get("position", 0 if "phase" in step else None)
    lab = experiment.build()
    if (position or 0) > (end := lab.progress(lab.steps)).total:
        raise mistake(
            block.line_of("position"), f"position is past the run's end, at {end.total:,} {end.unit}."
        )
    panel, hidden = step.get("panel", ""), frozenset(step.get("hide", ()))
    shown = PanelState(panel, bool(panel), hidden, step.get("view", "")), position, step.get("phase", 0)
    return Scene(
        block.line, experiment, vary, frozenset({*locked, *vary}), *shown, tuple(step.get("claims", ()))
    )


def _experiment(values: dict[str, Any], fetch: Fetch) -> Experiment:
    if "preset" in values:
        if (name := str(values.pop("preset"))) not in presets():
            raise InputError(f"there is no preset {name}.{did_you_mean(name, presets())}", "preset")
        preset = tomllib.loads(presets()[name].text)
        if values.get("lab", preset["lab"]) != preset["lab"]:
            raise InputError(f"the preset {name} belongs to the {preset['lab']} lab.", "lab")
        values = preset | values
    if "lab" not in values:
        raise InputError('an experiment needs a line such as lab = "linear" or preset = "linear-note".')
    entry = find_lab(values.pop("lab"))
    values = entry.migration.settings(values)
    for key, value in values.items():
        if key in (*_STEP, "hand_in") and key not in entry.settings.declared():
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
    values = block.checked(block.values(), _QUESTION, "a question")
    choices, answer = tuple(values.get("choices", ())), values.get("answer")
    kind = values.get("type", "choice" if choices else "text" if answer is None else "number")
    tolerance = str(values.get("tolerance", 0)).strip()
    with block.blamed():
        if not values.get("ask", "").strip():
            raise InputError('a question needs a line ask = "…".')
        if kind not in ("number", "choice", "text"):
            raise InputError('type must be "number", "choice" or "text".', "type")
        if (kind == "choice") != bool(choices) or len(set(choices)) != len(choices) or len(choices) == 1:
            raise InputError(
                'choices takes two or more different texts, and only for type "choice".', "choices"
            )
        if not re.fullmatch(r"\w[\w.-]{0,39}", name := values.get("id", f"q{number}")):
            raise InputError("id takes up to 40 letters, digits, points and hyphens.", "id")
        if values.get("predict") and scene is None:
            raise InputError(
                "a prediction needs an experiment to cover, in its step or before it.", "predict"
            )
        if not re.fullmatch(r"\d*\.?\d+(e[-+]?\d+)? ?%?", tolerance):
            raise InputError('tolerance must be a number, or a share such as "5%".', "tolerance")
        if "tolerance" in values and (answer is None or kind != "number"):
            raise InputError("tolerance needs a numeric answer.", "tolerance")
    with block.blamed("answer"):
        if answer is not None:
            answer = _key(kind, answer, choices, scene, "tolerance" in values)
    relative = tolerance.endswith("%")
    key = (
        answer,
        float(tolerance.rstrip("%")) / (100 if relative else 1),
        relative,
        values.get("solution", ""),
    )
    return Question(
        block.line,
        name,
        kind,
        values["ask"],
        choices,
        values.get("predict", False),
        values.get("marks", 1),
        *key,
    )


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
