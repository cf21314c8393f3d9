"""Settings are declared once. The form, validation, files, template and reference all come from that."""

import dataclasses
import difflib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, Self, get_args, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    InstanceOf,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.wording import counted

MAX_LIST = 60
MAX_EDITS = 100

FileName = str | InstanceOf[DataFile]  # one of the setting's options, or a file that has been read


@dataclass(frozen=True, eq=False)
class Control:
    """How one setting is shown and checked."""

    group: str
    label: str
    help: str = ""
    unit: str = ""
    limits: tuple[float, float] | None = None  # of a number, or of each number in a list
    slider: tuple[float, float] | None = None  # the range that is worth dragging through
    log: bool = False
    options: Mapping[str, str] = dataclasses.field(default_factory=dict)  # value: label
    suggested: tuple[float, ...] = ()  # what switching on an empty list fills in
    sweeps: str = ""  # for a list: the setting that it sweeps, which gets a switch for it
    applies: Callable[[Any], bool] = lambda settings: True
    longest: int = MAX_LIST
    repeats: bool = False  # whether a list keeps its order and its repeated values
    table: str = ""  # lists with the same table are its columns: they keep their order, and have one length
    file: str = ""  # the kind of file that it may name in place of an option; see files.data_files
    variable: str = ""  # for a table: the array that sets its length, in a file that has several
    sample: Callable[[], DataFile] | None = None  # for a table: the one in use while none is chosen
    roles: tuple[str, ...] = ()  # for a table: the settings that are chosen along with it
    widget: Literal["", "painted", "code", "columns", "name", "pair"] = ""  # for a value that is not typed
    # A change starts the run again, branches it from the moment shown, moves its end, or only redraws it.
    effect: Literal["restart", "branch", "extend", "redraw"] = "restart"

    def field(self, default: Any, help: str = "") -> Any:
        """Declare a setting in a `Settings` class, with its default and the sentences that explain it."""
        declaration = Field(default)
        declaration.metadata.append(replace(self, help=help or self.help))
        return declaration


@dataclass(frozen=True)
class Setting:
    key: str
    control: Control
    kind: type  # int, float, bool, str, or tuple for a point of a drawing
    is_list: bool
    default: Any

    def expects(self) -> str:
        """The values allowed, to follow "must be"."""
        if self.control.file:
            path = f"the path of a {'folder' if self.control.file == 'pictures' else 'file'}"
            return " or ".join(filter(None, (", ".join(self.control.options), path)))
        if self.control.options:
            names = ", ".join(self.control.options)
            return f"a list of any of {names}" if self.is_list else f"one of {names}"
        if self.control.widget == "columns":
            return f"a list of up to {counted(self.control.longest, 'column name')}"
        if self.control.limits is None:
            return "true or false" if self.kind is bool else "text"
        noun = {int: "whole number", float: "number", tuple: "[x, y] point"}[self.kind]
        low, high = map(spell, self.control.limits)
        amount = f"a list of up to {self.control.longest} {noun}s" if self.is_list else f"a {noun}"
        return f"{amount} from {low} to {high}"

    def allows(self, item: Any) -> bool:
        if self.control.options:
            return item in self.control.options or bool(self.control.file and isinstance(item, DataFile))
        if isinstance(item, tuple):
            return all(map(self.allows, item))
        return self.control.limits is None or self.control.limits[0] <= item <= self.control.limits[1]

    def names_a_file(self, value: Any) -> bool:
        """One that has yet to be read."""
        return bool(self.control.file) and type(value) is str and value not in self.control.options

    def refusal(self, value: Any) -> InputError:
        given = f'the text "{value}"' if isinstance(value, str) else spell(value)
        given = given if len(given) <= 40 else given[:40] + "…"
        hint = did_you_mean(value, self.control.options) if isinstance(value, str) else ""
        return InputError(f"{self.key} must be {self.expects()}, not {given}.{hint}", self.key)


@dataclass(frozen=True)
class Edit:
    """Changes that hold once `iteration` steps are done."""

    iteration: int
    changes: tuple[tuple[str, Any], ...]

    def __str__(self) -> str:
        return f"from {self.iteration:,}: " + ", ".join(
            f"{key} = {spell(value)}" for key, value in self.changes
        )


