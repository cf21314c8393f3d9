"""The class, person by person: which version of their work counts, and what the marker should know of it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from estlab.engine.course.class_list import ClassList, ListedStudent
from estlab.engine.course.hand_ins import HandedFile, Sender
from estlab.engine.course.names import are_alike, id_sign, words_of
from estlab.engine.course.owners import Owner, owners_of
from estlab.engine.course.verdicts import Verdict
from estlab.engine.lessons.lesson import Student
from estlab.engine.workspace.work_schema import SUFFIX

_MOST_COPIES_NAMED = 5


@dataclass(frozen=True, eq=False)
class Person:
    name: str
    id: str
    listed: ListedStudent | None
    # Each sheet has one. With no work, one verdict says why. If nothing came at all, there is none.
    verdicts: list[Verdict]
    files: list[HandedFile]
    handle: str  # The marker's choice of this person as a file's owner is saved by it.
    is_unknown: bool  # They are not on the class list or, with no list, nothing gives their name.
    labels: list[str]  # Typed marks find the person by these. The surest comes first.

    @property
    def own_account(self) -> Sender | None:
        """The account that sent their files, unless the class list shows it to be a team's or another's."""
        for sender in (file.sender for file in self.files if file.sender):
            if self.listed is None or id_sign(sender.number) in self.listed.id_signs:
                return sender
            if are_alike(sender.name, self.listed.name):
                return sender
        return None

    def lateness(self, verdict: Verdict) -> str:
        """Say which sign shows that this work was late. It is empty if none does."""
        if self.listed and self.listed.late:
            return f"the class list says “{self.listed.late}”"
        if verdict.source.is_named_late:
            return "the course site marked the file as late"
        return "it was added as a late hand-in" if verdict.source.is_added else ""


def people_of(
    verdicts: Sequence[Verdict],
    files: Sequence[HandedFile],
    class_list: ClassList | None = None,
    assigned: Mapping[str, str] | None = None,
) -> list[Person]:
    """Give everybody who is on the list or handed something in.

    `verdicts` are those on the saved work among `files`. `assigned` holds a handle by the name of a file.
    """
    other_files = [file for file in files if not file.is_work]
    owners = owners_of(verdicts, other_files, class_list.students if class_list else [], assigned or {})
    people = [_person(owner, class_list) for owner in owners]
    _flag_copies(people)
    return people


def _person(owner: Owner, class_list: ClassList | None) -> Person:
    verdicts = _latest_work(owner) or _without_work(owner)
    for verdict in verdicts:
        verdict.report = _report_of(verdict, owner)
        for file in owner.other_files:
            if file.problem and file is not verdict.source:
                verdict.note(_unusable(file, file.problem))
        if class_list:
            verdict.notes[:0] = _remarks_on_identity(verdict, owner.listed, class_list)

    signature = next((verdict.student for verdict in verdicts if verdict.student), Student("", ""))
    listed = owner.listed or Student("", "")
    account_name = next((file.sender.name for file in owner.files if file.sender), "")
    name = listed.name or signature.name or account_name
    return Person(
        name=name or listed.id or _name_from_path(owner.files[0]),
        id=listed.id or signature.id,
        listed=owner.listed,
        verdicts=verdicts,
        files=owner.files,
        handle=owner.handle,
        is_unknown=owner.listed is None if class_list else not name,
        labels=list(dict.fromkeys(_labels(owner, verdicts))),
    )


def _name_from_path(file: HandedFile) -> str:
    """Give the file's name with its folder, since a site may name the student in either."""
    return "/".join(file.path.parts[-2:])


# Versions


def _latest_work(owner: Owner) -> list[Verdict]:
    """Give a copy of the verdict on the last version of each sheet, with notes on the versions left out."""

    def rank(verdict: Verdict) -> tuple[bool, float, float, str]:
        # A download may give all its files one date, so the time of the last answer counts first.
        return (
            _is_signed_by(verdict, owner.listed),
            verdict.last_answered,
            verdict.source.modified,
            verdict.file,
        )

    versions = sorted(owner.work, key=rank)
    lessons = sorted({verdict.lesson for verdict in versions if verdict.lesson})
    if versions and not lessons:
        return [_with_earlier_versions(versions)]
    latest = []
    for lesson in lessons:
        of_lesson = [version for version in versions if version.lesson == lesson]
        latest.append(_with_earlier_versions(of_lesson))
    for verdict in latest:
        for unmarked in (version for version in versions if not version.lesson):
            verdict.note(_unusable(unmarked.source, " ".join(unmarked.problems)))
    return latest


def _is_signed_by(verdict: Verdict, student: ListedStudent | None) -> bool:
    """Tell a student's own work from a partner's, which a team's upload puts into their folder too."""
    if student is None or id_sign(verdict.id) in student.id_signs:
        return True
    return set(words_of(verdict.name)) <= set(words_of(student.name))


