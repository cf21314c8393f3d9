"""A small lesson, and work on it made with no window."""

import io
import json
import runpy
import zipfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from estlab.engine.course.classwork import Classwork
from estlab.engine.course.marking import Marker
from estlab.engine.lessons.lesson import Student
from estlab.engine.lessons.library import SHEETS, bundled_lesson, fetcher, for_students
from estlab.engine.lessons.rehearsal import played
from estlab.engine.lessons.text import parse_lesson
from estlab.engine.workspace.work import Answer, LabWork, LessonAttempt, RunSnapshot, Work
from estlab.engine.workspace.work_writer import work_bytes

TEACHERS = runpy.run_path(str(Path(__file__).parents[2] / "packaging/teachers.py"))

LESSON = """# Small

```lesson
hand_in = true
```

<!-- secret note -->

## First

```experiment
lab = "linear"
n_x = 4
n_y = 3
snr_sweep = []
n_t_sweep = [12, 40]
trials = 60

[vary]
seed = true
n_t = [20, 30, 50]

[step]
lock = "all"
free = ["mismatch"]
claims = ["value('mse', 'oracle') > 0"]
```

You have $n_t$ = {{n_t}} pairs.

```question
id = "guess"
ask = "Who wins?"  # secret remark
choices = ["Oracle", "Generative"]
answer = 1
predict = true
```

```question
id = "mse"
ask = "The oracle's MSE?"
answer = "value('mse', 'oracle')"
tolerance = "2%"
marks = 2
solution = "secret solution"
```

## Second

```experiment
lab = "gan"
iterations = 80
batch = 16
speed = "max"

[vary]
seed = true
```

```question
id = "why"
ask = "Why?"
```
"""

LEAST_SQUARES = """import numpy as np
def fit(x, y, told):
    weights = np.linalg.lstsq(np.c_[x, np.ones(len(x))], y)[0]
    return lambda new: np.c_[new, np.ones(len(new))] @ weights
"""


def lesson_of(text=LESSON, folder=None):
    return parse_lesson(text, "lesson.md", fetcher(folder, {}), strict=True)


@cache
def keyed_lesson(name):
    """A bundled lesson with its answers, which for a sheet are not in the app."""
    return TEACHERS["keyed_sheet"](name) if name in SHEETS else bundled_lesson(name)


def work_of(name="Ada", number="1", why="Because.", **changes):
    student, lesson, runs = Student(name, number), for_students(lesson_of()), []
    for step in lesson.steps[1:]:
        experiment = step.scene.experiment_for(student)
        mine = {key: value for key, value in changes.items() if key in experiment.settings.declared()}
        runs.append(
            (
                experiment.entry,
                played(step.scene, type(experiment)(experiment.entry, experiment.settings.changed(mine))),
            )
        )
    linear, gan = (RunSnapshot.moment(*pair) for pair in runs)
    mse = linear.run.lab.summary(linear.run.state).rows[0][1]
    answers = {
        "guess": Answer("Oracle", linear),
        "mse": Answer(f"{mse:.4g}", linear),
        "why": Answer(why, gan),
    }
    labs = {entry.name: LabWork(RunSnapshot.whole(entry, run)) for entry, run in runs}
    return Work(student, labs, "gan", (LessonAttempt(lesson, 2, answers),))


work = cache(work_of)


@cache
def _marker():
    return Marker([lesson_of()], run_code=False)


def classwork_of(folder, files, class_list=None, name="in.zip", list_name="list.csv"):
    """Check a zip of these files by the small lesson. The class list is its text or its bytes."""
    (folder / name).write_bytes(zip_of(files))
    if class_list is not None:
        (folder / list_name).write_bytes(class_list if isinstance(class_list, bytes) else class_list.encode())
    classwork = Classwork(folder / name)
    classwork.check(_marker(), None if class_list is None else folder / list_name)
    return classwork


def book_of(*arguments, **options):
    return classwork_of(*arguments, **options).books[0]


_saved = {}  # Holding each work keeps its id its own.


def _bytes_of(work):
    if id(work) not in _saved:
        _saved[id(work)] = work, work_bytes(work)
    return _saved[id(work)][1]


def zip_of(files):
    """Give a zip of these contents by name. Work is saved first."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, _bytes_of(content) if isinstance(content, Work) else content)
    return buffer.getvalue()


def answered_later(work, question, text):
    (attempt,) = work.attempts
    answer = replace(attempt.answers[question], text=text, time="2999-01-01T00:00:00+00:00")
    return replace(work, attempts=(replace(attempt, answers={**attempt.answers, question: answer}),))


def tamper(path, change):
    """change(index, arrays) edits the file's JSON, and its arrays by their numbers."""
    with zipfile.ZipFile(path) as archive:
        index = json.loads(archive.read("work.json"))
        names = [name for name in archive.namelist() if name.startswith("arrays/")]
        arrays = {int(name[7:-4]): np.load(io.BytesIO(archive.read(name))) for name in names}
    change(index, arrays)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("work.json", json.dumps(index))
        for number, array in arrays.items():
            with archive.open(f"arrays/{number}.npy", "w") as file:
                np.save(file, array)


def last_state(run):
    ((_, fields),) = run["states"][max(run["states"], key=int)].items()
    return fields
