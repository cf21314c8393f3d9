"""The numbers of a run on a set, as panels: mean PSNRs, their sweeps, and the network's loss."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    DASHED,
    Axis,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Sheet,
    SheetRow,
    Style,
    VerticalRule,
    sheet_panel,
    short,
)
from estlab.engine.core.wording import counted
from estlab.engine.labs.restore import answers
from estlab.engine.labs.restore.methods import METHODS, POSTERIOR_CHOICES, contenders, limits, rivals
from estlab.engine.labs.restore.results import RestoreState, ShownPsnrs, loss_steps, psnrs, scored_count
from estlab.engine.labs.restore.scores import Score, mse_of
from estlab.engine.labs.restore.settings import RestoreSettings
from estlab.engine.labs.restore.sweeps import (
    ASSUMED_BLUR_SWEEP,
    SEVERITY_SWEEP,
    TRAINING_SWEEP,
    ScoredPoint,
    sweeps,
)

SWEEP_PANELS = {
    ASSUMED_BLUR_SWEEP: "assumed_blur",
    TRAINING_SWEEP: "training",
    SEVERITY_SWEEP: "sweep",
}

_AXES = {
    "projections": Axis("Projections", log=True),
    "hole": Axis("Side of the hole (px)", whole=True),
    "blur_sd": Axis("Blur sd (px)", log=True),
    "low_side": Axis("Observed side (px)", log=True),
    "denoise_sd": Axis("Noise sd σ", log=True),
    "noise_sd": Axis("Noise sd σ", log=True),
    "bits": Axis("Bits", whole=True),
    ASSUMED_BLUR_SWEEP: Axis("Assumed blur ÷ true", log=True),
    TRAINING_SWEEP: Axis("Training pictures", log=True),
}
_PSNR = Axis("PSNR (dB)")
_LOSSES = (
    LegendEntry(
        "trained_on", "Training pairs", Style("purple", DASHED), "Some of those that it learns from."
    ),
    LegendEntry("spare", "Spare pairs", Style("purple"), "Those that are kept out of its training."),
)


def makers(s: RestoreSettings, state: RestoreState, shown: ShownPsnrs) -> dict[str, Callable[[], Panel]]:
    """Give a function that makes each of this run's panels, by the panel's key."""
    found: dict[str, Callable[[], Panel]] = {"means": partial(_means, s, state, shown)}
    all_sweeps = sweeps(s)
    for name, sweep in all_sweeps.items():
        if name != SEVERITY_SWEEP or len(sweep.values) > 1:
            found[SWEEP_PANELS[name]] = partial(_sweep, s, state, shown, name)
        elif len(all_sweeps) == 1:  # Nothing is swept, so there is room to show each picture.
            found[SWEEP_PANELS[name]] = partial(_by_picture, s, state, shown)
    if s.has_posterior:
        found["choices"] = partial(_choices, s, state, shown)
    if s.network:
        found["losses"] = partial(_losses, s, state)
    return found


def _best_known(
    s: RestoreSettings, state: RestoreState, shown: ShownPsnrs, method: str, part: int = 0
) -> Array:
    """Give a method's PSNRs on the held-out pictures, or on the shown one until some have been scored."""
    if state.blocks:
        return psnrs(s, state, method, part=part)
    return shown[method][[part]]


def _scored_on(s: RestoreSettings, state: RestoreState) -> str:
    """Say which pictures `_best_known` gives."""
    if not state.blocks:
        return "this picture"
    return counted(scored_count(s, state), "other picture" if s.picture else "picture")


def _of_first_part(s: RestoreSettings, subtitle: str) -> str:
    return f"first picture: {subtitle}" if s.parts > 1 else subtitle


def _means(s: RestoreSettings, state: RestoreState, shown: ShownPsnrs) -> Panel:
    """Give the sheet of each method's mean PSNR at the current settings."""
    rows = []
    for method in contenders(s):
        numbers = []
        for part in range(s.parts):
            score = Score.of(_best_known(s, state, shown, method, part))
            numbers += [score.mean, score.margin]
        rows.append(METHODS[method].row(numbers))
    return _sheet_of_means(s, rows, _scored_on(s, state))


def blank_means(s: RestoreSettings) -> Panel:
    """Give the same sheet before anything has been scored."""
    rows = [METHODS[method].row([np.nan, np.nan] * s.parts) for method in contenders(s)]
    return _sheet_of_means(s, rows, "")


def _sheet_of_means(s: RestoreSettings, rows: list[SheetRow], subtitle: str) -> Panel:
    columns = ("First", "± 95%", "Second", "± 95%") if s.parts > 1 else ("Mean", "± 95%")
    sheet = Sheet("Method", columns, tuple(rows), decimals=1, wins=("most", "") * s.parts)
    return sheet_panel("means", "PSNR in dB", sheet, subtitle)


