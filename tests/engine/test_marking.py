import csv
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from classroom import (
    LEAST_SQUARES,
    LESSON,
    book_of,
    keyed_lesson,
    last_state,
    lesson_of,
    tamper,
    work,
    work_of,
)
from support import begin, finish

from estlab.engine import cli
from estlab.engine.core.lab import Lab, Table
from estlab.engine.core.own_code import RUNNER
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.settings import Edit
from estlab.engine.course.agreement import tables_agree_roughly
from estlab.engine.course.marking import verify
from estlab.engine.course.releases import RELEASED
from estlab.engine.course.replay import Checker, Finding
from estlab.engine.course.report import report_parts
from estlab.engine.course.submission import submission
from estlab.engine.labs import LABS
from estlab.engine.lessons.lesson import Student
from estlab.engine.lessons.library import bundled_lesson
from estlab.engine.lessons.rehearsal import played
from estlab.engine.workspace.trees import decode, encode
from estlab.engine.workspace.work import Answer, LabWork, LessonAttempt, RunSnapshot
from estlab.engine.workspace.work_reader import read_work
from estlab.engine.workspace.work_writer import save_work, work_bytes


def verdict_on(work, folder, change=None, run_code=False):
    save_work(work, folder / "a.estlab")
    if change:
        tamper(folder / "a.estlab", change)
    return verify(folder / "a.estlab", lesson_of(), run_code)[0]


def evidence(index, question):
    return index["lessons"][0]["answers"][question]["run"]


def scale(arrays, reference, factor):
    arrays[reference] = arrays[reference] * factor


def forged(work, question, change):
    """The answer's last state is changed before it is saved, so the stored tables match it."""
    (attempt,) = work.attempts
    answer = attempt.answers[question]
    answers = {**attempt.answers, question: replace(answer, evidence=with_state(answer.evidence, change))}
    return replace(work, attempts=(replace(attempt, answers=answers),))


def with_state(kept, change):
    state = change(kept.run.state)
    checkpoints = {**kept.run.checkpoints, kept.run.index: state}
    return replace(kept, run=replace(kept.run, state=state, checkpoints=checkpoints))


def better_mse(index, arrays):
    scale(arrays, last_state(evidence(index, "mse"))["errors"]["tally"]["mean"]["array"], 0.99)


def better_summary(index, arrays):
    evidence(index, "why")["results"]["results"]["summary"]["table"][2][0] /= 2


def better_table(index, arrays):
    names, *columns = evidence(index, "mse")["results"]["results"]["tables"]["map"]["mse"]["table"]
    columns[names.index("mse")][0] *= 0.99


def other_weights(index, arrays):
    scale(arrays, last_state(evidence(index, "why"))["d"]["learner"]["weights"]["array"], 1.2)


def smoother_log(index, arrays):
    arrays[last_state(evidence(index, "why"))["log"]["trace"][-1]][10:20] = 1.386


def other_weights_and_no_state_before(index, arrays):
    other_weights(index, arrays)
    del evidence(index, "why")["states"]["79"]
    del index["labs"]["gan"]
    index["lab"] = "linear"


def other_rate(index, arrays):
    evidence(index, "why")["settings"]["loss"] = "hinge"


def test_honest_work_gets_its_marks(tmp_path):
    verdict = verdict_on(work_of(), tmp_path)
    assert (verdict.real, verdict.code, verdict.problems, verdict.notes) == ("yes", "none", [], [])
    assert verdict.marks == {"guess": 1, "mse": 2, "why": None}


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ({"numerics": 99}, "Problem"),
        ({"numerics": 1, "release": "0.4.0"}, "Problem"),
        ({"numerics": 1, "release": "0.3.7"}, "Problem"),
        ({"numerics": 1, "release": "9.0.0"}, "Problem"),
        ({"numerics": 1, "release": "0.3.0"}, "Unchecked"),
        ({"numerics": 99, "release": "9.0.0"}, "Unchecked"),
        ({"streams": "other"}, "Unchecked"),
    ],
)
def test_no_claim_of_other_numerics_leaves_a_changed_result_with_a_blank_status(tmp_path, claim, status):
    save_work(work("Ada", "1"), tmp_path / "a.estlab")
    tamper(tmp_path / "a.estlab", better_table)
    tamper(tmp_path / "a.estlab", lambda index, arrays: evidence(index, "mse").update(claim))
    book = book_of(tmp_path, {"a.estlab": (tmp_path / "a.estlab").read_bytes()})
    (row,) = book.rows
    assert (book.status(row), row.verdict.marks["mse"]) == (status, 2)
    assert "answer 1b" in book.findings(row, None)[0]


