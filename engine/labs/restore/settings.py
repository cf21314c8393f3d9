"""The restore lab's settings."""

from collections.abc import Callable, Mapping
from typing import Any, Self

from pydantic import model_validator

from estlab.engine.core import Array
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Control, FileName, Settings
from estlab.engine.lab_common.picture_sets import (
    BUILT_IN_SETS,
    HELD_OUT,
    MODEL_NOUNS,
    MODELS,
    ONE_PASS_MODELS,
    channels_of,
    picture_set,
    unseen_pictures,
)
from estlab.engine.labs.restore.given_pictures import (
    CAT,
    GRID,
    LARGEST,
    Framing,
    PictureRegion,
    box_about,
    built_in_cat,
    distances,
    hidden_in_photo,
)
from estlab.engine.labs.restore.mixture import FEWEST_MEMBERS
from estlab.engine.labs.restore.patch_prior import PATCH
from estlab.engine.numerics.picture_space import SIDE, is_grey

# Each group of the form has whether it starts open.
GROUPS = {
    "Task": True,
    "Picture": True,
    "Methods": True,
    "Wrong model": False,
    "Search": False,
    "Sweep": False,
    "Run": False,
}
PHOTOS = "photos"  # With this `dataset`, the lab restores one photograph at its own size.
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
# The same for photographs, which have only these tasks and no sweeps.
PHOTO_SEVERITY = {
    "denoise": "denoise_sd",
    "deblur": "blur_sd",
    "inpaint": "lost",
    "superresolve": "factor",
    "dequantize": "bits",
}
MOST_POINTS = 10  # Each point of a sweep restores all the pictures again.
MOST_ZOOM = 16

# A setting and its sweep share these limits.
_PROJECTIONS = (1, 1000)
_HOLE = (0, 30)
_BLUR = (0.1, 16)
_SIDE = (1, SIDE)
_BITS = (1, 8)
_ASSUMED_OVER_TRUE = (0.1, 10)
_NOISE = (0, 2)
_SWEPT_NOISE = (0.001, 2)  # It cannot be 0, since its axis is logarithmic.

# A photograph starts with this milder damage, in place of the defaults for small pictures.
_MILD_FOR_PHOTOS = {"denoise_sd": 0.1, "blur_sd": 1.5, "blur_noise_sd": 0.02, "bits": 2}
_MOST_LOST_ON_SLIDER = 0.95
_OUTSIDE = 2  # A picture is outside a prior at so many times the farthest held-out picture's distance.

Limits = tuple[float, float]
Applies = Callable[["RestoreSettings"], bool]  # A setting is shown only if it has an effect.


def _for(*tasks: str) -> Applies:
    return lambda s: s.task in tasks


def _for_sets(task: str) -> Applies:
    return lambda s: s.task == task and not s.is_photo


def _for_photos(task: str) -> Applies:
    return lambda s: s.task == task and s.is_photo


def _on_sets(s: "RestoreSettings") -> bool:
    return not s.is_photo


def _is_cropped(s: "RestoreSettings") -> bool:
    """Tell whether only a part of the user's picture is used."""
    if not s.picture:
        return False
    return not s.is_photo or (s.oversize == "crop" and s.framing.is_oversize)


def _sweep(key: str, label: str, limits: Limits) -> Control:
    """Give the control for the list of values through which the setting `key` is swept."""
    return Control(
        "Sweep",
        label,
        f"The values of {key} at which every method is scored. An empty list turns the sweep off.",
        limits=limits,
        longest=MOST_POINTS,
        applies=lambda s: not s.is_photo and SEVERITY[s.task] == key,
    )


def _search(label: str, limits: Limits, slider: Limits, log: bool = True) -> Control:
    """Give the control for a number in the search over z."""
    return Control("Search", label, limits=limits, slider=slider, log=log, applies=lambda s: bool(s.models))


