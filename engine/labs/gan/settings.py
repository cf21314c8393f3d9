"""The GAN lab's settings. The defaults are those of the preset gan-ring8."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import model_validator

from engine.core.data_file import DataFile
from engine.core.errors import InputError
from engine.core.lab import speed_options
from engine.core.settings import Control, FileName, Settings
from engine.parts.columns import (
    Selection,
    chosen,
    columns_control,
    likely_names,
    missing_control,
    numeric_names,
)
from engine.parts.training_curves import ITERATIONS

GROUPS = {"Data": True, "Loss": True, "Training": True, "Networks": False, "Display": False, "Run": False}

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


def _uses_adam(settings: "GanSettings") -> bool:
    return settings.optimiser == "adam"


class GanSettings(Settings):
    data: Annotated[
        str,
        Control(
            "Data",
            "Real data",
            "The distribution that G must learn.",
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
        ),
    ] = "ring8"
    points: Annotated[
        tuple[tuple[float, float], ...],
        Control(
            "Data",
            "Drawing",
            "Points drawn with the mouse. A real sample is one of them, plus noise.",
            limits=(-3, 3),
            longest=2000,
            applies=lambda s: s.data == "drawn",
        ),
    ] = _SMILE
    points_file: Annotated[
        FileName,
        Control(
            "Data",
            "File",
            "A table of points, which are standardised for training. Without one, the drawing is used.",
            options={"": "None yet"},
            file="table",
            roles=("point_columns", "missing"),
            applies=lambda s: s.data == "file",
        ),
    ] = ""
    point_columns: Annotated[
        tuple[str, ...],
        columns_control(
            "Data", "Columns", "One or two. With none, the first two of numbers.", 2, applies=_has_file
        ),
    ] = ()
    missing: Annotated[tuple[float, ...], missing_control("Data", applies=_has_file)] = ()
    mode_sd: Annotated[
        float,
        Control(
            "Data",
            "Noise sd",
            "The noise around each mode or curve. The thinner the data, the harder they are to match.",
            limits=(0.001, 2),
            slider=(0.01, 0.5),
            log=True,
            applies=lambda s: s.data not in _WIDE_DATA,
        ),
    ] = 0.02
    data_mean: Annotated[
        float,
        Control(
            "Data",
            "Mean",
            "The Gaussian's mean.",
            limits=(-10, 10),
            slider=(-4, 4),
            applies=lambda s: s.data == "gaussian",
        ),
    ] = 2.0
    data_sd: Annotated[
        float,
        Control(
            "Data",
            "Sd",
            "The standard deviation of each Gaussian.",
            limits=(0.05, 5),
            slider=(0.1, 2),
            applies=lambda s: s.data in _WIDE_DATA,
        ),
    ] = 0.5
    finite_data: Annotated[
        bool,
        Control(
            "Data", "Finite training set", "Draw every batch from one fixed set, which D can learn by heart."
        ),
    ] = False
    training_size: Annotated[
        int,
        Control(
            "Data",
            "Set size n",
            "How many real samples there are.",
            limits=(1, 100_000),
            slider=(2, 10_000),
            log=True,
            applies=lambda s: s.finite_data,
        ),
    ] = 200
    loss: Annotated[
        str,
        Control(
            "Loss",
            "Loss",
            "D maximises the mean of φ(D) on real samples plus the mean of ψ(D) on generated ones.",
            options={
                "cross_entropy": "Cross-entropy",
                "least_squares": "Least squares",
                "exponential": "Exponential",
                "hinge": "Hinge",
                "wasserstein": "Wasserstein",
            },
            effect="branch",
        ),
    ] = "cross_entropy"
    generator_loss: Annotated[
        str,
        Control(
            "Loss",
            "G's loss",
            "Minimax minimises ψ, which is flat where D is sure. Non-saturating maximises φ instead.",
            options={"non_saturating": "Non-saturating", "minimax": "Minimax"},
            applies=lambda s: s.loss != "wasserstein",
            effect="branch",
        ),
    ] = "non_saturating"
    r1: Annotated[
        float,
        Control(
            "Loss",
            "R1 penalty γ",
            "Adds γ/2 times D's squared slope at real samples to its loss, which calms the game.",
            limits=(0, 100),
            slider=(0.001, 10),
            log=True,
            effect="branch",
        ),
    ] = 0.01
    lipschitz: Annotated[
        float,
        Control(
            "Loss",
            "Lipschitz penalty λ",
            "Penalises a slope of D above 1 between real and generated samples. Without it D has no maximum.",
            limits=(0, 100),
            slider=(0, 10),
            applies=lambda s: s.loss == "wasserstein",
            effect="branch",
        ),
    ] = 1.0
    show_loss_shapes: Annotated[
        bool,
        Control(
            "Loss", "Plot φ, ψ and ω", "The two terms of the loss, and the optimal D = ω(r).", effect="redraw"
        ),
    ] = False
    optimiser: Annotated[
        str,
        Control(
            "Training",
            "Optimiser",
            "SGD steps along the gradient. Adam divides it by its usual size, which hides a vanishing one.",
            options={"adam": "Adam", "sgd": "SGD"},
            effect="branch",
        ),
    ] = "adam"
    d_rate: Annotated[
        float,
        Control(
            "Training",
            "D's rate μ",
            "The discriminator's step size. G can only follow a D that keeps up with it.",
            limits=_RATE,
            slider=_RATE_SLIDER,
            log=True,
            effect="branch",
        ),
    ] = 0.01
    g_rate: Annotated[
        float,
        Control(
            "Training",
            "G's rate μ",
            "The generator's step size.",
            limits=_RATE,
            slider=_RATE_SLIDER,
            log=True,
            effect="branch",
        ),
    ] = 0.005
    d_steps: Annotated[
        int,
        Control(
            "Training",
            "D updates",
            "Updates of D in each iteration. 0 freezes it.",
            limits=_UPDATES,
            effect="branch",
        ),
    ] = 1
    g_steps: Annotated[
        int,
        Control(
            "Training",
            "G updates",
            "Updates of G in each iteration. 0 freezes it, and D then closes on the optimal D.",
            limits=_UPDATES,
            effect="branch",
        ),
    ] = 1
    batch: Annotated[
        int,
        Control(
            "Training",
            "Batch size",
            "Real samples, and generated ones, in each update.",
            limits=(1, 1024),
            effect="branch",
        ),
    ] = 192
    decay_after: Annotated[
        int,
        Control(
            "Training",
            "Decay after",
            "From this iteration on, both rates fall as 1/t². 0 keeps them constant.",
            limits=(0, 200_000),
            effect="branch",
        ),
    ] = 1100
    average: Annotated[
        float,
        Control(
            "Training",
            "G's averaging",
            "The result is an average of G's weights that keeps this share each iteration. 0 is none.",
            limits=(0, 0.9999),
            effect="branch",
        ),
    ] = 0.5
    beta1: Annotated[
        float,
        Control(
            "Training",
            "Adam's β₁",
            "The memory of the gradient's mean.",
            limits=(0, 0.999),
            applies=_uses_adam,
            effect="branch",
        ),
    ] = 0.5
    beta2: Annotated[
        float,
        Control(
            "Training",
            "Adam's β₂",
            "The memory of the gradient's size.",
            limits=(0, 0.9999),
            applies=_uses_adam,
            effect="branch",
        ),
    ] = 0.99
    latent_size: Annotated[
        int,
        Control(
            "Networks",
            "Latent size",
            "The entries of z. With 1, G can only draw a curve.",
            limits=(1, 64),
            slider=(1, 16),
        ),
    ] = 2
    latent_law: Annotated[
        str,
        Control(
            "Networks",
            "Law of z",
            "N(0, 1), or uniform on [−1, 1].",
            options={"normal": "Normal", "uniform": "Uniform"},
        ),
    ] = "normal"
    g_depth: Annotated[
        int,
        Control(
            "Networks", "G's hidden layers", "With 0, G is a straight line.", limits=_DEPTH, slider=_DEPTH
        ),
    ] = 4
    g_width: Annotated[
        int,
        Control(
            "Networks",
            "G's width",
            "Units in each of G's hidden layers.",
            limits=_WIDTH,
            slider=_WIDTH,
            applies=lambda s: s.g_depth > 0,
        ),
    ] = 32
    g_activation: Annotated[
        str,
        Control(
            "Networks",
            "G's activation",
            "The ReLU's flat side lets G send a whole region of z to one narrow mode.",
            options=_ACTIVATIONS,
            applies=lambda s: s.g_depth > 0,
        ),
    ] = "relu"
    d_depth: Annotated[
        int,
        Control(
            "Networks",
            "D's hidden layers",
            "With 0, D sees only a difference in the mean.",
            limits=_DEPTH,
            slider=_DEPTH,
        ),
    ] = 2
    d_width: Annotated[
        int,
        Control(
            "Networks",
            "D's width",
            "Units in each of D's hidden layers.",
            limits=_WIDTH,
            slider=_WIDTH,
            applies=lambda s: s.d_depth > 0,
        ),
    ] = 32
    d_activation: Annotated[
        str,
        Control(
            "Networks",
            "D's activation",
            "The leaky ReLU has the slope 0.2 below zero. A plain ReLU can die, and leave G no gradient.",
            options=_ACTIVATIONS,
            applies=lambda s: s.d_depth > 0,
        ),
    ] = "leaky_relu"
    g_start: Annotated[
        float,
        Control(
            "Networks",
            "G's first offset",
            "Moves the untrained G along every axis. Far from the data, D wins at once.",
            limits=(-20, 20),
            slider=(-6, 6),
        ),
    ] = 0.0
    curves: Annotated[
        tuple[str, ...],
        Control(
            "Display",
            "Convergence",
            "The convergence plots to show. Modes apply to two Gaussians, the ring and the grid.",
            options={
                "losses": "Losses",
                "scores": "Mean D",
                "gradients": "Gradient norms",
                "distance": "Distance",
                "modes": "Modes",
            },
            effect="redraw",
        ),
    ] = ("losses", "scores", "distance", "modes")
    show_diagram: Annotated[
        bool,
        Control("Display", "Diagram of the phases", "Shows each phase's path and equation.", effect="redraw"),
    ] = True
    speed: Annotated[
        str,
        Control(
            "Run",
            "Speed",
            "How fast the window plays, in phases or iterations a second. The command line ignores it.",
            options=speed_options(0.5, 1, 3),
            effect="redraw",
        ),
    ] = "1000"
    iterations: Annotated[int, ITERATIONS] = 4000

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        return super().of({"data": "file", **values} if values.get("points_file") else values)

    @property
    def given_points(self) -> Selection | None:
        if self.data != "file" or not isinstance(self.points_file, DataFile):
            return None
        return chosen(self.points_file, self.in_use("point_columns"), self.missing, "point_columns", 2)

    def in_use(self, key: str) -> tuple[str, ...]:
        first_two = (
            (likely_names(self.points_file) or numeric_names(self.points_file))[:2]
            if isinstance(self.points_file, DataFile)
            else ()
        )
        return self.point_columns or tuple(first_two)

    def remark(self) -> str:
        given, columns = self.given_points, " and ".join(self.in_use("point_columns"))
        return f"The points are {columns}, plotted in sds from the mean. {given.account()}" if given else ""

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.given_points is None and self.data in ("drawn", "file") and not self.points:
            raise InputError("points is empty: the drawing needs at least one point.", "points")
        if not self.d_steps + self.g_steps:
            raise InputError("d_steps and g_steps cannot both be 0, or nothing would learn.", "d_steps")
        return self
