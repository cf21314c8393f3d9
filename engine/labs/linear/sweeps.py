"""The settings that can be swept, with their names, their axes and the values that suit them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from estlab.engine.core.charts import Axis, short

Values = tuple[float, ...]

NOTE_SIZE = 30  # N_x and N_y in the note
MAX_DIMENSION = 400

# These values of n_t, and of N_x or N_y, suit the note's sizes. Those for other sizes are scaled from them.
_NOTE_COUNTS = (42, 50, 65, 100, 150, 250, 400, 700, 1200, 2000)
_NOTE_DIMENSIONS = (5, 10, 20, 30, 40, 50, 60, 75, 90)
_FIRST_COUNT_FACTOR = 1.4  # The first n_t is this many times the larger dimension, as 42 is of 30.
_FEWEST_SPARE_PAIRS = 5  # Least squares' error first has a variance this far above that dimension.
_NARROWEST_COUNTS = 5  # The last n_t is at least this many times the first.
_SMALLEST_BASE = 6  # Dimensions scaled from a smaller one would round to 0.

_TENTHS = tuple(step / 10 for step in range(11))
_MEANS = (-2.0, -1.5, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0)


@dataclass(frozen=True)
class Sweepable:
    """A setting that the errors can be plotted against."""

    name: str  # It follows "against".
    axis: Axis
    values: Values | Callable[[int, int], Values]  # A function takes N_x and N_y.
    unit: str = ""

    def suited(self, n_x: int, n_y: int) -> Values:
        """Give the values to sweep through at these dimensions, unless the user chooses others."""
        return self.values(n_x, n_y) if callable(self.values) else self.values

    def spell(self, value: float) -> str:
        """Write a value of the setting, with its unit."""
        number = f"{value:,.0f}" if self.axis.whole else short(value, 4)
        return number + self.unit


def _counts(n_x: int, n_y: int) -> Values:
    """Give values of n_t that start just past the peak of least squares.

    On a logarithmic axis they are the note's counts, moved to that start and squeezed to end by its last.
    """
    size = max(n_x, n_y)
    first = max(size + _FEWEST_SPARE_PAIRS, round(_FIRST_COUNT_FACTOR * size))
    note_first, *_, note_last = _NOTE_COUNTS
    last_over_first = max(note_last / first, _NARROWEST_COUNTS)
    squeeze = min(1, math.log(last_over_first) / math.log(note_last / note_first))
    counts = [first * (count / note_first) ** squeeze for count in _NOTE_COUNTS]
    with_two_digits = {round(float(f"{count:.2g}")) for count in counts}
    return tuple(sorted(with_two_digits))


def _dimensions(other: int) -> Values:
    """Give values of one dimension, from a sixth of the other dimension to three times it."""
    base = min(max(other, _SMALLEST_BASE), MAX_DIMENSION / 3)
    return tuple(round(base / NOTE_SIZE * size) for size in _NOTE_DIMENSIONS)


SWEEPS = {
    "snr_db": Sweepable("SNR", Axis("SNR (dB)"), tuple(5.0 * step for step in range(9)), " dB"),
    "n_t": Sweepable("n_t", Axis("Training pairs n_t", log=True, whole=True), _counts),
    "snr_shift_db": Sweepable(
        "SNR shift",
        Axis("SNR in use − SNR in training (dB)"),
        tuple(5.0 * step for step in range(-4, 5)),
        " dB",
    ),
    "mismatch": Sweepable("mismatch m", Axis("Covariance mismatch m"), _TENTHS),
    "strength": Sweepable("strength α", Axis("Strength α"), _TENTHS),
    "n_x": Sweepable("N_x", Axis("Observations N_x", whole=True), lambda n_x, n_y: _dimensions(n_y)),
    "n_y": Sweepable("N_y", Axis("Unknowns N_y", whole=True), lambda n_x, n_y: _dimensions(n_x)),
    "mean_mismatch": Sweepable("mean error Δμ", Axis("Mean error Δμ"), _MEANS),
    "noise_mismatch_db": Sweepable(
        "noise error Δσ²", Axis("Noise error Δσ² (dB)"), tuple(2.5 * step for step in range(-6, 7)), " dB"
    ),
    "noise_correlation": Sweepable("noise correlation ρ", Axis("Noise correlation ρ"), (*_TENTHS[:-1], 0.95)),
    "blur_width": Sweepable(
        "blur width", Axis("Blur width", log=True), (0.3, 0.5, 0.7, 1.0, 1.5, 2.0, 3.0, 5.0)
    ),
    "bits": Sweepable("resolution b", Axis("Resolution b (bits)", whole=True), tuple(range(1, 9)), " bits"),
    "signal_variance": Sweepable(
        "variance of y", Axis("Variance of y", log=True), (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
    ),
    "correlation_length": Sweepable(
        "correlation ℓ", Axis("Correlation length ℓ"), (0.0, 1.0, 2.0, 3.0, 5.0, 7.0, 10.0, 15.0, 20.0)
    ),
    "signal_mean": Sweepable("signal mean μ_y", Axis("Signal mean μ_y"), _MEANS),
    "noise_mean": Sweepable("noise mean μ", Axis("Noise mean μ"), _MEANS),
    "shrinkage": Sweepable("shrinkage λ", Axis("Shrinkage λ", log=True), (1e-5, 1e-4, 1e-3, 0.01, 0.1, 1.0)),
}
MISMATCHES = ("mismatch", "mean_mismatch", "noise_mismatch_db")  # Only the mismatched rule feels these.
MAP_AXES = ("snr_db", "n_t", "snr_shift_db", *MISMATCHES, "noise_correlation", "strength", "n_x", "n_y")
# The values that suit these settings depend on N_x and N_y.
FOLLOW_SIZES = tuple(key for key, sweep in SWEEPS.items() if callable(sweep.values))


def list_key(key: str) -> str:
    """Name the setting that holds the swept values, such as snr_sweep for snr_db."""
    return f"{key.removesuffix('_db')}_sweep"