def _assumed(label: str, applies: Applies) -> Control:
    """Give the control for a factor by which the methods are misled."""
    return Control(
        "Wrong model",
        label,
        unit="× true",
        limits=_ASSUMED_OVER_TRUE,
        slider=(0.25, 4),
        log=True,
        applies=applies,
    )


def _mask(side: int, applies: Applies) -> Control:
    """Give the control for the painted cells of a grid with so many cells a side."""
    label = "Paint on “Observed”; Shift erases"
    return Control("Task", label, limits=(0, side**2 - 1), longest=side**2, widget="painted", applies=applies)


def _dragged(label: str) -> Control:
    """Give the control for a place on a photograph, which the mouse also moves."""
    return Control("Run", label, limits=(0, 1), slider=(0, 1), effect="redraw", applies=lambda s: s.is_photo)


def _noise(about: str, *tasks: str) -> Control:
    """Give the control for the noise of these tasks."""
    return Control(
        "Task", "Noise sd σ", about, limits=_NOISE, slider=(0.005, 1), log=True, applies=_for(*tasks)
    )


def _crop(label: str, about: str, least: float, applies: Applies = _is_cropped) -> Control:
    """Give the control for the place or the size of a crop, as a share of the picture."""
    return Control("Picture", label, about, limits=(least, 1), slider=(least, 1), applies=applies)


def _generator(model: str) -> Control:
    """Give the control for the user's own generator of this kind."""
    return Control(
        "Search",
        MODELS[model],
        f"A {MODEL_NOUNS[model]} that the Images lab saved. Without one, the set's built-in one is used.",
        options={"": "Built in"},
        file="generator",
        applies=lambda s: model in s.priors and not s.is_photo,
    )


