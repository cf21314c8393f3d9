"""The images lab's settings."""

from collections.abc import Callable

from estlab.engine.core.settings import Control, FileName, Settings
from estlab.engine.lab_common.picture_sets import BUILT_IN_SETS, MAX_LATENT, MODELS
from estlab.engine.lab_common.training_curves import ITERATIONS
from estlab.engine.numerics.picture_space import CODE_SIZE

GROUPS = {"Data": True, "Latent walk": False, "Training": False, "Run": False}
SHOWN = 20  # The grid shows this many samples, always from the same z.
_SUBSCRIPTS = "₁₂₃₄₅₆"


def _for(*models: str) -> Callable[["ImagesSettings"], bool]:
    """Return a test of whether the settings train one of these models."""
    return lambda settings: settings.model in models


def _slider(number: int) -> Control:
    """Return the control that shifts one entry of z, counted from 1."""
    return Control(
        "Latent walk",
        f"Shift z{_SUBSCRIPTS[number - 1]}",
        f"Is added to entry {number} of the latent vector, whose entries are standard normal in training.",
        limits=(-20, 20),
        slider=(-5, 5),
        applies=lambda s: s.z_size >= number,
        effect="redraw",
    )


def _end(label: str, how: str) -> Control:
    """Return the control for one end of the walk. `how` says how the mouse chooses it."""
    about = f"One end of the walk: a sample of the grid, counted from 1. {how}"
    return Control("Latent walk", label, about, limits=(1, SHOWN), effect="redraw")


class ImagesSettings(Settings):
    """The pictures, the model and its training. The group Latent walk only changes what is shown."""

    dataset: FileName = Control("Data", "Pictures", options=BUILT_IN_SETS, file="pictures").field(
        "faces", "What to learn. A folder's pictures are cut to their middle square, of 32 x 32 pixels."
    )
    model: str = Control("Data", "Train as", options=MODELS).field(
        "gan",
        "G learns from a discriminator (GAN), by undoing an encoder (VAE), or by denoising (diffusion).",
    )
    training_size: int = Control(
        "Data", "At most", unit="pictures", limits=(2, 20_000), slider=(10, 20_000), log=True
    ).field(20_000, "How many of the pictures the networks see. With a few dozen, G learns them by heart.")
    walk_from: int = _end("From sample", "In the view Walk, click a sample to choose it.").field(1)
    walk_to: int = _end("To sample", "In the view Walk, shift-click a sample to choose it.").field(2)
    blend: float = Control(
        "Latent walk", "Along the walk", limits=(0, 1), slider=(0, 1), effect="redraw"
    ).field(0.0, "Where your own sample lies between the two ends, before the shifts below.")
    z1: float = _slider(1).field(0.0)
    z2: float = _slider(2).field(0.0)
    z3: float = _slider(3).field(0.0)
    z4: float = _slider(4).field(0.0)
    z5: float = _slider(5).field(0.0)
    z6: float = _slider(6).field(0.0)
    rate: float = Control(
        "Training", "Learning rate", limits=(0, 1), slider=(1e-5, 0.1), log=True, effect="branch"
    ).field(0.002, "Adam's step size.")
    decay_after: int = Control("Training", "Decay after", limits=(0, 200_000), effect="branch").field(
        4000, "From this iteration on, the rate falls as 1/iteration. With 0 it never falls."
    )
    r1: float = Control(
        "Training", "R1 penalty γ", limits=(0, 1000), slider=(0, 10), applies=_for("gan"), effect="branch"
    ).field(1.0, "Keeps D flat at real pictures. Without it, the two networks chase each other.")
    decoder_sd: float = Control(
        "Training",
        "Decoder's sd",
        limits=(0.01, 10),
        slider=(0.05, 2),
        log=True,
        applies=_for("vae"),
        effect="branch",
    ).field(
        0.25, "The error that the VAE allows in a coefficient. Less gives better copies, and worse samples."
    )
    batch: int = Control("Training", "Batch size", limits=(1, 512), effect="branch").field(
        64, "Pictures in each update."
    )
    latent_size: int = Control(
        "Training", "Latent size", limits=(1, MAX_LATENT), slider=(1, 64), applies=_for("gan", "vae")
    ).field(
        24, "The entries of z. The pictures that G can make lie on a surface of at most this many dimensions."
    )
    iterations: int = ITERATIONS.field(6000)

    @property
    def is_diffusion(self) -> bool:
        return self.model == "diffusion"

    @property
    def z_size(self) -> int:
        """The entries of z. A diffusion model's z is its first noise, with an entry for each component."""
        return CODE_SIZE if self.is_diffusion else self.latent_size

    @property
    def shifts(self) -> tuple[float, ...]:
        """What the sliders add to the first entries of z, as far as z has them."""
        return (self.z1, self.z2, self.z3, self.z4, self.z5, self.z6)[: self.z_size]
