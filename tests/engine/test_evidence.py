"""An answer keeps the run that it was given with, whatever is on screen when it is edited."""

import pytest
from classroom import LEAST_SQUARES, lesson_of

from estlab.engine.core.own_code import RUNNER
from estlab.engine.course.marking import verify
from estlab.engine.labs import LABS
from estlab.engine.lessons.lesson import Student
from estlab.engine.workspace.work_reader import read_work
from estlab.engine.workspace.work_writer import save_work
from estlab.engine.workspace.workspace import Workspace

SHEET = lesson_of("""# Own code

```lesson
hand_in = true
```

## Ridge

```experiment
lab = "linear"
n_x = 3
n_y = 2
snr_sweep = []
n_t_sweep = []
trials = 4
```

```question
id = "error"
ask = "What is your error?"
answer = "value('mse', 'own')"
tolerance = "1%"
```

```question
id = "why"
ask = "Why?"
```

## Better

```question
id = "idea"
ask = "What did you change?"
```
""")
NUMBER, TEXT = SHEET.steps[1].questions
ZERO = "import numpy as np\ndef zero(x, y, told):\n    return lambda new: np.zeros((len(new), y.shape[1]))\n"
OTHER_CODE = ZERO + "fit = zero\n"


@pytest.fixture
def workspace():
    """Both questions of step 1 are answered, with least squares on screen."""
    workspace = Workspace(LABS)
    workspace.load(None)
    workspace.lessons.sign_in(Student("Ada", "1"))
    workspace.lessons.open(SHEET, 1)
    run_code(workspace, LEAST_SQUARES)
    workspace.lessons.answer(NUMBER, "1")
    workspace.lessons.answer(TEXT, "Because")
    yield workspace
    workspace.labs.close()
    RUNNER.forget()


def run_code(workspace, code):
    workspace.run_code(code)
    workspace.labs.current.wait()


def code_behind(attempt, question):
    return attempt.answers[question.id].evidence.run.lab.settings.own_code


def try_the_next_step(workspace, folder):
    workspace.lessons.go(2)
    run_code(workspace, OTHER_CODE)
    workspace.lessons.go(1)


def reset_the_step(workspace, folder):
    workspace.lessons.set_up()


def come_back_another_day(workspace, folder):
    workspace.lessons.go(0)
    save_work(workspace.snapshot(), folder / "a.estlab")
    workspace.load(read_work(folder / "a.estlab"))
    workspace.lessons.go(1)


@pytest.mark.parametrize("detour", [try_the_next_step, reset_the_step, come_back_another_day])
def test_an_edited_answer_keeps_its_run_and_says_so(workspace, tmp_path, detour):
    lessons = workspace.lessons
    assert not lessons.has_other_plots(TEXT)
    detour(workspace, tmp_path)
    workspace.labs.current.wait()
    lessons.typing = {NUMBER: "1.0", TEXT: "Because of noise"}
    recovered = workspace.to_recover()[0].attempts[0]
    lessons.keep_typing()
    for attempt in (recovered, lessons.attempt):
        assert attempt.answers["why"].text == "Because of noise"
        assert code_behind(attempt, NUMBER) == code_behind(attempt, TEXT) == LEAST_SQUARES
    assert lessons.has_other_plots(TEXT)


def test_a_number_is_read_anew_from_a_run_made_in_its_step_and_a_text_only_on_request(workspace):
    lessons = workspace.lessons
    run_code(workspace, OTHER_CODE)
    lessons.answer(NUMBER, "2")
    lessons.answer(TEXT, "Because of noise")
    assert code_behind(lessons.attempt, NUMBER) == OTHER_CODE
    assert code_behind(lessons.attempt, TEXT) == LEAST_SQUARES
    lessons.use_plots_on_screen(TEXT)
    assert code_behind(lessons.attempt, TEXT) == OTHER_CODE
    assert not lessons.has_other_plots(TEXT)


def test_a_number_may_be_read_from_any_of_several_own_estimators(workspace, tmp_path):
    run_code(workspace, LEAST_SQUARES + ZERO + 'own = {"plain": fit, "it\'s 0": zero}\n')
    run = workspace.labs.current.run
    errors = {name: error for name, error, *_ in run.lab.summary(run.state).rows}
    for number, mark in ((errors["plain"], 1), (errors["it's 0"], 1), (3 * errors["it's 0"], 0)):
        workspace.lessons.answer(NUMBER, f"{number:.5g}")
        assert workspace.lessons.feedback(NUMBER).startswith("**Right" if mark else "**Not quite")
        save_work(workspace.snapshot(), tmp_path / "a.estlab")
        (verdict,) = verify(tmp_path / "a.estlab", SHEET, run_code=False)
        assert verdict.marks["error"] == mark
