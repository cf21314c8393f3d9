"""The user's choices of how to read a table. They follow its name, as in scope.csv#row 7#rows 17-136."""

import re
from dataclasses import dataclass
from pathlib import Path

from estlab.engine.core.errors import InputError

# Where two separators fit a file equally well, the earlier one is taken. No line of text holds a NUL.
SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "none": "\0", "space": " "}
DECIMAL_MARKS = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class ReadingOption:
    """What the user may write for one field of a `Reading`."""

    label: str
    pattern: str  # A value must match this regular expression.
    example: str
    words: tuple[str, ...] = ()  # All the values, if they are few enough for a list.

    @classmethod
    def among(cls, label: str, *words: str) -> "ReadingOption":
        """Return a choice whose value is one of the words."""
        return cls(label, "|".join(words), " or ".join(words), words)


_RANGE = r"[1-9]\d{0,8}-([1-9]\d{0,8})?"
CHOICES = {
    "row": ReadingOption("Names are in row", r"\d{1,7}", "5, or 0 for no names"),
    "rows": ReadingOption("Rows of data", _RANGE, "6-120, or 6- for all from 6 on"),
    "columns": ReadingOption("Columns", _RANGE, "2-4, or 2- for all from 2 on"),
    "separator": ReadingOption.among("Separator", *SEPARATORS),
    "decimal": ReadingOption.among("Decimal mark", *DECIMAL_MARKS),
    "samples": ReadingOption.among("Samples run", "down", "across"),
}
_NAME_WITH_OPTIONS = re.compile(r"(?P<name>.*?\.\w{1,4}) ?(?P<options>#.+)")
_OPTION = re.compile(rf"#({'|'.join(CHOICES)}) ([^#]*)")


@dataclass(frozen=True)
class Reading:
    """The choices, as the user wrote them. An empty one is left to the reader.

    Rows and columns are the file's own, counted from 1.
    """

    sheet: str = ""  # In a file of arrays, this is the variable whose length the others must have.
    usual_variable: str = ""  # It stands in for an empty `sheet`. The setting gives it, and not the user.
    row: str = ""
    rows: str = ""
    columns: str = ""
    separator: str = ""
    decimal: str = ""
    samples: str = ""

    def __post_init__(self) -> None:
        for key, choice in CHOICES.items():
            value = getattr(self, key)
            if value and not re.fullmatch(choice.pattern, value):
                raise InputError(f"{key} takes {choice.example}, not {value}.")

    @property
    def row_slice(self) -> slice:
        """The chosen rows, counted from 0."""
        return _as_slice(self.rows)

    @property
    def column_slice(self) -> slice:
        """The chosen columns, counted from 0."""
        return _as_slice(self.columns)

    def name(self, path: Path) -> Path:
        """Return the path with these choices after its name. `split_options` undoes this."""
        parts = [path.name]
        if self.sheet:
            parts.append(self.sheet)
        parts += [f"{key} {getattr(self, key)}" for key in CHOICES if getattr(self, key)]
        return path.with_name("#".join(parts))


def split_options(path: Path) -> tuple[Path, Reading]:
    """Return the file's own path, and the choices that follow its name."""
    found = _NAME_WITH_OPTIONS.fullmatch(path.name)
    if found is None or path.exists():  # A file may really have a # in its name.
        return path, Reading()
    choices = {key: value.strip() for key, value in _OPTION.findall(found["options"])}
    sheet = _OPTION.sub("", found["options"]).removeprefix("#")
    return path.with_name(found["name"]), Reading(sheet, **choices)


def _as_slice(text: str) -> slice:
    """Return slice(5, 120) for "6-120", slice(5, None) for "6-", and slice(0, None) for no text."""
    first, _, last = text.partition("-")
    return slice(int(first or 1) - 1, int(last) if last else None)
