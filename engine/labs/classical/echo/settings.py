"""The settings of the echo scenario."""

from typing import Self

from pydantic import model_validator

from engine.core.errors import InputError
from engine.core.settings import Control
from engine.labs.classical.common.settings import CommonSettings, within

_ECHO = within("echo")


class EchoSettings(CommonSettings):
    echo_gains: tuple[float, ...] = Control(
        "Problem", "Gain h", limits=(-10, 10), longest=6, table="echo", applies=_ECHO
    ).field((0.7, -0.4, 0.15), "Of each path of the echo.")
    echo_delays: tuple[int, ...] = Control(
        "Problem", "Delay τ", limits=(0, 127), longest=6, table="echo", applies=_ECHO
    ).field((3, 11, 24), "Of each path, in samples.")
    near_sd: float = Control(
        "Problem", "Near speaker's sd", limits=(1e-4, 100), slider=(0.01, 3), log=True, applies=_ECHO
    ).field(0.3, "Of w, which hides the echo. The far speaker's sd is 1.")
    colour: float = Control(
        "Problem", "Correlation of x", limits=(0, 0.95), slider=(0, 0.95), applies=_ECHO
    ).field(0.0, "Between neighbouring samples, as in speech. It slows LMS down.")
    taps: int = Control("Estimators", "Filter taps", limits=(1, 128), slider=(1, 128), applies=_ECHO).field(
        32, "The delays that the estimators search."
    )
    step_size: float = Control(
        "Estimators", "LMS step μ", limits=(1e-6, 1), slider=(1e-4, 0.1), log=True, applies=_ECHO
    ).field(0.01, "A large step learns fast and settles high. Near 2 / taps it diverges.")

    @model_validator(mode="after")
    def _check_the_paths(self) -> Self:
        if len(set(self.echo_delays)) < len(self.echo_delays):
            raise InputError("echo_delays must all differ.", "echo_delays")
        if max(self.echo_delays, default=0) >= self.taps and self.scenario == "echo":
            raise InputError(
                f"taps must be more than the longest of echo_delays, {max(self.echo_delays)}.", "taps"
            )
        if any(abs(gain) < 1e-4 for gain in self.echo_gains):
            raise InputError("echo_gains must each be at least 0.0001 in size.", "echo_gains")
        return self
