"""What the legend's ƒ opens: each estimator's formula, its symbols, and what it is told."""

from collections.abc import Sequence

from estlab.engine.core.wording import in_words, paragraphs, short

_LIKELIEST = r"$$\hat\theta = \arg\max_\theta \sum_i \log f(x_i | \theta)$$"
_DENSITY = r"$x_1, \ldots, x_n$ are the samples, and $f$ is the density that the model gives them."
_TOLD_SAMPLES = "**It is told** only the samples."
_TOLD_UNPAIRED = "**It is told** $T$, the $n$ samples of $X$, and $m$ other samples of $Z$."
_TOLD_ECHO = "**It is told** the far speaker and the microphone."
_ECHO_SYMBOLS = (
    r"$y_t$ is the microphone. The vector $\mathbf{x}_t$ holds the far speaker at each delay, "
    r"and $\mathbf{h}$ holds the gain at each delay."
)
_UNBIASED = "No unbiased estimator that sees only the measurements has a lower MSE."


OWN = paragraphs(
    r"$$\hat\theta = u(\mathrm{samples})$$",
    "$u$ is your function.",
    "**It is told** the samples, and not their law.",
)

# The bounds.

FAIR_LIMIT = paragraphs(
    r"$$\left(1 + \frac{n}{m}\right) \times \mathrm{CRLB}$$",
    "There are $n$ samples of $X$. If $m$ samples of $Z$ stand in for its density, their own "
    "randomness adds to the error.",
)
PARABOLA = paragraphs(
    r"$$-\frac{n I}{2} (\theta - \theta_0)^2$$",
    r"$\theta_0$ is the true value, and $I$ is the Fisher information in one sample. "
    r"At $\theta_0$, the mean log-likelihood of $n$ samples has this curvature.",
)


def crlb(parameters: int) -> str:
    """Give the bound for independent samples, with this many unknown parameters."""
    if parameters == 1:
        return paragraphs(
            r"$$\mathrm{MSE} \geq \frac{1}{n I}$$",
            r"$$I = \mathrm{E} [s^2], \quad s = \frac{\partial \log f(X | \theta)}{\partial \theta}$$",
            "$I$ is the *Fisher information* in one of the $n$ samples, and $f$ is their density.",
            _UNBIASED,
        )
    return paragraphs(
        r"$$\mathrm{MSE}(\hat\theta_k) \geq \frac{(I^{-1})_{kk}}{n}$$",
        r"$$I = \mathrm{E} [s \, s^T], \quad s = \nabla_\theta \log f(X | \theta)$$",
        "$I$ is the *Fisher information* matrix of one of the $n$ samples, and $f$ is their density, "
        f"without outliers. $k$ numbers the parameters. {_UNBIASED}",
    )


def echo_crlb(knows_delays: bool, has_recording: bool) -> str:
    """Give the bound on the gains: of the true paths only, or of every tap."""
    delays = "each true delay, which the bound takes as known" if knows_delays else "every delay"
    matrix = "mean product, over the samples so far," if has_recording else "covariance"
    return paragraphs(
        r"$$\mathrm{Cov}(\hat{\mathbf{h}}) \geq \frac{\sigma^2}{n} R^{-1}$$",
        rf"$\mathbf{{h}}$ holds the gain at {delays}. $R$ is the {matrix} of the far speaker at those "
        rf"delays, $\sigma$ is the sd of the near speaker, and $n$ counts the samples. {_UNBIASED}",
    )


# X = T(Z, θ).

