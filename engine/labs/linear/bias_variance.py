"""How much of a learned rule's error is bias and how much is variance, with one H."""

from typing import NamedTuple

import numpy as np

from estlab.engine.lab_common.estimators import Estimator
from estlab.engine.labs.linear.estimators import Knowledge
from estlab.engine.labs.linear.plan import Point, Series
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.tails import VERDICT_DISCOUNT, ErrorTail
from estlab.engine.numerics.linear import Rule, TrainingSet, mse
from estlab.engine.numerics.tally import band_width, mean_and_stderr

_ROUNDING = 1e-9  # A part below this share of the MSE is rounding error.
_STEADY = 0.25  # The excess over the oracle is steady if its 95% interval reaches less than this share of it.


class Split(NamedTuple):
    """The three parts of a rule's MSE. The last two are NaN if its mean over training sets is infinite."""

    floor: float  # No rule gets below the oracle's MSE.
    squared_bias: float  # The average of many fitted rules loses this to the oracle.
    variance: float  # Single fitted rules lose this to that average.
    is_steady: bool  # With too few training sets, no figure may be put on the excess.

    @property
    def excess(self) -> float:
        return self.squared_bias + self.variance

    @property
    def total(self) -> float:
        return self.floor + self.excess


def split_of(
    estimator: Estimator, settings: LinearSettings, data: TrainingSet, told: Knowledge, floor: float
) -> Split:
    """Give an estimator's split over a batch of training sets, where the oracle has the MSE `floor`.

    The MSE is quadratic in the rule. So the mean MSE is the MSE of the mean rule plus the variance.
    """
    tail = _tail_with_one_matrix(estimator, settings)
    if tail.moments() == 0:
        return Split(floor, np.nan, np.nan, is_steady=False)
    sets = len(data.x_mean)
    rules = estimator.fit(data, told)
    total, stderr = mean_and_stderr(mse(rules, told.truth))
    mean_rule = Rule(rules.gain.mean(axis=0), rules.offset.mean(axis=0))
    of_mean_rule = mse(mean_rule, told.truth).item()

    excess = max(total - floor, 0)
    # The mean rule keeps 1/sets of the variance, which Bessel's correction gives back.
    variance = float(np.clip((total - of_mean_rule) * sets / (sets - 1), 0, excess))
    squared_bias = excess - variance
    has_met_tail = sets >= tail.trials_for_band() / VERDICT_DISCOUNT
    return Split(
        floor,
        squared_bias if squared_bias >= _ROUNDING * total else 0.0,
        variance if variance >= _ROUNDING * total else 0.0,
        is_steady=has_met_tail and band_width(sets) * stderr < _STEADY * excess,
    )


def _tail_with_one_matrix(estimator: Estimator, settings: LinearSettings) -> ErrorTail:
    """Give the tail of an estimator's MSE if H stays the same, even where the curves draw it anew."""
    if settings.matrix == "random":
        settings = settings.model_copy(update={"matrix": "fixed"})
    return ErrorTail(settings, Series(estimator, "mse"), Point.of(settings))
