"""Finds out whose each handed-in file is.

The marker's own choice counts first. Then comes the file's path, which the course site wrote, and then the
name and the ID that the student typed. A file that fits nobody, or several students, stays by itself.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from estlab.engine.course.class_list import ListedStudent
from estlab.engine.course.hand_ins import HandedFile
from estlab.engine.course.names import SignIndex, are_alike, id_sign, mentions_in, name_signs, words_of
from estlab.engine.course.verdicts import Verdict

T = TypeVar("T")

_MOST_SHARING_A_SIGN = 2  # A sign in the paths of more students is a year or a course's number.


@dataclass(eq=False)
class Owner:
    """One person, with all that they handed in."""

    listed: ListedStudent | None = None
    work: list[Verdict] = field(default_factory=list)  # Earlier versions are here too.
    other_files: list[HandedFile] = field(default_factory=list)

    @property
    def files(self) -> list[HandedFile]:
        return list(dict.fromkeys([*(verdict.source for verdict in self.work), *self.other_files]))

    @property
    def handle(self) -> str:
        """The text by which the marker's choice of this person is saved. It is empty if nobody knows them."""
        if self.listed:
            return f"{self.listed.name}\n{self.listed.id}"
        return next((f"{verdict.name}\n{verdict.id}" for verdict in self.work if verdict.student), "")


def owners_of(
    verdicts: Sequence[Verdict],
    other_files: Sequence[HandedFile],
    students: Sequence[ListedStudent],
    assigned: Mapping[str, str],
) -> list[Owner]:
    """Give all listed students, and then whoever else sent a file.

    `assigned` holds the marker's choices: an owner's handle by the name of a file.
    """
    listed = _ListedOwners(students, verdicts)
    owners = listed.owners + _hand_out_work(verdicts, listed)
    _reassign_work(owners, assigned)

    neighbours = _Neighbours(owners)
    for file in other_files:
        named = listed.named_in(file)
        owner = (
            _with_handle(owners, assigned.get(file.name, ""))
            or neighbours.with_same_stem(file)
            or _only(named)
            or neighbours.likely_owner(file, among=named)
        )
        if owner is None and not file.is_incidental:
            owner = Owner()
            owners.append(owner)
        if owner is not None:
            owner.other_files.append(file)
            neighbours.add(owner, file)
    return [owner for owner in owners if owner.listed or owner.files]


def _only(candidates: Iterable[T]) -> T | None:
    """Give the candidate if there is exactly one."""
    distinct = set(candidates)
    return distinct.pop() if len(distinct) == 1 else None


# The class list


class _ListedOwners:
    def __init__(self, students: Sequence[ListedStudent], verdicts: Sequence[Verdict]) -> None:
        self.owners = [Owner(student) for student in students]
        self._by_id = SignIndex[Owner]()
        self._by_name = SignIndex[Owner]()
        self._by_path = SignIndex[Owner]()
        common = _common_signs(verdicts) if students else set()
        for owner, student in zip(self.owners, students, strict=True):
            self._by_id.add(owner, student.id_signs)
            self._by_name.add(owner, name_signs(student.name))
            self._by_path.add(owner, (student.id_signs - common) | name_signs(student.name))

    def named_in(self, file: HandedFile) -> set[Owner]:
        return self._by_path.named_in(file.name)

    def owner_of(self, verdict: Verdict) -> Owner | None:
        """Take the first clue that fits anybody, and let the later ones choose among those.

        The name comes before the ID, since a mistyped ID may be a classmate's.
        """
        clues = (
            self.named_in(verdict.source),
            self._by_name.having(name_signs(verdict.name)),
            self._by_id.having([id_sign(verdict.id)]),
        )
        candidates: set[Owner] = set()
        for fitting in clues:
            candidates = (candidates & fitting) or candidates or fitting
        return _only(candidates)


def _common_signs(verdicts: Sequence[Verdict]) -> set[str]:
    signers: dict[str, set[str]] = defaultdict(set)
    for verdict in verdicts:
        for mention in mentions_in(verdict.file) if verdict.key else ():
            signers[mention.sign].add(verdict.key)
    return {sign for sign, keys in signers.items() if len(keys) > _MOST_SHARING_A_SIGN}


# Saved work


def _hand_out_work(verdicts: Sequence[Verdict], listed: _ListedOwners) -> list[Owner]:
    """Give each work to its listed student, and return the owners of the rest."""
    unlisted = []
    for versions in _grouped_by_author(verdicts):
        found = [listed.owner_of(verdict) for verdict in versions]
        author = _only(owner for owner in found if owner) or Owner()
        for verdict, owner in zip(versions, found, strict=True):
            (owner or author).work.append(verdict)
        if author.listed is None and author.work:
            unlisted.append(author)
    return unlisted


