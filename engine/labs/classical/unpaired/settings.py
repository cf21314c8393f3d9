"""The settings of the scenarios that observe X = T(Z, θ)."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Control, FileName
from estlab.engine.lab_common import columns
from estlab.engine.labs.classical.common.settings import FEWEST_SAMPLES, UNPAIRED, CommonSettings, within
from estlab.engine.labs.classical.unpaired.formula_transformation import PARAMETERS, TypedTransformation
from estlab.engine.labs.classical.unpaired.location_scale import LocationScale
from estlab.engine.labs.classical.unpaired.rotation import Rotation
from estlab.engine.labs.classical.unpaired.transformation import Transformation
from estlab.engine.numerics.formula import names_in
from estlab.engine.numerics.sources import Source

ESTIMATOR_NAMES = {"mle": "MLE", "moments": "Moments", "adversarial": "Adversarial", "paired": "Paired fit"}
_NONLINEAR = "a*z + b*z^3"
_SCALAR = ("location_scale", "nonlinear", "formula")
_OF_THE_TRUTH = ("source", "degrees", "location", "scale", *PARAMETERS)
_ONLY_WHEN_SIMULATED = (*_OF_THE_TRUTH, "mode", "n", "m_ratio", "outlier_share", "outlier_distance")
_EQUATIONS = {
    "location_scale": "location + scale·Z",
    "nonlinear": "a·Z + b·Z³",
    "rotation": "gain·R(angle)·Z",
}
_FEWEST_Z = 5
_MOST_SAMPLES = 200_000  # It limits the samples of Z, and each column of the user's.


class GivenSamples(NamedTuple):
    x: columns.Selection
    z: columns.Selection


def _is_adversarial_fit(s: "UnpairedSettings") -> bool:
    return s.one_fit and s.scenario in UNPAIRED


def _parameter(name: str) -> Control:
    """Give the control for a parameter's true value. It is shown if T uses that parameter."""

    def applies(s: "UnpairedSettings") -> bool:
        return s.scenario in ("nonlinear", "formula") and name in names_in(s.typed_formula)

    return Control(
        "Problem", f"True {name}", "Its value in T.", limits=(-1000, 1000), slider=(0, 3), applies=applies
    )


def _has_files(s: "UnpairedSettings") -> bool:
    """Tell whether the samples are the user's own."""
    return bool(s.x_file) and s.scenario in _SCALAR


def _file(name: str, without: str, roles: tuple[str, ...], applies: Callable[[Any], bool]) -> Control:
    """Give the control for a file of samples. `without` names the choice of no file."""
    return Control(
        "Problem",
        f"Samples of {name}",
        f"A table with a column of samples of {name}. θ is then unknown, so there is one fit and no bound.",
        options={"": without},
        file="table",
        roles=roles,
        applies=applies,
    )


def _column(name: str, default: str) -> Control:
    """Give the control that chooses the column of X or of Z."""
    about = f"The column with the samples of {name}. By default it is {default}."
    return columns.columns_control("Problem", f"Column of {name}", about, 1, applies=_has_files)


