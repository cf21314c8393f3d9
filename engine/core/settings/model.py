"""All the settings of one run, with the changes that were made during it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, InstanceOf, ValidationError, ValidationInfo, field_validator

from estlab.engine.core.errors import InputError
from estlab.engine.core.settings.control import Control, Setting, did_you_mean, spell

MAX_EDITS = 100


@dataclass(frozen=True)
class Edit:
    """Changes that hold once `iteration` steps are done."""

    iteration: int
    changes: tuple[tuple[str, Any], ...]  # Each is a key and its new value.

    def __str__(self) -> str:
        changes = ", ".join(f"{key} = {spell(value)}" for key, value in self.changes)
        return f"from {self.iteration:,}: {changes}"

    def as_table(self) -> dict[str, Any]:
        """Return the edit as an [[edits]] table, which is how files and scripts give it."""
        return {"iteration": self.iteration, **dict(self.changes)}


class Settings(BaseModel):
    """The base of every lab's settings. Make them with `of` or `changed`, which raise InputError."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    # Earlier releases had these settings. Each has the sentence that says what took its place.
    retired: ClassVar[Mapping[str, str]] = {}

    seed: int = Control("Run", "Seed", limits=(0, 2**63 - 1)).field(
        1, "Picks the random draws. The same seed gives the same numbers."
    )
    edits: tuple[InstanceOf[Edit], ...] = ()

    # What the lab declares.

    @classmethod
    def declared(cls) -> Mapping[str, Setting]:
        """Return every setting by its key, in the order of the form."""
        return _declared(cls)

    @classmethod
    def setting(cls, key: str) -> Setting:
        """Return the setting of this key, or refuse the key."""
        if key in cls.declared():
            return cls.declared()[key]
        if key in cls.retired:
            raise InputError(f"{key} is no longer a setting, so remove it. {cls.retired[key]}", key)
        raise InputError(f"{key} is not a setting of this lab.{did_you_mean(key, cls.declared())}", key)

    @classmethod
    def columns(cls, table: str) -> list[Setting]:
        """Return the lists that are the columns of this table in the form."""
        return [setting for setting in cls.declared().values() if setting.control.table == table]

    @classmethod
    def code_key(cls) -> str | None:
        """Return the key of the setting that holds a student's estimators, if the lab has one."""
        for key, setting in cls.declared().items():
            if setting.control.widget == "code":
                return key
        return None

    @classmethod
    def without_retired(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the values without retired settings. It is for saved work, which no user can edit."""
        return {key: value for key, value in values.items() if key not in cls.retired}

    # Making settings.

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Return the defaults with these values in their place, or refuse the first that is wrong."""
        typed = {key: cls.setting(key).typed(value) for key, value in values.items() if key != "edits"}
        try:
            settings = cls.model_validate(typed)
        except ValidationError as error:
            first = error.errors()[0]
            key = str(first["loc"][0])
            raise cls.setting(key).refusal(first["input"]) from None
        settings._check_tables()
        return settings._with_edits(values.get("edits", ()))

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """Return these settings with the changes, or refuse them."""
        return self.of({**dict(self), **changes})

    def plain(self) -> Self:
        """Return the settings with the default ways of showing the run, as a key for caching its work."""
        shown = (setting for setting in self.declared().values() if setting.control.effect == "redraw")
        return self.model_copy(update={setting.key: setting.default for setting in shown})

    @field_validator("*")
    @classmethod
    def _within_limits(cls, value: Any, info: ValidationInfo) -> Any:
        if info.field_name == "edits":
            return value
        return cls.setting(str(info.field_name)).checked(value)

    def _check_tables(self) -> None:
        """Refuse a table in the form that is empty, or whose columns differ in length."""
        for key, setting in self.declared().items():
            if not setting.control.table:
                continue
            first = self.columns(setting.control.table)[0].key
            count = len(getattr(self, key))
            wanted = len(getattr(self, first))
            if not count:
                raise InputError(f"{key} needs at least one value.", key)
            if count != wanted:
                raise InputError(f"{key} has {count} values and {first} has {wanted}. They must match.", key)

    # Changes during a run.

    def at(self, iteration: int) -> Self:
        """Return the settings in force once `iteration` steps are done, with no edits."""
        if not self.edits:
            return self
        changes: dict[str, Any] = {"edits": ()}
        for edit in self.edits:
            if edit.iteration <= iteration:
                changes.update(edit.changes)
        return self.model_copy(update=changes)

    def edited(self, iteration: int, changes: Mapping[str, Any]) -> Self:
        """Return a branch: the changes hold from `iteration` on, and later edits of those settings go."""
        self.at(iteration).changed(changes)  # A refusal then speaks of the setting, and not of an edit.
        by_iteration: dict[int, dict[str, Any]] = {}
        for edit in self.edits:
            for key, value in edit.changes:
                if edit.iteration < iteration or key not in changes:
                    by_iteration.setdefault(edit.iteration, {})[key] = value
        from_the_start = {}
        if iteration == 0:
            from_the_start = dict(changes)
        else:
            by_iteration.setdefault(iteration, {}).update(changes)
        edits = [Edit(at, tuple(values.items())) for at, values in by_iteration.items()]
        return self.changed({**from_the_start, "edits": edits})

    def _with_edits(self, edits: Iterable[Edit]) -> Self:
        """Return the settings with these edits, each checked against the settings that it meets.

        A change to the value that a setting already has is dropped.
        """
        before = self
        kept = []
        for edit in sorted(edits, key=lambda edit: edit.iteration):
            after = before._after(edit)
            if keys := after.differences(before):
                kept.append(Edit(edit.iteration, tuple((key, getattr(after, key)) for key in keys)))
            before = after
        if len(kept) > MAX_EDITS:
            raise InputError(f"edits has more than {MAX_EDITS} entries.", "edits")
        return self.model_copy(update={"edits": tuple(kept)}) if kept else self

    def _after(self, edit: Edit) -> Self:
        try:
            for key, _ in edit.changes:
                if self.setting(key).control.effect != "branch":
                    raise InputError(f"{key} cannot change during a run.", key)
            return self.changed(dict(edit.changes))
        except InputError as error:
            raise InputError(f"In the edit at iteration {edit.iteration}, {error}", error.key) from None

    # Comparing two runs.

    def differences(self, other: "Settings", *effects: str) -> list[str]:
        """Return the keys whose values differ, or only those with one of these effects."""
        return [key for key in self._keys_with(effects) if getattr(self, key) != getattr(other, key)]

    @classmethod
    @cache
    def _keys_with(cls, effects: tuple[str, ...]) -> list[str]:
        """Return the keys that have one of these effects, or all keys if no effect is given."""
        effect_of = {key: setting.control.effect for key, setting in cls.declared().items()}
        effect_of["edits"] = "branch"
        return [key for key, effect in effect_of.items() if not effects or effect in effects]

    def changes_from(self, other: "Settings") -> list[str]:
        """Return the keys that make this another run, and not the same one shown in another way."""
        return self.differences(other, "restart", "branch", "extend")

    def breaches(self, wanted: "Settings", locked: Iterable[str]) -> list[str]:
        """Return the locked keys that differ from the wanted ones, at the start or after any edit."""
        differing = set(self.differences(wanted))
        for moment in self._moments_of_change(wanted):
            differing.update(self.at(moment).differences(wanted.at(moment)))
        return sorted(differing.intersection(locked))

    def parting(self, other: "Settings") -> int | None:
        """Return how many steps two runs that start alike have in common, or None if they never part."""
        for moment in self._moments_of_change(other):
            if self.at(moment).differences(other.at(moment), "branch"):
                return moment
        return None

    def _moments_of_change(self, other: "Settings") -> list[int]:
        return sorted({0, *(edit.iteration for edit in (*self.edits, *other.edits))})

    # A lab overrides the rest where it has more to say.

    @property
    def own_code(self) -> str:
        """The text of the student's estimators. Functions that a script gave have none."""
        key = self.code_key()
        code = getattr(self, key) if key else ""
        return code if isinstance(code, str) else ""

    def with_code(self, code: object) -> dict[str, Any]:
        """Return the changes that put a student's estimators to work."""
        return {str(self.code_key()): code}

    def code_template(self) -> str:
        """Return the code that the editor starts with, if the one that learns from pairs does not suit."""
        return ""

    def applies(self, key: str) -> bool:
        """Return whether the setting has any effect, with the others as they are."""
        return self.setting(key).control.applies(self)

    def suggested(self, key: str) -> tuple[float, ...]:
        """Return what switching on an empty list fills in."""
        return self.setting(key).control.suggested or self.setting(key).default

    def with_file(self, changes: Mapping[str, Any], dropped: bool = False) -> dict[str, Any]:
        """Return a choice of pictures, with what must change too. A dropped file names no one setting."""
        return dict(changes)

    def with_table(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Return the changes that bring in a table, with what must change too."""
        return dict(changes)

    def in_use(self, key: str) -> tuple[str, ...]:
        """Return the columns that a setting stands for, also when it names none."""
        return getattr(self, key)

    def names_for(self, key: str) -> tuple[str, ...]:
        """Return what the form offers for a setting whose widget is "name"."""
        return ()

    def check_complete(self) -> None:
        """Refuse to run while a file is still to be chosen. The form passes through such settings."""

    def remark(self) -> str:
        """Return what the user must know of how their data were taken."""
        return ""

    def spelt(self, key: str, most: int) -> str:
        """Return a value as one would type it, in at most so many characters."""
        return spell(getattr(self, key))[:most] or "none"


@cache
def _declared(model: type[Settings]) -> dict[str, Setting]:
    """Return a `Setting` for each of the model's fields, from its annotation and its `Control`."""
    settings = {}
    for key, field in model.model_fields.items():
        if key == "edits":
            continue
        (control,) = (item for item in field.metadata if isinstance(item, Control))
        is_list = get_origin(field.annotation) is tuple
        item_type: Any = get_args(field.annotation)[0] if is_list else field.annotation
        is_typed_as_text = control.file or control.widget == "code"
        kind = str if is_typed_as_text else get_origin(item_type) or item_type
        settings[key] = Setting(key, control, kind, is_list, field.default)
    settings["seed"] = settings.pop("seed")  # It is inherited, so it would come first.
    return settings