MLE = paragraphs(_LIKELIEST, _DENSITY, "**It is told** $T$, the samples of $X$, and the density of $Z$.")
_GAME = paragraphs(
    r"$$A = \frac{1}{n} \sum_i \log D(x_i)$$",
    r"$$B = \frac{1}{m} \sum_j \log (1 - D(T(z_j, \theta)))$$",
    "The discriminator $D$ gives its belief that a point is a sample of $X$.",
)
ADVERSARIAL = paragraphs(r"$$\hat\theta = \arg\min_\theta \max_D \; (A + B)$$", _GAME, _TOLD_UNPAIRED)
DISCRIMINATOR = paragraphs(
    r"$$\max_D \; (A + B)$$", _GAME, "**It is told** both sets of points, and which set each is from."
)
OPTIMAL_D = paragraphs(
    r"$$D(x) = \frac{f(x)}{f(x) + g(x)}$$",
    r"$f$ is the density of $X$ without outliers, and $g$ is that of $T(Z, \theta)$ at the present $\theta$.",
    "**It is told** both densities.",
)
PAIRED = paragraphs(
    r"$$\hat\theta = \arg\min_\theta \sum_i \| x_i - T(z_i, \theta) \|^2$$",
    "**It is told** $T$, and which $z_i$ gave each $x_i$. Without outliers, that fixes the curve exactly. "
    "The CRLB is for those who see only $X$, so it does not apply.",
)


def moments(orders: Sequence[int], on_a_line: bool) -> str:
    """Give the moment equations of these orders."""
    powers = f"for $p$ = {in_words(map(str, orders))}" if orders else "for each power $p$"
    return paragraphs(
        r"$$\frac{1}{n} \sum_i x_i^p = \frac{1}{m} \sum_j T(z_j, \theta)^p$$",
        rf"It chooses the $\theta$ that brings the two sides closest, {powers}.",
        "" if on_a_line else "Each point in the plane is first projected onto five directions.",
        _TOLD_UNPAIRED,
    )


# A location.

SAMPLE_MEAN = paragraphs(
    r"$$\hat\mu = \frac{x_1 + \cdots + x_n}{n}$$",
    r"$x_1, \ldots, x_n$ are the samples, and $\mu$ is their true centre.",
    _TOLD_SAMPLES,
)
EXPONENTIAL = paragraphs(
    r"$$\hat\mu = \frac{e^{x_1} + \cdots + e^{x_n}}{n^2}$$",
    r"$x_1, \ldots, x_n$ are the samples, and $\mu$ is their true centre. "
    "Any function of the samples is an estimator, however bad.",
    _TOLD_SAMPLES,
)
_PEAK_BY_SOURCE = {
    "gaussian": "For Gaussian $Z$, the peak is at their mean.",
    "laplace": "For Laplace $Z$, the peak is at their median.",
}


def location_mle(source: str) -> str:
    """Give the MLE of a location, for the law of Z with this name."""
    return paragraphs(
        _LIKELIEST,
        f"{_DENSITY} {_PEAK_BY_SOURCE.get(source, 'A search finds the peak.')}",
        "**It is told** the samples, the scale, and the density of $Z$.",
    )


def shrunken(factor: float) -> str:
    return paragraphs(
        r"$$\hat\theta = c \, \hat\theta_{\mathrm{MLE}}$$",
        r"$$\mathrm{MSE} = c^2 v + (1 - c)^2 \theta^2$$",
        f"The factor is $c$ = {short(factor)}, and $v$ is the MLE's variance. The second term is the squared "
        "bias. The CRLB holds only for an estimator with no bias.",
        "**It is told** what the MLE is told.",
    )


# The echo.

_KEEPS_LARGEST = "It then keeps its largest gains, one for each path."


def least_squares(keeps_largest: bool) -> str:
    return paragraphs(
        r"$$\hat{\mathbf{h}} = \arg\min_{\mathbf{h}} \sum_t (y_t - \mathbf{h}^T \mathbf{x}_t)^2$$",
        _ECHO_SYMBOLS,
        f"{_KEEPS_LARGEST} It fits those again." if keeps_largest else "",
        _TOLD_ECHO,
    )


def lms(step_size: float, keeps_largest: bool, has_recording: bool) -> str:
    step = rf"The step $\mu$ is {short(step_size)}"
    if has_recording:
        step += r", or $1 / \| \mathbf{x}_t \|^2$ if that is smaller"
    return paragraphs(
        r"$$e_t = y_t - \mathbf{h}^T \mathbf{x}_t$$",
        r"$$\mathbf{h} \leftarrow \mathbf{h} + \mu \, e_t \, \mathbf{x}_t$$",
        f"{_ECHO_SYMBOLS} {step}.",
        _KEEPS_LARGEST if keeps_largest else "",
        _TOLD_ECHO,
    )
