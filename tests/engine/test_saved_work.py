import errno
import hashlib
import json
import os
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from classroom import TEACHERS, lesson_of, tamper, work_of
from hypothesis import given
from hypothesis import strategies as st
from picture_files import folder_of_faces
from support import begin, finish

from estlab.engine import VERSION
from estlab.engine.core.errors import InputError
from estlab.engine.core.run import Position
from estlab.engine.course.hand_ins import handed_in
from estlab.engine.course.keys import read_keys
from estlab.engine.course.marking import Marker, verify
from estlab.engine.course.releases import RELEASED
from estlab.engine.course.replay import Checker, Finding
from estlab.engine.files.panel_tables import panel_table
from estlab.engine.files.pictures import read_folder
from estlab.engine.files.resources import presets
from estlab.engine.files.tables import read_table
from estlab.engine.labs import LABS
from estlab.engine.lessons.lesson import Student
from estlab.engine.workspace import recovery
from estlab.engine.workspace.work import LabWork, RunSnapshot, Work
from estlab.engine.workspace.work_reader import read_work
from estlab.engine.workspace.work_schema import FORMAT
from estlab.engine.workspace.work_writer import save_work, work_bytes

SAMPLES = sorted(Path(__file__).parent.glob("saved/format-*.estlab"))


def reopened(name, run):
    work = Work(None, {name: LabWork(RunSnapshot.whole(LABS[name], run))}, name)
    return read_work(Path("memory"), work_bytes(work)).labs[name].current


def results(run):
    return run.lab.tables(run.state)


def cells(table):
    return [list(row) for row in (table.columns, *table.rows)]


@pytest.mark.parametrize("preset", presets())
def test_every_kind_of_run_reopens_goes_on_alike_and_verifies(shared_runs, preset):
    experiment = presets()[preset].experiment()
    run = shared_runs.first_step_of(preset).seek(2)
    kept = reopened(experiment.entry.name, run)
    assert (kept.run.lab.settings, results(kept.run)) == (experiment.settings, results(run))
    assert list(map(cells, kept.stated[1:])) == list(map(cells, results(run).values()))
    assert results(kept.run.seek(3)) == results(run.seek(3))
    assert Checker().check(kept, 60_000, with_code=False) is Finding.REAL


def test_work_from_a_numpy_with_other_streams_is_shown_as_stored_and_is_not_called_changed(monkeypatch):
    run = finish("linear", n_x=3, n_y=3, trials=20)
    saved = work_bytes(Work(None, {"linear": LabWork(RunSnapshot.whole(LABS["linear"], run))}, "linear"))
    monkeypatch.setattr("estlab.engine.workspace.work.streams_digest", lambda: "other")
    work = read_work(Path("memory"), saved)
    kept = work.labs["linear"].current
    assert cells(results(kept.run)["mse"]) == cells(results(run)["mse"])
    assert Checker().check(kept, 60_000, with_code=False) is Finding.OTHER_STREAMS
    again = work_bytes(work)
    monkeypatch.undo()
    assert results(read_work(Path("memory"), again).labs["linear"].current.run.seek(1)) == results(
        run.seek(1)
    )


def test_a_rewound_gan_keeps_its_checkpoints_and_its_phase():
    run = finish("gan", iterations=300, batch=16).seek(100).showing(3)
    kept = reopened("gan", run)
    assert (kept.as_shown().position, kept.run.index) == (Position(100, 3), 300)
    assert set(kept.run.checkpoints) == set(run.checkpoints)


def test_a_finished_diffusion_run_keeps_the_phase_of_its_sampler():
    run = finish("diffusion", iterations=20, width=4, sampling_steps=3).showing(4)
    shown = reopened("diffusion", run).as_shown()
    assert shown.position == Position(20, 4)
    assert shown.view({"story"}).panels() == run.view({"story"}).panels()


def test_stored_states_win_over_a_replay_that_drifts():
    """As on another processor. What has drifted is not saved, so the file still verifies."""
    run = finish("gan", iterations=256, batch=16)
    start = run.checkpoints[128]
    nudged = start._replace(g=start.g._replace(weights=start.g.weights * np.float32(1.000001)))
    drifted = replace(run, index=128, state=nudged).seek(158)
    assert results(drifted.seek(256)) == results(run)
    kept = reopened("gan", drifted)
    assert 158 not in kept.run.checkpoints
    assert (kept.shown.steps, Checker().check(kept, 60_000, with_code=False)) == (158, Finding.REAL)


