"""The kinds of file that the window opens. A document is saved work, a lesson or an experiment."""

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
    """List the kinds of data, such as "table", that a file may hold for a lab. A document has none."""
    return [] if names_a_lab(path) else kinds_of(path)


def read_document(path: Path) -> Document:
    """Read saved work or a lesson if the suffix says so, and otherwise an experiment."""
    suffix = path.suffix.lower()
    if suffix == SUFFIX:
        return read_work(path)
    if suffix in (".md", ".markdown"):
        return read_lesson(path)
    return read_experiment(path)
