"""Reads a setting as a person types it, with a decimal point or a decimal comma."""

import re
from decimal import Decimal
from typing import Any

from engine.errors import InputError
from engine.settings import MAX_LIST, Setting

_NUMBER = re.compile(r"[+-]?(\d{1,30}\.?\d{0,30}|\.\d{1,30})(e[+-]?\d{1,3})?", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}((,\d{3}){1,9}|(\.\d{3}){1,9})")


def read_typed(setting: Setting, text: str) -> Any:
    """The value that `text` spells. Limits are checked later, with the other settings."""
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
    plain = re.sub(r"[\s_'](?=\d{3}(?!\d))", "", text.removesuffix(setting.control.unit).strip())
    plain = plain.replace("−", "-")
    if _GROUPED.fullmatch(plain) and ("," in plain or setting.kind is int):
        thousands = Decimal(re.sub("[,.]", "", plain))
        if len(re.findall("[,.]", plain)) > 1:
            return thousands
        # 1,250 has two readings. Nobody writes a count with three decimals, and limits may rule one out.
        decimal = Decimal(plain.replace(",", ".")).normalize()
        if not setting.allows(thousands):
            return decimal
        if setting.kind is int:
            return thousands
        raise InputError(f"{setting.key}: {text} could be {thousands} or {decimal:f}. Type one.", setting.key)
    plain = plain.replace(",", ".")
    if not _NUMBER.fullmatch(plain):
        raise setting.refusal(text)
    return Decimal(plain)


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
