"""The view Against the GAN: the samples of both, the shapes of their modes, and what a sample costs."""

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
    Sheet,
    SheetRow,
    Style,
    Words,
    ellipse,
    sheet_panel,
)
from estlab.engine.lab_common.points.measures import Quality, covariance, find_modes
from estlab.engine.lab_common.points.mixtures import Mixture
from estlab.engine.labs.diffusion.contest import Score, contest_answer, diffusion_score, gan_score, real_score
from estlab.engine.labs.diffusion.legend import DENOISERS, GAN, REAL
from estlab.engine.labs.diffusion.marks import notice_panel, samples_panel
from estlab.engine.labs.diffusion.moment import Moment

NO_GAN = "no_gan"  # the key of the panel that stands in for the view

_COSTS = (1, 2, 4, 8, 16)  # The curve has these numbers of steps, and that of the settings.
_OUTLINE_SDS = 2
_REACH_SDS = 3.6  # from the middle of the plot of shapes to its edge
_MOST_LABELLED = 8  # With more modes than this, their shares would not fit beside them.
_LABEL_SHIFT = 0.065  # from a mode's outline to its share, as a share of the plot's side


def contest_panels(moment: Moment) -> list[Panel]:
    """Return the panels of the view, or the one that says how to get them."""
    gan = gan_score(moment)
    if gan is None:
        words = "No GAN is learning these data. Training one beside the network takes about twice as long."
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


def _samples(moment: Moment, key: str, title: str, entry: LegendEntry, score: Score) -> Panel:
    """Return a generator's samples. A few modes each get their share written above them."""
    panel = samples_panel(moment, key, title, entry, score.samples)
    if not 0 < len(score.shares) <= _MOST_LABELLED:
        return panel
    law = moment.data.law
    shift = _LABEL_SHIFT * moment.denoisers.region.side + _OUTLINE_SDS * law.sd
    labels = []
    for share, (x, y) in zip(score.shares.tolist(), law.centres.T.tolist(), strict=True):
        labels.append(Words(f"{share:.0%}", x, y + shift))
    return replace(panel, marks=(*panel.marks, *labels))


def _shapes(law: Mixture, scores: dict[LegendEntry, Score]) -> Panel:
    """Return the outline of every mode that each generator has found, all laid over the true circle."""
    marks: list[Mark] = []
    for entry, score in scores.items():
        modes = find_modes(score.samples, law)
        outlines = [np.empty((2, 0))]
        for mode in modes.covered:
            blob = (score.samples[:, modes.of_sample == mode] - law.centres[:, [mode]]) / law.sd
            shape = covariance(blob)
            if shape is not None:
                variances, axes = np.linalg.eigh(shape)
                outlines.append(ellipse(blob.mean(axis=1), _OUTLINE_SDS * axes * np.sqrt(variances.clip(0))))
                outlines.append(np.full((2, 1), np.nan))
        marks.append(
            Line(entry.label, (entry.key,), Style(entry.style.colour, weight=0.5), *np.hstack(outlines))
        )
    circle = ellipse(np.zeros(2), _OUTLINE_SDS * np.eye(2))
    marks.append(Line("True shape", (REAL.key,), Style(REAL.style.colour, DASHED, weight=1.2), *circle))
    span = (-_REACH_SDS, _REACH_SDS)
    axes_in_sds = Axis("True sds from the centre"), Axis("")
    title = "Each mode's shape"
    return Panel(
        "shapes",
        title,
        *axes_in_sds,
        tuple(marks),
        frame=(span, span),
        square=True,
        bare=True,
        subtitle=f"at {_OUTLINE_SDS} sd",
    )


def _table(moment: Moment, scores: dict[LegendEntry, Score]) -> Panel:
    """Return the measures of both generators, beside those of real points."""
    rows: list[SheetRow] = []
    if moment.data.has_modes:
        columns: tuple[str, ...] = ("Modes", "On a mode, %", "Uneven, %", "Spread", "Passes")
        for entry, score in scores.items():
            spread = score.quality.widths.spread
            rows.append(entry.row((score.modes, 100 * score.good, 100 * score.uneven, spread, score.passes)))
    else:
        columns = ("Distance", "Passes")
        rows += [entry.row((score.quality.distance, score.passes)) for entry, score in scores.items()]
    sheet = Sheet("", columns, tuple(rows), digits=2)
    title = f"After {moment.state.iteration:,} iterations each"
    return replace(sheet_panel("scores", title, sheet), width=1.5)


def _cost(moment: Moment, entry: LegendEntry, gan: Score, real: Score) -> Panel:
    """Return the samples' quality against the passes through a network that each sample takes."""

    def measure(quality: Quality) -> float:
        return quality.distance if quality.modes is None else 100 * quality.modes.good

    costs = sorted({*_COSTS, moment.settings.sampling_steps})
    values = [measure(moment.sampler_of(entry.key, steps).glance) for steps in costs]
    marks = (
        REAL.level(
            (costs[0], costs[-1]), measure(real.quality), dash=DOTTED, marker=None, weight=0.6, joined=True
        ),
        entry.line(np.array(costs, float), np.array(values)),
        GAN.points(np.array([gan.passes], float), np.array([measure(gan.quality)]), size=2.5),
    )
    x = Axis("Passes for one sample", log=True)
    if moment.data.has_modes:
        return Panel(
            "cost",
            "Points on a mode, %",
            x,
            Axis("Points on a mode, %", includes=(0, 100), quiet=True),
            marks,
        )
    return Panel("cost", "Distance from the data", x, Axis("Distance", log=True, quiet=True), marks)
