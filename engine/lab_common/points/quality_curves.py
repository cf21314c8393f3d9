"""The curves of a generator's distance and modes over the iterations, beside what real samples score.

The latest count of modes, good share and spread are left to the verdict. A legend that repeated them
would be painted a frame later during a run, and could then seem to contradict it.
"""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import DOTTED, Axis, LegendEntry, Panel, Style, short
from estlab.engine.lab_common.points.drawing import GENERATED
from estlab.engine.lab_common.points.measures import GOOD_SDS, JUDGED, MEASURES, Judge
from estlab.engine.lab_common.training_curves import (
    MOST_POINTS,
    iteration_panel,
    percent,
    power_of_two_above,
    training_line,
)


class QualityCurves:
    """The panels of a log of MEASURES, in a run that stops at the iteration `last`."""

    def __init__(self, judge: Judge, measures: Array, last: int) -> None:
        self._judge = judge
        self._last = last
        self._done = int(measures[-1, 0])
        # A long log is thinned for drawing, but keeps its last row.
        every = power_of_two_above(len(measures) // (2 * MOST_POINTS))
        rows = np.vstack([measures[:-1:every], measures[-1:]])
        self._columns = dict(zip(MEASURES, rows.T, strict=True))

    def distance(self, name: str) -> Panel:
        """Return the distance of the generator called `name`, over the band of real against real."""
        floors = self._judge.floors
        distance = self._columns["distance"]
        generated = LegendEntry(
            "distance",
            f"{name}: {short(distance[-1], 2)}",
            Style(GENERATED.style.colour, weight=0.8),
            f"The Wasserstein-1 distance between {JUDGED:,} samples of each. In the plane it is sliced.",
        )
        real = LegendEntry(
            "floor",
            "Other real samples, with their range",
            Style("ink", DOTTED, weight=0.6),
            f"The same distance between two sets of real samples, with its range over {len(floors)} pairs.",
        )
        curve = training_line("Distance", generated, self._columns["iteration"], distance)
        level = real.level((0, self._last), self._judge.floor)
        band = replace(level, low=np.full(2, floors.min()), high=np.full(2, floors.max()))
        y = Axis("Distance", log=True)
        return iteration_panel(
            "distance", "Distance from the data", y, (curve, band), (generated, real), self._done, self._last
        )

    def modes(self) -> Panel:
        """Return the share of modes that are covered, the share of good samples, and the spread."""
        real_spread = self._judge.real_widths.spread
        covered = LegendEntry(
            "covered",
            "Modes found",
            Style("ink", weight=0.8),
            "The share of the modes whose good samples are at least a fifth of their fair share.",
        )
        good = LegendEntry(
            "good",
            "Points on a mode",
            Style("green", weight=0.8),
            f"The share of good samples, which lie within {GOOD_SDS} sd of a mode's centre. "
            f"Real samples have {percent(self._judge.real_good)}.",
        )
        spread = LegendEntry(
            "spread",
            "Spread: width ÷ true",
            Style("amber", weight=0.8),
            "The median of the found modes' sds along their narrowest axes, over the true sd.",
        )
        of_real = LegendEntry(
            "real_spread",
            "Real spread",
            Style("amber", DOTTED, weight=0.6),
            f"Real samples have {real_spread:.2f}, when they are measured in the same way.",
        )
        real_level = of_real.level((0, self._last), real_spread, "Spread of real data")
        x = self._columns["iteration"]
        covered_share = self._columns["modes"] / self._judge.data.law.components
        marks = (
            replace(real_level, tags=(spread.key, of_real.key)),
            training_line("Share of modes", covered, x, covered_share),
            training_line("Good share", good, x, self._columns["good"]),
            training_line("Spread", spread, x, self._columns["spread"]),
        )
        y = Axis("Share or ratio", includes=(0, 1))
        panel = iteration_panel(
            "modes",
            "How well the modes are learned",
            y,
            marks,
            (covered, good, spread, of_real),
            self._done,
            self._last,
        )
        return replace(panel, subtitle="near 1 is best", width=1.4)
