"""Estimation Lab from a script or a notebook. It runs the same engine as the window, with no Qt.

import estlab

result = estlab.run("linear", snr_db=5, trials=500)
result.tables["mse"]["mse"]
result.figure()
"""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

# A wheel installs this file as estlab/__init__.py. In a checkout it stands beside `engine` and `gui`,
# and this line makes it their package there too.
__path__ = [str(Path(__file__).parent)]

from estlab.engine import VERSION

if TYPE_CHECKING:
    from estlab.engine.core.errors import InputError
    from estlab.engine.scripting.regressors import DiscriminativeRegressor as DiscriminativeRegressor
    from estlab.engine.scripting.regressors import GenerativeRegressor as GenerativeRegressor
    from estlab.engine.scripting.regressors import RidgeRegressor as RidgeRegressor
    from estlab.engine.scripting.result import Result
    from estlab.engine.scripting.rules import LinearRule, discriminative, generative
    from estlab.engine.scripting.running import load, load_all, presets, run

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

# These need scikit-learn, which is optional. So `from estlab import *` leaves them out.
_REGRESSORS = ("DiscriminativeRegressor", "GenerativeRegressor", "RidgeRegressor")

# Each name is loaded on first use, because the app must set numpy's threads before numpy is imported.
_HOMES = {
    "InputError": "estlab.engine.core.errors",
    "LinearRule": "estlab.engine.scripting.rules",
    "Result": "estlab.engine.scripting.result",
    "discriminative": "estlab.engine.scripting.rules",
    "generative": "estlab.engine.scripting.rules",
    "load": "estlab.engine.scripting.running",
    "load_all": "estlab.engine.scripting.running",
    "presets": "estlab.engine.scripting.running",
    "run": "estlab.engine.scripting.running",
    **dict.fromkeys(_REGRESSORS, "estlab.engine.scripting.regressors"),
}

if not TYPE_CHECKING:  # A type checker would otherwise accept any misspelt name.

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'estlab' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        # help() loads every name that is listed, so it would fail on a regressor without scikit-learn.
        regressors = _REGRESSORS if find_spec("sklearn") else ()
        return sorted({*globals(), *__all__, *regressors})