def test_the_table_of_numerics_has_every_earlier_release():
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text(encoding="utf-8")
    _newest, *earlier = re.findall(r"(?m)^## (\d\S+)", changelog)
    assert set(earlier) <= set(RELEASED)


def test_leaving_out_the_states_of_a_run_with_code_does_not_spare_the_other_estimators_their_check(tmp_path):
    def without_states(index, arrays):
        evidence(index, "mse")["states"] = {}

    coded = work_with(LEAST_SQUARES)
    assert verdict_on(coded, tmp_path, without_states).real == "partly"
    assert (
        verdict_on(coded, tmp_path, lambda *file: (without_states(*file), better_table(*file))).real == "no"
    )


@pytest.mark.parametrize(
    "change",
    [
        better_mse,
        better_summary,
        better_table,
        other_weights,
        other_weights_and_no_state_before,
        smoother_log,
        other_rate,
    ],
)
def test_a_changed_result_is_flagged(tmp_path, change):
    verdict = verdict_on(work_of(), tmp_path, change)
    assert verdict.real == "no"
    assert "are not what its settings give" in verdict.problems[0]


def test_a_changed_lock_is_flagged_even_if_the_files_own_lesson_allows_it(tmp_path):
    def unlock(index, arrays):
        index["lessons"][0]["text"] = index["lessons"][0]["text"].replace('lock = "all"', "lock = []")

    verdict = verdict_on(work_of(snr_db=30), tmp_path, unlock)
    assert verdict.real == "yes"
    assert "Answer 1b was given with the locked snr_db = 30, not 10.46." in verdict.problems
    assert "differs from yours" in verdict.notes[0]


def test_an_early_answer_is_marked_against_the_steps_end(tmp_path):
    work = work_of(number="2")
    (attempt,), run = work.attempts, work.labs["linear"].current.run.seek(1)
    early = Answer(f"{run.lab.summary(run.state).rows[0][1]:.5g}", RunSnapshot.moment(LABS["linear"], run))
    assert abs(float(early.text) / float(attempt.answers["mse"].text) - 1) > 0.03
    answers = {**attempt.answers, "mse": early}
    assert (
        verdict_on(replace(work, attempts=(replace(attempt, answers=answers),)), tmp_path).marks["mse"] == 0
    )


def test_an_edit_during_a_run_is_a_breach_too():
    wanted = LABS["gan"].settings()
    edited = wanted.changed({"edits": [Edit(50, (("r1", 3.0),))]})
    assert (edited.breaches(wanted, {"r1", "loss"}), wanted.breaches(wanted, {"r1"})) == (["r1"], [])


def test_a_key_in_the_students_own_file_gives_no_marks_but_the_teachers_copy_does(tmp_path):
    work = work_of()
    save_work(
        replace(work, attempts=(replace(work.attempts[0], lesson=lesson_of()),)), tmp_path / "own.estlab"
    )
    assert set(verify(tmp_path / "own.estlab", None, False)[0].marks.values()) == {None}
    experiment = bundled_lesson("sheet-1").steps[2].scene.experiment_for(work.student)
    run = RunSnapshot.moment(experiment.entry, finish(**dict(experiment.settings)))
    sheet = LessonAttempt(
        bundled_lesson("sheet-1"), 1, {"winner": Answer("Generative", run), "needed": Answer("1", run)}
    )
    save_work(replace(work, attempts=(sheet,)), tmp_path / "sheet.estlab")
    (verdict,) = verify(tmp_path / "sheet.estlab", None, False)
    assert (verdict.marks["winner"], "teacher's file" in verdict.notes[0]) == (None, True)
    assert cli.main(["lesson", "sheet-1", "--student", "1"], None) == 2
    (verdict,) = verify(tmp_path / "sheet.estlab", keyed_lesson("sheet-1"), False)
    assert (verdict.marks["winner"], verdict.marks["needed"], verdict.problems) == (0.5, 0, [])


