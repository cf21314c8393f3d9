"""Between a slider's steps and a setting's values."""

import math

from estlab.engine.core.settings import Setting

_FINEST_STEPS = 400  # A slider is fewer pixels wide than this, so it can reach every round value.
_LOG_DIGITS = 2
_DECIMALS_KEPT = 6  # Rounding to so many turns 0.30000000000000004 back into 0.3.


def slider_values(setting: Setting) -> list[float]:
    """Return every stop of the slider, each a round number."""
    assert setting.control.slider is not None
    low, high = setting.control.slider
    shares = [step / _FINEST_STEPS for step in range(_FINEST_STEPS + 1)]
    if setting.control.log:
        stops = [low * (high / low) ** share for share in shares]
    else:
        stops = [low + (high - low) * share for share in shares]
    return sorted({rounded(setting, stop) for stop in stops})


def rounded(setting: Setting, value: float) -> float:
    """Return a dragged value as a round number within the setting's limits."""
    control = setting.control
    assert control.limits is not None
    if control.log:
        value = float(f"{value:.{_LOG_DIGITS}g}")
    elif setting.kind is float and control.slider:
        step = _round_step(*control.slider)
        value = round(round(value / step) * step, _DECIMALS_KEPT) + 0.0  # The sum turns −0 into 0.
    low, high = control.limits
    value = min(max(value, low), high)
    return round(value) if setting.kind is int else float(value)


def _round_step(low: float, high: float) -> float:
    """Return 1, 2 or 5 times a power of ten, which cuts the range into 100 to 250 steps."""
    power = 10 ** math.floor(math.log10((high - low) / 50))
    steps = (high - low) / power
    if steps < 100:
        return power / 2
    return power if steps < 200 else 2 * power


def nearest_stop(stops: list[float], value: float) -> int:
    """Return the index of the stop that is nearest to the value."""
    return min(range(len(stops)), key=lambda index: abs(stops[index] - value))