class UnpairedSettings(CommonSettings):
    x_file: FileName = _file("X", "Simulated", ("x_column", "z_column", "missing"), within(*_SCALAR)).field(
        ""
    )
    x_column: tuple[str, ...] = _column("X", "the first").field(())
    z_file: FileName = _file("Z", "Beside those of X", ("z_column", "missing"), _has_files).field("")
    z_column: tuple[str, ...] = _column("Z", "the first that X does not take").field(())
    missing: tuple[float, ...] = columns.missing_control("Problem", applies=_has_files).field(())
    formula: str = Control("Problem", "T =", applies=within("formula")).field(
        "a + z + b*tanh(z)",
        "A formula in z and the parameters a, b and c, with + - * / ^ and functions such as tanh.",
    )
    a: float = _parameter("a").field(1.0)
    b: float = _parameter("b").field(0.5)
    c: float = _parameter("c").field(1.0)
    angle: float = Control(
        "Problem", "True angle", unit="°", limits=(-180, 180), slider=(-90, 90), applies=within("rotation")
    ).field(30.0, "T turns the plane by this angle.")
    gain: float = Control(
        "Problem", "True gain", limits=(1e-3, 1e3), slider=(0.1, 10), log=True, applies=within("rotation")
    ).field(2.0, "T stretches the plane by this factor.")
    aspect: float = Control(
        "Problem", "Aspect of Z", limits=(0.05, 1), slider=(0.05, 1), applies=within("rotation")
    ).field(0.4, "The width of Z's second entry over its first. A round Gaussian hides any turn.")
    m_ratio: float = Control(
        "Data", "m / n", limits=(0.1, 100), slider=(0.1, 10), log=True, applies=within(*UNPAIRED)
    ).field(
        1.0,
        "Samples of Z for each sample of X. The fair limit for unpaired data is (1 + n/m) times the CRLB.",
    )
    outlier_share: float = Control(
        "Data", "Outliers", limits=(0, 0.4), slider=(0, 0.2), applies=within(*UNPAIRED)
    ).field(0.0, "The share of X that is replaced. The CRLB stays that of clean data.")
    outlier_distance: float = Control(
        "Data",
        "Their distance",
        limits=(-1000, 1000),
        slider=(0, 30),
        applies=lambda s: s.scenario in UNPAIRED and s.outlier_share > 0,
    ).field(20.0, "An outlier is T(this distance + N(0, 1)). Near ones are the hardest to ignore.")
    outlier: tuple[float, ...] = Control(
        "Data",
        "Move one sample",
        limits=(-1e12, 1e12),
        longest=1,
        suggested=(20.0,),
        applies=lambda s: s.on_a_line,
        effect="redraw",
    ).field((), "Puts the last sample of X here, in the Moments view only. You can also drag it there.")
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
        "Estimators", "Choose the moments", limits=(1, 8), suggested=(1, 2), applies=within(*UNPAIRED)
    ).field((), "The powers p to match. Left empty, they are the lowest that determine θ.")
    d_rate: float = Control(
        "Estimators", "D's rate", limits=(0, 1), slider=(0.001, 0.3), log=True, applies=_is_adversarial_fit
    ).field(0.03, "Adam's step for the discriminator, which must learn faster than θ.")
    theta_rate: float = Control(
        "Estimators", "θ's rate", limits=(0, 1), slider=(0.001, 0.3), log=True, applies=_is_adversarial_fit
    ).field(0.01, "Adam's step for θ, in units of the data's spread.")
    iterations: int = Control("Run", "Iterations", limits=(1, 20_000), applies=_is_adversarial_fit).field(
        600, "Steps of the adversarial fit. In the second half the rates fall and θ is averaged."
    )

    @property
    def one_fit(self) -> bool:
        return _has_files(self) or super().one_fit

    @property
    def on_a_line(self) -> bool:
        """Tell whether X = T(Z, θ) is one number."""
        return self.scenario in _SCALAR

    @property
    def typed_formula(self) -> str:
        """Give T as a formula. The nonlinear scenario is a formula that is typed for the user."""
        return _NONLINEAR if self.scenario == "nonlinear" else self.formula

    @property
    def equation(self) -> str:
        """Give the model as the heading shows it."""
        return f"X = {_EQUATIONS.get(self.scenario, self.formula)}"

    def transformation(self) -> Transformation:
        """Give the model that these settings describe."""
        source = Source(self.source, self.degrees)
        if self.scenario == "location_scale":
            return LocationScale(source, np.array([self.location, self.scale]))
        if self.scenario == "rotation":
            return Rotation(source, np.array([self.angle, self.gain]), self.aspect)
        true_values = {name: getattr(self, name) for name in PARAMETERS}
        return TypedTransformation(source, self.typed_formula, true_values)

    def z_count(self, n: int) -> int:
        """Give m, the number of samples of Z that go with n samples of X."""
        return max(round(self.m_ratio * n), _FEWEST_Z)

    @property
    def given_samples(self) -> GivenSamples | None:
        """Give the user's X and Z. They are unrelated, so a gap in one leaves out nothing of the other."""
        if not _has_files(self):
            return None
        return GivenSamples(self._selection("x_column"), self._selection("z_column"))

    def _selection(self, key: str) -> columns.Selection:
        """Give the samples in the column that the setting `x_column` or `z_column` stands for."""
        return columns.chosen(self._table(key), self.in_use(key), self.missing, key, FEWEST_SAMPLES)

    def _table(self, key: str) -> DataFile:
        """Give the file that holds that column. Z is in the file of X, unless it has its own."""
        table = self.z_file if key == "z_column" and self.z_file else self.x_file
        assert isinstance(table, DataFile)
        return table

    def in_use(self, key: str) -> tuple[str, ...]:
        """Give the column that the user chose, or else the first one that is free."""
        if getattr(self, key) or not self.x_file:
            return getattr(self, key)
        taken = self.in_use("x_column") if key == "z_column" and not self.z_file else ()
        names = columns.usual_names(self._table(key))
        free = [name for name in names if name not in taken]
        # A lone column stands for Z too, so that the file can be taken. `check_complete` then asks for Z.
        return tuple(free or names)[:1]

    def with_table(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Give the changes that a choice of table makes. A new file of X drops the file of Z."""
        if "x_file" not in changes:
            return dict(changes)
        if changes["x_file"] != self.x_file:
            return {"z_file": "", **changes}
        if self.z_file:
            # Z has a file of its own, so a column that was chosen in the file of X cannot be Z's.
            return {key: value for key, value in changes.items() if key != "z_column"}
        return dict(changes)

    def applies(self, key: str) -> bool:
        return super().applies(key) and not (key in _ONLY_WHEN_SIMULATED and _has_files(self))

    def check_complete(self) -> None:
        given = self.given_samples
        if given and given.x is given.z:
            advice = "Choose another column (z_column), or a file with samples of Z (z_file)."
            raise InputError(f"X and Z cannot be the same samples. {advice}", "z_file")

    def remark(self) -> str:
        """Say which columns are X and Z, and which of their rows are used."""
        given = self.given_samples
        if not given:
            return ""
        (x_name,) = self.in_use("x_column")
        (z_name,) = self.in_use("z_column")
        return f"X is {x_name}. {given.x.account()} Z is {z_name}. {given.z.account()}"

    @model_validator(mode="after")
    def _check_the_formula(self) -> Self:
        if self.scenario in ("nonlinear", "formula"):
            try:
                self.transformation()
            except ValueError as error:
                if self.scenario == "nonlinear":
                    raise InputError("a and b cannot both be 0.", "a") from None
                raise InputError(f"formula {error}.", "formula") from None
        return self

    @model_validator(mode="after")
    def _check_the_sizes(self) -> Self:
        given = self.given_samples
        if given:
            for key, samples in (("x_column", given.x), ("z_column", given.z)):
                if samples.count > _MOST_SAMPLES:
                    limit = f"may have {_MOST_SAMPLES:,} samples"
                    raise InputError(f"{key} {limit}, and has {samples.count:,}.", key)
        if not self.estimators:
            raise InputError("estimators must name at least one estimator.", "estimators")
        largest_n = max((self.n, *self.n_sweep))
        if self.scenario in UNPAIRED and self.z_count(largest_n) > _MOST_SAMPLES:
            raise InputError(f"m_ratio times the largest n must be at most {_MOST_SAMPLES:,}.", "m_ratio")
        return self
