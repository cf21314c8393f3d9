"""The equation of each estimator that learns from pairs, with its symbols, as Markdown with $maths$.

The legend's ƒ opens them. What an estimator is told differs between the labs, so it is not said here.
"""

from estlab.engine.core.wording import paragraphs

_SAMPLE_MOMENTS = r"A bar marks a mean over the $n_t$ training pairs, and $\hat C$ a sample covariance."
_FITTED_MODEL = r"$$\hat H = \hat C_{xy} \hat C_{yy}^{-1}, \quad \hat\mu = \bar x - \hat H \bar y$$"
_PRIOR = r"$\mu_y$ and $C$ are the prior's mean and covariance."
_PRIOR_AND_NOISE = rf"{_PRIOR} $\sigma^2$ is the variance of the noise."
_GENERATIVE_ESTIMATE = r"$$\hat y = \mu_y + A\,(x - \hat H \mu_y - \hat\mu)$$"


GENERATIVE = paragraphs(
    _GENERATIVE_ESTIMATE,
    r"$$A = C \hat H^T (\hat H C \hat H^T + \sigma^2 I)^{-1}$$",
    _FITTED_MODEL,
    f"It fits the model, Eq. (12), and then believes it, Eq. (15). {_PRIOR_AND_NOISE} {_SAMPLE_MOMENTS}",
)
MISMATCHED = paragraphs(
    _GENERATIVE_ESTIMATE,
    r"$$A = C_m \hat H^T (\hat H C_m \hat H^T + \sigma^2 I)^{-1}$$",
    r"$$C_m = (1 - m)\,C + m\,I$$",
    r"It is the generative rule, with its fitted $\hat H$ and $\hat\mu$, and with $C_m$ in place of $C$. "
    f"$m$ is the mismatch. {_PRIOR_AND_NOISE}",
)
DISCRIMINATIVE = paragraphs(
    r"$$\hat y = \bar y + \hat C_{yx} \hat C_{xx}^{-1} (x - \bar x)$$",
    f"This is least squares, Eq. (20): the line with the least error on the pairs. {_SAMPLE_MOMENTS}",
)
FITTED_NOISE = paragraphs(
    _GENERATIVE_ESTIMATE,
    r"$$A = C \hat H^T (\hat H C \hat H^T + \hat R)^{-1}$$",
    _FITTED_MODEL,
    rf"$\hat R$ is the sample covariance of the residuals $x - \hat H y - \hat\mu$. "
    f"{_PRIOR} {_SAMPLE_MOMENTS}",
)
LEARNED_PRIOR = paragraphs(
    r"$$\hat y = \bar y + A\,(x - \bar x)$$",
    r"$$A = \hat C_{yy} \hat H^T (\hat H \hat C_{yy} \hat H^T + \sigma^2 I)^{-1}$$",
    r"It is the generative rule, with $\hat H = \hat C_{xy} \hat C_{yy}^{-1}$, "
    rf"and with a prior from the pairs. $\sigma^2$ is the variance of the noise. "
    f"{_SAMPLE_MOMENTS}",
)
CAUTIOUS = paragraphs(
    r"$$\hat y = \mu_y + A\,(x - \bar x - \tilde H d)$$",
    r"$$A = C \tilde H^T (\tilde H C \tilde H^T + (\sigma^2 + \delta^2) I)^{-1}$$",
    r"$$\delta^2 = \frac{\sigma_t^2}{n_t} \left(1 + \mathrm{tr}[(C + d d^T) M]\right)$$",
    r"**This rule is ours, and not the note's.** It counts the error of its fit $\tilde H = \hat C_{xy} M$ "
    r"as more noise, $\delta^2$. Here $M = (\hat C_{yy} + \lambda I)^{-1}$ with a small $\lambda$, and "
    rf"$d = \mu_y - \bar y$. {_PRIOR} "
    r"Bars and $\hat C$ come from the pairs. The noise is $\sigma^2$ in use, and $\sigma_t^2$ in training.",
)
RIDGE = paragraphs(
    r"$$\hat y = \bar y + \hat C_{yx} (\hat C_{xx} + \lambda I)^{-1} (x - \bar x)$$",
    rf"This is least squares with the shrinkage $\lambda$, which keeps the weights small. {_SAMPLE_MOMENTS}",
)
NEURAL = paragraphs(
    r"$$\hat y = f_\alpha(x)$$",
    r"$$\min_\alpha \; \frac{1}{n_t} \sum_t \| f_\alpha(x_t) - y_t \|^2$$",
    r"$f_\alpha$ is a network with two hidden layers. "
    r"Adam moves its weights $\alpha$ to lower its error on the $n_t$ training pairs.",
)
OWN = paragraphs(
    r"$$\hat y = \mathrm{rule}(x)$$",
    "The rule is what your function returns for the training pairs.",
)
