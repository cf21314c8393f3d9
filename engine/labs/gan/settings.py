"""The GAN lab's settings. The defaults are a plain GAN on the ring: the preset gan-ring8-plain."""

from typing import ClassVar, Self

from pydantic import model_validator

from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import speed_options
from estlab.engine.core.settings import Control
from estlab.engine.lab_common.points.settings import PointSettings
from estlab.engine.lab_common.training_curves import ITERATIONS
from estlab.engine.labs.gan.typed_loss import typed_term

GROUPS = {
    "Data": True,
    "Loss": True,
    "Training": True,
    "Fine tuning": False,
    "Networks": False,
    "Display": False,
    "Run": False,
}
RATIOS = (0.05, 20.0)  # The view Loss shows r over this range.

# These hold for both networks.
_ACTIVATIONS = {"relu": "ReLU", "leaky_relu": "Leaky ReLU", "tanh": "tanh"}
_RATE_LIMITS = (0, 100)
_RATE_SLIDER = (1e-5, 1)
_DEPTHS = (0, 5)
_WIDTHS = (1, 128)
_UPDATES = (0, 10)


def _is_typed(settings: "GanSettings") -> bool:
    return settings.loss == "typed"


def _uses_adam(settings: "GanSettings") -> bool:
    return settings.optimiser == "adam"


