"""Settings are declared once. The form, validation, files, template and reference all come from that."""

import difflib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from engine.errors import InputError

MAX_LIST = 60


@dataclass(frozen=True, eq=False)
class Control:
    """How one setting is shown and checked. Goes in the field's `Annotated`."""

    group: str
    label: str
    help: str
    unit: str = ""
    limits: tuple[float, float] | None = None  # of a number, or of each number in a list
    slider: tuple[float, float] | None = None  # the range that is worth dragging through
    log: bool = False
    options: Mapping[str, str] = field(default_factory=dict)  # value: label
    suggested: tuple[float, ...] = ()  # what switching on an empty list fills in
    applies: Callable[[Any], bool] = lambda settings: True
    effect: Literal["restart", "redraw"] = "restart"


@dataclass(frozen=True)
class Setting:
    key: str
    control: Control
    kind: type  # int, float, bool or str
    is_list: bool
    default: Any

    def expects(self) -> str:
        """The values allowed, to follow "must be"."""
        if self.control.options:
            names = ", ".join(self.control.options)
            return f"a list of any of {names}" if self.is_list else f"one of {names}"
        if self.control.limits is None:
            return "true or false" if self.kind is bool else "text"
        noun = "whole number" if self.kind is int else "number"
        low, high = map(spell, self.control.limits)
        amount = f"a list of up to {MAX_LIST} {noun}s" if self.is_list else f"a {noun}"
        return f"{amount} from {low} to {high}"

    def allows(self, item: Any) -> bool:
        if self.control.options:
            return item in self.control.options
        return self.control.limits is None or self.control.limits[0] <= item <= self.control.limits[1]

    def refusal(self, value: Any) -> InputError:
        given = f'the text "{value}"' if isinstance(value, str) else spell(value)
        given = given if len(given) <= 40 else given[:40] + "…"
        hint = did_you_mean(value, self.control.options) if isinstance(value, str) else ""
        return InputError(f"{self.key} must be {self.expects()}, not {given}.{hint}", self.key)


class Settings(BaseModel):
    """The base of every lab's settings. Make them with `of` or `changed`, which raise InputError."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    seed: Annotated[
        int,
        Control(
            "Monte Carlo",
            "Seed",
            "Picks the random draws. The same seed gives the same numbers.",
            limits=(0, 2**63 - 1),
        ),
    ] = 1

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
        try:
            return cls.model_validate({key: _tidy(cls.setting(key), value) for key, value in values.items()})
        except ValidationError as error:
            first = error.errors()[0]
            raise cls.setting(str(first["loc"][0])).refusal(first["input"]) from None

    @field_validator("*")
    @classmethod
    def _within_limits(cls, value: Any, info: ValidationInfo) -> Any:
        setting = cls.setting(str(info.field_name))
        for item in value if setting.is_list else [value]:
            if not setting.allows(item):
                raise setting.refusal(item)
        if not setting.is_list:
            return value
        order = list(setting.control.options).index if setting.control.options else None
        return tuple(sorted(set(value), key=order))

    def changed(self, changes: Mapping[str, Any]) -> Self:
        return self.of({**dict(self), **changes})

    def differences(self, other: "Settings") -> list[str]:
        return [key for key, value in self if value != getattr(other, key)]

    def restarts(self, other: "Settings") -> list[str]:
        """The differences that change the numbers, and not just how they are shown."""
        return [key for key in self.differences(other) if self.setting(key).control.effect == "restart"]


@cache
def _declared(model: type[Settings]) -> dict[str, Setting]:
    settings = {}
    for key, info in model.model_fields.items():
        is_list = get_origin(info.annotation) is tuple
        kind: Any = get_args(info.annotation)[0] if is_list else info.annotation
        (control,) = (item for item in info.metadata if isinstance(item, Control))
        settings[key] = Setting(key, control, kind, is_list, info.default)
    settings["seed"] = settings.pop("seed")  # inherited, so it would come first
    return settings


def _tidy(setting: Setting, value: Any) -> Any:
    """TOML has lists and not tuples, and reads 1e6 as a float."""

    def item(value: Any) -> Any:
        whole = setting.kind is int and isinstance(value, float) and value.is_integer()
        return int(value) if whole else value

    if setting.is_list and isinstance(value, list | tuple):
        if len(value) > MAX_LIST:
            raise InputError(
                f"{setting.key} has {len(value):,} values; the limit is {MAX_LIST}.", setting.key
            )
        return tuple(map(item, value))
    return item(value)


def spell(value: Any) -> str:
    """A value as one would type it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple | list):
        return ", ".join(map(spell, value))
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word.lower()[:80], list(known), n=1)
    return f" Did you mean {close[0]}?" if close and close[0] != word else ""
