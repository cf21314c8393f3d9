"""The restore lab's settings."""

from collections.abc import Callable
from typing import Self

import numpy as np
from pydantic import model_validator

from engine.core.data_file import DataFile
from engine.core.errors import InputError
from engine.core.settings import Control, FileName, Settings
from engine.numerics.picture_space import SIDE
from engine.parts.picture_sets import HELD_OUT, MODELS, SHIPPED_SETS, channels_of, unseen_pictures

GROUPS = {"Task": True, "Picture": True, "Generators": False, "Search": False, "Sweep": False, "Run": False}
TASKS = {
    "projections": "Random projections",
    "inpaint": "Inpainting",
    "deblur": "Deblurring",
    "superresolve": "Super-resolution",
    "denoise": "Denoising",
    "dequantize": "De-quantization",
    "colorize": "Colorization",
    "separate": "Separation",
}
# The setting that makes each task hard. Its sweep is the setting of that name plus _sweep.
SEVERITY = {
    "projections": "projections",
    "inpaint": "hole",
    "deblur": "blur_sd",
    "superresolve": "low_side",
    "denoise": "denoise_sd",
    "dequantize": "bits",
    "colorize": "noise_sd",
    "separate": "noise_sd",
}
MOST_POINTS = 10

_PROJECTIONS, _HOLE, _BLUR, _SIDE, _BITS, _NOISE = (1, 1000), (0, 30), (0.1, 16), (1, 32), (1, 8), (0, 2)
_LEAST_NOISE = (0.001, 2)  # a sweep over the noise has a logarithmic axis


def _for(*tasks: str) -> Callable[["RestoreSettings"], bool]:
    return lambda settings: settings.task in tasks


def _has_picture(settings: "RestoreSettings") -> bool:
    return bool(settings.picture)


def _sweep(key: str, label: str, limits: tuple[float, float]) -> Control:
    about = f"The values of {key} at which every method is scored. An empty list turns the sweep off."
    return Control(
        "Sweep", label, about, limits=limits, longest=MOST_POINTS, applies=lambda s: SEVERITY[s.task] == key
    )


def _noise(about: str, *tasks: str) -> Control:
    return Control(
        "Task", "Noise sd σ", about, limits=_NOISE, slider=(0.005, 1), log=True, applies=_for(*tasks)
    )


def _crop(label: str, about: str, least: float) -> Control:
    return Control("Picture", label, about, limits=(least, 1), slider=(least, 1), applies=_has_picture)


def _generator(model: str) -> Control:
    return Control(
        "Generators",
        MODELS[model],
        f"A {MODELS[model]} that the Images lab saved. Without one, the one that ships for the set is used.",
        options={"": "Built in"},
        file="generator",
        applies=lambda s: model in s.priors,
    )


