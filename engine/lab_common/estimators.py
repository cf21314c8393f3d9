"""Estimators of y from x that learn from pairs. One entry in `LEARNERS` puts one in every lab of pairs.

Each is a function fit(data, told) that returns a rule, and a rule turns rows of x into rows of ŷ.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.charts import DASHED, LegendEntry, Style
from estlab.engine.core.errors import InputError
from estlab.engine.core.own_jobs import RuleJob
from estlab.engine.core.settings import Control
from estlab.engine.lab_common.own import Code, check_own, own_entries, own_result
from estlab.engine.numerics import linear
from estlab.engine.numerics.linear import Prior
from estlab.engine.numerics.linear_theory import inverse_tail
from estlab.engine.numerics.regressor import Regressor

MAX_VALUES = 20_000_000  # in one training set of a user's estimator


class Pairs(NamedTuple):
    """Training pairs as rows, and the random numbers that fitting may use."""

    x: Array
    y: Array
    rng: Generator


@dataclass(frozen=True)
class Told:
    """All that a learner might be told. Each one takes only what it is entitled to."""

    prior: Prior
    noise_sd: float
    assumed_prior: Prior
    assumed_noise_sd: float
    shrinkage: float | None  # None lets the ridge choose it.
    neural_width: int
    neural_steps: int


@dataclass(frozen=True)
class Sizes:
    n_x: int
    n_y: int
    n_t: int
    random_matrix: bool


@dataclass(frozen=True)
class Estimator:
    key: str
    label: str
    help: str
    style: Style
    # From the pairs' moments, a `linear.TrainingSet`, it makes a `linear.Rule`, for many trials at once.
    fit: Callable[[Any, Any], Any]
    needs_pairs: bool = False  # Then it gets the `Pairs` of one trial, and its rule may be any function.
    learns: bool = True  # from the training set
    misinformed: bool = False  # depends on the mismatch
    believes_noise: bool = False  # takes σ² for all that disturbs a straight line
    tail: Callable[[Sizes], float] = lambda sizes: math.inf  # see linear_theory.finite_moments

    @property
    def entry(self) -> LegendEntry:
        return LegendEntry(self.key, self.label, self.style, self.help)


def inverts_samples(sizes: Sizes) -> float:
    return inverse_tail(sizes.n_x, sizes.n_t - 1)


DISCRIMINATIVE = Estimator(
    "discriminative",
    "Discriminative",
    "Eq. (20): fits ŷ = Ax + b to the training pairs, and is told nothing else.",
    Style("green", (7, 2), "square"),
    lambda data, told: linear.lmmse(data),
    tail=inverts_samples,
)
NEURAL = Estimator(
    "neural",
    "Neural network",
    "Trained on n_t pairs, and told nothing, not even that the rule should be linear. It is slow.",
    Style("wine", (3, 1.2), "star"),
    lambda pairs, told: Regressor(pairs.x, pairs.y, told.neural_width, told.neural_steps, pairs.rng),
    needs_pairs=True,
)
LEARNERS = (
    Estimator(
        "generative",
        "Generative",
        "Eqs. (12) and (15): fits H and μ, and is told the true prior and noise level.",
        Style("blue", marker="circle"),
        lambda data, told: linear.generative(data, told.prior, told.noise_sd),
        believes_noise=True,
    ),
    Estimator(
        "generative_mismatched",
        "Mismatched generative",
        "The generative rule, told a wrong prior or noise level.",
        Style("vermilion", DASHED, "triangle"),
        lambda data, told: linear.generative(data, told.assumed_prior, told.assumed_noise_sd),
        misinformed=True,
        believes_noise=True,
    ),
    DISCRIMINATIVE,
    Estimator(
        "generative_fitted_noise",
        "Generative, fitted noise",
        "Told the true prior. Fits the noise's full covariance as well as H and μ.",
        Style("sky", (5, 1.5, 1, 1.5), "diamond"),
        lambda data, told: linear.generative_fitted_noise(data, told.prior),
        tail=inverts_samples,
    ),
    Estimator(
        "ridge",
        "Ridge discriminative",
        "The discriminative rule with Ĉ_xx + λI. A little bias removes the peak at n_t = N_x + 1.",
        Style("purple", (2.5, 1.5), "wedge"),
        lambda data, told: linear.ridge(data, told.shrinkage),
        tail=lambda sizes: sizes.n_x * (sizes.n_t - 1),  # λ scales with the trace of Ĉ_xx, which is χ²
    ),
    NEURAL,
)


def own_estimators(code: Code) -> list[Estimator]:
    """List the estimators that a user's code defines."""

    def fit(name: str, pairs: Pairs, told: Told) -> Callable[[Array], Array]:
        facts = {
            "signal_mean": told.prior.mean,
            "signal_covariance": told.prior.root @ told.prior.root.T,
            "noise_variance": told.noise_sd**2,
        }
        seed = int(pairs.rng.integers(2**32))
        return lambda x_new: own_result(code, name, RuleJob(pairs.x, pairs.y, facts, x_new), seed)

    about = "Your function. It gets the training pairs, and what the generative rule is told."
    # It may well be least squares, so it is given that tail.
    return [
        Estimator(e.key, e.label, e.help, e.style, partial(fit, e.key), True, tail=inverts_samples)
        for e in own_entries(code, about)
    ]


NEURAL_WIDTH, NEURAL_STEPS = (
    Control("Estimators", label, about, limits=(1, most), applies=lambda s: "neural" in s.estimators)
    for label, about, most in (
        ("Network's width", "ReLU units in each of its two hidden layers.", 256),
        ("Network's steps", "Adam steps on batches of 64, for each training set.", 3000),
    )
)


def check_code(code: Code, rows: int, columns: int, taken: Collection[str]) -> None:
    """Refuse code that cannot run at these sizes. `taken` has the lab's names besides its learners'."""
    check_own(code, {*taken, *(learner.key for learner in LEARNERS)})
    if code and rows * columns > MAX_VALUES:
        most = f"n_t and n_t_sweep must stay at or below {MAX_VALUES // columns:,}"
        raise InputError(f"code gets every training pair, so at these sizes {most}.", "code")
