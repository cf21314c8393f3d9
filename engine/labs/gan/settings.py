"""The GAN lab's settings. The defaults are a plain GAN on the ring: the preset gan-ring8-plain."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import model_validator

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import speed_options
from estlab.engine.core.settings import Control, FileName, Settings
from estlab.engine.lab_common.columns import (
    Selection,
    chosen,
    columns_control,
    missing_control,
    usual_names,
)
from estlab.engine.lab_common.training_curves import ITERATIONS
from estlab.engine.labs.gan.loss_design import typed_term

GROUPS = {"Data": True, "Loss": True, "Training": True, "Networks": False, "Display": False, "Run": False}
RATIOS = 0.05, 20.0  # of the densities, in the view Loss

_WIDE_DATA = ("gaussian", "mixture", "two_gaussians")
_ACTIVATIONS = {"relu": "ReLU", "leaky_relu": "Leaky ReLU", "tanh": "tanh"}
_RATE, _RATE_SLIDER = (0, 100), (1e-5, 1)
_DEPTH, _WIDTH, _UPDATES = (0, 5), (1, 128), (0, 10)
_SMILE = (
    *((x, 1.2) for x in (-0.9, 0.9)),
    *((x / 10, round(0.4 * (x / 10) ** 2 - 1.4, 2)) for x in range(-16, 17, 2)),
)


def _has_file(settings: "GanSettings") -> bool:
    return settings.data == "file" and bool(settings.points_file)


def _is_typed(settings: "GanSettings") -> bool:
    return settings.loss == "typed"


def _uses_adam(settings: "GanSettings") -> bool:
    return settings.optimiser == "adam"


class GanSettings(Settings):
    retired: ClassVar[dict[str, str]] = {"show_loss_shapes": 'The view "loss" shows those shapes.'}

    data: str = Control(
        "Data",
        "Real data",
        options={
            "gaussian": "1-D Gaussian",
            "mixture": "1-D mixture",
            "two_gaussians": "Two Gaussians",
            "line": "Line",
            "circle": "Circle",
            "moons": "Moons",
            "spiral": "Spiral",
            "ring8": "Ring of 8",
            "grid25": "Grid of 25",
            "drawn": "Draw your own",
            "file": "From a file",
        },
    ).field("ring8", "The distribution that G must learn.")
    points: tuple[tuple[float, float], ...] = Control(
        "Data", "Drawing", limits=(-3, 3), longest=2000, applies=lambda s: s.data == "drawn"
    ).field(_SMILE, "Points drawn with the mouse. A real sample is one of them, plus noise.")
    points_file: FileName = Control(
        "Data",
        "File",
        options={"": "None yet"},
        file="table",
        roles=("point_columns", "missing"),
        applies=lambda s: s.data == "file",
    ).field("", "A table of points, which are standardised for training.")
    point_columns: tuple[str, ...] = columns_control(
        "Data",
        "Columns",
        "One or two columns. By default they are the first two that hold numbers.",
        2,
        applies=_has_file,
    ).field(())
    missing: tuple[float, ...] = missing_control("Data", applies=_has_file).field(())
    mode_sd: float = Control(
        "Data",
        "Noise sd",
        limits=(0.001, 2),
        slider=(0.01, 0.5),
        log=True,
        applies=lambda s: s.data not in _WIDE_DATA,
    ).field(0.02, "The noise around each mode or curve. The thinner the data, the harder they are to match.")
    data_mean: float = Control(
        "Data", "Mean", limits=(-10, 10), slider=(-4, 4), applies=lambda s: s.data == "gaussian"
    ).field(2.0, "The Gaussian's mean.")
    data_sd: float = Control(
        "Data", "Sd", limits=(0.05, 5), slider=(0.1, 2), applies=lambda s: s.data in _WIDE_DATA
    ).field(0.5, "The standard deviation of each Gaussian.")
    finite_data: bool = Control("Data", "Finite training set").field(
        False, "Draw every batch from one fixed set, which D can learn by heart."
    )
    training_size: int = Control(
        "Data",
        "Set size n",
        limits=(1, 100_000),
        slider=(2, 10_000),
        log=True,
        applies=lambda s: s.finite_data,
    ).field(200, "How many real samples there are.")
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
        "Minimax minimises ψ, which is flat where D is sure. Non-saturating maximises φ instead.",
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
        "Training", "D's rate μ", limits=_RATE, slider=_RATE_SLIDER, log=True, effect="branch"
    ).field(0.01, "The discriminator's step size. G can only follow a D that keeps up with it.")
    g_rate: float = Control(
        "Training", "G's rate μ", limits=_RATE, slider=_RATE_SLIDER, log=True, effect="branch"
    ).field(0.005, "The generator's step size.")
    d_steps: int = Control("Training", "D updates", limits=_UPDATES, effect="branch").field(
        1, "Updates of D in each iteration. 0 freezes it."
    )
    g_steps: int = Control("Training", "G updates", limits=_UPDATES, effect="branch").field(
        1, "Updates of G in each iteration. 0 freezes it, and D then closes on the optimal D."
    )
    batch: int = Control("Training", "Batch size", limits=(1, 1024), effect="branch").field(
        192, "Real samples, and generated ones, in each update."
    )
    decay_after: int = Control("Training", "Decay after", limits=(0, 200_000), effect="branch").field(
        1100, "From this iteration on, both rates fall as 1/t². 0 keeps them constant."
    )
    average: float = Control("Training", "G's averaging", limits=(0, 0.9999), effect="branch").field(
        0.99, "The result is an average of G's weights that keeps this share each iteration. 0 is none."
    )
    beta1: float = Control(
        "Training", "Adam's β₁", limits=(0, 0.999), applies=_uses_adam, effect="branch"
    ).field(0.5, "The memory of the gradient's mean.")
    beta2: float = Control(
        "Training", "Adam's β₂", limits=(0, 0.9999), applies=_uses_adam, effect="branch"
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
    g_depth: int = Control("Networks", "G's hidden layers", limits=_DEPTH, slider=_DEPTH).field(
        4, "With 0, G is a straight line."
    )
    g_width: int = Control(
        "Networks", "G's width", limits=_WIDTH, slider=_WIDTH, applies=lambda s: s.g_depth > 0
    ).field(32, "Units in each of G's hidden layers.")
    g_activation: str = Control(
        "Networks", "G's activation", options=_ACTIVATIONS, applies=lambda s: s.g_depth > 0
    ).field("relu", "The ReLU's flat side lets G send a whole region of z to one narrow mode.")
    d_depth: int = Control("Networks", "D's hidden layers", limits=_DEPTH, slider=_DEPTH).field(
        2, "With 0, D sees only a difference in the mean."
    )
    d_width: int = Control(
        "Networks", "D's width", limits=_WIDTH, slider=_WIDTH, applies=lambda s: s.d_depth > 0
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
            "scores": "Mean D",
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

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        return super().of({"data": "file", **values} if values.get("points_file") else values)

    @property
    def has_modes(self) -> bool:
        return self.data in ("two_gaussians", "ring8", "grid25")

    @property
    def given_points(self) -> Selection | None:
        if self.data != "file" or not isinstance(self.points_file, DataFile):
            return None
        return chosen(self.points_file, self.in_use("point_columns"), self.missing, "point_columns", 2)

    def in_use(self, key: str) -> tuple[str, ...]:
        if self.point_columns or not isinstance(self.points_file, DataFile):
            return self.point_columns
        return tuple(usual_names(self.points_file)[:2])

    def check_complete(self) -> None:
        if self.data == "file" and not self.points_file:
            raise InputError("The real data come from a file. Choose it (points_file).", "points_file")

    def remark(self) -> str:
        given, columns = self.given_points, " and ".join(self.in_use("point_columns"))
        return f"The points are {columns}, plotted in sds from the mean. {given.account()}" if given else ""

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.given_points is None and self.data in ("drawn", "file") and not self.points:
            raise InputError("points is empty: the drawing needs at least one point.", "points")
        if not self.d_steps + self.g_steps:
            raise InputError("d_steps and g_steps cannot both be 0, or nothing would learn.", "d_steps")
        for key in ("phi", "psi"):
            try:
                typed_term(getattr(self, key))
            except ValueError as error:
                raise InputError(f"{key} {error}.", key) from None
        return self
