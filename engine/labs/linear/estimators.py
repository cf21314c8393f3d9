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


@dataclass(frozen=True, kw_only=True)
class Knowledge(Told):
    """What a learner might be told, and the truth."""

    truth: Moments  # where the rule is used
    matrix: Array  # H: (trials, N_x, N_y)
    noise_mean: float


def _inverts_matrix(sizes: Sizes) -> float:
    """Give the tail of Eq. (30), which inverts H. It is heavy only if H is random."""
    return inverse_tail(sizes.n_x, sizes.n_y) if sizes.random_matrix else math.inf


def _inverts_measured_samples(sizes: Sizes) -> float:
    """Give the tail of Eq. (31), which inverts H·Y. Y is a root of Ĉ_yy, and has its rank."""
    if sizes.random_matrix:
        return inverse_tail(sizes.n_x, min(sizes.n_y, sizes.n_t - 1))
    # With a fixed H, Y matters only if H has fewer rows than columns. H·Y is then a root of x's samples.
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
    "Eq. (15), told the true H, μ, prior and noise level. "
    "It uses no data, ignores g, and takes the noise for white.",
    Style("amber", (5, 1.5, 1, 1.5, 1, 1.5), "cross"),
    lambda data, told: linear.model_based(told.matrix, np.array(told.noise_mean), told.prior, told.noise_sd),
    learns=False,
    believes_noise=True,
)
# The slow ones, which need the pairs themselves, come last.
_IN_ORDER = sorted((ORACLE, *LEARNERS, _MODEL_BASED), key=lambda estimator: estimator.needs_pairs)
ESTIMATORS = {estimator.key: estimator for estimator in _IN_ORDER}
LINEAR_RULES = [estimator.key for estimator in _IN_ORDER if not estimator.needs_pairs]

HIGH_SNR_RULES = (
    Estimator(
        "rule_30",
        "High-SNR rule (30)",
        "The pseudo-inverse of the true H. The generative rule becomes this as σ → 0, "
        "if g is linear, N_x ≥ N_y and n_t > N_y.",
        Style("grey", DASHED, "circle", weight=0.7),
        lambda data, told: linear.generative_noiseless(data, told.matrix),
        tail=_inverts_matrix,
    ),
    Estimator(
        "rule_31",
        "High-SNR rule (31)",
        "An inverse of the true H, weighted by Ĉ_yy. The discriminative rule becomes this as σ → 0, "
        "if g is linear and N_x ≤ N_y.",
        Style("grey", DOTTED, "square", weight=0.7),
        lambda data, told: linear.discriminative_noiseless(data, told.matrix),
        tail=_inverts_measured_samples,
    ),
)
