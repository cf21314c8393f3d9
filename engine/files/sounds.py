"""Reads and writes WAV files."""

import io
import math
import warnings
from pathlib import Path

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import SOUND_RATE
from estlab.engine.files.disk import read_bytes

_MAX_BYTES = 200_000_000
_SECONDS = (0.1, 20)  # the shortest sound, and as much as is kept of a long one
_RATES = (1000, 384_000)


def decode_wav(data: bytes, seconds: float = math.inf) -> tuple[int, Array]:
    """Give the rate and the first seconds. Full scale is 1, whatever the number of bits."""
    from scipy.io import wavfile

    with warnings.catch_warnings(action="ignore"):  # about a title or other notes in the file
        rate, samples = wavfile.read(io.BytesIO(data))
    samples = samples[: int(min(len(samples), seconds * max(rate, 1)))]
    if samples.dtype.kind != "f":
        samples = samples / 2.0 ** (8 * samples.itemsize - 1) - (samples.dtype.kind == "u")
    return rate, samples


def read_sound(path: Path) -> DataFile:
    """Mix the channels into one, at the rate that the labs use."""
    data = read_bytes(path, _MAX_BYTES)
    try:
        rate, samples = decode_wav(data, _SECONDS[1])
    except Exception as error:  # the library's errors share no base class
        raise InputError(f"{path} cannot be read as an uncompressed WAV file: {str(error)[:120]}") from None
    if not _RATES[0] <= rate <= _RATES[1]:
        raise InputError(f"{path} has {rate:,} samples a second, and needs {_RATES[0]:,} to {_RATES[1]:,}.")
    if (seconds := len(samples) / rate) < _SECONDS[0]:
        raise InputError(f"{path} is shorter than {_SECONDS[0]} s.")
    if not (np.abs(samples) < 1e30).all():
        raise InputError(f"{path} is damaged: some samples are not numbers, or are far too large.")
    mono = samples.reshape(len(samples), -1).mean(axis=1, dtype=float)
    # Cutting the spectrum short removes the high notes that a lower rate would turn into low ones.
    count = round(seconds * SOUND_RATE)
    sound = np.fft.irfft(np.fft.rfft(mono), count) * count / len(mono)
    length = f"The first {_SECONDS[1]} s" if seconds >= _SECONDS[1] else f"{seconds:.1f} s"
    return DataFile(str(path), {"sound": sound.astype(np.float32)}, f"{length}, at {SOUND_RATE:,} Hz.")


def wav_bytes(sound: Array) -> bytes:
    """Write 16 bits a sample, which every player takes. Full scale is 1."""
    from scipy.io import wavfile

    buffer = io.BytesIO()
    wavfile.write(buffer, SOUND_RATE, np.round(sound.clip(-1, 1) * 32767).astype(np.int16))
    return buffer.getvalue()
