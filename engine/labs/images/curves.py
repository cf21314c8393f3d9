"""The curves of training: the losses, the coverage, and the distance to the training set."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from estlab.engine.core.charts import DASHED, DOTTED, Axis, LegendEntry, Line, Panel, Style
from estlab.engine.lab_common.training_curves import binned, iteration_panel, percent, training_line
from estlab.engine.labs.images.judge import Measures
from estlab.engine.labs.images.training import ImagesState, Trainer

_G = Style("vermilion", weight=0.8)
_OTHER = Style("purple", weight=0.8)
_REAL = Style("ink", DOTTED, weight=0.7)
_ROOM_BELOW = 3  # The axis of distances reaches this many times below that of new real pictures.

_COVERAGE_FORMULA = (
    "$$\n\\text{coverage} = \\frac{1}{n} \\sum_i [\\, \\min_j \\Vert x_i - g_j \\Vert < r_i \\,]\n$$\n\n"
    "$x_i$ are $n$ real pictures, and $r_i$ is the distance from $x_i$ to its fifth nearest real one. "
    "The bracket is 1 if it is true, and otherwise 0. $g_j$ are as many "
)
_DISTANCE_FORMULA = (
    "$$\n\\mathrm{median}_j \\; \\min_i \\Vert g_j - x_i \\Vert\n$$\n\n"
    "$x_i$ are the pictures that the networks were trained on, and $g_j$ are "
)
_GAN_SYMBOLS = (
    "$D$ is the discriminator's chance that a picture is real. $x$ is a real picture, and $G(z)$ is a sample."
)
_ENCODER_SYMBOLS = (
    "The encoder turns a real picture $x$ into a Gaussian $q(z \\mid x)$, from which $z$ is drawn."
)

_LOSSES = {
    "gan": (
        LegendEntry(
            "d_loss",
            "Discriminator D",
            _OTHER,
            "D's cross-entropy, without its penalty. It is 2 log 2 = 1.39 when D can only guess.",
            formula=f"$$\n-\\log D(x) - \\log(1 - D(G(z)))\n$$\n\n{_GAN_SYMBOLS}",
        ),
        LegendEntry(
            "g_loss",
            "Generator G",
            _G,
            "G's loss, −log D(G(z)). It is log 2 = 0.69 when D can only guess.",
            formula=f"$$\n-\\log D(G(z))\n$$\n\n{_GAN_SYMBOLS} $G$ learns only from $D$.",
        ),
    ),
    "vae": (
        LegendEntry(
            "misfit",
            "Error of the rebuilt picture",
            _G,
            "How far the decoded picture is from the one that was encoded.",
            formula="$$\n\\frac{\\Vert x - G(z) \\Vert^2}{2 \\sigma^2}\n$$\n\n"
            f"{_ENCODER_SYMBOLS} $G$ is the decoder, and $\\sigma$ is its sd.",
        ),
        LegendEntry(
            "divergence",
            "Divergence of z",
            _OTHER,
            "How far the encoder's z is from N(0, I), in nats.",
            formula="$$\n\\mathrm{KL}(q(z \\mid x), \\; \\mathcal{N}(0, I))\n$$\n\n"
            f"{_ENCODER_SYMBOLS} KL is the Kullback-Leibler divergence.",
        ),
    ),
    "diffusion": (
        LegendEntry(
            "denoising",
            "Denoiser D",
            _G,
            "Its squared error, weighted so that all noise levels count about equally.",
            formula="$$\n(D(\\theta + \\sigma w, \\sigma) - \\theta)^2 \\, (1/\\sigma^2 + 1/s^2)\n$$\n\n"
            "$\\theta$ is a training picture's components, $s$ is their typical sd, and $w$ is "
            "standard normal noise. The denoiser $D$ is told the noise level $\\sigma$. "
            "The loss is the mean over the components.",
        ),
    ),
}
_LOSS_SUBTITLES = {
    "gan": "G and D compete, so neither need fall",
    "vae": "training lowers their sum",
    "diffusion": "the error in removing noise",
}
_COVERED = LegendEntry(
    "covered",
    "G's samples",
    _G,
    "The share of real pictures with a sample nearer to them than their fifth real neighbour.",
    formula=_COVERAGE_FORMULA + "samples of the generator $G$.",
)
_REAL_COVERAGE = LegendEntry(
    "real_coverage",
    "New real pictures",
    _REAL,
    "What other real pictures score, and so what a perfect G would.",
    formula=_COVERAGE_FORMULA + "other real pictures.",
)
_GAUSSIAN = LegendEntry(
    "gaussian",
    "A fitted Gaussian's samples",
    Style("green", DASHED, weight=0.7),
    "What samples of a Gaussian with the pictures' mean and covariance score.",
    formula=_COVERAGE_FORMULA + "samples of a Gaussian, which is told the pictures' mean and covariance.",
)
_DISTANCE = LegendEntry(
    "distance",
    "G's samples",
    _G,
    "The median distance from a sample to its nearest training picture.",
    formula=_DISTANCE_FORMULA + "samples of the generator $G$.",
)
_HELD_OUT = LegendEntry(
    "held_out",
    "New real pictures",
    _REAL,
    "The same for real pictures that were held out.",
    formula=_DISTANCE_FORMULA + "real pictures that were held out.",
)
_COPIES = LegendEntry(
    "copies",
    "Below this: a copy",
    Style("grey", DASHED, weight=0.7),
    "Half the distance of new real pictures. A sample that is nearer than this counts as a copy.",
)


class Curves:
    """The panels of the view Training, up to one state."""

    def __init__(self, trainer: Trainer, state: ImagesState, measures: Sequence[Measures]) -> None:
        self._trainer = trainer
        self._state = state
        self._latest = measures[-1]
        self._iterations, self._coverages, self._distances = np.transpose(measures)
        self._whole_run = (0, trainer.settings.iterations)

    def losses(self) -> Panel:
        """Return the two losses of a GAN, the two terms of a VAE's, or the loss of a denoiser."""
        model = self._trainer.settings.model
        entries = _LOSSES[model]
        iterations, means = binned(self._state.losses.array())
        lines = [
            training_line(entry.label, entry, iterations, losses)
            for entry, losses in zip(entries, means.T, strict=True)
        ]
        y = Axis("Loss", log=model == "vae")
        return self._panel("losses", "Losses", _LOSS_SUBTITLES[model], y, lines, entries)

    def coverage(self) -> Panel:
        """Return G's coverage, between that of real pictures and that of a Gaussian."""
        judge = self._trainer.judge
        lines = [
            training_line("G", _COVERED, self._iterations, self._coverages),
            _REAL_COVERAGE.level(self._whole_run, judge.real_coverage),
            _GAUSSIAN.level(self._whole_run, judge.gaussian_coverage),
        ]
        y = Axis("Coverage", includes=(0, 1))
        title = "Does G make every kind of picture?"
        subtitle = "the share of real pictures with a sample close by"
        panel = self._panel("coverage", title, subtitle, y, lines, (_COVERED, _REAL_COVERAGE, _GAUSSIAN))
        answer = (
            f"{percent(self._latest.coverage)} of real pictures have one of G's samples close by. "
            f"With the samples of a fitted Gaussian in their place, {percent(judge.gaussian_coverage)} do."
        )
        return replace(panel, answer=self._latest.dated(answer, self._state.iteration))

    def copying(self) -> Panel:
        """Return the distance from G's samples to the training set, beside that of new real pictures."""
        judge = self._trainer.judge
        lines = [
            training_line("G", _DISTANCE, self._iterations, self._distances),
            _HELD_OUT.level(self._whole_run, judge.held_out_distance),
            _COPIES.level(self._whole_run, judge.copy_distance),
        ]
        y = Axis("Distance", log=True, includes=(judge.held_out_distance / _ROOM_BELOW,))
        subtitle = "distance to the nearest training picture"
        return self._panel("copying", "Does G copy?", subtitle, y, lines, (_DISTANCE, _HELD_OUT, _COPIES))

    def _panel(
        self,
        key: str,
        title: str,
        subtitle: str,
        y: Axis,
        lines: Sequence[Line],
        legend: Sequence[LegendEntry],
    ) -> Panel:
        panel = iteration_panel(
            key, title, y, lines, legend, self._state.iteration, self._trainer.settings.iterations
        )
        x = replace(panel.x, label="Training iteration", quiet=False)  # These panels have room for a label.
        return replace(panel, x=x, subtitle=subtitle)
