"""The view Against the GAN: the samples of both, the shapes of their modes, and what a sample costs."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    DASHED,
    DOTTED,
    Axis,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Sheet,
    SheetRow,
    Style,
    Words,
    ellipse,
    sheet_panel,
)
from estlab.engine.core.wording import counted
from estlab.engine.lab_common.points.measures import Quality, covariance, find_modes
from estlab.engine.lab_common.points.mixtures import Mixture
from estlab.engine.lab_common.points.mode_panels import OUTLINE_SDS, outline
from estlab.engine.labs.diffusion.contest import (
    GeneratorScore,
    contest_answer,
    diffusion_score,
    gan_score,
    real_score,
)
from estlab.engine.labs.diffusion.legend import DENOISERS, GAN, REAL
from estlab.engine.labs.diffusion.marks import notice_panel, samples_panel
from estlab.engine.labs.diffusion.moment import Moment

NO_GAN = "no_gan"  # The panel with this key stands in for the view.

_COSTS = (1, 2, 4, 8, 16)  # The curve has these numbers of steps, and that of the settings.
_REACH_SDS = 3.6  # The plot of shapes reaches this far from its middle.
_MOST_LABELLED = 8  # With more modes than this, their shares would not fit beside them.
_LABEL_SHIFT = 0.075  # A mode's label stands this share of the plot's side from its outline.


def contest_panels(moment: Moment) -> list[Panel]:
    """Return the panels of the view, or the one that says how to get them."""
    gan = gan_score(moment)
    if gan is None:
        words = "No GAN is learning these data. With one beside the network, a run takes over twice as long."
        return [notice_panel(NO_GAN, "No rival yet", words)]

    entry = DENOISERS[moment.settings.denoiser]
    diffusion = diffusion_score(moment)
    real = real_score(moment)
    answer = contest_answer(moment.denoisers.judge, diffusion, gan)
    panels = [
        replace(_samples(moment, "diffusion_samples", "Diffusion", entry, diffusion), answer=answer),
        _samples(moment, "gan_samples", "GAN", GAN, gan),
    ]
    if moment.data.has_modes:
        panels.append(_shapes(moment.data.law, {entry: diffusion, GAN: gan}))
    scores = {
        replace(entry, label="Diffusion"): diffusion,
        GAN: gan,
        replace(REAL, label="Real points"): real,
    }
    return [*panels, _table(moment, scores), _cost(moment, entry, gan, real)]


def _samples(moment: Moment, key: str, title: str, entry: LegendEntry, score: GeneratorScore) -> Panel:
    """Return a generator's samples. A few modes each get their share written beside them."""
    panel = samples_panel(moment, key, title, entry, score.samples)
    if not 0 < len(score.shares) <= _MOST_LABELLED:
        return panel
    law = moment.data.law
    shift = _LABEL_SHIFT * moment.denoisers.region.side + OUTLINE_SDS * law.sd
    _, middle = law.centres.mean(axis=1)
    labels = []
    for share, (x, y) in zip(score.shares.tolist(), law.centres.T.tolist(), strict=True):
        # Stray samples lie between the modes, so the lower modes have their labels below them.
        is_lower = y < middle - law.sd
        labels.append(Words(f"{share:.0%}", x, y - shift if is_lower else y + shift))
    return replace(panel, marks=(*panel.marks, *labels))


def _shapes(law: Mixture, scores: dict[LegendEntry, GeneratorScore]) -> Panel:
    """Return the outline of every mode that each generator has found, all laid over the true circle."""
    marks: list[Mark] = []
    for entry, score in scores.items():
        x, y = _outlines(law, score.samples)
        marks.append(Line(entry.label, (entry.key,), Style(entry.style.colour, weight=0.5), x, y))
    x, y = ellipse(np.zeros(2), OUTLINE_SDS * np.eye(2))
    marks.append(Line("True shape", (), Style(REAL.style.colour, DASHED, weight=1.2), x, y))
    span = (-_REACH_SDS, _REACH_SDS)
    axes = Axis("True sds from the centre"), Axis("")
    panel = Panel("shapes", "Mode shapes", *axes, tuple(marks), frame=(span, span), square=True, bare=True)
    return replace(panel, subtitle="dashed: true")


def _outlines(law: Mixture, samples: Array) -> Array:
    """Return x and y of each covered mode's outline, in true sds from its centre, with gaps between them."""
    modes = find_modes(samples, law)
    gap = np.full((2, 1), np.nan)
    pieces = [gap]
    for mode in modes.covered:
        blob = (samples[:, modes.of_sample == mode] - law.centres[:, [mode]]) / law.sd
        shape = covariance(blob)
        if shape is not None:
            pieces += [outline(blob, shape), gap]
    return np.hstack(pieces)


def _table(moment: Moment, scores: dict[LegendEntry, GeneratorScore]) -> Panel:
    """Return the measures of both generators, beside those of real points."""
    rows: list[SheetRow] = []
    if moment.data.has_modes:
        subtitle = "Spread: a mode's width ÷ the true one"
        columns: tuple[str, ...] = ("Modes", "On a mode, %", "Uneven, %", "Spread", "Passes")
        for entry, score in scores.items():
            uneven = round(100 * score.uneven, 1)
            spread = round(score.quality.widths.spread, 2)
            rows.append(entry.row((score.modes, 100 * score.good, uneven, spread, score.passes)))
    else:
        subtitle = ""
        columns = ("Distance", "Passes")
        rows += [entry.row((score.quality.distance, score.passes)) for entry, score in scores.items()]
    title = f"After {counted(moment.state.iteration, 'iteration')} each"
    return sheet_panel("scores", title, Sheet("", columns, tuple(rows)), subtitle, width=1.5)


def _cost(moment: Moment, entry: LegendEntry, gan: GeneratorScore, real: GeneratorScore) -> Panel:
    """Return the samples' quality against the passes through a network that each sample takes."""

    def measure(quality: Quality) -> float:
        return quality.distance if quality.modes is None else 100 * quality.modes.good

    costs = sorted({*_COSTS, moment.settings.sampling_steps})
    values = [measure(moment.sampler_of(entry.key, steps).glance) for steps in costs]
    ends = np.array([min(costs), max(costs)], float)
    dotted = Style(REAL.style.colour, DOTTED, weight=0.6)
    marks = (
        Line("Real points", (), dotted, ends, np.full(2, measure(real.quality)), reference=True),
        entry.line(np.array(costs, float), np.array(values)),
        GAN.points(np.array([gan.passes], float), np.array([measure(gan.quality)]), size=2.5),
    )
    if moment.data.has_modes:
        y = Axis("Points on a mode, %", includes=(0, 100), quiet=True)
    else:
        y = Axis("Distance from the data", log=True, quiet=True)
    return Panel("cost", y.label, Axis("Passes for one sample", log=True), y, marks, subtitle="dotted: real")
