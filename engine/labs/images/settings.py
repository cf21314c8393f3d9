"""The images lab's settings."""

from typing import Annotated

from engine.core.settings import Control, FileName, Settings
from engine.parts.picture_sets import MAX_LATENT, MODELS, SHIPPED_SETS
from engine.parts.training_curves import ITERATIONS

GROUPS = {"Data": True, "Latent walk": True, "Training": False, "Run": False}
SHOWN = 20  # samples in the fixed grid
SLIDERS = ("z1", "z2", "z3", "z4", "z5", "z6")


def _is_gan(settings: "ImagesSettings") -> bool:
    return settings.model == "gan"


def _slider(number: int) -> Control:
    return Control(
        "Latent walk",
        f"Shift z{'₁₂₃₄₅₆'[number - 1]}",
        f"Is added to entry {number} of the latent vector, whose entries are standard normal in training.",
        limits=(-20, 20),
        slider=(-5, 5),
        applies=lambda s: s.latent_size >= number,
        effect="redraw",
    )


def _end(label: str, how: str) -> Control:
    about = f"One end of the walk: a sample of the grid, counted from 1. {how}"
    return Control("Latent walk", label, about, limits=(1, SHOWN), effect="redraw")


class ImagesSettings(Settings):
    dataset: Annotated[
        FileName,
        Control(
            "Data",
            "Pictures",
            "What to learn. A folder's pictures are cut to their middle square, of 32 x 32 pixels.",
            options=SHIPPED_SETS,
            file="pictures",
        ),
    ] = "faces"
    model: Annotated[
        str,
        Control(
            "Data",
            "Train as",
            "The same generator learns from a discriminator (GAN), or by undoing an encoder (VAE).",
            options=MODELS,
        ),
    ] = "gan"
    training_size: Annotated[
        int,
        Control(
            "Data",
            "At most",
            "How many of the pictures the networks see. With a few dozen, G learns them by heart.",
            unit="pictures",
            limits=(2, 20_000),
            slider=(10, 20_000),
            log=True,
        ),
    ] = 20_000
    walk_from: Annotated[int, _end("From sample", "Click a sample to choose it.")] = 1
    walk_to: Annotated[int, _end("To sample", "Shift-click a sample to choose it.")] = 2
    blend: Annotated[
        float,
        Control(
            "Latent walk",
            "Along the walk",
            "Where your own sample lies between the two ends, before the shifts below.",
            limits=(0, 1),
            slider=(0, 1),
            effect="redraw",
        ),
    ] = 0.0
    z1: Annotated[float, _slider(1)] = 0.0
    z2: Annotated[float, _slider(2)] = 0.0
    z3: Annotated[float, _slider(3)] = 0.0
    z4: Annotated[float, _slider(4)] = 0.0
    z5: Annotated[float, _slider(5)] = 0.0
    z6: Annotated[float, _slider(6)] = 0.0
    rate: Annotated[
        float,
        Control(
            "Training",
            "Learning rate",
            "Adam's step size, for both networks.",
            limits=(0, 1),
            slider=(1e-5, 0.1),
            log=True,
            effect="branch",
        ),
    ] = 0.002
    decay_after: Annotated[
        int,
        Control(
            "Training",
            "Decay after",
            "From this iteration on, the rate falls as 1/t. With 0 it never falls.",
            limits=(0, 200_000),
            effect="branch",
        ),
    ] = 4000
    r1: Annotated[
        float,
        Control(
            "Training",
            "R1 penalty γ",
            "Keeps D flat at real pictures. Without it, the two networks chase each other.",
            limits=(0, 1000),
            slider=(0, 10),
            applies=_is_gan,
            effect="branch",
        ),
    ] = 1.0
    decoder_sd: Annotated[
        float,
        Control(
            "Training",
            "Decoder's sd",
            "The error that the VAE allows in a coefficient. Less gives better copies, and worse samples.",
            limits=(0.01, 10),
            slider=(0.05, 2),
            log=True,
            applies=lambda s: not _is_gan(s),
            effect="branch",
        ),
    ] = 0.25
    batch: Annotated[
        int,
        Control("Training", "Batch size", "Pictures in each update.", limits=(1, 512), effect="branch"),
    ] = 64
    latent_size: Annotated[
        int,
        Control(
            "Training",
            "Latent size",
            "The entries of z. The pictures that G can make lie on a surface of this many dimensions.",
            limits=(1, MAX_LATENT),
            slider=(1, 64),
        ),
    ] = 24
    iterations: Annotated[int, ITERATIONS] = 6000
