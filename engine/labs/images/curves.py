"""The curves of training: the losses, the coverage, and the distance to the training set."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from estlab.engine.core.charts import DASHED, DOTTED, Axis, LegendEntry, Line, Panel, Style, short
from estlab.engine.lab_common.training_curves import binned, iteration_panel, percent, training_line
from estlab.engine.labs.images.judge import Measures
from estlab.engine.labs.images.training import ImagesState, Trainer

_G = Style("vermilion", weight=0.8)
_OTHER = Style("purple", weight=0.8)
_REAL = Style("ink", DOTTED, weight=0.7)
_ROOM_BELOW = 3  # The axis of distances reaches this many times below that of new real pictures.

_LOSSES = {
    "gan": (
        LegendEntry(
            "d_loss",
            "D",
            _OTHER,
            "D's cross-entropy, without its penalty. It is 2 log 2 = 1.39 when D can only guess.",
        ),
        LegendEntry("g_loss", "G", _G, "G's loss, −log D(G(z)). It is log 2 = 0.69 when D can only guess."),
    ),
    "vae": (
        LegendEntry("misfit", "Misfit", _G, "How far the decoded picture is from the one that was encoded."),
        LegendEntry("divergence", "Divergence", _OTHER, "How far the encoder's z is from N(0, I), in nats."),
    ),
}
_COVERED = LegendEntry(
    "covered",
    "G",
    _G,
    "The share of real pictures with a sample nearer to them than their fifth real neighbour.",
)
_REAL_COVERAGE = LegendEntry("real_coverage", "Real", _REAL, "What other real pictures score.")
_GAUSSIAN = LegendEntry(
    "gaussian",
    "Gaussian",
    Style("green", DASHED, weight=0.7),
    "What samples of a Gaussian with the pictures' mean and covariance score.",
)
_HELD_OUT = LegendEntry(
    "held_out",
    "New real pictures",
    _REAL,
    "The same for real pictures that were held out. A G far below this line is copying.",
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
        """Return the two losses of a GAN, or the two terms of a VAE's."""
        model = self._trainer.settings.model
        entries = _LOSSES[model]
        iterations, means = binned(self._state.losses.array())
        lines = [
            training_line(entry.label, entry, iterations, losses)
            for entry, losses in zip(entries, means.T, strict=True)
        ]
        return self._panel("losses", "Losses", Axis("Loss", log=model == "vae", quiet=True), lines, entries)

    def coverage(self) -> Panel:
        """Return G's coverage, between that of real pictures and that of a Gaussian."""
        judge = self._trainer.judge
        lines = [
            training_line("G", _COVERED, self._iterations, self._coverages),
            _REAL_COVERAGE.level(self._whole_run, judge.real_coverage),
            _GAUSSIAN.level(self._whole_run, judge.gaussian_coverage),
        ]
        y = Axis("Coverage", includes=(0, 1), quiet=True)
        panel = self._panel("coverage", "Coverage", y, lines, (_COVERED, _REAL_COVERAGE, _GAUSSIAN))
        answer = (
            f"G's samples come close to {percent(self._latest.coverage)} of real pictures. "
            f"Those of a fitted Gaussian come close to {percent(judge.gaussian_coverage)}."
        )
        return replace(panel, answer=answer)

    def copying(self) -> Panel:
        """Return the distance from G's samples to the training set, beside that of new real pictures."""
        held_out = self._trainer.judge.held_out_distance
        generated = LegendEntry(
            "distance",
            f"G: {short(self._latest.nearest, 2)}",
            _G,
            "The median distance from a sample to its nearest training picture.",
        )
        lines = [
            training_line("G", generated, self._iterations, self._distances),
            _HELD_OUT.level(self._whole_run, held_out),
        ]
        y = Axis("Distance", log=True, includes=(held_out / _ROOM_BELOW,), quiet=True)
        return self._panel("copying", "Distance to the training set", y, lines, (generated, _HELD_OUT))

    def _panel(
        self, key: str, title: str, y: Axis, lines: Sequence[Line], legend: Sequence[LegendEntry]
    ) -> Panel:
        panel = iteration_panel(
            key, title, y, lines, legend, self._state.iteration, self._trainer.settings.iterations
        )
        return replace(panel, x=replace(panel.x, quiet=False))  # These panels have room for the axis's label.
