"""The sheets with their answers, which no installed copy holds: `.venv/bin/python packaging/teachers.py`.

It renews the students' copies in resources/lessons, and writes the teacher's file into dist/.
"""

import zipfile
from pathlib import Path

from estlab.engine import VERSION
from estlab.engine.core.data_file import DataFile
from estlab.engine.lessons.lesson import Lesson
from estlab.engine.lessons.library import SHEETS, with_bundled_figures
from estlab.engine.lessons.student_copy import student_text

ROOT = Path(__file__).resolve().parent.parent
KEYED = ROOT / "packaging" / "sheets"


def keyed_sheet(name: str) -> Lesson:
    """Give a sheet with its answers."""
    return with_bundled_figures((KEYED / f"{name}.md").read_text(encoding="utf-8"), name)


def write_teachers_file(folder: Path) -> Path:
    """Zip the sheets and their figures, and give the zip's path. Earlier releases' sheets are in it too."""
    path = folder / f"estlab-{VERSION}-teachers.zip"
    figures: dict[str, DataFile] = {}
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        # The current sheets come first, since a class that sent only PDFs is marked by the first key.
        for file in sorted(KEYED.glob("*.md"), key=lambda file: (file.stem not in SHEETS, file.stem)):
            lesson = keyed_sheet(file.stem)
            archive.writestr(file.name, lesson.text)
            figures |= {figure.name: figure for figure in lesson.files.values()}
        for name, figure in figures.items():
            archive.writestr(name, figure.arrays["bytes"].tobytes())
    return path


def renew_students_copies() -> None:
    """Write each current sheet without its answers to where the app reads it."""
    for name in SHEETS:
        text = student_text(keyed_sheet(name))
        (ROOT / "resources" / "lessons" / f"{name}.md").write_bytes(text.encode())


if __name__ == "__main__":
    renew_students_copies()
    print(f"Wrote {write_teachers_file(ROOT / 'dist')}")
