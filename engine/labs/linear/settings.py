"""The linear lab's settings."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import model_validator

from estlab.engine.core import Array
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Control, FileName, Settings
from estlab.engine.lab_common.estimators import NEURAL_STEPS, NEURAL_WIDTH, check_code
from estlab.engine.lab_common.own import CODE, Code
from estlab.engine.labs.linear.estimators import ESTIMATORS, HIGH_SNR_RULES, LINEAR_RULES
from estlab.engine.labs.linear.given_matrix import matrix_of
from estlab.engine.labs.linear.sweeps import (
    FOLLOW_SIZES,
    MAP_AXES,
    MAX_DIMENSION,
    NOTE_SIZE,
    SWEEPS,
    Values,
    list_key,
)
from estlab.engine.numerics.formula import compile_formula

MAX_EXAMPLE = 10**6  # After this training set, "Draw another" starts again from the first.
MAX_MOVED = 20  # This many training pairs stay where they were dragged.
MAX_NEURAL = 100  # A network trains anew at every point of every trial, so it limits N_x and N_y to this.
MAX_NONLINEAR_DB = 80  # Past this, rounding in the moments of g would rival the noise.

_OTHER_CURVES = ("training_error", "asymptote", "exact")  # The legend has these names beside the estimators'.
# These are limits that several settings share.
_DIMENSION = (1, MAX_DIMENSION)
_COUNT = (2, 10**6)
_SNR = (-40, 80)
_SHARE = (0, 1)
_MEAN = (-100, 100)

# The form's groups in their order, and whether each starts open.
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


def _is_nonlinear(settings: "LinearSettings") -> bool:
    return not settings.linear


def _runs_mismatched(settings: "LinearSettings") -> bool:
    return "generative_mismatched" in settings.estimators


def _pair(label: str, options: Mapping[str, str]) -> Control:
    """Give the control of a setting of the map, which names two of the options in order."""
    return Control(
        "Who wins where",
        label,
        options=options,
        applies=lambda s: bool(s.compared),
        longest=2,
        repeats=True,
        widget="pair",
    )


def _sweep(key: str, declaration: Any, is_on: bool = False) -> Any:
    """Declare the list of values that the setting `key` is swept through, with that setting's limits."""
    (swept,) = declaration.metadata
    about = f"The values of {key} to plot, with all else held."
    if key in FOLLOW_SIZES:
        about += " Unless you choose them, they follow N_x and N_y."
    control = Control(
        "Sweeps",
        f"Against {SWEEPS[key].name}",
        about,
        swept.unit,
        swept.limits,
        sweeps=key,
        applies=lambda s: swept.applies(s) or bool(s.swept(key)),
    )
    return control.field(SWEEPS[key].suited(NOTE_SIZE, NOTE_SIZE) if is_on else ())