class RestoreSettings(Settings):
    task: str = Control("Task", "Task", options=TASKS).field(
        "projections", "What F does to the picture: Y = F(X) + noise."
    )
    projections: int = Control(
        "Task", "Projections", limits=_PROJECTIONS, slider=(1, 400), log=True, applies=_for("projections")
    ).field(
        25, "How many numbers are measured, along random orthonormal directions. A colour picture has 3,072."
    )
    hole: int = Control("Task", "Hole", unit="px", limits=_HOLE, slider=_HOLE, applies=_for("inpaint")).field(
        16, "The side of the square that is hidden in the middle."
    )
    mask: tuple[int, ...] = Control(
        "Task",
        "Paint on “Observed”; Shift erases",
        limits=(0, SIDE * SIDE - 1),
        longest=SIDE * SIDE,
        widget="painted",
        applies=_for("inpaint"),
    ).field((), "More pixels to hide, numbered from 0 along the rows. Paint them on the observed picture.")
    blur_sd: float = Control(
        "Task", "Blur sd", unit="px", limits=_BLUR, slider=(0.5, 8), applies=_for("deblur")
    ).field(2.0, "The width of the Gaussian blur, which reflects at the edges.")
    low_side: int = Control(
        "Task", "Observed side", unit="px", limits=_SIDE, slider=(1, 16), applies=_for("superresolve")
    ).field(8, "The width of the small picture. Each of its pixels is the mean of a block of the 32 x 32.")
    bits: int = Control("Task", "Bits", limits=_BITS, slider=(1, 6), applies=_for("dequantize")).field(
        1, "What is kept of each colour of each pixel. No noise is added."
    )
    noise_sd: float = _noise(
        "White noise on each observed number. Pixels lie between 0 and 1.",
        *("projections", "inpaint", "superresolve", "colorize", "separate"),
    ).field(0.02)
    blur_noise_sd: float = _noise("White noise on the blurred picture.", "deblur").field(0.05)
    denoise_sd: float = _noise("The white noise that is to be removed.", "denoise").field(0.3)
    dataset: FileName = Control("Picture", "Pictures", options=SHIPPED_SETS, file="pictures").field(
        "faces",
        "The set whose held-out pictures are restored. The LMMSE rule learns from its other pictures.",
    )
    picture: FileName = Control("Picture", "Show", options={"": "A held-out one"}, file="picture").field(
        "", "A picture file to restore in place of a held-out picture. The means do not include it."
    )
    image: int = Control(
        "Picture",
        "Number",
        limits=(1, HELD_OUT),
        slider=(1, 40),
        applies=lambda s: not s.picture or s.task == "separate",
    ).field(1, "Which held-out picture is shown. Past the last one, the count starts again.")
    crop_size: float = _crop("Crop size", "The square's side, over the picture's shorter one.", 0.05).field(
        1.0
    )
    crop_x: float = _crop("Crop across", "The middle of the square, from the left.", 0).field(0.5)
    crop_y: float = _crop("Crop down", "The middle of the square, from the top.", 0).field(0.5)
    priors: tuple[str, ...] = Control("Generators", "Priors", options=MODELS).field(
        ("gan", "vae"), "The generators to search: one network, trained in two ways."
    )
    gan_file: FileName = _generator("gan").field("")
    vae_file: FileName = _generator("vae").field("")
    restarts: int = Control("Search", "Restarts", limits=(1, 12), slider=(1, 12)).field(
        8, "The search starts from this many of the best among 2,000 samples. The lowest final cost wins."
    )
    search_steps: int = Control("Search", "Steps", limits=(1, 1000), slider=(1, 1000), log=True).field(
        120, "Steps of Adam from each start."
    )
    search_rate: float = Control("Search", "Rate", limits=(0, 2), slider=(0.01, 1), log=True).field(
        0.08, "Adam's first step size. It falls to 0."
    )
    tolerance: float = Control("Search", "Tolerance", limits=(0.01, 1000), slider=(0.1, 100), log=True).field(
        1.0, "Multiplies s in the cost ‖y − F(G(z))‖²/s² + ‖z‖². The larger it is, the more the prior counts."
    )
    count: int = Control("Sweep", "Pictures scored", limits=(1, HELD_OUT), slider=(1, HELD_OUT)).field(
        30, "The held-out pictures behind each mean. A small folder holds out fewer."
    )
    projections_sweep: tuple[int, ...] = _sweep("projections", "Projections", _PROJECTIONS).field((
        2, 5, 10, 25, 50, 100, 300,
    ))  # fmt: skip
    hole_sweep: tuple[int, ...] = _sweep("hole", "Hole", _HOLE).field((4, 8, 12, 16, 22, 28))
    blur_sd_sweep: tuple[float, ...] = _sweep("blur_sd", "Blur sd", _BLUR).field((0.5, 1, 2, 4, 8))
    low_side_sweep: tuple[int, ...] = _sweep("low_side", "Observed side", _SIDE).field((2, 4, 8, 16))
    denoise_sd_sweep: tuple[float, ...] = _sweep("denoise_sd", "Noise sd", _LEAST_NOISE).field((
        0.03, 0.1, 0.3, 1,
    ))  # fmt: skip
    bits_sweep: tuple[int, ...] = _sweep("bits", "Bits", _BITS).field((1, 2, 3, 4))
    noise_sd_sweep: tuple[float, ...] = _sweep("noise_sd", "Noise sd", _LEAST_NOISE).field((
        0.005, 0.02, 0.06, 0.2, 0.6,
    ))  # fmt: skip
    speed: str = Control(
        "Run",
        "Speed",
        options={**{str(rate): f"{rate} steps/s" for rate in (3, 10, 30, 100)}, "max": "Flat out"},
        effect="redraw",
    ).field("100", "How fast the window plays the search. The command line ignores it.")

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.task == "colorize":
            if channels_of(self.dataset) == 1:
                raise InputError(
                    "task colorize needs colour pictures, and those of dataset are grey.", "task"
                )
            if (
                isinstance(self.picture, DataFile)
                and not np.ptp(self.picture.arrays["pixels"], axis=-1).any()
            ):
                raise InputError(
                    "task colorize needs a colour picture to score by, and picture is grey.", "task"
                )
        for model in MODELS:
            file = getattr(self, key := f"{model}_file")
            if file and (held := str(file.arrays["model"])) != model:
                raise InputError(f"{key}: {file.name} holds a {MODELS[held]}. Give it as {held}_file.", key)
            if file and not len(unseen_pictures(self.dataset, self.generator_files)):
                raise InputError(f"{key}: {file.name} was trained on every held-out picture of dataset.", key)
        return self

    @property
    def generator_files(self) -> tuple[DataFile, ...]:
        return tuple(file for file in (self.gan_file, self.vae_file) if isinstance(file, DataFile))

    @property
    def models(self) -> tuple[str, ...]:
        """The priors that have a generator. None ships for a folder."""
        return tuple(m for m in self.priors if getattr(self, f"{m}_file") or self.dataset in SHIPPED_SETS)

    @property
    def severity(self) -> str:
        return SEVERITY[self.task]

    @property
    def noise(self) -> float:
        own = {"deblur": self.blur_noise_sd, "denoise": self.denoise_sd, "dequantize": 0.0}
        return own.get(self.task, self.noise_sd)
