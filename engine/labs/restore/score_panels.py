"""The numbers of a run on a set: mean PSNRs, their sweeps, the network's loss, and who wins."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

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
    Style,
    VerticalRule,
    sheet_panel,
    short,
)
from estlab.engine.core.wording import in_words
from estlab.engine.labs.restore.looks import METHODS
from estlab.engine.labs.restore.problem import ASSUMED_BLUR, TRAINING, Point, sweeps
from estlab.engine.labs.restore.results import RestoreState, Score, loss_steps, psnrs, rivals, suffixes
from estlab.engine.labs.restore.settings import RestoreSettings

Own = Mapping[str, Array]  # each method's PSNR on the parts of the shown picture

_AXES = {
    "projections": Axis("Projections", log=True),
    "hole": Axis("Side of the hole (px)", whole=True),
    "blur_sd": Axis("Blur sd (px)", log=True),
    "low_side": Axis("Observed side (px)", log=True),
    "denoise_sd": Axis("Noise sd σ", log=True),
    "noise_sd": Axis("Noise sd σ", log=True),
    "bits": Axis("Bits", whole=True),
    ASSUMED_BLUR: Axis("Assumed blur ÷ true", log=True),
    TRAINING: Axis("Training pictures", log=True),
}
_CHOICES = ("mixture", "mixture_map", "mixture_draw")
_PSNR = Axis("PSNR (dB)")
_LOSSES = (
    LegendEntry("trained_on", "Training pairs", Style("purple", DASHED), "Those that it learns from."),
    LegendEntry("spare", "Spare pairs", Style("purple"), "Those that are kept out of its training."),
)


def makers(s: RestoreSettings, state: RestoreState, own: Own) -> dict[str, Callable[[], Panel]]:
    found: dict[str, Callable[[], Panel]] = {
        "means": partial(_means, s, state, own),
        **{sweep or "sweep": partial(_sweep, s, state, own, sweep) for sweep in sweeps(s)},
    }
    if len(sweeps(s)[""][1]) == 1:
        found["sweep"] = partial(_by_picture, s, state, own)
        if len(sweeps(s)) > 1:
            del found["sweep"]
    if s.has_posterior:
        found["choices"] = partial(_choices, s, state, own)
    if s.network:
        found["losses"] = partial(_losses, s, state)
    return found


def _leaders(s: RestoreSettings, state: RestoreState, names: Sequence[str], at: Point | None) -> list[str]:
    """Name the best method, and after it those that the same pictures cannot tell from it."""
    values = {name: found for name in names if len(found := psnrs(s, state, name, at))}
    order = sorted(values, key=lambda name: -values[name].mean())
    leads = {name: Score.of(values[order[0]] - values[name]) for name in order}
    return [name for name, lead in leads.items() if not lead.mean > max(lead.margin, 0.05)]


def verdict(s: RestoreSettings, state: RestoreState, own: Own) -> str:
    means = {name: Score.of(psnrs(s, state, name)) for name in ("naive", *rivals(s))}
    if (count := means["lmmse"].count) < 2 or s.picture:
        best = max(means, key=lambda name: own[name][0])
        return f"On this picture, {METHODS[best].label} comes nearest: {own[best][0]:.1f} dB."
    best, *level = leaders = _leaders(s, state, list(means), None)
    pictures = "first pictures" if len(suffixes(s)) > 1 else "pictures"
    words = in_words(METHODS[name].label for name in leaders) + (
        " are level at about" if level else " wins with"
    )
    against = "" if "lmmse" in leaders else f", against {means['lmmse'].mean:.1f} dB for LMMSE"
    return f"Over {count} {pictures}, {words} {means[best].mean:.1f} dB{against}."


def _squared_errors(decibels: Array) -> Score:
    """The posterior mean minimises their mean. It need not have the best mean PSNR, which is a logarithm."""
    return Score.of(10 ** (-decibels / 10))


def price_of_a_draw(s: RestoreSettings, state: RestoreState) -> str:
    mean, peak, draw = (_squared_errors(psnrs(s, state, name)) for name in _CHOICES)
    if mean.count < 2:
        return "Many pictures explain the observation. The mixture's estimate is their mean."
    return (
        f"The likeliest picture has {peak.mean / mean.mean:.1f} times the squared error of the mean, "
        f"and a draw {draw.mean / mean.mean:.1f} times."
    )


def _choices(s: RestoreSettings, state: RestoreState, own: Own) -> Panel:
    rows = []
    for name in _CHOICES:
        found = _squared_errors(psnrs(s, state, name) if state.blocks else own[name])
        rows.append(METHODS[name].row((1000 * found.mean, 1000 * found.margin)))
    sheet = Sheet("Method", ("Mean", "± 95%"), tuple(rows), digits=2, wins=("least", ""))
    return sheet_panel("choices", "MSE × 1,000", sheet, _scored_on(s, state))


def _scored_on(s: RestoreSettings, state: RestoreState) -> str:
    count = len(psnrs(s, state, "lmmse"))
    return f"{count} held out" if count else "this picture"


def _who_wins(s: RestoreSettings, state: RestoreState, names: Sequence[str], sweep: str) -> str:
    points = [Point(sweep, x) for x in sweeps(s)[sweep][1]]
    found = [(at.x, _leaders(s, state, names, at)) for at in points]
    clear = [(x, leaders[0] if len(leaders) == 1 else "") for x, leaders in found if leaders]
    wins: dict[str, list[str]] = {}
    for name, run in groupby(clear, key=lambda pair: pair[1]):
        first, *later = (short(x) for x, _ in run)
        if name:
            wins.setdefault(name, []).append(f"from {first} to {later[-1]}" if later else f"at {first}")
    words = "; ".join(f"{METHODS[name].label} wins {' and '.join(places)}" for name, places in wins.items())
    ties = " Elsewhere there is no clear winner." if wins and not all(name for _, name in clear) else ""
    return f"{_AXES[sweep or s.severity].label}: {words or 'there is no clear winner so far'}.{ties}"


def _sweep(s: RestoreSettings, state: RestoreState, own: Own, sweep: str) -> Panel:
    (now, values), key = sweeps(s)[sweep], sweep or s.severity
    x = np.array(values, float)
    names = [name for name in rivals(s) if sweep != TRAINING or name not in s.models]
    names = names if sweep == TRAINING else ["naive", *names]
    marks: list[Mark] = [] if sweep == TRAINING else [VerticalRule(short(now), now, key)]
    for name in names:
        entry = METHODS[name]
        if state.blocks:
            found = [Score.of(psnrs(s, state, name, Point(sweep, at))) for at in values]
            mean, margin = np.array([(each.mean, each.margin) for each in found]).T
            marks.append(replace(entry.line(x, mean), low=mean - margin, high=mean + margin))
        else:
            label = f"{entry.label}, this picture"
            marks.append(entry.line(np.array([now]), own[name][:1], label, hollow=True, joined=False))
    for name in (f"{model}_limit" for model in s.models if state.blocks and not sweep):
        marks.append(METHODS[name].level(x, psnrs(s, state, name).mean()))
    about = "means, with 95% bands" if state.blocks else "this picture; the means follow"
    about = f"first picture: {about}" if s.task == "separate" else about
    across = replace(_AXES[key], log=_AXES[key].log and values[0] > 0, includes=(x[0], x[-1]))
    title, answer = f"PSNR by {across.label[0].lower()}{across.label[1:]}", _who_wins(s, state, names, sweep)
    return Panel(
        sweep or "sweep", title, across, _PSNR, tuple(marks), subtitle=about, compares=True, answer=answer
    )


def _by_picture(s: RestoreSettings, state: RestoreState, own: Own) -> Panel:
    """With no sweep, the room shows how often each method wins."""
    lines: list[Line] = []
    for name in ("naive", *rivals(s)):
        values = psnrs(s, state, name) if state.blocks else own[name][:1]
        lines.append(
            METHODS[name].line(np.arange(1.0, len(values) + 1), values, joined=False, hollow=not state.blocks)
        )
    about = "held out" if state.blocks else "this one; the others follow"
    about = f"first picture: {about}" if s.task == "separate" else about
    across, answer = Axis("Picture", whole=True), verdict(s, state, own)
    return Panel("sweep", "PSNR by picture", across, _PSNR, tuple(lines), subtitle=about, answer=answer)


def _means(s: RestoreSettings, state: RestoreState, own: Own) -> Panel:
    parts = range(len(suffixes(s)))
    columns = ("Mean", "± 95%") if len(parts) == 1 else ("First", "± 95%", "Second", "± 95%")
    rows = []
    for name in ("naive", *rivals(s)):
        found = [
            Score.of(psnrs(s, state, name, part=n) if state.blocks else own[name][n : n + 1]) for n in parts
        ]
        rows.append(METHODS[name].row(number for each in found for number in (each.mean, each.margin)))
    sheet = Sheet("Method", columns, tuple(rows), decimals=1, wins=("most", "") * len(parts))
    return sheet_panel("means", "PSNR in dB", sheet, _scored_on(s, state))


def _losses(s: RestoreSettings, state: RestoreState) -> Panel:
    steps, losses = np.array([0, *loss_steps(s, state)], float), np.array([(1, 1), *state.losses], float)
    lines = tuple(entry.line(steps, column) for entry, column in zip(_LOSSES, losses.T, strict=True))
    x = Axis("Step", whole=True, includes=(0, s.network_steps))
    y = Axis("Share of the error left", includes=(0, 1))
    return Panel("losses", "The network's loss", x, y, lines, _LOSSES, compares=True, width=1.7)