def _grouped_by_author(verdicts: Sequence[Verdict]) -> list[list[Verdict]]:
    """Group the versions of one person's work, with no help from a class list."""
    groups: list[list[Verdict]] = []
    by_account: dict[str, list[list[Verdict]]] = defaultdict(list)
    by_proof: dict[tuple[str, ...], list[Verdict]] = {}
    # Files with an account come first, so that a version sent by e-mail can join one of them.
    for verdict in sorted(verdicts, key=lambda verdict: verdict.source.sender is None):
        sender = verdict.source.sender
        proofs = list(_proofs_of_authorship(verdict))
        if sender:
            candidates = by_account[sender.account]
        else:
            candidates = [by_proof[proof] for proof in proofs if proof in by_proof]
        group = next((each for each in candidates if not _has_a_stranger(each, verdict)), None)
        if group is None:
            group = []
            groups.append(group)
            if sender:
                by_account[sender.account].append(group)
        group.append(verdict)
        for proof in proofs:
            by_proof.setdefault(proof, group)
    return groups


def _proofs_of_authorship(verdict: Verdict) -> Iterator[tuple[str, ...]]:
    """Yield what two files share only if they are one person's: two of the name, the ID and an answer."""
    yield "file", verdict.file, verdict.digest  # One file may hold two sheets.
    name = " ".join(sorted(words_of(verdict.name)))
    if name and verdict.key:
        yield "name and ID", name, verdict.key
    for stamp in verdict.stamps:
        if name:
            yield "name and answer", name, stamp
        if verdict.key:
            yield "ID and answer", verdict.key, stamp


def _has_a_stranger(group: Sequence[Verdict], verdict: Verdict) -> bool:
    """Tell whether a work in the group has both another ID and another name, as in a team's account."""
    return any(
        other.key not in ("", verdict.key) and name_signs(other.name).isdisjoint(name_signs(verdict.name))
        for other in group
        if verdict.key
    )


def _with_handle(owners: Sequence[Owner], handle: str) -> Owner | None:
    return next((owner for owner in owners if owner.handle == handle), None) if handle else None


def _reassign_work(owners: Sequence[Owner], assigned: Mapping[str, str]) -> None:
    """Move saved work to the owners that the marker chose."""
    moves = [
        (verdict, owner, chosen)
        for owner in owners
        for verdict in owner.work
        if (chosen := _with_handle(owners, assigned.get(verdict.file, "")))
    ]
    for verdict, owner, chosen in moves:
        owner.work.remove(verdict)
        chosen.work.append(verdict)


# Reports and other files


class _Neighbours:
    """Finds the owner of a PDF or another file from the files that have one already."""

    def __init__(self, owners: Sequence[Owner]) -> None:
        self._by_stem: dict[str, set[Owner]] = defaultdict(set)
        self._by_parcel: dict[str, set[Owner]] = defaultdict(set)
        self._by_signature = SignIndex[Owner]()
        for owner in owners:
            for verdict in owner.work:
                self.add(owner, verdict.source)
                self._by_signature.add(owner, {*name_signs(verdict.name), id_sign(verdict.id)})

    def add(self, owner: Owner, file: HandedFile) -> None:
        self._by_stem[_stem(file)].add(owner)
        if parcel := _parcel(file):
            self._by_parcel[parcel].add(owner)

    def with_same_stem(self, file: HandedFile) -> Owner | None:
        """The app gives a hand-in and its report the same name, but for the suffix."""
        return _only(self._by_stem.get(_stem(file), ()))

    def likely_owner(self, file: HandedFile, among: set[Owner]) -> Owner | None:
        """Give the owner whom the path names, or whose parcel holds the file. `among` limits the choice."""
        sharing = self._by_parcel.get(_parcel(file), set())
        if among:
            return _only(among & sharing)
        if file.sender and not sharing:  # Their work may have come by e-mail.
            return _only(self._by_signature.having(name_signs(file.sender.name)))
        named = self._by_signature.named_in(file.name)
        if file.sender:
            named &= sharing
        if named:
            return _only(named)
        owner = _only(sharing)
        return owner if owner and _may_own_whole_parcel(owner, file) else None


def _stem(file: HandedFile) -> str:
    return str(file.path.parent / file.path.stem)


def _parcel(file: HandedFile) -> str:
    """Name what came in one upload: the account, or a folder inside a student's zip. It may be empty."""
    if file.sender:
        return file.sender.account
    return str(file.path.parent) if ".zip/" in file.name.lower() else ""


def _may_own_whole_parcel(owner: Owner, file: HandedFile) -> bool:
    """Tell a person's account from a team's, where a second PDF may be the report of another member."""
    has_report = any(other.suffix == ".pdf" for other in owner.other_files)
    if file.sender is None or not owner.work or not has_report:
        return True
    return any(are_alike(verdict.name, file.sender.name) for verdict in owner.work)
