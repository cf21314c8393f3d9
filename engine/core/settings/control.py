"""One setting: how it is shown, which values it takes, and how a wrong one is refused."""

import dataclasses
import difflib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import Field, InstanceOf

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.wording import counted

MAX_LIST = 60
LONGEST_QUOTE = 40  # A message repeats so many characters of a wrong value.
_LONGEST_GUESS = 80  # Comparing longer words would be slow, and no name is that long.

FileName = str | InstanceOf[DataFile]  # It is one of the setting's options, or a file that has been read.

# A change starts the run again, branches it from the moment shown, moves its end, or only redraws it.
Effect = Literal["restart", "branch", "extend", "redraw"]
Widget = Literal["", "painted", "code", "columns", "name", "pair"]  # Each sets a value that is not typed.


@dataclass(frozen=True, eq=False)
class Control:
    """How one setting is shown and checked."""

    group: str
    label: str
    help: str = ""
    unit: str = ""
    limits: tuple[float, float] | None = None  # They hold for a number, or for each number in a list.
    slider: tuple[float, float] | None = None  # This range is worth dragging through.
    log: bool = False
    options: Mapping[str, str] = dataclasses.field(default_factory=dict)  # Each value has its label.

    # These are for a list.
    suggested: tuple[float, ...] = ()  # Switching on an empty list fills these in.
    sweeps: str = ""  # It names the setting that the list sweeps, which gets a switch for it.
    longest: int = MAX_LIST
    repeats: bool = False  # The list keeps its order and its repeated values.
    table: str = ""  # Lists with the same table are its columns: they keep their order, and have one length.

    # These are for a setting that names a file.
    file: str = ""  # It is the kind of file that may stand in place of an option. See files/data_files.py.
    variable: str = ""  # In a file with several arrays, the one of this name sets the table's length.
    sample: Callable[[], DataFile] | None = None  # It gives the table that is used while none is chosen.
    roles: tuple[str, ...] = ()  # These settings are chosen along with the table.

    applies: Callable[[Any], bool] = lambda settings: True  # The form hides a setting that has no effect.
    widget: Widget = ""
    effect: Effect = "restart"

    def field(self, default: Any, help: str = "") -> Any:
        """Declare a setting in a `Settings` class, with its default and the sentences that explain it."""
        declaration = Field(default)
        declaration.metadata.append(replace(self, help=help or self.help))
        return declaration


@dataclass(frozen=True)
class Setting:
    """A control, together with the key, the type and the default that its declaration gave it."""

    key: str
    control: Control
    kind: type  # It is int, float, bool or str, or tuple for a point of a drawing.
    is_list: bool
    default: Any

    def expects(self) -> str:
        """Describe the values that are allowed, in words that can follow "must be"."""
        control = self.control
        options = ", ".join(control.options)
        if control.file:
            path = "the path of a folder" if control.file == "pictures" else "the path of a file"
            named = ", ".join(option for option in control.options if option)  # "" stands for no file.
            return f"{named} or {path}" if named else path
        if options:
            return f"a list of any of {options}" if self.is_list else f"one of {options}"
        if control.widget == "columns":
            return f"a list of up to {counted(control.longest, 'column name')}"
        if control.limits is None:
            return "true or false" if self.kind is bool else "text"
        noun = {int: "whole number", float: "number", tuple: "[x, y] point"}[self.kind]
        amount = f"a list of up to {control.longest} {noun}s" if self.is_list else f"a {noun}"
        low, high = control.limits
        return f"{amount} from {spell(low)} to {spell(high)}"

    def allows(self, item: Any) -> bool:
        """Return whether this value, or this item of a list, is among the options or within the limits."""
        if self.control.options:
            is_a_file = bool(self.control.file) and isinstance(item, DataFile)
            return is_a_file or item in self.control.options
        if isinstance(item, tuple):
            return all(map(self.allows, item))
        if self.control.limits is None:
            return True
        low, high = self.control.limits
        return low <= item <= high

    def names_a_file(self, value: Any) -> bool:
        """Return whether this value is the path of a file that has yet to be read."""
        return bool(self.control.file) and type(value) is str and value not in self.control.options

    def in_words(self, value: Any) -> str:
        """Return a value as the form shows it: by its option's label, or with its unit."""
        if isinstance(value, bool):
            return "on" if value else "off"
        items = value if self.is_list else [value]
        words = ", ".join(self.control.options.get(spell(item)) or spell(item) for item in items)
        return f"{words} {self.control.unit}".strip() if words else "none"

    def refusal(self, value: Any) -> InputError:
        """Return the error that says why this value is wrong."""
        if isinstance(value, str):
            given = f'the text "{value}"'
            hint = did_you_mean(value, self.control.options)
        else:
            given = spell(value)
            hint = ""
        if len(given) > LONGEST_QUOTE:
            given = given[:LONGEST_QUOTE] + "…"
        return InputError(f"{self.key} must be {self.expects()}, not {given}.{hint}", self.key)

    def typed(self, value: Any) -> Any:
        """Return a value from a file or a script as the declared type, where that changes no meaning.

        TOML has lists and no tuples, and reads 1e6 as a float. A list of one item needs no brackets.
        """
        if not self.is_list:
            return self._typed_item(value)
        control = self.control
        is_lone_number = type(value) in (int, float) and (control.longest == 1 or control.repeats)
        is_lone_name = isinstance(value, str) and control.widget == "columns"
        if is_lone_number or is_lone_name:
            value = [value]
        if not isinstance(value, list | tuple):
            return self._typed_item(value)  # Validation will refuse it.
        if len(value) > control.longest:
            raise InputError(
                f"{self.key} has {len(value):,} values; the limit is {control.longest}.", self.key
            )
        return tuple(map(self._typed_item, value))

    def _typed_item(self, item: Any) -> Any:
        if self.kind is tuple and isinstance(item, list):
            return tuple(item)
        if self.kind is int and isinstance(item, float) and item.is_integer():
            return int(item)
        return item

    def checked(self, value: Any) -> Any:
        """Return the value as it is kept, or refuse it. A list whose order means nothing is sorted."""
        items = value if self.is_list else [value]
        for item in items:
            if not self.allows(item):
                raise self.refusal(item)
        control = self.control
        if not self.is_list or self.kind is tuple or control.table or control.repeats:
            return value
        if control.widget == "columns":
            return tuple(dict.fromkeys(value))
        if control.options:
            return tuple(option for option in control.options if option in value)
        return tuple(sorted(set(value)))


def spell(value: Any) -> str:
    """Write a value as one would type it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, DataFile):
        return value.name
    if isinstance(value, tuple | list):
        return ", ".join(map(spell, value))
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the known word most like this one, after a space, or else ""."""
    close = difflib.get_close_matches(word.lower()[:_LONGEST_GUESS], list(known), n=1)
    if not close or close[0] == word:
        return ""
    return f" Did you mean {close[0]}?"