def test_it_carries_the_users_pictures_but_not_their_path(tmp_path):
    run = finish("images", dataset=read_folder(folder_of_faces(tmp_path / "holiday")), iterations=70)
    kept = reopened("images", run)
    assert (results(kept.run), kept.run.lab.settings) == (results(run), run.lab.settings)
    assert str(kept.run.lab.settings.dataset) == "holiday"
    assert len(kept.run.checkpoints) <= 7


def saved_runs(path):
    with zipfile.ZipFile(path) as archive:
        return {name: lab["run"] for name, lab in json.loads(archive.read("work.json"))["labs"].items()}


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_files_of_released_versions_open_whole_and_keep_their_marks(path):
    work = read_work(path)
    assert (work.student, work.lab, len(work.attempts[0].answers)) == (Student("Sample", "1"), "gan", 3)
    assert (work.code.count("def fit"), work.draft) == (1, "# A draft")
    pinned = work.labs["linear"].pinned.run
    assert (len(work.labs["gan"].branches), pinned.lab.progress(pinned.index).done) == (1, 10)
    assert len(work.labs) >= 7
    again = read_work(Path("again"), work_bytes(work))
    for (_, first), (_, second) in zip(work.runs(), again.runs(), strict=True):
        assert next(iter(first.results.tables.values())).columns
        assert any(panel.marks for panel in second.results.view.panels())
        assert cells(first.results.summary) == cells(second.results.summary)
    for name, run in saved_runs(path).items():
        if "summary" in run:
            assert cells(work.labs[name].current.results.summary) == run["summary"]
    (verdict,) = verify(path, lesson_of(), run_code=False)
    assert (verdict.marks, verdict.problems) == ({"guess": 1, "mse": 2, "why": None}, [])


def test_both_sheets_from_version_0_3_keep_their_marks(tmp_path):
    """Version 0.3.0 gave this file 13 and 12.5 marks."""
    verdicts = Marker(read_keys(TEACHERS["write_teachers_file"](tmp_path)), False).verify(
        handed_in(SAMPLES[0].with_name("sheets-0.3.estlab"))
    )
    assert [(sum(filter(None, v.marks.values())), v.problems) for v in verdicts] == [(13, []), (12.5, [])]
    assert all(v.real == "not checked" and "Estimation Lab 0.3.0 can check" in str(v.notes) for v in verdicts)


def test_format_1_keeps_the_scores_that_its_repeated_rows_had():
    path = SAMPLES[0].with_name("repeated-rows-0.2.estlab")
    kept = read_work(path).labs["measured"].current
    assert cells(kept.results.summary) == saved_runs(path)["measured"]["summary"]


def test_a_file_outlives_a_change_of_the_maths_and_of_the_states(tmp_path, monkeypatch):
    work = work_of()
    save_work(work, path := tmp_path / "a.estlab")
    monkeypatch.setattr("estlab.engine.labs.linear.plan._FIRST_BLOCK", 4)
    assert verify(path, lesson_of(), False)[0].real == "no"
    monkeypatch.setitem(RELEASED, VERSION, {"linear": LABS["linear"].numerics})
    monkeypatch.setattr("estlab.engine.labs.linear.LINEAR", replace(LABS["linear"], numerics=99, records={}))
    save_work(read_work(path), path)
    (verdict,) = verify(path, lesson_of(), False)
    assert (verdict.real, verdict.problems, verdict.marks["mse"]) == ("partly", [], 2)
    assert f"Estimation Lab {VERSION} can check" in verdict.notes[0]
    stored, live = read_work(path).labs["linear"].current, work.labs["linear"].current
    assert list(map(cells, results(stored.run).values())) == list(map(cells, results(live.run).values()))
    for theirs, ours in zip(stored.run.view().panels(), live.run.view().panels(), strict=True):
        assert cells(panel_table(theirs)) == cells(panel_table(ours))
    monkeypatch.undo()
    assert verify(path, lesson_of(), False)[0].real == "yes"


def test_there_is_a_sample_of_this_format():
    assert f"format-{FORMAT}.estlab" in [path.name for path in SAMPLES]


