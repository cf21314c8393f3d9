"""Finds the block of data among a file's rows by its shape, and the names just above it."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.files.tables.numbers import JOINT, is_number, is_word

_UNIT = re.compile(
    r"[\[(].*[\])]|%|(°|deg) ?[CF]?|[kMmµμun]?(m|g|s|V|A|K|Pa|Hz|W|N|l|L|bar|Ohm|Ω)|h|min|dB\w?|pp[mb]|rpm"
    r"|psi|\w{1,3}/\w{1,3}\^?[²³23]?|(?i:(sec(ond)?|volt|amp(ere)?|watt|degree)s?)"
)
_CHANNELS = re.compile(r"[^\0\d]+(\0\d)+\0*")  # names such as time, 1, 2
_COMMENT = re.compile(r"[#%]+(\s|\0|$)|#[^\W\d]{2}[^\0!?]*(\0|$)|[-=*_]{3}[-=*_+\0 ]*$")
# Each row has a letter: Data, Partial data, data with a Label, a Comment, a Blank row, or Other text.
_RUN = re.compile(r"[DPL](?:[DPLC]|B[BC]*[DP])*")


def cells_of(row: str) -> list[str]:
    """Split a row, and drop the empty cells at its end. A blank row has none."""
    return row.split(JOINT) if (row := row.rstrip("\0 \t")) else []


def is_passed_over(row: str) -> bool:
    return not row.strip("\0 \t") or bool(_COMMENT.match(row))


def sampled(rows: Sequence[str]) -> Sequence[str]:
    """Take rows from all over the file, so that the longest table outweighs any preamble."""
    count = min(300, 10 + 50_000 // (len(rows[len(rows) // 2]) + 1)) if rows else 1
    return rows[:: len(rows) // count | 1]


def _weight(cells: list[str], places: list[int]) -> float:
    return len(places) ** 2 / len(list(filter(None, cells)))


@dataclass
class Block:
    rows: list[int]  # places among the file's rows
    header: int | None = None
    segments: int = 1


class Layout:
    """The shape of the usual row of data. `spaced` says that spaces separate the cells."""

    def __init__(self, rows: Sequence[str], sample: Sequence[str], spaced: bool) -> None:
        self.rows, self.spaced, alike = rows, spaced, defaultdict(list)
        for cells in (cells_of(row) for row in sample if not is_passed_over(row)):
            if places := [place for place, cell in enumerate(cells) if is_number(cell)]:
                alike[places[0], places[-1]].append((cells, places))
        # The shape with the most numbers wins, and a row counts for less if it is partly words.
        usual = max(alike.values(), key=lambda some: sum(_weight(*row) for row in some), default=[])
        votes, self.count = Counter(place for _, places in usual for place in places), len(usual)
        self.numeric = sorted(place for place, count in votes.items() if 2 * count > len(usual))
        self.width = Counter(len(cells) for cells, _ in usual).most_common(1)[0][0] if usual else 0
        self.digits = sum(len(cells[place].strip(" ,")) for cells, places in usual for place in places)
        self.splits = 2 * sum(JOINT in row for row in sample) > len(usual)
        firsts = [cells[0].strip() for cells, _ in usual]
        self._has_margin = 4 * firsts.count("") >= len(firsts)
        self._has_ids = not re.search(r"[-.,]", "".join(firsts)) or 0 not in self.numeric
        self._has_row_names = self._has_ids and len(set(firsts)) == len(firsts)

    def over_numbers(self, cells: Sequence[str]) -> list[str]:
        return [cells[place].strip() if place < len(cells) else "" for place in self.numeric]

    def names(self, at: int) -> list[str]:
        """Read a row as names. A sign before them is dropped, and R's row names get an empty one."""
        row = re.sub(r"^[#%]+ *(?=[^\0])", "", self.rows[at])
        if self.spaced and (row.count(JOINT) >= self.width or is_passed_over(row)):
            row = re.sub(r"\0(?=[\[(])", " ", re.sub(r"^([#%]\0)?([^\0]*:\0)?", "", row))
        is_short = row.count(JOINT) == self.width - 2 and (self.spaced or JOINT in row)
        return [""] * (is_short and self._has_row_names) + [cell.strip() for cell in cells_of(row)]

    def words(self, at: int) -> list[str]:
        """Give the words over the columns of numbers, if the row could hold their names or units."""
        cells = self.over_numbers(names := self.names(at))
        if any(map(is_number, cells)) or (self.spaced and len(names) != self.width):
            return []
        words = list(filter(is_word, cells))
        return words if 2 * (len(words) + (not cells[0])) > len(cells) else []

    def is_like_data(self, at: int) -> bool:
        """It is as wide as the data, and ends in a number."""
        cells = cells_of(self.rows[at]) if 0 <= at < len(self.rows) else []
        return len(cells) == self.width > 1 and is_number(cells[-1]) and not is_passed_over(self.rows[at])

    def has_names(self) -> bool:
        wide = (at for at, row in enumerate(self.rows) if JOINT in row and len(self.names(at)) == self.width)
        return any(map(self.words, wide))

    def header(self, gap: range) -> int | None:
        """Find the nearest row above the data with different words over the numbers, other than units."""
        found: dict[int, list[str]] = {}
        for at in reversed(gap[-100:]):
            if found and not cells_of(self.rows[at]):
                break
            if (not is_passed_over(self.rows[at]) or at == gap[-1]) and (words := self.words(at)):
                found[at] = words
        found = {at: found[at] for at in found if not is_passed_over(self.rows[at])} or found
        if not found:
            return None
        nearest, width = max(found), len(self.names(max(found)))
        found = {at: found[at] for at in found if len(self.names(at)) >= width}
        units = {at for at in found if 2 * len(list(filter(_UNIT.fullmatch, found[at]))) >= len(found[at])}
        if nearest in units and nearest > gap.start and _CHANNELS.fullmatch(self.rows[nearest - 1]):
            return nearest - 1
        names = [at for at, words in found.items() if len(set(words)) == len(words)]
        names = [at for at in names if at not in units or at - 1 not in found] or [nearest]
        if len(names) > 1 and names[1] == names[0] - 1 and units <= {names[1]}:
            upper, lower = self.names(names[1]), self.names(names[0])
            if len(upper) == len(lower) > 2 and all(self.over_numbers(upper)):
                return names[1]  # with units under them that are not known here
        return names[0]

    def _letter(self, row: str) -> str:
        raise_if_cancelled()
        if is_passed_over(row):
            return "C" if cells_of(row) else "B"
        cells, first, last = row.split(JOINT), self.numeric[0], self.numeric[-1]
        has_label = (self._has_margin or not first) and is_word(cells[0])
        if not has_label and len(cells) > last and is_number(cells[first]) and is_number(cells[last]):
            return "D"
        numbers = sum(map(is_number, over := self.over_numbers(cells)))
        if has_label or is_word(over[0]):
            is_id = self._has_ids or any(map(is_number, cells[0].split()))  # or a bad value, as "about 5"
            is_id = is_id and not cells[0].strip().endswith((":", "="))
            return "L" if is_id and numbers >= max(len(over) - 1, 1) else "O"
        fits = len(cells) == self.width if self.spaced else len(cells) >= self.width or numbers
        if 2 * numbers > len(over):
            return "D"
        return "P" if fits and (numbers or not any(map(is_word, over))) else "O"

    def blocks(self, first: int, header: int | None) -> list[Block]:
        """Find each table of the usual shape. Segments that repeat the same names make one table."""
        letters, end = "B" * first + "".join(map(self._letter, self.rows[first:])), 0
        found: list[Block] = []
        for run in _RUN.finditer(letters):
            gap, start = range(end, run.start()), run.start()
            is_apart = "B" in letters[end:start]
            if "D" not in run[0] and (is_apart or not found):
                continue
            above = header if header is not None and not found else self.header(gap)
            names = [] if above is None else self.names(above)
            if found and (known := found[-1].header) is not None and names == self.names(known):
                found[-1].segments += 1
            elif found and not self._are_new_names(names, is_apart or (known is None and self.width > 1)):
                start = end  # what lies between is a note, or a row of bad values
            else:
                found.append(Block([], above))
            found[-1].rows += (at for at in range(start, run.end()) if letters[at] not in "BC")
            end = run.end()
        return found

    def _are_new_names(self, names: list[str], may_start: bool) -> bool:
        words = list(filter(None, names))
        are_names = len(set(words)) == len(words) >= min(self.width, 2) and all(map(is_word, words))
        return are_names and (may_start or len(self.numeric) > 1)
