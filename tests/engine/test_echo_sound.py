"""The echo of a recording: reading a WAV file, cancelling it, and writing what can be heard."""

import wave
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import signal
from scipy.io import wavfile
from support import begin, finish, records

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.files.results import ResultsFolder
from estlab.engine.files.sounds import read_sound
from estlab.engine.labs import LABS, Experiment
from estlab.engine.workspace.work import LabWork, RunSnapshot, Work
from estlab.engine.workspace.work_reader import read_work
from estlab.engine.workspace.work_writer import work_bytes


def sound_file(folder, samples, rate=8000):
    wavfile.write(folder / "voice.wav", rate, samples)
    return read_sound(folder / "voice.wav")


def bursts(rng, count):
    """Like speech, it starts with silence, and has loud moments and strong low notes."""
    loudness = np.maximum(-np.sin(np.arange(count) / 250), 0) ** 6
    return (0.05 * loudness * signal.lfilter([1], [1, -0.8], rng.standard_normal(count))).astype(np.float32)


@pytest.mark.parametrize(
    ("rate", "kind", "full"), [(44_100, np.int16, 2**15), (4000, np.int32, 2**31), (48_000, np.float32, 1)]
)
def test_any_rate_and_depth_keep_the_pitch_and_drop_what_a_telephone_cannot_carry(tmp_path, rate, kind, full):
    t = np.arange(rate) / rate
    low, high = np.sin(2 * np.pi * 440 * t), np.sin(2 * np.pi * 6000 * t) * (rate > 12_000)
    sound = sound_file(tmp_path, (np.column_stack([low, high]) * full / 2).astype(kind), rate).arrays["sound"]
    assert sound == pytest.approx(np.sin(2 * np.pi * 440 * np.arange(8000) / 8000) / 4, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "coding", "error"),
    [("a.wav", "ULAW", 0.02), ("a.wav", "ALAW", 0.02), ("a.wav", "PCM_24", 1e-6), ("a.flac", "PCM_16", 1e-4)],
)
def test_telephone_and_compressed_sounds_are_read(tmp_path, name, coding, error):
    tone = np.sin(2 * np.pi * 440 * np.arange(4000) / 8000) / 2
    soundfile.write(tmp_path / name, tone, 8000, coding)
    assert read_sound(tmp_path / name).arrays["sound"] == pytest.approx(tone, abs=error)


def test_a_damaged_header_is_read_past_or_named(tmp_path):
    whole = sound_file(tmp_path, np.arange(4000, dtype=np.int16))
    path = tmp_path / "voice.wav"
    data = path.read_bytes()
    path.write_bytes(data[:32] + b"\x04" + data[33:])  # A wrong size of block.
    assert read_sound(path) == whole
    path.write_bytes(
        b"RIFF" + bytes(4) + data[8:40] + bytes(4) + data[44:]
    )  # Sizes that were never filled in.
    with pytest.raises(InputError, match="its header says that it has no samples"):
        read_sound(path)


def test_a_long_sound_is_cut_and_says_so(tmp_path):
    file = sound_file(tmp_path, bursts(np.random.default_rng(0), 8000 * 25))
    assert (len(file.arrays["sound"]), file.about) == (160_000, "The first 20 s, at 8,000 Hz.")


@pytest.mark.parametrize(
    ("samples", "rate", "words"),
    [
        (np.full(4410, 7, np.int16), 44_100, "is silent"),
        (np.ones(700, np.int16), 8000, "shorter than 0.1 s"),
        (np.full(900, np.nan, np.float32), 8000, "not numbers"),
        (np.ones(900, np.int16), 5, "5 samples a second"),
    ],
)
def test_a_useless_sound_is_refused_with_its_cause(tmp_path, samples, rate, words):
    with pytest.raises(InputError, match=words):
        begin("classical", scenario="echo", far_speaker=sound_file(tmp_path, samples, rate))


