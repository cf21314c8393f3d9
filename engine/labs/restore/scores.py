"""How near an estimate is to the truth, and which methods a set of pictures can tell apart."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.numerics.tally import band_width, mean_and_stderr

LEAST_LEAD = 0.05  # Scores are shown to 0.1 dB, so a lead of fewer dB is no win, however sure it is.

_LEAST_ERROR = 1e-10  # It gives a perfect estimate 100 dB, in place of infinity.


def psnr(estimate: Array, truth: Array) -> Array:
    """Give PSNR = −10·log₁₀ MSE in dB, over the last axis. The estimate is first clipped to [0, 1]."""
    error = np.mean((estimate.clip(0, 1) - truth) ** 2, axis=-1, dtype=float)
    return -10 * np.log10(np.maximum(error, _LEAST_ERROR))


def mse_of(decibels: Array) -> Array:
    """Give the MSE that each PSNR stands for."""
    return 10 ** (-decibels / 10)


class Score(NamedTuple):
    """A mean over pictures. What there are too few pictures for is NaN."""

    pictures: int
    mean: float
    stderr: float

    @classmethod
    def of(cls, values: Array) -> "Score":
        return cls(len(values), *mean_and_stderr(values))

    @property
    def margin(self) -> float:
        """Give half the width of the mean's 95% confidence interval, from Student's t."""
        return self.stderr * band_width(self.pictures)


def leaders(psnrs: Mapping[str, Array]) -> list[str]:
    """Give the method with the best mean, and then, best first, those that it does not clearly beat.

    Each method has its PSNRs on the same pictures, so the test is a paired t test at 95%.
    """
    ranking = sorted(psnrs, key=lambda method: -psnrs[method].mean())
    best = psnrs[ranking[0]]
    return [method for method in ranking if not _is_clear(Score.of(best - psnrs[method]))]


def _is_clear(lead: Score) -> bool:
    return lead.pictures > 1 and lead.mean > max(lead.margin, LEAST_LEAD)
