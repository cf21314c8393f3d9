"""The manual: the pages of docs/, which an installed copy carries beside its resources."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from estlab import resources

FOLDER = Path(resources.__file__).parent.parent / "docs"

_PICTURE_LINK = re.compile(r"!\[[^\]]*\]\(([\w.-]+)\)")  # Such as ![The stage](gan.png).


@dataclass(frozen=True)
class ManualPage:
    title: str
    text: str  # It is Markdown.

    def mentions(self, words: str) -> bool:
        """Return whether the page holds these words, in any case."""
        return words.casefold() in self.text.casefold()

    def pictures(self) -> dict[str, bytes]:
        """Return the files of the page's pictures, by name. An installed copy leaves out the animations."""
        paths = [FOLDER / name for name in _PICTURE_LINK.findall(self.text)]
        return {path.name: path.read_bytes() for path in paths if path.is_file()}


@cache
def manual_pages() -> dict[str, ManualPage]:
    """Return the pages by the names of their files, without the suffix."""
    pages = {}
    for path in sorted(FOLDER.glob("*.md")):
        text = path.read_text(encoding="utf-8")
        heading, _, _ = text.partition("\n")
        pages[path.stem] = ManualPage(heading.lstrip("# "), text)
    return pages


def anchor(heading: str) -> str:
    """Return the name by which a link leads to this heading. It is the one that GitHub gives."""
    return re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-")
