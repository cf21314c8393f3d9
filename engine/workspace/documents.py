"""The kinds of file that the window opens."""

from pathlib import Path

from estlab.engine.files.data_files import kinds_of
from estlab.engine.files.experiments import names_a_lab, read_experiment
from estlab.engine.labs import Experiment
from estlab.engine.lessons.lesson import Lesson
from estlab.engine.lessons.library import read_lesson
from estlab.engine.workspace.work import Work
from estlab.engine.workspace.work_reader import read_work
from estlab.engine.workspace.work_schema import SUFFIX

Document = Experiment | Lesson | Work


def data_kinds(path: Path) -> list[str]:
    """The kinds of data that a file may hold for a lab. A document has none."""
    return [] if names_a_lab(path) else kinds_of(path)


def read_document(path: Path) -> Document:
    suffix = path.suffix.lower()
    if suffix == SUFFIX:
        return read_work(path)
    return read_lesson(path) if suffix in (".md", ".markdown") else read_experiment(path)
