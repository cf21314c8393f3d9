"""The estimators that are told the truth, which only a simulation knows, beside those that learn."""

import math
from dataclasses import dataclass

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import DASHED, DOTTED, Style
from estlab.engine.core.wording import paragraphs
from estlab.engine.lab_common.estimators import LEARNERS, Estimator, Sizes, Told, inverts_samples
from estlab.engine.lab_common.rule_formulas import LEARNED_PRIOR
from estlab.engine.numerics import linear
from estlab.engine.numerics.linear import Moments
from estlab.engine.numerics.linear_theory import inverse_tail


@dataclass(frozen=True, kw_only=True)
class Knowledge(Told):
    """What a learner might be told, and the truth."""

    truth: Moments  # These moments have the noise in use, and not that of the training.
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
    formula=paragraphs(
        r"$$\hat y = \mu_y + C_{yx} C_{xx}^{-1} (x - \mu_x)$$",
        r"This is Eq. (21). $\mu$ marks a true mean, and $C$ a true covariance. "
        "No linear rule has a smaller MSE. With a linear sensor, no rule at all has.",
    ),
    told="the true means and covariances in use, so it needs no pairs",
    learns=False,
)
_MODEL_BASED = Estimator(
    "model_based",
    "Model-based",
    "Eq. (15), told the true H, μ, prior and noise level. "
    "It uses no data, ignores g, and takes the noise for white.",
    Style("amber", (5, 1.5, 1, 1.5, 1, 1.5), "cross"),
    lambda data, told: linear.model_based(told.matrix, np.array(told.noise_mean), told.prior, told.noise_sd),
    formula=paragraphs(
        r"$$\hat y = \mu_y + A\,(x - H \mu_y - \mu)$$",
        r"$$A = C H^T (H C H^T + \sigma^2 I)^{-1}$$",
        r"This is Eq. (15). $\mu_y$ and $C$ are the prior's mean and covariance, "
        r"and $\mu$ and $\sigma^2$ are the noise's mean and variance.",
    ),
    told="the true $H$, the true prior, and the noise in use, so it needs no pairs",
    learns=False,
    believes_noise=True,
)
# The data lab has no use for this rule. It knows no prior, so all its generative rules learn one.
_LEARNED_PRIOR = Estimator(
    "generative_learned_prior",
    "Learned-prior generative",
    "The generative rule with the pairs' own ȳ and Ĉ_yy as its prior. It is told only the noise level.",
    Style("olive", (9, 2, 1, 2), "cross"),
    lambda data, told: linear.generative_learned_prior(data, told.noise_sd),
    formula=LEARNED_PRIOR,
    told="the pairs, and the noise level in use",
    believes_noise=True,
)
# The slow ones, which need the pairs themselves, come last.
_IN_ORDER = sorted(
    (ORACLE, *LEARNERS, _LEARNED_PRIOR, _MODEL_BASED), key=lambda estimator: estimator.needs_pairs
)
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
        formula=paragraphs(
            r"$$\hat y = \bar y + H^{+} (x - \bar x)$$",
            r"$H^{+}$ is the pseudo-inverse of $H$. A bar marks a mean over the training pairs.",
        ),
        told="the pairs and the true $H$",
        tail=_inverts_matrix,
    ),
    Estimator(
        "rule_31",
        "High-SNR rule (31)",
        "An inverse of the true H, weighted by Ĉ_yy. The discriminative rule becomes this as σ → 0, "
        "if g is linear and N_x ≤ N_y.",
        Style("grey", DOTTED, "square", weight=0.7),
        lambda data, told: linear.discriminative_noiseless(data, told.matrix),
        formula=paragraphs(
            r"$$\hat y = \bar y + \hat C_{yy} H^T (H \hat C_{yy} H^T)^{-1} (x - \bar x)$$",
            r"A bar marks a mean over the training pairs, and $\hat C$ a sample covariance.",
        ),
        told="the pairs and the true $H$",
        tail=_inverts_measured_samples,
    ),
)
