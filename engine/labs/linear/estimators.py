"""The estimators that are told the truth, which only a simulation knows, beside those that learn."""

import math
from dataclasses import dataclass

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import DASHED, DOTTED, Style
from estlab.engine.lab_common.estimators import LEARNERS, Estimator, Sizes, Told, inverts_samples
from estlab.engine.numerics import linear
from estlab.engine.numerics.linear import Moments
from estlab.engine.numerics.linear_theory import inverse_tail


@dataclass(frozen=True)
class Knowledge(Told):
    """What a learner might be told, and the truth."""

    truth: Moments
    matrix: Array
    noise_mean: float


def _inverts_matrix(sizes: Sizes) -> float:
    return inverse_tail(sizes.n_x, sizes.n_y) if sizes.random_matrix else math.inf


def _inverts_measured_samples(sizes: Sizes) -> float:
    """Eq. (31) inverts H·Y, where Y has the rank of Ĉ_yy."""
    if sizes.random_matrix:
        return inverse_tail(sizes.n_x, min(sizes.n_y, sizes.n_t - 1))
    return inverts_samples(sizes) if sizes.n_x < sizes.n_y else math.inf


ORACLE = Estimator(
    "oracle",
    "Oracle",
    "Eq. (21), told the true moments. With a linear g no estimator does better; otherwise no linear one.",
    Style("ink", marker="plus"),
    lambda data, told: linear.lmmse(told.truth),
    learns=False,
)
_MODEL_BASED = Estimator(
    "model_based",
    "Model-based",
    "Eq. (15), told the true H, μ, prior and noise level. It uses no data, and ignores g.",
    Style("amber", (5, 1.5, 1, 1.5, 1, 1.5), "cross"),
    lambda data, told: linear.model_based(told.matrix, np.array(told.noise_mean), told.prior, told.noise_sd),
    learns=False,
    believes_noise=True,
)
# The slow ones, which need the pairs themselves, come last.
ESTIMATORS = {e.key: e for e in sorted((ORACLE, *LEARNERS, _MODEL_BASED), key=lambda e: e.needs_pairs)}

HIGH_SNR_RULES = (
    Estimator(
        "rule_30",
        "High-SNR rule (30)",
        "What the generative rule becomes as σ → 0: the pseudo-inverse of the true H.",
        Style("grey", DASHED, "circle", weight=0.7),
        lambda data, told: linear.generative_noiseless(data, told.matrix),
        tail=_inverts_matrix,
    ),
    Estimator(
        "rule_31",
        "High-SNR rule (31)",
        "What the discriminative rule becomes as σ → 0: an inverse of the true H, weighted by Ĉ_yy.",
        Style("grey", DOTTED, "square", weight=0.7),
        lambda data, told: linear.discriminative_noiseless(data, told.matrix),
        tail=_inverts_measured_samples,
    ),
)
