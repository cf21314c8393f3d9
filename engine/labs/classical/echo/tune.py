"""A far speaker that is easy to recognise by ear."""

from functools import cache

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.lab import SOUND_RATE

# The first four bars of the traditional round Frère Jacques, in semitones above its first note.
_NOTES = (0, 2, 4, 0, 0, 2, 4, 0, 4, 5, 7, None, 4, 5, 7, None)
_FIRST_NOTE = 262  # Hz
_BEAT = 0.3  # seconds
_HARMONICS = np.arange(1, 10)[:, None]


@cache
def tune() -> Array:
    """Pluck each note as on a string, whose high harmonics are weaker and die sooner."""
    beat = round(_BEAT * SOUND_RATE)
    sound = np.zeros(beat * len(_NOTES))
    for number, note in enumerate(_NOTES):
        if note is not None:
            t = np.arange(len(sound) - number * beat) / SOUND_RATE
            waves = np.sin(2 * np.pi * _FIRST_NOTE * 2 ** (note / 12) * _HARMONICS * t)
            sound[number * beat :] += (waves * np.exp(-(4 + _HARMONICS) * t) / _HARMONICS).sum(axis=0)
    return sound
