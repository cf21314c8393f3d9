"""The convergence plots."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from estlab.engine.core.charts import (
    DASHED,
    DOTTED,
    Axis,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Style,
    VerticalRule,
    short,
)
from estlab.engine.lab_common.training_curves import MOST_POINTS, axis_end, binned, training_line
from estlab.engine.labs.gan.layers import EQUILIBRIUM
from estlab.engine.labs.gan.moment import Moment
from estlab.engine.labs.gan.training import LOG, Stage
from estlab.engine.numerics.gan import Game

_D, _G, _REAL = Style("purple", weight=0.8), Style("vermilion", weight=0.8), Style("blue", weight=0.8)

Level = Callable[[Game], float]


class Curves:
    def __init__(self, moment: Moment) -> None:
        self._moment, done = moment, moment.state.iteration
        self._last = moment.trainer.settings.iterations
        self._end = axis_end(done, self._last)
        self._stages: list[Stage] = [stage for stage in moment.trainer.stages if stage.start < self._last]
        self._x, means = binned(moment.log)
        self._log = dict(zip(LOG, means.T, strict=True))
        measures = moment.measures
        every = 1 << (len(measures) // (2 * MOST_POINTS)).bit_length()
        self._measures = np.vstack([measures[:-1:every], measures[-1:]]).T

    def panels(self) -> list[Panel]:
        makers = {
            "losses": self._losses,
            "scores": self._scores,
            "gradients": self._gradients,
            "distance": self._distance,
            "modes": self._modes,
        }
        wanted = self._moment.settings.curves
        return [makers[key]() for key in wanted if key != "modes" or self._moment.data.has_modes]

    def _panel(
        self,
        key: str,
        title: str,
        y: Axis,
        series: Sequence[tuple[LegendEntry, Line]],
        *levels: Line,
        width: float = 1.0,
    ) -> Panel:
        edits = [VerticalRule("", stage.start) for stage in self._stages[1:] if stage.start < self._end]
        marks: tuple[Mark, ...] = *edits, *levels, *(line for _, line in series)
        x = Axis("Iteration", whole=True, includes=(0, self._end), quiet=True)
        return Panel(key, title, x, y, marks, tuple(e for e, _ in series), compares=True, width=width)

    def _logged(self, key: str, label: str, name: str, style: Style, about: str) -> tuple[LegendEntry, Line]:
        entry = LegendEntry(key, label, style, f"{about} Long runs show means over several iterations.")
        return entry, training_line(name, entry, self._x, self._log[key])

    def _level(
        self, name: str, level: Level, tags: tuple[str, ...] = (), style: Style = EQUILIBRIUM.style
    ) -> Line:
        """It steps where an edit changes the loss."""
        x = np.repeat([*(stage.start for stage in self._stages), self._last], 2)[1:-1].astype(float)
        y = np.repeat([level(stage.game) for stage in self._stages], 2)
        return Line(name, (*tags, EQUILIBRIUM.key), style, x, y, reference=True)

    def _losses(self) -> Panel:
        series = [
            self._logged("d_loss", "D", "D's loss", _D, "What D minimises, −J, without its penalties."),
            self._logged("g_loss", "G", "G's loss", _G, "What G minimises."),
        ]
        levels = (
            self._level(
                f"{entry.label} at equilibrium",
                level,
                (entry.key,),
                Style(entry.style.colour, DASHED, weight=0.5),
            )
            for (entry, _), level in zip(series, (Game.d_equilibrium, Game.g_equilibrium), strict=True)
        )
        return self._panel("losses", "Losses", Axis("Loss", quiet=True), series, *levels)

    def _scores(self) -> Panel:
        series = [
            self._logged("d_real", "Real", "On real", _REAL, "The mean of D on the real batch."),
            self._logged(
                "d_generated", "Generated", "On generated", _G, "The mean of D on the generated batch."
            ),
        ]
        level = self._level("Equilibrium", Game.score_equilibrium)
        return self._panel("scores", "Mean D", Axis("Mean D", quiet=True), series, level)

    def _gradients(self) -> Panel:
        series = [
            self._logged("d_gradient", "D", "D's gradient", _D, "The length of the gradient by D's weights."),
            self._logged("g_gradient", "G", "G's gradient", _G, "The length of the gradient by G's weights."),
        ]
        return self._panel("gradients", "Gradient norms", Axis("Norm", log=True, quiet=True), series)

    def _distance(self) -> Panel:
        (x, distance, *_), floors = self._measures, self._moment.data.floors
        about = "The Wasserstein-1 distance between 1,000 samples of each. In the plane it is sliced."
        entry = LegendEntry("distance", f"G: {short(distance[-1], 2)}", Style("green", weight=0.8), about)
        about = "The same distance between two sets of real samples, with its range over 15 pairs."
        least = LegendEntry("floor", "Real vs real", Style("ink", DOTTED, weight=0.6), about)
        level = least.level((0, self._last), floors.mean())
        level = replace(level, low=np.full(2, floors.min()), high=np.full(2, floors.max()))
        series = [(entry, training_line("Distance", entry, x, distance)), (least, level)]
        return self._panel("distance", "Distance", Axis("Distance", log=True, quiet=True), series)

    def _modes(self) -> Panel:
        (x, _, covered, good, spread), count = self._measures, self._moment.data.law.centres.shape[1]
        last_spread = f"{spread[-1]:.2f}" if math.isfinite(spread[-1]) else "none"
        real = self._moment.data.real_spread
        entries = (
            LegendEntry(
                "covered",
                f"{covered[-1]:.0f}/{count} covered",
                Style("ink", weight=0.8),
                "Modes with a fifth of their share as good samples.",
            ),
            LegendEntry(
                "good",
                f"{good[-1]:.0%} good",
                Style("green", weight=0.8),
                "Within 3 sd of a mode. Real data have 98.9%.",
            ),
            LegendEntry(
                "spread",
                f"spread {last_spread}",
                Style("amber", weight=0.8),
                "A typical covered mode's sd along its narrowest axis, over the true sd. "
                f"Real data have {real:.2f}: the dotted line.",
            ),
        )
        lines = zip(
            ("Share of modes", "Good share", "Spread"), entries, (covered / count, good, spread), strict=True
        )
        series = [(entry, training_line(name, entry, x, values)) for name, entry, values in lines]
        level = entries[-1].level((0, self._last), real, "Spread of real data", dash=DOTTED, weight=0.6)
        y = Axis("Share or ratio", includes=(0, 1), quiet=True)
        return self._panel("modes", "Modes", y, series, level, width=1.55)
