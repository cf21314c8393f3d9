"""What the legend's ƒ opens: each estimator's formula, its symbols, and what it is told."""

from estlab.engine.core.wording import paragraphs, short
from estlab.engine.labs.bayes.settings import BayesSettings

_TOLD_THE_DENSITIES = "**It is told** the prior and the law of the noise."
_POSTERIOR = r"$f(\theta | x)$ is the posterior: the density of $\theta$, once we have seen $x$."


OWN = paragraphs(
    r"$$\hat\theta = u(x)$$",
    "$u$ is the rule that your function returns.",
    "**It is told** the pairs, the prior and the law of the noise.",
)
_CREDIBLE_ENDS = paragraphs(r"$$P(\theta < L | x) = 0.025$$", r"$$P(\theta > U | x) = 0.025$$")


def _told_pairs(settings: BayesSettings) -> str:
    """Say which pairs a network learns from."""
    if settings.method == "fresh":
        return r"**It is told** only pairs $(x, \theta)$, with new ones in each step."
    return rf"**It is told** only {settings.pairs:,} pairs $(x, \theta)$."


def _step(settings: BayesSettings) -> str:
    """Say how the weights of a network move."""
    rule = "Adam" if settings.optimiser == "adam" else "Gradient descent"
    return rf"{rule} moves the weights $\alpha$ to lower this mean cost."


def mmse(settings: BayesSettings) -> str:
    return paragraphs(
        r"$$\hat\theta = \int \theta \, f(\theta | x) \, d\theta$$",
        f"{_POSTERIOR} Its mean has the least mean squared error.",
        _TOLD_THE_DENSITIES,
    )


def mae(settings: BayesSettings) -> str:
    return paragraphs(
        r"$$\int_{-\infty}^{\hat\theta} f(\theta | x) \, d\theta = \frac{1}{2}$$",
        f"{_POSTERIOR} Its median has the least mean absolute error.",
        "The position and the speed each have their own median." if settings.scenario == "radar" else "",
        _TOLD_THE_DENSITIES,
    )


def highest_point(settings: BayesSettings) -> str:
    return paragraphs(
        r"$$\hat\theta = \arg\max_\theta \, f(x | \theta) \, p(\theta)$$",
        r"$f(x | \theta)$ is the likelihood, and $p(\theta)$ is the prior. "
        "Their product is highest where the posterior is.",
        _TOLD_THE_DENSITIES,
    )


def linear(settings: BayesSettings) -> str:
    if settings.scenario == "radar":
        return paragraphs(
            r"$$\hat\theta = m + K (x - H m)$$",
            r"$$K = V H^T (H V H^T + \sigma^2 I)^{-1}$$",
            r"$m$ and $V$ are the prior's mean and covariance. Row $k$ of $H$ is $(1, t_k)$, where $t_k$ is "
            r"the time of a look. $\sigma$ is the sd of the noise.",
            r"**It is told** only $m$, $V$, $H$ and $\sigma$.",
        )
    if settings.n == 1:
        observed = "x"
        noise = "$v$ is the variance of the noise."
    else:
        observed = r"\bar{x}"
        noise = rf"${observed}$ is the mean of the {settings.n} observations. Its noise has the variance $v$."
    is_flat = settings.noise_law.variance == float("inf")
    return paragraphs(
        rf"$$\hat\theta = m + \frac{{V}}{{V + v}} ({observed} - m)$$",
        f"$m$ and $V$ are the prior's mean and variance. {noise}",
        "Here $v$ is infinite, so the guess is always $m$." if is_flat else "",
        "**It is told** only $m$, $V$ and $v$.",
    )


def networks(settings: BayesSettings) -> str:
    return paragraphs(
        r"$$\min_\alpha \; \frac{1}{N} \sum_i C(u(x_i, \alpha) - \theta_i)$$",
        rf"$u$ is a network, and the sum is over $N$ pairs. {_step(settings)}",
        r"The cost $C(e)$ of an error is $\|e\|^2$ for Neural MMSE, and $\|e\|_1$ for Neural MAE. "
        r"Neural MAP has $1 - \exp(-\|e\|^2 / 2\delta^2)$, which is a smooth 0-1 cost.",
        _told_pairs(settings),
    )


def credible(settings: BayesSettings) -> str:
    return paragraphs(
        _CREDIBLE_ENDS,
        "The *credible interval* from $L$ to $U$ holds the middle 95% of the posterior.",
        _TOLD_THE_DENSITIES,
    )


def neural_interval(settings: BayesSettings) -> str:
    return paragraphs(
        r"$$\min_\alpha \; \frac{1}{N} \sum_i \max(\tau e_i, (\tau - 1) e_i)$$",
        r"$$e_i = \theta_i - u(x_i, \alpha)$$",
        r"$u$ is an output of the network: the lower end with $\tau = 0.025$, and the upper end with "
        rf"$\tau = 0.975$. The sum is over $N$ pairs. {_step(settings)}",
        r"The cost is least when a share $\tau$ of the posterior lies below $u$.",
        _told_pairs(settings),
    )


def wrong_prior(settings: BayesSettings) -> str:
    direction = "high" if settings.prior_error > 0 else "low"
    return paragraphs(
        _CREDIBLE_ENDS,
        r"The interval is from $L$ to $U$. But these chances come from the prior $p(\theta - s)$, "
        rf"with $s$ = {short(settings.prior_error)}. Nature draws from $p(\theta)$.",
        f"**It is told** the law of the noise, and a prior that lies too {direction}.",
    )
