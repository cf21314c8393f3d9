"""Reads sound files, and writes WAV files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import SOUND_RATE
from estlab.engine.files.disk import check_readable

if TYPE_CHECKING:
    from soundfile import SoundFile

SUFFIXES = (".wav", ".flac", ".ogg", ".mp3")

_MAX_BYTES = 200_000_000
_MOST_CHANNELS = 16  # A small compressed file with hundreds of channels could fill the memory.
_SHORTEST_SECONDS = 0.1
_KEPT_SECONDS = 20
_LOWEST_RATE = 1000
_HIGHEST_RATE = 384_000
_LARGEST_SAMPLE = 1e30  # The sound is kept in single precision, which ends near 3e38.
_FULL_SCALE_16_BITS = 32767


@contextmanager
def opened_sound(path: Path, max_bytes: int) -> Iterator["SoundFile"]:
    """Open a sound file that has samples. Damage that is met inside the block is refused too."""
    import soundfile

    check_readable(path, max_bytes)
    advice = "Open it in a sound editor, and save it again as WAV."
    try:
        with soundfile.SoundFile(path) as sound:
            if sound.frames == 0:
                cause = "its header says that it has no samples, as after a recording that was cut off"
                raise InputError(f"{path} is empty or damaged: {cause}. {advice}")
            yield sound
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".")
        raise InputError(f"{path} is damaged, or is not a sound file: {cause}. {advice}") from None


def read_sound(path: Path) -> DataFile:
    """Return the file's start as the array `sound`: one channel, at the labs' rate. Full scale is 1."""
    with opened_sound(path, _MAX_BYTES) as file:
        rate = file.samplerate
        if not _LOWEST_RATE <= rate <= _HIGHEST_RATE:
            needed = f"{_LOWEST_RATE:,} to {_HIGHEST_RATE:,}"
            raise InputError(f"{path} has {rate:,} samples a second, and needs {needed}.")
        if file.channels > _MOST_CHANNELS:
            raise InputError(f"{path} has {file.channels:,} channels, and the limit is {_MOST_CHANNELS}.")
        samples = file.read(_KEPT_SECONDS * rate, always_2d=True)
    seconds = len(samples) / rate
    if seconds < _SHORTEST_SECONDS:
        raise InputError(f"{path} is shorter than {_SHORTEST_SECONDS} s.")
    if not (np.abs(samples) < _LARGEST_SAMPLE).all():
        raise InputError(f"{path} is damaged: some samples are not numbers, or are far too large.")
    sound = _resampled(samples.mean(axis=1), round(seconds * SOUND_RATE))
    length = f"The first {_KEPT_SECONDS} s" if seconds >= _KEPT_SECONDS else f"{seconds:.1f} s"
    return DataFile(str(path), {"sound": sound.astype(np.float32)}, f"{length}, at {SOUND_RATE:,} Hz.")


def _resampled(signal: Array, count: int) -> Array:
    """Return the signal as `count` samples, by Fourier resampling.

    Cutting the spectrum short removes the high notes that a lower rate would turn into low ones.
    """
    return np.fft.irfft(np.fft.rfft(signal), count) * count / len(signal)


def wav_bytes(sound: Array) -> bytes:
    """Return a WAV file with 16 bits a sample, which every player takes. Full scale is 1."""
    import soundfile

    levels = np.round(sound.clip(-1, 1) * _FULL_SCALE_16_BITS).astype(np.int16)
    buffer = io.BytesIO()
    soundfile.write(buffer, levels, SOUND_RATE, format="WAV")
    return buffer.getvalue()
