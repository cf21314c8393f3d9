"""A fenced block of TOML in a lesson. Every mistake in one is reported with its line."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError, ValidationInfo, field_validator

from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import did_you_mean
from estlab.engine.lessons.notes import without_notes

# A description ends the sentence "The key must be …".
Text = Annotated[str, Field(description="text in quotes")]
Texts = Annotated[list[str], Field(default_factory=list, description="a list of texts in quotes")]
Switch = Annotated[bool, Field(description="true or false")]
Count = Annotated[int, Field(ge=0, description="a whole number, 0 or more")]

_SHOWN_TO_STUDENTS = ("ask", "choices", "answer", "solution")
_TOML_RULES = (
    "Text takes straight quotes, and '''three single ones''' if it has LaTeX. Decimals take a point."
)
# In double quotes, TOML reads the start of \theta, \beta, \frac, \rho and \nu as a control character.
_LOST_BACKSLASH = re.compile(r"[\t\b\f]|\r(?!\n)|\$[^$]*\n(u|eq|abla)\b")


class Keys(BaseModel, strict=True, extra="forbid"):
    """The base of the classes that say which keys a block takes."""

    @field_validator("*")
    @classmethod
    def _keeps_its_backslashes(cls, value: Any, info: ValidationInfo) -> Any:
        texts = value if isinstance(value, list) else [value]
        if _LOST_BACKSLASH.search("".join(map(str, texts))):
            key = info.field_name
            raise InputError(
                f"{key} has a backslash in double quotes. Put it in '''three single quotes'''.", key
            )
        return value


SomeKeys = TypeVar("SomeKeys", bound=Keys)


def mistake(line: int, message: str) -> InputError:
    """Return the error for a mistake on this line of the lesson."""
    return InputError(f"line {line}: {message}", line=line)


@dataclass(frozen=True)
class FencedBlock:
    kind: str  # It is "lesson", "experiment" or "question".
    line: int  # Its opening fence is on this line.
    text: str

    def values(self) -> dict[str, Any]:
        """Return the block's keys and values. A question's texts come without the lecturer's notes."""
        values = self._as_written()
        if self.kind == "question":
            for key in values.keys() & _SHOWN_TO_STUDENTS:
                values[key] = _without_notes(values[key])
        return values

    def _as_written(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except (ValueError, RecursionError) as error:
            cause = str(error)
            lines_down = self.text.count("\n")
            if place := re.search(r" \(at line (?P<line>\d+).*\)", cause):
                cause = cause.removesuffix(place.group())
                lines_down = int(place["line"])
            raise mistake(self.line + lines_down, f"this is not valid TOML: {cause}. {_TOML_RULES}") from None

    def line_of(self, key: str | None, after: str = "") -> int:
        """Return the line that sets this key, after the text `after`. If none does, return the block's."""
        if not key:
            return self.line
        sets_the_key = re.compile(rf"^[ \t\[]*{re.escape(key)}[ \t]*[=\].]", re.MULTILINE)
        found = sets_the_key.search(self.text, max(self.text.find(after), 0))
        if not found:
            return self.line
        return self.line + 1 + self.text.count("\n", 0, found.start())

    @contextmanager
    def blamed(self, key: str | None = None, after: str = "") -> Iterator[None]:
        """Give an InputError from within the line of this key, or else of the key that it names."""
        try:
            yield
        except InputError as error:
            raise mistake(self.line_of(key or error.key, after), str(error)) from None

    def read(self, model: type[SomeKeys], values: Any, where: str, after: str = "") -> SomeKeys:
        """Return the values as the model, or refuse them. A message calls their place `where`."""
        with self.blamed(after=after):
            try:
                return model.model_validate(values)
            except ValidationError as error:
                raise _refusal(model, error, where) from None


def _refusal(model: type[Keys], error: ValidationError, where: str) -> InputError:
    """Return pydantic's first complaint in an author's words."""
    place = error.errors()[0]["loc"]
    if not place:
        return InputError(f"{where} must be a table.")
    key = str(place[0])
    known = model.model_fields
    if key in known:
        return InputError(f"{key} must be {known[key].description}.", key)
    hint = did_you_mean(key, known) or f" It takes {', '.join(known)}."
    return InputError(f"{key} is not a key of {where}.{hint}", key)


def _without_notes(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_notes(item) for item in value]
    if not isinstance(value, str):
        return value
    public = without_notes(value)
    # A space that a note left behind would give the right choice away.
    return value if public == value else public.strip()
