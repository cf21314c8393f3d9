"""The linear lab's settings."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

from pydantic import model_validator

from estlab.engine.core import Array
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Control, FileName, Settings
from estlab.engine.lab_common.estimators import NEURAL_STEPS, NEURAL_WIDTH, check_code
from estlab.engine.lab_common.own import CODE, Code
from estlab.engine.labs.linear.estimators import ESTIMATORS, HIGH_SNR_RULES
from estlab.engine.labs.linear.given_matrix import MAX_DIMENSION, matrix_of
from estlab.engine.labs.linear.sweeps import FOLLOW_SIZES, MAP_AXES, SWEEPS, Values, list_key
from estlab.engine.numerics.formula import compile_formula

MAX_EXAMPLE = 10**6
MAX_MOVED = 20
MAX_NEURAL = 100
MAX_NONLINEAR_DB = 80  # past this, rounding in the moments of g would rival the noise

_NOTE_SIZE = 30
_OTHER_CURVES = ("training_error", "asymptote", "exact")  # The legend has these names beside the estimators'.
_DIMENSION = (1, MAX_DIMENSION)
_COUNT = (2, 10**6)
_SNR = (-40, 80)
_SHARE = (0, 1)
_MEAN = (-100, 100)
_LINEAR_RULES = [key for key, estimator in ESTIMATORS.items() if not estimator.needs_pairs]

GROUPS = {
    "Noise and data": True,
    "Dimensions": True,
    "Mismatch": True,
    "Nonlinearity": True,
    "Who wins where": True,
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


def _pair(label: str, options: Mapping[str, str]) -> Control:
    control = Control("Who wins where", label, options=options, applies=lambda s: bool(s.compared))
    return replace(control, longest=2, repeats=True, widget="pair")


def _sweep(key: str, declaration: Any, is_on: bool = False) -> Any:
    """Declare the list of values that a setting is swept through."""
    (swept,), sweep = declaration.metadata, SWEEPS[key]
    about = f"The values of {key} to plot, with all else held."
    return Control(
        "Sweeps",
        f"Against {sweep.name}",
        about + " Unless you choose them, they follow N_x and N_y." * (key in FOLLOW_SIZES),
        swept.unit,
        swept.limits,
        sweeps=key,
        applies=lambda s: swept.applies(s) or bool(s.swept(key)),
    ).field(sweep.suited(_NOTE_SIZE, _NOTE_SIZE) if is_on else ())


class LinearSettings(Settings):
    snr_db: float = Control("Noise and data", "SNR", unit="dB", limits=_SNR, slider=(-10, 50)).field(
        10.46, "1/σ² in decibels. 10.46 dB is σ = 0.3, and each 20 dB divides σ by ten."
    )
    n_t: int = Control(
        "Noise and data", "Training pairs n_t", limits=_COUNT, slider=(2, 10_000), log=True
    ).field(
        100, "How many (x, y) pairs each trial learns from. Least squares is at its worst at n_t = N_x + 1."
    )
    n_x: int = Control("Dimensions", "Observations N_x", limits=_DIMENSION, slider=(1, 100)).field(
        _NOTE_SIZE, "The entries of x. The discriminative rule must invert an N_x by N_x sample covariance."
    )
    n_y: int = Control("Dimensions", "Unknowns N_y", limits=_DIMENSION, slider=(1, 100)).field(
        _NOTE_SIZE, "The entries of y. The generative rule must invert an N_y by N_y sample covariance."
    )
    matrix: str = Control(
        "Dimensions",
        "Matrix H",
        options={
            "random": "Random",
            "fixed": "Fixed",
            "identity": "Identity",
            "blur": "Blur",
            "file": "From a file",
        },
    ).field(
        "random",
        "Random is a new N(0, 1) matrix in each trial, and fixed is one such matrix for all trials. "
        "Identity observes entries of y one by one, and blur observes local averages.",
    )
    matrix_seed: int = Control(
        "Dimensions", "Seed of H", limits=(0, 2**32 - 1), applies=lambda s: s.matrix == "fixed"
    ).field(12, "Picks the fixed matrix. The authors' notebook uses 12.")
    matrix_file: FileName = Control(
        "Dimensions",
        "File of H",
        options={"": "None yet"},
        file="table",
        variable="H",
        applies=lambda s: s.matrix == "file",
    ).field("", "A table with a row for each observation and a column of numbers for each unknown.")
    blur_width: float = Control(
        "Dimensions",
        "Blur width",
        unit="entries",
        limits=(0.1, 100),
        slider=(0.3, 10),
        log=True,
        applies=lambda s: s.matrix == "blur",
    ).field(1.0, "The standard deviation of the Gaussian blur. A wider blur loses more detail for good.")
    mismatch: float = Control(
        "Mismatch", "Covariance m", limits=_SHARE, slider=_SHARE, applies=_misinformed
    ).field(1.0, "The mismatched rule is told (1 − m)C + mI in place of the true covariance C.")
    mean_mismatch: float = Control(
        "Mismatch", "Mean error Δμ", limits=_MEAN, slider=(-3, 3), applies=_misinformed
    ).field(0.0, "Added to each entry of the prior mean that the mismatched rule is told.")
    noise_mismatch_db: float = Control(
        "Mismatch", "Noise error Δσ²", unit="dB", limits=(-40, 40), slider=(-20, 20), applies=_misinformed
    ).field(0.0, "How much stronger than the truth the mismatched rule believes the noise to be.")
    noise_correlation: float = Control(
        "Mismatch", "Noise correlation ρ", limits=(0, 0.99), slider=(0, 0.99)
    ).field(
        0.0,
        "The noise of sensors i and j has the correlation ρ^|i − j|. The generative rules take it for white.",
    )
    nonlinearity: str = Control(
        "Nonlinearity",
        "Shape φ",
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
    ).field(
        "none",
        "The sensor gives g(u) = (1 − α)u + α·s·φ(u/s), where u = Hy and s² is its mean power. "
        "The generative rules still assume a straight line.",
    )
    bits: int = Control(
        "Nonlinearity",
        "Resolution b",
        unit="bits",
        limits=(1, 8),
        slider=(1, 8),
        applies=lambda s: s.nonlinearity == "quantizer",
    ).field(2, "The quantizer has 2^b equal cells between −3s and 3s.")
    formula: str = Control("Nonlinearity", "φ(v) =", applies=lambda s: s.nonlinearity == "formula").field(
        "sin(v)", "A function of v, such as sin(2*v) or v - v^3/10. It is held constant beyond v = ±10."
    )
    strength: float = Control(
        "Nonlinearity", "Strength α", limits=_SHARE, slider=_SHARE, applies=_nonlinear
    ).field(1.0, "0 is a linear sensor, and 1 is the shape alone.")
    rivals: tuple[str, ...] = _pair("Compare", {key: ESTIMATORS[key].label for key in _LINEAR_RULES}).field(
        ("generative_mismatched", "discriminative"),
        "The two estimators that the map and the sentence compare. If one is not run, another stands in.",
    )
    map: tuple[str, ...] = _pair("Map over", {key: SWEEPS[key].name for key in MAP_AXES}).field(
        (), "The settings along the map's x and y axes, or none. Each axis spans that setting's sweep."
    )
    signal_variance: float = Control(
        "Prior", "Variance of y", limits=(0.001, 1000), slider=(0.01, 10), log=True
    ).field(1.0, "The variance of each entry of y. Ignoring x altogether gives an MSE of N_y times this.")
    correlation_length: float = Control(
        "Prior", "Correlation ℓ", unit="entries", limits=(0, 1000), slider=(0, 30)
    ).field(
        5.0,
        "Entries i and j of y have the correlation exp(−|i − j|/ℓ). 0 is white. "
        "The longer it is, the more a true prior is worth.",
    )
    signal_mean: float = Control("Prior", "Signal mean μ_y", limits=_MEAN, slider=(-5, 5)).field(
        0.0, "The mean of each entry of y. With a linear sensor it changes no MSE."
    )
    noise_mean: float = Control("Prior", "Noise mean μ", limits=_MEAN, slider=(-5, 5)).field(
        0.0, "The mean of each entry of the noise. Every rule learns it or is told it, so it changes no MSE."
    )
    estimators: tuple[str, ...] = Control(
        "Estimators", "Estimators", options={key: estimator.label for key, estimator in ESTIMATORS.items()}
    ).field(
        ("oracle", "generative", "generative_mismatched", "discriminative"),
        "The estimators to run. All but the network see the same training sets.",
    )
    neural_width: int = NEURAL_WIDTH.field(48)
    neural_steps: int = NEURAL_STEPS.field(600)
    auto_shrinkage: bool = Control(
        "Estimators", "Learn the ridge's λ", applies=lambda s: "ridge" in s.estimators
    ).field(True, "Pick the shrinkage from each training set, by its marginal likelihood.")
    shrinkage: float = Control(
        "Estimators",
        "Shrinkage λ",
        limits=(1e-9, 100),
        slider=(1e-6, 1),
        log=True,
        applies=lambda s: "ridge" in s.estimators and not s.auto_shrinkage,
    ).field(0.01, "Added to the diagonal of Ĉ_xx, as a share of its mean eigenvalue.")
    code: Code = CODE.field("")
    scale: str = Control(
        "Display",
        "MSE axis",
        options={"db": "Decibels", "linear": "Linear", "ratio": "Ratio to oracle"},
        effect="redraw",
    ).field(
        "db", "As the SNR grows, a linear axis shows the gaps closing. The ratio shows that they never do."
    )
    show_training_error: bool = Control("Display", "Training error").field(
        False, "Each rule's error on the pairs that it learned from. It can lie below the oracle's MSE."
    )
    show_exact: bool = Control(
        "Display",
        "Exact discriminative curve",
        applies=lambda s: s.linear and "discriminative" in s.estimators,
        effect="redraw",
    ).field(False, "The oracle's MSE times (1 + 1/n_t)(n_t − 2)/(n_t − N_x − 2), for n_t > N_x + 2.")
    show_asymptotes: bool = Control("Display", "Asymptotes").field(
        False, "The MSE that each rule tends to as n_t → ∞."
    )
    show_high_snr: bool = Control("Display", "High-SNR rules (30) and (31)").field(
        False, "The rules that the generative and discriminative ones become as σ → 0, used at every SNR."
    )
    show_example: bool = Control("Display", "One trial in detail", effect="redraw").field(
        True, "Show one signal and its estimates, H beside Ĥ, and the sample covariances' spectra."
    )
    example: int = Control(
        "Display", "Training set shown", limits=(1, MAX_EXAMPLE), slider=(1, 40), effect="redraw"
    ).field(
        1, "Picks the training set that is shown in detail. It is drawn apart from those that are averaged."
    )
    direction: int = Control(
        "Display", "Direction shown", limits=_DIMENSION, applies=lambda s: s.n_y > 1, effect="redraw"
    ).field(1, "The view Why looks along one direction of y. Direction 1 is where the oracle errs most.")
    moved: tuple[float, ...] = Control(
        "Display",
        "Dragged pairs",
        limits=(-1e12, 1e12),
        longest=3 * MAX_MOVED,
        repeats=True,
        widget="painted",
        applies=lambda s: bool(s.moved),
        effect="redraw",
    ).field((), "Three numbers for each training pair that was dragged: which pair, and where it lies now.")
    snr_sweep: tuple[float, ...] = _sweep("snr_db", snr_db, is_on=True)
    n_t_sweep: tuple[int, ...] = _sweep("n_t", n_t, is_on=True)
    mismatch_sweep: tuple[float, ...] = _sweep("mismatch", mismatch)
    strength_sweep: tuple[float, ...] = _sweep("strength", strength)
    n_x_sweep: tuple[int, ...] = _sweep("n_x", n_x)
    n_y_sweep: tuple[int, ...] = _sweep("n_y", n_y)
    mean_mismatch_sweep: tuple[float, ...] = _sweep("mean_mismatch", mean_mismatch)
    noise_mismatch_sweep: tuple[float, ...] = _sweep("noise_mismatch_db", noise_mismatch_db)
    noise_correlation_sweep: tuple[float, ...] = _sweep("noise_correlation", noise_correlation)
    blur_width_sweep: tuple[float, ...] = _sweep("blur_width", blur_width)
    bits_sweep: tuple[int, ...] = _sweep("bits", bits)
    signal_variance_sweep: tuple[float, ...] = _sweep("signal_variance", signal_variance)
    correlation_length_sweep: tuple[float, ...] = _sweep("correlation_length", correlation_length)
    signal_mean_sweep: tuple[float, ...] = _sweep("signal_mean", signal_mean)
    noise_mean_sweep: tuple[float, ...] = _sweep("noise_mean", noise_mean)
    shrinkage_sweep: tuple[float, ...] = _sweep("shrinkage", shrinkage)
    trials: int = Control(
        "Run", "Trials (0: automatic)", limits=(0, 10**7), slider=(10, 100_000), log=True
    ).field(
        0,
        "How many training sets each point averages. Four times as many halve the bands. "
        "With 0, the run stops once more would not be visible.",
    )

    @property
    def linear(self) -> bool:
        return self.nonlinearity == "none"

    @property
    def compared(self) -> tuple[str, ...]:
        """The rivals, with a stand-in for each that is not run. With too few linear rules there are none."""
        running = [key for key in _LINEAR_RULES if key in self.estimators]
        spare = iter(
            sorted((k for k in running if k not in self.rivals), key=lambda k: not ESTIMATORS[k].learns)
        )
        return tuple(key if key in running else next(spare) for key in self.rivals) if running[1:] else ()

    @property
    def has_map(self) -> bool:
        return bool(self.map and self.compared)

    @property
    def _maps_sizes(self) -> bool:
        return "n_x" in self.map or "n_y" in self.map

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
        if "rivals" in values and "estimators" not in values:  # Whatever is chosen to compare must run.
            usual = super().of({"rivals": values["rivals"]})
            values = {**values, "estimators": (*usual.estimators, *usual.rivals)}
        if "n_t_sweep" not in values:
            values = {**values, "n_t_sweep": super().of({**values, "n_t_sweep": ()}).suggested("n_t_sweep")}
        return super().of(values)

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """Sweeps whose values were not chosen follow the new dimensions."""
        if "rivals" in changes and "estimators" not in changes:
            rivals = super().changed(changes).rivals
            changes = {**changes, "estimators": (*self.estimators, *rivals)}
        following = [key for key in self._following() if key not in changes]
        if not following or not {"n_x", "n_y"} & changes.keys():
            return super().changed(changes)
        resized = super().changed({**changes, **dict.fromkeys(following, ())})
        return resized.changed({key: resized.suggested(key) for key in following})

    def check_complete(self) -> None:
        if self.matrix == "file" and not self.matrix_file:
            raise InputError("H comes from a file. Choose it (matrix_file).", "matrix_file")

    def breaches(self, wanted: Settings, locked: Iterable[str]) -> list[str]:
        """A locked sweep may still follow dimensions that are free."""
        assert isinstance(wanted, LinearSettings)
        return super().breaches(wanted, set(locked) - (self._following() & wanted._following()))

    def _following(self) -> set[str]:
        return {key for key in map(list_key, FOLLOW_SIZES) if getattr(self, key) == self.suggested(key)}

    def suggested(self, key: str) -> Values:
        swept = self.setting(key).control.sweeps
        values = SWEEPS[swept].suited(self.n_x, self.n_y)
        if swept == "n_x" and self.matrix == "file" and self.matrix_file:
            return (*(size for size in values if size < self.n_x), self.n_x)
        return values

    def in_use(self, key: str) -> tuple[str, ...]:
        return self.compared or self.rivals if key == "rivals" else super().in_use(key)

    def swept(self, key: str) -> Values:
        return getattr(self, list_key(key))

    def map_values(self, key: str) -> Values:
        """Give the values that an axis of the map spans. They must not move when the map is clicked."""
        if len(chosen := self.swept(key)) > 1 and chosen != self.suggested(list_key(key)):
            return chosen
        size = max((getattr(self, key) for key in ("n_x", "n_y") if key not in self.map), default=_NOTE_SIZE)
        return SWEEPS[key].suited(size, size)

    def _largest(self, key: str) -> Any:
        """Give the largest size that the setting has in the run."""
        mapped = self.map_values(key) if key in self.map else ()
        return max(abs(value) for value in (getattr(self, key), *self.swept(key), *mapped))

    def with_table(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        n_x, n_y = matrix_of(changes["matrix_file"]).shape
        varying = ("n_x_sweep", "n_y_sweep", *["map"] * self._maps_sizes)
        return {**changes, "n_x": n_x, "n_y": n_y, **dict.fromkeys(varying, ())}

    def remark(self) -> str:
        return "" if self.given_matrix is None else f"H has {self.n_x} rows and {self.n_y} columns."

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if len(self.moved) % 3:
            raise InputError("moved needs three numbers for each pair: its number, x and y.", "moved")
        if not self.estimators:
            raise InputError("estimators must name at least one estimator.", "estimators")
        if len(set(self.rivals)) != 2:
            raise InputError("rivals must name two different estimators.", "rivals")
        if self.map and len(set(self.map)) != 2:
            raise InputError("map must name two different settings, or none.", "map")
        sizes = self._largest("n_x"), self._largest("n_y")
        if "neural" in self.estimators and max(sizes) > MAX_NEURAL:
            raise InputError(
                f"estimators can include neural only if N_x and N_y are at most {MAX_NEURAL}.", "estimators"
            )
        if (given := self.given_matrix) is not None:
            for key, size in zip(("n_x", "n_y"), given.shape, strict=True):
                if getattr(self, key) != size:
                    raise InputError(f"{key} must be {size}, as in matrix_file.", key)
            if max(self.n_x_sweep, default=0) > self.n_x:
                raise InputError(f"n_x_sweep may take up to the {self.n_x} rows of matrix_file.", "n_x_sweep")
            if self.n_y_sweep:
                raise InputError("n_y_sweep must be empty, since matrix_file fixes N_y.", "n_y_sweep")
            if self._maps_sizes:
                raise InputError("map cannot vary N_x or N_y, since matrix_file fixes them.", "map")
        taken = [*ESTIMATORS, *(rule.key for rule in HIGH_SNR_RULES), *_OTHER_CURVES]
        check_code(self.code, self._largest("n_t"), sum(sizes), taken)
        try:
            compile_formula(self.formula)
        except ValueError as error:
            raise InputError(f"formula {error}.", "formula") from None
        power = self._largest("signal_variance") + self._largest("signal_mean") ** 2
        highest = MAX_NONLINEAR_DB - 10 * math.log10(power)
        mapped = self.map_values("snr_db") if "snr_db" in self.map else ()
        for key, values in (("snr_db", (self.snr_db,)), ("snr_sweep", (*self.snr_sweep, *mapped))):
            if not self.linear and any(value > highest for value in values):
                reason = "for a nonlinear sensor with this signal_variance and signal_mean"
                raise InputError(f"{key} must be at most {math.floor(highest)} dB {reason}.", key)
        return self
