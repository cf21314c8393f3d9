"""Reads a setting as a person types it, with a decimal point or a decimal comma."""

import re
from decimal import Decimal
from typing import Any

from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import MAX_LIST, Setting

_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,_'’\s])\d{3}(\1\d{3})*(\.\d+)?")
# Full-width digits, typographic minus signs, and the D of Fortran's 1.0D+03.
_PLAIN_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("−–‐‑EDd", "----eee")
_OTHER_MARK = str.maketrans(".,", ",.")
_LONGEST_NUMBER = 60


def spellings(text: str) -> dict[str, str]:
    """A number as Python writes it, under each decimal mark that can read it. 1,250 has two meanings."""
    text, found = text.strip().translate(_PLAIN_FORMS), {}
    for mark, written in ((".", text), (",", text.translate(_OTHER_MARK))):
        if _PLAIN.fullmatch(written):
            found[mark] = written
        elif grouped := _GROUPED.fullmatch(written):
            found[mark] = written.replace(grouped[1], "")
    return found


def parse_setting(setting: Setting, text: str) -> Any:
    """Give the value that `text` spells. Limits are checked later, with the other settings."""
    text = text.strip()
    if setting.kind is bool:
        return {"true": True, "false": False}.get(text.lower(), text)
    if setting.kind is tuple:
        raise setting.refusal(text)
    if setting.control.widget == "columns":
        return [name.strip() for name in re.split("[,;]", text) if name.strip()]
    if setting.kind is str:
        return re.findall(r"[^\s,;\[\]\"']+", text) if setting.is_list else text
    several = setting.is_list and (setting.control.longest > 1 or not text)
    numbers = _list(setting, text) if several else [_number(setting, text)]
    values = [int(n) if setting.kind is int and n == n.to_integral_value() else float(n) for n in numbers]
    return values if setting.is_list else values[0]


def _number(setting: Setting, text: str) -> Decimal:
    found = spellings(text.removesuffix(setting.control.unit))
    if not found or len(text) > _LONGEST_NUMBER:
        raise setting.refusal(text)
    meanings = sorted(map(Decimal, found.values()), key=abs)
    decimal, thousands = meanings[0], meanings[-1]
    # Nobody writes a count with three decimals, and limits may rule out one meaning of 1,250.
    if decimal == thousands or not setting.allows(thousands):
        return decimal
    if setting.kind is int:
        return thousands
    if "." in text:
        return decimal
    both = f"{thousands} or {decimal.normalize():f}"
    raise InputError(f"{setting.key}: {text} could be {both}. Type one.", setting.key)


def _list(setting: Setting, text: str) -> list[Decimal]:
    """Spaces or semicolons separate numbers. Bare commas do so only where they cannot be decimal commas."""
    text = text.strip("[] ")
    words = re.split(r"\s*;\s*|\s*,\s+|\s+", text.strip(",; ")) if text else []
    if len(words) == 1 and "," in words[0]:
        parts = words[0].split(",")
        if (
            len(parts) == 2
            and setting.kind is float
            and "." not in text
            and ":" not in text
            and parts[1][:1] not in "-+−"
        ):
            first, second = parts
            advice = f"Type {first}.{second} for one number, or {first}; {second} for two."
            raise InputError(f"{setting.key}: {text} is ambiguous. {advice}", setting.key)
        words = words if ":" in text else parts
    if any(re.match(r"0\d", word) for word in words):
        raise InputError(
            f"{setting.key}: write the numbers of a list without separators inside.", setting.key
        )
    return [number for word in words for number in _range(setting, word)]


def _range(setting: Setting, word: str) -> list[Decimal]:
    """One number, or first:step:last."""
    parts = [_number(setting, part) for part in word.split(":")]
    if len(parts) == 1:
        return parts
    if len(parts) != 3 or not parts[1] or not 0 <= (parts[2] - parts[0]) / parts[1] < MAX_LIST:
        advice = f"A range is first:step:last, with at most {MAX_LIST} values."
        raise InputError(f"{setting.key}: {word[:40]} is not a range. {advice}", setting.key)
    first, step, last = parts
    return [first + index * step for index in range(int((last - first) / step) + 1)]
