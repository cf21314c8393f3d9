"""The errors that a user can mend."""


class InputError(Exception):
    """Bad input. The message names the cause; `key` is the setting at fault, and `line` the line."""

    def __init__(self, message: str, key: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.key = key
        self.line = line


class Halted(Exception):
    """A lab's next step has no usable result, as when training diverges. The message says why."""