class GanSettings(PointSettings):
    """The game, the training and the networks. The settings of the data are inherited."""

    retired: ClassVar[dict[str, str]] = {"show_loss_shapes": 'The view "loss" shows those shapes.'}

    loss: str = Control(
        "Loss",
        "Loss",
        options={
            "cross_entropy": "Cross-entropy",
            "least_squares": "Least squares",
            "exponential": "Exponential",
            "hinge": "Hinge",
            "wasserstein": "Wasserstein",
            "typed": "Design your own",
        },
        effect="branch",
    ).field(
        "cross_entropy",
        "D maximises the mean of φ(D) on real samples plus the mean of ψ(D) on generated ones. "
        "The view Loss draws the pair, and says whether it is a correct design.",
    )
    phi: str = Control("Loss", "φ(t) =", applies=_is_typed, effect="branch").field(
        "-exp(-t/2)", "D's reward for giving a real sample the raw score t, such as log(sigmoid(t))."
    )
    psi: str = Control("Loss", "ψ(t) =", applies=_is_typed, effect="branch").field(
        "-exp(t/2)", "D's reward for giving a generated sample the raw score t, such as log(1 - sigmoid(t))."
    )
    generator_loss: str = Control(
        "Loss",
        "G's loss",
        options={"non_saturating": "Non-saturating", "minimax": "Minimax"},
        applies=lambda s: s.loss != "wasserstein",
        effect="branch",
    ).field(
        "non_saturating",
        "Minimax minimises ψ, which under cross-entropy is flat where D is sure. "
        "Non-saturating maximises φ instead.",
    )
    r1: float = Control(
        "Loss", "R1 penalty γ", limits=(0, 100), slider=(0.001, 10), log=True, effect="branch"
    ).field(0.01, "Adds γ/2 times D's squared slope at real samples to its loss, which calms the game.")
    lipschitz: float = Control(
        "Loss",
        "Lipschitz penalty λ",
        limits=(0, 100),
        slider=(0, 10),
        applies=lambda s: s.loss == "wasserstein",
        effect="branch",
    ).field(
        1.0, "Penalises a slope of D above 1 between real and generated samples. Without it D has no maximum."
    )
    optimiser: str = Control(
        "Training", "Optimiser", options={"adam": "Adam", "sgd": "SGD"}, effect="branch"
    ).field(
        "adam",
        "SGD steps along the gradient. Adam divides it by its usual size, which hides a vanishing one.",
    )
    d_rate: float = Control(
        "Training", "D's rate μ", limits=_RATE_LIMITS, slider=_RATE_SLIDER, log=True, effect="branch"
    ).field(0.01, "The discriminator's step size. G can only follow a D that keeps up with it.")
    g_rate: float = Control(
        "Training", "G's rate μ", limits=_RATE_LIMITS, slider=_RATE_SLIDER, log=True, effect="branch"
    ).field(0.005, "The generator's step size.")
    d_steps: int = Control("Training", "D updates", limits=_UPDATES, effect="branch").field(
        1, "Updates of D in each iteration. 0 freezes it."
    )
    g_steps: int = Control("Training", "G updates", limits=_UPDATES, effect="branch").field(
        1, "Updates of G in each iteration. 0 freezes it, so that D can close on the optimal D."
    )
    batch: int = Control("Training", "Batch size", limits=(1, 1024), effect="branch").field(
        192, "Real samples, and generated ones, in each update."
    )
    decay_after: int = Control("Fine tuning", "Decay after", limits=(0, 200_000), effect="branch").field(
        1100, "From this iteration on, both rates fall as 1/iteration². 0 keeps them constant."
    )
    average: float = Control("Fine tuning", "G's averaging", limits=(0, 0.9999), effect="branch").field(
        0.99, "The result is an average of G's weights that keeps this share each iteration. 0 is none."
    )
    beta1: float = Control(
        "Fine tuning", "Adam's β₁", limits=(0, 0.999), applies=_uses_adam, effect="branch"
    ).field(0.5, "The memory of the gradient's mean.")
    beta2: float = Control(
        "Fine tuning", "Adam's β₂", limits=(0, 0.9999), applies=_uses_adam, effect="branch"
    ).field(0.99, "The memory of the gradient's size.")
    latent_size: int = Control("Networks", "Latent size", limits=(1, 64), slider=(1, 16)).field(
        2, "The entries of z. With 1, G can only draw a curve."
    )
    latent_law: str = Control(
        "Networks", "Law of z", options={"normal": "Normal", "uniform": "Uniform", "clusters": "Clusters"}
    ).field(
        "normal",
        "N(0, 1), uniform on [−1, 1], or 64 small clusters, in whose gaps G can jump between modes.",
    )
    g_depth: int = Control("Networks", "G's hidden layers", limits=_DEPTHS, slider=_DEPTHS).field(
        4, "With 0, G can only stretch, turn and shift z."
    )
    g_width: int = Control(
        "Networks", "G's width", limits=_WIDTHS, slider=_WIDTHS, applies=lambda s: s.g_depth > 0
    ).field(32, "Units in each of G's hidden layers.")
    g_activation: str = Control(
        "Networks", "G's activation", options=_ACTIVATIONS, applies=lambda s: s.g_depth > 0
    ).field("relu", "The ReLU's flat side lets G send a whole region of z to one narrow mode.")
    d_depth: int = Control("Networks", "D's hidden layers", limits=_DEPTHS, slider=_DEPTHS).field(
        2,
        "With 0 and no waves, D's raw score is linear in x, so it sees little but a difference in the mean.",
    )
    d_width: int = Control(
        "Networks", "D's width", limits=_WIDTHS, slider=_WIDTHS, applies=lambda s: s.d_depth > 0
    ).field(32, "Units in each of D's hidden layers.")
    d_activation: str = Control(
        "Networks", "D's activation", options=_ACTIVATIONS, applies=lambda s: s.d_depth > 0
    ).field(
        "leaky_relu",
        "The leaky ReLU has the slope 0.2 below zero. A plain ReLU can die, and leave G no gradient.",
    )
    d_waves: bool = Control("Networks", "Give D waves").field(
        False, "D also gets 16 sines and 16 cosines of x (Fourier features), with which it sees fine detail."
    )
    waves_after: int = Control(
        "Networks", "Waves after", limits=(0, 200_000), applies=lambda s: s.d_waves, effect="branch"
    ).field(3000, "D learns to use its waves from this iteration on. Too early, and G misses modes.")
    g_start: float = Control("Networks", "G's first offset", limits=(-20, 20), slider=(-6, 6)).field(
        0.0, "Moves the untrained G along every axis. Far from the data, D wins at once."
    )
    curves: tuple[str, ...] = Control(
        "Display",
        "Convergence",
        options={
            "losses": "Losses",
            "scores": "D's mean score",
            "gradients": "Gradient norms",
            "distance": "Distance",
            "modes": "Modes",
        },
        effect="redraw",
    ).field(
        ("losses", "scores", "distance", "modes"),
        "The convergence plots to show. Modes apply to two Gaussians, the ring and the grid.",
    )
    ratio: float = Control(
        "Display", "Ratio r", limits=RATIOS, slider=RATIOS, log=True, effect="redraw"
    ).field(2.0, "The view Loss draws D's reward where generated samples are r times as dense as real ones.")
    mode: int = Control(
        "Display", "Enlarged mode", limits=(1, 25), applies=lambda s: s.has_modes, effect="redraw"
    ).field(1, "The mode that the view Modes enlarges. Click a mode there to choose it.")
    show_diagram: bool = Control("Display", "Explain each phase", effect="redraw").field(
        True, "Shows each phase's sentence and equation."
    )
    speed: str = Control("Run", "Speed", options=speed_options(0.5, 1, 3), effect="redraw").field(
        "1000", "How fast the window plays, in phases or iterations a second. The command line ignores it."
    )
    iterations: int = ITERATIONS.field(4000)

    @model_validator(mode="after")
    def _something_learns(self) -> Self:
        if self.d_steps == 0 and self.g_steps == 0:
            raise InputError("d_steps and g_steps cannot both be 0, or nothing would learn.", "d_steps")
        return self

    @model_validator(mode="after")
    def _formulas_work(self) -> Self:
        for key in ("phi", "psi"):
            try:
                typed_term(getattr(self, key))
            except ValueError as error:
                raise InputError(f"{key} {error}.", key) from None
        return self