@pytest.fixture(scope="module")
def whole():
    return work_bytes(work_of())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda index, arrays: index.update(format=99, version="9.0"), "newer Estimation Lab 9.0"),
        (lambda index, arrays: index.update(lab="bayes"), "damaged"),
        (lambda index, arrays: index["student"].update(name=5), "damaged"),
        (lambda index, arrays: index["labs"]["gan"]["run"]["settings"].update(batch=0), "batch must be"),
        (lambda index, arrays: index["labs"]["gan"]["run"]["settings"].update(g_width=5), "damaged"),
        (
            lambda index, arrays: index["labs"]["gan"]["run"]["states"].update({"0": {"os.system": {}}}),
            "damaged",
        ),
        (lambda index, arrays: arrays.pop(3), "damaged"),
        (lambda index, arrays: arrays.update({0: np.array([{}])}), "Python objects"),
    ],
)
def test_a_changed_file_is_refused_with_its_cause(tmp_path, whole, change, cause):
    (tmp_path / "a.estlab").write_bytes(whole)
    tamper(tmp_path / "a.estlab", change)
    with pytest.raises(InputError, match=f"a.estlab.*{cause}"):
        read_work(tmp_path / "a.estlab")


def test_any_damage_is_refused_or_harmless(whole):
    @given(st.integers(-3000, 3000), st.integers(0, 255), st.booleans())
    def check(place, value, cut):
        data = bytearray(whole)
        data[place] = value
        try:
            work = read_work(Path("a"), bytes(data[:place] if cut else data), try_views=False)
        except InputError:
            return
        assert work.attempts[0].answers["why"].text == "Because."

    check()
    with pytest.raises(InputError, match="not an Estimation Lab file"):
        read_work(Path("a"), pickle.dumps({}))


def test_nothing_past_the_limit_is_written_or_read(tmp_path, whole, monkeypatch):
    for module in ("work_reader", "work_writer"):
        monkeypatch.setattr(f"estlab.engine.workspace.{module}.MAX_BYTES", 100_000)
    with pytest.raises(InputError, match="larger than the limit"):
        save_work(work_of(), tmp_path / "a.estlab")
    with pytest.raises(InputError, match="more than the limit"):
        read_work(Path("a"), whole)
    assert not list(tmp_path.iterdir())


def test_a_full_disk_leaves_the_old_file(tmp_path, whole, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (tmp_path / "a.estlab").write_bytes(whole)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        save_work(
            Work(None, {"gan": LabWork(RunSnapshot.whole(LABS["gan"], begin("gan")))}, "gan"),
            tmp_path / "a.estlab",
        )
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a.estlab", whole)]


def test_a_recovery_copy_from_version_0_3_opens(tmp_path):
    data, student = bytes(16) + SAMPLES[1].read_bytes(), Student("Sample", "1")
    secrets = ["abc-blocks\n1", *(f"abc-blocks\n1\n{start}" for start in range(2**20, len(data), 2**20))]
    stream = b"".join(hashlib.shake_128(secret.encode()).digest(2**20) for secret in secrets)
    old = np.frombuffer(data, np.uint8) ^ np.frombuffer(stream, np.uint8, len(data))
    (path := tmp_path / "abc-blocks.recovery").write_bytes(old.tobytes())
    assert (recovery.copies(tmp_path), recovery.belongs_to(path, student)) == ([path], True)
    assert recovery.read_copy(path, student)[0].draft == "# A draft"


def test_work_under_no_id_comes_back_with_its_table_while_that_can_be_read(tmp_path):
    rows = np.random.default_rng(1).standard_normal((40, 3))
    np.savetxt(file := tmp_path / "mine.csv", rows, delimiter=",", header="a,b,c", comments="")
    runs = {"measured": finish("measured", file=read_table(file), trials=2), "gan": begin("gan")}
    labs = {name: LabWork(RunSnapshot.whole(LABS[name], run)) for name, run in runs.items()}
    recovery.write_copy(path := recovery.new_copy(tmp_path), Work(None, labs, "measured"))
    work, held_back = recovery.read_copy(path, None)
    assert (results(work.labs["measured"].current.run), held_back) == (results(runs["measured"]), "")
    file.unlink()
    work, held_back = recovery.read_copy(path, None)
    assert list(work.labs) == ["gan"]
    assert "Data lab was not recovered, because the file mine.csv" in held_back


def test_a_recovery_copy_opens_only_for_its_owner_and_expires(tmp_path):
    path = recovery.new_copy(tmp_path)
    recovery.write_copy(path, work_of("Ada", "ab1"))
    assert not zipfile.is_zipfile(path)
    assert [recovery.belongs_to(path, s) for s in (Student("", "AB 1"), Student("Ada", "ab2"), None)] == [
        True,
        False,
        False,
    ]
    assert recovery.read_copy(path, Student("", "AB1"))[0].student.name == "Ada"
    assert recovery.copies(tmp_path) == [path]
    os.utime(path, (0, 0))
    assert (recovery.copies(tmp_path), path.exists()) == ([], False)