def _with_earlier_versions(versions: Sequence[Verdict]) -> Verdict:
    """Give a copy of the last verdict, which can be added to. It names the other versions."""
    *earlier, last = versions
    notes = []
    stamps = set(last.stamps)
    for version in earlier:
        also = f"This student also handed in {version.file}."
        if version.key and version.key != last.key and not are_alike(version.name, last.name):
            notes.append(f"{also} It is signed {version.name}, so it was not marked here.")
        elif version.digest != last.digest:
            notes.append(f"{also} It is the earlier version, so it was not marked.")
            stamps |= version.stamps
    return replace(
        last,
        notes=[*notes, *last.notes],
        problems=list(last.problems),
        questions_of_note=dict(last.questions_of_note),
        stamps=stamps,
    )


def _unusable(file: HandedFile, why: str) -> str:
    return f"This student also handed in {file.name}, which could not be marked. {why}".strip()


def _without_work(owner: Owner) -> list[Verdict]:
    """Give a verdict on the file that says most about why there is no work, or none if nothing came."""
    if not owner.other_files:
        return []
    file = max(owner.other_files, key=lambda file: (bool(file.problem), file.suffix == ".pdf"))
    problem = file.problem or f"No {SUFFIX} file was handed in, only {file.path.name}."
    return [Verdict(file, problems=[problem])]


def _report_of(verdict: Verdict, owner: Owner) -> HandedFile | None:
    """Give the PDF that is named like the work, or else the newest."""
    pdfs = [file for file in owner.other_files if file.suffix == ".pdf"]
    return max(pdfs, key=lambda pdf: (pdf.path.stem == verdict.source.path.stem, pdf.modified), default=None)


# The class list


def _remarks_on_identity(verdict: Verdict, listed: ListedStudent | None, class_list: ClassList) -> list[str]:
    """Say where the work's signature disagrees with the list."""
    if listed is None:
        return ["This hand-in matches no student on the class list, or more than one."]
    remarks = []
    if verdict.name and listed.name and not are_alike(verdict.name, listed.name):
        remarks.append(f"The work is signed {verdict.name}, and was taken for that of {listed.name}.")
    if class_list.has_given_ids and verdict.id and listed.id and id_sign(verdict.id) not in listed.id_signs:
        remarks.append(f"The work gives the ID {verdict.id}, and the class list has the ID {listed.id}.")
    return remarks


# Labels. Files of typed marks hold them, so their spelling must never change.


def _labels(owner: Owner, verdicts: Sequence[Verdict]) -> Iterator[str]:
    """Yield all that names this person. Another may share a label, or it may change, so there are several."""
    signatures = [verdict.student for verdict in verdicts if verdict.student]
    for sender in (file.sender for file in owner.files if file.sender):
        yield f"{sender.account} {''.join(words_of(sender.name))}"
    for student in signatures:
        yield f"ID {student.key} of {' '.join(sorted(words_of(student.name)))}"
    for verdict in verdicts:
        yield f"file {verdict.file} {verdict.digest}".strip()

    ids = [owner.listed.id] if owner.listed else []
    for student in signatures:
        ids += student.id, student.first_id
    yield from (f"ID {Student('', each).key}" for each in ids if each)
    if owner.listed and not owner.listed.id:
        yield owner.listed.name
    for file in owner.other_files:
        yield f"file {file.name}"
    if verdicts and not signatures and not verdicts[0].source.sender:
        yield f"file {verdicts[0].source.path.name}"


# Copies


class _Trait(NamedTuple):
    """Something that two people's work should not share."""

    shared: str  # It completes the sentence "It … another file".
    value: str


def _traits(verdict: Verdict) -> list[_Trait]:
    """List the work's traits. The one that says most about a copy comes first."""
    settings_key = verdict.student.settings_key if verdict.student else ""
    traits = [
        _Trait("is the same file as", verdict.digest),
        _Trait("has the same ID as", verdict.key),
        _Trait("got its settings from the same ID as", settings_key),
        *(_Trait("shares saved answers with", stamp) for stamp in verdict.stamps),
    ]
    return [trait for trait in traits if trait.value]


def _flag_copies(people: Sequence[Person]) -> None:
    """Add a problem to each work that shares a trait with another person's."""
    files_with: dict[_Trait, dict[Person, str]] = defaultdict(dict)
    for person in people:
        for verdict in person.verdicts:
            for trait in _traits(verdict):
                if len(files_with[trait]) <= _MOST_COPIES_NAMED:
                    files_with[trait][person] = verdict.file
    for person in people:
        for verdict in person.verdicts:
            copies: dict[str, str] = {}
            for trait in _traits(verdict):
                for other, file in files_with[trait].items():
                    if other is not person:
                        copies.setdefault(file, trait.shared)
            for file in sorted(copies)[:_MOST_COPIES_NAMED]:
                verdict.problems.append(f"Duplicate: it {copies[file]} {file}.")
