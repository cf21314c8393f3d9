"""Finds installed fonts for the letters that the usual font lacks, such as those of Chinese and Japanese."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

from matplotlib import font_manager, rcParams
from matplotlib.ft2font import FT2Font

from estlab.engine.core.charts import Flow, Image, Panel, Picture, Sheet, Story, VerticalRule, Words
from estlab.engine.files.figures.style import USUAL_FAMILY

_MOST_NAMED = 8  # The advice names this many of the missing letters.

# Many fonts have no bold form. matplotlib then takes the plain one, and need not say so.
logging.getLogger(font_manager.__name__).addFilter(
    lambda record: not record.getMessage().startswith("findfont: Failed to find font weight")
)


@dataclass(frozen=True)
class _Fallback:
    families: list[str]  # These fonts have letters that the usual one lacks.
    missing: frozenset[str]  # No font has these.
    not_truetype: frozenset[str]  # These come from fonts of another kind.


def use_fonts_for(texts: Iterable[str]) -> None:
    """Add the fonts that these texts need to matplotlib's settings. Call it inside `styled`."""
    families = _fallback_for(unusual_letters("".join(texts))).families
    if families:
        rcParams["font.family"] = list(dict.fromkeys([*rcParams["font.family"], *families]))


def letters_to_outline(texts: Iterable[str]) -> frozenset[str]:
    """Return the letters whose fonts are not TrueType. matplotlib could embed those only as Type 3."""
    return _fallback_for(unusual_letters("".join(texts))).not_truetype


def font_advice(panels: Iterable[Panel]) -> str:
    """Return words that name the panels' letters that no installed font has, or no text if there are none."""
    missing = sorted(_fallback_for(unusual_letters("".join(texts_in(panels)))).missing)
    if not missing:
        return ""
    letters = " ".join(missing[:_MOST_NAMED])
    if len(missing) > _MOST_NAMED:
        letters += " and more"
    return (
        f"No installed font has {letters}, so the figure shows boxes. Install a font with these letters, "
        "such as Noto Sans CJK for Chinese and Japanese, and start the app again."
    )


def texts_in(panels: Iterable[Panel]) -> Iterator[str]:
    """Yield every text that a figure of these panels may show."""
    for panel in panels:
        yield from (panel.title, panel.subtitle, panel.note, panel.remark)
        yield from (panel.x.label, panel.y.label, panel.colour_label)
        yield from (entry.label for entry in panel.legend)
        for mark in panel.marks:
            match mark:
                case Words() | VerticalRule() | Image():
                    yield mark.name
                case Picture():
                    yield from (mark.label, mark.caption)
                case Story():
                    yield from (mark.name, *mark.phases, *mark.equations)
                case Sheet():
                    yield from (text for row in mark.texts() for text in row)
                case Flow():
                    yield from texts_in(box.panel for box in mark.boxes)


def unusual_letters(text: str) -> frozenset[str]:
    """Return the text's visible characters that the usual font lacks."""
    return frozenset(letter for letter in set(text) - _usual_letters() if letter.isprintable())


@cache
def _usual_letters() -> frozenset[str]:
    font = FT2Font(font_manager.findfont(USUAL_FAMILY))
    return frozenset(map(chr, font.get_charmap()))


@lru_cache(maxsize=64)
def _fallback_for(letters: frozenset[str]) -> _Fallback:
    """Return few fonts that have the letters between them, by always taking the one that adds most."""
    if not letters:
        return _Fallback([], letters, letters)
    files_of: dict[str, list[str]] = {}
    letters_of: dict[str, set[str]] = {}
    truetype = set()
    for path, font in _installed_fonts():
        found = {letter for letter in letters if font.get_char_index(ord(letter))}
        if found:
            files_of.setdefault(font.family_name, []).append(path)
            letters_of.setdefault(font.family_name, found)
            if _is_truetype(font):
                truetype.add(font.family_name)

    families = []
    missing = letters
    not_truetype: set[str] = set()
    while any(found & missing for found in letters_of.values()):
        # Of equally good fonts, a TrueType one can go into a PDF, and one without serifs is like the usual.
        best = max(
            letters_of, key=lambda name: (len(letters_of[name] & missing), name in truetype, "Sans" in name)
        )
        if best not in truetype:
            not_truetype |= letters_of[best] & missing
        for path in files_of[best]:
            font_manager.fontManager.addfont(path)
        families.append(best)
        missing -= letters_of[best]
    return _Fallback(families, missing, frozenset(not_truetype))


def _is_truetype(font: FT2Font) -> bool:
    """Return whether the font has TrueType outlines. Its table `maxp` then has version 1.0, and else 0.5."""
    table = font.get_sfnt_table("maxp")
    return table is not None and table["version"] == (1, 0)


def _installed_fonts() -> Iterator[tuple[str, FT2Font]]:
    """Yield each font that is installed now, with its path. matplotlib's own list may be older."""
    for path in sorted(font_manager.findSystemFonts()):
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):
            continue
        # The letters of the font Last Resort are all boxes.
        is_placeholder = "lastresort" in font.family_name.replace(" ", "").lower()
        if font.scalable and not is_placeholder:
            yield path, font
