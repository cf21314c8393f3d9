"""The methods: how each is named and drawn, and which of them a run on a set has."""

from dataclasses import replace

from estlab.engine.core.charts import DASHED, DOTTED, LegendEntry, Style
from estlab.engine.lab_common.picture_sets import ONE_PASS_MODELS
from estlab.engine.labs.restore import formulas
from estlab.engine.labs.restore.diffusion_rule import RUNS
from estlab.engine.labs.restore.settings import RestoreSettings

POSTERIOR_CHOICES = ("mixture", "mixture_map", "mixture_draw")

TERMS = (
    "We observe y: a picture x, degraded by F and noise w. "
    "PSNR, in dB, is higher for an estimate that is nearer to x."
)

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
        formula=formulas.LMMSE,
    ),
    LegendEntry(
        "gan",
        "GAN",
        Style("vermilion", marker="triangle"),
        "G(ẑ), where ẑ has the lowest cost that was found.",
        formula=formulas.search("GAN"),
    ),
    LegendEntry(
        "vae",
        "VAE",
        Style("blue", marker="circle"),
        "G(ẑ) for a G that was trained as a VAE, where ẑ has the lowest cost that was found.",
        formula=formulas.search("VAE"),
    ),
    LegendEntry(
        "diffusion",
        "Diffusion",
        Style("wine", marker="star"),
        f"The mean of {RUNS} runs of a diffusion model that y steers. It approximates a posterior mean.",
        formula=formulas.DIFFUSION,
    ),
    LegendEntry(
        "mixture",
        "Mixture",
        Style("green", marker="diamond"),
        "The posterior mean, when the prior is a mixture of Gaussians.",
        formula=formulas.MIXTURE,
    ),
    LegendEntry(
        "network",
        "Network",
        Style("purple", marker="square"),
        "It learns from (degraded, clean) pairs to correct the LMMSE estimate.",
        formula=formulas.NETWORK,
    ),
    LegendEntry(
        "mixture_map",
        "Likeliest",
        Style("amber"),
        "The MAP choice of a Gaussian, and then that Gaussian's peak.",
        formula=formulas.LIKELIEST,
    ),
    LegendEntry(
        "mixture_draw",
        "A draw",
        Style("sky"),
        "A picture that is drawn at random from the mixture's posterior.",
        formula=formulas.DRAW,
    ),
    LegendEntry(
        "diffusion_run",
        "One run",
        Style("wine", DASHED, weight=0.6),
        "A single run of the diffusion model. It is not an exact draw from a posterior.",
        formula=formulas.DIFFUSION_RUN,
    ),
    LegendEntry(
        "gan_limit",
        "GAN's limit",
        Style("vermilion", DASHED, weight=0.6),
        _LIMIT.format("GAN"),
        formula=formulas.limit("GAN"),
    ),
    LegendEntry(
        "vae_limit",
        "VAE's limit",
        Style("blue", DOTTED, weight=0.6),
        _LIMIT.format("VAE"),
        formula=formulas.limit("VAE"),
    ),
)
METHODS = {entry.key: entry for entry in _ENTRIES}


def rivals(s: RestoreSettings) -> list[str]:
    """Give the methods whose pictures are shown side by side."""
    names = ["lmmse", *s.generators]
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
    names = contenders(s)
    if s.has_posterior:
        names += ["mixture_map", "mixture_draw"]
    if s.has_diffusion:
        names.append("diffusion_run")
    return names + limits(s)


def legend(s: RestoreSettings) -> tuple[LegendEntry, ...]:
    """Give each method's entry, with the help and the formula that are true of this task."""
    entries = dict(METHODS)
    entries["naive"] = replace(entries["naive"], formula=formulas.naive(s.task))
    if s.task == "dequantize":
        entries["lmmse"] = replace(
            entries["lmmse"],
            help="A linear rule that is fitted to pairs of quantized and clean training pictures.",
            formula=formulas.QUANTIZED_LMMSE,
        )
        for model, name in ONE_PASS_MODELS.items():
            entries[model] = replace(entries[model], formula=formulas.quantized_search(name))
    if not s.has_posterior:
        approximate = "An approximate posterior mean, when the prior is a mixture of Gaussians."
        entries["mixture"] = replace(entries["mixture"], help=approximate)
    return tuple(entries[name] for name in all_methods(s))
