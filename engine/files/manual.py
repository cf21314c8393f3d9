"""The manual: the pages of docs/, which an installed copy carries beside its resources."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from estlab import resources

FOLDER = Path(resources.__file__).parents[1] / "docs"


@dataclass(frozen=True)
class ManualPage:
    title: str
    text: str

    def mentions(self, words: str) -> bool:
        return words.casefold() in self.text.casefold()

    def pictures(self) -> dict[str, bytes]:
        names = re.findall(r"!\[[^\]]*\]\(([\w.-]+)\)", self.text)
        return {name: (FOLDER / name).read_bytes() for name in names if (FOLDER / name).is_file()}


@cache
def manual_pages() -> dict[str, ManualPage]:
    """Give the pages by the names of their files, without the suffix."""
    texts = {path.stem: path.read_text(encoding="utf-8") for path in sorted(FOLDER.glob("*.md"))}
    return {name: ManualPage(text.partition("\n")[0].lstrip("# "), text) for name, text in texts.items()}


def anchor(heading: str) -> str:
    """Give the name by which a link leads to this heading. It is the one that GitHub gives."""
    return re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-")
