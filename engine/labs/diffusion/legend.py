"""How each thing in the diffusion lab looks, in every panel, and the formula of each rule."""

from dataclasses import replace

from estlab.engine.core.charts import DASHED, DOTTED, LegendEntry, Style
from estlab.engine.lab_common.points import drawing

REAL = drawing.REAL
TRAINING_SET = replace(REAL, label="Training set", help="The only real points that the network sees.")
NOISY = LegendEntry(
    "noisy",
    "Noisy",
    drawing.dots("grey"),
    "Real points with noise added.",
    formula="$$ x = \\theta + \\sigma w $$\n\n"
    "θ is a clean point, *w* is standard normal noise, and σ is the noise level.",
)
POSTERIOR = LegendEntry(
    "posterior",
    "Posterior",
    Style("green", marker="square", weight=3, faint=True, joined=False),
    "Where the clean point may be, given the noisy point x. Very narrow peaks are drawn wider.",
    formula="$$ p(\\theta \\mid x) \\propto p(\\theta) \\, e^{-\\|x - \\theta\\|^2 / 2\\sigma^2} $$\n\n"
    "The prior *p*(θ) is the law of the real data. *x* is the noisy point, and σ is the noise level.",
)
NETWORK = LegendEntry(
    "network",
    "Network",
    Style("vermilion", marker="circle"),
    "The denoiser that is learned from pairs of clean and noisy points.",
    formula="$$ \\min_D \\; \\mathrm{E} \\, \\| D(\\theta + \\sigma w, \\sigma) - \\theta \\|^2 $$\n\n"
    "θ is a real point, *w* is standard normal noise, and σ is a random noise level. Each error counts "
    "relative to the linear rule's at that level.\n\nThe network *D* is told σ, and is given no density.",
)
EXACT = LegendEntry(
    "exact",
    "Exact",
    Style("ink", DASHED, "diamond", weight=0.8, hollow=True),
    "The posterior mean, which is the MMSE estimate. Its MSE is the Bayes risk.",
    formula="$$ D = \\mathrm{E}[\\theta \\mid x] = \\sum_k p_k \\, \\frac{\\sigma^2 c_k + \\tau^2 x}"
    "{\\sigma^2 + \\tau^2} $$\n\n$$ p_k \\propto e^{-\\|x - c_k\\|^2 / 2(\\sigma^2 + \\tau^2)} $$\n\n"
    "It is told the data's law: a centre $c_k$ plus noise of sd τ. The weights $p_k$ add up to 1.",
)
LINEAR = LegendEntry(
    "linear",
    "Best linear",
    Style("purple", DOTTED, "square", weight=0.8),
    "The linear MMSE rule. The untrained network is this rule.",
    formula="$$ D = m + C (C + \\sigma^2 I)^{-1} (x - m) $$\n\n"
    "It is told only the mean *m* and the covariance *C* of the training data, and the noise level σ.",
)
MEMORISED = LegendEntry(
    "memorised",
    "Memorised",
    Style("amber", marker="triangle"),
    "The denoiser with the least MSE on the training set.",
    formula="$$ D = \\sum_i p_i \\, \\theta_i $$\n\n"
    "$$ p_i \\propto e^{-\\|x - \\theta_i\\|^2 / 2\\sigma^2} $$\n\n"
    "It is the posterior mean if the training points $\\theta_i$ are all the data there are. "
    "The weights $p_i$ add up to 1.",
)
GAN = LegendEntry(
    "gan",
    "GAN",
    Style("green", marker="square"),
    "The generator G of a GAN, with its weights averaged over recent iterations.",
    formula="$$ \\min_G \\max_D \\; \\mathrm{E} \\log D(\\theta) + \\mathrm{E} \\log (1 - D(G(z))) $$\n\n"
    "A sample is *G*(*z*), where *z* is noise. Here *D* is the GAN's discriminator, and θ is a real point. "
    "*G* uses the non-saturating loss.",
)

DENOISERS = {entry.key: entry for entry in (NETWORK, EXACT, LINEAR, MEMORISED)}
OWNERS = {
    "network": "the network's",
    "exact": "the exact denoiser's",
    "memorised": "the memorised denoiser's",
}


def real_entry(has_training_set: bool) -> LegendEntry:
    """Return the entry of the real points that are drawn."""
    return TRAINING_SET if has_training_set else REAL


def legend(has_training_set: bool) -> tuple[LegendEntry, ...]:
    """Return the entries that the panels share. A view keeps those that its panels use."""
    return real_entry(has_training_set), NOISY, NETWORK, EXACT, MEMORISED, LINEAR, GAN, POSTERIOR
