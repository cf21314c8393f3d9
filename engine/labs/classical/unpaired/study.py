"""The data sets of X = T(Z, θ), the estimators that can run on them, and what cannot be estimated."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.charts import DOTTED, LegendEntry, Style
from estlab.engine.core.settings import spell
from estlab.engine.labs.classical.common.own import OwnEstimators
from estlab.engine.labs.classical.common.study import EFFICIENT, LEARNED, SIMPLE, Fit, Study
from estlab.engine.labs.classical.unpaired import estimators
from estlab.engine.labs.classical.unpaired.settings import ESTIMATOR_NAMES, UnpairedSettings

_LOOKS = {
    "mle": (EFFICIENT, "Maximum likelihood is told the density of Z."),
    "moments": (SIMPLE, "It matches the moments of X and of T(Z, θ)."),
    "adversarial": (LEARNED, "It moves θ until a discriminator cannot tell X from T(Z, θ)."),
    "paired": (Style("purple", DOTTED, "diamond"), "Least squares is told which z gave each x."),
}
ENTRIES = {key: LegendEntry(key, ESTIMATOR_NAMES[key], *look) for key, look in _LOOKS.items()}
_AUTOMATIC_MOMENTS = ((1,), (2,), (1, 2), (2, 4), (1, 2, 3), (1, 2, 4), (1, 2, 3, 4), (2, 4, 6))


class Unpaired(Study):
    def __init__(self, settings: UnpairedSettings) -> None:
        self.settings = settings
        self.model = model = settings.transformation()
        model.simulated = settings.given_samples is None
        self.parameters, self.truth, self.choices = model.names, model.truth, len(model.names)
        self.unidentified = model.unidentified()
        tried = (settings.moments,) if settings.moments else _AUTOMATIC_MOMENTS
        self.orders = next((orders for orders in tried if estimators.moments_suffice(model, orders)), None)
        self._own = OwnEstimators(settings.code, {"parameters": model.names}, len(model.names))
        self._built_in = [key for key in settings.estimators if self.can_run(key)]
        self.estimators, self.legend = [*self._built_in, *self._own.legend], ENTRIES | self._own.legend
        self.absent = [key for key in settings.estimators if key not in self.estimators]

    def can_run(self, estimator: str) -> bool:
        if estimator == "mle":
            return self.model.has_density and self.model.simulated
        return estimator != "moments" or self.orders is not None

    def data(self, rng: Generator, trials: int, n: int) -> tuple[Array, Array, Array]:
        """Draw X with its outliers, the Z behind it, and an unrelated set of Z."""
        s, model = self.settings, self.model
        hidden, z = model.sample(rng, trials, n), model.sample(rng, trials, s.z_count(n))
        # Rounded at random, so that the share is right on average at every n.
        spoilt = np.arange(n) < np.floor(s.outlier_share * n + rng.random((trials, 1)))
        dirty = hidden.copy()
        dirty[:, 0][spoilt] = s.outlier_distance + rng.standard_normal(spoilt.sum())
        return model(dirty, model.truth[None]), hidden, z

    @np.errstate(all="ignore")
    def fit(self, estimator: str, x: Array, hidden: Array, z: Array) -> Fit:
        model = self.model
        if estimator == "mle":
            theta, converged = estimators.maximum_likelihood(model, x)
        elif estimator == "moments":
            theta, converged = estimators.moment_matching(model, x, z, self.orders or ())
        elif estimator == "adversarial":
            theta, converged = estimators.adversarial_matching(model, x, z)
        else:
            theta, converged = estimators.paired_fit(model, x, hidden)
            misses, sizes = (np.linalg.norm(v, axis=(1, 2)) for v in (model(hidden, theta) - x, x))
            exact = (misses <= estimators.ROUNDING * sizes)[:, None]
            # What is left of the error of a curve through every point is rounding.
            twin = model.nearest_twin(theta)
            theta = np.where(exact & np.isclose(twin, model.truth, 1e-4, 1e-6), model.truth, theta)
        twin = model.nearest_twin(theta) if model.simulated else theta
        return Fit(np.where((theta == model.truth).all(axis=1)[:, None], theta, twin), converged)

    def estimate(self, rng: Generator, counts: Sequence[int], trials: int) -> list[list[Fit]]:
        sets = (self.data(rng, trials, n) for n in counts)
        return [
            [*(self.fit(key, x, hidden, z) for key in self._built_in), *self._own_fits(rng, x, z)]
            for x, hidden, z in sets
        ]

    @np.errstate(all="ignore")
    def _own_fits(self, rng: Generator, x: Array, z: Array) -> list[Fit]:
        """The user gets samples as rows, and is not told which z gave each x."""
        sets = ((one_x.T.squeeze(), one_z.T.squeeze()) for one_x, one_z in zip(x, z, strict=True))
        fits = [Fit.of(theta) for theta in self._own.estimates(rng, sets)]
        for theta, found in fits:
            theta[found] = self.model.nearest_twin(theta[found])
        return fits

    @cached_property
    def _crlb(self) -> Array:
        return self.model.crlb()

    def crlb(self) -> Array:
        return self._crlb

    def entry(self, estimator: str) -> LegendEntry:
        if estimator == "moments":
            return replace(ENTRIES[estimator], label=f"Moments {spell(self.orders)}")
        return super().entry(estimator)

    def extra_samples(self, n: int) -> int:
        return self.settings.z_count(n)

    def tail(self, estimator: str) -> float:
        """Sample moments follow the largest sample."""
        return self.model.tail if estimator == "moments" else math.inf

    @cached_property
    def _notes(self) -> list[str]:
        model, notes = self.model, []
        if lost := self.unidentified:
            notes.append(f"θ cannot be identified: other values of {' and '.join(lost)} give X the same law.")
        elif ambiguity := model.ambiguity():
            notes.append(ambiguity)
        if not model.has_density:
            notes.append("T is not one-to-one, so the MLE and the CRLB are left out.")
        elif not lost and (unbound := np.array(model.names)[np.isnan(self.crlb())].tolist()):
            cause = "the information is infinite, or θ moves an edge or a jump of the density"
            notes.append(f"There is no CRLB for {' or '.join(unbound)}: {cause}.")
        if "moments" in self.absent:
            notes.append(f"{'These' if self.settings.moments else 'Low'} moments do not determine θ.")
        elif "moments" in self.estimators and (
            none := [str(p) for p in self.orders or () if p >= model.tail]
        ):
            notes.append(f"E[Xᵖ] does not exist for p = {', '.join(none)}.")
        if self.orders and (hidden := estimators.signs_hidden_from_moments(model, self.orders)):
            notes.append(f"These moments cannot tell the sign of {' or '.join(hidden)}.")
        return notes

    def notes(self) -> list[str]:
        return self._notes
