"""The settings that more than one scenario uses."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

from pydantic import model_validator

from estlab.engine.core.lab import speed_options
from estlab.engine.core.settings import Control, Settings
from estlab.engine.lab_common.own import CODE, Code, check_own
from estlab.engine.labs.classical.common.own import TEMPLATES
from estlab.engine.numerics.sources import DEGREES, SOURCE_NAMES

UNPAIRED = ("location_scale", "nonlinear", "rotation", "formula")  # These scenarios have X = T(Z, θ).
_ONLY_A_LOCATION = ("mean", "information")  # These have one parameter, and always many trials.
FEWEST_SAMPLES = 10
_SAMPLE_LIMITS = (FEWEST_SAMPLES, 100_000)
# The tables and the legends use these names, so a student's estimators cannot.
_TAKEN_NAMES = (
    *("mle", "moments", "adversarial", "paired", "least_squares", "lms", "sample_mean", "exponential"),
    *("crlb", "fair_limit"),
)


def within(*scenarios: str) -> Callable[[Any], bool]:
    """Give a test of whether some settings have one of these scenarios."""
    return lambda settings: settings.scenario in scenarios


def _has_many_trials(settings: "CommonSettings") -> bool:
    return not settings.one_fit


def _has_curves_against_n(settings: "CommonSettings") -> bool:
    return not settings.one_fit and settings.scenario != "information"


_HAS_LOCATION_AND_SCALE = within("location_scale", *_ONLY_A_LOCATION)


class CommonSettings(Settings):
    scenario: str = Control(
        "Problem",
        "Scenario",
        options={
            "location_scale": "Location, scale",
            "nonlinear": "Nonlinear T",
            "rotation": "Rotation, gain",
            "formula": "Your own T",
            "echo": "Echo",
            "mean": "Large numbers",
            "information": "Information",
        },
    ).field("location_scale", "The first four observe X = T(Z, θ). The nonlinear T is a·z + b·z³.")
    mode: str = Control(
        "Problem",
        "Show",
        options={"errors": "Many trials", "fit": "One fit"},
        applies=lambda s: s.scenario not in _ONLY_A_LOCATION,
    ).field("errors", "The errors over many trials, or one adversarial or LMS fit step by step.")
    source: str = Control(
        "Problem", "Law of Z", options=SOURCE_NAMES, applies=within(*UNPAIRED, *_ONLY_A_LOCATION)
    ).field("gaussian", "The law of Z. Of the estimators, only the MLE is told it.")
    degrees: float = replace(
        DEGREES, applies=lambda s: s.source == "student_t" and s.scenario != "echo"
    ).field(3.0, "Student's t has moments only of an order below this number.")
    location: float = Control(
        "Problem", "True location", limits=(-1e6, 1e6), slider=(-5, 5), applies=_HAS_LOCATION_AND_SCALE
    ).field(3.0, "X = location + scale · Z.")
    scale: float = Control(
        "Problem",
        "True scale",
        limits=(1e-4, 1e6),
        slider=(0.1, 10),
        log=True,
        applies=_HAS_LOCATION_AND_SCALE,
    ).field(2.0, "X = location + scale · Z.")
    n: int = Control("Data", "Samples n", limits=_SAMPLE_LIMITS, slider=(10, 10_000), log=True).field(
        500, "The number of samples of X for the histogram, the table and one fit."
    )
    n_sweep: tuple[int, ...] = Control(
        "Data", "Sweep n", limits=_SAMPLE_LIMITS, longest=20, applies=_has_curves_against_n
    ).field((20, 50, 100, 200, 500, 1000, 2000), "The sample sizes of the curves.")
    shrink_factor: float = Control(
        "Estimators", "Shrink factor", limits=(0, 0.99), slider=(0, 0.99), applies=within("information")
    ).field(0.7, "The shrunken estimator is the MLE times this factor.")
    code: Code = replace(CODE, applies=_has_many_trials).field("")
    axis: str = Control(
        "Display",
        "MSE axis",
        options={"log": "Logarithmic", "ratio": "Ratio to CRLB"},
        applies=_has_curves_against_n,
        effect="redraw",
    ).field("log", "On the ratio axis an efficient estimator is at 1.")
    shown_parameter: int = Control(
        "Display",
        "Parameter number",
        limits=(1, 6),
        applies=lambda s: not s.one_fit and s.scenario not in _ONLY_A_LOCATION,
        effect="redraw",
    ).field(1, "Which parameter the histogram and the table show.")
    trials: int = Control(
        "Run", "Trials", limits=(1, 20_000), slider=(10, 20_000), log=True, applies=_has_many_trials
    ).field(1000, "Data sets at each n.")
    speed: str = Control(
        "Run", "Speed", options=speed_options(), applies=lambda s: s.one_fit, effect="redraw"
    ).field("100", "How fast the window plays one fit. The command line ignores it.")

    @property
    def one_fit(self) -> bool:
        """Tell whether the run is one fit, step by step, and not many trials."""
        return self.mode == "fit" and self.scenario not in _ONLY_A_LOCATION

    def with_code(self, code: object) -> dict[str, Any]:
        """Give the changes that put this code to work. It can be scored only over many trials."""
        return {"code": code, "mode": "errors"} if self.one_fit else {"code": code}

    def code_template(self) -> str:
        return TEMPLATES[self.scenario]

    @model_validator(mode="after")
    def _check_the_code(self) -> Self:
        check_own(self.code, _TAKEN_NAMES)
        if self.scenario == "information":
            check_own(self.code, ("shrunken", "parabola", "fewest_n", "chosen_n"))
        return self
