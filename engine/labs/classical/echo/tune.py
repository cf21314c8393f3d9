"""A far speaker that is easy to recognise by ear."""

from functools import cache

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.lab import SOUND_RATE

# The first four bars of the traditional round Frère Jacques, in semitones above its first note.
# None lets the note before it ring on.
_NOTES = (0, 2, 4, 0, 0, 2, 4, 0, 4, 5, 7, None, 4, 5, 7, None)
_FIRST_NOTE = 262  # Hz
_BEAT_SECONDS = 0.3
_HARMONICS = np.arange(1, 10)[:, None]  # The ninth of the highest note is still below half of SOUND_RATE.
_DECAYS_A_SECOND = 4 + _HARMONICS


@cache
def tune() -> Array:
    """Give the tune's samples. Each note is plucked: its high harmonics are weaker, and die sooner."""
    beat = round(_BEAT_SECONDS * SOUND_RATE)
    sound = np.zeros(beat * len(_NOTES))
    for number, note in enumerate(_NOTES):
        if note is not None:
            t = np.arange(len(sound) - number * beat) / SOUND_RATE
            radians_a_second = 2 * np.pi * _FIRST_NOTE * 2 ** (note / 12)
            waves = np.sin(radians_a_second * _HARMONICS * t)
            sound[number * beat :] += (waves * np.exp(-_DECAYS_A_SECOND * t) / _HARMONICS).sum(axis=0)
    return sound
