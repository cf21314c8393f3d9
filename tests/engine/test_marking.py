import csv
import shutil
from dataclasses import replace

import pytest
from classroom import LEAST_SQUARES, LESSON, last_state, lesson_of, tamper, work_of
from support import finish

from engine import cli
from engine.course.lesson import Student
from engine.course.library import as_opened
from engine.course.marking import verify
from engine.course.replay import Checker, Finding
from engine.course.report import report_parts
from engine.course.work import Answer, Kept, LabWork, Sitting, Work
from engine.course.work_file import save_work
from engine.labs import LABS
from engine.own_code import RUNNER
from engine.settings import Edit


def verdict_on(work, folder, change=None, run_code=False):
    save_work(work, folder / "a.estlab")
    if change:
        tamper(folder / "a.estlab", change)
    return verify(folder / "a.estlab", lesson_of(), run_code)[0]


def evidence(index, question):
    return index["lessons"][0]["answers"][question]["run"]


def scale(arrays, reference, factor):
    arrays[reference] = arrays[reference] * factor


def better_mse(index, arrays):
    """With the stated summary changed to match."""
    scale(arrays, last_state(evidence(index, "mse"))["mean"]["array"], 0.99)
    for run in (evidence(index, "mse"), evidence(index, "guess"), index["labs"]["linear"]["run"]):
        for row in run["summary"][1:]:
            row[1] *= 0.99


def better_summary(index, arrays):
    evidence(index, "why")["summary"][1][1] /= 2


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
    verdict = verdict_on(work_of(mismatch=0.5), tmp_path)
    assert (verdict.real, verdict.code, verdict.problems, verdict.notes) == ("yes", "none", [], [])
    assert (verdict.marks, verdict.out_of) == ({"guess": 1, "mse": 2, "why": None}, 4)


@pytest.mark.parametrize(
    "change",
    [better_mse, better_summary, other_weights, other_weights_and_no_state_before, smoother_log, other_rate],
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
    assert "Answer mse was given with the locked snr_db = 30, not 10.46." in verdict.problems
    assert "differs from yours" in verdict.notes[0]


def test_an_early_answer_is_marked_against_the_steps_end(tmp_path):
    work = work_of(number="2")
    (sitting,), run = work.sittings, work.labs["linear"].current.run.seek(1)
    early = Answer(f"{run.lab.summary(run.state).rows[0][1]:.5g}", Kept.moment(LABS["linear"], run))
    assert abs(float(early.text) / float(sitting.answers["mse"].text) - 1) > 0.03
    answers = {**sitting.answers, "mse": early}
    assert (
        verdict_on(replace(work, sittings=(replace(sitting, answers=answers),)), tmp_path).marks["mse"] == 0
    )


def test_an_edit_during_a_run_is_a_breach_too():
    wanted = LABS["gan"].settings()
    edited = wanted.changed({"edits": [Edit(50, (("r1", 3.0),))]})
    assert (edited.breaches(wanted, {"r1", "loss"}), wanted.breaches(wanted, {"r1"})) == (["r1"], [])


def test_a_key_in_the_students_own_file_gives_no_marks_but_a_shipped_sheet_does(tmp_path):
    work = work_of()
    save_work(
        replace(work, sittings=(replace(work.sittings[0], lesson=lesson_of()),)), tmp_path / "own.estlab"
    )
    assert set(verify(tmp_path / "own.estlab", None, False)[0].marks.values()) == {None}
    experiment = as_opened("sheet-1").steps[1].scene.experiment_for(work.student)
    run = Kept.moment(experiment.entry, finish(**dict(experiment.settings)))
    sheet = Sitting(as_opened("sheet-1"), 1, {"slope": Answer("10,2", run), "ceiling": Answer("1", run)})
    save_work(replace(work, sittings=(sheet,)), tmp_path / "sheet.estlab")
    (verdict,) = verify(tmp_path / "sheet.estlab", None, False)
    assert (verdict.marks["slope"], verdict.marks["ceiling"], verdict.problems) == (1, 0, [])


def test_code_is_run_only_if_the_marker_asks(tmp_path):
    def flatter(index, arrays):
        arrays[last_state(evidence(index, "mse"))["mean"]["array"]][:, -1] /= 2
        for run in (evidence(index, "mse"), evidence(index, "guess"), index["labs"]["linear"]["run"]):
            run["summary"][-1][1] /= 2

    code = f"open({str(tmp_path / 'ran')!r}, 'w')\n{LEAST_SQUARES}"
    RUNNER.approve(code)
    work = work_of(code=code)
    RUNNER.forget()
    (tmp_path / "ran").unlink()
    verdict = verdict_on(work, tmp_path, flatter)
    assert (verdict.real, verdict.code, (tmp_path / "ran").exists()) == ("yes", "not checked", False)
    assert verdict_on(work, tmp_path, better_mse).real == "no"
    assert verdict_on(work, tmp_path, flatter, run_code=True).real == "no"
    verdict = verdict_on(work, tmp_path, run_code=True)
    assert (verdict.real, verdict.code, RUNNER.may_run(code)) == ("yes", "run", False)
    RUNNER.forget()


def test_a_run_too_long_to_repeat_is_checked_at_both_ends():
    run = finish(trials=1500, snr_sweep=[])
    assert Checker().check(Kept.whole(LABS["linear"], run), 0.0, False) is Finding.PARTLY


def test_only_the_runs_behind_answers_make_a_file_partly_checked(tmp_path, monkeypatch):
    monkeypatch.setattr("engine.course.marking._FOR_ANOTHER_RUN", 0.0)
    work, idle = work_of(), LabWork(Kept.whole(LABS["linear"], finish(trials=1500, snr_sweep=[])))
    work = replace(work, labs={**work.labs, "linear": idle})
    assert verdict_on(work, tmp_path).real == "yes"
    assert verdict_on(replace(work, sittings=()), tmp_path).real == "partly"


def test_a_report_shows_the_table_that_answers_are_read_from():
    lab = LabWork(Kept.whole(LABS["bayes"], finish("bayes", iterations=5)))
    parts = report_parts(Work(None, {"bayes": lab}, "bayes"), None)
    assert [len(part.figures) for part in parts if part.kind == "figures"] == [2, 1]


def test_a_batch_gives_one_safe_row_a_file_and_flags_copies(tmp_path, capsys):
    ada, folder = work_of("=1+1", "007", why='x;=HYPERLINK("a")\n@b'), tmp_path / "in"
    (folder / "deeper").mkdir(parents=True)
    save_work(ada, folder / "ada.estlab")
    save_work(work_of("Bo\x1b[2J", "2"), folder / "deeper/bo.ESTLAB")
    save_work(work_of("Cy", "3"), folder / "cy.estlab")
    shutil.copy(folder / "cy.estlab", folder / "cy (1).estlab")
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
    assert "is the same file as cy (1).estlab" in rows["cy.estlab"]["problems"]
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
