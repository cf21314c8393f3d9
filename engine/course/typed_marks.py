"""Finds the store's entries about each person, for one sheet."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from estlab.engine.core.lab import Cell
from estlab.engine.course.people import Person
from estlab.engine.course.store import Kind, Store, StoreEntry

WHOLE = ""  # It stands in the place of a question's ID, for the whole sheet.


def checksum(answer: Cell) -> str:
    return hashlib.blake2b(str(answer or "").encode(errors="replace"), digest_size=6).hexdigest()


class MarkPlace(NamedTuple):
    """Something that a marker can type, such as Ada's mark for one question."""

    person: Person
    kind: Kind
    question: str = WHOLE


class TypedMarks:
    def __init__(self, store: Store, title: str, people: Sequence[Person]) -> None:
        self._store = store
        self._title = title
        uses = Counter(label for person in people for label in person.labels)
        self._by_label = {label: person for person in people for label in person.labels if uses[label] == 1}
        self._histories: dict[MarkPlace, list[StoreEntry]] = {}  # The oldest entry comes first.
        self._revision_read: int | None = None

    def get(self, place: MarkPlace) -> StoreEntry:
        """Give the entry that counts. It is blank if nothing was typed."""
        history = self._history(place)
        return history[-1] if history else _BLANK

    def put(
        self,
        place: MarkPlace,
        text: str = "",
        mark: float | None = None,
        answer: str = "",
        is_blind: bool = False,
    ) -> None:
        """Add an entry. With `is_blind`, its author could not see the entry that it replaces."""
        others = [entry for entry in self._history(place) if entry.sitting != self._store.sitting]
        labels = [label for label in place.person.labels if label in self._by_label]
        entry = StoreEntry(
            kind=place.kind,
            scope=self._title,
            item=place.question,
            student=tuple(labels),
            text=text,
            mark=mark,
            answer=answer,
            replaces=others[-1].time if others and not is_blind else None,
        )
        self._histories[place] = [*others, self._store.add(entry)]

    def rival(self, place: MarkPlace) -> StoreEntry | None:
        """Give another sitting's mark for this place, if the one that counts was typed without seeing it."""
        latest = self.get(place)
        others = [entry for entry in self._history(place) if entry.sitting != latest.sitting]
        if not others:
            return None
        other = others[-1]
        was_seen = latest.replaces is not None and latest.replaces >= other.time
        return None if was_seen or other.mark in (None, latest.mark) else other

    def _history(self, place: MarkPlace) -> list[StoreEntry]:
        if self._revision_read != self._store.revision:
            self._read_store()
        return self._histories.get(place, [])

    def _read_store(self) -> None:
        """File each entry under the one person whom the surest of its labels names."""
        histories = defaultdict(list)
        for entry in self._store.entries():
            person = next((self._by_label[label] for label in entry.student if label in self._by_label), None)
            if person and entry.scope == self._title:
                histories[MarkPlace(person, entry.kind, entry.item)].append(entry)
        self._histories = dict(histories)
        self._revision_read = self._store.revision


_BLANK = StoreEntry(kind=Kind.MARK, scope="")