def work_with(code):
    RUNNER.approve(code)
    try:
        return work_of(code=code)
    finally:
        RUNNER.forget()


def scaled(factors):
    return lambda state: replace(state, errors=replace(state.errors, mean=state.errors.mean * factors))


def test_code_is_run_only_if_the_marker_asks_and_the_rest_is_checked_anyway(tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')\n{LEAST_SQUARES}"
    work = work_with(code)
    (tmp_path / "ran").unlink()
    factors = np.ones(work.labs["linear"].current.run.state.errors.mean.shape[1])
    factors[-1] = 0.5
    flattered = forged(work, "mse", scaled(factors))
    verdict = verdict_on(flattered, tmp_path)
    assert (verdict.real, verdict.code, (tmp_path / "ran").exists()) == ("partly", "not checked", False)
    assert "The mark for 1b comes from a run with code that was not run." in verdict.notes
    assert verdict_on(forged(work, "mse", scaled(0.99)), tmp_path).real == "no"
    assert verdict_on(flattered, tmp_path, run_code=True).real == "no"
    verdict = verdict_on(work, tmp_path, run_code=True)
    assert (verdict.real, verdict.code, RUNNER.may_run(code)) == ("yes", "run", False)


@pytest.mark.parametrize(
    ("noise", "real"),
    [
        ("np.random.default_rng().normal() + shared.normal() + random.random()", "yes"),
        ("int.from_bytes(os.urandom(4)) / 2**32", "partly"),
    ],
)
def test_random_code_is_never_called_changed(tmp_path, noise, real):
    code = "import os, random, numpy as np\nshared = np.random.default_rng()\ndef fit(x, y, told):\n"
    code += f"    return lambda new: np.full((len(new), y.shape[1]), {noise})\n"
    verdict = verdict_on(work_with(code), tmp_path, run_code=True)
    assert (verdict.real, verdict.problems, verdict.marks["mse"]) == (real, [], 2)


def test_an_endless_loop_holds_up_no_marker(tmp_path, monkeypatch):
    def swap(index, arrays):
        evidence(index, "mse")["settings"]["code"] = "def fit(x, y, told):\n    while True: pass"

    work = work_of()
    (attempt,), settings = work.attempts, work.labs["linear"].current.run.lab.settings
    stopped = RunSnapshot.moment(LABS["linear"], begin(**dict(settings) | {"code": "while True: pass"}))
    answers = {**attempt.answers, "mse": Answer("1", stopped)}
    verdict = verdict_on(
        replace(work, attempts=(replace(attempt, answers=answers),)), tmp_path, run_code=True
    )
    assert (verdict.problems, verdict.marks["mse"]) == ([], None)
    assert "left to you: it was given before the run with the student's code had ended" in verdict.notes[0]
    monkeypatch.setattr("estlab.engine.core.own_code._MARKERS_PATIENCE", 0.3)
    verdict = verdict_on(work_with(LEAST_SQUARES), tmp_path, swap, run_code=True)
    assert (verdict.code, "did not finish one fit" in verdict.problems[0]) == ("failed", True)


def test_an_answer_read_before_a_setting_was_changed_counts_and_is_noted(tmp_path):
    lesson = lesson_of(
        LESSON.replace("'mse', 'oracle')\"\ntol", "'mse', 'generative_mismatched')\"\ntol").replace(
            "trials = 60", "trials = 60\nmismatch = 0.05"
        )
    )
    question, scene = lesson.steps[1].questions[1], lesson.steps[1].scene
    work = work_of(mismatch=0.9)
    (attempt,) = work.attempts
    kept = attempt.answers["mse"].evidence
    before = question.expected(played(scene, scene.experiment_for(work.student)))
    for number, mark, note in [
        (before, 2, "step's own"),
        (question.expected(kept.run), 2, "that run"),
        (99, 0, ""),
    ]:
        answers = {"mse": Answer(f"{number:.5g}", kept)}
        save_work(replace(work, attempts=(replace(attempt, answers=answers),)), tmp_path / "a.estlab")
        (verdict,) = verify(tmp_path / "a.estlab", lesson, False)
        assert verdict.marks["mse"] == mark
        assert "Answer 1b was given with mismatch = 0.9" in verdict.notes[-1]
        assert note in verdict.notes[-1]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("linear", {"n_x": 3, "n_y": 2, "trials": 40}),
        ("bayes", {"iterations": 5}),
        ("classical", {"trials": 30, "n_sweep": [], "estimators": ["mle"]}),
        ("classical", {"trials": 8, "scenario": "echo", "n_sweep": []}),
        ("classical", {"mode": "fit", "iterations": 5}),
        ("gan", {"iterations": 5}),
        ("diffusion", {"iterations": 5, "sampling_steps": 2, "gan": "plain"}),
        ("images", {"iterations": 2, "batch": 4}),
        ("restore", {"count": 4, "search_steps": 2, "priors": ["vae"], "projections_sweep": []}),
        ("measured", {"trials": 3, "observations": ["850 nm", "951 nm"]}),
    ],
)
def test_in_every_lab_a_changed_state_is_found(name, settings):
    def inflated(state):
        arrays = []
        tree = encode(state, LABS[name].records, lambda array: arrays.append(array) or len(arrays) - 1)
        changed = [array * array.dtype.type(1.5) if array.dtype.kind == "f" else array for array in arrays]
        return decode(tree, LABS[name].records, changed.__getitem__)

    kept = RunSnapshot.moment(LABS[name], finish(name, **settings))
    findings = [Checker().check(each, 60_000, False) for each in (kept, with_state(kept, inflated))]
    assert findings == [Finding.REAL, Finding.CHANGED]


