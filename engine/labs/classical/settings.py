"""The classical lab's settings."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Self

from pydantic import model_validator

from engine.core.data_file import DataFile
from engine.core.errors import InputError
from engine.core.lab import speed_options
from engine.core.settings import Control, FileName, Settings
from engine.labs.classical.formula_transformation import PARAMETERS, TypedTransformation
from engine.numerics.formula import names_in
from engine.numerics.sources import SOURCE_NAMES, Source
from engine.parts.columns import (
    Selection,
    chosen,
    columns_control,
    likely_names,
    missing_control,
    numeric_names,
)

GROUPS = {"Problem": True, "Data": True, "Estimators": True, "Display": True, "Run": False}
UNPAIRED = ("location_scale", "nonlinear", "rotation", "formula")
_SCALAR = ("location_scale", "nonlinear", "formula")
_ONLY_WHEN_SIMULATED = (
    "mode",
    "source",
    "degrees",
    "location",
    "scale",
    "a",
    "b",
    "c",
    "n",
    "m_ratio",
    "outlier_share",
    "outlier_distance",
)
NONLINEAR = "a*z + b*z^3"
ESTIMATOR_NAMES = {"mle": "MLE", "moments": "Moments", "adversarial": "Adversarial", "paired": "Paired fit"}

_COUNT = (10, 100_000)
_MAX_Z = 200_000

Applies = Callable[["ClassicalSettings"], bool]


def _in(*scenarios: str) -> Applies:
    return lambda s: s.scenario in scenarios


def _errors(s: "ClassicalSettings") -> bool:
    return not s.one_fit


def _adversarial_fit(s: "ClassicalSettings") -> bool:
    return s.one_fit and s.scenario in UNPAIRED


def _parameter(name: str) -> Control:
    def applies(s: "ClassicalSettings") -> bool:
        return s.scenario in ("nonlinear", "formula") and name in names_in(s.typed_formula)

    return Control(
        "Problem", f"True {name}", "Its value in T.", limits=(-1000, 1000), slider=(0, 3), applies=applies
    )


def _has_files(s: "ClassicalSettings") -> bool:
    return bool(s.x_file) and s.scenario in _SCALAR


def _file(name: str, column: str, without: str) -> Control:
    return Control(
        "Problem",
        f"Samples of {name}",
        f"A table with a column of samples of {name}. θ is then unknown, so there is one fit and no bound.",
        options={"": without},
        file="table",
        roles=(column, *["z_column"] * (name == "X"), "missing"),
        applies=_in(*_SCALAR) if name == "X" else _has_files,
    )


def _column(name: str, default: str) -> Control:
    about = f"The column that holds them. With none, {default}."
    return columns_control("Problem", f"Column of {name}", about, 1, applies=_has_files)


class ClassicalSettings(Settings):
    scenario: Annotated[
        str,
        Control(
            "Problem",
            "Scenario",
            "The first four observe X = T(Z, θ). The nonlinear T is a·z + b·z³.",
            options={
                "location_scale": "Location, scale",
                "nonlinear": "Nonlinear T",
                "rotation": "Rotation, gain",
                "formula": "Your own T",
                "echo": "Echo",
                "mean": "Large numbers",
            },
        ),
    ] = "location_scale"
    mode: Annotated[
        str,
        Control(
            "Problem",
            "Show",
            "The errors over many trials, or one adversarial or LMS fit step by step.",
            options={"errors": "Many trials", "fit": "One fit"},
            applies=lambda s: s.scenario != "mean",
        ),
    ] = "errors"
    x_file: Annotated[FileName, _file("X", "x_column", "Simulated")] = ""
    x_column: Annotated[tuple[str, ...], _column("X", "the first")] = ()
    z_file: Annotated[FileName, _file("Z", "z_column", "Beside those of X")] = ""
    z_column: Annotated[tuple[str, ...], _column("Z", "the first that X does not take")] = ()
    missing: Annotated[tuple[float, ...], missing_control("Problem", applies=_has_files)] = ()
    formula: Annotated[
        str,
        Control(
            "Problem",
            "T =",
            "In z and the parameters a, b and c, with + - * / ^ and functions such as tanh.",
            applies=_in("formula"),
        ),
    ] = "a + z + b*tanh(z)"
    source: Annotated[
        str,
        Control(
            "Problem",
            "Law of Z",
            "Only the MLE is told it. The others see samples of Z.",
            options=SOURCE_NAMES,
            applies=_in(*UNPAIRED, "mean"),
        ),
    ] = "gaussian"
    degrees: Annotated[
        float,
        Control(
            "Problem",
            "Degrees of freedom",
            "Of Student's t. It has moments only below this order.",
            limits=(1, 100),
            slider=(1, 30),
            log=True,
            applies=lambda s: s.source == "student_t" and s.scenario != "echo",
        ),
    ] = 3.0
    location: Annotated[
        float,
        Control(
            "Problem",
            "True location",
            "X = location + scale · Z.",
            limits=(-1e6, 1e6),
            slider=(-5, 5),
            applies=_in("location_scale", "mean"),
        ),
    ] = 3.0
    scale: Annotated[
        float,
        Control(
            "Problem",
            "True scale",
            "X = location + scale · Z.",
            limits=(1e-4, 1e6),
            slider=(0.1, 10),
            log=True,
            applies=_in("location_scale", "mean"),
        ),
    ] = 2.0
    a: Annotated[float, _parameter("a")] = 1.0
    b: Annotated[float, _parameter("b")] = 0.5
    c: Annotated[float, _parameter("c")] = 1.0
    angle: Annotated[
        float,
        Control(
            "Problem",
            "True angle",
            "By which T turns the plane.",
            "°",
            (-180, 180),
            (-90, 90),
            applies=_in("rotation"),
        ),
    ] = 30.0
    gain: Annotated[
        float,
        Control(
            "Problem",
            "True gain",
            "By which T stretches the plane.",
            limits=(1e-3, 1e3),
            slider=(0.1, 10),
            log=True,
            applies=_in("rotation"),
        ),
    ] = 2.0
    aspect: Annotated[
        float,
        Control(
            "Problem",
            "Aspect of Z",
            "The width of Z's second entry over its first. A round Gaussian hides any turn.",
            limits=(0.05, 1),
            slider=(0.05, 1),
            applies=_in("rotation"),
        ),
    ] = 0.4
    echo_gains: Annotated[
        tuple[float, ...],
        Control(
            "Problem",
            "Gain h",
            "Of each path of the echo.",
            limits=(-10, 10),
            longest=6,
            table="echo",
            applies=_in("echo"),
        ),
    ] = (0.7, -0.4, 0.15)
    echo_delays: Annotated[
        tuple[int, ...],
        Control(
            "Problem",
            "Delay τ",
            "Of each path, in samples.",
            limits=(0, 127),
            longest=6,
            table="echo",
            applies=_in("echo"),
        ),
    ] = (3, 11, 24)
    near_sd: Annotated[
        float,
        Control(
            "Problem",
            "Near speaker's sd",
            "Of w, which hides the echo. The far speaker's sd is 1.",
            limits=(1e-4, 100),
            slider=(0.01, 3),
            log=True,
            applies=_in("echo"),
        ),
    ] = 0.3
    colour: Annotated[
        float,
        Control(
            "Problem",
            "Correlation of x",
            "Between neighbouring samples, as in speech. It slows LMS down.",
            limits=(0, 0.95),
            slider=(0, 0.95),
            applies=_in("echo"),
        ),
    ] = 0.0
    n: Annotated[
        int,
        Control(
            "Data",
            "Samples n",
            "Of X, for the histogram, the table and one fit.",
            limits=_COUNT,
            slider=(10, 10_000),
            log=True,
        ),
    ] = 500
    m_ratio: Annotated[
        float,
        Control(
            "Data",
            "m / n",
            "Samples of Z for each of X. The fair limit for unpaired data is (1 + n/m) times the CRLB.",
            limits=(0.1, 100),
            slider=(0.1, 10),
            log=True,
            applies=_in(*UNPAIRED),
        ),
    ] = 1.0
    outlier_share: Annotated[
        float,
        Control(
            "Data",
            "Outliers",
            "The share of X that is replaced. The CRLB stays that of clean data.",
            limits=(0, 0.4),
            slider=(0, 0.2),
            applies=_in(*UNPAIRED),
        ),
    ] = 0.0
    outlier_distance: Annotated[
        float,
        Control(
            "Data",
            "Their distance",
            "An outlier is T of this plus N(0, 1). Near ones are the hardest to ignore.",
            limits=(-1000, 1000),
            slider=(0, 30),
            applies=lambda s: s.scenario in UNPAIRED and s.outlier_share > 0,
        ),
    ] = 20.0
    n_sweep: Annotated[
        tuple[int, ...],
        Control(
            "Data", "Sweep n", "The sample sizes of the curves.", limits=_COUNT, longest=20, applies=_errors
        ),
    ] = (20, 50, 100, 200, 500, 1000, 2000)
    estimators: Annotated[
        tuple[str, ...],
        Control(
            "Estimators",
            "Estimators",
            "All of them see the same X. The paired fit is also told which z gave each.",
            options=ESTIMATOR_NAMES,
            applies=lambda s: s.scenario in UNPAIRED and not s.one_fit,
        ),
    ] = ("mle", "moments", "adversarial", "paired")
    moments: Annotated[
        tuple[int, ...],
        Control(
            "Estimators",
            "Choose the moments",
            "The powers p to match. Left empty, they are the lowest that determine θ.",
            limits=(1, 8),
            suggested=(1, 2),
            applies=_in(*UNPAIRED),
        ),
    ] = ()
    taps: Annotated[
        int,
        Control(
            "Estimators",
            "Filter taps",
            "The delays that the estimators search.",
            limits=(1, 128),
            slider=(1, 128),
            applies=_in("echo"),
        ),
    ] = 32
    step_size: Annotated[
        float,
        Control(
            "Estimators",
            "LMS step μ",
            "A large step learns fast and settles high. Near 2 / taps it diverges.",
            limits=(1e-6, 1),
            slider=(1e-4, 0.1),
            log=True,
            applies=_in("echo"),
        ),
    ] = 0.01
    d_rate: Annotated[
        float,
        Control(
            "Estimators",
            "D's rate",
            "Adam's step for the discriminator, which must learn faster than θ.",
            limits=(0, 1),
            slider=(0.001, 0.3),
            log=True,
            applies=_adversarial_fit,
        ),
    ] = 0.03
    theta_rate: Annotated[
        float,
        Control(
            "Estimators",
            "θ's rate",
            "Adam's step for θ, in units of the data's spread.",
            limits=(0, 1),
            slider=(0.001, 0.3),
            log=True,
            applies=_adversarial_fit,
        ),
    ] = 0.01
    axis: Annotated[
        str,
        Control(
            "Display",
            "MSE axis",
            "On the ratio axis an efficient estimator is at 1.",
            options={"log": "Logarithmic", "ratio": "Ratio to CRLB"},
            applies=_errors,
            effect="redraw",
        ),
    ] = "log"
    shown_parameter: Annotated[
        int,
        Control(
            "Display",
            "Parameter number",
            "The one in the histogram and the table.",
            limits=(1, 6),
            applies=lambda s: not s.one_fit and s.scenario != "mean",
            effect="redraw",
        ),
    ] = 1
    trials: Annotated[
        int,
        Control(
            "Run",
            "Trials",
            "Data sets at each n.",
            limits=(1, 20_000),
            slider=(10, 20_000),
            log=True,
            applies=_errors,
        ),
    ] = 1000
    iterations: Annotated[
        int,
        Control(
            "Run",
            "Iterations",
            "Of the adversarial fit. In the second half the rates fall and θ is averaged.",
            limits=(1, 20_000),
            applies=_adversarial_fit,
        ),
    ] = 600
    speed: Annotated[
        str,
        Control(
            "Run",
            "Speed",
            "How fast the window plays one fit. The command line ignores it.",
            options=speed_options(),
            applies=lambda s: s.one_fit,
            effect="redraw",
        ),
    ] = "100"

    @property
    def one_fit(self) -> bool:
        return _has_files(self) or (self.mode == "fit" and self.scenario != "mean")

    @property
    def typed_formula(self) -> str:
        return NONLINEAR if self.scenario == "nonlinear" else self.formula

    def typed_model(self) -> TypedTransformation:
        values = {name: getattr(self, name) for name in PARAMETERS}
        return TypedTransformation(Source(self.source, self.degrees), self.typed_formula, values)

    def z_count(self, n: int) -> int:
        return max(round(self.m_ratio * n), 5)

    @property
    def given_samples(self) -> tuple[Selection, Selection] | None:
        """X and Z. They are unrelated, so a gap in one leaves out nothing of the other."""
        if not _has_files(self):
            return None
        x, z = (
            chosen(self._table(key), self.in_use(key), self.missing, key, _COUNT[0])
            for key in ("x_column", "z_column")
        )
        return x, z

    def _table(self, key: str) -> DataFile:
        table = self.z_file if key == "z_column" and self.z_file else self.x_file
        assert isinstance(table, DataFile)
        return table

    def in_use(self, key: str) -> tuple[str, ...]:
        if getattr(self, key) or not self.x_file:
            return getattr(self, key)
        taken = self.in_use("x_column") if key == "z_column" and not self.z_file else ()
        names = likely_names(self._table(key)) or numeric_names(self._table(key))
        # Until Z has a file of its own, a lone column serves as both.
        return tuple([name for name in names if name not in taken] or names)[:1]

    def with_table(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        if "x_file" in changes and changes["x_file"] != self.x_file:
            return {"z_file": "", **changes}
        return {
            key: value
            for key, value in changes.items()
            if not ("x_file" in changes and self.z_file and key == "z_column")
        }

    def applies(self, key: str) -> bool:
        return super().applies(key) and not (key in _ONLY_WHEN_SIMULATED and _has_files(self))

    def remark(self) -> str:
        if not (given := self.given_samples):
            return ""
        (x,), (z,) = self.in_use("x_column"), self.in_use("z_column")
        same = " X and Z are the same column: choose samples of Z." * (given[0] is given[1])
        return f"X is {x}. {given[0].account()} Z is {z}. {given[1].account()}{same}"

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.scenario in ("nonlinear", "formula"):
            try:
                self.typed_model()
            except ValueError as error:
                if self.scenario == "nonlinear":
                    raise InputError("a and b cannot both be 0.", "a") from None
                raise InputError(f"formula {error}.", "formula") from None
        for key, samples in zip(("x_column", "z_column"), self.given_samples or (), strict=False):
            if samples.count > _MAX_Z:
                raise InputError(f"{key} may have {_MAX_Z:,} samples, and has {samples.count:,}.", key)
        if not self.estimators:
            raise InputError("estimators must name at least one estimator.", "estimators")
        if self.scenario in UNPAIRED and self.z_count(max((self.n, *self.n_sweep))) > _MAX_Z:
            raise InputError(f"m_ratio times the largest n must be at most {_MAX_Z:,}.", "m_ratio")
        if len(set(self.echo_delays)) < len(self.echo_delays):
            raise InputError("echo_delays must all differ.", "echo_delays")
        if max(self.echo_delays, default=0) >= self.taps and self.scenario == "echo":
            raise InputError(
                f"taps must be more than the longest of echo_delays, {max(self.echo_delays)}.", "taps"
            )
        if any(abs(gain) < 1e-4 for gain in self.echo_gains):
            raise InputError("echo_gains must each be at least 0.0001 in size.", "echo_gains")
        return self
