"""The diffusion lab's settings. The defaults are the ring of 8: the preset diffusion-ring8."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from pydantic import model_validator

from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import speed_options
from estlab.engine.core.settings import Control
from estlab.engine.lab_common.points.mixtures import Mixture
from estlab.engine.lab_common.points.settings import PointSettings
from estlab.engine.lab_common.training_curves import ITERATIONS
from estlab.engine.numerics.sampling import stream

GROUPS = {"Data": True, "Sampling": True, "Denoising": True, "Training": False, "Run": False}

TRAILED = 16  # So many samples leave a trail, and one of them is followed.
POINT_LIMITS = (-100, 100)
LEAST_SIGMA = 0.001  # Each MSE is divided by the Bayes risk, which vanishes with the noise.
MOST_CENTRES = 2000  # An exact denoiser weighs every one of them for every sample, in every step.

_ROW_STREAM = 5


class DiffusionSettings(PointSettings):
    """The sampler, the point to denoise, and the training. The settings of the data are inherited.

    The sampler's settings change the results but not the training, so their effect is "extend".
    """

    mode_sd: float = replace(PointSettings.setting("mode_sd").control, label="Thickness τ").field(
        0.02, "The sd of the clean data around each mode or curve. The thinner they are, the harder."
    )
    training_size: int = replace(
        PointSettings.setting("training_size").control, limits=(1, MOST_CENTRES), slider=(2, MOST_CENTRES)
    ).field(40)
    denoiser: str = Control(
        "Sampling",
        "Denoiser",
        options={"network": "Network", "exact": "Exact", "memorised": "Memorised"},
        effect="extend",
    ).field(
        "network",
        "Which denoiser makes the samples. The exact one knows the data's law. "
        "The memorised one is exact for the finite training set.",
    )
    sampling_steps: int = Control(
        "Sampling", "Steps", limits=(1, 100), slider=(1, 64), log=True, effect="extend"
    ).field(32, "How often the denoiser is used for one sample. One step gives a blur, and more give detail.")
    second_order: bool = Control("Sampling", "Look ahead", effect="extend").field(
        True,
        "Each step aims where the last two guesses are heading. This is done only if there are so many "
        "steps that each keeps at least half of σ.",
    )
    followed: int = Control("Sampling", "Followed point", limits=(1, TRAILED), effect="redraw").field(
        1, "The point whose posterior the view Generate shows. Click a point with a trail to choose it."
    )
    sigma: float = Control(
        "Denoising", "Noise level σ", limits=(0, 100), slider=(0.01, 5), log=True, effect="extend"
    ).field(0.6, f"The sd of the noise in the view Denoise. It must be at least {LEAST_SIGMA}.")
    x1: float = Control("Denoising", "Point x₁", limits=POINT_LIMITS, effect="redraw").field(
        1.0, "The noisy point in the view Denoise, where you can also drag it."
    )
    x2: float = Control(
        "Denoising", "Point x₂", limits=POINT_LIMITS, applies=lambda s: not s.is_on_line, effect="redraw"
    ).field(0.3, "Its second coordinate.")
    gan: str = Control(
        "Training",
        "Rival GAN",
        options={"none": "None", "plain": "Plain", "waves": "With waves", "deep": "Deeper D"},
    ).field(
        "none",
        "Also trains a GAN, for as many iterations. The three are those of the presets "
        "gan-ring8-plain, gan-ring8 and gan-grid25.",
    )
    rate: float = Control("Training", "Rate μ", limits=(0, 100), slider=(1e-5, 1), log=True).field(
        0.008, "Adam's step size. It falls to 0 over the second half of the run."
    )
    width: int = Control("Training", "Width", limits=(1, 128), slider=(1, 128)).field(
        48, "Units in each of the network's hidden layers."
    )
    waves: bool = Control("Training", "Give it waves").field(
        True,
        "The network also gets sines and cosines of x (Fourier features), with which it sees fine detail.",
    )
    speed: str = Control("Run", "Speed", options=speed_options(), effect="redraw").field(
        "max", "How fast the window trains, in iterations a second. The command line ignores it."
    )
    iterations: int = replace(ITERATIONS, effect="restart").field(
        8000, "The length of the training. The rate depends on it, so a change starts the run again."
    )

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Return checked settings. The memorised denoiser brings a training set, unless one is refused."""
        if values.get("denoiser") == "memorised":
            values = {"finite_data": True, **values}
        return super().of(values)

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """Return these settings with the changes. The memorised denoiser and its set come and go together."""
        if changes.get("denoiser") == "memorised":
            changes = {"finite_data": True, **changes}
        elif changes.get("finite_data") is False and self.denoiser == "memorised":
            changes = {"denoiser": "network", **changes}
        return super().changed(changes)

    def for_training(self) -> Self:
        """Return the settings with the default sampler and noise level, as a key for caching the training."""
        keys = ("denoiser", "sampling_steps", "second_order", "sigma")
        return self.plain().model_copy(update={key: self.setting(key).default for key in keys})

    @property
    def is_on_line(self) -> bool:
        """Whether the data have one dimension."""
        if self.given_points is not None:
            return len(self.in_use("point_columns")) == 1
        return self.data in ("gaussian", "mixture")

    def law(self) -> Mixture:
        """Return the law of the real data. Of a long file, it has MOST_CENTRES rows, picked at random."""
        law = super().law()
        if law.components <= MOST_CENTRES:
            return law
        rows = stream(self.seed, _ROW_STREAM).choice(law.components, MOST_CENTRES, replace=False)
        return Mixture(law.centres[:, rows], law.sd)

    def remark(self) -> str:
        """Return a note on how the user's file was read, and on any rows that were left out."""
        given = self.given_points
        if given is None or len(given.values()) <= MOST_CENTRES:
            return super().remark()
        return f"{super().remark()} From those, this lab picks {MOST_CENTRES:,} at random."

    @model_validator(mode="after")
    def _has_something_to_estimate(self) -> Self:
        if self.sigma < LEAST_SIGMA:
            raise InputError(
                f"sigma must be at least {LEAST_SIGMA}. With no noise, x is the clean point itself, "
                "and there is nothing to estimate.",
                "sigma",
            )
        if self.finite_data and self.training_size == 1:
            raise InputError(
                "training_size must be at least 2. With one training point, the best denoiser always "
                "answers that point, and there is nothing to learn.",
                "training_size",
            )
        if self.denoiser == "memorised" and not self.finite_data:
            raise InputError(
                "The denoiser memorised needs a training set to memorise. Turn on finite_data.", "denoiser"
            )
        return self
