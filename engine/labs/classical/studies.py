"""What a Monte Carlo estimates in each scenario, and what it is held against."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from engine.core import Array
from engine.core.charts import DASHED, DOTTED, LegendEntry, Style
from engine.labs.classical import unpaired
from engine.labs.classical.descent import Fit
from engine.labs.classical.settings import ESTIMATOR_NAMES, ClassicalSettings
from engine.labs.classical.transformations import LocationScale, Rotation, Transformation
from engine.numerics.sources import Source

ENTRIES = {
    key: LegendEntry(key, label, style, about)
    for key, label, style, about in (
        (
            "mle",
            ESTIMATOR_NAMES["mle"],
            Style("blue", marker="circle"),
            "Maximum likelihood. It is told the density of Z.",
        ),
        (
            "moments",
            ESTIMATOR_NAMES["moments"],
            Style("vermilion", DASHED, "triangle"),
            "Matches the moments of X and of T(Z, θ).",
        ),
        (
            "adversarial",
            ESTIMATOR_NAMES["adversarial"],
            Style("green", (7, 2), "square"),
            "Moves θ until a discriminator cannot tell X from T(Z, θ).",
        ),
        (
            "paired",
            ESTIMATOR_NAMES["paired"],
            Style("purple", DOTTED, "diamond"),
            "Least squares, told which z gave each x.",
        ),
        (
            "least_squares",
            "Least squares",
            Style("blue", marker="circle"),
            "Fits every tap, keeps the largest, and fits those again.",
        ),
        (
            "lms",
            "LMS",
            Style("green", (7, 2), "square"),
            "One SGD step a sample on every tap. It keeps the largest.",
        ),
        ("sample_mean", "(x₁ + … + xₙ)/n", Style("blue", marker="circle"), "The sample mean."),
        (
            "exponential",
            "(exp x₁ + … + exp xₙ)/n²",
            Style("vermilion", DASHED, "triangle"),
            "Also a function of the data, and so an estimator.",
        ),
    )
}
_AUTOMATIC_MOMENTS = ((1,), (2,), (1, 2), (2, 4), (1, 2, 3), (1, 2, 4), (1, 2, 3, 4), (2, 4, 6))


class Plot(NamedTuple):
    """A panel of the summed MSE of some parameters."""

    key: str
    title: str
    parameters: tuple[int, ...]
    unit: str = "mse"  # or "share", or "db"


class Study(ABC):
    parameters: Sequence[str]
    truth: Array
    estimators: Sequence[str]  # those that can run
    absent: Sequence[str] = ()  # those that were asked for and cannot
    unidentified: Sequence[str] = ()
    choices: int  # how many of the first parameters can have the histogram

    def __init__(self, settings: ClassicalSettings) -> None:
        self.settings = settings

    @abstractmethod
    def estimate(self, rng: Generator, counts: Sequence[int], trials: int) -> list[list[Fit]]:
        """For each of the ascending counts, and each estimator."""

    @abstractmethod
    def crlb(self) -> Array:
        """For one sample. NaN where there is none."""

    def fair_factor(self, n: int) -> float | None:
        return None

    def tail(self, estimator: str) -> float:
        """Its error has moments below this order."""
        return math.inf

    def plots(self) -> list[Plot]:
        return [Plot(name, f"MSE of {name}", (number,)) for number, name in enumerate(self.parameters)]

    def notes(self) -> list[str]:
        return []


def model_of(s: ClassicalSettings) -> Transformation:
    source = Source(s.source, s.degrees)
    if s.scenario == "location_scale":
        return LocationScale(source, np.array([s.location, s.scale]))
    return (
        Rotation(source, np.array([s.angle, s.gain]), s.aspect)
        if s.scenario == "rotation"
        else s.typed_model()
    )


class Unpaired(Study):
    def __init__(self, settings: ClassicalSettings) -> None:
        super().__init__(settings)
        self.model = model = model_of(settings)
        model.simulated = settings.given_samples is None
        self.parameters, self.truth, self.choices = model.names, model.truth, len(model.names)
        self.unidentified = model.unidentified()
        tried = (settings.moments,) if settings.moments else _AUTOMATIC_MOMENTS
        self.orders = next((orders for orders in tried if unpaired.moments_suffice(model, orders)), None)
        can_run = {"mle": model.has_density, "moments": self.orders is not None}
        self.estimators = [key for key in settings.estimators if can_run.get(key, True)]
        self.absent = [key for key in settings.estimators if key not in self.estimators]

    def data(self, rng: Generator, trials: int, n: int) -> tuple[Array, Array, Array]:
        """X with its outliers, the Z behind it, and an unrelated set of Z."""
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
            theta, converged = unpaired.maximum_likelihood(model, x)
        elif estimator == "moments":
            theta, converged = unpaired.moment_matching(model, x, z, self.orders or ())
        elif estimator == "adversarial":
            theta, converged = unpaired.adversarial_matching(model, x, z)
        else:
            theta, converged = unpaired.paired_fit(model, x, hidden)
            misses, sizes = (np.linalg.norm(v, axis=(1, 2)) for v in (model(hidden, theta) - x, x))
            exact = (misses <= unpaired.ROUNDING * sizes)[:, None]
            # What is left of the error of a curve through every point is rounding.
            twin = model.nearest_twin(theta)
            theta = np.where(exact & np.isclose(twin, model.truth, 1e-4, 1e-6), model.truth, theta)
        twin = model.nearest_twin(theta)
        return Fit(np.where((theta == model.truth).all(axis=1)[:, None], theta, twin), converged)

    def estimate(self, rng: Generator, counts: Sequence[int], trials: int) -> list[list[Fit]]:
        sets = (self.data(rng, trials, n) for n in counts)
        return [[self.fit(key, *data) for key in self.estimators] for data in sets]

    @cached_property
    def _crlb(self) -> Array:
        return self.model.crlb()

    def crlb(self) -> Array:
        return self._crlb

    def fair_factor(self, n: int) -> float:
        return 1 + n / self.settings.z_count(n)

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
        if self.orders and (hidden := unpaired.signs_hidden_from_moments(model, self.orders)):
            notes.append(f"These moments cannot tell the sign of {' or '.join(hidden)}.")
        return notes

    def notes(self) -> list[str]:
        return self._notes


class LargeNumbers(Study):
    """The slides' two estimators of a mean."""

    parameters, estimators, choices = ("mean",), ("sample_mean", "exponential"), 1

    def __init__(self, settings: ClassicalSettings) -> None:
        super().__init__(settings)
        self._source, self.truth = Source(settings.source, settings.degrees), np.array([settings.location])

    @np.errstate(over="ignore")
    def paths(self, rng: Generator, trials: int, count: int) -> tuple[Array, Array]:
        """Each estimator after 1, 2, … samples."""
        x = self.settings.location + self.settings.scale * self._source.sample(rng, (trials, count))
        n = np.arange(1.0, count + 1)
        return x.cumsum(axis=1) / n, np.exp(x).cumsum(axis=1) / n**2

    def estimate(self, rng: Generator, counts: Sequence[int], trials: int) -> list[list[Fit]]:
        paths = self.paths(rng, trials, counts[-1])
        return [[Fit(path[:, n - 1 : n], np.ones(trials, bool)) for path in paths] for n in counts]

    def crlb(self) -> Array:
        return np.array([self.settings.scale**2 / self._source.information])

    def tail(self, estimator: str) -> float:
        if estimator == "sample_mean":
            return self._source.degrees
        return {"gaussian": math.inf, "laplace": 1 / self.settings.scale}.get(self._source.name, 0.0)

    def notes(self) -> list[str]:
        return ["X has no mean, so the law of large numbers fails. Errors are from its centre."] * (
            self._source.degrees <= 1
        )
