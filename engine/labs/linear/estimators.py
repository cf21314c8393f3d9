"""The lab's estimators: what each is told, how it looks, and how heavy its MSE's tail is."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.core import Array
from engine.core.charts import DASHED, DOTTED, Style
from engine.core.errors import InputError
from engine.core.own_code import MAX_CHARACTERS, MAX_VALUES
from engine.core.settings import Control
from engine.numerics import linear
from engine.numerics.linear import Moments, Prior, Rule, TrainingSet
from engine.numerics.linear_theory import inverse_tail


@dataclass(frozen=True)
class Knowledge:
    """All that an estimator might be told. Each one picks only what it is entitled to."""

    truth: Moments
    matrix: Array
    noise_mean: float
    prior: Prior
    assumed_prior: Prior
    assumed_noise_sd: float
    shrinkage: float | None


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
    fit: Callable[[Knowledge, TrainingSet], Rule] | None  # None if it needs the pairs themselves
    learns: bool = True  # from the training set
    misinformed: bool = False  # depends on the mismatch
    believes_noise: bool = False  # takes σ² for all that disturbs a straight line
    tail: Callable[[Sizes], float] = lambda sizes: math.inf  # see linear_theory.finite_moments


def _inverts_samples(sizes: Sizes) -> float:
    return inverse_tail(sizes.n_x, sizes.n_t - 1)


def _inverts_matrix(sizes: Sizes) -> float:
    return inverse_tail(sizes.n_x, sizes.n_y) if sizes.random_matrix else math.inf


def _inverts_measured_samples(sizes: Sizes) -> float:
    """Eq. (31) inverts H·Y, where Y has the rank of Ĉ_yy."""
    if sizes.random_matrix:
        return inverse_tail(sizes.n_x, min(sizes.n_y, sizes.n_t - 1))
    return _inverts_samples(sizes) if sizes.n_x < sizes.n_y else math.inf


ORACLE = Estimator(
    "oracle",
    "Oracle",
    "Eq. (21), told the true moments. With a linear g no estimator does better; otherwise no linear one.",
    Style("ink", marker="plus"),
    lambda told, data: linear.lmmse(told.truth),
    learns=False,
)
DISCRIMINATIVE = Estimator(
    "discriminative",
    "Discriminative",
    "Eq. (20): fits ŷ = Ax + b to the training pairs, and is told nothing else.",
    Style("green", (7, 2), "square"),
    lambda told, data: linear.lmmse(data),
    tail=_inverts_samples,
)
_ESTIMATORS = (
    ORACLE,
    Estimator(
        "generative",
        "Generative",
        "Eqs. (12) and (15): fits H and μ, and is told the true prior and noise level.",
        Style("blue", marker="circle"),
        lambda told, data: linear.generative(data, told.prior, told.truth.noise_sd),
        believes_noise=True,
    ),
    Estimator(
        "generative_mismatched",
        "Mismatched generative",
        "The generative rule, told a wrong prior or noise level.",
        Style("vermilion", DASHED, "triangle"),
        lambda told, data: linear.generative(data, told.assumed_prior, told.assumed_noise_sd),
        misinformed=True,
        believes_noise=True,
    ),
    DISCRIMINATIVE,
    Estimator(
        "generative_fitted_noise",
        "Generative, fitted noise",
        "Told the true prior. Fits the noise's full covariance as well as H and μ.",
        Style("sky", (5, 1.5, 1, 1.5), "diamond"),
        lambda told, data: linear.generative_fitted_noise(data, told.prior),
        tail=_inverts_samples,
    ),
    Estimator(
        "ridge",
        "Ridge discriminative",
        "The discriminative rule with Ĉ_xx + λI. A little bias removes the peak at n_t = N_x + 1.",
        Style("purple", (2.5, 1.5), "wedge"),
        lambda told, data: linear.ridge(data, told.shrinkage),
        tail=lambda sizes: sizes.n_x * (sizes.n_t - 1),  # λ scales with the trace of Ĉ_xx, which is χ²
    ),
    Estimator(
        "model_based",
        "Model-based",
        "Eq. (15), told the true H, μ, prior and noise level. It uses no data, and ignores g.",
        Style("amber", (5, 1.5, 1, 1.5, 1, 1.5), "cross"),
        lambda told, data: linear.model_based(
            told.matrix, np.array(told.noise_mean), told.prior, told.truth.noise_sd
        ),
        learns=False,
        believes_noise=True,
    ),
    Estimator(
        "neural",
        "Neural network",
        "Trained on n_t pairs, and told nothing, not even that the rule should be linear. It is slow.",
        Style("wine", (3, 1.2), "star"),
        None,
    ),
)
ESTIMATORS = {estimator.key: estimator for estimator in _ESTIMATORS}

OWN = Estimator(
    "own",
    "Your estimator",
    "The function in the editor. It gets the training pairs, and what the generative rule is told.",
    Style("amber", marker="star", weight=1.3),  # of the rule that it is least often raced against
    None,
    tail=_inverts_samples,  # it may well be least squares
)

NEURAL_WIDTH, NEURAL_STEPS = (
    Control("Estimators", label, about, limits=(1, most), applies=lambda s: "neural" in s.estimators)
    for label, about, most in (
        ("Network's width", "ReLU units in each of its two hidden layers.", 256),
        ("Network's steps", "Adam steps on batches of 64, for each training set.", 3000),
    )
)
CODE = Control(
    "Estimators",
    "Your own estimator",
    "Python that defines fit(x, y, told). It runs only after you press Run, or give --run-code.",
    widget="code",
)


def check_code(code: str, rows: int, columns: int) -> None:
    if len(code) > MAX_CHARACTERS:
        raise InputError(f"code may have {MAX_CHARACTERS:,} characters, and has {len(code):,}.", "code")
    if code and rows * columns > MAX_VALUES:
        most = f"n_t and n_t_sweep must stay at or below {MAX_VALUES // columns:,}"
        raise InputError(f"code gets every training pair, so at these sizes {most}.", "code")


HIGH_SNR_RULES = (
    Estimator(
        "rule_30",
        "High-SNR rule (30)",
        "What the generative rule becomes as σ → 0: the pseudo-inverse of the true H.",
        Style("grey", DASHED, "circle", weight=0.7),
        lambda told, data: linear.generative_noiseless(data, told.matrix),
        tail=_inverts_matrix,
    ),
    Estimator(
        "rule_31",
        "High-SNR rule (31)",
        "What the discriminative rule becomes as σ → 0: an inverse of the true H, weighted by Ĉ_yy.",
        Style("grey", DOTTED, "square", weight=0.7),
        lambda told, data: linear.discriminative_noiseless(data, told.matrix),
        tail=_inverts_measured_samples,
    ),
)
