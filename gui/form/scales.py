"""Between a slider's steps and a setting's values."""

import math

from estlab.engine.core.settings import Setting


def slider_values(setting: Setting) -> list[float]:
    """Every stop of the slider, each a round number."""
    assert setting.control.slider is not None
    low, high = setting.control.slider
    stops = (
        low * (high / low) ** (i / 400) if setting.control.log else low + (high - low) * i / 400
        for i in range(401)
    )
    return sorted({rounded(setting, stop) for stop in stops})


def rounded(setting: Setting, value: float) -> float:
    """Make a dragged value a round number within the setting's limits."""
    control = setting.control
    assert control.limits is not None
    low, high = control.slider or control.limits
    if control.log:
        value = float(f"{value:.2g}")
    elif setting.kind is float and control.slider:
        step = 10 ** math.floor(math.log10((high - low) / 50))
        step *= 0.5 if (high - low) / step < 100 else 1 if (high - low) / step < 200 else 2
        value = round(round(value / step) * step, 6) + 0.0
    value = min(max(value, control.limits[0]), control.limits[1])
    return round(value) if setting.kind is int else float(value)


def nearest_stop(stops: list[float], value: float) -> int:
    return min(range(len(stops)), key=lambda index: abs(stops[index] - value))