def test_a_table_with_the_narrower_interval_of_version_0_4_is_real_and_one_with_another_ratio_is_not():
    run = finish("classical", scenario="mean", n=10, n_sweep=[], trials=300)

    def finding(column):
        stated = [run.lab.summary(run.state)]
        for table in run.lab.tables(run.state).values():
            place = table.columns.index(column)
            rows = [[*row[:place], row[place] and 0.5 * row[place], *row[place + 1 :]] for row in table.rows]
            stated.append(replace(table, rows=rows))
        kept = replace(RunSnapshot.moment(LABS["classical"], run), stated=tuple(stated))
        return Checker().check(kept, 60_000, False)

    assert (finding("ratio_high"), finding("ratio")) == (Finding.REAL, Finding.CHANGED)


def test_every_number_of_a_statistical_table_is_compared():
    table = Table(("estimator", "mse", "stderr", "bias", "failed"), [("mle", 1.0, 0.1, 0.2, 10)])
    rows = [
        (1.1, 0.1, 0.21, 11),
        (1.2, 0.1, 0.2, 10),
        (1.0, 0.01, 0.2, 10),
        (1.0, 0.1, 0, 10),
        (1.0, 0.1, 0.2, 0),
    ]
    agree = [tables_agree_roughly(replace(table, rows=[("mle", *row)]), table, Lab) for row in rows]
    assert agree == [True, False, False, False, False]


def test_a_run_too_long_to_repeat_is_checked_at_both_ends():
    kept = RunSnapshot.whole(LABS["linear"], finish(trials=1500, snr_sweep=[]))
    assert Checker().check(kept, 0, False) is Finding.TOO_LONG
    better = with_state(kept, scaled(0.99))
    assert Checker().check(better, 0, False) is Finding.CHANGED


