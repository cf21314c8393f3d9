"""The linear lab's settings."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import model_validator

from engine.core import Array
from engine.core.data_file import DataFile
from engine.core.errors import InputError
from engine.core.settings import Control, FileName, Settings
from engine.labs.linear.estimators import CODE, ESTIMATORS, NEURAL_STEPS, NEURAL_WIDTH, check_code
from engine.labs.linear.given_matrix import MAX_DIMENSION, matrix_of
from engine.numerics.formula import compile_formula

MAX_EXAMPLE = 10**6
MAX_NEURAL = 100
MAX_NONLINEAR_DB = 80  # past this, rounding in the moments of g would rival the noise

_DIMENSION = (1, MAX_DIMENSION)
_COUNT = (2, 10**6)
_SNR = (-40, 80)
_SHARE = (0, 1)
_MEAN = (-100, 100)
_TENTHS = tuple(step / 10 for step in range(11))

GROUPS = {
    "Noise and data": True,
    "Dimensions": True,
    "Mismatch": True,
    "Nonlinearity": True,
    "Prior": False,
    "Estimators": False,
    "Display": False,
    "Sweeps": False,
    "Run": False,
}


def _nonlinear(settings: "LinearSettings") -> bool:
    return not settings.linear


def _misinformed(settings: "LinearSettings") -> bool:
    return "generative_mismatched" in settings.estimators


class LinearSettings(Settings):
    snr_db: Annotated[
        float,
        Control(
            "Noise and data",
            "SNR",
            "1/σ² in decibels. 10.46 dB is σ = 0.3, and each 20 dB divides σ by ten.",
            unit="dB",
            limits=_SNR,
            slider=(-10, 50),
        ),
    ] = 10.46
    n_t: Annotated[
        int,
        Control(
            "Noise and data",
            "Training pairs n_t",
            "How many (x, y) pairs each trial learns from. Least squares is at its worst at n_t = N_x + 1.",
            limits=_COUNT,
            slider=(2, 10_000),
            log=True,
        ),
    ] = 100
    n_x: Annotated[
        int,
        Control(
            "Dimensions",
            "Observations N_x",
            "The entries of x. The discriminative rule must invert an N_x by N_x sample covariance.",
            limits=_DIMENSION,
            slider=(1, 100),
        ),
    ] = 30
    n_y: Annotated[
        int,
        Control(
            "Dimensions",
            "Unknowns N_y",
            "The entries of y. The generative rule must invert an N_y by N_y sample covariance.",
            limits=_DIMENSION,
            slider=(1, 100),
        ),
    ] = 30
    matrix: Annotated[
        str,
        Control(
            "Dimensions",
            "Matrix H",
            "Random is a new N(0, 1) matrix in each trial, and fixed is one such matrix for all trials. "
            "Identity observes entries of y one by one, and blur observes local averages.",
            options={
                "random": "Random",
                "fixed": "Fixed",
                "identity": "Identity",
                "blur": "Blur",
                "file": "From a file",
            },
        ),
    ] = "random"
    matrix_seed: Annotated[
        int,
        Control(
            "Dimensions",
            "Seed of H",
            "Picks the fixed matrix. The authors' notebook uses 12.",
            limits=(0, 2**32 - 1),
            applies=lambda s: s.matrix == "fixed",
        ),
    ] = 12
    matrix_file: Annotated[
        FileName,
        Control(
            "Dimensions",
            "File of H",
            "A table with a row for each observation and a column of numbers for each unknown. "
            "Without one, the fixed matrix is used.",
            options={"": "None yet"},
            file="table",
            applies=lambda s: s.matrix == "file",
        ),
    ] = ""
    blur_width: Annotated[
        float,
        Control(
            "Dimensions",
            "Blur width",
            "The standard deviation of the Gaussian blur. A wider blur loses more detail for good.",
            unit="entries",
            limits=(0.1, 100),
            slider=(0.3, 10),
            log=True,
            applies=lambda s: s.matrix == "blur",
        ),
    ] = 1.0
    mismatch: Annotated[
        float,
        Control(
            "Mismatch",
            "Covariance m",
            "The mismatched rule is told (1 − m)C + mI in place of the true covariance C.",
            limits=_SHARE,
            slider=_SHARE,
            applies=_misinformed,
        ),
    ] = 1.0
    mean_mismatch: Annotated[
        float,
        Control(
            "Mismatch",
            "Mean error Δμ",
            "Added to each entry of the prior mean that the mismatched rule is told.",
            limits=_MEAN,
            slider=(-3, 3),
            applies=_misinformed,
        ),
    ] = 0.0
    noise_mismatch_db: Annotated[
        float,
        Control(
            "Mismatch",
            "Noise error Δσ²",
            "How much stronger than the truth the mismatched rule believes the noise to be.",
            unit="dB",
            limits=(-40, 40),
            slider=(-20, 20),
            applies=_misinformed,
        ),
    ] = 0.0
    nonlinearity: Annotated[
        str,
        Control(
            "Nonlinearity",
            "Shape φ",
            "The sensor gives g(u) = (1 − α)u + α·s·φ(u/s), where u = Hy and s² is its mean power. "
            "The generative rules still assume a straight line.",
            options={
                "none": "None",
                "tanh": "tanh",
                "clip": "Clip",
                "cubic": "Cubic",
                "sign": "Sign",
                "abs": "Absolute value",
                "relu": "ReLU",
                "quantizer": "Quantizer",
                "formula": "Formula",
            },
        ),
    ] = "none"
    bits: Annotated[
        int,
        Control(
            "Nonlinearity",
            "Resolution b",
            "The quantizer has 2^b equal cells between −3s and 3s.",
            unit="bits",
            limits=(1, 8),
            slider=(1, 8),
            applies=lambda s: s.nonlinearity == "quantizer",
        ),
    ] = 2
    formula: Annotated[
        str,
        Control(
            "Nonlinearity",
            "φ(v) =",
            "A function of v, such as sin(2*v) or v - v^3/10. It is held constant beyond v = ±10.",
            applies=lambda s: s.nonlinearity == "formula",
        ),
    ] = "sin(v)"
    strength: Annotated[
        float,
        Control(
            "Nonlinearity",
            "Strength α",
            "0 is a linear sensor, and 1 is the shape alone.",
            limits=_SHARE,
            slider=_SHARE,
            applies=_nonlinear,
        ),
    ] = 1.0
    signal_variance: Annotated[
        float,
        Control(
            "Prior",
            "Variance of y",
            "The variance of each entry of y. Ignoring x altogether gives an MSE of N_y times this.",
            limits=(0.001, 1000),
            slider=(0.01, 10),
            log=True,
        ),
    ] = 1.0
    correlation_length: Annotated[
        float,
        Control(
            "Prior",
            "Correlation ℓ",
            "Entries i and j of y have the correlation exp(−|i − j|/ℓ). 0 is white. "
            "The longer it is, the more a true prior is worth.",
            unit="entries",
            limits=(0, 1000),
            slider=(0, 30),
        ),
    ] = 5.0
    signal_mean: Annotated[
        float,
        Control(
            "Prior",
            "Signal mean μ_y",
            "The mean of each entry of y. With a linear sensor it changes no MSE.",
            limits=_MEAN,
            slider=(-5, 5),
        ),
    ] = 0.0
    noise_mean: Annotated[
        float,
        Control(
            "Prior",
            "Noise mean μ",
            "The mean of each entry of the noise. Every rule learns it or is told it, so it changes no MSE.",
            limits=_MEAN,
            slider=(-5, 5),
        ),
    ] = 0.0
    estimators: Annotated[
        tuple[str, ...],
        Control(
            "Estimators",
            "Estimators",
            "The estimators to run. All but the network see the same training sets.",
            options={key: estimator.label for key, estimator in ESTIMATORS.items()},
        ),
    ] = ("oracle", "generative", "generative_mismatched", "discriminative")
    neural_width: Annotated[int, NEURAL_WIDTH] = 48
    neural_steps: Annotated[int, NEURAL_STEPS] = 600
    auto_shrinkage: Annotated[
        bool,
        Control(
            "Estimators",
            "Learn the ridge's λ",
            "Pick the shrinkage from each training set, by its marginal likelihood.",
            applies=lambda s: "ridge" in s.estimators,
        ),
    ] = True
    shrinkage: Annotated[
        float,
        Control(
            "Estimators",
            "Shrinkage λ",
            "Added to the diagonal of Ĉ_xx, as a share of its mean eigenvalue.",
            limits=(1e-9, 100),
            slider=(1e-6, 1),
            log=True,
            applies=lambda s: "ridge" in s.estimators and not s.auto_shrinkage,
        ),
    ] = 0.01
    code: Annotated[str, CODE] = ""
    scale: Annotated[
        str,
        Control(
            "Display",
            "MSE axis",
            "As the SNR grows, a linear axis shows the gaps closing. The ratio shows that they never do.",
            options={"db": "Decibels", "linear": "Linear", "ratio": "Ratio to oracle"},
            effect="redraw",
        ),
    ] = "db"
    show_training_error: Annotated[
        bool,
        Control(
            "Display",
            "Training error",
            "Each rule's error on the pairs that it learned from. It can lie below the oracle's MSE.",
        ),
    ] = False
    show_exact: Annotated[
        bool,
        Control(
            "Display",
            "Exact discriminative curve",
            "The oracle's MSE times (1 + 1/n_t)(n_t − 2)/(n_t − N_x − 2), for n_t > N_x + 2.",
            applies=lambda s: s.linear and "discriminative" in s.estimators,
            effect="redraw",
        ),
    ] = False
    show_asymptotes: Annotated[
        bool,
        Control("Display", "Asymptotes", "The MSE that each rule tends to as n_t → ∞."),
    ] = False
    show_high_snr: Annotated[
        bool,
        Control(
            "Display",
            "High-SNR rules (30) and (31)",
            "The rules that the generative and discriminative ones become as σ → 0, used at every SNR.",
        ),
    ] = False
    show_example: Annotated[
        bool,
        Control(
            "Display",
            "One trial in detail",
            "Show one signal and its estimates, H beside Ĥ, and the sample covariances' spectra.",
            effect="redraw",
        ),
    ] = True
    example: Annotated[
        int,
        Control(
            "Display",
            "Trial shown",
            "Picks the trial that is shown in detail. It is drawn apart from those that are averaged.",
            limits=(1, MAX_EXAMPLE),
            applies=lambda s: s.show_example,
            effect="redraw",
        ),
    ] = 1
    snr_sweep: Annotated[
        tuple[float, ...],
        Control("Sweeps", "Against SNR", "The SNRs to plot, with all else held.", unit="dB", limits=_SNR),
    ] = (0.0, 5.0, 10.0, 15.0, 20.0, 25.0, 30.0, 35.0, 40.0)
    n_t_sweep: Annotated[
        tuple[int, ...],
        Control(
            "Sweeps", "Against n_t", "The training-set sizes to plot, with all else held.", limits=_COUNT
        ),
    ] = (42, 50, 65, 100, 150, 250, 400, 700, 1200, 2000)
    mismatch_sweep: Annotated[
        tuple[float, ...],
        Control(
            "Sweeps",
            "Against mismatch m",
            "The covariance mismatches to plot, with all else held.",
            limits=_SHARE,
            suggested=_TENTHS,
        ),
    ] = ()
    strength_sweep: Annotated[
        tuple[float, ...],
        Control(
            "Sweeps",
            "Against strength α",
            "The strengths of the nonlinearity to plot, with all else held.",
            limits=_SHARE,
            suggested=_TENTHS,
            applies=lambda s: not s.linear or bool(s.strength_sweep),
        ),
    ] = ()
    n_x_sweep: Annotated[
        tuple[int, ...],
        Control(
            "Sweeps",
            "Against N_x",
            "The numbers of observations to plot, with all else held.",
            limits=_DIMENSION,
            suggested=(5, 10, 20, 30, 40, 50, 60, 75, 90),
        ),
    ] = ()
    trials: Annotated[
        int,
        Control(
            "Run",
            "Trials",
            "How many training sets each point averages. Four times as many halve the bands.",
            limits=(1, 10**7),
            slider=(10, 100_000),
            log=True,
        ),
    ] = 10_000

    @property
    def linear(self) -> bool:
        return self.nonlinearity == "none"

    @property
    def given_matrix(self) -> Array | None:
        return matrix_of(self.matrix_file) if self.matrix == "file" and self.matrix_file else None

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """A file of H brings its own sizes, unless others are stated."""
        if isinstance(file := values.get("matrix_file"), DataFile) and values.get("matrix", "file") == "file":
            values = {
                "matrix": "file",
                **dict(zip(("n_x", "n_y"), matrix_of(file).shape, strict=True)),
                **values,
            }
        return super().of(values)

    def with_table(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        n_x, n_y = matrix_of(changes["matrix_file"]).shape
        return {**changes, "n_x": n_x, "n_y": n_y, "n_x_sweep": ()}

    def remark(self) -> str:
        return "" if self.given_matrix is None else f"H has {self.n_x} rows and {self.n_y} columns."

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if not self.estimators:
            raise InputError("estimators must name at least one estimator.", "estimators")
        if "neural" in self.estimators and max((self.n_x, self.n_y, *self.n_x_sweep)) > MAX_NEURAL:
            raise InputError(
                f"estimators can include neural only if N_x and N_y are at most {MAX_NEURAL}.", "estimators"
            )
        if (given := self.given_matrix) is not None:
            for key, size in zip(("n_x", "n_y"), given.shape, strict=True):
                if getattr(self, key) != size:
                    raise InputError(f"{key} must be {size}, as in matrix_file.", key)
            if max(self.n_x_sweep, default=0) > self.n_x:
                raise InputError(f"n_x_sweep may take up to the {self.n_x} rows of matrix_file.", "n_x_sweep")
        check_code(self.code, max((self.n_t, *self.n_t_sweep)), max((self.n_x, *self.n_x_sweep)) + self.n_y)
        try:
            compile_formula(self.formula)
        except ValueError as error:
            raise InputError(f"formula {error}.", "formula") from None
        highest = MAX_NONLINEAR_DB - 10 * math.log10(self.signal_variance + self.signal_mean**2)
        for key, values in (("snr_db", (self.snr_db,)), ("snr_sweep", self.snr_sweep)):
            if not self.linear and any(value > highest for value in values):
                reason = "for a nonlinear sensor with this signal_variance and signal_mean"
                raise InputError(f"{key} must be at most {math.floor(highest)} dB {reason}.", key)
        return self
