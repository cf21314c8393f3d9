"""Each method's formula, as its legend entry shows it: the equation, its symbols, and what it is told."""

from estlab.engine.labs.restore.diffusion_rule import RUNS

_OBSERVATION = "$y = F(x) + w$ is the observation, and $\\sigma$ is the sd of its noise $w$."
_TOLD_MODEL = "It is told $F$ and $\\sigma$, and learns from clean training pictures."

_NAIVE_BY_TASK = {
    "projections": (
        r"\hat x = \mu + F^T (y - F \mu)",
        "It corrects the mean picture $\\mu$ where $F$ measures.",
    ),
    "inpaint": (
        r"\hat x = y \;\text{or}\; 0.5",
        "It keeps the pixels that are seen, and makes the others grey.",
    ),
    "superresolve": (r"\hat x = y", "Each observed pixel is enlarged to a block."),
}
_NAIVE = (r"\hat x = y", "It takes the observation $y$ for the picture, and learns nothing.")


def _formula(equations: str, *sentences: str) -> str:
    """Give the Markdown for equations, which semicolons separate, with sentences below them.

    Each equation gets a line of its own, since the pane that shows them is narrow.
    """
    lines = [f"$$\n{equation}\n$$" for equation in equations.split(" ; ")]
    return "\n\n".join([*lines, " ".join(sentences)])


def naive(task: str) -> str:
    """Give the formula of the simplest answer to a task on a set."""
    return _formula(*_NAIVE_BY_TASK.get(task, _NAIVE))


def search(model: str) -> str:
    """Give the formula of the search with a generator of this name."""
    return _formula(
        r"\hat x = G(\hat z) ; \hat z = \arg\min_z "
        r"\frac{\Vert y - F(G(z)) \Vert^2}{s^2} + {\Vert z \Vert}^2",
        f"$G$ is the {model}'s generator, and $z$ is its input.",
        _OBSERVATION,
        "The scale $s$ is about $\\sigma$, times the tolerance.",
        _TOLD_MODEL,
    )


def quantized_search(model: str) -> str:
    """Give the formula of that search for quantized pictures."""
    return _formula(
        r"\hat x = G(\hat z) ; \hat z = \arg\min_z \frac{d(G(z), y)^2}{s^2} + {\Vert z \Vert}^2",
        f"$G$ is the {model}'s generator, and $z$ is its input.",
        "$d$ is the distance to the nearest picture that has the observed bits $y$, and $s$ is small.",
        "It is told the quantizer, and learns from clean training pictures.",
    )


def limit(model: str) -> str:
    """Give the formula of a generator's limit."""
    return _formula(
        r"G(\hat z) ; \hat z \approx \arg\min_z \Vert x - G(z) \Vert^2",
        f"$G$ is the {model}'s generator. It is told the clean picture $x$, so this is no restoration.",
    )


LMMSE = _formula(
    r"\hat x = \mu + C F^T (F C F^T + \sigma^2 I)^{-1} (y - F \mu)",
    "$\\mu$ and $C$ are the pictures' mean and covariance.",
    _OBSERVATION,
    _TOLD_MODEL,
)
QUANTIZED_LMMSE = _formula(
    r"\hat x \approx \mu + C_{xy} (C_{yy} + \lambda I)^{-1} (y - \mu_y)",
    "$y$ is the quantized picture. The means $\\mu$ and covariances $C$ are those of pairs of clean and",
    "quantized training pictures, and $\\lambda$ is a small ridge. The result is blended with $y$ itself.",
)

_COMPONENTS = "The prior is a mixture of Gaussians, and $\\hat x_k$ is the LMMSE estimate for Gaussian $k$."
_CHANCES = "$P(k \\mid y)$ is the chance that the picture came from it, given the observation $y$."
_TOLD_MIXTURE = "It is told $F$ and the noise, and learns from clean training pictures."
MIXTURE = _formula(r"\hat x = \sum_k P(k \mid y) \, \hat x_k", _COMPONENTS, _CHANCES, _TOLD_MIXTURE)
LIKELIEST = _formula(r"\hat x = \hat x_k ; k = \arg\max_k P(k \mid y)", _COMPONENTS, _CHANCES, _TOLD_MIXTURE)
DRAW = _formula(
    r"k \sim P(k \mid y) ; \hat x \sim \mathcal{N}(\hat x_k, E_k)",
    _COMPONENTS,
    _CHANCES,
    "$E_k$ is the covariance of that estimate's error.",
    _TOLD_MIXTURE,
)

NETWORK = _formula(
    r"\hat x = \hat x_{\mathrm{LMMSE}} + f(\hat x_{\mathrm{LMMSE}})",
    "The network $f$ is trained for the least squared error, on pairs of degraded and clean pictures.",
    "It is told $F$ and the noise only through the LMMSE estimate.",
)

_DIFFUSION_STEP = r"d = D(x, \tau) ; c = E[\theta \mid y] ; x \leftarrow c + \tau' e"
_DIFFUSION_SYMBOLS = (
    "$x$ starts as noise, and this is repeated as its noise level $\\tau$ falls to the next, $\\tau'$.",
    "$D$ is a learned denoiser. $c$ is the LMMSE estimate of the picture's components $\\theta$ from the",
    "observation $y$, for the prior $\\mathcal{N}(d, \\tau^2 I / 2)$. $e$ is noise of sd about 1.",
)
DIFFUSION = _formula(
    _DIFFUSION_STEP,
    *_DIFFUSION_SYMBOLS,
    f"The estimate is the mean of the last $c$ of {RUNS} runs.",
    _TOLD_MIXTURE,
)
DIFFUSION_RUN = _formula(
    _DIFFUSION_STEP, *_DIFFUSION_SYMBOLS, "This is the last $c$ of one run.", _TOLD_MIXTURE
)

_PATCHES = (
    "$p$ is a noisy patch of the picture so far, and $\\sigma$ is the noise that it is taken to have.",
    "Overlapping patches are averaged. It is told $F$ and the noise, and learned from other photographs.",
)
PHOTO_LMMSE = _formula(
    r"\hat p = C (C + \sigma^2 I)^{-1} p",
    "$C$ is the covariance of clean patches, less their mean.",
    *_PATCHES,
)
PHOTO_MIXTURE = _formula(
    r"\hat p = C_k (C_k + \sigma^2 I)^{-1} p ; k = \arg\max_k P(k \mid p)",
    "$C_k$ is the covariance of Gaussian $k$, in a mixture of clean patches less their mean.",
    *_PATCHES,
)
