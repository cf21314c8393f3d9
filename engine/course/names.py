"""Compares names and IDs however they are written, and finds them in a file's path.

A *sign* is a name or an ID in one standard spelling: "Würfel, Jonas" and "wurfel_jonas" are both
"wurfeljonas", and "#0412" is "412".
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

Owner = TypeVar("Owner", bound=Hashable)

_MOST_WORDS = 8  # A longer stretch of a path is no name or e-mail address.
_SHORTEST_SIGN = 3  # A shorter sign would be found in a path by chance.
_SHORTEST_NUMBER = 4  # Paths are full of small numbers: the sheet's, the day's and the hour's.
_GERMAN_SPELLINGS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


def words_of(text: str) -> list[str]:
    """Split a text into words that have no capitals, accents or punctuation."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.findall(r"[^\W_]+", bare)


def _joined(words: Sequence[str]) -> str:
    """Join words into a sign. Numbers lose leading zeros, as in a spreadsheet, and do not run together."""
    sign = ""
    for word in words:
        if not word.isdigit():
            sign += word
            continue
        if sign[-1:].isdigit():
            sign += "-"
        sign += word.lstrip("0") or "0"
    return sign


def id_sign(text: str) -> str:
    """Give the sign of an ID, a user name or an e-mail address. Spaces in it do not count."""
    return _joined(words_of("".join(text.split())))


def name_signs(name: str) -> set[str]:
    """Give the signs of a name, with each of its words first. Canvas has Ada Lovelace as lovelaceada."""
    spelled_out = unicodedata.normalize("NFC", name.lower()).translate(_GERMAN_SPELLINGS)
    signs: set[str] = set()
    for words in (words_of(name), words_of(spelled_out)):
        signs.update(_joined(words[first:] + words[:first]) for first in range(len(words)))
    return signs


def are_alike(name: str, other: str) -> bool:
    """Tell whether two names may be one person's: they share a word, or one is the other with no spaces."""
    return bool(set(words_of(name)) & set(words_of(other)) or name_signs(name) & name_signs(other))


class Mention(NamedTuple):
    """A stretch of a path that could be somebody's sign."""

    sign: str
    first_word: int


def mentions_in(path: str) -> Iterator[Mention]:
    """Yield each stretch of the path's words that is long enough to mean something."""
    words = words_of(path)
    for start in range(len(words)):
        for end in range(start + 1, min(start + _MOST_WORDS, len(words)) + 1):
            sign = _joined(words[start:end])
            if len(sign) >= (_SHORTEST_NUMBER if sign.isdigit() else _SHORTEST_SIGN):
                yield Mention(sign, start)


class SignIndex(Generic[Owner]):
    """Knows who has each sign."""

    def __init__(self) -> None:
        self._owners: dict[str, set[Owner]] = defaultdict(set)

    def add(self, owner: Owner, signs: Iterable[str]) -> None:
        for sign in signs:
            if sign:
                self._owners[sign].add(owner)

    def having(self, signs: Iterable[str]) -> set[Owner]:
        """Give all who have any of these signs."""
        return {owner for sign in signs for owner in self._owners.get(sign, ())}

    def named_in(self, path: str) -> set[Owner]:
        """Give whom the path names first, since a course site writes its part before the student's.

        Of several who are named at the same place, those win of whom the path says most.
        """
        first_word: dict[Owner, int] = {}
        signs_found: dict[Owner, set[str]] = defaultdict(set)
        for mention in mentions_in(path):
            for owner in self._owners.get(mention.sign, ()):
                first_word.setdefault(owner, mention.first_word)
                signs_found[owner].add(mention.sign)
        earliest = min(first_word.values(), default=0)
        letters = {
            owner: sum(map(len, signs_found[owner]))
            for owner, start in first_word.items()
            if start == earliest
        }
        most = max(letters.values(), default=0)
        return {owner for owner, count in letters.items() if count == most}
