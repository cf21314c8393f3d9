"""Hides who the students are while they are marked."""

import hashlib
import re

from estlab.engine.course.gradebook import Gradebook, Row


class Aliases:
    """It calls the students Student 1, Student 2 and so on, in an order that says nothing of their names."""

    def __init__(self, book: Gradebook) -> None:
        def shuffled(row: Row) -> tuple[bool, bytes]:
            text = f"{book.sheet.title} {row.name} {row.id}"
            return row.verdict is None, hashlib.blake2b(text.encode(errors="replace")).digest()

        self.rows = sorted(book.rows, key=shuffled)
        self.names = {row: f"Student {number}" for number, row in enumerate(self.rows, 1)}
        self._disguises: dict[str, str] = {}
        for row, alias in self.names.items():
            self._disguises |= _disguises(row, alias)

    def disguised(self, text: str) -> str:
        """Give a finding without the names, IDs and file names in it."""
        secrets = sorted((secret for secret in self._disguises if secret in text), key=len, reverse=True)
        if not secrets:
            return text
        pattern = "|".join(map(re.escape, secrets))
        return re.sub(rf"(?<!\w)({pattern})(?!\w)", lambda found: self._disguises[found[0]], text)


def _disguises(row: Row, alias: str) -> dict[str, str]:
    """Give what to show in place of each text that would tell who this is."""
    person = row.person
    disguises = {person.name: alias, f"ID {person.id}": "ID (hidden)"}
    for student in (verdict.student for verdict in person.verdicts if verdict.student):
        disguises[student.name] = alias
        disguises[f"ID {student.id}"] = "ID (hidden)"
        disguises[f"corrected from {student.first_id}"] = "corrected from another"
    for file in person.files:
        disguises[file.path.name] = f"a {file.suffix} file"
        disguises[file.name] = f"a {file.suffix} file of {alias}"
    return {secret: shown for secret, shown in disguises.items() if secret and not secret.endswith(" ")}