def test_only_the_runs_behind_answers_make_a_file_partly_checked(tmp_path, monkeypatch):
    monkeypatch.setattr("estlab.engine.course.run_checks._FOR_ANOTHER_RUN", 0)
    work, idle = work_of(), LabWork(RunSnapshot.whole(LABS["linear"], finish(trials=1500, snr_sweep=[])))
    work = replace(work, labs={**work.labs, "linear": idle})
    assert verdict_on(work, tmp_path).real == "yes"
    assert verdict_on(replace(work, attempts=()), tmp_path).real == "partly"


def test_a_report_keeps_the_text_and_the_panels_that_a_question_rests_on():
    work = work_of()
    (attempt,) = work.attempts
    panel = attempt.answers["mse"].evidence.run.view().rows[-1][-1]
    elsewhere = replace(attempt.answers["mse"], panel_state=PanelState(panel.key, filled=True))
    parts = list(report_parts(work, replace(attempt, answers={**attempt.answers, "mse": elsewhere})))
    texts = [part.text for part in parts if part.kind == "markdown"]
    assert f"= {elsewhere.evidence.run.lab.settings.n_t} pairs" in texts[0]
    assert texts[-2:] == ["**1b** (2 marks). The oracle's MSE?", "**2** (1 mark). Why?"]
    assert len({part.png for part in parts if part.kind == "figure"}) == 3


@pytest.mark.parametrize("most", [600_000, 0])
def test_a_hand_in_is_marked_and_checked_with_or_without_its_states(tmp_path, monkeypatch, most):
    monkeypatch.setattr("estlab.engine.course.submission._MOST_STATE_BYTES", most)
    work = work_of()
    small = submission(work, work.attempts[0])
    assert len(work_bytes(small)) < len(work_bytes(work)) / 2
    verdict = verdict_on(small, tmp_path)
    assert (verdict.real, verdict.problems, verdict.notes, verdict.marks["mse"]) == ("yes", [], [], 2)
    assert read_work(tmp_path / "a.estlab").attempts[0].answers["why"].evidence.run.view().rows
    assert verdict_on(small, tmp_path, better_table).real == "no"


def test_a_batch_gives_one_safe_row_a_file_and_flags_copies(tmp_path, capsys):
    ada, folder = work_of("=1+1", "007", why='x;=HYPERLINK("a")\n@b'), tmp_path / "in"
    (folder / "deeper").mkdir(parents=True)
    save_work(ada, folder / "ada.estlab")
    save_work(work_of("Bo\x1b[2J", "2"), folder / "deeper/bo.ESTLAB")
    cy, ed = (f"{name}_assignsubmission_file_work.estlab" for name in ("Cy_3", "Ed_5"))
    save_work(work_of("Cy", "3"), folder / cy)
    shutil.copy(folder / cy, folder / ed)
    save_work(replace(ada, student=Student("Di", "4")), folder / "di.estlab")
    (folder / "broken.estlab").write_bytes(b"PK\x03\x04")
    (tmp_path / "key.md").write_text(LESSON)
    words = [
        "verify",
        str(folder),
        "--lesson",
        str(tmp_path / "key.md"),
        "--out",
        str(tmp_path / "marks.csv"),
    ]
    assert cli.main(words, None) == 1
    assert "\x1b" not in capsys.readouterr().out
    with (tmp_path / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {row["file"]: row for row in csv.DictReader(file)}
    assert [name for name, row in rows.items() if row["status"] == "ok"] == ["deeper/bo.ESTLAB"]
    assert (len(rows), rows["deeper/bo.ESTLAB"]["marks"], rows["deeper/bo.ESTLAB"]["by_hand"]) == (
        6,
        "3",
        "1",
    )
    assert "damaged" in rows["broken.estlab"]["problems"]
    assert f"is the same file as {ed}" in rows[cy]["problems"]
    assert all(
        part in rows["di.estlab"]["problems"] for part in ("locked seed", "shares saved answers with ada")
    )
    assert [rows["ada.estlab"][key] for key in ("name", "id", "why answer")] == [
        "'=1+1",
        "'007",
        "x;'=HYPERLINK(\"a\")\n'@b",
    ]
    assert cli.main(["verify", str(folder / "deeper")], None) == 0
    assert cli.main(["verify", str(tmp_path / "nowhere")], None) == 2