class Settings(BaseModel):
    """The base of every lab's settings. Make them with `of` or `changed`, which raise InputError."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    seed: int = Control("Run", "Seed", limits=(0, 2**63 - 1)).field(
        1, "Picks the random draws. The same seed gives the same numbers."
    )
    edits: tuple[InstanceOf[Edit], ...] = ()

    @classmethod
    def declared(cls) -> Mapping[str, Setting]:
        return _declared(cls)

    @classmethod
    def setting(cls, key: str) -> Setting:
        if key not in cls.declared():
            raise InputError(f"{key} is not a setting of this lab.{did_you_mean(key, cls.declared())}", key)
        return cls.declared()[key]

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        tidy = {key: _tidy(cls.setting(key), value) for key, value in values.items() if key != "edits"}
        try:
            settings = cls.model_validate(tidy)
        except ValidationError as error:
            first = error.errors()[0]
            raise cls.setting(str(first["loc"][0])).refusal(first["input"]) from None
        settings._check_tables()
        return settings._with_edits(values.get("edits", ()))

    @classmethod
    def columns(cls, table: str) -> list[Setting]:
        return [setting for setting in cls.declared().values() if setting.control.table == table]

    def _check_tables(self) -> None:
        for key, setting in self.declared().items():
            if table := setting.control.table:
                first = self.columns(table)[0].key
                count, wanted = len(getattr(self, key)), len(getattr(self, first))
                if not count:
                    raise InputError(f"{key} needs at least one value.", key)
                if count != wanted:
                    raise InputError(
                        f"{key} has {count} values and {first} has {wanted}. They must match.", key
                    )

    def _with_edits(self, edits: Iterable[Edit]) -> Self:
        """Checks each edit against the settings that it meets, and drops what changes nothing."""
        stage, kept = self, []
        for edit in sorted(edits, key=lambda edit: edit.iteration):
            try:
                for key, _ in edit.changes:
                    if self.setting(key).control.effect != "branch":
                        raise InputError(f"{key} cannot change during a run.", key)
                before, stage = stage, stage.changed(dict(edit.changes))
            except InputError as error:
                raise InputError(f"In the edit at iteration {edit.iteration}, {error}", error.key) from None
            if keys := stage.differences(before):
                kept.append(Edit(edit.iteration, tuple((key, getattr(stage, key)) for key in keys)))
        if len(kept) > MAX_EDITS:
            raise InputError(f"edits has more than {MAX_EDITS} entries.", "edits")
        return self.model_copy(update={"edits": tuple(kept)}) if kept else self

    @field_validator("*")
    @classmethod
    def _within_limits(cls, value: Any, info: ValidationInfo) -> Any:
        if info.field_name == "edits":
            return value
        setting = cls.setting(str(info.field_name))
        for item in value if setting.is_list else [value]:
            if not setting.allows(item):
                raise setting.refusal(item)
        if not setting.is_list or setting.kind is tuple or setting.control.table or setting.control.repeats:
            return value
        if setting.control.widget == "columns":
            return tuple(dict.fromkeys(value))
        order = list(setting.control.options).index if setting.control.options else None
        return tuple(sorted(set(value), key=order))

    def changed(self, changes: Mapping[str, Any]) -> Self:
        return self.of({**dict(self), **changes})

    @classmethod
    def code_key(cls) -> str | None:
        """Name the setting that holds a student's estimator, if the lab has one."""
        return next((key for key, s in cls.declared().items() if s.control.widget == "code"), None)

    @property
    def own_code(self) -> str:
        """Give the text of the student's estimators. Functions that a script gave have none."""
        code = getattr(self, key) if (key := self.code_key()) else ""
        return code if isinstance(code, str) else ""

    def with_code(self, code: object) -> dict[str, Any]:
        """Give the changes that put a student's estimators to work."""
        return {str(self.code_key()): code}

    def code_template(self) -> str:
        """Give the code that the editor starts with, if the one that learns from pairs does not suit."""
        return ""

    def applies(self, key: str) -> bool:
        """Tell whether the setting has any effect, with the others as they are."""
        return self.setting(key).control.applies(self)

    def suggested(self, key: str) -> tuple[float, ...]:
        """Give what switching on an empty list fills in."""
        return self.setting(key).control.suggested or self.setting(key).default

    def with_file(self, changes: Mapping[str, Any], dropped: bool = False) -> dict[str, Any]:
        """Add what must change with a choice of pictures. A dropped file was meant for no one setting."""
        return dict(changes)

    def with_table(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The changes that bring in a table, and whatever else must change with them."""
        return dict(changes)

    def in_use(self, key: str) -> tuple[str, ...]:
        """Name the columns that a setting stands for, also when it names none."""
        return getattr(self, key)

    def names_for(self, key: str) -> tuple[str, ...]:
        """List what the form offers for a setting whose widget is "name"."""
        return ()

    def check_complete(self) -> None:
        """Refuse to run while a file is still to be chosen. The form passes through such settings."""

    def remark(self) -> str:
        """Say what the user must know of how their data were taken."""
        return ""

    def spelt(self, key: str, most: int) -> str:
        """Give a value as one would type it, in at most so many characters."""
        return spell(getattr(self, key))[:most] or "none"

    def plain(self) -> Self:
        """Give the settings with the default ways of showing the run, as a key for caching its work."""
        shown = {key: s.default for key, s in self.declared().items() if s.control.effect == "redraw"}
        return self.model_copy(update=shown)

    def at(self, iteration: int) -> Self:
        """The settings in force once `iteration` steps are done, with no edits."""
        changes = [pair for edit in self.edits if edit.iteration <= iteration for pair in edit.changes]
        return self.model_copy(update={**dict(changes), "edits": ()}) if self.edits else self

    def edited(self, iteration: int, changes: Mapping[str, Any]) -> Self:
        """A branch: the changes hold from `iteration` on, and later edits of those settings are dropped."""
        self.at(iteration).changed(changes)  # so that a refusal speaks of the setting, and not of an edit
        edits: dict[int, dict[str, Any]] = {}
        for edit in self.edits:
            later = edit.iteration >= iteration
            pairs = ((key, value) for key, value in edit.changes if not (later and key in changes))
            edits.setdefault(edit.iteration, {}).update(pairs)
        if iteration > 0:
            edits.setdefault(iteration, {}).update(changes)
        made = [Edit(at, tuple(pairs.items())) for at, pairs in edits.items()]
        return self.changed({**(changes if iteration == 0 else {}), "edits": made})

    def differences(self, other: "Settings", *effects: str) -> list[str]:
        """List the keys whose values differ, or only those with one of these effects. Edits are a branch."""
        declared = {key: setting.control.effect for key, setting in self.declared().items()}
        return [
            key
            for key, effect in (declared | {"edits": "branch"}).items()
            if getattr(self, key) != getattr(other, key) and (effect in effects or not effects)
        ]

    def changes_from(self, other: "Settings") -> list[str]:
        """List the keys that make this another run, and not the same one shown in another way."""
        return self.differences(other, "restart", "branch", "extend")

    def breaches(self, wanted: "Settings", locked: Iterable[str]) -> list[str]:
        """List the locked keys that differ from the wanted ones, at the start or after any edit."""
        moments = {0, *(edit.iteration for edit in (*self.edits, *wanted.edits))}
        pairs = [(self, wanted), *((self.at(moment), wanted.at(moment)) for moment in moments)]
        return sorted(key for key in locked if any(getattr(a, key) != getattr(b, key) for a, b in pairs))

    def parting(self, other: "Settings") -> int | None:
        """Count the steps until two runs that start alike part ways. Give None if they never do."""
        moments = sorted({0, *(edit.iteration for edit in (*self.edits, *other.edits))})
        return next((at for at in moments if self.at(at).differences(other.at(at), "branch")), None)


@cache
def _declared(model: type[Settings]) -> dict[str, Setting]:
    settings = {}
    for key, info in model.model_fields.items():
        if key == "edits":
            continue
        is_list = get_origin(info.annotation) is tuple
        kind: Any = get_args(info.annotation)[0] if is_list else info.annotation
        (control,) = (item for item in info.metadata if isinstance(item, Control))
        kind = str if control.file or control.widget == "code" else get_origin(kind) or kind
        settings[key] = Setting(key, control, kind, is_list, info.default)
    settings["seed"] = settings.pop("seed")  # inherited, so it would come first
    return settings


def _tidy(setting: Setting, value: Any) -> Any:
    """TOML has lists and not tuples, and reads 1e6 as a float. A list of one needs no brackets."""

    def item(value: Any) -> Any:
        if setting.kind is tuple and isinstance(value, list):
            return tuple(value)
        whole = setting.kind is int and isinstance(value, float) and value.is_integer()
        return int(value) if whole else value

    if (
        setting.is_list
        and (setting.control.longest == 1 or setting.control.repeats)
        and type(value) in (int, float)
    ):
        value = [value]
    if setting.control.widget == "columns" and isinstance(value, str):
        value = [value]
    if setting.is_list and isinstance(value, list | tuple):
        if len(value) > setting.control.longest:
            raise InputError(
                f"{setting.key} has {len(value):,} values; the limit is {setting.control.longest}.",
                setting.key,
            )
        return tuple(map(item, value))
    return item(value)


def spell(value: Any) -> str:
    """Write a value as one would type it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, DataFile):
        return value.name
    if isinstance(value, tuple | list):
        return ", ".join(map(spell, value))
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word.lower()[:80], list(known), n=1)
    return f" Did you mean {close[0]}?" if close and close[0] != word else ""