def test_what_is_no_sound_is_refused(tmp_path):
    (tmp_path / "song.wav").write_bytes(b"ID3 and so on")
    with pytest.raises(InputError, match="is not a sound file"):
        read_sound(tmp_path / "song.wav")
    with pytest.raises(InputError, match="no usable sound"):
        begin("classical", scenario="echo", far_speaker=DataFile("a.wav", {"pixels": np.zeros(900)}))


@pytest.mark.parametrize("seed", range(8))
def test_the_canceller_matches_a_plain_filter_on_generated_rooms(tmp_path, seed):
    rng = np.random.default_rng(seed)
    taps, paths, step = int(rng.integers(6, 129)), int(rng.integers(1, 7)), 10 ** rng.uniform(-4, 0)
    delays, gains = rng.choice(taps, paths, replace=False), rng.uniform(-2, 2, paths)
    voice, near_sd = bursts(rng, 4000), 10 ** rng.uniform(-3, 0)
    room = {"echo_delays": delays.tolist(), "echo_gains": gains.tolist(), "near_sd": near_sd, "taps": taps}
    done = finish(
        "classical", scenario="echo", far_speaker=sound_file(tmp_path, voice), step_size=step, **room
    )
    before, after = (done.lab.sound(done.state, name) for name in ("before", "after"))

    x, truth = (voice - voice.mean(dtype=float)) / voice.std(dtype=float), np.bincount(delays, gains, taps)
    past = np.column_stack([np.r_[np.zeros(delay), x[: len(x) - delay]] for delay in range(taps)])
    response, left = np.zeros(taps), []
    for row, heard in zip(past, before, strict=True):
        left.append(heard - row @ response)
        response = response + min(step, 1 / (row @ row)) * left[-1] * row
    assert after == pytest.approx(left, abs=1e-4)

    rows = records(done, "response")
    lms = np.array([row["lms"] for row in rows])
    y = before * (lms @ lms) / (response @ lms)  # undoes the gain of the sound
    assert (y - signal.lfilter(truth, 1, x)).std() == pytest.approx(near_sd, rel=4 / (2 * 4000) ** 0.5)
    assert [row["least_squares"] for row in rows] == pytest.approx(np.linalg.lstsq(past, y)[0], abs=1e-4)


def test_least_squares_meets_the_bound_of_a_recording(tmp_path):
    voice, ratios = sound_file(tmp_path, bursts(np.random.default_rng(0), 1200)), []
    for seed in range(30):
        view = finish("classical", scenario="echo", far_speaker=voice, seed=seed).view()
        bound, least_squares, _ = next(p for p in view.panels() if p.key == "echo_left").marks
        ratios.append(10 ** ((least_squares.y[-1] - bound.y[-1]) / 10))
    assert np.mean(ratios) == pytest.approx(1, abs=4 * np.std(ratios) / 30**0.5)


def test_a_run_writes_both_sounds_and_the_second_is_quieter(tmp_path):
    done = finish("classical", scenario="echo", far_speaker="tune", near_sd=0.01)
    ResultsFolder(tmp_path, Experiment(LABS["classical"], done.lab.settings)).write(done)
    loudness = []
    for name in ("before.wav", "after.wav"):
        with wave.open(str(tmp_path / name)) as file:
            assert (file.getframerate(), file.getnframes(), file.getsampwidth()) == (8000, 38_400, 2)
            loudness.append(np.frombuffer(file.readframes(38_400), "<i2")[19_200:].std())
    assert loudness[1] < loudness[0] / 20


def test_saved_work_carries_the_recording(tmp_path):
    voice = sound_file(tmp_path, bursts(np.random.default_rng(0), 4000))
    run = begin("classical", scenario="echo", far_speaker=voice).seek(30)
    work = Work(None, {"classical": LabWork(RunSnapshot.whole(LABS["classical"], run))}, "classical")
    (tmp_path / "voice.wav").unlink()
    sounds = [
        each.lab.sound(each.seek(50).state, "after")
        for each in (run, read_work(Path("memory"), work_bytes(work)).labs["classical"].current.run)
    ]
    assert np.array_equal(*sounds)
