"""The user's choices of how to read a table. They follow its name, as in scope.csv#row 7#rows 17-136."""

import re
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from estlab.engine.core.errors import InputError

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "none": "\0", "space": " "}
MARKS = {"point": ".", "comma": ","}
_RANGE = r"[1-9]\d{0,8}-([1-9]\d{0,8})?"


def _choice(label: str, words: tuple[str, ...] = (), pattern: str = "", example: str = "") -> Any:
    about = {"label": label, "words": words, "pattern": pattern or "|".join(words)}
    return field(default="", metadata=about | {"example": example or " or ".join(words)})


@dataclass(frozen=True)
class Reading:
    """A choice that is empty is left to the reader. Rows and columns are the file's own, counted from 1."""

    sheet: str = ""  # or the variable whose length counts
    usual_variable: str = ""  # It counts if no sheet is chosen. The setting gives it, and not the user.
    row: str = _choice("Names are in row", pattern=r"\d{1,7}", example="5, or 0 for no names")
    rows: str = _choice("Rows of data", pattern=_RANGE, example="6-120, or 6- for all from 6 on")
    columns: str = _choice("Columns", pattern=_RANGE, example="2-4, or 2- for all from 2 on")
    separator: str = _choice("Separator", tuple(SEPARATORS))
    decimal: str = _choice("Decimal mark", tuple(MARKS))
    samples: str = _choice("Samples run", ("down", "across"))

    def __post_init__(self) -> None:
        for key, choice in CHOICES.items():
            if (value := getattr(self, key)) and not re.fullmatch(choice["pattern"], value):
                raise InputError(f"{key} takes {choice['example']}, not {value}.")

    def name(self, path: Path) -> Path:
        options = [self.sheet, *(f"{key} {value}" for key in CHOICES if (value := getattr(self, key)))]
        return path.with_name("#".join([path.name, *filter(None, options)]))


CHOICES = {choice.name: choice.metadata for choice in fields(Reading) if choice.metadata}
_OPTION = re.compile(rf"#({'|'.join(CHOICES)}) ([^#]*)")


def span(text: str) -> slice:
    first, _, last = text.partition("-")
    return slice(int(first or 1) - 1, int(last) if last else None)


def split_options(path: Path) -> tuple[Path, Reading]:
    found = None if path.exists() else re.fullmatch(r"(.*?\.\w{1,4}) ?(#.+)", path.name)
    if found is None:
        return path, Reading()
    options = {key: value.strip() for key, value in _OPTION.findall(found[2])}
    return path.with_name(found[1]), Reading(_OPTION.sub("", found[2])[1:], **options)