def _choices(s: RestoreSettings, state: RestoreState, shown: ShownPsnrs) -> Panel:
    """Give the sheet of the MSEs of the posterior's mean, its peak and a draw.

    The mean has the least MSE. It need not have the best mean PSNR, which is a mean of logarithms.
    """
    rows = []
    for method in POSTERIOR_CHOICES:
        score = Score.of(1000 * mse_of(_best_known(s, state, shown, method)))
        rows.append(METHODS[method].row((score.mean, score.margin)))
    sheet = Sheet("Method", ("Mean", "± 95%"), tuple(rows), digits=2, wins=("least", ""))
    return sheet_panel("choices", "MSE × 1,000", sheet, _scored_on(s, state))


def _sweep(s: RestoreSettings, state: RestoreState, shown: ShownPsnrs, name: str) -> Panel:
    """Give the plot of each method's mean PSNR along one sweep."""
    sweep = sweeps(s)[name]
    x = np.array(sweep.values, float)
    marks: list[Mark] = []
    if name == TRAINING_SWEEP:  # The generators were trained on all the pictures, and take no part.
        methods = [method for method in rivals(s) if method not in s.generators]
    else:
        methods = contenders(s)
        marks.append(VerticalRule(short(sweep.current), sweep.current, sweep.varied))

    if state.blocks:
        subtitle = "means, with 95% bands" if scored_count(s, state) > 1 else "one held-out picture"
        marks += [_mean_curve(s, state, method, name) for method in methods]
        if name == SEVERITY_SWEEP:
            marks += [METHODS[limit].level(x, psnrs(s, state, limit).mean()) for limit in limits(s)]
    else:
        subtitle = "this picture; the means follow"
        marks += [_shown_marker(method, sweep.current, shown) for method in methods]

    axis = _AXES[sweep.varied]
    axis = replace(axis, log=axis.log and min(sweep.values) > 0, includes=(x.min(), x.max()))
    return Panel(
        SWEEP_PANELS[name],
        f"PSNR by {axis.label[0].lower()}{axis.label[1:]}",
        axis,
        _PSNR,
        tuple(marks),
        subtitle=_of_first_part(s, subtitle),
        compares=True,
        answer=answers.who_wins(s, state, methods, name, axis.label),
    )


def _mean_curve(s: RestoreSettings, state: RestoreState, method: str, sweep: str) -> Line:
    """Give a method's mean PSNR along a sweep with its 95% band. It is NaN where nothing is scored yet."""
    values = sweeps(s)[sweep].values
    scores = [Score.of(psnrs(s, state, method, ScoredPoint(sweep, x))) for x in values]
    means = np.array([score.mean for score in scores])
    margins = np.array([score.margin for score in scores])
    line = METHODS[method].line(np.array(values, float), means)
    return replace(line, low=means - margins, high=means + margins)


def _shown_marker(method: str, x: float, shown: ShownPsnrs) -> Line:
    """Give a hollow marker at a method's PSNR on the shown picture."""
    entry = METHODS[method]
    return entry.line(
        np.array([x]), shown[method][:1], f"{entry.label}, this picture", hollow=True, joined=False
    )


def _by_picture(s: RestoreSettings, state: RestoreState, shown: ShownPsnrs) -> Panel:
    """Give the plot of each method's PSNR on each held-out picture."""
    lines = []
    for method in contenders(s):
        values = _best_known(s, state, shown, method)
        numbers = np.arange(1.0, len(values) + 1)
        lines.append(METHODS[method].line(numbers, values, joined=False, hollow=not state.blocks))
    if state.blocks:
        subtitle = "held out"
        answer = answers.verdict_on_held_out(s, state)
    else:
        subtitle = "this one; the others follow"
        answer = answers.verdict_on_shown(s, shown)
    return Panel(
        SWEEP_PANELS[SEVERITY_SWEEP],
        "PSNR by picture",
        Axis("Picture", whole=True),
        _PSNR,
        tuple(lines),
        subtitle=_of_first_part(s, subtitle),
        answer=answer,
    )


def _losses(s: RestoreSettings, state: RestoreState) -> Panel:
    """Give the plot of the network's loss during its training."""
    steps = np.array([0, *loss_steps(s, state)], float)
    losses = np.array([(1, 1), *state.losses], float)  # Each is a share of the loss at step 0.
    lines = tuple(entry.line(steps, column) for entry, column in zip(_LOSSES, losses.T, strict=True))
    x = Axis("Step", whole=True, includes=(0, s.network_steps))
    y = Axis("Share of the first loss", includes=(0, 1))
    return Panel("losses", "The network's loss", x, y, lines, _LOSSES, compares=True, width=1.7)
