"""The data sets of X = T(Z, θ), the estimators that can run on them, and what cannot be estimated."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.core.charts import DOTTED, LegendEntry, Style
from estlab.engine.core.settings import spell
from estlab.engine.core.wording import in_words
from estlab.engine.labs.classical.common import formulas
from estlab.engine.labs.classical.common.own import OwnEstimators
from estlab.engine.labs.classical.common.study import EFFICIENT, LEARNED, SIMPLE, Fit, Study
from estlab.engine.labs.classical.unpaired import estimators, moments
from estlab.engine.labs.classical.unpaired.failures import ROUNDING
from estlab.engine.labs.classical.unpaired.settings import ESTIMATOR_NAMES, UnpairedSettings


def _entry(key: str, style: Style, about: str, formula: str = "") -> LegendEntry:
    return LegendEntry(key, ESTIMATOR_NAMES[key], style, about, formula=formula)


_ENTRIES = (
    _entry("mle", EFFICIENT, "Maximum likelihood is told the density of Z.", formulas.MLE),
    _entry("moments", SIMPLE, "It matches the moments of X and of T(Z, θ)."),
    _entry(
        "adversarial",
        LEARNED,
        "It moves θ until a discriminator can hardly tell X from T(Z, θ).",
        formulas.ADVERSARIAL,
    ),
    _entry(
        "paired",
        Style("purple", DOTTED, "diamond"),
        "It is told which z gave each x. Without outliers its error is 0, which a log axis cannot show.",
        formulas.PAIRED,
    ),
)
ENTRIES = {entry.key: entry for entry in _ENTRIES}
# Unless the user chooses the moments, the first of these that determines θ is used.
_AUTOMATIC_ORDERS = ((1,), (2,), (1, 2), (2, 4), (1, 2, 3), (1, 2, 4), (1, 2, 3, 4), (2, 4, 6))
# A curve through every pair is taken for the true one if its θ is within this share, plus this amount.
_NEAR_SHARE = 1e-4
_NEAR_AMOUNT = 1e-6


class DataSets(NamedTuple):
    """Each field is (trials, dimensions, count)."""

    x: Array
    paired_z: Array  # These z gave the x. Only the paired fit is told them.
    z: Array  # These are unrelated to x.


class Unpaired(Study):
    def __init__(self, settings: UnpairedSettings) -> None:
        self.settings = settings
        self.model = settings.transformation()
        self.model.simulated = settings.given_samples is None
        self.parameters = self.model.names
        self.truth = self.model.truth
        self.histogram_choices = len(self.parameters)
        self.unidentified = self.model.unidentified()
        self.orders = self._sufficient_orders()

        self._own = OwnEstimators(settings.code, {"parameters": self.parameters}, len(self.parameters))
        self._built_in = [key for key in settings.estimators if self.can_run(key)]
        of_moments = replace(ENTRIES["moments"], formula=formulas.moments(self.orders, settings.on_a_line))
        self.legend = ENTRIES | {"moments": of_moments} | self._own.legend
        self.estimators = [*self._built_in, *self._own.legend]
        self.absent = [key for key in settings.estimators if key not in self.estimators]

    def _sufficient_orders(self) -> tuple[int, ...]:
        """Give the orders of the moments to match, or none if they would not determine θ."""
        choices = [self.settings.moments] if self.settings.moments else _AUTOMATIC_ORDERS
        for orders in choices:
            if moments.moments_suffice(self.model, orders):
                return orders
        return ()

    def can_run(self, estimator: str) -> bool:
        """Tell whether a built-in estimator has what it needs."""
        if estimator == "mle":
            return self.model.has_density and self.model.simulated
        if estimator == "moments":
            return bool(self.orders)
        return True

    def data(self, rng: Generator, trials: int, n: int) -> DataSets:
        """Draw n samples of X with their outliers, and m unrelated samples of Z."""
        settings = self.settings
        paired_z = self.model.sample(rng, trials, n)
        z = self.model.sample(rng, trials, settings.z_count(n))
        # The number of outliers is rounded at random, so that their share is right on average at every n.
        is_outlier = np.arange(n) < np.floor(settings.outlier_share * n + rng.random((trials, 1)))
        spoilt_z = paired_z.copy()
        spoilt_z[:, 0][is_outlier] = settings.outlier_distance + rng.standard_normal(is_outlier.sum())
        return DataSets(self.model(spoilt_z, self.truth[None]), paired_z, z)

    @np.errstate(all="ignore")
    def fit(self, estimator: str, data: DataSets) -> Fit:
        """Give a built-in estimator's fits. If the truth is known, each is its twin nearest to the truth."""
        if estimator == "mle":
            fit = estimators.maximum_likelihood(self.model, data.x)
        elif estimator == "moments":
            fit = moments.moment_matching(self.model, data.x, data.z, self.orders)
        elif estimator == "adversarial":
            fit = estimators.adversarial_matching(self.model, data.x, data.z)
        else:
            fit = self._paired_fit(data)
        if not self.model.simulated:
            return fit
        # An exact estimate is left alone, since finding a twin could round it.
        is_exact = (fit.theta == self.truth).all(axis=1, keepdims=True)
        return Fit(np.where(is_exact, fit.theta, self.model.nearest_twin(fit.theta)), fit.converged)

    def _paired_fit(self, data: DataSets) -> Fit:
        """Give the paired fit. If its curve passes through every pair, an error of rounding becomes 0."""
        theta, converged = estimators.paired_fit(self.model, data.x, data.paired_z)
        miss = np.linalg.norm(self.model(data.paired_z, theta) - data.x, axis=(1, 2))
        through_every_pair = miss <= ROUNDING * np.linalg.norm(data.x, axis=(1, 2))
        near = np.isclose(self.model.nearest_twin(theta), self.truth, rtol=_NEAR_SHARE, atol=_NEAR_AMOUNT)
        return Fit(np.where(through_every_pair[:, None] & near, self.truth, theta), converged)

    def estimate(self, rng: Generator, counts: Sequence[int], trials: int) -> list[list[Fit]]:
        fits = []
        for n in counts:
            data = self.data(rng, trials, n)
            fits.append([self.fit(key, data) for key in self._built_in] + self._own_fits(rng, data))
        return fits

    @np.errstate(all="ignore")
    def _own_fits(self, rng: Generator, data: DataSets) -> list[Fit]:
        """Give the fits of the user's estimators. They get samples as rows, and no pairs."""
        sets = ((x.T.squeeze(), z.T.squeeze()) for x, z in zip(data.x, data.z, strict=True))
        fits = [Fit.of(theta) for theta in self._own.estimates(rng, sets)]
        for theta, is_number in fits:
            theta[is_number] = self.model.nearest_twin(theta[is_number])
        return fits

    @cached_property
    def crlb(self) -> Array:
        return self.model.crlb()

    def entry(self, estimator: str) -> LegendEntry:
        entry = self.legend[estimator]
        if estimator == "moments":
            return replace(entry, label=f"Moments {spell(self.orders)}")
        if estimator == "paired" and estimator not in self.compared:
            return replace(entry, starts_hidden=True)
        return entry

    @property
    def compared(self) -> Sequence[str]:
        """On clean data the paired fit has no error. Beside the others, it would seem to break the bound."""
        unpaired = [key for key in self.estimators if key != "paired"]
        if self.settings.outlier_share or not unpaired:
            return self.estimators
        return unpaired

    def extra_samples(self, n: int) -> int:
        return self.settings.z_count(n)

    def tail_index(self, estimator: str) -> float:
        """Sample moments follow the largest sample, so their estimator inherits the tail of X."""
        return self.model.tail_index if estimator == "moments" else math.inf

    def possible_tail_index(self, estimator: str) -> float:
        return self.model.tail_index if estimator in self._own.legend else math.inf

    def tail_is_certain(self, parameters: Sequence[int]) -> bool:
        proportional = self.model.proportional_parameters()
        return all(self.parameters[number] in proportional for number in parameters)

    @cached_property
    def notes(self) -> list[str]:
        notes = (
            self._note_on_twins(),
            self._note_on_the_bound(),
            self._note_on_moments(),
            self._note_on_signs(),
        )
        return [note for note in notes if note]

    def _note_on_twins(self) -> str:
        if self.unidentified:
            return (
                f"θ cannot be identified: other values of {in_words(self.unidentified)} give X the same law."
            )
        return self.model.ambiguity()

    def _note_on_the_bound(self) -> str:
        """Say why some parameter has no CRLB, or give "" if there is nothing to say."""
        if not self.model.has_density:
            return "T is not one-to-one, so the MLE and the CRLB are left out."
        if self.unidentified:
            return ""
        unbounded = [name for name, bound in zip(self.parameters, self.crlb, strict=True) if np.isnan(bound)]
        if not unbounded:
            return ""
        cause = "the information is infinite, or θ moves an edge or a jump of the density"
        return f"There is no CRLB for {' or '.join(unbounded)}: {cause}."

    def _note_on_moments(self) -> str:
        if "moments" in self.absent:
            return f"{'These' if self.settings.moments else 'Low'} moments do not determine θ."
        missing = [str(order) for order in self.orders if order >= self.model.tail_index]
        if "moments" in self.estimators and missing:
            return f"E[Xᵖ] does not exist for p = {', '.join(missing)}."
        return ""

    def _note_on_signs(self) -> str:
        hidden = moments.signs_hidden_from_moments(self.model, self.orders) if self.orders else []
        return f"These moments cannot tell the sign of {' or '.join(hidden)}." if hidden else ""