class LinearSettings(Settings):
    """The model x = g(Hy) + w, the estimators to run on it, and what to sweep and show."""

    snr_db: float = Control("Noise and data", "SNR", unit="dB", limits=_SNR, slider=(-10, 50)).field(
        10.46, "1/σ² in decibels. 10.46 dB is σ = 0.3, and each 20 dB divides σ by ten."
    )
    n_t: int = Control(
        "Noise and data", "Training pairs n_t", limits=_COUNT, slider=(2, 10_000), log=True
    ).field(
        100, "How many (x, y) pairs each trial learns from. Least squares is at its worst at n_t = N_x + 1."
    )
    snr_shift_db: float = Control(
        "Noise and data", "SNR shift in use", unit="dB", limits=(-30, 30), slider=(-20, 20)
    ).field(
        0.0,
        "The SNR where the rules are used, minus the SNR of their training pairs. Below 0, use is noisier. "
        "The oracle and the generative rules are told the noise in use.",
    )
    n_x: int = Control("Dimensions", "Observations N_x", limits=_DIMENSION, slider=(1, 100)).field(
        NOTE_SIZE, "The entries of x. The discriminative rule must invert an N_x by N_x sample covariance."
    )
    n_y: int = Control("Dimensions", "Unknowns N_y", limits=_DIMENSION, slider=(1, 100)).field(
        NOTE_SIZE, "The entries of y. The generative rule must invert an N_y by N_y sample covariance."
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
        "Mismatch", "Covariance m", limits=_SHARE, slider=_SHARE, applies=_runs_mismatched
    ).field(1.0, "The mismatched rule is told (1 − m)C + mI in place of the true covariance C.")
    mean_mismatch: float = Control(
        "Mismatch", "Mean error Δμ", limits=_MEAN, slider=(-3, 3), applies=_runs_mismatched
    ).field(0.0, "Added to each entry of the prior mean that the mismatched rule is told.")
    noise_mismatch_db: float = Control(
        "Mismatch", "Noise error Δσ²", unit="dB", limits=(-40, 40), slider=(-20, 20), applies=_runs_mismatched
    ).field(0.0, "How much stronger than the truth the mismatched rule believes the noise to be.")
    noise_correlation: float = Control(
        "Mismatch", "Noise correlation ρ", limits=(0, 0.99), slider=(0, 0.99)
    ).field(
        0.0,
        "The noise of sensors i and j has the correlation ρ^|i − j|. "
        "Of the generative rules, only the one with fitted noise allows for it.",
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
        "Nonlinearity", "Strength α", limits=_SHARE, slider=_SHARE, applies=_is_nonlinear
    ).field(1.0, "0 is a linear sensor, and 1 is the shape alone.")
    rivals: tuple[str, ...] = _pair("Compare", {key: ESTIMATORS[key].label for key in LINEAR_RULES}).field(
        ("generative_mismatched", "discriminative"),
        "The two estimators that the map compares. If one is not run, another stands in.",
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
        "The longer it is, the smoother y is.",
    )
    signal_mean: float = Control("Prior", "Signal mean μ_y", limits=_MEAN, slider=(-5, 5)).field(
        0.0, "The mean of each entry of y. With a linear sensor it changes no linear rule's MSE."
    )
    noise_mean: float = Control("Prior", "Noise mean μ", limits=_MEAN, slider=(-5, 5)).field(
        0.0, "The mean of each entry of the noise. Each built-in rule learns it or is told it."
    )
    estimators: tuple[str, ...] = Control(
        "Estimators", "Estimators", options={key: estimator.label for key, estimator in ESTIMATORS.items()}
    ).field(
        ("oracle", "generative", "generative_mismatched", "discriminative"),
        "The estimators to run. The linear ones all see the same training sets.",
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
    ).field("db", "A linear axis shows differences between errors. Decibels and the ratio show factors.")
    show_training_error: bool = Control("Display", "Training error").field(
        False, "Each rule's error on the pairs that it learned from. It can lie below the oracle's MSE."
    )
    show_exact: bool = Control(
        "Display",
        "Exact discriminative curve",
        applies=lambda s: s.linear and "discriminative" in s.estimators,
        effect="redraw",
    ).field(
        False,
        "The oracle's MSE times (1 + 1/n_t)(n_t − 2)/(n_t − N_x − 2), for n_t > N_x + 2 and no SNR shift.",
    )
    show_asymptotes: bool = Control("Display", "Asymptotes").field(
        False, "The MSE that each rule tends to as n_t → ∞."
    )
    show_high_snr: bool = Control("Display", "High-SNR rules (30) and (31)").field(
        False, "The note's limits of the generative and discriminative rules as σ → 0, used at every SNR."
    )
    show_example: bool = Control("Display", "One trial in detail", effect="redraw").field(
        True, "Show one signal and its estimates, H beside Ĥ, and the variances that the pairs measure."
    )
    example: int = Control(
        "Display", "Training set shown", limits=(1, MAX_EXAMPLE), slider=(1, 40), effect="redraw"
    ).field(
        1, "Picks the training set that is shown in detail. It is drawn apart from those that are averaged."
    )
    direction: int = Control(
        "Display", "Direction shown", limits=_DIMENSION, applies=lambda s: s.n_y > 1, effect="redraw"
    ).field(
        1,
        "The view Why looks along one direction of y. The oracle errs most in direction 1.",
    )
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
    snr_shift_sweep: tuple[float, ...] = _sweep("snr_shift_db", snr_shift_db)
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
        """Whether the sensor is g(u) = u."""
        return self.nonlinearity == "none"

    @property
    def compared(self) -> tuple[str, ...]:
        """The two rivals, with a stand-in for each that is not run. There are none if too few rules run."""
        running = [key for key in LINEAR_RULES if key in self.estimators]
        if len(running) < 2:
            return ()
        spare = [key for key in running if key not in self.rivals]
        spare.sort(key=lambda key: not ESTIMATORS[key].learns)  # A learner is the more useful stand-in.
        return tuple(key if key in running else spare.pop(0) for key in self.rivals)

    @property
    def has_map(self) -> bool:
        return bool(self.map and self.compared)

    @property
    def given_matrix(self) -> Array | None:
        """H (N_x, N_y) from the user's file, if one is in use."""
        return matrix_of(self.matrix_file) if self._has_file else None

    @property
    def _has_file(self) -> bool:
        return self.matrix == "file" and bool(self.matrix_file)

    @property
    def _maps_sizes(self) -> bool:
        return "n_x" in self.map or "n_y" in self.map

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Give the settings with these values. Some that are left out follow from those that are given."""
        file = values.get("matrix_file")
        if isinstance(file, DataFile) and values.get("matrix", "file") == "file":
            n_x, n_y = matrix_of(file).shape
            values = {"matrix": "file", "n_x": n_x, "n_y": n_y, **values}
        if "rivals" in values and "estimators" not in values:
            # Whatever is chosen to compare must run.
            usual = super().of({"rivals": values["rivals"]})
            values = {**values, "estimators": (*usual.estimators, *usual.rivals)}
        if "n_t_sweep" not in values:
            unswept = super().of({**values, "n_t_sweep": ()})
            values = {**values, "n_t_sweep": unswept.suggested("n_t_sweep")}
        return super().of(values)

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """Give the changed settings. New rivals are run, and sweeps that were not chosen follow new sizes."""
        if "rivals" in changes and "estimators" not in changes:
            rivals = super().changed(changes).rivals
            changes = {**changes, "estimators": (*self.estimators, *rivals)}
        following = [key for key in self._following() if key not in changes]
        changes_sizes = "n_x" in changes or "n_y" in changes
        if not (following and changes_sizes):
            return super().changed(changes)
        resized = super().changed({**changes, **dict.fromkeys(following, ())})
        return resized.changed({key: resized.suggested(key) for key in following})

    def check_complete(self) -> None:
        if self.matrix == "file" and not self.matrix_file:
            raise InputError("H comes from a file. Choose it (matrix_file).", "matrix_file")

    def breaches(self, wanted: Settings, locked: Iterable[str]) -> list[str]:
        """List the locked settings that differ. A locked sweep may still follow dimensions that are free."""
        assert isinstance(wanted, LinearSettings)
        following_in_both = self._following() & wanted._following()
        return super().breaches(wanted, set(locked) - following_in_both)

    def _following(self) -> set[str]:
        """Name the sweeps whose values are still those suggested for the dimensions."""
        keys = [list_key(key) for key in FOLLOW_SIZES]
        return {key for key in keys if getattr(self, key) == self.suggested(key)}

    def suggested(self, key: str) -> Values:
        """Give the values that suit the sweep `key`, such as n_t_sweep, at these dimensions."""
        swept = self.setting(key).control.sweeps
        values = SWEEPS[swept].suited(self.n_x, self.n_y)
        if swept == "n_x" and self._has_file:  # A file has no more rows than N_x.
            smaller = [size for size in values if size < self.n_x]
            return (*smaller, self.n_x)
        return values

    def in_use(self, key: str) -> tuple[str, ...]:
        """Give the options that a list really uses. For the rivals, those are their stand-ins."""
        if key == "rivals":
            return self.compared or self.rivals
        return super().in_use(key)

    def swept(self, key: str) -> Values:
        """Give the values that the setting `key`, such as n_t, is swept through."""
        return getattr(self, list_key(key))

    def map_values(self, key: str) -> Values:
        """Give the values that an axis of the map spans: those of its sweep, if the user chose them.

        Otherwise they suit the dimensions that are not on the map, so a click on the map cannot move them.
        """
        chosen = self.swept(key)
        if len(chosen) > 1 and chosen != self.suggested(list_key(key)):
            return chosen
        held_sizes = [getattr(self, size) for size in ("n_x", "n_y") if size not in self.map]
        size = max(held_sizes, default=NOTE_SIZE)
        return SWEEPS[key].suited(size, size)

    def with_table(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Give the changes that come with a new file of H: its sizes, and an end to whatever varies them."""
        n_x, n_y = matrix_of(changes["matrix_file"]).shape
        implied = {"n_x": n_x, "n_y": n_y, "n_x_sweep": (), "n_y_sweep": ()}
        if self._maps_sizes:
            implied["map"] = ()
        return {**changes, **implied}

    def remark(self) -> str:
        return f"H has {self.n_x} rows and {self.n_y} columns." if self._has_file else ""

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        """Refuse settings that are each within their limits, but cannot run together."""
        self._check_lists()
        self._check_network()
        self._check_given_matrix()
        self._check_code()
        self._check_formula()
        self._check_nonlinear_snr()
        return self

    def _check_lists(self) -> None:
        if len(self.moved) % 3:
            raise InputError("moved needs three numbers for each pair: its number, x and y.", "moved")
        if not self.estimators:
            raise InputError("estimators must name at least one estimator.", "estimators")
        if len(set(self.rivals)) != 2:
            raise InputError("rivals must name two different estimators.", "rivals")
        if self.map and len(set(self.map)) != 2:
            raise InputError("map must name two different settings, or none.", "map")

    def _check_network(self) -> None:
        if "neural" in self.estimators and max(self._largest("n_x"), self._largest("n_y")) > MAX_NEURAL:
            message = f"estimators can include neural only if N_x and N_y are at most {MAX_NEURAL}."
            raise InputError(message, "estimators")

    def _check_given_matrix(self) -> None:
        given = self.given_matrix
        if given is None:
            return
        for key, size in zip(("n_x", "n_y"), given.shape, strict=True):
            if getattr(self, key) != size:
                raise InputError(f"{key} must be {size}, as in matrix_file.", key)
        if max(self.n_x_sweep, default=0) > self.n_x:
            raise InputError(f"n_x_sweep may take up to the {self.n_x} rows of matrix_file.", "n_x_sweep")
        if self.n_y_sweep:
            raise InputError("n_y_sweep must be empty, since matrix_file fixes N_y.", "n_y_sweep")
        if self._maps_sizes:
            raise InputError("map cannot vary N_x or N_y, since matrix_file fixes them.", "map")

    def _check_code(self) -> None:
        taken = [*ESTIMATORS, *(rule.key for rule in HIGH_SNR_RULES), *_OTHER_CURVES]
        columns = self._largest("n_x") + self._largest("n_y")
        check_code(self.code, self._largest("n_t"), columns, taken)

    def _check_formula(self) -> None:
        try:
            compile_formula(self.formula)
        except ValueError as error:
            raise InputError(f"formula {error}.", "formula") from None

    def _check_nonlinear_snr(self) -> None:
        """Refuse an SNR past the limit of a nonlinear sensor, counting the signal's power and the shift."""
        if self.linear:
            return
        signal_power = self._largest("signal_variance") + self._largest("signal_mean") ** 2
        cleanest_shift = max(0, self.snr_shift_db, *self._varied("snr_shift_db"))
        highest = MAX_NONLINEAR_DB - 10 * math.log10(signal_power) - cleanest_shift
        for key, values in (("snr_db", (self.snr_db,)), ("snr_sweep", self._varied("snr_db"))):
            if any(value > highest for value in values):
                reason = "for a nonlinear sensor with this signal_variance, signal_mean and snr_shift_db"
                raise InputError(f"{key} must be at most {math.floor(highest)} dB {reason}.", key)

    def _varied(self, key: str) -> Values:
        """Give the values that a setting takes in its sweep and on the map."""
        mapped = self.map_values(key) if key in self.map else ()
        return (*self.swept(key), *mapped)

    def _largest(self, key: str) -> Any:
        """Give the largest absolute value that a setting has anywhere in the run."""
        return max(abs(value) for value in (getattr(self, key), *self._varied(key)))
