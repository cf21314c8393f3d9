"""The Bayesian lab's settings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from pydantic import model_validator

from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import speed_options
from estlab.engine.core.settings import Control, Settings
from estlab.engine.lab_common.own import CODE, Code, check_own
from estlab.engine.numerics.sources import DEGREES, SOURCE_NAMES, Source

GROUPS = {"Problem": True, "Prior": True, "Measurement": True, "Networks": True, "Run": False}
MAX_EXAMPLE = 10**6

_PLACE_LIMITS = (-1e7, 1e7)  # They hold for any value of θ or of x.
_WIDTH_LIMITS = (1e-6, 1e6)  # They hold for any standard deviation or scale.
# The tables and the legends use these names, so a student's estimators cannot.
_TAKEN_NAMES = (
    *("mmse", "mae", "map", "linear", "neural", "neural_mmse", "neural_mae", "neural_map"),
    *("pairs", "nature", "prior", "likelihood", "posterior", "training_error", "true_risk"),
    *("truth", "ranges", "true_track"),
)
_TEMPLATE = '''import numpy as np


def fit(x, y, told):
    """Learn to guess θ from pairs, one a row.

    x: (pairs, observations)
    y: θ, as (pairs, entries of θ)
    """
    k = min(30, len(x))  # Is another better?

    def guess(one):
        gaps = ((x - one) ** 2).sum(axis=1)
        nearest = gaps.argpartition(k - 1)[:k]
        return y[nearest].mean(axis=0)

    return lambda new: list(map(guess, new))
'''


def _has_one_theta(settings: "BayesSettings") -> bool:
    return settings.scenario != "radar"


def _is_scalar(settings: "BayesSettings") -> bool:
    return settings.scenario == "scalar"


def _is_interval(settings: "BayesSettings") -> bool:
    return settings.scenario == "interval"


def _wants_a_guess(settings: "BayesSettings") -> bool:
    return settings.scenario != "interval"


def _is_radar(settings: "BayesSettings") -> bool:
    return settings.scenario == "radar"


def _component(label: str, about: str, limits: tuple[float, float]) -> Control:
    """Give a column of the form's table of the prior, which has a row for each Gaussian."""
    return Control("Prior", label, about, limits=limits, longest=6, table="prior", applies=_has_one_theta)


