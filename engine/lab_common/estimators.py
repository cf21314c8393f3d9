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
from estlab.engine.core.wording import paragraphs
from estlab.engine.lab_common import rule_formulas
from estlab.engine.lab_common.own import Code, check_own, own_entries, own_result
from estlab.engine.numerics import linear
from estlab.engine.numerics.linear import Prior
from estlab.engine.numerics.linear_theory import inverse_tail
from estlab.engine.numerics.regressor import Regressor

# A user's estimator gets its whole training set at once, and so many numbers take 160 MB.
MAX_VALUES = 20_000_000


class Pairs(NamedTuple):
    """Training pairs as rows, and the random numbers that fitting may use."""

    x: Array  # (n_t, N_x)
    y: Array  # (n_t, N_y)
    rng: Generator


@dataclass(frozen=True, kw_only=True)
class Told:
    """All that a learner might be told. Each one takes only what it is entitled to."""

    prior: Prior
    noise_sd: float  # σ where the rule is used
    noise_ratio: float = 1.0  # Dividing `noise_sd` by this gives the σ of the training pairs.
    assumed_prior: Prior  # The mismatched rule is told this prior and the next noise level.
    assumed_noise_sd: float
    shrinkage: float | None  # None lets the ridge choose it.
    neural_width: int
    neural_steps: int

    @property
    def training_noise_sd(self) -> float:
        return self.noise_sd / self.noise_ratio


@dataclass(frozen=True)
class Sizes:
    """What decides how heavy the tail of an estimator's error is."""

    n_x: int
    n_y: int
    n_t: int
    random_matrix: bool  # A random H is new in each trial.


def _light_tail(sizes: Sizes) -> float:
    """Give the tail of an error that is never huge."""
    return math.inf


def inverts_samples(sizes: Sizes) -> float:
    """Give the tail of a rule that inverts Ĉ_xx, whose root has N_x rows and n_t − 1 columns."""
    return inverse_tail(sizes.n_x, sizes.n_t - 1)


def _inverts_trace(sizes: Sizes) -> float:
    """Give the ridge's tail. Its λ scales with the trace of Ĉ_xx, which is a sum of this many squares."""
    return sizes.n_x * (sizes.n_t - 1)


@dataclass(frozen=True)
class Estimator:
    """A way to make a rule, with its name and its look on screen.

    `fit(data, told)` takes a `linear.TrainingSet` and gives a `linear.Rule`, for many trials at once.
    With `needs_pairs` it takes the `Pairs` of one trial instead, and its rule may be any function.
    """

    key: str
    label: str
    help: str
    style: Style
    fit: Callable[[Any, Any], Any]
    formula: str  # Markdown with $maths$: its equation and its symbols
    told: str  # These words follow "It is told".
    needs_pairs: bool = False
    learns: bool = True  # Its rule depends on the training set.
    misinformed: bool = False  # It is told the assumed prior and noise level.
    believes_noise: bool = False  # It takes noise of variance σ² for all that disturbs a straight line.
    tail: Callable[[Sizes], float] = _light_tail  # It gives the ν that linear_theory.py explains.
    tail_is_guessed: bool = False  # Then nothing may claim that its mean or its variance is infinite.

    @property
    def entry(self) -> LegendEntry:
        formula = paragraphs(self.formula, f"**It is told** {self.told}.")
        return LegendEntry(self.key, self.label, self.style, self.help, formula=formula)


