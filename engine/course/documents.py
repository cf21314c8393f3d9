"""The three kinds of file that the window opens."""

from pathlib import Path

from engine.course.lesson import Lesson
from engine.course.library import read_lesson
from engine.course.work import Work
from engine.course.work_file import SUFFIX, read_work
from engine.files.experiments import read_experiment
from engine.labs import Experiment

Document = Experiment | Lesson | Work


def read_document(path: Path) -> Document:
    suffix = path.suffix.lower()
    if suffix == SUFFIX:
        return read_work(path)
    return read_lesson(path) if suffix in (".md", ".markdown") else read_experiment(path)
