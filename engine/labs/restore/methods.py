"""The methods: how each is named and drawn, and which of them a run on a set has."""

from dataclasses import replace

from estlab.engine.core.charts import DASHED, DOTTED, LegendEntry, Style
from estlab.engine.labs.restore.settings import RestoreSettings

POSTERIOR_CHOICES = ("mixture", "mixture_map", "mixture_draw")  # three ways to take one picture from it

_LIMIT = "The nearest picture that a longer search finds, when the {} is shown the clean one."
_ENTRIES = (
    LegendEntry(
        "naive",
        "Naive",
        Style("grey", marker="cross"),
        "The simplest answer. It knows at most the mean picture.",
    ),
    LegendEntry(
        "lmmse",
        "LMMSE",
        Style("ink", marker="plus"),
        "The best linear rule for the assumed F and noise, from the training pictures' mean and covariance.",
    ),
    LegendEntry(
        "gan",
        "GAN",
        Style("vermilion", marker="triangle"),
        "G(ẑ), where ẑ has the lowest cost that was found.",
    ),
    LegendEntry(
        "vae",
        "VAE",
        Style("blue", marker="circle"),
        "G(ẑ) for a G that was trained as a VAE, where ẑ has the lowest cost that was found.",
    ),
    LegendEntry(
        "mixture",
        "Mixture",
        Style("green", marker="diamond"),
        "The posterior mean, when the prior is a mixture of Gaussians.",
    ),
    LegendEntry(
        "network",
        "Network",
        Style("purple", marker="square"),
        "It learns from (degraded, clean) pairs to correct the LMMSE estimate.",
    ),
    LegendEntry(
        "mixture_map",
        "Likeliest",
        Style("amber"),
        "The MAP choice of a Gaussian, and then that Gaussian's peak.",
    ),
    LegendEntry(
        "mixture_draw",
        "A draw",
        Style("sky"),
        "A picture that is drawn at random from the mixture's posterior.",
    ),
    LegendEntry("gan_limit", "GAN's limit", Style("vermilion", DASHED, weight=0.6), _LIMIT.format("GAN")),
    LegendEntry("vae_limit", "VAE's limit", Style("blue", DOTTED, weight=0.6), _LIMIT.format("VAE")),
)
METHODS = {entry.key: entry for entry in _ENTRIES}


def rivals(s: RestoreSettings) -> list[str]:
    """Give the methods whose pictures are shown side by side."""
    names = ["lmmse", *s.models]
    if "mixture" in s.priors:
        names.append("mixture")
    if s.network:
        names.append("network")
    return names


def contenders(s: RestoreSettings) -> list[str]:
    """Give the methods among which a winner is named."""
    return ["naive", *rivals(s)]


def limits(s: RestoreSettings) -> list[str]:
    return [f"{model}_limit" for model in s.models]


def all_methods(s: RestoreSettings) -> list[str]:
    """Give every method that is scored, in the order of the tables."""
    other_choices = ["mixture_map", "mixture_draw"] if s.has_posterior else []
    return [*contenders(s), *other_choices, *limits(s)]


def legend(s: RestoreSettings) -> tuple[LegendEntry, ...]:
    """Give each method's entry, with the help that is true of this task."""
    helps = {}
    if s.task == "dequantize":
        helps["lmmse"] = "A linear rule that is fitted to pairs of quantized and clean training pictures."
    if not s.has_posterior:
        helps["mixture"] = "An approximate posterior mean, when the prior is a mixture of Gaussians."
    return tuple(replace(METHODS[name], help=helps.get(name, METHODS[name].help)) for name in all_methods(s))
