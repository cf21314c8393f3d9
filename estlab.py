"""Estimation Lab from a script or a notebook. It runs the same engine as the window, with no Qt.

import estlab

result = estlab.run("linear", snr_db=5, trials=500)
result.tables["mse"]["mse"]
result.figure()
"""

from engine import VERSION
from engine.core.errors import InputError
from engine.scripting.result import Result
from engine.scripting.rules import LinearRule, discriminative, generative
from engine.scripting.running import load, load_all, presets, run

__version__ = VERSION
__all__ = [
    "InputError",
    "LinearRule",
    "Result",
    "discriminative",
    "generative",
    "load",
    "load_all",
    "presets",
    "run",
]
