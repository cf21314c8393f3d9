"""The settings that can be swept, with their names, their axes and the values that suit them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from estlab.engine.core.charts import Axis, short
from estlab.engine.labs.linear.given_matrix import MAX_DIMENSION

Values = tuple[float, ...]

_NOTE_COUNTS = (42, 50, 65, 100, 150, 250, 400, 700, 1200, 2000)  # These suit the note's 30 by 30.
_TENTHS = tuple(step / 10 for step in range(11))
_MEANS = (-2.0, -1.5, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0)


@dataclass(frozen=True)
class Sweepable:
    name: str  # It follows "against".
    axis: Axis
    values: Values | Callable[[int, int], Values]  # A function takes N_x and N_y.
    unit: str = ""

    def suited(self, n_x: int, n_y: int) -> Values:
        return self.values(n_x, n_y) if callable(self.values) else self.values

    def spell(self, value: float, digits: int = 2) -> str:
        return (f"{value:,.0f}" if self.axis.whole else short(value, digits)) + self.unit


def _counts(n_x: int, n_y: int) -> Values:
    """Start just past the peak of least squares, where its error first has a variance."""
    size, (usual_first, *_, usual_last) = max(n_x, n_y), _NOTE_COUNTS
    first = max(size + 5, round(1.4 * size))
    squeeze = min(1, math.log(max(usual_last / first, 5)) / math.log(usual_last / usual_first))
    counts = (first * (count / usual_first) ** squeeze for count in _NOTE_COUNTS)
    return tuple(sorted({round(float(f"{count:.2g}")) for count in counts}))


def _sizes(other: int) -> Values:
    """Run from far below the other dimension to three times it."""
    unit = min(max(other, 6), MAX_DIMENSION / 3) / 30
    return tuple(round(unit * size) for size in (5, 10, 20, 30, 40, 50, 60, 75, 90))


SWEEPS = {
    "snr_db": Sweepable("SNR", Axis("SNR (dB)"), tuple(5.0 * step for step in range(9)), " dB"),
    "n_t": Sweepable("n_t", Axis("Training pairs n_t", log=True, whole=True), _counts),
    "mismatch": Sweepable("mismatch m", Axis("Covariance mismatch m"), _TENTHS),
    "strength": Sweepable("strength α", Axis("Strength α"), _TENTHS),
    "n_x": Sweepable("N_x", Axis("Observations N_x", whole=True), lambda n_x, n_y: _sizes(n_y)),
    "n_y": Sweepable("N_y", Axis("Unknowns N_y", whole=True), lambda n_x, n_y: _sizes(n_x)),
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
MAP_AXES = ("snr_db", "n_t", *MISMATCHES, "noise_correlation", "strength", "n_x", "n_y")
FOLLOW_SIZES = tuple(key for key, sweep in SWEEPS.items() if callable(sweep.values))


def list_key(key: str) -> str:
    """Name the setting that holds the swept values, such as snr_sweep for snr_db."""
    return f"{key.removesuffix('_db')}_sweep"