class RestoreSettings(Settings):
    task: str = Control("Task", "Task", options=TASKS).field(
        "projections", "What F does to the picture: Y = F(X) + noise. For photos, the default is denoise."
    )
    projections: int = Control(
        "Task", "Projections", limits=_PROJECTIONS, slider=(1, 400), log=True, applies=_for("projections")
    ).field(
        25, "How many numbers are measured, along random orthonormal directions. A colour picture has 3,072."
    )
    hole: int = Control(
        "Task", "Hole", unit="px", limits=_HOLE, slider=_HOLE, applies=_for_sets("inpaint")
    ).field(16, "The side of the square that is hidden in the middle.")
    mask: tuple[int, ...] = _mask(SIDE, _for_sets("inpaint")).field(
        (), "More pixels to hide, numbered from 0 along the rows. Paint them on the observed picture."
    )
    lost: float = Control(
        "Task",
        "Share lost",
        limits=(0, 1),
        slider=(0, _MOST_LOST_ON_SLIDER),
        applies=lambda s: s.is_photo and s.task == "inpaint" and s.has_truth,
    ).field(0.7, "The share of a photograph's pixels that are lost at random.")
    photo_mask: tuple[int, ...] = _mask(GRID, _for_photos("inpaint")).field(
        (), f"The painted cells of a photograph, numbered from 0 along the rows of a {GRID} x {GRID} grid."
    )
    blur_sd: float = Control(
        "Task", "Blur sd", unit="px", limits=_BLUR, slider=(0.5, 8), applies=_for("deblur")
    ).field(2.0, "The width of the Gaussian blur, which reflects at the edges.")
    low_side: int = Control(
        "Task",
        "Observed side",
        unit="px",
        limits=_SIDE,
        slider=(1, 16),
        applies=_for_sets("superresolve"),
    ).field(8, "The width of the small picture. Each of its pixels is the mean of a block of the 32 x 32.")
    factor: int = Control(
        "Task", "Enlargement", limits=(2, 4), slider=(2, 4), applies=_for_photos("superresolve")
    ).field(2, "How many times wider the restored photograph is than the observed one.")
    bits: int = Control("Task", "Bits", limits=_BITS, slider=(1, 6), applies=_for("dequantize")).field(
        1, "What is kept of each colour of each pixel. No noise is added."
    )
    noise_sd: float = _noise(
        "White noise on each observed number. Pixels lie between 0 and 1.",
        "projections",
        "inpaint",
        "superresolve",
        "colorize",
        "separate",
    ).field(0.02)
    blur_noise_sd: float = _noise("White noise on the blurred picture.", "deblur").field(0.05)
    denoise_sd: float = _noise("The white noise that is to be removed.", "denoise").field(0.3)
    dataset: FileName = Control(
        "Picture", "Pictures", options={**BUILT_IN_SETS, PHOTOS: "Photographs"}, file="pictures"
    ).field(
        "faces", "What the methods learn from. A set has small pictures; a photograph keeps its own size."
    )
    picture: FileName = Control(
        "Picture", "Show", options={"": "A held-out one", CAT: "A cat"}, file="picture"
    ).field("", "A picture file to restore in place of a held-out picture. The means do not include it.")
    degraded: bool = Control(
        "Picture", "It is degraded already", applies=lambda s: s.is_photo and bool(s.picture)
    ).field(False, "Your photograph is the observation itself, and the task says what has happened to it.")
    image: int = Control(
        "Picture",
        "Number",
        limits=(1, HELD_OUT),
        slider=(1, 40),
        applies=lambda s: not s.picture or s.task == "separate",
    ).field(1, "Which held-out picture is shown. Past the last one, the count starts again.")
    oversize: str = Control(
        "Picture",
        "Too large",
        options={"shrink": "Shrink it", "crop": "Crop it"},
        applies=lambda s: s.is_photo and s.framing.is_oversize,
    ).field("shrink", f"What is done to a photograph with more than {LARGEST} pixels a side.")
    crop_size: float = _crop(
        "Crop size",
        "The square's side, over the picture's shorter one.",
        0.05,
        lambda s: bool(s.picture) and not s.is_photo,
    ).field(1.0)
    crop_x: float = _crop("Crop across", "The middle of the crop, from the left.", 0).field(0.5)
    crop_y: float = _crop("Crop down", "The middle of the crop, from the top.", 0).field(0.5)
    zoom: float = Control(
        "Picture",
        "Zoom",
        limits=(1, MOST_ZOOM),
        slider=(1, MOST_ZOOM),
        log=True,
        effect="redraw",
        applies=lambda s: s.is_photo,
    ).field(1.0, "Enlarges all the photographs alike. The mouse wheel does it too.")
    zoom_x: float = _dragged("Zoom across").field(0.5, "The middle of the enlarged part, from the left.")
    zoom_y: float = _dragged("Zoom down").field(0.5, "The middle of the enlarged part, from the top.")
    divider: float = _dragged("Divider").field(0.5, "Where the observed photograph meets the restored one.")
    priors: tuple[str, ...] = Control(
        "Methods", "Priors", options={**MODELS, "mixture": "Mixture"}, applies=_on_sets
    ).field(
        ("gan", "vae", "mixture"), "The models of pictures: three generators, and a mixture of Gaussians."
    )
    components: int = Control(
        "Methods",
        "Components (0: auto)",
        limits=(0, 200),
        slider=(0, 60),
        applies=lambda s: "mixture" in s.priors and not s.is_photo,
    ).field(0, "The mixture's Gaussians. 1 gives the LMMSE rule, and 0 takes as many as suit the set.")
    network: bool = Control("Methods", "Train a network on pairs", applies=_on_sets).field(
        False, "Adds a network that learns from (degraded, clean) pairs to correct the LMMSE estimate."
    )
    network_steps: int = Control(
        "Methods",
        "Training steps",
        limits=(30, 20_000),
        slider=(30, 10_000),
        log=True,
        applies=lambda s: s.network and not s.is_photo,
    ).field(900, "The network's steps of Adam, each on 128 pairs.")
    assumed_blur: float = _assumed("Assumed blur", lambda s: s.task == "deblur" and s.has_truth).field(
        1.0, "The width of the blur that the methods are told, over the true width."
    )
    assumed_noise: float = _assumed("Assumed noise", lambda s: s.task != "dequantize" and s.has_truth).field(
        1.0, "The noise sd that the methods are told, over the true sd."
    )
    pairs: str = Control(
        "Wrong model",
        "Pairs from",
        options={"true": "The true F", "assumed": "The assumed F"},
        applies=lambda s: s.network and s.task != "dequantize" and not s.is_photo,
    ).field(
        "true", "Whether the network's pairs are measured, or are simulated with the assumed blur and noise."
    )
    gan_file: FileName = _generator("gan").field("")
    vae_file: FileName = _generator("vae").field("")
    diffusion_file: FileName = _generator("diffusion").field("")
    restarts: int = _search("Restarts", (1, 12), (1, 12), log=False).field(
        8, "The search starts from this many of the best among 2,000 samples. The lowest final cost wins."
    )
    search_steps: int = _search("Steps", (1, 1000), (1, 1000)).field(120, "Steps of Adam from each start.")
    search_rate: float = _search("Rate", (0, 2), (0.01, 1)).field(
        0.08, "Adam's first step size. It falls to 0."
    )
    tolerance: float = _search("Tolerance", (0.01, 1000), (0.1, 100)).field(
        1.0, "Multiplies s in the cost ‖y − F(G(z))‖²/s² + ‖z‖². The larger it is, the more the prior counts."
    )
    count: int = Control(
        "Sweep", "Pictures scored", limits=(1, HELD_OUT), slider=(1, HELD_OUT), applies=_on_sets
    ).field(30, "The held-out pictures behind each mean. A small folder holds out fewer.")
    projections_sweep: tuple[int, ...] = _sweep("projections", "Projections", _PROJECTIONS).field((
        2, 5, 10, 25, 50, 100, 300,
    ))  # fmt: skip
    hole_sweep: tuple[int, ...] = _sweep("hole", "Hole", _HOLE).field((4, 8, 12, 16, 22, 28))
    blur_sd_sweep: tuple[float, ...] = _sweep("blur_sd", "Blur sd", _BLUR).field((0.5, 1, 2, 4, 8))
    low_side_sweep: tuple[int, ...] = _sweep("low_side", "Observed side", _SIDE).field((2, 4, 8, 16))
    denoise_sd_sweep: tuple[float, ...] = _sweep("denoise_sd", "Noise sd", _SWEPT_NOISE).field((
        0.03, 0.1, 0.3, 1,
    ))  # fmt: skip
    bits_sweep: tuple[int, ...] = _sweep("bits", "Bits", _BITS).field((1, 2, 3, 4))
    noise_sd_sweep: tuple[float, ...] = _sweep("noise_sd", "Noise sd", _SWEPT_NOISE).field((
        0.005, 0.02, 0.06, 0.2, 0.6,
    ))  # fmt: skip
    assumed_blur_sweep: tuple[float, ...] = Control(
        "Sweep",
        "Assumed blur",
        limits=_ASSUMED_OVER_TRUE,
        longest=MOST_POINTS,
        suggested=(0.5, 0.7, 1, 1.2, 1.5),
        applies=_for_sets("deblur"),
    ).field((), "The values of assumed_blur at which every method is scored.")
    training_sweep: tuple[int, ...] = Control(
        "Sweep",
        "Training pictures",
        limits=(16, 20_000),
        longest=MOST_POINTS,
        suggested=(30, 100, 300, 1000),
        applies=_on_sets,
    ).field(
        (),
        "Numbers of pictures from which LMMSE, the mixture and the network learn anew.",
    )
    speed: str = Control(
        "Run",
        "Speed",
        options={
            "3": "3 steps/s",
            "10": "10 steps/s",
            "30": "30 steps/s",
            "100": "100 steps/s",
            "max": "Flat out",
        },
        effect="redraw",
        applies=_on_sets,
    ).field("100", "How fast the window plays the search. The command line ignores it.")

    @model_validator(mode="before")
    @classmethod
    def _photos_are_denoised(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Give photographs a default task that they have."""
        return {"task": "denoise", **values} if values.get("dataset") == PHOTOS else values

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        """Refuse settings that are each allowed, but make no problem together."""
        if self.is_photo:
            self._check_photo()
        else:
            self._check_components()
            self._check_colour()
            self._check_generators()
        return self

    def _check_photo(self) -> None:
        if self.task not in PHOTO_SEVERITY:
            offered = ", ".join(PHOTO_SEVERITY)
            raise InputError(
                f"task {self.task} needs a prior of whole pictures, and that of photographs knows only "
                f"small patches. Choose one of {offered}, or another dataset.",
                "task",
            )
        height, width = self.framing.size
        if min(height, width) < PATCH:
            raise InputError(
                f"picture has {width} x {height} pixels here, and one patch needs {PATCH} x {PATCH}.",
                "picture",
            )
        if self.task == "inpaint" and self.hidden_in_photo().all():
            key = "lost" if self.has_truth and self.lost > _MOST_LOST_ON_SLIDER else "photo_mask"
            raise InputError(
                f"{key} hides every pixel of the photograph. Leave some to restore it from.", key
            )

    def _check_components(self) -> None:
        if self.components <= 1 or "mixture" not in self.priors:
            return
        count = len(picture_set(self.dataset).training)
        most = count // FEWEST_MEMBERS
        if self.components > most:
            raise InputError(
                f"components is {self.components}, and {count:,} training pictures support at most "
                f"{most}. Each component needs {FEWEST_MEMBERS} of them.",
                "components",
            )

    def _check_colour(self) -> None:
        if self.task != "colorize":
            return
        if channels_of(self.dataset) == 1:
            raise InputError("task colorize needs colour pictures, and those of dataset are grey.", "task")
        if self.given_picture and is_grey(self.given_picture.arrays["pixels"]):
            raise InputError("task colorize needs a colour picture to score by, and picture is grey.", "task")

    def _check_generators(self) -> None:
        for model in MODELS:
            file = self.generator_file(model)
            if not isinstance(file, DataFile):
                continue
            key = f"{model}_file"
            held = str(file.arrays["model"])
            if held != model:
                noun = MODEL_NOUNS[held]
                raise InputError(f"{key}: {file.name} holds a {noun}. Give it as {held}_file.", key)
            if not len(unseen_pictures(self.dataset, self.generator_files)):
                raise InputError(f"{key}: {file.name} was trained on every held-out picture of dataset.", key)

    def with_file(self, changes: Mapping[str, Any], dropped: bool = False) -> dict[str, Any]:
        """Give the changes, with what a move to photographs needs besides: a task and milder damage.

        A dropped picture is taken for a photograph, unless the user has set the lab up for another use.
        """
        changes = dict(changes)
        if dropped and "picture" in changes and not self.picture and self.dataset in BUILT_IN_SETS:
            changes["dataset"] = PHOTOS
        if changes.get("dataset") != PHOTOS or self.is_photo:
            return changes
        needed: dict[str, Any] = {"task": self.task if self.task in PHOTO_SEVERITY else "denoise"}
        for key, mild in _MILD_FOR_PHOTOS.items():
            if getattr(self, key) == self.setting(key).default:
                needed[key] = mild
        return needed | changes

    def remark(self) -> str:
        """Tell the user if the given picture is unlike those that the priors learned from."""
        if self.is_photo or not self.given_picture:
            return ""
        typical, farthest, own = distances(self.dataset, self.given_picture, self.crop_box)
        if own <= _OUTSIDE * farthest:
            return ""
        return (
            f"This picture lies outside this prior: {own / typical:.0f} times as far from the mean as is "
            "usual. For a photograph, set Pictures to Photographs."
        )

    @property
    def given_picture(self) -> DataFile | None:
        """Give the picture that is shown in place of a held-out one: the user's own, or the cat."""
        if isinstance(self.picture, DataFile):
            return self.picture
        return built_in_cat() if self.picture == CAT else None

    @property
    def crop_box(self) -> PictureRegion:
        """Give the square of the given picture that stands in for a picture of a set."""
        assert self.given_picture
        height, width, _ = self.given_picture.arrays["pixels"].shape
        side = max(1, round(self.crop_size * min(height, width)))
        return box_about((self.crop_y, self.crop_x), (side, side), (height, width))

    @property
    def is_photo(self) -> bool:
        return self.dataset == PHOTOS

    @property
    def has_truth(self) -> bool:
        """Tell whether the clean picture is known. It is not, for a photograph that is degraded already."""
        return not (self.is_photo and self.picture and self.degraded)

    @property
    def framing(self) -> Framing:
        """Give the photograph, and how it is cropped or shrunk."""
        source = self.given_picture or self.image
        middle = (self.crop_y, self.crop_x) if self.oversize == "crop" else None
        # Only a photograph that is small already grows as it is restored.
        growth = self.factor if self.task == "superresolve" and not self.has_truth else 1
        return Framing(source, middle, growth)

    def hidden_in_photo(self) -> Array:
        """Give (height, width) of bool. A photograph that is degraded already loses only what is painted."""
        lost = self.lost if self.has_truth else 0.0
        return hidden_in_photo(self.framing.size, self.photo_mask, lost, self.seed)

    @property
    def datasets(self) -> tuple[str | DataFile, ...]:
        """Give the set of each picture in x. Separation mixes in a garment, or for clothes a face."""
        if self.task != "separate":
            return (self.dataset,)
        return self.dataset, "faces" if self.dataset == "clothes" else "clothes"

    @property
    def parts(self) -> int:
        """Give the number of pictures in x."""
        return len(self.datasets)

    def generator_file(self, model: str) -> str | DataFile:
        """Give the user's own generator of this kind, or ""."""
        return {"gan": self.gan_file, "vae": self.vae_file, "diffusion": self.diffusion_file}[model]

    @property
    def generator_files(self) -> tuple[DataFile, ...]:
        """Give all the user's own generators."""
        return tuple(file for file in map(self.generator_file, MODELS) if isinstance(file, DataFile))

    @property
    def generators(self) -> tuple[str, ...]:
        """Give the chosen priors that are generators, and have weights. None ship for a folder."""
        if self.is_photo:
            return ()
        chosen = [model for model in MODELS if model in self.priors]
        return tuple(model for model in chosen if self.generator_file(model) or self.dataset in BUILT_IN_SETS)

    @property
    def models(self) -> tuple[str, ...]:
        """Give the generators whose z is searched."""
        return tuple(model for model in self.generators if model in ONE_PASS_MODELS)

    @property
    def has_diffusion(self) -> bool:
        return "diffusion" in self.generators

    @property
    def has_posterior(self) -> bool:
        """Tell whether the mixture's whole posterior is known exactly."""
        return "mixture" in self.priors and self.task not in ("dequantize", "separate")

    @property
    def severity(self) -> str:
        """Give the name of the setting that makes the task hard."""
        return PHOTO_SEVERITY[self.task] if self.is_photo else SEVERITY[self.task]

    @property
    def noise(self) -> float:
        """Give the sd of the task's true noise."""
        by_task = {"deblur": self.blur_noise_sd, "denoise": self.denoise_sd, "dequantize": 0.0}
        return by_task.get(self.task, self.noise_sd)

    @property
    def told_noise(self) -> float:
        """Give the noise sd that the methods are told."""
        return self.noise * self.assumed_noise if self.has_truth else self.noise

    @property
    def told_blur(self) -> float:
        """Give the blur sd that the methods are told."""
        return self.blur_sd * self.assumed_blur if self.has_truth else self.blur_sd

    @property
    def is_misled(self) -> bool:
        """Tell whether the methods are told another noise or blur than the true one."""
        return self.told_noise != self.noise or (self.task == "deblur" and self.told_blur != self.blur_sd)
