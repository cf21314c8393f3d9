"""The classical lab's settings."""

from collections.abc import Callable, Mapping
from typing import Any, Self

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
        },
    ).field("location_scale", "The first four observe X = T(Z, θ). The nonlinear T is a·z + b·z³.")
    mode: str = Control(
        "Problem",
        "Show",
        options={"errors": "Many trials", "fit": "One fit"},
        applies=lambda s: s.scenario != "mean",
    ).field("errors", "The errors over many trials, or one adversarial or LMS fit step by step.")
    x_file: FileName = _file("X", "x_column", "Simulated").field("")
    x_column: tuple[str, ...] = _column("X", "the first").field(())
    z_file: FileName = _file("Z", "z_column", "Beside those of X").field("")
    z_column: tuple[str, ...] = _column("Z", "the first that X does not take").field(())
    missing: tuple[float, ...] = missing_control("Problem", applies=_has_files).field(())
    formula: str = Control("Problem", "T =", applies=_in("formula")).field(
        "a + z + b*tanh(z)", "In z and the parameters a, b and c, with + - * / ^ and functions such as tanh."
    )
    source: str = Control("Problem", "Law of Z", options=SOURCE_NAMES, applies=_in(*UNPAIRED, "mean")).field(
        "gaussian", "Only the MLE is told it. The others see samples of Z."
    )
    degrees: float = Control(
        "Problem",
        "Degrees of freedom",
        limits=(1, 100),
        slider=(1, 30),
        log=True,
        applies=lambda s: s.source == "student_t" and s.scenario != "echo",
    ).field(3.0, "Of Student's t. It has moments only below this order.")
    location: float = Control(
        "Problem", "True location", limits=(-1e6, 1e6), slider=(-5, 5), applies=_in("location_scale", "mean")
    ).field(3.0, "X = location + scale · Z.")
    scale: float = Control(
        "Problem",
        "True scale",
        limits=(1e-4, 1e6),
        slider=(0.1, 10),
        log=True,
        applies=_in("location_scale", "mean"),
    ).field(2.0, "X = location + scale · Z.")
    a: float = _parameter("a").field(1.0)
    b: float = _parameter("b").field(0.5)
    c: float = _parameter("c").field(1.0)
    angle: float = Control(
        "Problem", "True angle", unit="°", limits=(-180, 180), slider=(-90, 90), applies=_in("rotation")
    ).field(30.0, "By which T turns the plane.")
    gain: float = Control(
        "Problem", "True gain", limits=(1e-3, 1e3), slider=(0.1, 10), log=True, applies=_in("rotation")
    ).field(2.0, "By which T stretches the plane.")
    aspect: float = Control(
        "Problem", "Aspect of Z", limits=(0.05, 1), slider=(0.05, 1), applies=_in("rotation")
    ).field(0.4, "The width of Z's second entry over its first. A round Gaussian hides any turn.")
    echo_gains: tuple[float, ...] = Control(
        "Problem", "Gain h", limits=(-10, 10), longest=6, table="echo", applies=_in("echo")
    ).field((0.7, -0.4, 0.15), "Of each path of the echo.")
    echo_delays: tuple[int, ...] = Control(
        "Problem", "Delay τ", limits=(0, 127), longest=6, table="echo", applies=_in("echo")
    ).field((3, 11, 24), "Of each path, in samples.")
    near_sd: float = Control(
        "Problem", "Near speaker's sd", limits=(1e-4, 100), slider=(0.01, 3), log=True, applies=_in("echo")
    ).field(0.3, "Of w, which hides the echo. The far speaker's sd is 1.")
    colour: float = Control(
        "Problem", "Correlation of x", limits=(0, 0.95), slider=(0, 0.95), applies=_in("echo")
    ).field(0.0, "Between neighbouring samples, as in speech. It slows LMS down.")
    n: int = Control("Data", "Samples n", limits=_COUNT, slider=(10, 10_000), log=True).field(
        500, "Of X, for the histogram, the table and one fit."
    )
    m_ratio: float = Control(
        "Data", "m / n", limits=(0.1, 100), slider=(0.1, 10), log=True, applies=_in(*UNPAIRED)
    ).field(1.0, "Samples of Z for each of X. The fair limit for unpaired data is (1 + n/m) times the CRLB.")
    outlier_share: float = Control(
        "Data", "Outliers", limits=(0, 0.4), slider=(0, 0.2), applies=_in(*UNPAIRED)
    ).field(0.0, "The share of X that is replaced. The CRLB stays that of clean data.")
    outlier_distance: float = Control(
        "Data",
        "Their distance",
        limits=(-1000, 1000),
        slider=(0, 30),
        applies=lambda s: s.scenario in UNPAIRED and s.outlier_share > 0,
    ).field(20.0, "An outlier is T of this plus N(0, 1). Near ones are the hardest to ignore.")
    n_sweep: tuple[int, ...] = Control("Data", "Sweep n", limits=_COUNT, longest=20, applies=_errors).field(
        (20, 50, 100, 200, 500, 1000, 2000), "The sample sizes of the curves."
    )
    estimators: tuple[str, ...] = Control(
        "Estimators",
        "Estimators",
        options=ESTIMATOR_NAMES,
        applies=lambda s: s.scenario in UNPAIRED and not s.one_fit,
    ).field(
        ("mle", "moments", "adversarial", "paired"),
        "All of them see the same X. The paired fit is also told which z gave each.",
    )
    moments: tuple[int, ...] = Control(
        "Estimators", "Choose the moments", limits=(1, 8), suggested=(1, 2), applies=_in(*UNPAIRED)
    ).field((), "The powers p to match. Left empty, they are the lowest that determine θ.")
    taps: int = Control(
        "Estimators", "Filter taps", limits=(1, 128), slider=(1, 128), applies=_in("echo")
    ).field(32, "The delays that the estimators search.")
    step_size: float = Control(
        "Estimators", "LMS step μ", limits=(1e-6, 1), slider=(1e-4, 0.1), log=True, applies=_in("echo")
    ).field(0.01, "A large step learns fast and settles high. Near 2 / taps it diverges.")
    d_rate: float = Control(
        "Estimators", "D's rate", limits=(0, 1), slider=(0.001, 0.3), log=True, applies=_adversarial_fit
    ).field(0.03, "Adam's step for the discriminator, which must learn faster than θ.")
    theta_rate: float = Control(
        "Estimators", "θ's rate", limits=(0, 1), slider=(0.001, 0.3), log=True, applies=_adversarial_fit
    ).field(0.01, "Adam's step for θ, in units of the data's spread.")
    axis: str = Control(
        "Display",
        "MSE axis",
        options={"log": "Logarithmic", "ratio": "Ratio to CRLB"},
        applies=_errors,
        effect="redraw",
    ).field("log", "On the ratio axis an efficient estimator is at 1.")
    shown_parameter: int = Control(
        "Display",
        "Parameter number",
        limits=(1, 6),
        applies=lambda s: not s.one_fit and s.scenario != "mean",
        effect="redraw",
    ).field(1, "The one in the histogram and the table.")
    trials: int = Control(
        "Run", "Trials", limits=(1, 20_000), slider=(10, 20_000), log=True, applies=_errors
    ).field(1000, "Data sets at each n.")
    iterations: int = Control("Run", "Iterations", limits=(1, 20_000), applies=_adversarial_fit).field(
        600, "Of the adversarial fit. In the second half the rates fall and θ is averaged."
    )
    speed: str = Control(
        "Run", "Speed", options=speed_options(), applies=lambda s: s.one_fit, effect="redraw"
    ).field("100", "How fast the window plays one fit. The command line ignores it.")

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
