"""The convergence plots."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from estlab.engine.core.charts import DASHED, Axis, LegendEntry, Line, Mark, Panel, Style, VerticalRule
from estlab.engine.lab_common.points.quality_curves import QualityCurves
from estlab.engine.lab_common.training_curves import axis_end, binned, iteration_panel, training_line
from estlab.engine.labs.gan.legend import EQUILIBRIUM, GENERATED, LEARNED_D, REAL
from estlab.engine.labs.gan.moment import Moment
from estlab.engine.labs.gan.training import LOG
from estlab.engine.numerics.gan import Game


def _logged(key: str, label: str, like: LegendEntry, about: str) -> LegendEntry:
    """Return the entry of a column of LOG, in the colour of `like`."""
    style = Style(like.style.colour, weight=0.8)
    return LegendEntry(key, label, style, f"{about} Long runs show means over several iterations.")


_D_LOSS = _logged("d_loss", "D", LEARNED_D, "What D minimises, −J, without its penalties.")
_G_LOSS = _logged("g_loss", "G", GENERATED, "What G minimises.")
_ON_REAL = _logged("d_real", "Of real points", REAL, "The mean of D on the real batch.")
_ON_GENERATED = _logged(
    "d_generated", "Of generated points", GENERATED, "The mean of D on the generated batch."
)
_D_GRADIENT = _logged("d_gradient", "D", LEARNED_D, "The length of the gradient by D's weights.")
_G_GRADIENT = _logged("g_gradient", "G", GENERATED, "The length of the gradient by G's weights.")


def curve_panels(moment: Moment) -> list[Panel]:
    """Return the plots that the setting `curves` asks for, each with a rule at every edit."""
    trainer = moment.trainer
    last = trainer.settings.iterations
    log = _LogCurves(moment)
    quality = QualityCurves(trainer.judge, trainer.measures(moment.state), last)
    makers: dict[str, Callable[[], Panel]] = {
        "losses": log.losses,
        "scores": log.scores,
        "gradients": log.gradients,
        "distance": lambda: quality.distance("G"),
    }
    if moment.data.has_modes:
        makers["modes"] = quality.modes
    panels = [makers[key]() for key in moment.settings.curves if key in makers]

    end = axis_end(moment.state.iteration, last)
    edits = [VerticalRule("", period.start) for period in trainer.periods if 0 < period.start < end]
    return [replace(panel, marks=(*edits, *panel.marks)) for panel in panels]


class _LogCurves:
    """The plots of what every iteration logs."""

    def __init__(self, moment: Moment) -> None:
        self._done = moment.state.iteration
        self._last = moment.trainer.settings.iterations
        self._periods = [period for period in moment.trainer.periods if period.start < self._last]
        self._iterations, means = binned(moment.log)
        self._columns = dict(zip(LOG, means.T, strict=True))

    def losses(self) -> Panel:
        """Return both losses, each with its equilibrium."""
        marks = [
            self._loss_level(_D_LOSS, Game.d_equilibrium),
            self._loss_level(_G_LOSS, Game.g_equilibrium),
            self._curve("D's loss", _D_LOSS),
            self._curve("G's loss", _G_LOSS),
        ]
        return self._panel("losses", "Losses", Axis("Loss"), marks, (_D_LOSS, _G_LOSS))

    def scores(self) -> Panel:
        """Return D's mean score of each kind of sample, and their equilibrium."""
        marks = [
            self._level(Game.score_equilibrium),
            self._curve("On real", _ON_REAL),
            self._curve("On generated", _ON_GENERATED),
        ]
        return self._panel("scores", "D's mean score", Axis("Score"), marks, (_ON_REAL, _ON_GENERATED))

    def gradients(self) -> Panel:
        """Return the norms of both gradients."""
        marks = [self._curve("D's gradient", _D_GRADIENT), self._curve("G's gradient", _G_GRADIENT)]
        y = Axis("Norm", log=True)
        return self._panel("gradients", "Gradient norms", y, marks, (_D_GRADIENT, _G_GRADIENT))

    def _panel(
        self, key: str, title: str, y: Axis, marks: Sequence[Mark], legend: Sequence[LegendEntry]
    ) -> Panel:
        return iteration_panel(key, title, y, marks, legend, self._done, self._last)

    def _curve(self, name: str, entry: LegendEntry) -> Line:
        return training_line(name, entry, self._iterations, self._columns[entry.key])

    def _level(self, equilibrium: Callable[[Game], float]) -> Line:
        """Return the line of an equilibrium. It steps where an edit changes the loss."""
        starts = [period.start for period in self._periods]
        ends = [*starts[1:], self._last]
        x = np.column_stack([starts, ends]).ravel().astype(float)
        y = np.repeat([equilibrium(period.game) for period in self._periods], 2)
        return replace(EQUILIBRIUM.line(x, y), reference=True)

    def _loss_level(self, entry: LegendEntry, equilibrium: Callable[[Game], float]) -> Line:
        """Return the equilibrium of one player's loss, which has its colour and is hidden with it."""
        return replace(
            self._level(equilibrium),
            name=f"{entry.label} at equilibrium",
            tags=(entry.key, EQUILIBRIUM.key),
            style=Style(entry.style.colour, DASHED, weight=0.5),
        )
