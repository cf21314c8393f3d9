"""The Bayesian lab's settings."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from engine.core.errors import InputError
from engine.core.lab import speed_options
from engine.core.settings import Control, Settings
from engine.numerics.sources import SOURCE_NAMES

GROUPS = {"Problem": True, "Prior": True, "Measurement": True, "Networks": True, "Run": False}
MAX_EXAMPLE = 10**6

_PLACE, _WIDTH = (-1e7, 1e7), (1e-6, 1e6)


def _scalar(settings: "BayesSettings") -> bool:
    return settings.scenario == "scalar"


def _radar(settings: "BayesSettings") -> bool:
    return settings.scenario == "radar"


def _component(label: str, about: str, limits: tuple[float, float]) -> Control:
    return Control("Prior", label, about, limits=limits, longest=6, table="prior", applies=_scalar)


class BayesSettings(Settings):
    scenario: Annotated[
        str,
        Control(
            "Problem",
            "Scenario",
            "One number seen through noise, or an aircraft's position and speed from its ranges.",
            options={"scalar": "Scalar θ", "radar": "Radar"},
        ),
    ] = "scalar"
    prior_weights: Annotated[
        tuple[float, ...],
        _component("Weight", "Of each Gaussian in the prior. They are scaled to sum to 1.", (1e-6, 1e6)),
    ] = (0.45, 0.2, 0.35)
    prior_means: Annotated[
        tuple[float, ...], _component("Mean", "Of each Gaussian in the prior.", _PLACE)
    ] = (-1.5, -0.3, 2.0)
    prior_sds: Annotated[tuple[float, ...], _component("Sd", "Of each Gaussian in the prior.", _WIDTH)] = (
        0.5,
        0.9,
        0.35,
    )
    noise: Annotated[
        str,
        Control(
            "Measurement",
            "Noise",
            "The law of Z in x = θ + scale · Z.",
            options=SOURCE_NAMES,
            applies=_scalar,
        ),
    ] = "gaussian"
    degrees: Annotated[
        float,
        Control(
            "Measurement",
            "Degrees of freedom",
            "Of Student's t. The fewer, the heavier its tails.",
            limits=(1, 100),
            slider=(1, 30),
            log=True,
            applies=lambda s: _scalar(s) and s.noise == "student_t",
        ),
    ] = 3.0
    noise_scale: Annotated[
        float,
        Control(
            "Measurement",
            "Noise scale",
            "With much noise the prior decides, and with little the data do.",
            limits=_WIDTH,
            slider=(0.05, 10),
            log=True,
            applies=_scalar,
        ),
    ] = 1.0
    n: Annotated[
        int,
        Control(
            "Measurement",
            "Observations n",
            "Independent observations of the same θ.",
            limits=(1, 50),
            slider=(1, 50),
            applies=lambda s: _scalar(s) and not s.observations,
        ),
    ] = 1
    observations: Annotated[
        tuple[float, ...],
        Control(
            "Measurement",
            "Type the observations",
            "The n observations themselves, in place of nature's. Their number sets n.",
            limits=_PLACE,
            longest=50,
            repeats=True,
            suggested=(-1.0, 2.0),
            applies=_scalar,
            effect="redraw",
        ),
    ] = ()
    observation: Annotated[
        tuple[float, ...],
        Control(
            "Measurement",
            "Set the observation",
            "Moves x here. Of several, it moves the mean, or the median if Z is not Gaussian.",
            limits=_PLACE,
            longest=1,
            suggested=(0.5,),
            applies=_scalar,
            effect="redraw",
        ),
    ] = ()
    approaching_share: Annotated[
        float,
        Control(
            "Prior",
            "Approaching",
            "The share of aircraft that fly towards the radar.",
            limits=(0.01, 0.99),
            slider=(0.01, 0.99),
            applies=_radar,
        ),
    ] = 0.6
    mean_speed: Annotated[
        float,
        Control(
            "Prior",
            "Usual speed",
            "Towards the radar or away from it.",
            "m/s",
            (0, 1000),
            (0, 300),
            applies=_radar,
        ),
    ] = 200.0
    speed_sd: Annotated[
        float,
        Control(
            "Prior", "Sd of speed", "Within each of the two kinds.", "m/s", (1, 500), (5, 150), applies=_radar
        ),
    ] = 40.0
    mean_position: Annotated[
        float,
        Control("Prior", "Usual position", "The range at the first look.", "m", (0, 1e6), applies=_radar),
    ] = 10_000.0
    position_sd: Annotated[
        float,
        Control("Prior", "Sd of position", "Of the range at the first look.", "m", (10, 1e5), applies=_radar),
    ] = 1000.0
    looks: Annotated[
        int,
        Control(
            "Measurement",
            "Looks",
            "Ranges measured. One alone says nothing about the speed.",
            limits=(1, 50),
            slider=(1, 20),
            applies=_radar,
        ),
    ] = 4
    look_interval: Annotated[
        float, Control("Measurement", "Interval", "Between looks.", "s", (0.01, 60), applies=_radar)
    ] = 1.0
    range_noise: Annotated[
        float,
        Control(
            "Measurement",
            "Noise sd",
            "Of each range, which is Gaussian.",
            "m",
            (1, 1e4),
            (10, 2000),
            log=True,
            applies=_radar,
        ),
    ] = 400.0
    delta: Annotated[
        float,
        Control(
            "Problem",
            "0-1 cost's δ",
            "An error below this many prior sds costs 0, and any other 1. MAP is the limit of a small δ.",
            limits=(0.005, 2),
            slider=(0.02, 1),
            log=True,
        ),
    ] = 0.08
    method: Annotated[
        str,
        Control(
            "Networks",
            "Training",
            "SGD follows the gradient on a batch. Gradient descent uses all the pairs in every step.",
            options={"fresh": "SGD, fresh pairs", "fixed": "SGD, fixed set", "full_batch": "Full batch"},
        ),
    ] = "fresh"
    pairs: Annotated[
        int,
        Control(
            "Networks",
            "Pairs N",
            "The size of the fixed set. With few, training error falls below the Bayes risk.",
            limits=(5, 20_000),
            slider=(5, 5000),
            log=True,
            applies=lambda s: s.method != "fresh",
        ),
    ] = 1000
    step_size: Annotated[
        float,
        Control(
            "Networks",
            "Step size μ",
            "At the start. It falls to 0 along a cosine.",
            limits=(1e-6, 10),
            slider=(1e-4, 1),
            log=True,
        ),
    ] = 0.01
    width: Annotated[
        int,
        Control(
            "Networks",
            "Width",
            "ReLU units in each of two hidden layers. Too few cannot bend enough.",
            limits=(1, 128),
            slider=(1, 128),
            log=True,
        ),
    ] = 32
    optimiser: Annotated[
        str,
        Control(
            "Networks",
            "Step rule",
            "The plain step is μ times the gradient. Adam divides it by its usual size.",
            options={"adam": "Adam", "plain": "Plain"},
        ),
    ] = "adam"
    batch: Annotated[
        int,
        Control(
            "Networks",
            "Batch size",
            "Pairs in each step. The slides use 1.",
            limits=(1, 4096),
            applies=lambda s: s.method != "full_batch",
        ),
    ] = 512
    iterations: Annotated[
        int,
        Control(
            "Run", "Iterations", "Steps of each network.", limits=(1, 100_000), slider=(10, 30_000), log=True
        ),
    ] = 4000
    speed: Annotated[
        str,
        Control(
            "Run",
            "Speed",
            "How fast the window plays. The command line ignores it.",
            options=speed_options(),
            effect="redraw",
        ),
    ] = "1000"
    example: Annotated[
        int,
        Control(
            "Run",
            "Nature's draw",
            "Which draw of θ and X is shown.",
            limits=(1, MAX_EXAMPLE),
            effect="redraw",
        ),
    ] = 7

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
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
        """Newly typed observations set n, and are shown where they were typed."""
        stale = ("n", "observation") if changes.get("observations") else ()
        return self.of({**{key: value for key, value in self if key not in stale}, **changes})