DISCRIMINATIVE = Estimator(
    "discriminative",
    "Discriminative",
    "Eq. (20): fits ŷ = Ax + b to the training pairs, and is told nothing else.",
    Style("green", (7, 2), "square"),
    lambda data, told: linear.lmmse(data),
    formula=rule_formulas.DISCRIMINATIVE,
    told="only the pairs",
    tail=inverts_samples,
)
NEURAL = Estimator(
    "neural",
    "Neural network",
    "Trained on n_t pairs, and told nothing, not even that the rule should be linear. It is slow.",
    Style("wine", (3, 1.2), "star"),
    lambda pairs, told: Regressor(pairs.x, pairs.y, told.neural_width, told.neural_steps, pairs.rng),
    formula=rule_formulas.NEURAL,
    told="only the pairs",
    needs_pairs=True,
)
LEARNERS = (
    Estimator(
        "generative",
        "Generative",
        "Eqs. (12) and (15): fits H and μ, and is told the true prior and noise level.",
        Style("blue", marker="circle"),
        lambda data, told: linear.generative(data, told.prior, told.noise_sd),
        formula=rule_formulas.GENERATIVE,
        told="the pairs, the true prior, and the noise level in use",
        believes_noise=True,
    ),
    Estimator(
        "generative_mismatched",
        "Mismatched generative",
        "The generative rule, told a prior and a noise level that may be wrong.",
        Style("vermilion", DASHED, "triangle"),
        lambda data, told: linear.generative(data, told.assumed_prior, told.assumed_noise_sd),
        formula=rule_formulas.MISMATCHED,
        told="the pairs, and a prior and a noise level that may be wrong",
        misinformed=True,
        believes_noise=True,
    ),
    DISCRIMINATIVE,
    Estimator(
        "generative_fitted_noise",
        "Generative, fitted noise",
        "Told the true prior. Fits the noise's full covariance as well as H and μ.",
        Style("sky", (5, 1.5, 1, 1.5), "diamond"),
        lambda data, told: linear.generative_fitted_noise(data, told.prior, told.noise_ratio),
        formula=rule_formulas.FITTED_NOISE,
        told="the pairs, the true prior, and any SNR shift, by which it scales $\\hat R$",
        tail=inverts_samples,
    ),
    Estimator(
        "generative_cautious",
        "Cautious generative",
        "The generative rule, allowing for the error in its fitted H. It is ours, and not the note's.",
        Style("violet", (11, 1.5), "diamond"),
        lambda data, told: linear.generative_cautious(
            data, told.prior, told.training_noise_sd, told.noise_sd
        ),
        formula=rule_formulas.CAUTIOUS,
        told="the pairs, the true prior, and both noise levels",
        believes_noise=True,
    ),
    Estimator(
        "ridge",
        "Ridge discriminative",
        "The discriminative rule with Ĉ_xx + λI. A large enough λ removes the peak at n_t = N_x + 1.",
        Style("purple", (2.5, 1.5), "wedge"),
        lambda data, told: linear.ridge(data, told.shrinkage),
        formula=rule_formulas.RIDGE,
        told="only the pairs",
        tail=_inverts_trace,
    ),
    NEURAL,
)


def own_estimators(code: Code) -> list[Estimator]:
    """List the estimators that a user's code defines."""
    about = "Your function. It gets the training pairs, and what the generative rule is told."
    return [
        Estimator(
            entry.key,
            entry.label,
            entry.help,
            entry.style,
            fit=partial(_fit_own, code, entry.key),
            formula=rule_formulas.OWN,
            told="the pairs, the true prior, and the noise levels in training and in use",
            needs_pairs=True,
            tail=inverts_samples,  # It may well be least squares, so it is given that tail.
            tail_is_guessed=True,
        )
        for entry in own_entries(code, about)
    ]


def _fit_own(code: Code, name: str, pairs: Pairs, told: Told) -> Callable[[Array], Array]:
    """Give the rule of the user's function `name`. The function runs only when the rule is called."""
    facts = {
        "signal_mean": told.prior.mean,
        "signal_covariance": told.prior.root @ told.prior.root.T,
        "noise_variance": told.noise_sd**2,
        "training_noise_variance": told.training_noise_sd**2,
    }
    seed = int(pairs.rng.integers(2**32))

    def rule(x_new: Array) -> Array:
        return own_result(code, name, RuleJob(pairs.x, pairs.y, facts, x_new), seed)

    return rule


def _runs_network(settings: Any) -> bool:
    return NEURAL.key in settings.estimators


NEURAL_WIDTH = Control(
    "Estimators",
    "Network's width",
    "ReLU units in each of its two hidden layers.",
    limits=(1, 256),
    applies=_runs_network,
)
NEURAL_STEPS = Control(
    "Estimators",
    "Network's steps",
    "Adam steps on batches of 64, for each training set.",
    limits=(1, 3000),
    applies=_runs_network,
)


def check_code(code: Code, rows: int, columns: int, taken: Collection[str]) -> None:
    """Refuse a user's code if it reuses a name, or if a training set of this size is too large for it.

    taken: the names that the lab uses, besides those of `LEARNERS`.
    """
    learners = {learner.key for learner in LEARNERS}
    check_own(code, {*taken, *learners})
    if code and rows * columns > MAX_VALUES:
        limit = f"n_t and n_t_sweep must stay at or below {MAX_VALUES // columns:,}"
        raise InputError(f"code gets every training pair, so at these sizes {limit}.", "code")
