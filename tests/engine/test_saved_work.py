import errno
import hashlib
import os
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from classroom import tamper, work_of
from hypothesis import given
from hypothesis import strategies as st
from picture_files import folder_of_faces
from support import begin, finish

from engine.course import recovery, work_file
from engine.course.lesson import Student
from engine.course.marking import verify
from engine.course.replay import Checker, Finding
from engine.course.work import Kept, LabWork, Work
from engine.course.work_file import read_work, save_work, work_bytes
from engine.errors import InputError
from engine.files.pictures import read_folder
from engine.files.resources import presets
from engine.labs import LABS
from engine.run import Position, Run

SAMPLES = sorted(Path(__file__).parent.glob("saved/format-*.estlab"))


def reopened(name, run):
    work = Work(None, {name: LabWork(Kept.whole(LABS[name], run))}, name)
    return read_work(Path("memory"), work_bytes(work)).labs[name].current


def results(run):
    return run.lab.tables(run.state)


@pytest.mark.parametrize("preset", presets())
def test_every_kind_of_run_reopens_goes_on_alike_and_verifies(preset):
    experiment = presets()[preset].experiment()
    run = Run.begin(experiment.build()).seek(2)
    kept = reopened(experiment.entry.name, run)
    assert (kept.run.lab.settings, results(kept.run)) == (experiment.settings, results(run))
    assert results(kept.run.seek(3)) == results(run.seek(3))
    assert Checker().check(kept, 60, with_code=False) is Finding.REAL


def test_a_rewound_gan_keeps_its_checkpoints_and_its_phase():
    run = finish("gan", iterations=300, batch=16).seek(100).showing(3)
    kept = reopened("gan", run)
    assert (kept.as_shown().position, kept.run.index) == (Position(100, 3), 300)
    assert set(kept.run.checkpoints) == set(run.checkpoints)


def test_stored_states_win_over_a_replay_that_drifts():
    """As on another processor. What has drifted is not saved, so the file still verifies."""
    run = finish("gan", iterations=256, batch=16)
    start = run.checkpoints[128]
    nudged = start._replace(g=start.g._replace(weights=start.g.weights * np.float32(1.000001)))
    drifted = replace(run, index=128, state=nudged).seek(158)
    assert results(drifted.seek(256)) == results(run)
    kept = reopened("gan", drifted)
    assert 158 not in kept.run.checkpoints
    assert (kept.shown.steps, Checker().check(kept, 60, with_code=False)) == (158, Finding.REAL)


def test_it_carries_the_users_pictures_but_not_their_path(tmp_path):
    run = finish("images", dataset=read_folder(folder_of_faces(tmp_path / "holiday")), iterations=70)
    kept = reopened("images", run)
    assert (results(kept.run), kept.run.lab.settings) == (results(run), run.lab.settings)
    assert str(kept.run.lab.settings.dataset) == "holiday"
    assert len(kept.run.checkpoints) <= 7


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_files_of_released_versions_open_whole_and_verify(path):
    work = read_work(path)
    assert (work.student, work.lab, len(work.sittings[0].answers)) == (Student("Sample", "1"), "gan", 3)
    assert (work.code.count("def fit"), work.draft) == (1, "# A draft")
    assert (len(work.labs["gan"].branches), work.labs["linear"].pinned.run.index) == (1, 2)
    assert len(work.labs) >= 7
    (verdict,) = verify(path, None, run_code=False)
    assert (verdict.real, verdict.problems) == ("yes", [])


def test_format_1_keeps_the_split_that_its_repeated_rows_had():
    path = SAMPLES[0].with_name("repeated-rows-0.2.estlab")
    lab = read_work(path).labs["measured"].current
    assert not lab.run.lab.settings.repeats_together
    assert Checker().check(lab, 60, with_code=False) is Finding.REAL
    assert not reopened("measured", lab.run).run.lab.settings.repeats_together
    clean = read_work(path.with_name("format-1.estlab")).labs["measured"].current
    assert clean.run.lab.settings.repeats_together


def test_there_is_a_sample_of_this_format():
    assert f"format-{work_file.FORMAT}.estlab" in [path.name for path in SAMPLES]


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
        assert work.sittings[0].answers["why"].text == "Because."

    check()
    with pytest.raises(InputError, match="not an Estimation Lab file"):
        read_work(Path("a"), pickle.dumps({}))


def test_nothing_past_the_limit_is_written_or_read(tmp_path, whole, monkeypatch):
    monkeypatch.setattr(work_file, "MAX_BYTES", 100_000)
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
            Work(None, {"gan": LabWork(Kept.whole(LABS["gan"], begin("gan")))}, "gan"), tmp_path / "a.estlab"
        )
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a.estlab", whole)]


def test_recovery_copies_of_several_blocks_open_also_from_version_0_2(tmp_path):
    data, student = bytes(16) + SAMPLES[0].read_bytes(), Student("Sample", "1")
    stream = hashlib.shake_128(b"abc\n1").digest(len(data))
    old = np.frombuffer(data, np.uint8) ^ np.frombuffer(stream, np.uint8)
    (path := tmp_path / "abc.recovery").write_bytes(old.tobytes())
    assert recovery.belongs_to(path, student)
    recovery.write_copy(new := recovery.new_copy(tmp_path), recovery.read_copy(path, student))
    assert new.stat().st_size > 2 * 2**20
    assert recovery.read_copy(new, student).draft == "# A draft"


def test_a_recovery_copy_opens_only_for_its_owner_and_expires(tmp_path):
    path = recovery.new_copy(tmp_path)
    recovery.write_copy(path, work_of("Ada", "ab1"))
    assert not zipfile.is_zipfile(path)
    assert [recovery.belongs_to(path, s) for s in (Student("", "AB 1"), Student("Ada", "ab2"), None)] == [
        True,
        False,
        False,
    ]
    assert recovery.read_copy(path, Student("", "AB1")).student.name == "Ada"
    assert recovery.copies(tmp_path) == [path]
    os.utime(path, (0, 0))
    assert (recovery.copies(tmp_path), path.exists()) == ([], False)
