"""The settings of the echo scenario."""

from typing import Any, Self

import numpy as np
from pydantic import model_validator

from estlab.engine.core import Array
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Control, FileName
from estlab.engine.labs.classical.common.settings import CommonSettings, within
from estlab.engine.labs.classical.echo.room import Room
from estlab.engine.labs.classical.echo.tune import tune

_ECHO = within("echo")
_ONLY_FOR_NOISE = ("mode", "n", "colour")  # A recording decides these itself.
# A recording has between so many samples, which are 0.1 s and 25 s.
_FEWEST_SAMPLES = 800
_MOST_SAMPLES = 200_000
_SILENT = 1e-6  # A recording whose sd is below this share of its largest sample is a constant.
_LEAST_GAIN = 1e-4


class EchoSettings(CommonSettings):
    far_speaker: FileName = Control(
        "Problem", "Far speaker", options={"": "Noise", "tune": "A tune"}, file="sound", applies=_ECHO
    ).field("", "The signal x that echoes. A tune, or the first 20 s of your own sound file, gives one fit.")
    echo_gains: tuple[float, ...] = Control(
        "Problem", "Gain h", limits=(-10, 10), longest=6, table="echo", applies=_ECHO
    ).field((0.7, -0.4, 0.15), "The gain of each path of the echo.")
    echo_delays: tuple[int, ...] = Control(
        "Problem", "Delay τ", limits=(0, 127), longest=6, table="echo", applies=_ECHO
    ).field((3, 11, 24), "The delay of each path, in samples.")
    near_sd: float = Control(
        "Problem", "Near speaker's sd", limits=(1e-4, 100), slider=(0.01, 3), log=True, applies=_ECHO
    ).field(0.3, "The sd of the near speaker w, who hides the echo. The far speaker's sd is 1.")
    colour: float = Control(
        "Problem", "Correlation of x", limits=(0, 0.95), slider=(0, 0.95), applies=_ECHO
    ).field(0.0, "Makes neighbouring samples alike, as in speech. That slows LMS down.")
    taps: int = Control("Estimators", "Filter taps", limits=(1, 128), slider=(1, 128), applies=_ECHO).field(
        32, "The delays that the estimators search."
    )
    step_size: float = Control(
        "Estimators", "LMS step μ", limits=(1e-6, 1), slider=(1e-4, 0.1), log=True, applies=_ECHO
    ).field(
        0.01,
        "A large step learns fast, but leaves more error. On noise it diverges near 2 / taps, or sooner.",
    )

    @property
    def _has_recording(self) -> bool:
        return self.scenario == "echo" and bool(self.far_speaker)

    @property
    def one_fit(self) -> bool:
        return self._has_recording or super().one_fit

    def applies(self, key: str) -> bool:
        return super().applies(key) and not (key in _ONLY_FOR_NOISE and self._has_recording)

    def with_code(self, code: object) -> dict[str, Any]:
        if self._has_recording:
            raise InputError(
                "Your estimator is scored over many trials, which use noise. Remove the recording."
            )
        return super().with_code(code)

    def room(self) -> Room:
        """Give the room that these settings describe."""
        response = np.zeros(self.taps)
        response[list(self.echo_delays)] = self.echo_gains
        return Room(response, self.colour, self.near_sd, self.recording())

    def recording(self) -> Array | None:
        """Give the far speaker with the mean 0 and the sd 1, as the noise has. Give None if it is noise."""
        if not self.far_speaker:
            return None
        sound = self.far_speaker.arrays["sound"] if isinstance(self.far_speaker, DataFile) else tune()
        return (sound - sound.mean(dtype=float)) / sound.std(dtype=float)

    @model_validator(mode="after")
    def _check_the_recording(self) -> Self:
        """Refuse a far speaker's file that holds no usable sound, or only silence."""
        file = self.far_speaker
        if not isinstance(file, DataFile):
            return self
        sound = file.arrays.get("sound", np.zeros(0))
        is_sound = sound.ndim == 1 and sound.dtype.kind == "f" and np.isfinite(sound).all()
        if not (is_sound and _FEWEST_SAMPLES <= len(sound) <= _MOST_SAMPLES):
            raise InputError(f"far_speaker: {file.name} holds no usable sound.", "far_speaker")
        if sound.std(dtype=float) <= _SILENT * np.abs(sound).max():
            raise InputError(f"far_speaker: {file.name} is silent, so it has no echo.", "far_speaker")
        return self

    @model_validator(mode="after")
    def _check_the_paths(self) -> Self:
        if len(set(self.echo_delays)) < len(self.echo_delays):
            raise InputError("echo_delays must all differ.", "echo_delays")
        longest = max(self.echo_delays, default=0)
        if longest >= self.taps and self.scenario == "echo":
            raise InputError(f"taps must be more than the longest of echo_delays, {longest}.", "taps")
        if any(abs(gain) < _LEAST_GAIN for gain in self.echo_gains):
            raise InputError(f"echo_gains must each be at least {_LEAST_GAIN} in size.", "echo_gains")
        return self
