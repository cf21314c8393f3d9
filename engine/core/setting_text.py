"""Reads a setting as a person types it, with a decimal point or a decimal comma."""

import re
from decimal import Decimal
from typing import Any

from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import MAX_LIST, Setting
from estlab.engine.core.settings.control import LONGEST_QUOTE

_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.ASCII)  # It matches -1.5e3.
# It matches 1,250.5 and 10 000, with the same gap between all groups of three digits.
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<gap>[,_'’\s])\d{3}((?P=gap)\d{3})*(\.\d+)?")
_LIST_SEPARATOR = re.compile(r"\s*;\s*|\s*,\s+|\s+")  # A comma counts only with a space after it.
_LONGEST_NUMBER = 60  # No real number needs more characters, and exact sums of huge ones are slow.

# East Asian keyboards type full-width forms, which lie at a fixed distance from their ASCII twins.
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
# Word processors type dashes for a minus, and Fortran writes 1.0D+03.
_TO_ASCII = _FULL_WIDTH | str.maketrans("−–‐‑EDd", "----eee")
_SWAP_MARKS = str.maketrans(".,", ",.")


def spellings(text: str) -> dict[str, str]:
    """Return the number as Python writes it, for each decimal mark under which the text is a number.

    For example, "1,250" gives {".": "1250", ",": "1.250"}, and "1,5" gives {",": "1.5"}.
    """
    text = text.strip().translate(_TO_ASCII)
    found = {}
    for mark, with_point in ((".", text), (",", text.translate(_SWAP_MARKS))):
        if _PLAIN.fullmatch(with_point):
            found[mark] = with_point
        elif grouped := _GROUPED.fullmatch(with_point):
            found[mark] = with_point.replace(grouped["gap"], "")
    return found


def parse_setting(setting: Setting, text: str) -> Any:
    """Return the value that `text` spells. Its limits are checked later, with the other settings."""
    text = text.strip()
    if setting.kind is bool:
        return {"true": True, "false": False}.get(text.lower(), text)
    if setting.kind is tuple:
        raise setting.refusal(text)
    if setting.control.widget == "columns":
        return [name.strip() for name in re.split("[,;]", text) if name.strip()]
    if setting.kind is str:
        return re.findall(r"[^\s,;\[\]\"']+", text) if setting.is_list else text
    if not setting.is_list:
        return _converted(setting, _number(setting, text))
    if text and setting.control.longest == 1:  # Here a comma cannot separate two numbers.
        return [_converted(setting, _number(setting, text))]
    numbers = [number for word in _words_of_list(setting, text) for number in _range(setting, word)]
    return [_converted(setting, number) for number in numbers]


def _converted(setting: Setting, number: Decimal) -> int | float:
    """Return an int where one is wanted and the number is whole. Validation refuses any other."""
    is_whole = number == number.to_integral_value()
    return int(number) if setting.kind is int and is_whole else float(number)


def _number(setting: Setting, text: str) -> Decimal:
    """Return the one number that the text can mean. 1,250 could be a decimal, or have thousands."""
    found = spellings(text.removesuffix(setting.control.unit))
    if not found or len(text) > _LONGEST_NUMBER:
        raise setting.refusal(text)
    meanings = [Decimal(spelling) for spelling in found.values()]
    as_decimal = min(meanings, key=abs)
    as_thousands = max(meanings, key=abs)
    if as_decimal == as_thousands or not setting.allows(as_thousands):
        return as_decimal
    if setting.kind is int:  # Nobody writes a count with three decimals.
        return as_thousands
    if "." in text:  # The app itself writes decimal points.
        return as_decimal
    both = f"{as_thousands} or {as_decimal.normalize():f}"
    raise InputError(f"{setting.key}: {text} could be {both}. Type one.", setting.key)


def _words_of_list(setting: Setting, text: str) -> list[str]:
    """Split a list at spaces and semicolons, and at bare commas where they cannot be decimal commas."""
    text = text.strip("[] ")
    if not text:
        return []
    words = _LIST_SEPARATOR.split(text.strip(",; "))
    if len(words) == 1 and ":" not in text:
        words = words[0].split(",")
        if len(words) == 2 and setting.kind is float and "." not in text:
            first, second = words
            if not second.startswith(("-", "+", "−")):
                advice = f"Type {first}.{second} for one number, or {first}; {second} for two."
                raise InputError(f"{setting.key}: {text} is ambiguous. {advice}", setting.key)
    if any(re.match(r"0\d", word) for word in words):  # The 000 of 10 000 would be read as a number.
        raise InputError(
            f"{setting.key}: write the numbers of a list without separators inside.", setting.key
        )
    return words


def _range(setting: Setting, word: str) -> list[Decimal]:
    """Return the numbers that one word stands for. It is one number, or first:step:last."""
    parts = [_number(setting, part) for part in word.split(":")]
    if len(parts) == 1:
        return parts
    if len(parts) == 3:
        first, step, last = parts
        if step and 0 <= (last - first) / step < MAX_LIST:
            return [first + index * step for index in range(int((last - first) / step) + 1)]
    advice = f"A range is first:step:last, with at most {MAX_LIST} values."
    raise InputError(f"{setting.key}: {word[:LONGEST_QUOTE]} is not a range. {advice}", setting.key)
