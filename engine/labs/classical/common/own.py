"""The user's own estimators. With no prior there are no pairs to learn from, so `fit` returns θ̂ itself."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.own_jobs import EstimateJob
from estlab.engine.lab_common.own import Code, own_entries, own_result
from estlab.engine.labs.classical.common import formulas

_UNPAIRED = '''import numpy as np


def fit(x, z, told):
    """Estimate θ in X = T(Z, θ).

    x: the n samples of X
    z: other samples of Z, which did not make x
    told.parameters: the names of θ's entries
    """
'''
_CENTRE = '''import numpy as np


def fit(x, z, told):
    """Estimate the centre of the samples x."""
    return np.median(x)
'''
# The code that the editor opens with, in each scenario.
TEMPLATES = {
    "location_scale": _UNPAIRED
    + """    levels = [0.25, 0.75]  # Are others better?
    scale = np.ptp(np.quantile(x, levels))
    scale /= np.ptp(np.quantile(z, levels))
    location = np.median(x) - scale * np.median(z)
    return location, scale
""",
    "nonlinear": _UNPAIRED
    + """    # If T rises, it turns each quantile
    # of Z into that quantile of X.
    levels = np.linspace(0.05, 0.95, 19)
    q = np.quantile(z, levels)
    powers = np.column_stack([q, q**3])
    wanted = np.quantile(x, levels)
    return np.linalg.lstsq(powers, wanted)[0]
""",
    "rotation": _UNPAIRED
    + """    # Each row of x and of z is a point.
    gain = np.sqrt(np.mean(x**2) / np.mean(z**2))
    angle = 0  # in degrees. Can you find it?
    return angle, gain
""",
    "formula": _UNPAIRED
    + """    # Can you do better than this guess?
    return np.ones(len(told.parameters))
""",
    "mean": _CENTRE,
    "information": _CENTRE,
    "echo": '''import numpy as np


def fit(x, y, told):
    """Estimate the gain at every delay.

    x: (n, taps), the far speaker at each delay
    y: (n,), the microphone
    """
    return x.T @ y / len(y)  # a correlation
''',
}


class OwnEstimators:
    """All the estimators in the user's code. There may be none."""

    def __init__(self, code: Code, told: Mapping[str, Any], size: int) -> None:
        """`told` is what each estimator is told besides its data. Each estimate has `size` numbers."""
        self._code = code
        self._told = told
        self._size = size
        about = "Your function. It gets the same data as the others, and is not told their law."
        self.legend = {entry.key: replace(entry, formula=formulas.OWN) for entry in own_entries(code, about)}

    def estimates(self, rng: Generator, data_sets: Iterable[tuple[Array, Array | None]]) -> list[Array]:
        """Give each estimator's estimates as (trials, size). The others' random numbers stay as they were."""
        if not self.legend:
            return []
        (seed_stream,) = rng.spawn(1)
        jobs = [EstimateJob(data, self._told, self._size) for data in data_sets]
        seeds = [int(seed_stream.integers(2**32)) for _ in jobs]
        estimates = []
        for name in self.legend:
            by_trial = [
                own_result(self._code, name, job, seed) for job, seed in zip(jobs, seeds, strict=True)
            ]
            estimates.append(np.array(by_trial))
        return estimates