class BayesSettings(Settings):
    scenario: str = Control(
        "Problem", "Scenario", options={"scalar": "Scalar θ", "radar": "Radar", "interval": "95% interval"}
    ).field(
        "scalar",
        "Guess one number from noisy values, guess an aircraft's track, or give an interval for one number.",
    )
    prior_weights: tuple[float, ...] = _component(
        "Weight", "The weight of each Gaussian in the prior. They are scaled to sum to 1.", (1e-6, 1e6)
    ).field((0.45, 0.2, 0.35))
    prior_means: tuple[float, ...] = _component(
        "Mean", "The mean of each Gaussian in the prior.", _PLACE_LIMITS
    ).field((-1.5, -0.3, 2.0))
    prior_sds: tuple[float, ...] = _component(
        "Sd", "The standard deviation of each Gaussian in the prior.", _WIDTH_LIMITS
    ).field((0.5, 0.9, 0.35))
    prior_error: float = Control(
        "Prior", "Wrong by", limits=_PLACE_LIMITS, slider=(-3, 3), applies=_is_interval, effect="redraw"
    ).field(0.0, "Adds the interval of someone whose prior lies this far to the right of nature's.")
    noise: str = Control("Measurement", "Noise", options=SOURCE_NAMES, applies=_has_one_theta).field(
        "gaussian", "The law of Z in x = θ + scale · Z."
    )
    degrees: float = replace(
        DEGREES, group="Measurement", applies=lambda s: _has_one_theta(s) and s.noise == "student_t"
    ).field(3.0, "With fewer degrees of freedom, Student's t has heavier tails.")
    noise_scale: float = Control(
        "Measurement",
        "Noise scale",
        limits=_WIDTH_LIMITS,
        slider=(0.05, 10),
        log=True,
        applies=_has_one_theta,
    ).field(1.0, "With much noise the prior decides, and with little the data do.")
    n: int = Control(
        "Measurement",
        "Observations n",
        limits=(1, 50),
        slider=(1, 50),
        applies=lambda s: _is_scalar(s) and not s.observations,
    ).field(1, "Independent observations of the same θ.")
    observations: tuple[float, ...] = Control(
        "Measurement",
        "Type the observations",
        limits=_PLACE_LIMITS,
        longest=50,
        repeats=True,
        suggested=(-1.0, 2.0),
        applies=_is_scalar,
        effect="redraw",
    ).field((), "The n observations themselves, in place of nature's. Their number sets n.")
    observation: tuple[float, ...] = Control(
        "Measurement",
        "Move x to",
        limits=_PLACE_LIMITS,
        longest=1,
        suggested=(0.5,),
        applies=_is_scalar,
        effect="redraw",
    ).field((), "Puts x here. With several, it puts their mean here (median, if Z is not Gaussian).")
    approaching_share: float = Control(
        "Prior", "Approaching", limits=(0.01, 0.99), slider=(0.01, 0.99), applies=_is_radar
    ).field(0.6, "The share of aircraft whose usual speed is towards the radar.")
    mean_speed: float = Control(
        "Prior", "Usual speed", unit="m/s", limits=(0, 1000), slider=(0, 300), applies=_is_radar
    ).field(200.0, "The usual speed, towards the radar or away from it.")
    speed_sd: float = Control(
        "Prior", "Sd of speed", unit="m/s", limits=(1, 500), slider=(5, 150), applies=_is_radar
    ).field(40.0, "How much the speeds scatter around the usual one.")
    mean_position: float = Control(
        "Prior", "Usual position", unit="m", limits=(0, 1e6), applies=_is_radar
    ).field(10_000.0, "The mean range at the first look.")
    position_sd: float = Control(
        "Prior", "Sd of position", unit="m", limits=(10, 1e5), applies=_is_radar
    ).field(1000.0, "The standard deviation of the range at the first look.")
    looks: int = Control("Measurement", "Looks", limits=(1, 50), slider=(1, 20), applies=_is_radar).field(
        4, "How often the range is measured. One look says nothing about the speed."
    )
    look_interval: float = Control(
        "Measurement", "Interval", unit="s", limits=(0.01, 60), applies=_is_radar
    ).field(1.0, "The time between two looks.")
    range_noise: float = Control(
        "Measurement", "Noise sd", unit="m", limits=(1, 1e4), slider=(10, 2000), log=True, applies=_is_radar
    ).field(400.0, "The standard deviation of the Gaussian noise on each range.")
    code: Code = replace(CODE, group="Problem", applies=_wants_a_guess).field("")
    delta: float = Control(
        "Problem", "0-1 cost's δ", limits=(0.005, 2), slider=(0.02, 1), log=True, applies=_wants_a_guess
    ).field(
        0.08, "An error below this many prior sds costs 0, and any other 1. MAP is the limit of a small δ."
    )
    method: str = Control(
        "Networks",
        "Training",
        options={"fresh": "SGD, fresh pairs", "fixed": "SGD, fixed set", "full_batch": "Full batch"},
    ).field(
        "fresh", "SGD follows the gradient on a batch. Gradient descent uses all the pairs in every step."
    )
    pairs: int = Control(
        "Networks",
        "Pairs N",
        limits=(5, 20_000),
        slider=(5, 5000),
        log=True,
        applies=lambda s: s.method != "fresh",
    ).field(1000, "The size of the fixed set. With few, training error can fall below the Bayes risk.")
    step_size: float = Control(
        "Networks", "Step size μ", limits=(1e-6, 10), slider=(1e-4, 1), log=True
    ).field(0.01, "The step size at the start. It falls to 0 along a cosine.")
    width: int = Control("Networks", "Width", limits=(1, 128), slider=(1, 128), log=True).field(
        32, "ReLU units in each of two hidden layers. Too few cannot bend enough."
    )
    optimiser: str = Control("Networks", "Step rule", options={"adam": "Adam", "plain": "Plain"}).field(
        "adam", "The plain step is μ times the gradient. Adam divides it by its usual size."
    )
    batch: int = Control(
        "Networks", "Batch size", limits=(1, 4096), applies=lambda s: s.method != "full_batch"
    ).field(512, "Pairs in each step. The slides use 1.")
    iterations: int = Control("Run", "Iterations", limits=(1, 100_000), slider=(10, 30_000), log=True).field(
        4000, "Steps of each network."
    )
    speed: str = Control("Run", "Speed", options=speed_options(), effect="redraw").field(
        "1000", "How fast the window plays. The command line ignores it."
    )
    example: int = Control("Run", "Nature's draw", limits=(1, MAX_EXAMPLE), effect="redraw").field(
        7, "Which draw of θ and X is shown. For intervals, which set of 100 draws."
    )

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Make settings from these values. Typed observations set n, unless it is given too."""
        settings = super().of(values)
        count = len(settings.observations)
        if count in (0, settings.n):
            return settings
        if "n" in values:
            raise InputError(
                f"n is {settings.n}, but the number of observations is {count}. They must match.",
                "observations",
            )
        return super().of({**values, "n": count})

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """Give changed settings. Newly typed observations set n, and are shown where they were typed."""
        stale = ("n", "observation") if changes.get("observations") else ()
        kept = {key: value for key, value in self if key not in stale}
        return self.of({**kept, **changes})

    @property
    def noise_law(self) -> Source:
        """Give the law of Z."""
        return Source(self.noise, self.degrees)

    def with_code(self, code: object) -> dict[str, Any]:
        """Give the changes that put this code to work. It makes guesses, and not intervals."""
        return {"code": code, "scenario": "scalar"} if _is_interval(self) else {"code": code}

    def code_template(self) -> str:
        return _TEMPLATE

    @model_validator(mode="after")
    def _check_the_code(self) -> Self:
        check_own(self.code, _TAKEN_NAMES)
        return self
